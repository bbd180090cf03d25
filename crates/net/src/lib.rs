//! HTTP on real sockets. A [`Listener`] gives each request to a [`Handler`] as a [`Call`]. The handler asks its rules
//! for a plan, and [`carry_out`] does what the plan says: respond, break the connection, play a WebSocket's script, or
//! pass the request to an [`Upstream`]. A [`Record`] copies what goes by, and never holds it up.

mod answer;
mod authority;
pub mod body;
mod call;
mod connect;
mod connection;
mod copy;
mod forward;
mod frames;
mod listen;
mod record;
mod relay;
mod socket;
pub mod tls;
mod upstream;
mod wire;
mod world;

pub use answer::{GARBAGE, carry_out, respond};
pub use authority::Authority;
pub use call::{Call, Peer};
pub use connection::{Handler, Reply};
pub use listen::{Listener, Serving};
pub use record::{Log, Record};
pub use relay::Relay;
pub use socket::Timetable;
pub use upstream::{Fetched, Upstream};
pub use world::{Machine, now};
