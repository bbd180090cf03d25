//! Ways to read an exchange that take more than showing it: a call's protobuf messages, a language model's streamed
//! answer as one piece, and a part of a JSON body. No I/O.
//!
//! The first two need the traffic unmasked, so what they give must be masked before it is cut or shown.

pub mod answer;
pub mod rpc;
mod select;

pub use select::select;
