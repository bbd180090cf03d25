//! A table of replays as Playwright tests, one for each row. They need no browser.

use serde_json::{Value, json};

use super::assertions::has;
use super::script::value;
use super::{file, test};
use crate::replay::Expected;
use crate::step::template::names_in;

/// Its texts may have variables in them.
pub(super) struct Row {
    pub name: String,
    /// `method`, `url`, `headers`, and one of `json`, `body` and `base64`.
    pub request: Value,
    /// What to send first, for expectations that compare two answers.
    pub baseline: Option<Value>,
    pub ignore: Vec<String>,
    pub expect: Expected,
}

pub(super) fn write_table(base_url: Option<&str>, rows: &[Row]) -> String {
    let tests: Vec<_> = rows.iter().map(|row| test(&row.name, "request", lines(row))).collect();
    let all = rows.iter().map(|row| json!([row.request, row.baseline, row.expect])).collect();
    file(base_url, names_in(&all), &tests.join("\n"))
}

fn lines(Row { request, baseline, ignore, expect, .. }: &Row) -> Vec<String> {
    let send = |name: &str, sent: &Value| format!("const {name} = await send(request, {});", value(sent));
    let mut lines: Vec<_> = baseline.iter().map(|sent| send("first", sent)).chain([send("answer", request)]).collect();
    lines.extend(expect.status.map(|status| format!("expect(answer.status).toBe({status});")));
    let mime = expect.mime.as_ref().and_then(|given| given.split(';').next()).map(|it| it.trim().to_lowercase());
    lines.extend(mime.map(|mime| format!("expect(answer.type).toBe({});", value(&mime.into()))));
    lines.extend(expect.json_at.iter().map(|(pointer, wanted)| has("expect(answer)", pointer, wanted)));
    lines.extend(expect.max_ms.map(|most| format!("expect(answer.ms).toBeLessThanOrEqual({most});")));

    let changes = |under: Option<&String>, allowed: &[String]| {
        let ignored: Vec<_> = ignore.iter().chain(allowed).map(|pointer| json!(pointer)).collect();
        let places =
            [under.map(|under| ("under", json!(under))), (!ignored.is_empty()).then(|| ("ignore", ignored.into()))];
        format!("changes(first, answer, {})", value(&places.into_iter().flatten().collect()))
    };
    if let Some(same) = expect.same {
        let (found, not) = (changes(None, &[]), if same { "" } else { ".not" });
        lines.push(format!(
            "expect([answer.status, answer.type, {found}]){not}.toEqual([first.status, first.type, []]);"
        ));
    }
    let changed = expect.changed.iter();
    lines.extend(changed.map(|pointer| format!("expect({}).not.toEqual([]);", changes(Some(pointer), &[]))));
    lines.extend(expect.only_changed.as_ref().map(|only| format!("expect({}).toEqual([]);", changes(None, only))));
    lines
}
