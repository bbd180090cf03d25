//! A table of replays as Playwright tests, one for each row. They need no browser.

use serde_json::{Value, json};

use super::assertions::has;
use super::script::value;
use super::{file, test};
use crate::flow::Flow;

/// Its texts may have variables in them.
pub struct Row {
    pub name: String,
    /// `method`, `url`, `headers`, and one of `json`, `body` and `base64`.
    pub request: Value,
    /// What to send first, for expectations that compare two answers.
    pub baseline: Option<Value>,
    pub ignore: Vec<String>,
    /// As `compare` takes it.
    pub expect: Value,
}

pub fn write_table(base_url: Option<&str>, rows: &[Row]) -> String {
    let tests: Vec<_> = rows.iter().map(|row| test(&row.name, "request", lines(row))).collect();
    let steps = rows.iter().map(|row| json!([row.request, row.baseline, row.expect])).collect();
    file(base_url, Flow { steps, ..Flow::default() }.variables(), &tests.join("\n"))
}

fn lines(Row { request, baseline, ignore, expect, .. }: &Row) -> Vec<String> {
    let send = |name: &str, sent: &Value| format!("const {name} = await send(request, {});", value(sent));
    let mut lines: Vec<_> = baseline.iter().map(|sent| send("first", sent)).chain([send("answer", request)]).collect();
    lines.extend(expect.get("status").map(|status| format!("expect(answer.status).toBe({status});")));
    let mime = expect["type"].as_str().and_then(|given| given.split(';').next()).map(|it| it.trim().to_lowercase());
    lines.extend(mime.map(|mime| format!("expect(answer.type).toBe({});", value(&mime.into()))));
    let values = expect["json_at"].as_object().into_iter().flatten();
    lines.extend(values.map(|(pointer, wanted)| has("expect(answer)", pointer, wanted)));
    lines.extend(expect.get("max_ms").map(|most| format!("expect(answer.ms).toBeLessThanOrEqual({most});")));

    let changes = |under: Option<&Value>, allowed: &[Value]| {
        let ignored: Vec<_> = ignore.iter().map(|pointer| json!(pointer)).chain(allowed.iter().cloned()).collect();
        let places =
            [under.map(|under| ("under", under.clone())), (!ignored.is_empty()).then(|| ("ignore", ignored.into()))];
        format!("changes(first, answer, {})", value(&places.into_iter().flatten().collect()))
    };
    if let Some(same) = expect["same"].as_bool() {
        let (found, not) = (changes(None, &[]), if same { "" } else { ".not" });
        lines.push(format!(
            "expect([answer.status, answer.type, {found}]){not}.toEqual([first.status, first.type, []]);"
        ));
    }
    let changed = expect["changed"].as_array().into_iter().flatten();
    lines.extend(changed.map(|pointer| format!("expect({}).not.toEqual([]);", changes(Some(pointer), &[]))));
    lines.extend(expect["only_changed"].as_array().map(|only| format!("expect({}).toEqual([]);", changes(None, only))));
    lines
}
