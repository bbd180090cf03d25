//! A stream's message in one line: `← progress {"page":3}`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{head, inline, size};
use tapline_model::{Event, Message, Millis};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct MessageRow {
    at: Millis,
    #[serde(flatten)]
    message: Message,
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

    pub(crate) fn of(event: &Event, most_chars: usize) -> Option<Self> {
        let whole = event.message()?;
        let data = head(&whole.data, most_chars);
        let (event_name, truncated) = (whole.event.clone(), whole.truncated || data.len() < whole.data.len());
        Some(Self { at: event.at, message: Message { data: data.to_owned(), event: event_name, truncated, ..*whole } })
    }
}

impl std::fmt::Display for MessageRow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Message { sent, event, data, binary, size: bytes, truncated, .. } = &self.message;
        f.write_str(if *sent { "→ " } else { "← " })?;
        event.iter().filter(|event| *event != "message").try_for_each(|event| write!(f, "{}: ", inline(event, 60)))?;
        if *binary {
            write!(f, "binary {}, in Base64 ", size(*bytes))?;
        }
        f.write_str(&inline(data, usize::MAX))?;
        if *truncated { write!(f, "… ({})", size(*bytes)) } else { Ok(()) }
    }
}
