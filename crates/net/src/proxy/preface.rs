//! The lines with which `exec` and the preloads start a connection to the proxy: `TAPLINE {…}`. They get no answer.

use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;

use crate::wire::Wire;

const MARK: &[u8] = b"TAPLINE ";
/// A client's own roots may be a whole system's.
const MOST_BYTES: usize = 1 << 20;

/// What all of a connection's lines say together.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preface {
    /// From `exec`, which relays the connection.
    pub exec: Option<Via>,
    pub program: Option<String>,
    /// The preload's name for the connection.
    pub connection: Option<String>,
    /// What follows is meant for this `host:port`, and not for a proxy.
    pub to: Option<String>,
    /// Further roots that the client trusts, in PEM.
    pub ca: Option<String>,
    pub insecure: bool,
    /// The preload makes an error of a response with the status 599.
    pub marks: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Via {
    /// The program that `exec` started.
    pub command: String,
    /// The port of the client's own socket.
    pub client_port: u16,
    /// The ports on which `exec` listens: for connections to relay, and for OTLP.
    pub relay_port: u16,
    pub otlp_port: Option<u16>,
}

impl Preface {
    pub(super) fn line(via: Via) -> Vec<u8> {
        [MARK, serde_json::json!({ "exec": via }).to_string().as_bytes(), b"\n"].concat()
    }

    /// Takes the lines off the wire. `exec` sends its own first, and a preload's is the last.
    pub(super) async fn read(wire: &mut Wire) -> Option<Self> {
        let first = read_line(wire).await?;
        if first.exec.is_none() {
            return Some(first);
        }
        Some(Self { exec: first.exec, ..read_line(wire).await.unwrap_or_default() })
    }
}

async fn read_line(wire: &mut Wire) -> Option<Preface> {
    let mut known = 0;
    let length = loop {
        let early = wire.peek_past(known).await.ok()?;
        let could_be = early.starts_with(MARK) || MARK.starts_with(early);
        if !could_be || early.len() == known || early.len() > MOST_BYTES {
            return None;
        }
        match memchr::memchr(b'\n', &early[known..]) {
            Some(end) => break known + end + 1,
            None => known = early.len(),
        }
    };
    let mut line = vec![0; length];
    wire.read_exact(&mut line).await.ok()?;
    serde_json::from_slice(&line[MARK.len()..]).ok()
}
