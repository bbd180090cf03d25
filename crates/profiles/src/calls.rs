//! Which functions took the time or the memory.
//!
//! A built-in has no line to open, so what it takes counts for the function that called it.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::Frame;

use crate::{TOP, ms};

/// Whatever runs under this script is tapline looking at the page.
const OWN_WORK: &str = "tapline://page.js";

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CallFrame {
    url: String,
    line_number: i64,
    column_number: i64,
    function_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Node {
    id: u64,
    call_frame: CallFrame,
    /// A trace gives this, and a profile `children`.
    parent: Option<u64>,
    children: Vec<u64>,
}

/// Whose a sample is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SpentBy<'a> {
    Function(&'a CallFrame),
    Tapline,
    Collector,
    /// The browser's own work, or none.
    Nobody,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hot {
    /// Where the function begins.
    pub frame: Frame,
    /// Its own milliseconds or bytes, without those of the page's other functions that it called.
    pub amount: f64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CpuSummary {
    pub span_ms: f64,
    pub script_ms: f64,
    pub collector_ms: f64,
    pub hottest: Vec<Hot>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AllocationSummary {
    /// Estimated bytes that the page's scripts allocated and that are still alive.
    pub bytes: u64,
    pub largest: Vec<Hot>,
}

impl CallFrame {
    fn owner<'a>(&'a self, callers: SpentBy<'a>) -> SpentBy<'a> {
        match (self.url.as_str(), callers) {
            (OWN_WORK, _) | (_, SpentBy::Tapline) => SpentBy::Tapline,
            ("", _) if self.function_name == "(garbage collector)" => SpentBy::Collector,
            (url, _) if url.is_empty() || url.starts_with("tapline:") => callers,
            _ => SpentBy::Function(self),
        }
    }

    pub(crate) fn frame(&self) -> Frame {
        let from_one = |n: i64| u32::try_from(n + 1).unwrap_or(1).max(1);
        let (line, column) = (from_one(self.line_number), from_one(self.column_number));
        Frame { function: self.function_name.clone(), url: self.url.clone(), line, column, ..Frame::default() }
    }
}

/// By node id. V8 lists a caller before those it calls.
pub(crate) fn owners(nodes: &[Node]) -> HashMap<u64, SpentBy<'_>> {
    let (mut owners, mut parents) = (HashMap::new(), HashMap::new());
    for node in nodes {
        let parent = node.parent.or_else(|| parents.remove(&node.id));
        let callers = parent.and_then(|parent| owners.get(&parent).copied()).unwrap_or(SpentBy::Nobody);
        owners.insert(node.id, node.call_frame.owner(callers));
        parents.extend(node.children.iter().map(|child| (*child, node.id)));
    }
    owners
}

/// When each sample was taken, whose it is, and how long it stood, in microseconds.
pub(crate) fn timed<'a>(
    owners: &HashMap<u64, SpentBy<'a>>,
    start: i64,
    samples: &[u64],
    deltas: &[i64],
) -> Vec<(i64, SpentBy<'a>, i64)> {
    let mut at = start;
    let mut all: Vec<_> = (samples.iter().zip(deltas))
        .map(|(node, delta)| {
            at += delta;
            (at, owners.get(node).copied().unwrap_or(SpentBy::Nobody), 0)
        })
        .collect();
    // A delta can be negative.
    all.sort_by_key(|sample| sample.0);
    (1..all.len()).for_each(|next| all[next - 1].2 = all[next].0 - all[next - 1].0);
    all
}

#[derive(Default)]
pub(crate) struct Totals<'a>(HashMap<SpentBy<'a>, i64>);

impl<'a> FromIterator<(SpentBy<'a>, i64)> for Totals<'a> {
    fn from_iter<I: IntoIterator<Item = (SpentBy<'a>, i64)>>(amounts: I) -> Self {
        let mut totals = Self::default();
        amounts.into_iter().for_each(|(owner, amount)| *totals.0.entry(owner).or_default() += amount);
        totals
    }
}

impl Totals<'_> {
    pub(crate) fn of(&self, owner: SpentBy) -> i64 {
        self.0.get(&owner).copied().unwrap_or_default()
    }

    fn functions(&self) -> impl Iterator<Item = (i64, &CallFrame)> {
        self.0.iter().filter_map(|(owner, amount)| match owner {
            SpentBy::Function(frame) => Some((*amount, *frame)),
            _ => None,
        })
    }

    fn of_functions(&self) -> i64 {
        self.functions().map(|(amount, _)| amount).sum()
    }

    /// Those under a hundredth of the whole are noise.
    pub(crate) fn top(&self, unit: fn(i64) -> f64) -> Vec<Hot> {
        let least = (self.of_functions() / 100).max(1);
        let mut all: Vec<_> = self.functions().filter(|(amount, _)| *amount >= least).collect();
        all.sort_unstable_by(|a, b| b.cmp(a));
        all.into_iter().take(TOP).map(|(amount, frame)| Hot { frame: frame.frame(), amount: unit(amount) }).collect()
    }
}

/// Of a `.cpuprofile`.
pub fn cpu(json: &str) -> serde_json::Result<CpuSummary> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Profile {
        nodes: Vec<Node>,
        start_time: f64,
        end_time: f64,
        samples: Vec<u64>,
        time_deltas: Vec<i64>,
    }
    let profile: Profile = serde_json::from_str(json)?;
    let samples = timed(&owners(&profile.nodes), 0, &profile.samples, &profile.time_deltas);
    let totals: Totals = samples.into_iter().map(|(_, owner, micros)| (owner, micros)).collect();
    Ok(CpuSummary {
        span_ms: ms((profile.end_time - profile.start_time) as i64),
        script_ms: ms(totals.of_functions()),
        collector_ms: ms(totals.of(SpentBy::Collector)),
        hottest: totals.top(ms),
    })
}

/// Of a `.heapprofile`.
pub fn allocations(json: &str) -> serde_json::Result<AllocationSummary> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Site {
        call_frame: CallFrame,
        self_size: f64,
        children: Vec<Site>,
    }
    #[derive(Deserialize)]
    struct Profile {
        head: Site,
    }
    let Profile { head } = serde_json::from_str(json)?;
    let (mut open, mut amounts) = (vec![(&head, SpentBy::Nobody)], Vec::new());
    while let Some((site, callers)) = open.pop() {
        let owner = site.call_frame.owner(callers);
        amounts.push((owner, site.self_size as i64));
        open.extend(site.children.iter().map(|child| (child, owner)));
    }
    let totals = Totals::from_iter(amounts);
    Ok(AllocationSummary { bytes: totals.of_functions() as u64, largest: totals.top(|bytes| bytes as f64) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_built_in_counts_for_its_caller_and_taplines_own_work_for_nobody() {
        let node = |id, name, url, children: &[u64]| json!({ "id": id, "callFrame": { "functionName": name, "url": url, "lineNumber": 4 }, "children": children });
        let nodes = [
            node(1, "(root)", "", &[2, 5, 7]),
            node(2, "run", "tapline://timers.js", &[3]),
            node(3, "hot", "http://a.test/a.js", &[4]),
            node(4, "now", "", &[]),
            node(5, "scan", OWN_WORK, &[6]),
            node(6, "getter", "http://a.test/a.js", &[]),
            node(7, "(garbage collector)", "", &[]),
        ];
        let profile = json!({ "nodes": nodes, "endTime": 9000, "samples": [3, 4, 6, 7, 1], "timeDeltas": [0, 1000, 2000, 4000, 500] });
        let CpuSummary { script_ms, collector_ms, hottest, .. } = cpu(&profile.to_string()).unwrap();
        assert_eq!((script_ms, collector_ms, hottest.len()), (3.0, 0.5, 1));
        assert_eq!((&*hottest[0].frame.function, hottest[0].frame.line, hottest[0].amount), ("hot", 5, 3.0));
    }
}
