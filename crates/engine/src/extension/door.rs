//! The port at which the extension knocks: who is let in, and why nobody is.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};
use tapline_net::{Call, Guard, Handler, Refusal, Reply, Texts};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::link::Link;
use super::{EXTENSION_ID, Operate, pairing};
use crate::Home;

/// The extension tries every two seconds, so by then one that is running has come.
const GRACE: Duration = Duration::from_secs(5);
const HANDSHAKE: Duration = Duration::from_secs(10);
/// How long a refusal explains an absence. An extension that is still there is refused again within it.
const REMEMBERED: Duration = Duration::from_secs(15);
/// A file in the home folder, there once an extension has been let in.
const PAIRED: &str = "extension-paired";

pub(super) struct Door {
    home: Home,
    port: u16,
    operate: Arc<OnceLock<Operate>>,
    ids: Mutex<HashSet<String>>,
    state: watch::Sender<State>,
}

#[derive(Clone)]
enum State {
    Empty { since: Instant },
    TurnedAway { at: Instant, why: Error },
    Linked(Arc<Link>),
}

fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|letter| (b'a'..=b'p').contains(&letter))
}

impl Door {
    pub(super) fn new(home: Home, port: u16, operate: Arc<OnceLock<Operate>>) -> Self {
        let (ids, state) = (HashSet::from([EXTENSION_ID.to_owned()]), State::Empty { since: Instant::now() });
        Self { home, port, operate, ids: Mutex::new(ids), state: watch::Sender::new(state) }
    }

    pub(super) fn admit(&self, ids: &[String]) -> Result<()> {
        if let Some(wrong) = ids.iter().find(|id| !is_id(id)) {
            return Err(Error::new(Code::InvalidSettings, format!("extension_id {} is no id", quote(wrong, 60)))
                .hint("it has 32 letters from a to p, and chrome://extensions shows it"));
        }
        self.ids.lock().extend(ids.iter().cloned());
        Ok(())
    }

    /// An extension that has been here before is given a moment to come back.
    pub(super) async fn link(&self) -> Result<Arc<Link>> {
        let (was_paired, mut states) = (self.home.path().join(PAIRED).exists(), self.state.subscribe());
        let now = states.borrow().clone();
        if let (State::Empty { since }, true) = (now, was_paired) {
            let knocked = states.wait_for(|state| !matches!(state, State::Empty { .. }));
            let _ = timeout_at(since + GRACE, knocked).await.map(drop);
        }
        let (now, port) = (states.borrow().clone(), self.port);
        match now {
            State::Linked(link) => Ok(link),
            State::TurnedAway { at, why } if at.elapsed() < REMEMBERED => Err(why),
            _ if was_paired => {
                Err(Error::new(Code::NoBrowser, format!("the extension is not connected to port {port}")).hint(
                    "the user can start the browser that has it; `tapline extension` tells how to load and pair it",
                ))
            }
            _ => Err(Error::new(Code::NoBrowser, "the extension is not loaded, or was never paired")
                .hint("the user can run `tapline extension`, which tells how to do both")),
        }
    }

    fn turn_away(&self, why: Error) {
        self.state.send_modify(|state| {
            if !matches!(state, State::Linked(_)) {
                *state = State::TurnedAway { at: Instant::now(), why };
            }
        });
    }

    fn check(&self, call: &Call) -> Result<(), Refusal> {
        Guard { port: self.port, token: String::new() }.check_host(call.header_map())?;
        let id = call.headers.get("origin").and_then(|origin| origin.strip_prefix("chrome-extension://"));
        let id = id.filter(|id| is_id(id)).ok_or(Refusal::Origin)?;
        if self.ids.lock().contains(id) {
            return Ok(());
        }
        self.turn_away(
            Error::new(Code::NoBrowser, format!("an extension with the unknown id {id} was refused"))
                .hint("if that is tapline's, from a store, the user can name it with --extension-id"),
        );
        Err(Refusal::Origin)
    }

    async fn attend(self: Arc<Self>, mut socket: Texts) {
        let Ok(Some(met)) = timeout(HANDSHAKE, pairing::meet(&mut socket, &self.home, self.port)).await else { return };
        let admitted = met.and_then(|pairing::Met { status, proof }| {
            let (link, outgoing) = Link::new(status, self.operate.clone());
            let is_first = self.state.send_if_modified(|state| {
                let is_free = !matches!(state, State::Linked(_));
                if is_free {
                    *state = State::Linked(link.clone());
                }
                is_free
            });
            is_first.then_some((link, outgoing, proof)).ok_or_else(|| {
                Error::new(Code::Conflict, "another browser or profile is connected")
                    .hint("close that one, or unpair its extension")
            })
        });
        match admitted {
            Ok((link, outgoing, proof)) => {
                // It only makes a later message more exact.
                let _ = std::fs::write(self.home.path().join(PAIRED), "");
                socket.send(json!({ "proof": proof }).to_string()).await;
                link.carry(&mut socket, outgoing).await;
                self.state.send_replace(State::Empty { since: Instant::now() });
                link.end();
            }
            Err(why) => {
                self.turn_away(why.clone());
                socket.send(json!({ "refused": why }).to_string()).await;
                socket.close().await;
            }
        }
    }
}

impl Handler for Door {
    async fn handle(self: Arc<Self>, call: Call) -> Reply {
        match self.check(&call) {
            Ok(()) => Reply::texts(&call, move |socket| self.attend(socket)),
            Err(refusal) => Reply::plain(refusal.status(), refusal.reason()),
        }
    }
}
