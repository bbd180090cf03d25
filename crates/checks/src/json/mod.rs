//! JSON as WireMock's libraries read, print and compare it.

mod compare;
pub mod number;
mod pairing;
mod parse;
mod print;

pub(crate) use compare::Expected;
pub(crate) use parse::string;
pub use parse::{parse, parse_exactly, parse_loosely, parse_loosely_exactly};
pub use print::{compact, java_double, java_text, pretty};
