//! The mock that would reach a branch which handles a request's failure.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_findings::path_template;
use tapline_model::text::regex;
use tapline_model::{Call, Exchange, split_origin};

/// How many lines above its handler a request may be made.
const FARTHEST: usize = 20;

static STATUS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)status\w*\s*(?:===?|>=)\s*([45]\d\d)\b"));
static NOT_OK: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?:!|\bnot )[\w.]+\.(?:ok|is_success)\b|(?i:status)\w*\s*(?:!==?|>=?)\s*[23]\d\d|\b(?:isError|onError|HTTP\w*Error)\b",
    )
});
static CATCH: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:catch|except)\b"));
static TRY: LazyLock<Regex> = LazyLock::new(|| regex(r"\btry\s*[{:]"));
static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"\b(?:fetch|axios|urlopen|(?:axios|api|client|http|httpx|requests|session|ky)\.\w+)(?:<.*>)?\(\s*f?["'`]((?:https?:/)?/[^"'`?]*)"#,
    )
});
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| regex(r"\$?\{[^}]*\}"));

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    pub line: u32,
    #[serde(flatten)]
    pub call: Call,
}

/// A request that a line of the file was seen to make.
pub(super) struct Made {
    line: usize,
    method: String,
    url: String,
}

pub(super) fn made_in(file: &str, calls: &[&Exchange]) -> Vec<Made> {
    let mut made = Vec::new();
    for call in calls {
        for frame in call.initiator.iter().flat_map(|initiator| &initiator.stack) {
            let named = frame.file(split_origin(&frame.url).0);
            if format!("/{file}").ends_with(&format!("/{}", named.trim_start_matches('/'))) {
                let line = frame.original.as_ref().map_or(frame.line, |original| original.line) as usize;
                made.push(Made { line, method: call.method.clone(), url: path_template(&call.url) });
            }
        }
    }
    made
}

/// `unrun` is in order.
pub(super) fn reaching(text: &str, unrun: &[u32], made: &[Made]) -> Vec<Reach> {
    let lines: Vec<_> = [""].into_iter().chain(text.lines()).collect();
    let mut found = Vec::new();
    for stretch in unrun.chunk_by(|line, next| line + 1 == *next) {
        let first = stretch[0] as usize;
        let Some((guard, mut args)) =
            [first, first - 1].into_iter().find_map(|at| Some((at, failure(lines.get(at)?)?)))
        else {
            continue;
        };
        for at in (guard.saturating_sub(FARTHEST)..=guard).rev() {
            if let Some(seen) = made.iter().find(|made| made.line == at) {
                (args["url"], args["method"]) = (json!(seen.url), json!(seen.method));
            } else if let Some(written) = REQUEST.captures(lines[at]) {
                args["url"] = json!(PLACEHOLDER.replace_all(&written[1], "*"));
            } else if CATCH.is_match(lines[guard]) && TRY.is_match(lines[at]) {
                break;
            } else {
                continue;
            }
            found.push(Reach { line: stretch[0], call: Call { tool: "mock".into(), args } });
            break;
        }
    }
    found
}

/// The arguments of a mock that makes the line's condition hold.
fn failure(line: &str) -> Option<Value> {
    match STATUS.captures(line) {
        Some(status) => Some(json!({ "url": "", "status": status[1].parse::<u16>().ok()? })),
        None if NOT_OK.is_match(line) => Some(json!({ "url": "", "status": 500 })),
        None => CATCH.is_match(line).then(|| json!({ "url": "", "fail": "reset" })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mocks(text: &str, unrun: &[u32]) -> Vec<Value> {
        reaching(text, unrun, &[]).into_iter().map(|reach| reach.call.args).collect()
    }

    #[test]
    fn a_branch_gets_the_failure_that_its_condition_asks_for() {
        let text = "try {\nconst r = await fetch(`/api/a/${id}?b`);\nif (r.status === 409)\nclash();\nif (!r.ok) {\nfail();\n}\n} catch {\nretry();\n}";
        let wanted = [
            json!({ "url": "/api/a/*", "status": 409 }),
            json!({ "url": "/api/a/*", "status": 500 }),
            json!({ "url": "/api/a/*", "fail": "reset" }),
        ];
        assert_eq!(mocks(text, &[4, 6, 9]), wanted);
    }

    #[test]
    fn a_branch_that_no_request_leads_to_gets_none() {
        assert!(mocks("await fetch('/a');\ntry {\nJSON.parse(a);\n} catch {\nb();\n}", &[5]).is_empty());
        assert!(mocks("await fetch('/a');\nif (a > 1) {\nb();\n}", &[3]).is_empty());
    }
}
