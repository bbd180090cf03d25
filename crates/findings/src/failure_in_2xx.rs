//! `failure-in-2xx`: the status says that it worked, and the body or a message of the stream says that it did not.

use serde_json::Value;
use tapline_model::text::{inline, quote};
use tapline_model::{Exchange, Message};

use crate::stretch::{is_2xx, is_call};
use crate::{Finding, FindingKind, Stretch};

/// An object with one of these is a record, such as a job that failed, and delivering it was a success.
const RECORD_KEYS: [&str; 9] = ["id", "_id", "uuid", "name", "level", "jobId", "job_id", "createdAt", "created_at"];

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let bodies = stretch.requests().filter(|exchange| is_call(exchange) && is_2xx(exchange)).filter_map(|exchange| {
        let said = failure(&exchange.response_body()?.json()?)?;
        Some((exchange, format!("{} is {}, but its body says {said}", exchange.id, exchange.status()?)))
    });
    let streams = stretch.streams().filter_map(|exchange| {
        let message = stretch.received(exchange.id).find(|message| is_error(message))?;
        Some((exchange, format!("{} received an error: {}", stretch.name(exchange), inline(&message.data, 160))))
    });
    let finding = |(exchange, text): (&Exchange, _)| Finding::about(FindingKind::FailureIn2xx, [exchange.id], text);
    bodies.chain(streams).map(finding).collect()
}

fn is_error(message: &Message) -> bool {
    let is_record = |json: Value| (json["type"] == "error" && json["level"].is_null()) || failure(&json).is_some();
    message.event.as_deref() == Some("error")
        || (!message.binary && serde_json::from_str(&message.data).is_ok_and(is_record))
}

fn failure(body: &Value) -> Option<String> {
    if let Some(batch) = body.as_array() {
        return batch.iter().find_map(protocol_error);
    }
    protocol_error(body).or_else(|| {
        let reason = ["error", "message", "msg", "errors", "reason", "detail"].iter().find_map(|key| words(&body[key]));
        let because = reason.map(|reason| format!(", {}", quote(reason, 120))).unwrap_or_default();
        let flag = ["success", "ok", "succeeded", "isSuccess"].into_iter().find(|key| body[key].is_boolean());
        let has_error = body["error"] == true || words(&body["error"]).is_some();
        let is_bad = |key: &&str| match &body[key] {
            Value::String(word) => ["error", "fail", "failed", "failure"].contains(&word.to_lowercase().as_str()),
            Value::Number(code) => reason.is_some() && matches!(code.as_u64(), Some(400..=599)),
            _ => false,
        };
        match flag {
            Some(flag) if body[flag] == true => None,
            _ if flag != Some("success") && RECORD_KEYS.iter().any(|key| !body[key].is_null()) => None,
            Some(flag) => Some(format!("{flag}: false{because}")),
            None => match ["status", "statusCode", "result", "code"].into_iter().find(is_bad) {
                Some(key) => Some(format!("{key}: {}{because}", body[key])),
                None => has_error.then(|| format!("error{}", because.replacen(',', ":", 1))),
            },
        }
    })
}

/// GraphQL and JSON-RPC, which say exactly what an error looks like.
fn protocol_error(body: &Value) -> Option<String> {
    if body["jsonrpc"].is_string() {
        return Some(format!("error: {}", quote(body["error"]["message"].as_str()?, 120)));
    }
    let is_graphql = body.as_object()?.keys().all(|key| ["data", "errors", "extensions"].contains(&key.as_str()));
    let errors = body["errors"].as_array().filter(|_| is_graphql)?;
    let more = if errors.len() > 1 { format!(" and {} more", errors.len() - 1) } else { String::new() };
    Some(format!("errors: {}{more}", quote(errors.first()?["message"].as_str()?, 120)))
}

/// The message in an error, which may be a string, an object or a list.
fn words(error: &Value) -> Option<&str> {
    match error {
        Value::String(text) => {
            let is_none = ["", "0", "ok", "none", "null", "false", "success"].contains(&text.to_lowercase().as_str());
            (!is_none).then_some(text)
        }
        Value::Object(_) if error["code"] == 0 => None,
        Value::Object(_) => words(&error["message"]).or_else(|| words(&error["code"])),
        Value::Array(errors) => words(errors.first()?),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    #[test]
    fn a_body_that_reports_failure() {
        for (body, said) in [
            (r#"{"success":false,"error":"name is required"}"#, r#"success: false, "name is required""#),
            (r#"{"status":"ERROR"}"#, r#"status: "ERROR""#),
            (r#"{"code":500,"msg":"boom"}"#, r#"code: 500, "boom""#),
            (r#"{"error":{"message":"No"}}"#, r#"error: "No""#),
            (r#"[{"data":null,"errors":[{"message":"No"},{"message":"b"}]}]"#, r#"errors: "No" and 1 more"#),
            (r#"{"jsonrpc":"2.0","id":1,"error":{"code":-1,"message":"No"}}"#, r#"error: "No""#),
        ] {
            let line = format!("failure-in-2xx r1 is 200, but its body says {said}");
            Scene::click().request(get(1, "/x", body)).says(&line);
        }
    }

    #[test]
    fn an_error_record_in_an_older_stream() {
        let scene = Scene::click().after(stream(StreamFormat::Ndjson)).messages(&["{}", r#"{"type":"error"}"#]);
        scene.says(r#"failure-in-2xx r1 /live received an error: {"type":"error"}"#);
    }

    #[test]
    fn silent_for_data_about_failures_and_for_empty_errors() {
        for body in [
            r#"{"id":7,"status":"failed","error":"Out of memory"}"#,
            r#"[{"success":false}]"#,
            r#"{"data":{},"errors":[]}"#,
            r#"{"errors":[{"message":"logged"}],"total":1}"#,
            r#"{"error":null,"status":404}"#,
            r#"{"error":"","success":0}"#,
            r#"{"ok":true,"error":"old"}"#,
        ] {
            Scene::click().request(get(1, "/x", body)).is_silent();
        }
        Scene::click().request(get(1, "/x", r#"{"ok":false}"#).status_is(400)).is_silent();
        Scene::click().request(stream(StreamFormat::Sse)).messages(&[r#"{"level":"warn","error":"x"}"#]).is_silent();
    }
}
