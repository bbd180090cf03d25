//! What differs between systems in running programs, and in keeping files private.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use self::system::{Tree, owner_only};
pub use self::system::{shell, typed_program};
