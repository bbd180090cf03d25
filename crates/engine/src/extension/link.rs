//! One paired extension. Each message is a channel's number, a space and JSON. A channel carries one namespace's
//! DevTools protocol, and channel 0 what concerns the link itself.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Connection;
use tapline_model::{Code, Error};
use tapline_net::Texts;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{ExtensionStatus, Operate};
use crate::{Client, Front, Identity};

/// The extension speaks every 20 s. One that has hung must make room for the next.
const SILENCE: Duration = Duration::from_secs(90);
/// All that the popup may do.
const POPUP_OPERATIONS: [&str; 3] = ["rules", "rule_toggle", "pick"];
/// Of its own, so that the popup does not use up the news that the CLI is to be told.
const POPUP_STATE_KEY: u64 = u64::MAX;

pub(super) struct Link {
    outgoing: UnboundedSender<String>,
    status: Mutex<ExtensionStatus>,
    operate: Arc<OnceLock<Operate>>,
    last_channel: AtomicU64,
    /// `None` once the link has ended.
    channels: Mutex<Option<HashMap<u64, Channel>>>,
}

struct Channel {
    incoming: UnboundedSender<Vec<u8>>,
    /// The user, in the namespace of the client that opened it.
    user: Identity,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Said {
    Status { enabled_tabs: usize, opens_tabs: bool },
    Call(PopupCall),
}

#[derive(Deserialize)]
pub struct PopupCall {
    id: u64,
    channel: u64,
    pub tool: String,
    pub args: Value,
    /// The DevTools id of the tab that it is about.
    pub target: Option<String>,
}

impl Link {
    pub(super) fn new(
        status: ExtensionStatus,
        operate: Arc<OnceLock<Operate>>,
    ) -> (Arc<Self>, UnboundedReceiver<String>) {
        let (outgoing, queue) = unbounded_channel();
        let (status, channels) = (Mutex::new(status), Mutex::new(Some(HashMap::new())));
        (Arc::new(Self { outgoing, status, operate, last_channel: AtomicU64::new(0), channels }), queue)
    }

    pub(super) fn status(&self) -> ExtensionStatus {
        self.status.lock().clone()
    }

    /// Closing the connection gives the namespace's tabs back.
    pub(super) fn connect(self: &Arc<Self>, client: &Identity) -> Connection {
        let (number, (incoming, from_browser)) = (self.last_channel.fetch_add(1, Relaxed) + 1, unbounded_channel());
        let mut user = Identity { front: Front::Dashboard, program: None, ..client.clone() };
        (user.settings.readonly, user.settings.allow_pattern) = (false, Vec::new());
        if let Some(channels) = self.channels.lock().as_mut() {
            channels.insert(number, Channel { incoming, user });
        }
        let project = client.project.file_name().unwrap_or(client.project.as_os_str()).to_string_lossy();
        let name =
            client.settings.namespace.as_ref().map_or(project.to_string(), |name| format!("{name} in {project}"));
        self.send(0, json!({ "type": "open", "channel": number, "name": name }));

        let link = self.clone();
        let connection = Connection::over_channel(from_browser, move |message| link.send(number, message));
        let (link, watched) = (self.clone(), connection.clone());
        tokio::spawn(async move {
            watched.closed().await;
            if let Some(channels) = link.channels.lock().as_mut() {
                channels.remove(&number);
            }
            link.send(0, json!({ "type": "close", "channel": number }));
        });
        connection
    }

    /// Returns when the socket has ended.
    pub(super) async fn carry(self: &Arc<Self>, socket: &mut Texts, mut outgoing: UnboundedReceiver<String>) {
        loop {
            let carried = tokio::select! {
                heard = socket.receive() => heard.map(|text| self.receive(&text)),
                Some(text) = outgoing.recv() => socket.send(text).await,
                () = tokio::time::sleep(SILENCE) => None,
            };
            if carried.is_none() {
                return;
            }
        }
    }

    /// Ends every namespace's connection.
    pub(super) fn end(&self) {
        self.channels.lock().take();
    }

    fn send(&self, channel: u64, message: impl std::fmt::Display) {
        let _ = self.outgoing.send(format!("{channel} {message}"));
    }

    fn with_channel<T>(&self, number: u64, read: impl FnOnce(&Channel) -> T) -> Option<T> {
        self.channels.lock().as_ref()?.get(&number).map(read)
    }

    fn receive(self: &Arc<Self>, text: &str) {
        match text.split_once(' ').and_then(|(number, message)| Some((number.parse::<u64>().ok()?, message))) {
            Some((0, message)) => match serde_json::from_str(message) {
                Ok(Said::Status { enabled_tabs, opens_tabs }) => {
                    let mut status = self.status.lock();
                    (status.enabled_tabs, status.opens_tabs) = (enabled_tabs, opens_tabs);
                }
                Ok(Said::Call(call)) => self.call(call),
                Err(error) => tracing::warn!("unreadable message from the extension: {:?}", error.classify()),
            },
            Some((number, message)) => {
                self.with_channel(number, |channel| channel.incoming.send(message.into()).is_ok());
            }
            None => tracing::warn!("a message from the extension names no channel"),
        }
    }

    fn call(self: &Arc<Self>, call: PopupCall) {
        let id = call.id;
        let running = match (self.with_channel(call.channel, |channel| channel.user.clone()), self.operate.get()) {
            _ if !POPUP_OPERATIONS.contains(&call.tool.as_str()) => {
                Err(Error::new(Code::Denied, "the extension may only list and switch rules, and start a pick"))
            }
            (Some(user), Some(operate)) => {
                let mut client = Client::new(user);
                client.state_key = POPUP_STATE_KEY;
                Ok(operate(client, call))
            }
            _ => Err(Error::new(Code::NotFound, "that namespace has left the browser")),
        };
        let link = self.clone();
        tokio::spawn(async move {
            let output = match running {
                Ok(running) => running.await,
                Err(error) => json!({ "error": error }).to_string(),
            };
            link.send(0, json!({ "type": "output", "id": id, "output": output }));
        });
    }
}
