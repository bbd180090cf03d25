//! Anthropic's Messages API.

use serde_json::Value;

use super::PartKind::{Reasoning, Text, ToolCall};
use super::{Answer, index};

/// Whether the event is of this style.
pub(super) fn take(answer: &mut Answer, kind: &str, event: &Value) -> bool {
    let place = |kind| (kind, 0, index(&event["index"]));
    let (block, delta) = (&event["content_block"], &event["delta"]);
    match kind {
        "message_start" => answer.note(&event["message"]["model"], &Value::Null, &event["message"]["usage"]),
        "content_block_start" if block["type"].as_str().is_some_and(|kind| kind.ends_with("tool_use")) => {
            answer.part(place(ToolCall)).calls(&block["name"], &block["id"]);
        }
        "content_block_start" => {
            answer.append(place(Text), &block["text"]);
            answer.append(place(Reasoning), &block["thinking"]);
        }
        "content_block_delta" => {
            answer.append(place(Text), &delta["text"]);
            answer.append(place(Reasoning), &delta["thinking"]);
            answer.append(place(ToolCall), &delta["partial_json"]);
        }
        "message_delta" => answer.note(&Value::Null, &delta["stop_reason"], &event["usage"]),
        "message_stop" => answer.outline.finished = true,
        _ => return false,
    }
    true
}
