//! Ways to read an exchange that take more than showing it: a call's protobuf messages, and a language model's
//! streamed answer as one piece. No I/O.
//!
//! Both need the traffic unmasked, so what they give must be masked before it is cut or shown.

pub mod answer;
pub mod rpc;
