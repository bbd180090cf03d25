//! A probe, and the paths that it may read.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::text::quote;
use tapline_model::{Error, ProbeId};

const MOST_CHARS: usize = 200;

/// One step of a path: a name, an index, or a key in either kind of quotes.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:\??\.(#?[\p{L}_$][\w$]*)|(?:\?\.)?\[(?:(-?\d{1,9})|"([^"\\]*)"|'([^'\\]*)')\])"#)
        .expect("a valid regex")
});

/// As `probes.json` has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub id: ProbeId,
    pub file: PathBuf,
    pub line: u32,
    pub values: Vec<ProbeValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeValue {
    pub text: String,
    /// A variable's name, and then attributes and indexes.
    pub path: Vec<Value>,
}

/// In rising order of how much it has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProbeState {
    NotLoaded,
    NoCode,
    Set,
}

impl FromStr for ProbeValue {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let wrong = || {
            Error::invalid(format!("{} is not a variable with attributes and indexes", quote(text, 80)))
                .hint("a probe runs no code; write it like order.items[0].price")
        };
        let (dotted, mut path) = (format!(".{text}"), Vec::new());
        let mut rest = dotted.as_str();
        while !rest.is_empty() {
            let step = STEP.captures(rest).filter(|_| text.len() <= MOST_CHARS).ok_or_else(wrong)?;
            let index = step.get(2).and_then(|index| index.as_str().parse::<i64>().ok());
            let name = step.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
            path.push(index.map_or_else(|| name.into(), Value::from));
            rest = &rest[step[0].len()..];
        }
        Ok(Self { text: text.to_owned(), path })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_a_path_and_never_code() {
        let path = |text: &str| text.parse::<ProbeValue>().ok().map(|value| json!(value.path));
        assert_eq!(
            path(r#" order?.items[0]["unit price"]['é'].x "#),
            Some(json!(["order", "items", 0, "unit price", "é", "x"]))
        );
        for code in ["", "pay()", "a + b", "a[b]", "a = 1", "[0]", "a..b", "`${a}`"] {
            assert_eq!(path(code), None, "{code}");
        }
    }
}
