//! Comparing two requests, two runs, or a table of replays.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Namespace;
use tapline_model::text::{count, quote};
use tapline_model::{Error, Filter, RequestId, Result, Unseen, is_default, split_origin};
use tapline_proof::Verdict;
use tapline_proof::replay::{
    self, Difference, Expected, Judged, MOST_CHANGES, Pair, ReplayRow, Run, Side, check_pointers,
};
use tapline_proof::step::Outcome;

use super::send::{check_timeout, render_changes, render_withheld, row_of};
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::RequestRow;
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// Changes shown for a pair that is alone, and for one of many.
const CHANGES_OF_ONE: usize = 30;
const CHANGES_OF_MANY: usize = 4;
/// Between runs, a time is worth a line when it has doubled or halved, and by this much.
const NOTABLE_MS: i64 = 300;

/// Compare two requests or two runs, or replay a table of requests, and check expectations.
///
/// Answers are compared by status, media type, time and JSON pointer. With expectations the result is passed, failed or
/// inconclusive, and only the first is a success.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Compare {
    /// A request, or a filter for a run such as `since:a4 until:a9`. A replay alone is compared with its original.
    before: Option<String>,
    /// The request or the run to hold against it.
    after: Option<String>,
    /// JSON pointers that are not compared, such as /items/*/updated.
    #[serde(default)]
    ignore: Vec<String>,
    /// What must hold of `after`. Runs take `same`, `only_changed` and `max_ms`.
    expect: Option<Expected>,
    /// Or rows to replay in order: each a request's `id`, changes as `replay` takes them, and `expect`.
    #[serde(default)]
    table: Vec<ReplayRow>,
    /// Needed if a row has any method but GET, HEAD and OPTIONS.
    #[serde(default)]
    confirm: bool,
    /// Give up on a row after this long (30000).
    timeout_ms: Option<u64>,
    /// The most changes to list for a pair (30; 4 in runs and tables).
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Compared {
    of: Compares,
    /// Absent if nothing was expected.
    #[serde(default, skip_serializing_if = "is_default")]
    verdict: Option<Verdict>,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    unseen: Vec<Unseen>,
    pairs: Vec<ComparedPair>,
    /// Of two runs as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Judged>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Compares {
    Requests,
    Runs,
    Table,
}

/// A request that only one run made lacks the other side. Lost evidence lacks both.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct ComparedPair {
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<RequestRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<RequestRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Judged>,
    /// Credentials that a row's replay left out.
    #[serde(skip_serializing_if = "is_default")]
    pub withheld: Vec<String>,
}

enum Asked {
    Replay(RequestId),
    Requests(RequestId, RequestId),
    Runs(Filter, Filter),
    Table,
}

impl Compare {
    fn asked(&self) -> Result<Asked> {
        if !self.table.is_empty() {
            let is_alone =
                self.before.is_none() && self.after.is_none() && self.expect.is_none() && self.ignore.is_empty();
            let misplaced = || Error::invalid("with table, each row has its own id, after, ignore and expect");
            return is_alone.then_some(Asked::Table).ok_or_else(misplaced);
        }
        let [before, after] =
            [&self.before, &self.after].map(|side| side.as_deref().filter(|it| !it.trim().is_empty()));
        let filter = |name: &str, text: &str| text.parse::<Filter>().map_err(|error| error.within(name));
        match (before.map(|text| (text, text.parse().ok())), after.map(|text| (text, text.parse().ok()))) {
            (Some((_, Some(before))), Some((_, Some(after)))) => Ok(Asked::Requests(before, after)),
            (Some((_, Some(id))), None) | (None, Some((_, Some(id)))) => Ok(Asked::Replay(id)),
            (Some((before, None)), Some((after, None))) => {
                Ok(Asked::Runs(filter("before", before)?, filter("after", after)?))
            }
            _ => Err(Error::invalid("give two requests, two filters, one replay, or a table")),
        }
    }
}

impl Operation for Compare {
    const SPEC: Spec = Spec::acts("compare", Group::Replay)
        .in_flows()
        .positional(2)
        .example(r#"{"before":"r12","after":"r15","expect":{"status":200,"only_changed":["/total"]}}"#);
    type Output = Compared;

    fn effect(&self) -> Effect {
        if self.table.iter().all(|row| row.after.is_some()) { Effect::Reads } else { Effect::Acts }
    }

    fn always_asks(&self) -> Option<String> {
        let rows = self.table.iter().filter(|row| row.overrides.credentials && row.after.is_none());
        let ids: Vec<_> = rows.map(|row| row.id.to_string()).collect();
        (!ids.is_empty()).then(|| format!("send {} again with their cookies and tokens", ids.join(", ")))
    }

    fn check(&self, _: &Context) -> Result<()> {
        if let (Asked::Runs(..), Some(expected)) = (self.asked()?, &self.expect) {
            let rest = Expected { same: None, only_changed: None, max_ms: None, ..expected.clone() };
            if !is_default(&rest) {
                return Err(Error::invalid("of two runs, expect takes only same, only_changed and max_ms"));
            }
        }
        self.expect.iter().try_for_each(Expected::check)?;
        check_pointers("ignore", &self.ignore)?;
        check_range("limit", self.limit, 0, MOST_CHANGES)?;
        check_timeout(self.timeout_ms).and_then(|()| ReplayRow::check_table(&self.table))
    }

    async fn run(self, cx: &Context) -> Result<Compared> {
        let (namespace, expected) = (cx.namespace()?, self.expect.as_ref());
        let one = |before, after| replay::Compared {
            pairs: vec![Pair::of(before, after, &self.ignore, expected)],
            checks: Vec::new(),
        };
        let (of, compared) = match self.asked()? {
            Asked::Requests(before, after) => {
                (Compares::Requests, one(Side::read(namespace, before).await?, Side::read(namespace, after).await?))
            }
            Asked::Replay(id) => {
                let after = Side::read(namespace, id).await?;
                let no_replay = || Error::invalid(format!("{id} is no replay")).hint("give a second request as after");
                let before = Side::read(namespace, after.exchange().replay_of.ok_or_else(no_replay)?).await?;
                (Compares::Requests, one(before, after))
            }
            Asked::Runs(before, after) => {
                let (before, after) = (Run::read(namespace, &before).await?, Run::read(namespace, &after).await?);
                (Compares::Runs, replay::Compared::runs(before, after, &self.ignore, expected))
            }
            Asked::Table => {
                let compared = replay::run_table(&cx.steps()?, &self.table, self.confirm, self.timeout_ms).await?;
                cx.extras
                    .lock()
                    .shown
                    .extend(compared.pairs.iter().filter_map(|pair| Some(pair.after.as_ref()?.0.seq)));
                (Compares::Table, compared)
            }
        };
        let (verdict, unseen) = (expected.is_some() || of == Compares::Table).then(|| compared.judge()).unzip();
        cx.allow_long_if(self.limit.is_some());
        let limit = self.limit.unwrap_or(if of == Compares::Requests { CHANGES_OF_ONE } else { CHANGES_OF_MANY });
        let pairs = compared.pairs.into_iter().map(|pair| ComparedPair::of(pair, namespace, limit)).collect();
        Ok(Compared { of, verdict, unseen: unseen.unwrap_or_default(), pairs, checks: compared.checks })
    }
}

/// One that passed needs no line.
fn render_checks(checks: &[Judged], out: &mut Text) {
    for Judged { expected, verdict, found, .. } in checks {
        match (verdict, found) {
            (_, None) => {}
            (Verdict::Failed, Some(found)) => say!(out, "  expected {expected}, found {found}"),
            (_, Some(why)) => say!(out, "  cannot check {expected}: {why}"),
        }
    }
}

impl ComparedPair {
    fn of(pair: Pair, namespace: &Namespace, most_changes: usize) -> Self {
        Self {
            name: pair.name,
            before: pair.before.map(|side| row_of(&side, namespace)),
            after: pair.after.map(|side| row_of(&side, namespace)),
            difference: pair.difference.map(|difference| difference.cut_to(most_changes)),
            checks: pair.checks,
            withheld: pair.withheld,
        }
    }

    fn is_same(&self) -> bool {
        self.difference.as_ref().and_then(Difference::is_same) == Some(true)
    }

    fn has_passed(&self) -> bool {
        Judged::verdict(&self.checks).is_none_or(|verdict| verdict == Verdict::Passed)
    }

    /// In a run, nothing about it is worth a line.
    fn is_quiet(&self) -> bool {
        let times = self.difference.as_ref().and_then(|difference| difference.duration_ms.as_deref());
        let is_notable = matches!(times, Some(&[a, b]) if (a - b).abs() >= NOTABLE_MS.max(a.min(b)));
        self.is_same() && self.has_passed() && !is_notable
    }

    fn heading(&self) -> Option<String> {
        let line = |row: &RequestRow| row.words_alone(split_origin(&row.url).0);
        Some(match (&self.before, &self.after, &self.difference) {
            (Some(before), Some(after), Some(difference)) => {
                let mocked = before.rule.map(|rule| format!(" (mocked by {rule})")).unwrap_or_default();
                format!("{} against {}{mocked}: {}", line(after), before.id, difference.summary())
            }
            (Some(before), None, _) => format!("only before: {}", line(before)),
            (None, Some(after), _) => format!("only after: {}", line(after)),
            _ => return None,
        })
    }

    fn render_below(&self, out: &mut Text) {
        render_checks(&self.checks, out);
        if let (Some(before), Some(after), Some(difference)) = (&self.before, &self.after, &self.difference) {
            render_changes(out, difference, before.id, after.id);
        }
        render_withheld(out, "  ", &self.withheld);
    }
}

impl Compared {
    fn tally(&self) -> String {
        let counted = |names: &[&str], name_of: &dyn Fn(&ComparedPair) -> Option<usize>| {
            let of = |index| self.pairs.iter().filter(|pair| name_of(pair) == Some(index)).count();
            let parts = names.iter().enumerate().filter(|(index, _)| of(*index) > 0);
            parts.map(|(index, name)| format!("{} {name}", of(index))).collect::<Vec<_>>().join(", ")
        };
        match self.of {
            Compares::Requests => count(self.pairs.iter().map(|pair| pair.checks.len()).sum(), "expectation"),
            Compares::Table => counted(&["passed", "inconclusive", "failed"], &|pair| {
                Judged::verdict(&pair.checks).map(|verdict| verdict as usize)
            }),
            Compares::Runs if self.pairs.is_empty() => "both runs only loaded assets".into(),
            Compares::Runs => {
                let names = ["the same", "different", "not compared", "only before", "only after"];
                let tally = counted(&names, &|pair| match (&pair.difference, &pair.before, &pair.after) {
                    (Some(difference), ..) => Some(difference.is_same().map_or(2, |same| usize::from(!same))),
                    (_, Some(_), _) => Some(3),
                    (_, _, after) => after.as_ref().map(|_| 4),
                });
                format!("requests: {tally}")
            }
        }
    }
}

impl Output for Compared {
    fn render(&self, out: &mut Text) {
        match self.verdict {
            Some(verdict) => say!(out, "{verdict} ({})", self.tally()),
            None if self.of == Compares::Runs => out.line(self.tally()),
            None => {}
        }
        render_checks(&self.checks, out);
        for (index, pair) in self.pairs.iter().enumerate() {
            if let Some(verdict) = Judged::verdict(&pair.checks).filter(|_| self.of == Compares::Table) {
                let name = pair.name.as_ref().map_or_else(|| (index + 1).to_string(), |name| quote(name, 80));
                say!(out, "{verdict} row {name}{}", pair.heading().map(|it| format!(": {it}")).unwrap_or_default());
                if !pair.has_passed() {
                    pair.render_below(out);
                }
            } else if self.of == Compares::Requests || !pair.is_quiet() {
                pair.heading().into_iter().for_each(|heading| out.line(heading));
                pair.render_below(out);
            }
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.verdict.unwrap_or(Verdict::Passed), &self.unseen)
    }
}
