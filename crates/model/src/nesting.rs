//! Telling that JSON was refused for its depth, which the parser says only in words that name no limit.

use crate::{Code, Error};

/// What `serde_json` reads.
const DEEPEST: i32 = 127;

/// The refusal for JSON that nests too deep, with the line where it does.
pub fn too_deep(json: &str) -> Option<Error> {
    let line = line_deeper_than(DEEPEST, json)?;
    Some(Error::new(Code::TooLarge, format!("the JSON nests deeper than {DEEPEST} levels at line {line}")))
}

/// The first line at which it nests deeper than that.
pub fn line_deeper_than(levels: i32, json: &str) -> Option<u32> {
    let (mut depth, mut line, mut is_quoted, mut bytes) = (0, 1, false, json.bytes());
    while depth <= levels {
        match (bytes.next()?, is_quoted) {
            (b'\n', _) => line += 1,
            (b'"', _) => is_quoted = !is_quoted,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth -= 1,
            _ => {}
        }
    }
    Some(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_refuses_just_what_the_parser_does() {
        for (levels, refusal) in [(127, None), (128, Some("the JSON nests deeper than 127 levels at line 2"))] {
            let json = format!("{{\"[\\\"[\": [],\n\"a\": {}{}}}", "[".repeat(levels - 1), "]".repeat(levels - 1));
            assert_eq!(serde_json::from_str::<serde_json::Value>(&json).is_ok(), refusal.is_none());
            assert_eq!(too_deep(&json).map(|error| error.message).as_deref(), refusal);
        }
    }
}
