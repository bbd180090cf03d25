//! The app's code: reading a stack trace, following a source map, finding the local file, and telling the app's own
//! frames from those of its dependencies. It also reads what frameworks and their development servers say of that code.
//!
//! Nothing here knows what ran the code. The caller fetches scripts and maps, and says which files may be read.

pub mod coverage;
mod frame_kind;
pub mod framework;
pub mod hot_reload;
pub mod lines;
mod locate;
pub mod map;
pub mod patch;
pub mod project;
mod roots;
pub mod stack;

pub use frame_kind::{FrameKind, LIBRARY_URLS, is_in_dependency, is_library_url, main_frame, main_frame_index};
pub use locate::{LocalFrame, Locator, read_file};
pub use map::SourceMap;
pub use project::Project;
pub use roots::{Roots, is_local_url};
