//! What a client and the daemon say to each other: one JSON value a line.
//!
//! [`Greeting`] and `Stop` are how different versions meet, so their form never changes.

use std::io;
use std::net::SocketAddr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tapline_engine::{Approval, Consent, Identity, Progress, ProxyStatus};
use tapline_model::ApprovalId;
use tapline_ops::{Reply, Request};
use tapline_process::{CheckedPaths, Order, Probe, Report};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};
use tokio::sync::mpsc;

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub build: String,
    pub process_id: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToDaemon {
    /// Comes before any call.
    Hello(Box<Identity>),
    Call {
        id: u64,
        request: Request,
    },
    Cancel {
        id: u64,
    },
    /// What the user said to the client's own prompt.
    Answer {
        id: ApprovalId,
        consent: Consent,
    },
    /// Asks for the URL of that client's dashboard.
    Dashboard(Box<Identity>),
    /// The client is an `exec`, whose reports follow.
    Attach,
    Reports(Vec<Report>),
    /// Asks which are running, in any namespace.
    Proxies,
    /// The daemon answers by closing the connection once it has shut down, or with `InUse`.
    Stop {
        unless_in_use: bool,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToClient {
    Progress {
        id: u64,
        progress: Progress,
    },
    Reply {
        id: u64,
        reply: Reply,
    },
    /// All of the client's calls that now wait for the user.
    Asks(Vec<Approval>),
    Dashboard(tapline_model::Result<String>),
    Proxies(Vec<ProxyStatus>),
    /// The proxy's address, the probes, and the lines that are to have checkpoints.
    Attached(tapline_model::Result<(SocketAddr, Vec<Probe>, CheckedPaths)>),
    Order(Order),
    InUse,
}

/// Of the binary as it is installed now. The version alone would take two builds of one version for the same.
pub fn build() -> String {
    let length = crate::platform::own_program().and_then(std::fs::metadata).map_or(0, |file| file.len());
    format!("{} ({length} bytes)", env!("CARGO_PKG_VERSION"))
}

pub struct Reader(Lines<BufReader<Box<dyn AsyncRead + Send + Unpin>>>);

/// Sending never waits, and keeps the order of the calls.
#[derive(Clone)]
pub struct Writer(mpsc::UnboundedSender<Vec<u8>>);

pub fn split(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> (Reader, Writer) {
    let (input, mut output) = tokio::io::split(stream);
    let (lines, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
    tokio::spawn(async move {
        while let Some(line) = queue.recv().await {
            output.write_all(&line).await?;
        }
        output.shutdown().await
    });
    (Reader(BufReader::new(Box::new(input) as Box<dyn AsyncRead + Send + Unpin>).lines()), Writer(lines))
}

impl Reader {
    /// `None` once the other side has closed.
    pub async fn next<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        Ok(self.0.next_line().await?.map(|line| serde_json::from_str(&line)).transpose()?)
    }
}

impl Writer {
    pub fn send(&self, message: &impl Serialize) -> serde_json::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        // The reader finds out that the connection has ended.
        let _ = self.0.send(line);
        Ok(())
    }
}
