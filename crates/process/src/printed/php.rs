//! PHP's exceptions, whose first frame is in the headline, and whose chain has the latest last.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::Thrown;
use tapline_model::text::regex;

use super::{Found, Printed, frame};

static HEAD: LazyLock<Regex> = LazyLock::new(|| regex(r"(Uncaught |^Next |\s|^)([A-Z][\w\\]*: .*) in (\S.*):(\d+)$"));
static CALL: LazyLock<Regex> = LazyLock::new(|| regex(r"^#\d+ (?:(.+)\((\d+)\)|\[internal function\]): ([^(]+)"));

pub(super) fn read(lines: &[&str]) -> Found {
    let (mut chain, mut length) = (Vec::new(), 0);
    while let [head, "Stack trace:", rest @ ..] = &lines[length..] {
        let head = head.split_once("Uncaught ").map_or(*head, |(_, thrown)| thrown);
        let Some(head) = HEAD.captures(head) else { break };
        let calls = rest.iter().take_while(|line| line.starts_with('#'));
        length += 2 + calls.clone().count();
        let mut stack = vec![frame("", &head[3], &head[4])];
        // A line names the function that was called, and the place that called it.
        for call in calls.filter_map(|line| CALL.captures(line)) {
            if let Some(callee) = stack.last_mut().filter(|callee| callee.function.is_empty()) {
                callee.function = call[3].to_owned();
            }
            stack.extend(call.get(1).map(|file| frame("", file.as_str(), &call[2])));
        }
        chain.insert(0, Thrown { text: head[2].to_owned(), stack });
        match lines[length..] {
            ["", next, ..] if next.starts_with("Next ") => length += 1,
            _ => break,
        }
    }
    length += usize::from(lines.get(length).is_some_and(|line| line.starts_with("  thrown in ")));
    let uncaught = lines[0].contains("Uncaught ");
    (!chain.is_empty()).then(|| (Printed { uncaught, ..Printed::of_chain(chain) }, length))
}
