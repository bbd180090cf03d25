//! Traces that are a headline and then one line for each frame: Node's, the JVM's, .NET's and Ruby's.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::regex;
use tapline_model::{Frame, Thrown};

use super::{Found, Printed, frame};

/// How many lines a message may have.
const MESSAGE_LINES: usize = 40;
const JVM_LIBRARIES: [&str; 14] = [
    "java.",
    "javax.",
    "jakarta.",
    "jdk.",
    "sun.",
    "com.sun.",
    "kotlin",
    "scala.",
    "org.springframework.",
    "org.apache.",
    "org.hibernate.",
    "org.eclipse.",
    "io.netty.",
    "com.fasterxml.",
];

static JVM: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^\s+at (?:\S*/)?([\w$.<>/]+)\((?:([\w$-]+\.\w+)(?::(\d+))?|Native Method|Unknown Source)\)")
});
static DOTNET: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s+at ([^\s(]+)\(.*?\)(?:\S* in (.+):line (\d+))?$"));
static RUBY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^\s*(?:from )?([^\s:][^:]*|\w:[^:]+|<[^>]+>):(\d+):in [`']([^']*)'$"));
/// Ruby's own report has the first frame, the message and the class on one line.
static RUBY_HEAD: LazyLock<Regex> = LazyLock::new(|| regex(r"^(\S.*?:\d+:in [`'][^']*'): (.*) \(([A-Z][\w:]*)\)$"));
/// A headline that may go on for several lines.
static NAMES_ERROR: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:Error|Exception)\w*(?: \[\w+\]| \(\w+\))?(?::|$)"));
static UNCAUGHT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^(?:Exception in thread "[^"]*" |Unhandled exception\. )"#));
static CAUSE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*(?:Caused by|\[?cause\]?): (.+)"));
/// What stands among frames and is none.
static FILLER: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*(?:at |\.\.\. \d+ |--- End of |Suppressed: )"));
static PLACE_ALONE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\S+:\d+$"));

pub(super) fn read(lines: &[&str]) -> Found {
    if let Some(found) = ruby_report(lines) {
        return Some(found);
    }
    let skipped = node_preamble(lines);
    let lines = &lines[skipped..];
    let (mut chain, mut length) = headline(lines)?;
    // .NET prints the innermost exception's frames first.
    let mut current = chain.len() - 1;
    let mut is_in_fields = false;
    while let Some(line) = lines.get(length) {
        if let Some(frame) = frame_in(line) {
            chain[current].stack.push(frame);
        } else if let Some(cause) = CAUSE.captures(line) {
            chain.push(Thrown { text: cause[1].to_owned(), stack: Vec::new() });
            current = chain.len() - 1;
        } else if line.trim_start().starts_with("--- End of inner") {
            current = current.saturating_sub(1);
        } else if is_in_fields && (*line == "}" || line.starts_with(' ')) {
            is_in_fields = *line != "}";
        } else if !FILLER.is_match(line) {
            break;
        }
        // Node prints an error's own fields after its last frame.
        is_in_fields |= line.ends_with(" {");
        length += 1;
    }
    let is_last_words = matches!(lines[length..], ["", version, ..] if version.starts_with("Node.js v"));
    let uncaught = is_last_words || UNCAUGHT.is_match(lines[0]);
    chain[0].text = UNCAUGHT.replace(&chain[0].text, "").into_owned();
    Some((Printed { uncaught, ..Printed::of_chain(chain) }, skipped + length + if is_last_words { 2 } else { 0 }))
}

/// The exceptions that it names, and its number of lines, if frames follow it.
fn headline(lines: &[&str]) -> Option<(Vec<Thrown>, usize)> {
    let first = lines.first().filter(|line| !line.trim().is_empty() && !is_frame(line))?;
    let most = if NAMES_ERROR.is_match(first) { MESSAGE_LINES } else { 1 };
    let length = 1 + lines[1..].iter().take(most).position(|line| is_frame(line))?;
    let is_inner = |line: &str| line.trim_start().starts_with("---> ");
    // A later line that names an error is the real headline.
    if lines[1..length].iter().any(|line| NAMES_ERROR.is_match(line) && !is_inner(line)) {
        return None;
    }
    let message = lines[..length].join("\n");
    let thrown = |text: &str| Thrown { text: text.trim().to_owned(), stack: Vec::new() };
    Some((message.split(" ---> ").map(thrown).collect(), length))
}

/// Before an uncaught error Node prints its place, its line and a caret.
fn node_preamble(lines: &[&str]) -> usize {
    match lines {
        [place, _, caret, rest @ ..] if PLACE_ALONE.is_match(place) && caret.trim_start().starts_with('^') => {
            3 + rest.iter().take_while(|line| line.is_empty()).count()
        }
        _ => 0,
    }
}

fn ruby_report(lines: &[&str]) -> Found {
    let (mut chain, mut length) = (Vec::new(), 0);
    while let Some(head) = lines.get(length).and_then(|line| RUBY_HEAD.captures(line)) {
        // Hints and the marked line may come before the other frames.
        let rest = &lines[length + 1..];
        let hints = rest.iter().take(8).position(|line| line.starts_with("\tfrom ")).unwrap_or(0);
        let callers = rest[hints..].iter().take_while(|line| line.starts_with('\t'));
        length += 1 + hints + callers.clone().count();
        let stack = [&head[1]].into_iter().chain(callers.copied()).filter_map(frame_in).collect();
        chain.push(Thrown { text: format!("{}: {}", &head[3], &head[2]), stack });
    }
    (length > 0).then(|| (Printed { uncaught: true, ..Printed::of_chain(chain) }, length))
}

fn is_frame(line: &str) -> bool {
    frame_in(line).is_some()
}

fn frame_in(line: &str) -> Option<Frame> {
    if !line.trim_start().starts_with("at ") {
        return line.contains(":in ").then(|| RUBY.captures(line))?.map(|found| frame(&found[3], &found[1], &found[2]));
    }
    let part = |found: &regex::Captures, group| found.get(group).map_or(String::new(), |part| part.as_str().to_owned());
    if let Some(found) = JVM.captures(line) {
        let function = &found[1];
        let package: Vec<_> = function.split('.').take_while(|name| name.starts_with(char::is_lowercase)).collect();
        let file = package.iter().map(|name| format!("{name}/")).collect::<String>() + &part(&found, 2);
        let library = found.get(3).is_none() || JVM_LIBRARIES.iter().any(|start| function.starts_with(start));
        return Some(Frame { library, ..frame(function, &file, &part(&found, 3)) });
    }
    if let Some(found) = DOTNET.captures(line) {
        // Only the app's own assemblies come with their symbols.
        return Some(Frame { library: found.get(2).is_none(), ..frame(&found[1], &part(&found, 2), &part(&found, 3)) });
    }
    tapline_sources::stack::parse_v8(line.trim_end_matches(" {")).next()
}
