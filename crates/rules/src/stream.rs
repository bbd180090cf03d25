//! A response that arrives over time.

use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::is_default;

use crate::forms::is_ok;
use crate::plan::Filler;
use crate::{Content, Dribble, Fields, OneOrMany, Response, Scalar, Timed, json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stream {
    #[serde(default)]
    pub format: StreamKind,
    #[serde(default = "ok", skip_serializing_if = "is_ok")]
    pub status: u16,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Fields<OneOrMany<Scalar>>,
    /// The wait between events.
    #[serde(default, skip_serializing_if = "is_default")]
    pub every_ms: u64,
    pub events: Vec<StreamEvent>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub end: End,
    /// The headers, and the strings in `data`, are templates.
    #[serde(default, skip_serializing_if = "is_default")]
    pub template: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StreamKind {
    #[default]
    Sse,
    Ndjson,
    Chunks,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StreamEvent {
    /// Text is sent as it is, and anything else as JSON.
    pub data: Value,
    /// A server-sent event's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub event: Option<String>,
    /// A server-sent event's id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<Scalar>,
    /// The wait before it, in place of `every_ms`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_ms: Option<u64>,
}

/// What follows the last event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// The response ends as it should.
    #[default]
    Close,
    /// The connection breaks.
    Cut,
    /// It stays open until the client leaves.
    Open,
}

fn ok() -> u16 {
    200
}

impl Stream {
    pub(crate) fn respond(&self, filler: &Filler) -> Result<Response, String> {
        let mut chunks = Vec::new();
        for event in &self.events {
            let wait = event.after_ms.unwrap_or(if chunks.is_empty() { 0 } else { self.every_ms });
            let data = json::text(&filler.json(&event.data)?);
            chunks.push((Duration::from_millis(wait), self.format.frame(event, data).into()));
        }
        let mut headers = filler.headers(&self.headers)?;
        let kind = match self.format {
            StreamKind::Sse => "text/event-stream",
            StreamKind::Ndjson => "application/x-ndjson",
            StreamKind::Chunks => "text/plain; charset=utf-8",
        };
        headers.fill("content-type", kind);
        // Otherwise a browser holds the first kilobyte of plain text back, to guess at its type.
        headers.fill("x-content-type-options", "nosniff");
        let content = Content::Timed(Timed { chunks, end: self.end, late_head: false });
        Ok(Response { status: self.status, reason: None, headers, content })
    }
}

impl StreamKind {
    fn frame(self, event: &StreamEvent, data: String) -> String {
        match self {
            Self::Chunks => data,
            Self::Ndjson => data + "\n",
            Self::Sse => {
                let name = event.event.iter().map(|name| format!("event: {name}\n"));
                let id = event.id.iter().map(|Scalar(id)| format!("id: {id}\n"));
                let data = data.replace("\r\n", "\n");
                let lines = data.split(['\r', '\n']).map(|line| format!("data: {line}\n"));
                name.chain(id).chain(lines).collect::<String>() + "\n"
            }
        }
    }
}

impl Dribble {
    /// The last chunk takes the remainder.
    pub(crate) fn cut(self, mut body: Bytes) -> Timed {
        let count = (self.chunks as usize).clamp(1, body.len().max(1));
        let (size, wait) = (body.len() / count, Duration::from_millis(self.total_ms / count as u64));
        let mut chunks: Vec<_> = (1..count).map(|_| (wait, body.split_to(size))).collect();
        chunks.push((wait, body));
        Timed { chunks, end: End::Close, late_head: true }
    }
}
