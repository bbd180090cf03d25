//! The parts of a multipart body that is at hand whole.

use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;
use tapline_model::Headers;

const MOST_PARTS: usize = 10_000;

static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#";\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;]*))"#).expect("a valid regex"));

#[derive(Debug)]
pub struct Part<'a> {
    pub name: Option<String>,
    pub file_name: Option<String>,
    pub headers: Headers,
    pub body: &'a [u8],
}

pub(crate) fn parts<'a>(headers: &Headers, body: &'a [u8]) -> Vec<Part<'a>> {
    let boundary = parameter(headers, "content-type", "boundary").filter(|_| headers.mime().starts_with("multipart/"));
    let Some(delimiter) = boundary.map(|boundary| format!("--{boundary}")) else { return Vec::new() };
    let starts_line = |at: &usize| *at == 0 || body[at - 1] == b'\n';
    let marks: Vec<usize> = memmem::find_iter(body, &delimiter).filter(starts_line).take(MOST_PARTS + 1).collect();
    marks.windows(2).filter_map(|marks| part(body.get(marks[0] + delimiter.len()..marks[1])?)).collect()
}

/// `text` runs from the end of one delimiter to the start of the next.
fn part(text: &[u8]) -> Option<Part<'_>> {
    let mut lines = text.split_inclusive(|byte| *byte == b'\n');
    let (mut headers, mut read) = (Headers::default(), lines.next()?.len());
    for line in lines {
        read += line.len();
        let line = String::from_utf8_lossy(line);
        let Some((name, value)) = line.split_once(':') else { break };
        headers.push(name.trim(), value.trim());
    }
    let body = text[read..].strip_suffix(b"\n").unwrap_or_default();
    let named = |name| parameter(&headers, "content-disposition", name);
    let (name, file_name) = (named("name"), named("filename"));
    Some(Part { name, file_name, headers, body: body.strip_suffix(b"\r").unwrap_or(body) })
}

fn parameter(headers: &Headers, header: &str, name: &str) -> Option<String> {
    let found = PARAMETER.captures_iter(headers.get(header)?).find(|found| found[1].eq_ignore_ascii_case(name))?;
    Some(found.get(2).or(found.get(3))?.as_str().replace("\\\"", "\""))
}
