//! JSON-RPC batches, which the protocol's version 2025-03-26 requires and the SDK does not read. A batch goes to the server
//! message by message. Its responses come back as one list over stdio, and on one event stream over HTTP.

use std::io;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::stream::select_all;
use parking_lot::Mutex;
use rmcp::model::ClientJsonRpcMessage;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};

const BUFFER: usize = 64 << 10;

/// The batches that still lack a response.
type Open = Arc<Mutex<Vec<Batch>>>;

struct Batch {
    due: Vec<Value>,
    responses: Vec<String>,
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<String>,
}

/// What the server reads and writes in place of its standard input and output, and the task that ends once all of that
/// output has been passed on.
pub(super) fn stdio() -> ((DuplexStream, DuplexStream), tokio::task::JoinHandle<io::Result<()>>) {
    let ((input, to_server), (output, from_server), open) = (duplex(BUFFER), duplex(BUFFER), Open::default());
    tokio::spawn(split(to_server, open.clone()));
    ((input, output), tokio::spawn(join(from_server, open)))
}

/// `None` unless it is a batch.
fn messages_in(text: &[u8]) -> Option<Vec<Value>> {
    let list = text.trim_ascii_start().starts_with(b"[").then(|| serde_json::from_slice::<Vec<Value>>(text).ok());
    list.flatten().filter(|messages| !messages.is_empty())
}

async fn split(mut server: DuplexStream, open: Open) -> io::Result<()> {
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        let Some(messages) = messages_in(&line) else {
            server.write_all(&[&line[..], b"\n"].concat()).await?;
            continue;
        };
        let requests = messages.iter().filter(|message| message["method"].is_string());
        let due: Vec<_> = requests.filter_map(|request| request.get("id").cloned()).collect();
        if !due.is_empty() {
            open.lock().push(Batch { due, responses: Vec::new() });
        }
        for message in messages {
            server.write_all(format!("{message}\n").as_bytes()).await?;
        }
    }
    Ok(())
}

async fn join(server: DuplexStream, open: Open) -> io::Result<()> {
    let (mut lines, mut stdout) = (BufReader::new(server).lines(), tokio::io::stdout());
    while let Some(line) = lines.next_line().await? {
        let ready = gather(&mut open.lock(), line);
        if let Some(text) = ready {
            stdout.write_all((text + "\n").as_bytes()).await?;
            stdout.flush().await?;
        }
    }
    Ok(())
}

/// What to send now that the server has written `line`.
fn gather(open: &mut Vec<Batch>, line: String) -> Option<String> {
    let envelope = (!open.is_empty()).then(|| serde_json::from_str::<Envelope>(&line).ok()).flatten();
    let Some(Envelope { id: Some(id), method: None }) = envelope else { return Some(line) };
    let Some(index) = open.iter().position(|batch| batch.due.contains(&id)) else { return Some(line) };
    open[index].due.retain(|due| *due != id);
    open[index].responses.push(line);
    open[index].due.is_empty().then(|| format!("[{}]", open.remove(index).responses.join(",")))
}

/// `answer` takes one message. If one is malformed, it is refused and none is run.
pub(super) async fn over_http<F: Future<Output = Response>>(
    head: Parts,
    body: Bytes,
    answer: impl Fn(Request) -> F,
) -> Response {
    let Some(mut messages) = messages_in(&body) else { return answer(Request::from_parts(head, body.into())).await };
    messages.sort_by_cached_key(|message| ClientJsonRpcMessage::deserialize(message).is_ok());
    let mut streams = Vec::new();
    for message in messages {
        let response = answer(Request::from_parts(head.clone(), message.to_string().into())).await;
        match response.status() {
            StatusCode::OK => streams.push(response.into_parts()),
            StatusCode::ACCEPTED => {}
            _ => return response,
        }
    }
    let Some(head) = streams.first().map(|(head, _)| head.clone()) else { return StatusCode::ACCEPTED.into_response() };
    // Each chunk is a whole event.
    let events = select_all(streams.into_iter().map(|(_, body)| body.into_data_stream()));
    Response::from_parts(head, Body::from_stream(events))
}
