//! Two stretches of traffic, paired request by request.

use std::collections::{HashMap, VecDeque};

use serde_json::json;
use tapline_engine::{Namespace, Query, Span};
use tapline_findings::is_routine;
use tapline_model::text::quote;
use tapline_model::{Address, Category, Code, Error, Exchange, Filter, Kind, Result, Unseen, UnseenKind};
use tapline_rules::{Asked, Request};

use super::{Compared, Expected, Judged, Pair, Side};

const MOST_REQUESTS: usize = 2000;

pub struct Run {
    pub sides: Vec<Side>,
    /// Why there may have been more.
    pub unseen: Vec<Unseen>,
}

impl Run {
    pub async fn read(namespace: &Namespace, filter: &Filter) -> Result<Self> {
        let query =
            Query { kind: Some(Kind::Request), bodies: true, limit: Some(MOST_REQUESTS + 1), ..Query::default() };
        let events = namespace.timeline.read(namespace.timeline.narrow(query, filter).await?).await?.events;
        let shown = quote(&filter.to_string(), 200);
        if events.is_empty() {
            let error = Error::new(Code::NotFound, format!("no request matches {shown}"));
            return Err(error.next("see what there is", "requests", json!({})));
        }
        if events.len() > MOST_REQUESTS {
            let message = format!("more than {MOST_REQUESTS} requests match {shown}");
            return Err(Error::new(Code::TooLarge, message).hint("narrow the filter"));
        }
        Ok(Self { sides: events.into_iter().map(Side).collect(), unseen: unseen_in(namespace, filter).await? })
    }
}

/// Why more requests may have matched: from the filter's `since:` or else its first match, up to its `until:`.
pub async fn unseen_in(namespace: &Namespace, filter: &Filter) -> Result<Vec<Unseen>> {
    let timeline = &namespace.timeline;
    let query =
        timeline.narrow(Query { kind: Some(Kind::Request), limit: Some(1), ..Query::default() }, filter).await?;
    let mut span = Span { after: query.after, until: query.until, tabs: None };
    if filter.since().is_none() {
        span.after = timeline.read(query).await?.events.first().map_or(span.after, |first| first.seq);
    }
    let needed: &[Category] = if span.until.is_none() { &[Category::Requests] } else { &[] };
    timeline.unseen(&span, needed).await
}

impl Compared {
    /// Assets that loaded are left out: a cache or a new build changes them, and no user would notice.
    pub fn runs(before: Run, after: Run, ignore: &[String], expected: Option<&Expected>) -> Self {
        // That the runs differ is true of the whole, not of each pair.
        let of_each =
            expected.map(|expected| Expected { same: expected.same.filter(|same| *same), ..expected.clone() });
        let gap = before.unseen.into_iter().chain(after.unseen).next();
        let mut compared = Self::default();
        for (before, after) in pair_up(before.sides, after.sides) {
            if before.iter().chain(&after).all(|side| is_routine(side.exchange())) {
                continue;
            }
            compared.pairs.push(match (before, after) {
                (Some(before), Some(after)) => Pair::of(before, after, ignore, of_each.as_ref()),
                (before, after) => alone(before, after, of_each.as_ref(), gap.as_ref()),
            });
        }
        if expected.is_some_and(|expected| expected.same == Some(false)) {
            compared.checks.push(differ(&compared.pairs, gap.as_ref()));
        }
        compared.pairs.extend(gap.map(|gap| Pair::lost("every request", gap)));
        compared
    }
}

fn alone(before: Option<Side>, after: Option<Side>, expected: Option<&Expected>, gap: Option<&Unseen>) -> Pair {
    let mut checks = Vec::new();
    if let Some((side, expected)) = after.as_ref().zip(expected) {
        let own = Expected { max_ms: expected.max_ms, ..Expected::default() };
        checks = own.judge(side.exchange(), side.exchange(), &Default::default());
    }
    if expected.is_some_and(Expected::compares) {
        let objection = gap.cloned().map_or(Ok(Some("it in one".into())), Err);
        checks.push(Judged::of("it in both runs".into(), objection));
    }
    Pair { before, after, checks, ..Pair::default() }
}

/// Whether the runs differ, as an expectation that they do.
fn differ(pairs: &[Pair], gap: Option<&Unseen>) -> Judged {
    let same = |pair: &Pair| match &pair.difference {
        Some(difference) => difference.is_same(),
        None => gap.is_none().then_some(false),
    };
    let objection = if pairs.iter().any(|pair| same(pair) == Some(false)) {
        Ok(None)
    } else if gap.is_some() || pairs.iter().any(|pair| same(pair).is_none()) {
        Err(Unseen::new(UnseenKind::Body, "not all of them could be compared"))
    } else {
        Ok(Some("the same answers".into()))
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

fn key(side: &Side, closeness: Closeness) -> (&str, String, Vec<String>, &[u8]) {
    let Exchange { method, url, request_body, .. } = side.exchange();
    let (path, body) = match closeness {
        Closeness::Request => (tapline_model::split_origin(url).1.to_owned(), &request_body.bytes[..]),
        Closeness::Path => (Address::of(url).raw_path.to_owned(), &[][..]),
        Closeness::Template => {
            let steps = Address::of(url).raw_path.split('/').map(|step| if is_id(step) { "*" } else { step });
            (steps.collect::<Vec<_>>().join("/"), &[][..])
        }
    };
    let asked = Asked::new(Request::of(side.exchange()));
    (method, path, asked.operations().iter().filter_map(|operation| operation.name.clone()).collect(), body)
}

/// `17`, a UUID or `ord_8f3k2a`, but not `v2` or `oauth2`.
fn is_id(step: &str) -> bool {
    let digits = step.bytes().filter(u8::is_ascii_digit).count();
    digits > 0 && (digits == step.len() || (digits > 1 && step.len() >= 8))
}
