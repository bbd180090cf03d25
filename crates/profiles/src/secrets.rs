//! Keeping secrets out of the files: a heap holds every string of the page, and a trace its URLs and headers.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use serde_json::Value;
use tapline_model::Redactor;

/// A trace repeats a few short strings millions of times.
const MOST_REMEMBERED: usize = 100_000;
const LONGEST_REMEMBERED: usize = 200;

/// Copies JSON of any size, with `*` over the secrets in its strings. They keep their lengths, since coverage points
/// into them by offset.
pub fn copy_without_secrets(from: impl Read, to: impl Write, redactor: &Redactor) -> io::Result<()> {
    let mut from = BufReader::new(from);
    let mut to = BufWriter::new(to);
    let mut harmless = HashSet::new();
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        from.read_until(b'"', &mut buffer)?;
        let has_string = buffer.pop_if(|last| *last == b'"').is_some();
        to.write_all(&buffer)?;
        if !has_string {
            return to.flush();
        }
        read_string(&mut from, &mut buffer)?;
        if harmless.contains(&buffer) {
            to.write_all(&buffer)?;
        } else if let Some(overwritten) = without_secrets(&buffer, redactor) {
            to.write_all(&overwritten)?;
        } else {
            to.write_all(&buffer)?;
            if buffer.len() <= LONGEST_REMEMBERED && harmless.len() < MOST_REMEMBERED {
                harmless.insert(buffer.clone());
            }
        }
    }
}

/// Lighthouse's report as JSON, and its page, which holds the same JSON in a script.
pub fn lighthouse_without_secrets(report: &Value, page: &[u8], redactor: &Redactor) -> io::Result<(String, String)> {
    const START: &str = "window.__LIGHTHOUSE_JSON__ = ";
    let mut json = Vec::new();
    copy_without_secrets(report.to_string().as_bytes(), &mut json, redactor)?;
    let (json, page) = (String::from_utf8_lossy(&json).into_owned(), String::from_utf8_lossy(page));
    let around = page.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once("</script>")?.1)));
    let (before, after) = around.ok_or_else(|| io::Error::other("its page has a form that tapline does not know"))?;
    let page = format!("{before}{START}{};</script>{after}", json.replace('<', "\\u003c"));
    Ok((json, page))
}

/// The string whose opening quote has just been read, with both of its quotes.
fn read_string(from: &mut impl BufRead, string: &mut Vec<u8>) -> io::Result<()> {
    string.clear();
    string.push(b'"');
    while from.read_until(b'"', string)? > 0 {
        let backslashes = string.iter().rev().skip(1).take_while(|byte| **byte == b'\\').count();
        if backslashes % 2 == 0 {
            break;
        }
    }
    Ok(())
}

/// `None` if the JSON string holds no secret.
fn without_secrets(string: &[u8], redactor: &Redactor) -> Option<Vec<u8>> {
    // JavaScript's strings may hold half a surrogate pair, which Rust's cannot.
    let (text, is_exact) = match serde_json::from_slice::<String>(string) {
        Ok(text) => (text, true),
        Err(_) => (String::from_utf8_lossy(string).trim_matches('"').to_owned(), false),
    };
    let Cow::Owned(overwritten) = redactor.overwritten(text.as_bytes()) else { return None };
    let text = if is_exact { String::from_utf8_lossy(&overwritten) } else { "*".into() };
    serde_json::to_vec(&text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_secrets_change() {
        let redactor = Redactor::new([0; 32]);
        redactor.remember("tk9Qw7Lm2Zt41vBnX");
        let json = |token: &str, password: &str, halved: &str| {
            format!(
                r#"{{"n":[1.50,2], "strings":["a\\","é \"{token}\"","{{\"password\":\"{password}\"}}","\ud83d","{halved}"]}}"#
            )
        };
        let mut copy = Vec::new();
        let original = json("tk9Qw7Lm2Zt41vBnX", "hunter2", r"\ud83d tk9Qw7Lm2Zt41vBnX");
        copy_without_secrets(original.as_bytes(), &mut copy, &redactor).unwrap();
        assert_eq!(String::from_utf8(copy).unwrap(), json("*****************", "*******", "*"));
    }
}
