//! Go's panics, also those that `net/http` recovers from.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::regex;
use tapline_model::{Frame, Thrown};

use super::{Found, Printed, frame};

static HEAD: LazyLock<Regex> = LazyLock::new(|| regex(r"^(panic|fatal error): (.*)|panic serving \S+: (.*)"));
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\t(.+):(\d+)(?: .*)?$"));

pub(super) fn read(lines: &[&str]) -> Found {
    let head = HEAD.captures(lines[0])?;
    let is_goroutine = |line: &&str| line.starts_with("goroutine ");
    let mut length = 1 + lines.iter().take(10).position(is_goroutine)?;
    let (mut stack, taken) = frames(&lines[length..]);
    length += taken;
    while matches!(lines[length..], ["", next, ..] if is_goroutine(&next)) {
        length += 2 + frames(&lines[length + 2..]).1;
    }
    // What stands before the panic is the code that recovered from it.
    if let Some(panic) = stack.iter().rposition(|frame| frame.function == "panic") {
        stack.drain(..=panic);
    }
    let text = head.get(3).map_or_else(|| lines[0].to_owned(), |message| format!("panic: {}", message.as_str()));
    Some((Printed { uncaught: head.get(1).is_some(), ..Printed::of_chain(vec![Thrown { text, stack }]) }, length))
}

/// Each takes two lines: the call, and its place.
pub(super) fn frames(lines: &[&str]) -> (Vec<Frame>, usize) {
    let read = |pair: &[&str]| {
        let place = PLACE.captures(pair[1])?;
        let call = pair[0].trim_start_matches("created by ").split(" in goroutine").next()?;
        let function = call.rsplit_once('(').filter(|_| call.ends_with(')')).map_or(call, |(name, _)| name);
        // The standard library's packages are in `src` under their own names, and have no host.
        let name_start = function.rfind('/').unwrap_or(0);
        let package = &function[..name_start + function[name_start..].find('.').unwrap_or(0)];
        let library = package != "main" && !package.contains('.') && place[1].contains(&format!("/src/{package}/"));
        Some(Frame { library, ..frame(function, &place[1], &place[2]) })
    };
    let stack: Vec<_> = lines.chunks_exact(2).map_while(read).collect();
    let length = stack.len() * 2;
    (stack, length)
}
