//! Opening pages, and managing tabs and the browser.

pub(crate) mod address;
mod navigate;
mod tabs;

pub(crate) use navigate::{Navigate, TabOpen};
pub(crate) use tabs::{BrowserClose, TabClose, TabFocus, TabRow, Tabs};
