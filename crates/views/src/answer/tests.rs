use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tapline_model::{Body, Response, Stream};

use super::*;

fn stream(events: &[Value]) -> Exchange {
    let body = Body::keep(events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>());
    let response = Some(Response { body, ..Response::default() });
    Exchange { stream: Some(Stream::new(StreamFormat::Sse)), response, ..Exchange::default() }
}

fn joined(events: &[Value]) -> (Vec<String>, Value) {
    let Answer { parts, outline, .. } = Answer::of(&stream(events), []).unwrap();
    (parts.iter().map(|part| format!("{:?} {}{}", part.kind, part.tool, part.text)).collect(), json!(outline))
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

#[test]
fn chat_completions_keep_interleaved_tool_calls_apart() {
    let call = |index: u8, function: Value| chunk(json!({"tool_calls": [{"index": index, "function": function}]}));
    let (parts, outline) = joined(&[
        chunk(json!({"reasoning_content": "hm", "reasoning": "hm", "content": null})),
        chunk(json!({"content": "One "})),
        chunk(json!({"content": "moment"})),
        call(0, json!({"name": "a", "arguments": "{"})),
        call(1, json!({"name": "b", "arguments": "[]"})),
        call(0, json!({"arguments": "}"})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"total_tokens": 9}}),
    ]);
    assert_eq!(parts, ["Reasoning hm", "Text One moment", "ToolCall a{}", "ToolCall b[]"]);
    let usage = json!({"total_tokens": 9});
    assert_eq!(outline, json!({"style": "openai-chat", "stop_reason": "tool_calls", "usage": usage, "finished": true}));
}

#[test]
fn responses_say_why_they_are_incomplete() {
    let (parts, outline) = joined(&[
        json!({"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "hm"}),
        json!({"type": "response.output_text.delta", "output_index": 1, "delta": "Hi"}),
        json!({"type": "response.output_text.done", "output_index": 1, "text": "Hi"}),
        json!({"type": "response.output_item.added", "output_index": 2, "item": {"type": "function_call", "name": "a"}}),
        json!({"type": "response.function_call_arguments.delta", "output_index": 2, "delta": "{"}),
        json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}}),
    ]);
    assert_eq!(parts, ["Reasoning hm", "Text Hi", "ToolCall a{"]);
    assert_eq!(outline, json!({"style": "openai-responses", "stop_reason": "max_output_tokens", "finished": true}));
}

#[test]
fn anthropic_adds_up_usage_and_reports_an_error_event() {
    let (parts, outline) = joined(&[
        json!({"type": "message_start", "message": {"model": "m", "usage": {"input_tokens": 3, "output_tokens": 1}}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"thinking": "hm"}}),
        json!({"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "name": "a"}}),
        json!({"type": "content_block_delta", "index": 1, "delta": {"partial_json": "{}"}}),
        json!({"type": "message_delta", "delta": {}, "usage": {"output_tokens": 8}}),
        json!({"type": "error", "error": {"message": "Overloaded"}}),
    ]);
    assert_eq!(parts, ["Reasoning hm", "ToolCall a{}"]);
    assert_eq!(outline["usage"], json!({"input_tokens": 3, "output_tokens": 8}));
    assert_eq!((&outline["error"], &outline["finished"]), (&json!("Overloaded"), &json!(false)));
}

#[test]
fn stored_messages_go_on_where_the_body_ends_and_a_gap_shows() {
    let says = |text: &str| chunk(json!({ "content": text }));
    let stored = [(1, "a"), (2, "b"), (6, "f")].map(|(number, text)| Message {
        number,
        data: says(text).to_string(),
        ..Message::default()
    });
    let answer = Answer::of(&stream(&[says("a")]), &stored).unwrap();
    assert_eq!((&*answer.parts[0].text, answer.outline.missing), ("ab[…]f", 3));
}

#[test]
fn another_stream_is_no_answer() {
    assert!(Answer::of(&stream(&[json!({"choices": ["tea"]}), json!({"type": "error"})]), []).is_none());
}

fn any_event() -> impl Strategy<Value = Value> {
    let words = |list: &'static str| prop::sample::select(list.split(' ').collect::<Vec<_>>());
    let kinds = "error message_start content_block_start content_block_delta response.failed response.output_item.done";
    let keys = "type choices delta index tool_calls function content text usage error item response content_block";
    let leaf = prop_oneof![words(kinds).prop_map(Value::from), any::<i64>().prop_map(Value::from), Just(Value::Null)];
    leaf.prop_recursive(5, 60, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((words(keys), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_events_make_joining_panic(events in prop::collection::vec(any_event(), 0..8)) {
        Answer::of(&stream(&events), []);
    }
}
