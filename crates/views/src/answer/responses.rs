//! OpenAI's Responses API.

use serde_json::Value;

use super::PartKind::{Reasoning, Refusal, Text, ToolCall};
use super::{Answer, index};

/// Whether the event is of this style.
pub(super) fn take(answer: &mut Answer, kind: &str, event: &Value) -> bool {
    let Some(kind) = kind.strip_prefix("response.") else { return false };
    let (response, item) = (&event["response"], &event["item"]);
    let place = |kind| (kind, 0, index(&event["output_index"]));
    match kind {
        "output_text.delta" => answer.append(place(Text), &event["delta"]),
        "refusal.delta" => answer.append(place(Refusal), &event["delta"]),
        "reasoning_text.delta" | "reasoning_summary_text.delta" => answer.append(place(Reasoning), &event["delta"]),
        "reasoning_summary_part.added" if index(&event["summary_index"]) > 0 => {
            answer.append(place(Reasoning), &"\n\n".into());
        }
        "function_call_arguments.delta" | "custom_tool_call_input.delta" | "mcp_call_arguments.delta" => {
            answer.append(place(ToolCall), &event["delta"]);
        }
        "output_item.added" | "output_item.done"
            if item["type"].as_str().is_some_and(|kind| kind.ends_with("_call")) =>
        {
            let part = answer.part(place(ToolCall));
            part.calls(item.get("name").unwrap_or(&item["type"]), &item["call_id"]);
            if let Some(whole) = item["arguments"].as_str().filter(|_| kind.ends_with("done")) {
                part.text = whole.into();
            }
        }
        "completed" | "incomplete" | "failed" => {
            let reason = response["incomplete_details"].get("reason").unwrap_or(&response["status"]);
            answer.note(&response["model"], reason, &response["usage"]);
            answer.fail(&response["error"]);
            answer.outline.finished = true;
        }
        _ => answer.note(&response["model"], &Value::Null, &Value::Null),
    }
    true
}
