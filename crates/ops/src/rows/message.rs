//! A stream's message in one line: `← progress {"page":3}`.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{head, inline, quote, size};
use tapline_model::{Event, Message, Millis};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct MessageRow {
    at: Millis,
    #[serde(flatten)]
    message: Message,
    /// The runs of text inside a binary message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    texts: Vec<String>,
}

/// Shorter runs of letters come about by chance.
static TEXT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[^\p{C}]{4,}").expect("a valid regex"));

/// Whole ones, since half a secret could not be masked.
fn texts_in(base64: &str, most_chars: usize) -> Vec<String> {
    let (bytes, mut left) = (BASE64_STANDARD.decode(base64).unwrap_or_default(), most_chars);
    let runs = TEXT.find_iter(&bytes).map(|run| String::from_utf8_lossy(run.as_bytes()).into_owned());
    let worded = runs.filter(|run| run.chars().filter(|c| c.is_alphanumeric()).count() >= 3);
    worded.filter(|run| left.checked_sub(run.len()).map(|rest| left = rest).is_some()).collect()
}

impl MessageRow {
    /// What a row shows of a message among other lines.
    pub(crate) const BRIEF: usize = 200;

    /// Whether or not that is the stream's own failure, it is the message that a reader would look for.
    pub(crate) fn has_error(event: &Event) -> bool {
        let data = event.message().map(|message| &message.data).filter(|data| data.contains("\"error\""));
        let json = data.and_then(|data| serde_json::from_str::<serde_json::Value>(data).ok()).unwrap_or_default();
        json["error"].is_object() || json["error"].as_str().is_some_and(|text| !text.is_empty())
    }

    /// In its first characters, which is all that a row has.
    pub(crate) fn tells_of_error(&self) -> bool {
        self.message.data.to_lowercase().contains("error")
    }

    pub(crate) fn of(event: &Event, most_chars: usize) -> Option<Self> {
        let whole = event.message()?;
        let data = head(&whole.data, most_chars);
        let (event_name, truncated) = (whole.event.clone(), whole.truncated || data.len() < whole.data.len());
        let texts = if whole.binary { texts_in(&whole.data, most_chars) } else { Vec::new() };
        Some(Self {
            at: event.at,
            texts,
            message: Message { data: data.to_owned(), event: event_name, truncated, ..*whole },
        })
    }
}

impl std::fmt::Display for MessageRow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Message { sent, event, data, binary, size: bytes, truncated, .. } = &self.message;
        f.write_str(if *sent { "→ " } else { "← " })?;
        event.iter().filter(|event| *event != "message").try_for_each(|event| write!(f, "{}: ", inline(event, 60)))?;
        if !self.texts.is_empty() {
            let texts: Vec<_> = self.texts.iter().map(|text| quote(text, usize::MAX)).collect();
            return write!(f, "binary {}, with the text {}", size(*bytes), texts.join(" "));
        }
        if *binary {
            write!(f, "binary {}, in Base64 ", size(*bytes))?;
        }
        f.write_str(&inline(data, usize::MAX))?;
        if *truncated { write!(f, "… ({})", size(*bytes)) } else { Ok(()) }
    }
}
