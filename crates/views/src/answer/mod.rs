//! A language model's streamed answer, joined from its events.

mod anthropic;
mod chat;
mod responses;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_model::framing::Framer;
use tapline_model::{Exchange, Message, StreamFormat, is_default};

#[derive(Debug, Default)]
pub struct Answer {
    pub outline: Outline,
    /// In the order they began.
    pub parts: Vec<Part>,
    places: HashMap<Place, usize>,
}

/// All of an answer but its words.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Outline {
    pub style: Option<Style>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub stop_reason: Option<String>,
    /// As the server counts it.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Map<String, Value>,
    /// What an error event said.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// The event that ends an answer has come.
    pub finished: bool,
    /// Events that were not kept whole, or are not JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub missing: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub kind: PartKind,
    /// Which of several answers to one request it belongs to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub choice: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub call_id: String,
    /// For a tool call, its arguments.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PartKind {
    Text,
    Reasoning,
    Refusal,
    ToolCall,
}

/// The kind, the choice, and the index within it.
type Place = (PartKind, u64, u64);

/// Marks where events are missing, so that the two sides do not read as one sentence.
const GAP: &str = "[…]";

impl Answer {
    /// The body has every event of its first megabytes, and `stored` the latest ones, so both are read.
    /// `None` if no event is in a known style.
    pub fn of<'a>(exchange: &Exchange, stored: impl IntoIterator<Item = &'a Message>) -> Option<Self> {
        let format = exchange.stream.as_ref()?.format;
        let body = exchange.response_body().filter(|_| format != StreamFormat::WebSocket);
        let (mut answer, mut framer, mut read) = (Self::default(), Framer::new(format), 0);
        for message in body.iter().flat_map(|body| body.bytes.chunks(1 << 16)).flat_map(|chunk| framer.push(chunk)) {
            answer.take(&message);
            read += 1;
        }
        let in_body = read;
        for message in stored.into_iter().filter(|message| message.number > in_body) {
            answer.miss(message.number.saturating_sub(read + 1));
            answer.take(message);
            read = message.number;
        }
        answer.parts.retain(|part| part.kind == PartKind::ToolCall || !part.text.is_empty());
        answer.outline.style.is_some().then_some(answer)
    }

    fn take(&mut self, message: &Message) {
        if message.sent || message.binary || message.data.trim().is_empty() {
            return;
        }
        if message.data.trim() == "[DONE]" {
            self.outline.finished = true;
            return;
        }
        let Ok(event) = serde_json::from_str::<Value>(&message.data) else { return self.miss(1) };
        let kind = event["type"].as_str().or(message.event.as_deref()).unwrap_or_default();
        let style = (chat::take(self, &event).then_some(Style::OpenaiChat))
            .or_else(|| responses::take(self, kind, &event).then_some(Style::OpenaiResponses))
            .or_else(|| anthropic::take(self, kind, &event).then_some(Style::Anthropic));
        self.outline.style = self.outline.style.or(style);
        self.fail(if kind == "error" && event["error"].is_null() { &event } else { &event["error"] });
    }

    fn miss(&mut self, events: u64) {
        self.outline.missing += events;
        if let Some(part) = self.parts.last_mut().filter(|part| events > 0 && !part.text.ends_with(GAP)) {
            part.text += GAP;
        }
    }

    fn part(&mut self, place: Place) -> &mut Part {
        let index = *self.places.entry(place).or_insert(self.parts.len());
        if index == self.parts.len() {
            self.parts.push(Part {
                kind: place.0,
                choice: place.1,
                tool: Default::default(),
                call_id: Default::default(),
                text: Default::default(),
            });
        }
        &mut self.parts[index]
    }

    fn append(&mut self, place: Place, piece: &Value) {
        if let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty()) {
            self.part(place).text += piece;
        }
    }

    /// Takes up whichever of these an event has.
    fn note(&mut self, model: &Value, stop_reason: &Value, usage: &Value) {
        let outline = &mut self.outline;
        outline.model = word(model).or(outline.model.take());
        outline.stop_reason = word(stop_reason).or(outline.stop_reason.take());
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| !count.is_null());
        outline.usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }

    fn fail(&mut self, error: &Value) {
        if error.is_object() || error.is_string() {
            self.outline.error = word(&error["message"]).or_else(|| word(error)).or_else(|| Some(error.to_string()));
        }
    }
}

impl Part {
    fn calls(&mut self, tool: &Value, call_id: &Value) {
        word(tool).into_iter().for_each(|tool| self.tool = tool);
        word(call_id).into_iter().for_each(|call_id| self.call_id = call_id);
    }
}

fn word(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn index(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
