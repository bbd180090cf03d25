//! The rule engine: match a request, plan the answer, explain a miss.
//!
//! It does no I/O. Whoever holds a request, be it a tab, a mock server or the proxy, asks a [`RuleSet`] for a [`Plan`]
//! and carries it out. Time, chance and files come from the [`World`] that is passed in.

mod answer;
mod batch;
mod check;
mod collection;
mod compact;
mod condition;
mod cors;
mod describe;
mod explain;
mod files;
mod forms;
mod graphql;
mod index;
mod item;
pub mod json;
mod matching;
mod multipart;
mod outcome;
mod plan;
mod request;
mod rule;
mod set;
mod slip;
mod socket;
mod stream;
#[cfg(test)]
mod tests;
mod when;
mod world;

pub use answer::{Answer, Content, Edits, Plan, Response, Timed};
pub use collection::{Collection, Items};
pub use compact::{Fields, JsonText};
pub use condition::{BodyCondition, Condition};
pub use explain::{Explanation, NearMiss};
pub use forms::{Named, OneOrMany, Scalar};
pub use item::FieldType;
pub use matching::Miss;
pub use multipart::Part;
pub use outcome::{Dribble, Fault, Forward, Hold, Outcome, Respond};
pub use request::{Asked, Request};
pub use rule::{Group, Jitter, Rule, RuleFile, Scenario};
pub use set::{Live, RuleSet};
pub use socket::{Frame, Reaction, Script, Socket, SocketClose, SocketStep};
pub use stream::{End, Stream, StreamEvent, StreamKind};
pub use when::{PartMatch, PathTemplate, When};
pub use world::{Imagined, World};
