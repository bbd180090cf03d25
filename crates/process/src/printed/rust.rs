//! Rust's panics, with or without a backtrace.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::regex;
use tapline_model::{Frame, Thrown};

use super::{Found, Printed, frame};

const MESSAGE_LINES: usize = 20;

static HEAD: LazyLock<Regex> = LazyLock::new(|| regex(r"^thread '(.*)'(?: \(\d+\))? panicked at (.+):(\d+):(\d+):$"));
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^ +\d+: +(?:0x\w+ - )?(.+)$"));
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"^ +at (.+?):(\d+)(?::\d+)?$"));

pub(super) fn read(lines: &[&str]) -> Found {
    let head = HEAD.captures(lines[0])?;
    let is_end = |line: &&str| line.starts_with("note: run with") || *line == "stack backtrace:";
    // Only a program's first panic has the note.
    let message = lines[1..].iter().take(MESSAGE_LINES).position(is_end).unwrap_or(1).min(lines.len() - 1);
    let (mut length, mut function, mut stack) = (1 + message, "", Vec::new());
    while let Some(line) = lines.get(length) {
        if let Some(found) = FUNCTION.captures(line).and_then(|found| found.get(1)) {
            function = found.as_str();
        } else if let Some(place) = PLACE.captures(line) {
            stack.push(frame(function, place[1].trim_start_matches("./"), &place[2]));
        } else if !is_end(line) && !line.starts_with("note: Some details") {
            break;
        }
        length += 1;
    }
    let panicked = Frame { column: head[4].parse().unwrap_or(0), ..frame("", &head[2], &head[3]) };
    match stack.iter().position(|frame| frame.url.ends_with(&panicked.url) && frame.line == panicked.line) {
        Some(first) => drop(stack.drain(..first)),
        None => stack.insert(0, panicked),
    }
    let text = format!("panic: {}", lines[1..=message].join("\n"));
    Some((Printed::of_chain(vec![Thrown { text, stack }]), length))
}
