//! Receiving OTLP on one port: over HTTP, in protobuf or JSON, and over gRPC. Metrics are taken and dropped.

mod reports;
mod wire;

use std::io::Read;
use std::net::Ipv4Addr;
use std::sync::Arc;

use hyper::HeaderMap;
use hyper::body::Frame;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use prost::Message;
use serde::de::DeserializeOwned;
use tapline_model::Result;
use tapline_net::{Call, Handler, Listener, Reply, Serving, body};

use crate::{Report, Watcher};

const MOST_BYTES: usize = 32 << 20;
const GRPC_HEAD_BYTES: usize = 5;
const GRPC_INVALID_ARGUMENT: &str = "3";

/// It listens until it is dropped.
pub struct OtlpReceiver(Serving);

struct Receiving(Watcher);

impl OtlpReceiver {
    pub fn start(watcher: &Watcher) -> Result<Self> {
        Ok(Self(Listener::bind(Ipv4Addr::LOCALHOST.into(), 0)?.serve(Arc::new(Receiving(watcher.clone())), None)))
    }

    pub fn url(&self) -> String {
        self.0.url("http")
    }

    pub fn port(&self) -> u16 {
        self.0.address.port()
    }
}

impl Handler for Receiving {
    const READS_EVERY_BODY: bool = true;

    async fn handle(self: Arc<Self>, mut call: Call) -> Reply {
        let mime = call.headers.mime();
        let outcome = read(&mut call, &mime).await.map(|reports| self.0.exported(reports));
        Reply::Response(if mime.starts_with("application/grpc") {
            grpc_answer(outcome)
        } else {
            http_answer(outcome, &mime)
        })
    }
}

async fn read(call: &mut Call, mime: &str) -> Result<Vec<Report>, String> {
    // A page can reach any port, and could make up a backend's errors.
    if call.headers.get("origin").is_some() {
        return Err("only a program may export here".into());
    }
    let body = call.read_body(MOST_BYTES).await.map_err(|error| error.to_string())?;
    let body = body.ok_or("the export is larger than 32 MiB")?.clone();
    let message = if mime.starts_with("application/grpc") { grpc_message(&body)? } else { body.into() };
    match call.target() {
        "/v1/traces" | "/opentelemetry.proto.collector.trace.v1.TraceService/Export" => {
            decode(&message, mime).map(reports::of_traces)
        }
        "/v1/logs" | "/opentelemetry.proto.collector.logs.v1.LogsService/Export" => {
            decode(&message, mime).map(reports::of_logs)
        }
        _ => Ok(Vec::new()),
    }
}

fn decode<T: Message + Default + DeserializeOwned>(message: &[u8], mime: &str) -> Result<T, String> {
    match mime {
        "application/json" => serde_json::from_slice(message).map_err(|error| error.to_string()),
        _ => T::decode(message).map_err(|error| error.to_string()),
    }
}

fn grpc_message(body: &[u8]) -> Result<Vec<u8>, String> {
    let (head, message) = body.split_at_checked(GRPC_HEAD_BYTES).ok_or("the call has no message")?;
    if head[0] == 0 {
        return Ok(message.to_vec());
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(message)
        .take(MOST_BYTES as u64)
        .read_to_end(&mut plain)
        .map_err(|error| error.to_string())?;
    Ok(plain)
}

/// An empty message says that all was taken.
fn http_answer(outcome: Result<(), String>, mime: &str) -> hyper::Response<body::Body> {
    let (status, kind, text) = match outcome {
        Err(why) => (hyper::StatusCode::BAD_REQUEST, "text/plain", why),
        Ok(()) if mime == "application/json" => (hyper::StatusCode::OK, "application/json", "{}".to_owned()),
        Ok(()) => (hyper::StatusCode::OK, "application/x-protobuf", String::new()),
    };
    let mut response = hyper::Response::new(body::whole(text));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

fn grpc_answer(outcome: Result<(), String>) -> hyper::Response<body::Body> {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", HeaderValue::from_static(if outcome.is_ok() { "0" } else { GRPC_INVALID_ARGUMENT }));
    if let Some(why) = outcome.err().and_then(|why| why.parse().ok()) {
        trailers.insert("grpc-message", why);
    }
    let frames = [Frame::data(vec![0; GRPC_HEAD_BYTES].into()), Frame::trailers(trailers)];
    let mut response = hyper::Response::new(body::of_frames(futures_util::stream::iter(frames.map(Ok))));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    response
}
