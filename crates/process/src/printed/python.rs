//! Python's tracebacks, which have the innermost frame and the latest exception last.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::regex;
use tapline_model::{Frame, Thrown};

use super::{Found, Printed, frame};

const START: &str = "Traceback (most recent call last):";
const MESSAGE_LINES: usize = 12;
const LINKS: [&str; 2] = ["The above exception was the direct cause", "During handling of the above exception"];

static FILE: LazyLock<Regex> = LazyLock::new(|| regex(r#"^  File "(.+)", line (\d+)(?:, in (.+))?$"#));

pub(super) fn read(lines: &[&str]) -> Found {
    if lines[0].trim_start().starts_with("+ Exception Group Traceback") {
        return group(lines);
    }
    let (mut chain, mut length) = (Vec::new(), 0);
    // A cause that was never raised has no frames.
    if let [cause, "", link, "", ..] = lines
        && is_link(link)
    {
        chain.push(Thrown { text: (*cause).to_owned(), stack: Vec::new() });
        length = 4;
    }
    while lines.get(length).is_some_and(|line| line.ends_with(START)) {
        let (mut thrown, taken) = one(&lines[length + 1..]);
        length += 1 + taken;
        // Only a link shows where a message of several lines ends.
        let rest = lines[length..].iter().take(MESSAGE_LINES).take_while(|line| !line.ends_with(START));
        let link = rest.clone().position(|line| is_link(line));
        for line in rest.take(link.unwrap_or(0)).filter(|line| !line.is_empty()) {
            thrown.text += &format!("\n{line}");
        }
        chain.insert(0, thrown);
        match link {
            Some(link) => length = lines.len().min(length + link + 2),
            None => break,
        }
    }
    (length > 0).then(|| (Printed::of_chain(chain), length))
}

fn is_link(line: &str) -> bool {
    LINKS.iter().any(|start| line.starts_with(start))
}

/// The frames and the exception's line. One that is still being printed takes all the lines.
fn one(lines: &[&str]) -> (Thrown, usize) {
    let indented = lines.iter().take_while(|line| line.starts_with(' ')).count();
    let mut stack: Vec<Frame> = Vec::new();
    for line in &lines[..indented] {
        if let Some(found) = FILE.captures(line) {
            stack.push(frame(found.get(3).map_or("", |name| name.as_str()), &found[1], &found[2]));
        } else if let Some(last) = stack.last_mut() {
            last.code.get_or_insert_with(|| line.trim().to_owned());
        }
    }
    stack.reverse();
    let text = lines.get(indented).copied().unwrap_or(START).to_owned();
    (Thrown { text, stack }, lines.len().min(indented + 1))
}

/// A group's first member says more than the group does.
fn group(lines: &[&str]) -> Found {
    let length = lines.iter().take_while(|line| line.trim_start().starts_with(['|', '+'])).count();
    let inner: Vec<_> = lines[..length].iter().filter_map(|line| line.trim_start().strip_prefix("| ")).collect();
    let start = inner.iter().position(|line| *line == START).map_or(0, |at| at + 1);
    Some((Printed::of_chain(vec![one(&inner[start..]).0]), length))
}
