//! What Vite, Next and webpack-dev-server say on their hot-reload sockets.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tapline_model::BuildError;
use tapline_model::text::regex;

static COLOURS: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[\d;]*m"));
/// `./app/[id]/page.tsx:9:5`, or `/src/Cart.tsx: Unexpected token (21:33)`.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)(?:^|[ \[])((?:[A-Za-z]:)?[^\s,:'\x22]*\.[a-z]{2,6})(?::(\d+)| \((\d+):\d+\)|: .*\((\d+):\d+\)$)")
});
/// What stands before a message, or in the place of one.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(?:(?:Transform|Build) failed with .*|Module build failed.*|Parsing \w+ source code failed|",
        r"(?:[A-Za-z]:)?[^\s:]*[/\\][^:]*\.[a-z]{2,6}(?::\d+)*:?|\[[\w:/-]+\]|(?:Syntax)?(?:Error|ERROR):|[x×⨯] |\s)+"
    ))
});
static POSITION: LazyLock<Regex> = LazyLock::new(|| regex(r" \(\d+:\d+\)$"));

#[derive(Debug, PartialEq)]
pub enum Signal {
    /// It has seen an edit, and will say when it has built it.
    Building,
    /// It has seen an edit, and tells the page to fetch the new code, or to load again.
    Changed,
    Built,
    /// The file is as the server names it.
    Failed(BuildError),
}

/// Whether a socket's first message is webpack-dev-server's, whose path is a plain `/ws`.
pub fn is_greeting(message: &str) -> bool {
    [r#"{"type":"hot"}"#, r#"{"type":"liveReload"}"#].contains(&message)
}

pub fn signal(message: &str) -> Option<Signal> {
    let message: Value = serde_json::from_str(message).ok()?;
    Some(match message["type"].as_str().or(message["action"].as_str())? {
        "building" | "invalid" => Signal::Building,
        "update"
        | "full-reload"
        | "static-changed"
        | "serverComponentChanges"
        | "serverOnlyChanges"
        | "middlewareChanges"
        | "reloadPage"
        | "turbopack-message" => Signal::Changed,
        "custom" if message["event"] == "angular:component-update" => Signal::Changed,
        "ok" | "still-ok" | "warnings" => Signal::Built,
        "built" | "sync" if message["errors"][0].is_null() => Signal::Built,
        "built" | "sync" => Signal::Failed(build_error(&message["errors"][0])),
        "errors" => Signal::Failed(build_error(&message["data"][0])),
        "error" if message["err"].is_object() => Signal::Failed(build_error(&message["err"])),
        _ => return None,
    })
}

fn build_error(error: &Value) -> BuildError {
    let text = COLOURS.replace_all(error["message"].as_str().or(error.as_str()).unwrap_or_default(), "");
    let written = PLACE.captures(&text);
    let named = [&error["loc"]["file"], &error["id"], &error["moduleName"], &error["file"]];
    let file = named.into_iter().find_map(Value::as_str).or(written.as_ref().and_then(|it| Some(it.get(1)?.as_str())));
    let line = error["loc"]["line"].as_u64().and_then(|line| line.try_into().ok());
    let line = line.or_else(|| error["loc"].as_str()?.split(':').next()?.parse().ok());
    let line = line.or_else(|| written.as_ref()?.iter().skip(2).flatten().next()?.as_str().parse().ok());
    let message = text.lines().map(|line| LEAD.replace(line, "")).find(|line| !line.is_empty()).unwrap_or_default();
    BuildError {
        file: file.map(|file| file.split('?').next().unwrap_or(file).trim_start_matches("./").to_owned()),
        line,
        message: POSITION.replace(message.trim_end(), "").into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tapline_model::CodeEvent;

    use super::*;

    fn told(message: &Value) -> String {
        match signal(&message.to_string()) {
            Some(Signal::Failed(error)) => CodeEvent::BuildError(error).to_string(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn each_servers_error_comes_to_a_file_a_line_and_a_message() {
        let vite = |message: &str| told(&json!({ "type": "error", "err": { "message": message } }));
        let next = |message: &str| told(&json!({ "type": "built", "errors": [{ "message": message }] }));
        assert_eq!(vite("/a/Cart.tsx: Unexpected token (21:33)\n\n 19 | a"), "/a/Cart.tsx:21 Unexpected token");
        assert_eq!(
            vite("Transform failed with 1 error:\n\n[PARSE_ERROR] Unterminated\n  ╭─[ src/Shop.tsx:59:17 ]"),
            "src/Shop.tsx:59 Unterminated"
        );
        assert_eq!(vite("Transform failed with 1 error:\n/a/b.ts:3:1: ERROR: Expected )"), "/a/b.ts:3 Expected )");
        assert_eq!(next("./app/[id]/page.jsx:9:5\nError: \u{1b}[31mNo\u{1b}[0m\n"), "app/[id]/page.jsx:9 No");
        assert_eq!(next("./app/B.jsx\nError:   x Reserved\n  ,-[/a/app/B.jsx:9:1]"), "/a/app/B.jsx:9 Reserved");
        let failed = json!({ "moduleName": "./src/a.js", "loc": "3:27", "message": "Module parse failed: No (3:27)" });
        assert_eq!(told(&json!({ "type": "errors", "data": [failed] })), "src/a.js:3 Module parse failed: No");
    }

    #[test]
    fn a_heartbeat_says_nothing() {
        assert_eq!(told(&json!({ "type": "built", "errors": [] })), "Some(Built)");
        assert_eq!(told(&json!({ "type": "ping" })), "None");
        assert_eq!(signal("not JSON"), None);
    }
}
