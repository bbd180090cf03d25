//! A WebSocket of tapline's own, on a control route: text both ways, and nothing recorded.

use futures_util::{SinkExt, StreamExt};
use hyper::{HeaderMap, StatusCode};
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::wire::Wire;
use crate::{Call, Reply, body};

/// A screenshot or a response's body comes as one message.
const MOST_BYTES: usize = 256 << 20;

pub struct Texts(WebSocketStream<Wire>);

impl Texts {
    /// `None` once it has ended. Dropping the future loses nothing.
    pub async fn receive(&mut self) -> Option<String> {
        loop {
            if let Message::Text(text) = self.0.next().await?.ok()? {
                return Some(text.as_str().to_owned());
            }
        }
    }

    /// `None` if it has ended.
    pub async fn send(&mut self, text: String) -> Option<()> {
        self.0.send(Message::text(text)).await.ok()
    }

    pub async fn close(mut self) {
        let _ = self.0.close(None).await;
    }
}

impl Call {
    /// As a [`Guard`](crate::Guard) reads them.
    pub fn header_map(&self) -> &HeaderMap {
        &self.parts.headers
    }
}

impl Reply {
    pub fn plain(status: StatusCode, text: &'static str) -> Self {
        let mut response = hyper::Response::new(body::whole(text));
        *response.status_mut() = status;
        Self::Response(response)
    }

    /// Accepts the WebSocket that `call` asks for.
    pub fn texts<F: Future<Output = ()> + Send>(call: &Call, with: impl FnOnce(Texts) -> F + Send + 'static) -> Self {
        let Some(key) = call.headers.get("sec-websocket-key").filter(|_| call.url.starts_with("ws")) else {
            return Self::plain(StatusCode::UPGRADE_REQUIRED, "this route takes only a WebSocket");
        };
        let head = format!(
            "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: {}\r\n\r\n",
            derive_accept_key(key.as_bytes())
        );
        Self::takeover(move |mut wire| async move {
            if wire.write_all(head.as_bytes()).await.is_ok() && wire.flush().await.is_ok() {
                let config =
                    WebSocketConfig::default().max_frame_size(Some(MOST_BYTES)).max_message_size(Some(MOST_BYTES));
                let socket = WebSocketStream::from_raw_socket(wire, Role::Server, Some(config)).await;
                with(Texts(socket)).await;
            }
        })
    }
}
