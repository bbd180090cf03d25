//! Timeline events as the lines of a reply. An event reads the same in an action's effects and in a listing.

mod backend;
mod bar;
mod excerpt;
mod happened;
mod lean;
mod log;
mod message;
mod noise;
mod once;
mod other;
mod process;
mod request;
mod sent;
mod statement;
mod under;

pub(crate) use backend::{Backend, Item};
pub(crate) use bar::Bar;
pub(crate) use excerpt::Excerpt;
pub(crate) use happened::{Happened, TabNews};
pub(crate) use log::{LogRow, render_stack};
pub(crate) use message::MessageRow;
pub(crate) use once::drop_told_of_build;
pub(crate) use other::{describe_action, describe_dialog, describe_gap, describe_navigation, describe_tab};
pub(crate) use process::{ProbeRow, describe_process};
pub(crate) use request::RequestRow;
pub(crate) use statement::StatementRow;
pub(crate) use tapline_findings::is_routine;
pub(crate) use under::{Under, place_of};
