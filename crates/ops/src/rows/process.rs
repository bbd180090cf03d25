//! What happened to a process, and what a probe saw, each in one line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::inline;
use tapline_model::{Event, Millis, ProbeHit, ProbeId, ProcessChange, ProcessEvent, is_default};

use super::{Under, place_of};

const COMMAND_CHARS: usize = 80;
const VALUE_CHARS: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ProbeRow {
    pub probe: ProbeId,
    pub at: Millis,
    #[serde(flatten)]
    pub under: Under,
    pub place: String,
    /// Each as `name=value`.
    pub values: Vec<String>,
    /// How many more hits with these values are folded into the row.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: u64,
    /// Further hits, whose values are not shown.
    #[serde(skip_serializing_if = "is_default")]
    pub more: u64,
}

impl ProbeRow {
    pub(crate) fn of(event: &Event, hit: &ProbeHit) -> Self {
        Self {
            probe: hit.probe,
            at: event.at,
            under: Under::of(event),
            place: inline(&hit.frame.place(""), 160),
            values: hit.frame.variables.iter().map(|variable| variable.brief(VALUE_CHARS)).collect(),
            repeats: 0,
            more: hit.more,
        }
    }

    /// `p1 src/store.ts:16 subtotal=2500`
    pub(crate) fn words(&self) -> String {
        let mut words = vec![self.probe.to_string(), self.place.clone()];
        words.extend(self.values.iter().cloned());
        words.extend((self.repeats > 0).then(|| format!("({} times)", self.repeats + 1)));
        words.extend((self.more > 0).then(|| format!("(and {} more hits)", self.more)));
        words.join(" ")
    }
}

pub(crate) fn describe_process(ProcessEvent { process, command, change }: &ProcessEvent) -> String {
    let pid = process.pid.map(|pid| format!(" {pid}")).unwrap_or_default();
    let who = format!("process{pid} ({})", inline(command, COMMAND_CHARS));
    match change {
        ProcessChange::Started => format!("{who} started"),
        ProcessChange::Restarted => format!("{who} restarted"),
        ProcessChange::Exited(exit) => format!("{}{who} {exit}", if exit.crashed { "! " } else { "" }),
        ProcessChange::Unrouted { to, why, stack } => {
            let place = place_of(stack, "").map(|place| format!(" at {place}")).unwrap_or_default();
            let (to, why) = (inline(to, 120), inline(why, 160));
            format!("! a call to {to}{place} did not go through the proxy, so it is not seen or mocked: {why}")
        }
    }
}
