//! The messages of a gRPC, gRPC-Web or Connect call, as JSON.

mod schema;
#[cfg(test)]
mod tests;
mod wire;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use prost_reflect::{DynamicMessage, MessageDescriptor, SerializeOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::rpc::{RpcFrame, RpcFrames, RpcProtocol, web_trailers};
use tapline_model::{Address, Body, Exchange, Headers};

pub use self::schema::Schema;

/// A page of a call's messages. Those that were sent come first, since a body does not say when each part of it left.
#[derive(Debug, Default)]
pub struct Page {
    pub messages: Vec<Decoded>,
    /// On all pages.
    pub total: usize,
    /// Bytes after the last whole message, in both directions together.
    pub pending: usize,
    pub trailers: Headers,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Decoded {
    /// The client sent it; otherwise it was received.
    pub sent: bool,
    /// JSON, or Base64 when it is `undecoded`.
    pub data: String,
    pub decoding: Decoding,
    /// In bytes, as it was sent.
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decoding {
    /// It was sent as JSON.
    Json,
    Schema,
    /// No schema has the method.
    Numbers,
    /// By field number, because it does not fit its type in the schema.
    Misfit,
    Undecoded,
}

struct Side {
    sent: bool,
    is_json: bool,
    kind: Option<MessageDescriptor>,
}

/// Decodes `limit` messages after the first `offset`. `None` for another kind of request.
pub fn page(exchange: &Exchange, schema: &Schema, offset: usize, limit: usize) -> Option<Page> {
    RpcProtocol::of(exchange)?;
    let address = Address::of(&exchange.url);
    let method = schema.method(address.raw_path);
    let mut page = Page::default();
    let take = |page: &mut Page, side: &Side, frame: RpcFrame| {
        if page.total >= offset && page.messages.len() < limit {
            page.messages.push(side.decode(&frame));
        }
        page.total += 1;
    };
    let read = |page: &mut Page, sent, kind, headers: &Headers, body: &Body| {
        let mime = headers.mime();
        let side = Side { sent, is_json: mime.ends_with("json"), kind };
        if let Some(frames) = RpcFrames::of(headers, &body.bytes) {
            frames.iter().filter(|frame| !frame.is_end()).for_each(|frame| take(page, &side, frame));
            page.pending += frames.pending();
            page.trailers.0.extend(frames.end().into_iter().flat_map(|end| trailers(&mime, &end).0));
        } else if body.truncated || (!sent && exchange.is_open()) {
            page.pending += body.bytes.len();
        } else if body.missing.is_none() && (side.is_json || mime == "application/proto") {
            take(page, &side, RpcFrame::bare(&body.bytes, None));
        }
    };

    let (input, output) = method.map(|method| (method.input(), method.output())).unzip();
    let query = |name| address.values(name).next();
    match query("message").filter(|_| exchange.method == "GET") {
        Some(text) => {
            let is_base64 = query("base64").is_some_and(|flag| flag == "1");
            let decoded = is_base64.then(|| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()).flatten();
            let side = Side { sent: true, is_json: query("encoding").is_some_and(|name| name == "json"), kind: input };
            let bytes = decoded.unwrap_or_else(|| text.into_bytes());
            take(&mut page, &side, RpcFrame::bare(&bytes, query("compression").as_deref()));
        }
        None => read(&mut page, true, input, &exchange.request_headers, &exchange.request_body),
    }
    if let Some(response) = &exchange.response {
        read(&mut page, false, output, &response.headers, &response.body);
        page.trailers.0.extend(response.trailers.0.iter().cloned());
    }
    Some(page)
}

fn trailers(mime: &str, end: &[u8]) -> Headers {
    if mime.contains("grpc") {
        return web_trailers(end);
    }
    let end: Value = serde_json::from_slice(end).unwrap_or_default();
    let mut headers = Headers::default();
    for (name, values) in end["metadata"].as_object().into_iter().flatten() {
        values.as_array().into_iter().flatten().filter_map(Value::as_str).for_each(|value| headers.push(name, value));
    }
    headers
}

impl Side {
    fn decode(&self, frame: &RpcFrame) -> Decoded {
        let content = frame.content();
        let (data, decoding) = match content.as_deref().and_then(|bytes| self.json(bytes)) {
            Some((json, decoding)) => (json.to_string(), decoding),
            None => (BASE64_STANDARD.encode(content.as_deref().unwrap_or(frame.bytes)), Decoding::Undecoded),
        };
        Decoded { sent: self.sent, data, decoding, size: frame.bytes.len() }
    }

    fn json(&self, bytes: &[u8]) -> Option<(Value, Decoding)> {
        if self.is_json {
            return Some((serde_json::from_slice(bytes).ok()?, Decoding::Json));
        }
        let Some(kind) = &self.kind else { return Some((wire::by_number(bytes)?, Decoding::Numbers)) };
        match by_schema(kind, bytes) {
            Some(json) => Some((json, Decoding::Schema)),
            None => Some((wire::by_number(bytes)?, Decoding::Misfit)),
        }
    }
}

fn by_schema(kind: &MessageDescriptor, bytes: &[u8]) -> Option<Value> {
    let message = DynamicMessage::decode(kind.clone(), bytes).ok()?;
    let options = SerializeOptions::new().use_proto_field_name(true);
    let mut json = message.serialize_with_options(serde_json::value::Serializer, &options).ok()?;
    // A schema older than the server must not hide the fields that it lacks.
    let mut unknown = Vec::new();
    message.unknown_fields().for_each(|field| field.encode(&mut unknown));
    if let (Some(fields), Some(Value::Object(more))) = (json.as_object_mut(), wire::by_number(&unknown)) {
        fields.extend(more);
    }
    Some(json)
}
