//! Naming the program behind a connection from this machine. Traffic never waits for it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use listeners::{Process, Protocol};
use parking_lot::Mutex;
use tapline_model::Headers;

use crate::Peer;

/// A look reads every process's sockets. Between two there is a rest this many times as long as the last one took, so
/// that a storm of connections costs little, and most of it goes by what its requests say.
const REST: u32 = 10;

/// When the next look may begin.
static NEXT_LOOK: Mutex<Option<Instant>> = Mutex::new(None);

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
    let began = Instant::now();
    {
        let mut next = NEXT_LOOK.lock();
        if !is_local || next.is_some_and(|next| began < next) {
            return;
        }
        *next = Some(began + Duration::from_secs(60));
    }
    let port = peer.via().map_or(peer.address.port(), |via| via.client_port);
    let program = peer.program.clone();
    tokio::task::spawn_blocking(move || {
        if let Some(process) = owner_of(port) {
            // The name is its main thread's, which Node, for one, calls `MainThread`.
            let file = std::path::Path::new(&process.path).file_name().and_then(|name| name.to_str());
            let name = file.map_or(&*process.name, |name| name.trim_end_matches(" (deleted)").trim_end_matches(".exe"));
            let _ = program.0.set(name.to_owned());
        }
        *NEXT_LOOK.lock() = Some(Instant::now() + began.elapsed() * REST);
    });
}

/// For a connection that has no name yet, and may be over before it has: `curl/8.5` is curl. A browser's agent proves
/// nothing, since a development server passes it on.
pub(crate) fn by_agent(headers: &Headers) -> Option<String> {
    let product = headers.get("user-agent")?.split(['/', ' ', '-']).next()?.to_lowercase();
    (!product.is_empty() && product.len() <= 40 && product != "mozilla").then_some(product)
}

/// Connections to different places can share a local port. The quick look takes the first, which may be a closed one
/// that nobody owns, or one of tapline's own.
fn owner_of(port: u16) -> Option<Process> {
    let is_ours = |process: &Process| process.pid == std::process::id();
    let first = listeners::get_process_by_port(port, Protocol::TCP).ok();
    first.filter(|process| !is_ours(process)).or_else(|| {
        let sockets = listeners::get_all().ok()?.into_iter();
        let on_port = sockets.filter(|one| one.protocol == Protocol::TCP && one.socket.port() == port);
        on_port.map(|one| one.process).min_by_key(is_ours)
    })
}
