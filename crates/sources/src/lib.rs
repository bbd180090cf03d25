//! The app's code: reading a stack trace, following a source map, finding the local file, and telling the app's own
//! frames from those of its dependencies.
//!
//! Nothing here knows what ran the code. The caller fetches scripts and maps, and says which files may be read.

mod frame_kind;
pub mod lines;
mod locate;
pub mod map;
pub mod patch;
mod roots;
pub mod stack;

pub use frame_kind::{FrameKind, main_frame, main_frame_index};
pub use locate::{LocalFrame, Locator, read_file};
pub use map::SourceMap;
pub use roots::Roots;
