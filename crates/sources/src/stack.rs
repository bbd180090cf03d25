//! Reading frames from a printed stack trace. Each format is one function, and one entry in [`FORMATS`].

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Frame, Result};

const MOST_FRAMES: usize = 100;
const MOST_BYTES: usize = 256 << 10;

static PLACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.+?):([0-9]{1,9})(?::([0-9]{1,9}))?$").expect("a valid regex"));

/// The first that reads a line has it.
const FORMATS: [fn(&str) -> Option<Frame>; 3] = [v8_frame, firefox_frame, bare_place];

/// What a user pasted: each text holds one frame or a whole stack, in any format. A line that names no place, such as
/// the error's message, is passed over.
pub fn parse(texts: &[String]) -> Result<Vec<Frame>> {
    let too_large =
        || Error::new(Code::TooLarge, format!("frames takes {MOST_FRAMES} frames in {} KiB", MOST_BYTES >> 10));
    if texts.iter().map(String::len).sum::<usize>() > MOST_BYTES {
        return Err(too_large());
    }
    let mut frames = Vec::new();
    for line in texts.iter().flat_map(|text| text.trim_start_matches('\u{feff}').lines()) {
        frames.extend(FORMATS.iter().find_map(|read| read(line.trim())));
    }
    match frames.len() {
        0 => Err(Error::invalid(format!("no frame is in {}", quote(&texts.join("\n"), 120)))
            .hint("write each like http://localhost:5173/app.js:12:7, or paste a stack")),
        1..=MOST_FRAMES => Ok(frames),
        _ => Err(too_large()),
    }
}

/// The frames in the `stack` of a V8 error. Evaluated code has no file, and the code that evaluated it has a frame of
/// its own.
pub fn parse_v8(stack: &str) -> impl Iterator<Item = Frame> {
    let indented = stack.lines().filter(|line| line.starts_with(char::is_whitespace));
    indented.filter(|line| !line.contains("(eval at ")).filter_map(|line| v8_frame(line.trim()))
}

/// `at pay (https://a.test/app.js:3:9)`, or with no function.
fn v8_frame(line: &str) -> Option<Frame> {
    let rest = line.strip_prefix("at ")?.trim_start_matches("async ");
    // A path may hold parentheses, as a Next.js route group does, so the first pair with a space before it counts.
    let (function, mut place) = rest.strip_suffix(')').and_then(|rest| rest.split_once(" (")).unwrap_or(("", rest));
    // Code that was evaluated is found by the place that evaluated it.
    if place.starts_with("eval at ") {
        place = place.rsplit_once(" (")?.1.split("), ").next()?.trim_end_matches(')');
    }
    frame_at(function, place)
}

/// `pay@https://a.test/app.js:3:9`, as Safari prints it too.
fn firefox_frame(line: &str) -> Option<Frame> {
    let (function, place) = line.split_once('@')?;
    let is_name = !function.contains(": ") && !function.contains("://") && !function.ends_with('/');
    if !is_name || !place.contains("://") {
        return None;
    }
    frame_at(function.trim_start_matches("async "), place)
}

/// `src/app.js:3:9`, but not a message such as `Error: cannot reach db:5432`.
fn bare_place(line: &str) -> Option<Frame> {
    if line.contains(": ") || line.starts_with("at ") {
        return None;
    }
    frame_at("", line)
}

fn frame_at(function: &str, place: &str) -> Option<Frame> {
    let parts = PLACE.captures(place)?;
    let number = |index| parts.get(index).and_then(|digits| digits.as_str().parse().ok());
    Some(Frame {
        function: function.to_owned(),
        url: parts[1].to_owned(),
        line: number(2).filter(|line| *line > 0)?,
        column: number(3).unwrap_or(1).max(1),
        ..Frame::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_engine_is_read() {
        let stack = "\u{feff}Error: cannot reach db:5432\r\n    at async pay (http://a.test:81/(shop)/a.js?t=1:3:9)\r\n\
            at http://a.test/b.js:4:2\n at Array.map (<anonymous>)\n at eval (eval at run (/srv/c.js:5:6), <anonymous>:1:1)\n\
            go/<@http://a.test/@fs/d.js:7:8\nhttp://a.test/@vite/e.js:9\nC:\\my app\\f.ts:1:2";
        let frames = parse(&[stack.into()]).unwrap();
        let told: Vec<_> =
            frames.iter().map(|it| format!("{}|{}|{}|{}", it.function, it.url, it.line, it.column)).collect();
        let expected = [
            "pay|http://a.test:81/(shop)/a.js?t=1|3|9",
            "|http://a.test/b.js|4|2",
            "eval|/srv/c.js|5|6",
            "go/<|http://a.test/@fs/d.js|7|8",
            "|http://a.test/@vite/e.js|9|1",
            "|C:\\my app\\f.ts|1|2",
        ];
        assert_eq!(told, expected);
    }

    #[test]
    fn an_errors_message_and_evaluated_code_give_no_frame() {
        let stack = "Error: late\nat 10:30:15\n    at eval (eval at run (http://a.test/a.js:5:6), <anonymous>:1:1)\n    \
            at run (http://a.test/a.js:5:6)";
        let functions: Vec<_> = parse_v8(stack).map(|frame| frame.function).collect();
        assert_eq!(functions, ["run"]);
    }
}
