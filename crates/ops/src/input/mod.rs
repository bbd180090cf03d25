//! Input beyond clicking and filling, and changing a page by hand. Each is an action, with effects and a place in flows.

mod alter;
mod gestures;
mod upload;

pub(crate) use alter::TextEdit;
