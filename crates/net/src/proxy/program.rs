//! Naming the program behind a connection from this machine. Traffic never waits for it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

use listeners::{Process, Protocol};
use tapline_model::Headers;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::Peer;

/// A look reads every process's sockets. After one there is a rest this many times as long as it took, so that a storm
/// of connections costs little.
const REST: u32 = 10;

static LAST_LOOK: Mutex<Option<Look>> = Mutex::const_new(None);

/// One look names all the connections that were open when it began.
struct Look {
    began: Instant,
    rests_until: Instant,
    by_port: HashMap<u16, String>,
}

/// The program's name, once it is known.
#[derive(Clone, Default)]
pub(crate) struct Program(Arc<OnceLock<String>>);

impl Program {
    pub(crate) fn get(&self) -> Option<&str> {
        self.0.get().map(String::as_str)
    }
}

/// Takes the name from the preface, or starts to look for it.
pub(super) fn name(peer: &Peer) {
    let preface = peer.preface.as_deref();
    if let Some(name) = preface.and_then(|preface| preface.program.clone()) {
        let _ = peer.program.0.set(name);
        return;
    }
    let is_local = peer.address.ip().to_canonical().is_loopback() || peer.address.ip() == peer.local.ip();
    if is_local {
        let port = peer.via().map_or(peer.address.port(), |via| via.client_port);
        tokio::spawn(find(port, Instant::now(), Arc::downgrade(&peer.program.0)));
    }
}

async fn find(port: u16, opened: Instant, name: Weak<OnceLock<String>>) {
    let mut last = LAST_LOOK.lock().await;
    if last.as_ref().is_none_or(|look| look.began < opened) {
        if let Some(look) = last.as_ref().filter(|_| name.strong_count() > 0) {
            tokio::time::sleep_until(look.rests_until).await;
        }
        if name.strong_count() == 0 {
            return;
        }
        let began = Instant::now();
        let by_port = tokio::task::spawn_blocking(owners).await.unwrap_or_default();
        *last = Some(Look { began, rests_until: Instant::now() + began.elapsed() * REST, by_port });
    }
    if let Some((name, found)) = name.upgrade().zip(last.as_ref().and_then(|look| look.by_port.get(&port))) {
        let _ = name.set(found.clone());
    }
}

/// For a connection that has no name yet, and may be over before it has: `curl/8.5` is curl. A browser's agent proves
/// nothing, since a development server passes it on.
pub(crate) fn by_agent(headers: &Headers) -> Option<String> {
    let product = headers.get("user-agent")?.split(['/', ' ', '-']).next()?.to_lowercase();
    (!product.is_empty() && product.len() <= 40 && product != "mozilla").then_some(product)
}

/// Connections to different places can share a local port, and one of them may be tapline's own.
fn owners() -> HashMap<u16, String> {
    let sockets = listeners::get_all().unwrap_or_default().into_iter();
    let others = sockets.filter(|one| one.protocol == Protocol::TCP && one.process.pid != std::process::id());
    others.map(|one| (one.socket.port(), name_of(&one.process))).collect()
}

/// Its own name is its main thread's, which Node, for one, calls `MainThread`.
fn name_of(process: &Process) -> String {
    let file = std::path::Path::new(&process.path).file_name().and_then(|name| name.to_str());
    file.map_or(&*process.name, |name| name.trim_end_matches(" (deleted)").trim_end_matches(".exe")).to_owned()
}
