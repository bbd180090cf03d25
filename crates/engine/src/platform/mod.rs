//! What differs between systems in running programs.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use self::system::Tree;
pub use self::system::{shell, typed_program};
