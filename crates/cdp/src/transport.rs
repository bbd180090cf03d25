//! The ways to reach a browser. Each moves whole messages between the wire and a [`Connection`].

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message};

use crate::{Connection, Error};

impl Connection {
    /// Speaks `--remote-debugging-pipe`: each message ends in a NUL byte.
    pub fn over_pipe(
        from_browser: impl AsyncRead + Unpin + Send + 'static,
        mut to_browser: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Self {
        let (connection, mut outgoing) = Self::new();
        let inbox = connection.clone();
        let read = async move {
            let mut messages = BufReader::with_capacity(64 * 1024, from_browser).split(0);
            while let Ok(Some(message)) = messages.next_segment().await {
                inbox.receive(message);
            }
        };
        let write = async move {
            let mut batch = Vec::new();
            while outgoing.recv_many(&mut batch, 256).await > 0 {
                let bytes: String = batch.drain(..).map(|message: String| message + "\0").collect();
                if to_browser.write_all(bytes.as_bytes()).await.is_err() {
                    break;
                }
            }
        };
        connection.drive(read, write);
        connection
    }

    /// Opens a DevTools socket over a stream that already reaches its server.
    pub async fn over_websocket<'a>(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        url: &str,
        headers: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Error> {
        let uri = url.parse().map_err(|error| Error::Connect(format!("{error}")))?;
        let request = headers.fold(ClientRequestBuilder::new(uri), |to, (name, value)| to.with_header(name, value));
        // A screenshot or a script's result can be far larger than the library's default caps.
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let (socket, _) =
            tokio_tungstenite::client_async_with_config(request, stream, Some(config)).await.map_err(|error| {
                match error {
                    tungstenite::Error::Http(answer) if [401, 403].contains(&answer.status().as_u16()) => {
                        Error::Unauthorized(answer.status().as_u16())
                    }
                    error => Error::Connect(error.to_string()),
                }
            })?;
        let (mut sink, mut source) = socket.split();
        let (connection, mut outgoing) = Self::new();
        let inbox = connection.clone();
        let read = async move {
            while let Some(Ok(message)) = source.next().await {
                if message.is_text() || message.is_binary() {
                    inbox.receive(message.into_data().into());
                }
            }
        };
        let write = async move {
            while let Some(message) = outgoing.recv().await {
                if sink.send(Message::text(message)).await.is_err() {
                    break;
                }
            }
        };
        connection.drive(read, write);
        Ok(connection)
    }

    /// Takes a share of a wire that someone else keeps. It ends when the sender of `from_browser` is dropped.
    pub fn over_channel(
        mut from_browser: UnboundedReceiver<Vec<u8>>,
        to_browser: impl Fn(String) + Send + 'static,
    ) -> Self {
        let (connection, mut outgoing) = Self::new();
        let inbox = connection.clone();
        let read = async move {
            while let Some(message) = from_browser.recv().await {
                inbox.receive(message);
            }
        };
        let write = async move {
            while let Some(message) = outgoing.recv().await {
                to_browser(message);
            }
        };
        connection.drive(read, write);
        connection
    }

    fn drive(&self, read: impl Future<Output = ()> + Send + 'static, write: impl Future<Output = ()> + Send + 'static) {
        let connection = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = read => {}
                () = write => {}
                () = connection.closed() => {}
            }
            connection.close();
        });
    }
}
