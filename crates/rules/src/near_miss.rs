//! Why a rule did not answer a request that it was probably meant for.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{count, inline};
use tapline_model::{Comparison, RuleId, Side, split_origin};

use crate::{Request, Rule};

const SIDE_CHARS: usize = 120;

/// The one field in which a request and a rule differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NearMiss {
    pub rule: RuleId,
    /// `method`, `origin`, `path`, `query` or `times`.
    pub field: String,
    pub wanted: String,
    pub got: String,
}

pub(crate) fn explain(rule: &Rule, hits: u64, request: &Request) -> Option<NearMiss> {
    let miss = |field: &str, Side { wanted, got }| Some(NearMiss { rule: rule.id, field: field.into(), wanted, got });
    let url = &rule.when.url;
    match (url.matches(request.url), rule.when.takes_method(request.method), rule.is_used_up(hits)) {
        (true, true, true) => {
            let wanted = count(rule.times? as usize, "time");
            miss("times", Side { wanted, got: "used up".to_owned() })
        }
        // A rule that has answered before is written correctly, and this is another request.
        _ if hits > 0 => None,
        // `POST *` or `POST /api/*` is not nearly about every GET.
        (true, false, _) if is_specific(rule) => {
            let wanted = rule.when.method.as_ref()?.to_ascii_uppercase();
            miss("method", Side { wanted, got: request.method.to_owned() })
        }
        (false, true, _) => match url.compare(request.url)? {
            Comparison { origin: Some(side), path: None, query: None } if url.has_path() => miss("origin", side),
            Comparison { origin: None, path: None, query: Some(side) } if url.has_path() => miss("query", side),
            Comparison { origin: None, path: Some(side), query: None } if is_slip(&side) => miss("path", side),
            _ => None,
        },
        _ => None,
    }
}

fn is_specific(rule: &Rule) -> bool {
    let pattern = rule.when.url.to_string();
    let is_broad = pattern.ends_with("/*") && split_origin(&pattern).1.matches('/').count() <= 2;
    pattern.starts_with("re:") || (rule.when.url.has_path() && !is_broad)
}

/// The paths differ by a slip of the hand, and do not just name two things.
fn is_slip(Side { wanted, got }: &Side) -> bool {
    let segments = |path: &str| -> Vec<String> {
        path.split('/').filter(|segment| !segment.is_empty()).map(str::to_lowercase).collect()
    };
    let (mut wanted, got) = (segments(wanted), segments(got));
    let floats = wanted.first().is_some_and(|first| first.starts_with('*'));
    wanted.drain(..usize::from(floats));
    if wanted.iter().all(|segment| is_hole(segment)) || got.is_empty() {
        return false;
    }
    let shared = wanted.len().min(got.len());
    let (prefix, extra) = (&wanted[..wanted.len() - shared], &got[..got.len() - shared]);
    let pairs = wanted[prefix.len()..].iter().zip(&got[extra.len()..]);
    let differing: Vec<_> = pairs.filter(|(wanted, got)| !is_hole(wanted) && wanted != got).collect();
    let same_start = prefix.is_empty() && (extra.is_empty() || floats);
    match differing[..] {
        [] if same_start => true,
        // `/users` is a page where `/api/users` is its data, so the request must be the one with more in front.
        [] => prefix.iter().chain(extra).all(|segment| is_mount(segment)) && (prefix.is_empty() || shared > 1),
        [(wanted, got)] => same_start && is_typo(wanted, got),
        _ => false,
    }
}

fn is_hole(segment: &str) -> bool {
    segment.starts_with(['{', ':']) || segment.bytes().all(|byte| byte == b'*')
}

/// A segment under which a whole API is served, as opposed to the parent of a nested resource.
fn is_mount(segment: &str) -> bool {
    let is_version = segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_version || segment.contains("api") || ["rest", "app", "backend", "service", "proxy", "public"].contains(&segment)
}

/// Ids differ in a character, and so do short words (`cart`, `card`), so the bar rises as words get shorter.
fn is_typo(wanted: &str, got: &str) -> bool {
    if [wanted, got].iter().any(|word| word.len() > 64 || word.contains(|c: char| c.is_ascii_digit())) {
        return false;
    }
    let sorted = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.sort_unstable();
        letters
    };
    let (a, b) = (sorted(wanted), sorted(got));
    let same_first = wanted.chars().next() == got.chars().next();
    match (strsim::osa_distance(wanted, got), a.len().max(b.len())) {
        (1, 3..) if a == b => true,
        (1, 4..) if a.len() != b.len() => same_first,
        (1, 6..) => same_first,
        // Not `subscribe` and `unsubscribe`, nor `followers` and `following`.
        (2, 8..) => same_first && wanted.chars().next_back() == got.chars().next_back(),
        _ => false,
    }
}

impl fmt::Display for NearMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, field, wanted, got } = self;
        if field == "times" {
            return write!(f, "{rule} would have matched, but is used up after {wanted}");
        }
        // Long sides lose their common start, so that the cut cannot hide where they differ.
        let common = wanted.chars().zip(got.chars()).take_while(|(a, b)| a == b).count();
        let skip = if common < SIDE_CHARS - 20 { 0 } else { common - 20 };
        let side = |text: &str| {
            let rest: String = text.chars().skip(skip).collect();
            format!("{}{}", if skip > 0 { "…" } else { "" }, inline(&rest, SIDE_CHARS))
        };
        write!(f, "{rule} nearly matched: {field} is {}, the rule wants {}", side(got), side(wanted))
    }
}
