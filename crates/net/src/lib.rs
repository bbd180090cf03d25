//! HTTP on real sockets. A [`Listener`] gives each request to a [`Handler`] as a [`Call`]. The handler asks its rules
//! for a plan, and [`carry_out`] does what the plan says: respond, break the connection, play a WebSocket's script, or
//! pass the request to an [`Upstream`]. A [`Record`] copies what goes by, and never holds it up.

mod answer;
mod authority;
pub mod body;
mod bundle;
mod call;
mod chain;
mod connect;
mod connection;
mod copy;
pub mod dashboard;
mod departure;
mod forward;
mod frames;
mod gate;
mod guard;
mod head;
pub mod hold;
mod interim;
mod listen;
pub mod proxy;
mod range;
mod record;
mod relay;
mod resend;
mod socket;
mod texts;
pub mod tls;
mod upstream;
mod wire;
mod world;

pub use answer::{GARBAGE, carry_out, respond};
pub use authority::Authority;
pub use bundle::Bundle;
pub use call::{Call, Peer};
pub use chain::Chain;
pub use connection::{Handler, Reply};
pub use gate::Gate;
pub use guard::{Guard, Refusal};
pub use listen::{Listener, Serving};
pub use record::{Flowing, Log, Record};
pub use relay::Relay;
pub use resend::resend;
pub use socket::Timetable;
pub use texts::Texts;
pub use upstream::{Fetched, Routing, Upstream};
pub use world::{Machine, now};
