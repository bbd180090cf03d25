//! The messages of WebSockets and streams, in the extension fields that Chrome gives them.

use serde_json::{Value, json};
use tapline_model::framing::{Framer, message, socket_message};
use tapline_model::{Exchange, Message, Millis, Result, StreamFormat};
use tapline_rules::json::at;

use super::content::base64;
use super::read::number;
use crate::Captured;

/// As seconds this is the year 5138, and as milliseconds 1973.
const SURELY_MILLISECONDS: f64 = 1e11;

fn field(format: StreamFormat) -> &'static str {
    match format {
        StreamFormat::WebSocket => "_webSocketMessages",
        StreamFormat::Sse => "_eventSourceMessages",
        StreamFormat::Ndjson => "_ndjsonMessages",
    }
}

pub(super) fn read(entry: &Value, exchange: &mut Exchange) -> Result<Vec<(Millis, Message)>> {
    let (Some(stream), Some(response)) = (&mut exchange.stream, &mut exchange.response) else { return Ok(Vec::new()) };
    stream.close = serde_json::from_value(entry["_webSocketClose"].clone()).ok();
    let (format, head_at, request) = (stream.format, response.at, exchange.id);
    let attached: Vec<Value>;
    let listed = match entry[field(format)].as_array().filter(|listed| !listed.is_empty()) {
        Some(listed) => listed,
        // Playwright attaches a WebSocket's messages as its body, one to a line.
        None if format == StreamFormat::WebSocket && response.status == 101 => {
            let body = std::mem::take(&mut response.body);
            attached = serde_json::Deserializer::from_slice(&body.bytes).into_iter().map_while(Result::ok).collect();
            &attached
        }
        None if format == StreamFormat::WebSocket => return Ok(Vec::new()),
        None => {
            let mut framer = Framer::new(format);
            let framed = framer.push(&response.body.bytes).into_iter().chain(framer.finish());
            return Ok(framed.map(|message| (head_at, Message { request, ..message })).collect());
        }
    };
    let mut messages = Vec::new();
    for (index, written) in listed.iter().enumerate() {
        let broken = |why| at(format!("/{}/{index}/data", field(format)), why);
        let data = || written["data"].as_str().ok_or_else(|| broken("expected text"));
        let mut message = match written["opcode"].as_i64() {
            Some(2) => {
                let bytes = base64(data()?).ok_or_else(|| broken("is not Base64"))?;
                socket_message(&bytes, bytes.len(), true)
            }
            None | Some(1) => message(data()?.to_owned(), data()?.len()),
            Some(_) => continue,
        };
        message.truncated |= written["_truncated"] == true;
        let event = written["eventName"].as_str().filter(|name| !matches!(*name, "" | "message")).map(str::to_owned);
        // Chrome counts seconds, and Playwright milliseconds.
        let time = number(&written["time"]).filter(|time| (1.0..1e14).contains(time));
        let time = time.map(|time| if time < SURELY_MILLISECONDS { time * 1000.0 } else { time }.round() as Millis);
        messages
            .push((time.unwrap_or(head_at), Message { request, sent: written["type"] == "send", event, ..message }));
    }
    Ok(messages)
}

pub(super) fn write(Captured { exchange, messages }: &Captured, entry: &mut Value) {
    let Some(stream) = &exchange.stream else { return };
    let written = |(at, message): &(Millis, Message)| {
        let (time, data) = (*at as f64 / 1000.0, &message.data);
        let mut written = match stream.format {
            StreamFormat::WebSocket => {
                let (kind, opcode) = (if message.sent { "send" } else { "receive" }, 1 + u8::from(message.binary));
                json!({ "type": kind, "time": time, "opcode": opcode, "data": data })
            }
            StreamFormat::Sse => {
                json!({ "time": time, "eventName": message.event.as_deref().unwrap_or("message"), "eventId": "", "data": data })
            }
            StreamFormat::Ndjson => json!({ "time": time, "data": data }),
        };
        if message.truncated {
            written["_truncated"] = true.into();
        }
        written
    };
    entry[field(stream.format)] = messages.iter().map(written).collect();
    stream.close.iter().for_each(|close| entry["_webSocketClose"] = json!(close));
}
