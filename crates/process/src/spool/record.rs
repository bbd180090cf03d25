//! A preload's records, as they are written.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;
use tapline_model::{Frame, Level, ProbeId, Variable};

use crate::environment::Inherited;
use crate::{ProbeState, ProcessRuns};

/// An escaped backslash, a surrogate pair, or half of one.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("a valid regex"));

#[derive(Deserialize)]
pub(crate) struct Record {
    pub at: Option<f64>,
    pub request: Option<u64>,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Deserialize)]
#[serde(tag = "t", rename_all = "snake_case")]
pub(crate) enum Content {
    Hello {
        runtime: String,
        version: Option<String>,
        parent: Option<u32>,
        command: Option<Vec<String>>,
    },
    Listening {
        port: u16,
    },
    /// Each file with when it was read.
    Loaded {
        files: Vec<(std::path::PathBuf, f64)>,
    },
    Environment {
        variables: Inherited,
    },
    Request {
        method: String,
        url: String,
        host: Option<String>,
        traceparent: Option<String>,
        agent: Option<String>,
    },
    Response {
        status: Option<u16>,
    },
    /// With no `stderr`, a logger had it and did not print it.
    Output {
        text: String,
        level: Option<Level>,
        stderr: Option<bool>,
    },
    Exception(Exception),
    Statement(Box<Statement>),
    Call {
        connection: String,
        nth: u32,
        frames: Option<Vec<RawFrame>>,
    },
    Unrouted {
        to: String,
        why: Option<String>,
        frames: Option<Vec<RawFrame>>,
    },
    Probe {
        id: ProbeId,
        variables: Option<Vec<(String, Value)>>,
        more: Option<u64>,
    },
    ProbeState {
        id: ProbeId,
        state: ProbeState,
    },
    Coverage(Box<ProcessRuns>),
    Exit {
        code: Option<i32>,
        signal: Option<String>,
        pid: Option<u32>,
    },
    Dropped {
        what: String,
        count: Option<u64>,
        why: Option<String>,
    },
    Fault {
        text: String,
    },
    End,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Exception {
    pub name: Option<String>,
    pub message: Option<String>,
    pub frames: Vec<RawFrame>,
    pub fate: Fate,
    pub level: Option<Level>,
    pub causes: Vec<Exception>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    Uncaught,
    #[default]
    Logged,
    Failed,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Statement {
    pub system: String,
    pub connection: Option<u64>,
    pub text: String,
    pub values: Value,
    pub rows: Option<i64>,
    pub ms: Option<f64>,
    pub error: Option<String>,
    pub open: Option<bool>,
    pub frames: Option<Vec<RawFrame>>,
    pub more: Option<u64>,
}

#[derive(Deserialize)]
pub(crate) struct RawFrame {
    function: Option<String>,
    file: Option<String>,
    pub line: Option<u32>,
    column: Option<u32>,
    library: Option<bool>,
    code: Option<String>,
    variables: Option<Vec<(String, Value)>>,
}

impl Record {
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        // Both languages' texts may hold half a surrogate pair, and Rust's cannot.
        let mend = |found: &regex::bytes::Captures| found.get(1).map_or(&found[0], |_| br"\ufffd").to_vec();
        serde_json::from_slice(line).or_else(|_| serde_json::from_slice(&ESCAPE.replace_all(line, mend))).ok()
    }
}

impl Exception {
    /// `TypeError: message`
    pub(crate) fn text(&self) -> String {
        let parts = [&self.name, &self.message].into_iter().flatten().filter(|part| !part.is_empty());
        parts.map(String::as_str).collect::<Vec<_>>().join(": ")
    }
}

impl From<RawFrame> for Frame {
    fn from(raw: RawFrame) -> Self {
        let column = raw.column.unwrap_or(0);
        Self {
            function: raw.function.unwrap_or_default(),
            url: raw.file.unwrap_or_default(),
            line: raw.line.unwrap_or(0),
            column,
            library: raw.library.unwrap_or(false),
            code: raw.code.filter(|code| !code.trim().is_empty()).map(|code| code.trim().to_owned()),
            variables: variables(raw.variables.unwrap_or_default()),
            ..Self::default()
        }
    }
}

pub(crate) fn variables(pairs: Vec<(String, Value)>) -> Vec<Variable> {
    pairs.into_iter().map(|(name, value)| Variable { name, value: with_bytes_as_text(value) }).collect()
}

/// Bytes may be a password, and only a text is masked by the name that it has.
pub(crate) fn with_bytes_as_text(value: Value) -> Value {
    let is_bytes = |text: &&str| ["b'", "b\"", "bytearray(", "<Buffer"].iter().any(|start| text.starts_with(start));
    if let Some(bytes) = value.get("$").and_then(Value::as_str).filter(is_bytes) {
        return bytes.into();
    }
    match value {
        Value::Array(items) => items.into_iter().map(with_bytes_as_text).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, with_bytes_as_text(field))).collect(),
        plain => plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_does_not_lose_a_record() {
        let record = Record::parse(br#"{"t":"output","at":1,"text":"\ud83d\ude00 \ud83d \\ud83d"}"#).unwrap();
        assert!(matches!(record.content, Content::Output { text, .. } if text == "😀 \u{fffd} \\ud83d"));
    }
}
