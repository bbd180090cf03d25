//! JSON as WireMock's libraries read, print and compare it.

mod compare;
mod pairing;
mod parse;
mod print;

pub(crate) use compare::Expected;
pub(crate) use parse::string;
pub use parse::{parse, parse_loosely};
pub use print::{compact, java_double, java_text, pretty};
