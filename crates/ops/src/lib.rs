//! Every capability is one [operation](operation::Operation): a typed input, and a typed output that renders itself.
//! Its MCP tool, CLI command, help and reference entry all come from that definition, and every front end reaches it
//! through [`call`].
//!
//! A new operation is its definition in its group's folder, and one line in [`registry`].

#[macro_use]
mod text;

mod arguments;
mod artifacts;
mod browser;
mod bulk;
mod cases;
mod context;
mod control;
mod effects;
mod extension;
mod flows;
mod input;
mod inspect;
mod jobs;
mod manual;
mod media;
mod operation;
mod otlp;
mod page;
mod performance;
mod person;
mod pipeline;
mod processes;
mod proxy;
mod registry;
mod replay;
mod rows;
mod rules;
mod schema;
mod server;
mod session;
mod source;
mod spelling;
mod state;
mod timeline;
mod transfer;
mod wiremock;

pub use arguments::nearest;
pub use context::Picture;
pub use manual::{instructions, reference};
pub use operation::{Effect, Group, Needs, Spec};
pub use pipeline::{Outcome, Reply, Request, call};
pub use proxy::stranded;
pub use registry::{Definition, OPERATIONS, definition, listed};
pub use schema::{Argument, Shape};
pub use spelling::spell;
