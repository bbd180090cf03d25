//! Looking at a page as its developer would.

mod baseline;
mod components;
mod elements;
mod explain;
mod forms;
mod reading;

pub(crate) use baseline::{BaselineDiff, BaselineSave};
pub(crate) use components::Made;
pub(crate) use elements::{Elements, Frames, Highlight};
pub(crate) use explain::ElementExplain;
pub(crate) use forms::{FormAudit, FormState, InputTrace};
pub(crate) use reading::{Accessibility, Markdown};
