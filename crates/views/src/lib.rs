//! Ways to read an exchange that take more than showing it: a call's protobuf messages, a language model's streamed
//! answer as one piece, a part of a JSON body, and the text of an HTML one. No I/O.
//!
//! The first two need the traffic unmasked, so what they give must be masked before it is cut or shown.

pub mod answer;
mod html;
pub mod rpc;
mod select;

pub use html::html_text;
pub use select::select;
