//! An ordered set of rules, of which the first that matches wins.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tapline_model::{Headers, Millis, RuleId};

use crate::{Answer, NearMiss, Outcome, Plan, Rule, answer, cors, near_miss};

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub method: &'a str,
    pub url: &'a str,
    pub headers: &'a Headers,
}

/// Never changes, but for its hit counts, which it shares with the sets that are made from it.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    rules: Vec<Arc<Live>>,
}

#[derive(Debug)]
struct Live {
    rule: Rule,
    prepared: Answer,
    hits: AtomicU64,
}

impl RuleSet {
    /// Takes each rule with its hits so far.
    pub fn new(rules: Vec<(Rule, u64)>) -> Self {
        Self { rules: rules.into_iter().map(|(rule, hits)| Live::new(rule, hits)).collect() }
    }

    /// With `rule` on top, in place of any that has its id.
    #[must_use]
    pub fn with(&self, rule: Rule) -> Self {
        let mut set = self.without(&[rule.id]);
        set.rules.insert(0, Live::new(rule, 0));
        set
    }

    #[must_use]
    pub fn without(&self, ids: &[RuleId]) -> Self {
        Self { rules: self.rules.iter().filter(|live| !ids.contains(&live.rule.id)).cloned().collect() }
    }

    /// Each rule with its hits, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&Rule, u64)> {
        self.rules.iter().map(|live| (&live.rule, live.hits.load(Ordering::Relaxed)))
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The patterns that a browser must pause requests for.
    pub fn globs(&self) -> Vec<String> {
        let active = self.rules.iter().filter(|live| !live.is_used_up());
        let mut globs: Vec<_> = active.map(|live| live.rule.when.url.glob()).collect();
        globs.sort();
        globs.dedup();
        globs
    }

    /// Finds the rule for a request and counts the hit.
    pub fn plan(&self, request: &Request) -> Option<Plan> {
        let mut matching = self.rules.iter().filter(|live| live.rule.when.url.matches(request.url));
        let Some(asked) = cors::asked_method(request) else {
            return matching
                .filter(|live| live.rule.when.takes_method(request.method))
                .find_map(|live| live.hit(request));
        };
        let is_for_options =
            |live: &&Arc<Live>| live.rule.when.method.is_some() && live.rule.when.takes_method("OPTIONS");
        matching.clone().filter(is_for_options).find_map(|live| live.hit(request)).or_else(|| {
            // The rule that will get the real request decides, so that a preflight and its request go the same way.
            let Live { rule, .. } =
                &**matching.find(|live| live.rule.when.takes_method(asked) && !live.is_used_up())?;
            (rule.cors && rule.then != Outcome::Forward).then(|| Plan {
                rule: rule.id,
                delay: Duration::ZERO,
                answer: cors::preflight(request, &rule.then),
                hits: None,
            })
        })
    }

    /// For a request that began at `started` and that no rule answered: the first rule that all but matched it.
    pub fn near_miss(&self, request: &Request, started: Millis) -> Option<NearMiss> {
        let older = || self.rules.iter().filter(|live| live.rule.created <= started);
        let takes =
            |live: &Live| live.rule.when.takes_method(request.method) && live.rule.when.url.matches(request.url);
        // A rule that forwards matches and leaves no mark on the request.
        if cors::asked_method(request).is_some() || older().any(|live| !live.is_used_up() && takes(live)) {
            return None;
        }
        older().find_map(|live| near_miss::explain(&live.rule, live.hits.load(Ordering::Relaxed), request))
    }
}

impl Live {
    fn new(rule: Rule, hits: u64) -> Arc<Self> {
        Arc::new(Self { prepared: answer::prepare(&rule.then), rule, hits: hits.into() })
    }

    fn is_used_up(&self) -> bool {
        self.rule.is_used_up(self.hits.load(Ordering::Relaxed))
    }

    /// `None` if another request took the last use.
    fn hit(&self, request: &Request) -> Option<Plan> {
        let next = |hits: u64| (!self.rule.is_used_up(hits)).then(|| hits.saturating_add(1));
        let before = self.hits.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).ok()?;
        Some(Plan {
            rule: self.rule.id,
            delay: Duration::from_millis(self.rule.delay_ms),
            answer: answer::fit(&self.prepared, &self.rule, request),
            hits: next(before),
        })
    }
}

impl Rule {
    pub fn is_used_up(&self, hits: u64) -> bool {
        self.times.is_some_and(|times| hits >= u64::from(times))
    }
}
