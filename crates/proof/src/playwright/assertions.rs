//! `expect` and `wait` as Playwright's assertions.

use serde_json::Value;
use tapline_engine::{Condition, Load};
use tapline_model::{ElementState, Filter, Pieces, RequestTest, Target, UrlPattern};
use tapline_page::Phrase;

use super::Translation;
use super::locator::locator;
use super::routes::place;
use super::script::{list, object, regex, string, text, value};
use crate::expect::{Expect, Wait};

pub(super) fn expect(wanted: &Expect) -> Translation {
    if wanted.is_about_queries() {
        return Err("Playwright cannot see a backend's statements".into());
    }
    if wanted.no_error.is_some() || wanted.backend || wanted.no_finding.is_some() || wanted.same_after_reload {
        return Err("no_error, backend, no_finding and same_after_reload have no counterpart".into());
    }
    let expect = expect_within(wanted.timeout_ms);
    let mut lines = conditions(&expect, &wanted.conditions())?;
    if let Some(filter) = &wanted.request {
        lines.extend(requests(&expect, filter, wanted)?);
    }
    if wanted.no_errors {
        lines.push("expect(app.errors).toEqual([]);".to_owned());
    }
    Ok(lines)
}

pub(super) fn wait(wait: &Wait) -> Translation {
    conditions(&expect_within(Some(wait.limit_ms())), &wait.conditions())
}

fn expect_within(timeout_ms: Option<u64>) -> String {
    timeout_ms.map_or("expect".into(), |ms| format!("expect.configure({{ timeout: {ms} }})"))
}

fn conditions(expect: &str, conditions: &[Condition]) -> Translation {
    let load = |state| format!("await page.waitForLoadState({});", string(state));
    let mut lines = Vec::new();
    for condition in conditions {
        lines.push(match condition {
            Condition::Load(Load::DomContentLoaded) => load("domcontentloaded"),
            Condition::Load(_) => load("load"),
            Condition::Idle => load("networkidle"),
            Condition::Painted => {
                r#"await page.waitForFunction(() => performance.getEntriesByName("first-contentful-paint").length);"#
                    .into()
            }
            Condition::Url(pattern) => format!("await {expect}(page).toHaveURL({});", address(pattern)),
            Condition::Text(wanted) => phrase(expect, wanted)?,
            Condition::Element { target, state, value } => element(expect, target, *state, value.as_deref())?,
            Condition::Requests { filter, count } => {
                let calls = calls(filter, false, false)?;
                format!("await {expect}.poll(async () => {calls}.length).toBeGreaterThanOrEqual({count});")
            }
            Condition::Messages { .. } => return Err("waiting for a message has no counterpart".into()),
            Condition::Error { .. } => return Err("waiting for an error has no counterpart".into()),
        });
    }
    Ok(lines)
}

fn phrase(expect: &str, phrase: &Phrase) -> Result<String, String> {
    let scope = phrase.within.as_ref().map_or(Ok("page".into()), locator)?;
    let options = if phrase.ignore_case { ", { ignoreCase: true }" } else { "" };
    let wanted = string(if phrase.gone { "absent" } else { "shown" });
    Ok(format!("await {expect}.poll(() => sighting({scope}, {}{options})).toBe({wanted});", text(&phrase.text)))
}

fn element(expect: &str, target: &Target, state: ElementState, held: Option<&str>) -> Result<String, String> {
    let element = locator(target)?;
    let invalid = format!("{element}.and(page.locator(\":invalid, [aria-invalid=true]\"))");
    let mut code = match state {
        ElementState::Visible => format!("await {expect}.poll(() => isSeen({element})).toBe(true);"),
        ElementState::Gone => format!("await {expect}({element}.filter({{ visible: true }})).toHaveCount(0);"),
        ElementState::Enabled => format!("await {expect}({element}).toBeEnabled();"),
        ElementState::Disabled => format!("await {expect}({element}).toBeDisabled();"),
        ElementState::Checked => format!("await {expect}({element}).toBeChecked();"),
        ElementState::Unchecked => format!("await {expect}({element}).not.toBeChecked();"),
        ElementState::Valid => {
            format!("await {expect}({element}).toBeAttached();\nawait {expect}({invalid}).toHaveCount(0);")
        }
        ElementState::Invalid => format!("await {expect}({invalid}).toHaveCount(1);"),
    };
    if let Some(held) = held {
        code += &format!("\nawait {expect}.poll(() => values({element})).toContain({});", text(held));
    }
    Ok(code)
}

fn address(pattern: &UrlPattern) -> String {
    let (host, path, query) = match pattern.pieces() {
        Pieces::Regex(source) => {
            return format!(
                "(url) => [url.href, url.pathname + url.search].some((text) => {}.test(text))",
                regex(source)
            );
        }
        Pieces::Parts { host, path, query } => (host, path, query),
    };
    let test = |subject: String, piece: Option<tapline_model::Piece>| match piece {
        Some(tapline_model::Piece { regex: Some(source), .. }) => format!("{}.test({subject})", regex(source)),
        Some(piece) => format!("{subject} === {}", text(piece.text)),
        None => format!("{subject} !== null"),
    };
    let parts =
        [("url.hostname", host), ("decodeURI(url.pathname)", path)].into_iter().filter(|(_, piece)| piece.is_some());
    let parts = parts.map(|(subject, piece)| test(subject.into(), piece));
    let query = query.into_iter().map(|(name, piece)| test(format!("url.searchParams.get({})", string(name)), piece));
    format!("(url) => {}", parts.chain(query).reduce(|all, next| format!("{all} && {next}")).unwrap_or("true".into()))
}

/// The code that lists the calls that a filter matches. With `open`, those that may yet match are among them.
fn calls(filter: &Filter, whole: bool, open: bool) -> Result<String, String> {
    let lacking = || format!("the filter {} has no counterpart", string(&filter.to_string()));
    if filter.since().is_some() || filter.until().is_some() {
        return Err(lacking());
    }
    let (mut methods, mut url, mut statuses) = (Vec::new(), None, Vec::new());
    for term in filter.request_terms() {
        let own_methods: Option<Vec<_>> = term.any_of.iter().map(method).collect();
        let own_statuses: Option<Vec<_>> = term.any_of.iter().map(status_test).collect();
        match (own_methods, own_statuses, &term.any_of[..]) {
            (_, Some(tests), _) if term.negated => statuses.push(format!("!({})", tests.join(" || "))),
            (_, Some(tests), _) => statuses.push(tests.join(" || ")),
            _ if term.negated => return Err(lacking()),
            (Some(own), ..) if methods.is_empty() => methods = own,
            (.., [RequestTest::Url(pattern)]) if url.is_none() => url = Some(*pattern),
            _ => return Err(lacking()),
        }
    }
    let mut fields = place(&methods, url, Vec::new());
    fields.extend(
        [("whole", whole), ("open", open)].into_iter().filter(|(_, on)| *on).map(|(name, _)| (name, "true".into())),
    );
    let mut code = format!("(await app.calls({}))", object(fields));
    for test in statuses {
        let undecided = if open { "status === undefined || " } else { "" };
        code += &format!(".filter(({{ status }}) => {undecided}{test})");
    }
    Ok(code)
}

fn method(test: &RequestTest) -> Option<String> {
    match test {
        RequestTest::Method(method) => Some(method.to_uppercase()),
        _ => None,
    }
}

fn status_test(test: &RequestTest) -> Option<String> {
    match test {
        RequestTest::Status(range) if range.start() == range.end() => Some(format!("status === {}", range.start())),
        RequestTest::Status(range) => Some(format!("(status >= {} && status <= {})", range.start(), range.end())),
        RequestTest::Failed => Some("status === 0 || status >= 400".into()),
        _ => None,
    }
}

pub(super) fn no_request(expect: &str, filter: &Filter, whole: bool) -> Result<String, String> {
    Ok(format!("await {expect}.poll(async () => {}).toEqual([]);", calls(filter, whole, true)?))
}

fn requests(expect: &str, filter: &Filter, wanted: &Expect) -> Translation {
    if wanted.count == Some(0) {
        return Ok(vec![no_request(expect, filter, wanted.whole)?]);
    }
    let calls = calls(filter, wanted.whole, false)?;
    let poll = |what: &str| format!("await {expect}.poll(async () => {calls}{what})");
    let mut lines = Vec::new();
    lines.extend(wanted.status.map(|status| match wanted.count {
        Some(count @ 2..) => {
            format!("{}.toEqual(Array({count}).fill({status}));", poll(".map(({ status }) => status)"))
        }
        _ => format!("{}.toBe({status});", poll(".at(-1)?.status")),
    }));
    lines.extend(wanted.json_at.iter().map(|(pointer, wanted)| has(&poll(".at(-1)"), pointer, wanted)));
    lines.extend(wanted.max_ms.map(|ms| format!("{}.toBeLessThanOrEqual({ms});", poll(".at(-1)?.ms ?? Infinity"))));
    match wanted.count {
        Some(count) => lines.push(format!("{}.toHaveLength({count});", poll(""))),
        None if lines.is_empty() => lines.push(format!("{}.toBeGreaterThanOrEqual(1);", poll(".length"))),
        None => {}
    }
    Ok(lines)
}

/// Asserts a value at a JSON pointer in the `json` of what `expectation` is about.
pub(super) fn has(expectation: &str, pointer: &str, wanted: &Value) -> String {
    let keys = pointer.split('/').skip(1).map(|key| string(&key.replace("~1", "/").replace("~0", "~")));
    format!("{expectation}.toHaveProperty({}, {});", list([string("json")].into_iter().chain(keys)), value(wanted))
}
