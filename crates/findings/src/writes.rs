//! Telling a request that changes something from a POST that only reads or reports.

use serde_json::Value;
use tapline_model::Exchange;

use crate::stretch::{endpoint, path_words};

/// Words anywhere in the path of a POST that reports on the page, or carries another protocol.
const PLUMBING: &[&str] = &[
    "poll",
    "negotiate",
    "socket",
    "ping",
    "heartbeat",
    "beacon",
    "collect",
    "track",
    "analytics",
    "telemetry",
    "metrics",
    "log",
    "logs",
    "rum",
    "envelope",
    "nextjs",
];
const READING: &[&str] = &["search", "query", "get", "find", "fetch", "lookup", "validate"];
/// These are nouns too, so they count only in the path's last segment.
const READING_LAST: &[&str] = &["list", "count", "check"];

pub fn is_command(exchange: &Exchange) -> bool {
    let is_write = match exchange.method.as_str() {
        "POST" => !is_harmless(exchange),
        method => matches!(method, "PUT" | "PATCH" | "DELETE"),
    };
    is_write && !exchange.request_body.json().is_some_and(|json| is_query(&json))
}

fn is_harmless(post: &Exchange) -> bool {
    let words = path_words(post);
    let has = |among: &[&str]| words.iter().any(|word| among.contains(&word.as_str()));
    let last = endpoint(post).trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase();
    let reads = has(READING) || READING_LAST.iter().any(|word| has(&[word]) && last.contains(word));
    has(PLUMBING) || (reads && post.status() != Some(201))
}

/// A GraphQL request that is not known to be a mutation, or a search.
fn is_query(body: &Value) -> bool {
    match (body, body["query"].as_str()) {
        (Value::Array(batch), _) => !batch.is_empty() && batch.iter().all(is_query),
        (_, Some(query)) => !query.lines().any(|line| line.trim_start().starts_with("mutation")),
        (_, None) => body["operationName"].is_string() || body["query"].is_object(),
    }
}
