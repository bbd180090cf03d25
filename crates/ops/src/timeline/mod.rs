//! Reading what was captured, and choosing what is.

mod action;
mod assembled;
mod capture;
mod destinations;
mod detail;
mod events;
mod listing;
mod logs;
mod queries;
mod request;
mod requests;
mod rpc;
mod waterfall;

pub(crate) use action::Action;
pub(crate) use capture::{Capture, Clear};
pub(crate) use destinations::Destinations;
pub(crate) use events::{Timeline, line};
pub(crate) use logs::Logs;
pub(crate) use queries::Queries;
pub(crate) use request::Request;
pub(crate) use requests::Requests;
pub(crate) use waterfall::Waterfall;
