//! Which rule would answer a request, and why one that was probably meant for it did not.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{count, inline};
use tapline_model::{Millis, RuleId, has_mask, split_origin};

use crate::slip::is_slip;
use crate::{Asked, Live, Miss, Request, Rule, RuleSet, World, cors};

const SIDE_CHARS: usize = 120;

/// One field in which a request and a rule differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NearMiss {
    pub rule: RuleId,
    #[serde(flatten)]
    pub miss: Miss,
}

#[derive(Debug, Default, PartialEq)]
pub struct Explanation {
    /// The rules that match, in order. The first answers, unless its probability passes the request on.
    pub matching: Vec<RuleId>,
    /// Failing that, the nearest, with all that failed.
    pub nearest: Option<(RuleId, Vec<Miss>)>,
}

impl RuleSet {
    /// Counts no hit and changes no state.
    pub fn explain(&self, request: &Request, world: &dyn World) -> Explanation {
        let (asked, mut explanation, mut least) = (Asked::new(*request), Explanation::default(), f64::MAX);
        for live in self.rules() {
            let mut misses = self.misses(live, &asked, world.now());
            if misses.is_empty() && live.lacks_file(&asked, world) {
                misses.push(Miss::new("file", "one that it may read", "missing"));
            }
            match misses.iter().map(distance).sum::<f64>() {
                _ if misses.is_empty() => explanation.matching.push(live.rule.id),
                far if far < least => (least, explanation.nearest) = (far, Some((live.rule.id, misses))),
                _ => {}
            }
        }
        explanation.nearest.take_if(|_| !explanation.matching.is_empty());
        explanation
    }

    /// For a request that began at `started` and that no rule answered: the first rule that all but matched it.
    pub fn near_miss(&self, request: &Request, started: Millis) -> Option<NearMiss> {
        if self.off || cors::asked_method(request).is_some() {
            return None;
        }
        let asked = Asked::new(*request);
        let older = self.rules().iter().filter(|live| live.since <= started && live.rule.enabled);
        older.filter(|live| live.rule.takes_kind(request.is_socket())).find_map(|live| {
            let [miss] = <[Miss; 1]>::try_from(self.misses(live, &asked, started)).ok()?;
            is_telling(live, &miss, request).then_some(NearMiss { rule: live.rule.id, miss })
        })
    }

    fn misses(&self, live: &Live, asked: &Asked, now: Millis) -> Vec<Miss> {
        let (rule, is_socket) = (&live.rule, asked.request.is_socket());
        let mut misses = rule.when.misses(asked, rule.exact, now);
        let kind = |is_socket| if is_socket { "a WebSocket" } else { "HTTP" };
        misses.extend((!rule.takes_kind(is_socket)).then(|| Miss::new("protocol", kind(!is_socket), kind(is_socket))));
        if let Some((name, wanted)) = rule.scenario.as_ref().and_then(|own| Some((&own.name, own.state.as_ref()?))) {
            let state = self.state(name);
            misses.extend((state != *wanted).then(|| Miss::new(format!("scenario {name}"), wanted, state)));
        }
        let times = rule.times.filter(|_| live.is_used_up());
        misses.extend(times.map(|times| Miss::new("times", count(times as usize, "time"), "used up")));
        misses.extend((!rule.enabled).then(|| Miss::new("enabled", "true", "false")));
        misses
    }
}

/// Going to another place weighs more than asking in another way.
fn distance(Miss { field, wanted, got }: &Miss) -> f64 {
    let start = |text| tapline_model::text::head(text, 200);
    match &**field {
        "path" | "url" => 1.0 + 5.0 * (1.0 - strsim::normalized_levenshtein(start(wanted), start(got))),
        "times" | "enabled" => 0.5,
        _ => 1.0,
    }
}

/// Whether the one miss is worth a line that nobody asked for.
fn is_telling(live: &Live, Miss { field, wanted, got }: &Miss, request: &Request) -> bool {
    let rule = &live.rule;
    // A listed request has its secrets masked and may lack its body, and the scenario may have moved on since.
    let unsure = has_mask(got) || got == "set" || (field == "body" && request.body.is_none());
    match field.split(' ').next().unwrap_or_default() {
        "times" => true,
        // A rule that has answered before is written correctly, and this is another request.
        _ if live.hits() > 0 || unsure => false,
        "path" => is_slip(wanted, got),
        "origin" | "query" => rule.when.url.as_ref().is_none_or(|url| url.has_path()) && is_specific(rule),
        "url" | "source" | "graphql" | "scenario" => false,
        _ => is_specific(rule),
    }
}

/// `POST *` or `POST /api/*` is not nearly about every GET.
fn is_specific(rule: &Rule) -> bool {
    let Some(url) = &rule.when.url else { return rule.when.start().0.len() > 1 };
    let is_broad = url.as_str().ends_with("/*") && split_origin(url.as_str()).1.matches('/').count() <= 2;
    url.as_str().starts_with("re:") || (url.has_path() && !is_broad)
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { field, wanted, got } = self;
        // Long sides lose their common start, so that the cut cannot hide where they differ.
        let common = wanted.chars().zip(got.chars()).take_while(|(a, b)| a == b).count();
        let skip = if common < SIDE_CHARS - 20 { 0 } else { common - 20 };
        let side = |text: &str| {
            let rest: String = text.chars().skip(skip).take(SIDE_CHARS + 1).collect();
            format!("{}{}", if skip > 0 { "…" } else { "" }, inline(&rest, SIDE_CHARS))
        };
        match &**field {
            "times" => write!(f, "it is used up after {wanted}"),
            "enabled" => f.write_str("it is switched off"),
            _ => write!(f, "{} is {}, the rule wants {}", inline(field, SIDE_CHARS), side(got), side(wanted)),
        }
    }
}

impl fmt::Display for NearMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} nearly matched: {}", self.rule, self.miss)
    }
}
