//! OpenAI's chat completions, which many other servers copy.

use serde_json::Value;

use super::PartKind::{Reasoning, Refusal, Text, ToolCall};
use super::{Answer, index};

/// Whether the event is of this style.
pub(super) fn take(answer: &mut Answer, event: &Value) -> bool {
    let is_choice = |choice: &Value| choice["delta"].is_object() || choice.get("finish_reason").is_some();
    let Some(choices) = event["choices"].as_array().filter(|choices| choices.iter().all(is_choice)) else {
        return false;
    };
    answer.note(&event["model"], &Value::Null, &event["usage"]);
    for choice in choices {
        let (number, delta) = (index(&choice["index"]), &choice["delta"]);
        // Some servers send the same reasoning under both names.
        let reasoning = if delta["reasoning_content"].is_string() { "reasoning_content" } else { "reasoning" };
        answer.append((Reasoning, number, 0), &delta[reasoning]);
        answer.append((Text, number, 0), delta.get("content").unwrap_or(&choice["text"]));
        answer.append((Refusal, number, 0), &delta["refusal"]);
        for (position, call) in (0..).zip(delta["tool_calls"].as_array().into_iter().flatten()) {
            let place = (ToolCall, number, call["index"].as_u64().unwrap_or(position));
            answer.part(place).calls(&call["function"]["name"], &call["id"]);
            answer.append(place, &call["function"]["arguments"]);
        }
        answer.note(&Value::Null, &choice["finish_reason"], &Value::Null);
    }
    answer.outline.finished |= answer.outline.stop_reason.is_some();
    true
}
