//! Playing a rule's script to a WebSocket client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tapline_model::framing::socket_message;
use tapline_model::{Close, Headers, Message};
use tapline_rules::{Frame, Script, World};
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};
use tokio_tungstenite::tungstenite::{self, Message as Sent};

use crate::wire::Wire;
use crate::{Call, Record, Reply, forward, frames};

/// How long a client has to echo a close.
const GOODBYE: Duration = Duration::from_secs(2);

/// A script's frames, each until its time.
#[derive(Default)]
pub struct Timetable {
    due: BTreeMap<(Instant, u64), Frame>,
    added: u64,
}

impl Timetable {
    pub fn add(&mut self, frames: Vec<(Duration, Frame)>) {
        let now = Instant::now();
        for (wait, frame) in frames {
            self.added += 1;
            self.due.insert((now + wait, self.added), frame);
        }
    }

    /// Never resolves while there is none. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Frame {
        let Some(&key) = self.due.keys().next() else { return std::future::pending().await };
        sleep_until(key.0).await;
        self.due.remove(&key).expect("nothing else takes a frame")
    }
}

pub(crate) fn play(call: &Call, script: Script, world: Arc<dyn World>, record: Record) -> Reply {
    let accept = derive_accept_key(call.headers.get("sec-websocket-key").unwrap_or_default().as_bytes());
    let own = [("Upgrade", "websocket"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", &accept)];
    let headers: Headers =
        own.into_iter().chain(script.protocol().map(|name| ("Sec-WebSocket-Protocol", name))).collect();
    let head = forward::switching(call, headers, &record);
    Reply::takeover(move |mut wire| async move {
        let conversation = async {
            wire.write_all(&head).await?;
            wire.flush().await?;
            converse(WebSocketStream::from_raw_socket(wire, Role::Server, None).await, &script, &*world, &record).await
        };
        let close = conversation.await.unwrap_or_else(|_| Close::abnormal());
        record.edit(|exchange| exchange.stream.iter_mut().for_each(|stream| frames::closed(stream, close.clone())));
        record.end();
    })
}

async fn converse(
    mut socket: WebSocketStream<Wire>,
    script: &Script,
    world: &dyn World,
    record: &Record,
) -> tungstenite::Result<Close> {
    let mut timetable = Timetable::default();
    timetable.add(script.opened(world));
    let close = loop {
        tokio::select! {
            frame = timetable.next() => {
                frame.message().into_iter().for_each(|message| record.message(message));
                match frame {
                    Frame::Text(text) => socket.send(Sent::text(text)).await?,
                    Frame::Binary(bytes) => socket.send(Sent::Binary(bytes)).await?,
                    Frame::Close(close) if close == Close::abnormal() => return Ok(close),
                    Frame::Close(close) => {
                        socket.close(Some(CloseFrame { code: close.code.into(), reason: (&close.reason).into() })).await?;
                        break close;
                    }
                }
            }
            heard = socket.next() => match heard.ok_or(tungstenite::Error::ConnectionClosed)?? {
                Sent::Close(frame) => {
                    let told = |frame: CloseFrame| Close { code: frame.code.into(), reason: frame.reason.to_string() };
                    break frame.map_or_else(Close::unexplained, told);
                }
                heard @ (Sent::Text(_) | Sent::Binary(_)) => {
                    let (binary, bytes) = (heard.is_binary(), heard.into_data());
                    record.message(Message { sent: true, ..socket_message(&bytes, bytes.len(), binary) });
                    timetable.add(script.heard(&bytes, world));
                }
                _ => {}
            },
        }
    };
    // Reading on is what sends, or awaits, the other half of the goodbye.
    let _ = timeout(GOODBYE, async { while let Some(Ok(_)) = socket.next().await {} }).await;
    Ok(close)
}
