//! What a page logged, threw or asked, from a trace's line.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tapline_model::text::{head, regex};
use tapline_model::{ConsoleEntry, Dialog, Frame, Level, LogOrigin};
use tapline_rules::json::text;
use tapline_sources::stack::parse_v8;

use super::Happening;

const LONGEST_TEXT: usize = 32_000;
pub(super) const MOST_FRAMES: usize = 12;

static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex("\u{1b}\\[[0-9;]*m"));

pub(super) fn plain(message: &str) -> String {
    head(COLOUR.replace_all(message, "").trim(), LONGEST_TEXT).to_owned()
}

pub(super) fn console(line: &Value) -> ConsoleEntry {
    let (place, text) = (&line["location"], plain(&text(&line["text"])));
    let from_one = |key: &str| place[key].as_u64().map_or(0, |from_zero| from_zero as u32 + 1);
    let url = place["url"].as_str().unwrap_or_default().to_owned();
    let about_request = text.starts_with("Failed to load resource");
    // The browser's own messages have no arguments.
    let is_browsers = about_request || line["args"].as_array().is_some_and(Vec::is_empty);
    let frame = Frame { url, line: from_one("lineNumber"), column: from_one("columnNumber"), ..Frame::default() };
    ConsoleEntry {
        level: match line["messageType"].as_str().unwrap_or_default() {
            "error" | "assert" => Level::Error,
            "warning" => Level::Warn,
            "info" => Level::Info,
            "debug" | "verbose" => Level::Debug,
            _ => Level::Log,
        },
        origin: if is_browsers { LogOrigin::Browser } else { LogOrigin::Console },
        stack: if is_browsers || frame.url.is_empty() { Vec::new() } else { vec![frame] },
        text,
        about_request,
        ..ConsoleEntry::default()
    }
}

/// What is thrown may be any value.
pub(super) fn thrown(serialized: &Value) -> ConsoleEntry {
    let error = &serialized["error"];
    let text = match (error["name"].as_str(), error["message"].as_str()) {
        (Some(name), Some(message)) if !name.is_empty() => format!("{name}: {message}"),
        (_, Some(message)) => message.to_owned(),
        _ => text(serialized["value"].get("s").unwrap_or(&serialized["value"])),
    };
    ConsoleEntry {
        level: Level::Error,
        origin: LogOrigin::Exception,
        text: plain(&text),
        stack: parse_v8(error["stack"].as_str().unwrap_or_default()).take(MOST_FRAMES).collect(),
        ..ConsoleEntry::default()
    }
}

/// Playwright dismisses a dialog unless the test answers it.
pub(super) fn dialog(details: &Value) -> Happening {
    Happening::Dialog(Dialog {
        kind: text(&details["type"]),
        message: text(&details["message"]),
        accepted: Some(false),
    })
}
