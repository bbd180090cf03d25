//! A case as a test: its steps from the cookies and storage that it had, and a check that its failure is absent.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tapline_findings::{Symptom, SymptomKind};
use tapline_model::text::quote;
use tapline_model::{BrowserState, Redactor, Result, StoredItem};

use super::script::{string, value};
use super::{Body, Exported, Translation, assertions};
use crate::Operations;
use crate::case::Case;
use crate::flow::Flow;
use crate::record::SecretNames;
use crate::step::template::names_in;

/// Where a fingerprint may differ from its message: at a mask, a number, or a path that has lost its origin.
static LEFT_OUT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[masked:[^\]]*\]?|#|/\S*").expect("a valid regex"));

/// `flow` is the case's own, perhaps with another name or base URL.
pub fn export_case(operations: &dyn Operations, case: &Case, flow: &Flow) -> Result<Exported> {
    let namespace = operations.namespace();
    let starts = case.starts(namespace)?;
    let mut body = Body::default();
    let mut secrets = SecretNames::default();
    for index in 0..flow.steps.len() {
        for start in starts.iter().filter(|start| start.step == index) {
            let state = without_secrets(&start.state, case.base_url.as_deref(), &mut secrets, namespace.redactor());
            body.variables.extend(names_in(&state));
            body.lines.push(format!("await restore(page, {});", value(&state)));
        }
        body.add_step(operations, flow, index)?;
    }
    body.add("the failure", absence(&case.failure));
    Ok(body.finish(flow))
}

/// Any cookie may be a credential, so each is a variable.
fn without_secrets(state: &BrowserState, home: Option<&str>, secrets: &mut SecretNames, redactor: &Redactor) -> Value {
    let mut cookies = Vec::new();
    for cookie in &state.cookies {
        let value = secrets.typed(redactor, &format!("cookie {}", cookie.name), Some(&cookie.value));
        let cookie = json!(tapline_model::Cookie { value, expires: -1.0, ..cookie.clone() });
        cookies.push(cookie);
    }
    let by_name =
        |items: &[StoredItem]| items.iter().map(|item| (item.name.clone(), item.value.clone())).collect::<Value>();
    let origin = if home == Some(&state.origin) { "" } else { &state.origin };
    let state =
        json!({ "origin": origin, "jar": cookies, "local": by_name(&state.local), "session": by_name(&state.session) });
    secrets.hide(redactor, state)
}

fn absence(failure: &Symptom) -> Translation {
    let fingerprint = failure.fingerprint.as_str();
    match failure.kind {
        SymptomKind::Error => {
            let message = fingerprint.rsplit_once(" in ").map_or(fingerprint, |(message, _)| message);
            let words =
                LEFT_OUT.split(message).map(str::trim).max_by_key(|part| part.len()).filter(|part| part.len() > 3);
            let words = words.ok_or("the error has no steady words to look for")?;
            Ok(vec![format!("expect(app.errors.join(\"\\n\")).not.toContain({});", string(words))])
        }
        SymptomKind::Request | SymptomKind::Retried => {
            let words: Vec<_> = fingerprint.split(' ').collect();
            let status = words.last().and_then(|last| last.parse::<u16>().ok());
            let how = status.map_or("is:failed".into(), |status| format!("status:{status}"));
            let filter = format!("{} {how}", words[..words.len().min(2)].join(" "));
            let filter = filter.parse().map_err(|error: tapline_model::Error| error.message)?;
            Ok(vec![assertions::no_request("expect", &filter, true)?])
        }
        // The test fails at that action, or at that expectation.
        SymptomKind::Refusal | SymptomKind::Expectation => Ok(Vec::new()),
        SymptomKind::Upstream | SymptomKind::Backend | SymptomKind::Finding => {
            Err(format!("Playwright cannot see {}", quote(fingerprint, 120)))
        }
    }
}
