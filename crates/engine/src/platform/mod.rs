//! What differs between systems in running programs, keeping files private and giving memory back.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use self::system::{Tree, owner_only};
pub use self::system::{shell, typed_program};

/// Gives free pages back to the system. glibc keeps them for the threads of one heap, and other allocators need no telling.
#[allow(unsafe_code)]
pub fn release_free_memory() {
    // SAFETY: it takes the allocator's locks, and touches only memory that is free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
