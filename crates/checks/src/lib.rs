//! WireMock's value operators, and the dialects under them: Java's regexes and date patterns, Jayway's JSONPath,
//! JsonUnit's and XMLUnit's comparisons, and XPath 1.0. No I/O and no clock.

mod check;
pub mod dates;
mod invalid;
pub mod json;
mod jsonpath;
mod path_template;
mod regex;
mod scanner;
mod schema;
mod subject;
pub mod xml;
mod xpath;

pub use check::Check;
pub use invalid::Invalid;
pub use jsonpath::{JsonPath, Miss};
pub use path_template::PathTemplate;
pub use regex::JavaRegex;
pub use scanner::Scanner;
pub use schema::{schema_checker, schema_errors};
pub use subject::Subject;
pub use xpath::{Selected, XPath};
