//! Two stretches of traffic, paired request by request.

use std::collections::{HashMap, VecDeque};

use serde_json::json;
use tapline_engine::{Namespace, Query};
use tapline_model::text::{inline, quote};
use tapline_model::{Address, Code, Entry, Error, Exchange, Filter, Kind, Result};

use super::compare::ComparedPair;
use super::expected::{Expected, Judged};
use super::pair::Side;
use crate::rows::{RequestRow, is_routine};
use crate::verdict::Verdict;

const MOST_REQUESTS: usize = 2000;

pub(super) struct Run {
    sides: Vec<Side>,
    /// Why capture missed part of it.
    gap: Option<String>,
}

impl Run {
    pub(super) async fn read(namespace: &Namespace, filter: &Filter) -> Result<Self> {
        let query =
            Query { kind: Some(Kind::Request), bodies: true, limit: Some(MOST_REQUESTS + 1), ..Query::default() };
        let query = namespace.timeline.narrow(query, filter).await?;
        let (mut gaps, shown) =
            (Query { after: query.after, until: query.until, ..Query::default() }, filter.to_string());
        let (events, rules) = (namespace.timeline.read(query).await?.events, namespace.rules.set());
        let Some(first) = events.first() else {
            let error = Error::new(Code::NotFound, format!("no request matches {}", quote(&shown, 200)));
            return Err(error.next("see what there is", "requests", json!({})));
        };
        if events.len() > MOST_REQUESTS {
            let message = format!("more than {MOST_REQUESTS} requests match {}", quote(&shown, 200));
            return Err(Error::new(Code::TooLarge, message).hint("narrow the filter"));
        }
        gaps.after = if filter.since().is_some() { gaps.after } else { first.seq };
        let gap = namespace.timeline.read(Query { kind: Some(Kind::Gap), limit: Some(1), ..gaps }).await?.events.pop();
        let gap = gap.and_then(|event| if let Entry::Gap(gap) = event.entry { Some(gap.reason) } else { None });
        let sides = events.iter().filter_map(|event| {
            let exchange = event.exchange()?;
            Some(Side { seq: event.seq, row: RequestRow::of(event, exchange, &rules), exchange: exchange.clone() })
        });
        Ok(Self { sides: sides.collect(), gap })
    }
}

/// Assets that loaded are left out: a cache or a new build changes them, and no user would notice.
pub(super) fn compare(before: Run, after: Run, ignore: &[String], expected: Option<&Expected>) -> Vec<ComparedPair> {
    // That the runs differ is true of the whole, not of each pair.
    let of_each = expected.map(|expected| Expected { same: expected.same.filter(|same| *same), ..expected.clone() });
    let gap = before.gap.or(after.gap);
    let mut pairs = Vec::new();
    for (before, after) in pair_up(before.sides, after.sides) {
        if before.iter().chain(&after).all(|side| is_routine(&side.exchange)) {
            continue;
        }
        pairs.push(match (before, after) {
            (Some(before), Some(after)) => ComparedPair::of(before, after, ignore, of_each.as_ref()),
            (before, after) => alone(before, after, of_each.as_ref(), gap.as_deref()),
        });
    }
    pairs.extend(gap.map(|why| {
        let why = format!("capture has a gap: {}", inline(&why, 120));
        ComparedPair { checks: vec![Judged::of("every request".into(), Err(why))], ..ComparedPair::default() }
    }));
    pairs
}

fn alone(before: Option<Side>, after: Option<Side>, expected: Option<&Expected>, gap: Option<&str>) -> ComparedPair {
    let mut checks = Vec::new();
    if let Some((Side { exchange, .. }, expected)) = after.as_ref().zip(expected) {
        let own = Expected { max_ms: expected.max_ms, ..Expected::default() };
        checks = own.judge(exchange, exchange, &Default::default());
    }
    if expected.is_some_and(Expected::compares) {
        let objection = gap.map_or(Ok(Some("it in one".into())), |_| Err("capture has a gap".into()));
        checks.push(Judged::of("it in both runs".into(), objection));
    }
    ComparedPair {
        before: before.map(|side| side.row),
        after: after.map(|side| side.row),
        checks,
        ..Default::default()
    }
}

/// Whether the runs differ, as an expectation that they do.
pub(super) fn differ(pairs: &[ComparedPair]) -> Judged {
    let has_gap = pairs.iter().any(|pair| pair.before.is_none() && pair.after.is_none());
    let same = |pair: &ComparedPair| match &pair.difference {
        Some(difference) => difference.is_same(),
        None => (!has_gap).then_some(false),
    };
    let objection = match () {
        () if pairs.iter().any(|pair| same(pair) == Some(false)) => Ok(None),
        () if pairs.iter().any(|pair| same(pair).is_none()) => Err("not all of them could be compared".into()),
        () => Ok(Some("the same answers".into())),
    };
    Judged::of("the runs to differ".into(), objection)
}

/// The origin does not count, since a flow runs against any base URL. Within a method and path, the same query and
/// body pair first, then the same GraphQL operation in order. Paths that differ only in ids pair last.
fn pair_up(before: Vec<Side>, after: Vec<Side>) -> Vec<(Option<Side>, Option<Side>)> {
    let mut partners: Vec<Option<usize>> = vec![None; before.len()];
    let mut taken = vec![false; after.len()];
    for closeness in [Closeness::Request, Closeness::Path, Closeness::Template] {
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, side) in after.iter().enumerate().filter(|(index, _)| !taken[*index]) {
            waiting.entry(key(side, closeness)).or_default().push_back(index);
        }
        for (side, partner) in before.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = waiting.get_mut(&key(side, closeness)).and_then(VecDeque::pop_front);
            partner.iter().for_each(|index| taken[*index] = true);
        }
    }
    let mut after: Vec<_> = after.into_iter().map(Some).collect();
    let paired =
        before.into_iter().zip(partners).map(|(side, partner)| (Some(side), partner.and_then(|it| after[it].take())));
    let paired: Vec<_> = paired.collect();
    paired.into_iter().chain(after.into_iter().flatten().map(|side| (None, Some(side)))).collect()
}

#[derive(Clone, Copy)]
enum Closeness {
    Request,
    Path,
    Template,
}

fn key(side: &Side, closeness: Closeness) -> (&str, String, &[String], &[u8]) {
    let Exchange { method, url, request_body, .. } = &side.exchange;
    let (path, body) = match closeness {
        Closeness::Request => (tapline_model::split_origin(url).1.to_owned(), &request_body.bytes[..]),
        Closeness::Path => (Address::of(url).raw_path.to_owned(), &[][..]),
        Closeness::Template => {
            let steps = Address::of(url).raw_path.split('/').map(|step| if is_id(step) { "*" } else { step });
            (steps.collect::<Vec<_>>().join("/"), &[][..])
        }
    };
    (method, path, &side.row.operations, body)
}

/// `17`, a UUID or `ord_8f3k2a`, but not `v2` or `oauth2`.
fn is_id(step: &str) -> bool {
    let digits = step.bytes().filter(u8::is_ascii_digit).count();
    digits > 0 && (digits == step.len() || (digits > 1 && step.len() >= 8))
}

/// Runs with nothing to compare prove nothing.
pub(super) fn verdict(pairs: &[ComparedPair], whole: &[Judged]) -> Verdict {
    let checks = pairs.iter().flat_map(|pair| &pair.checks).chain(whole);
    checks.map(|checked| checked.verdict).max().unwrap_or(Verdict::Inconclusive)
}
