//! The app's own code: where a stack points in local files, and the editors in a page.

mod editor;
mod lines;
mod resolve;
mod viewer;

pub(crate) use editor::{EditorEdit, EditorRead, EditorRollback};
pub(crate) use resolve::{SourceResolve, may_see_lines};
pub(crate) use viewer::{SourceClose, SourceOpen, Sources};
