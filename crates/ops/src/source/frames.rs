//! Reading frames from a stack as V8, Firefox or Safari prints it.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Frame, Result};

const MOST_FRAMES: usize = 100;
const MOST_BYTES: usize = 256 << 10;

static PLACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.+?):([0-9]{1,9})(?::([0-9]{1,9}))?$").expect("a valid regex"));

/// Each text holds one frame or a whole stack. A line that names no place, such as the error's message, is passed over.
pub(super) fn parse(texts: &[String]) -> Result<Vec<Frame>> {
    let too_large =
        || Error::new(Code::TooLarge, format!("frames takes {MOST_FRAMES} frames in {} KiB", MOST_BYTES >> 10));
    if texts.iter().map(String::len).sum::<usize>() > MOST_BYTES {
        return Err(too_large());
    }
    let mut frames = Vec::new();
    for text in texts {
        let found: Vec<_> = text.trim_start_matches('\u{feff}').lines().filter_map(frame).collect();
        frames.extend(found);
    }
    match frames.len() {
        0 => Err(Error::invalid(format!("no frame is in {}", quote(&texts.join("\n"), 120)))
            .hint("write each like http://localhost:5173/app.js:12:7, or paste a stack")),
        1..=MOST_FRAMES => Ok(frames),
        _ => Err(too_large()),
    }
}

fn frame(line: &str) -> Option<Frame> {
    let line = line.trim();
    let (function, place) = match line.strip_prefix("at ") {
        // A path may hold parentheses, as a Next.js route group does, so the first pair with a space before it counts.
        Some(rest) => rest.strip_suffix(')').and_then(|rest| rest.split_once(" (")).unwrap_or(("", rest)),
        None => {
            let is_name = |name: &str| !name.contains(": ") && !name.contains("://") && !name.ends_with('/');
            let named = line.split_once('@').filter(|(name, place)| is_name(name) && place.contains("://"));
            named.or((!line.contains(": ")).then_some(("", line)))?
        }
    };
    // Code that was evaluated is found by the place that evaluated it.
    let place = match place.starts_with("eval at ") {
        true => place.rsplit_once(" (")?.1.split("), ").next()?.trim_end_matches(')'),
        false => place.trim_start_matches("async "),
    };
    let parts = PLACE.captures(place)?;
    let number = |index| parts.get(index).and_then(|digits| digits.as_str().parse().ok());
    let (function, url) = (function.trim_start_matches("async ").to_owned(), parts[1].to_owned());
    let line = number(2).filter(|line| *line > 0)?;
    Some(Frame { function, url, line, column: number(3).unwrap_or(1).max(1), ..Frame::default() })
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
}
