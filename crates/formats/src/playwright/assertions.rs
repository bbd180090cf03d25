//! `expect` and `wait` as Playwright's assertions.

use serde_json::Value;
use tapline_model::{Pieces, UrlPattern};

use super::actions::target;
use super::locator::locator;
use super::routes::place;
use super::script::{list, object, regex, string, text, value, wording};

/// `framed` is for a flow that acts in a frame, whose texts may be there too.
pub(super) fn assertions(tool: &str, args: &Value, framed: bool) -> Result<Vec<String>, String> {
    if let Some(name) = ["message", "error"].into_iter().find(|name| !args[name].is_null()) {
        return Err(format!("waiting for a {name} has no counterpart"));
    }
    let patience = args["timeout_ms"].as_u64().or((tool == "wait").then_some(10_000));
    let expect = patience.map_or("expect".into(), |ms| format!("expect.configure({{ timeout: {ms} }})"));
    let (element, state) = (target(args)?.as_ref().map(locator).transpose()?, args["state"].as_str());
    let mut lines = Vec::from_iter(args["load"].as_str().map(|state| match state {
        "fcp" => {
            r#"await page.waitForFunction(() => performance.getEntriesByName("first-contentful-paint").length);"#.into()
        }
        state => format!("await page.waitForLoadState({});", string(state)),
    }));
    if let Some(url) = args["url"].as_str() {
        lines.push(format!("await {expect}(page).toHaveURL({});", address(url)?));
    }
    if let Some(filter) = args["request"].as_str() {
        lines.extend(requests(&expect, filter, args, tool == "wait")?);
    }
    let is_about_text =
        args["text"].is_string() && args["value"].is_null() && matches!(state, None | Some("visible" | "gone"));
    if let Some(element) = element.as_ref().filter(|_| !is_about_text) {
        lines.push(match state.unwrap_or("visible") {
            "visible" => format!("await {expect}({element}.first()).toBeVisible();"),
            "gone" => format!("await {expect}({element}.filter({{ visible: true }})).toHaveCount(0);"),
            "enabled" => format!("await {expect}({element}).toBeEnabled();"),
            "disabled" => format!("await {expect}({element}).toBeDisabled();"),
            "checked" => format!("await {expect}({element}).toBeChecked();"),
            "unchecked" => format!("await {expect}({element}).not.toBeChecked();"),
            validity => format!(
                "await {expect}({element}.and(page.locator(\":invalid, [aria-invalid=true]\"))).toHaveCount({});",
                u8::from(validity == "invalid")
            ),
        });
        lines.extend(
            args.get("value")
                .map(|held| format!("await {expect}.poll(() => values({element})).toContain({});", value(held))),
        );
    }
    if let Some(words) = args["text"].as_str().map(wording) {
        let is_gone = state == Some("gone");
        // `toContainText` would glue the texts of neighbouring elements into one word.
        let found = format!("{}.getByText({words}).filter({{ visible: true }})", element.as_deref().unwrap_or("page"));
        lines.push(match element {
            None if framed => format!("await {expect}.poll(() => shows(page, {words})).toBe({});", !is_gone),
            _ if is_gone => format!("await {expect}({found}).toHaveCount(0);"),
            _ => format!("await {expect}({found}.first()).toBeVisible();"),
        });
    }
    lines.extend((args["no_errors"] == true).then(|| "expect(app.errors).toEqual([]);".to_owned()));
    Ok(lines)
}

fn pattern(text: &str) -> Result<UrlPattern, String> {
    text.parse().map_err(|error: tapline_model::Error| error.message)
}

fn address(url: &str) -> Result<String, String> {
    let pattern = pattern(url)?;
    let (host, path, query) = match pattern.pieces() {
        Pieces::Regex(source) => {
            return Ok(format!(
                "(url) => [url.href, url.pathname + url.search].some((text) => {}.test(text))",
                regex(source)
            ));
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
    Ok(format!(
        "(url) => {}",
        parts.chain(query).reduce(|all, next| format!("{all} && {next}")).unwrap_or("true".into())
    ))
}

/// The code that lists the calls that a filter matches.
pub(super) fn calls(filter: &str, whole: bool) -> Result<String, String> {
    let (mut methods, mut url, mut statuses) = (Vec::new(), None, Vec::new());
    for word in filter.split_whitespace() {
        let status = |status: &str| match status.strip_suffix("xx").unwrap_or(status).parse::<u16>() {
            Ok(class @ ..10) => Some(format!("Math.floor(status / 100) === {class}")),
            exact => exact.ok().map(|exact| format!("status === {exact}")),
        };
        let listed =
            word.strip_prefix("status:").and_then(|listed| listed.split(',').map(status).collect::<Option<Vec<_>>>());
        if let Some(listed) = listed.filter(|_| statuses.is_empty()) {
            statuses = listed;
        } else if word == "is:failed" && statuses.is_empty() {
            statuses = vec!["status === 0 || status >= 400".into()];
        } else if word.split(',').all(tapline_model::is_method) {
            methods.extend(word.split(',').map(str::to_uppercase));
        } else if url.is_none()
            && (word.starts_with(['/', '*']) || word.starts_with("url:") || word.starts_with("http"))
        {
            url = Some(pattern(word.trim_start_matches("url:"))?);
        } else {
            return Err(format!("the filter's term {} has no counterpart", string(word)));
        }
    }
    let mut fields = place(&methods, url.as_ref(), Vec::new());
    fields.extend(whole.then(|| ("whole", "true".into())));
    let narrowed = if statuses.is_empty() {
        String::new()
    } else {
        format!(".filter(({{ status }}) => {})", statuses.join(" || "))
    };
    Ok(format!("(await app.calls({})){narrowed}", object(fields)))
}

fn requests(expect: &str, filter: &str, args: &Value, at_least: bool) -> Result<Vec<String>, String> {
    let calls = calls(filter, args["whole"] == true)?;
    let poll = |what: &str| format!("await {expect}.poll(async () => {calls}{what})");
    let mut lines = Vec::new();
    lines.extend(args.get("status").map(
        |status| match args["count"].as_u64().filter(|count| *count > 1 && !at_least) {
            Some(count) => format!("{}.toEqual(Array({count}).fill({status}));", poll(".map(({ status }) => status)")),
            None => format!("{}.toBe({});", poll(".at(-1)?.status"), value(status)),
        },
    ));
    lines.extend(
        args["json_at"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(pointer, wanted)| has(&poll(".at(-1)"), pointer, wanted)),
    );
    lines.extend(
        args.get("max_ms").map(|ms| format!("{}.toBeLessThanOrEqual({});", poll(".at(-1)?.ms ?? Infinity"), value(ms))),
    );
    match args["count"].as_u64() {
        Some(count) if !at_least => lines.push(format!("{}.toHaveLength({count});", poll(""))),
        count if lines.is_empty() => {
            lines.push(format!("{}.toBeGreaterThanOrEqual({});", poll(".length"), count.unwrap_or(1)))
        }
        _ => {}
    }
    Ok(lines)
}

/// Asserts a value at a JSON pointer in the `json` of what `expectation` is about.
pub(super) fn has(expectation: &str, pointer: &str, wanted: &Value) -> String {
    let keys = pointer.split('/').skip(1).map(|key| string(&key.replace("~1", "/").replace("~0", "~")));
    format!("{expectation}.toHaveProperty({}, {});", list([string("json")].into_iter().chain(keys)), value(wanted))
}
