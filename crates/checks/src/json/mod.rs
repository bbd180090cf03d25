//! JSON as WireMock's libraries read, print and compare it.

mod compare;
pub mod number;
mod pairing;
mod parse;
mod print;
mod stand_ins;

pub(crate) use compare::Expected;
pub(crate) use parse::string;
pub use parse::{parse, parse_exactly, parse_loosely_exactly};
pub use print::{compact, java_double, java_text, pretty};
pub(crate) use stand_ins::StandIns;
