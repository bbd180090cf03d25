//! WireMock for those who have its mappings, files and client code: [`mapping`] turns its stub mappings into tapline's
//! rules and back, and a [`MockServer`] serves them, with WireMock's admin API. [`remote`] is a client of
//! that API.
//!
//! WireMock 3.13.2 is the specification. `docs/server.md` lists where this differs.

pub mod mapping;
pub mod remote;
mod server;

pub use server::{Chunking, Keeping, MockServer, Options, ServerHost, Templating, WIREMOCK_VERSION};
