//! `failure-in-2xx`: the status says that it worked, and the body or a message of the stream says that it did not.

use serde_json::Value;
use tapline_model::text::{inline, quote};
use tapline_model::{Exchange, Message};

use crate::stretch::{is_2xx, is_call};
use crate::writes::is_command;
use crate::{Finding, FindingKind, Stretch};

/// An object with one of these is a record, such as a job that failed, and delivering it was a success.
const RECORD_KEYS: [&str; 9] = ["id", "_id", "uuid", "name", "level", "jobId", "job_id", "createdAt", "created_at"];

/// Deep enough for a GraphQL mutation's payload, and for tRPC's `result.data.json`.
const NESTING: usize = 3;

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let bodies =
        stretch.with_upstream().filter(|exchange| is_call(exchange) && is_2xx(exchange)).filter_map(|exchange| {
            let body = exchange.response_body()?.json()?;
            let said = failure(&body).or_else(|| is_command(exchange).then(|| refusal(&body, NESTING)).flatten())?;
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

/// The reply to a write is about that write, so signs count here that could be mere data in the reply to a read.
fn refusal(body: &Value, depth: usize) -> Option<String> {
    let fields = body.as_object()?;
    let under = |names: &[&str]| {
        let is_named = |key: &str| names.iter().any(|name| key.eq_ignore_ascii_case(name));
        fields.iter().filter(|(key, _)| is_named(key)).collect::<Vec<_>>()
    };
    let flags = under(&["success", "ok", "succeeded", "isSuccess", "saved", "status"]);
    if flags.iter().any(|(_, flag)| **flag == true) {
        return None;
    }
    let errors = under(&["errors", "userErrors", "fieldErrors", "validationErrors"]);
    let errors = errors.into_iter().find_map(|(key, errors)| Some((key, first_error(errors)?)));
    let reason = under(&["error", "message", "msg", "reason", "errorMessage"]).into_iter().find_map(|(_, v)| words(v));
    // A record's own status may be the very thing that the write set.
    let is_record = RECORD_KEYS.iter().any(|key| !body[key].is_null());
    let is_no = |(key, flag): &(&String, &Value)| match flag {
        Value::String(word) => {
            !is_record && ["rejected", "declined", "denied", "invalid"].contains(&word.to_lowercase().as_str())
        }
        _ if key.eq_ignore_ascii_case("status") => **flag == false && !is_record,
        _ => **flag == false || **flag == 0,
    };
    // An unset switch, as in `saved: false`, comes with a message too, but with no error.
    let is_explained = |key: &str| !key.eq_ignore_ascii_case("saved") || words(&body["error"]).is_some();
    match (errors, flags.into_iter().find(is_no).filter(|(key, _)| is_explained(key)).zip(reason)) {
        (Some((key, error)), _) if !is_record => Some(format!("{}: {}", inline(key, 40), quote(error, 120))),
        (_, Some(((key, flag), reason))) => Some(format!("{key}: {flag}, {}", quote(reason, 120))),
        _ if is_record || depth == 0 => None,
        _ => {
            let is_wrapper = |key: &str| depth < NESTING || ["data", "result", "response"].contains(&key);
            fields.iter().filter(|(key, _)| is_wrapper(key)).find_map(|(_, inner)| refusal(inner, depth - 1))
        }
    }
}

/// The first message in a list of errors, or in a map of them by field.
fn first_error(errors: &Value) -> Option<&str> {
    words(errors).or_else(|| errors.as_object()?.values().find_map(words))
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

    #[test]
    fn a_write_that_was_refused() {
        for (body, said) in [
            (r#"{"data":{"add":{"todo":null,"userErrors":[{"message":"Taken"}]}}}"#, r#"userErrors: "Taken""#),
            (r#"{"data":{"pay":{"success":false,"message":"No"}}}"#, r#"success: false, "No""#),
            (r#"{"errors":{"email":["is taken"]}}"#, r#"errors: "is taken""#),
            (r#"{"ok":false,"id":7,"error":"No"}"#, r#"ok: false, "No""#),
            (r#"{"Success":0,"Message":"No"}"#, r#"Success: 0, "No""#),
            (r#"{"status":"declined","reason":"No"}"#, r#"status: "declined", "No""#),
        ] {
            let line = format!("failure-in-2xx r1 is 200, but its body says {said}");
            Scene::click().request(get(1, "/x", body).posting("{}")).says(&line);
            Scene::click().request(get(1, "/x", body).posting(r#"{"query":"{ jobs }"}"#)).is_silent();
        }
    }

    #[test]
    fn silent_for_a_write_that_set_a_bad_sounding_state() {
        for body in [
            r#"{"id":7,"status":"rejected","reason":"Too late"}"#,
            r#"{"saved":false,"message":"Removed from your list"}"#,
            r#"{"status":0,"message":"Done"}"#,
            r#"{"data":{"add":{"userErrors":[]}}}"#,
            r#"{"success":true,"data":{"errors":["Row 2 was skipped"]}}"#,
        ] {
            Scene::click().request(get(1, "/x", body).posting("{}")).is_silent();
        }
    }
}
