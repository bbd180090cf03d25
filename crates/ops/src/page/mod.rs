//! Seeing and acting in a page.

mod dialog;
mod evaluate;
mod keyboard;
mod pointer;
mod screenshot;
mod snapshot;
mod wait;

pub(crate) use dialog::Dialog;
pub(crate) use evaluate::Evaluate;
pub(crate) use keyboard::{Fill, Press};
pub(crate) use pointer::{Click, Hover, Scroll};
pub(crate) use screenshot::Screenshot;
pub(crate) use snapshot::{Find, Outline, Snapshot};
pub(crate) use wait::Wait;
