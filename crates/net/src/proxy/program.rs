//! Naming the program behind a connection from this machine.

use std::time::{Duration, Instant};

use listeners::{Process, Protocol};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::Peer;

/// A look reads every process's sockets, so under a storm of connections most go unnamed.
const LOOKS_A_SECOND: u32 = 30;
const PATIENCE: Duration = Duration::from_millis(250);

static LOOKS: Mutex<Option<(Instant, u32)>> = Mutex::new(None);
/// A look outlasts our patience on a machine with many sockets, and each would keep a thread.
static LOOKING: Semaphore = Semaphore::const_new(4);

/// Asked before the connection is served, since a program such as curl is gone as soon as it has its answer.
pub(super) async fn behind(peer: &Peer) -> Option<String> {
    let is_local = peer.address.ip().to_canonical().is_loopback() || peer.address.ip() == peer.local.ip();
    if !is_local || !may_look() {
        return None;
    }
    let port = peer.address.port();
    let look = async {
        let turn = LOOKING.acquire().await.ok()?;
        tokio::task::spawn_blocking(move || (owner_of(port), turn).0).await.ok()?
    };
    let process = tokio::time::timeout(PATIENCE, look).await.ok()??;
    // The name is its main thread's, which Node, for one, calls `MainThread`.
    let file = std::path::Path::new(&process.path).file_name().and_then(|name| name.to_str());
    Some(
        file.map_or(process.name.as_str(), |name| name.trim_end_matches(" (deleted)").trim_end_matches(".exe"))
            .to_owned(),
    )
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

fn may_look() -> bool {
    let mut looks = LOOKS.lock();
    looks.take_if(|(since, _)| since.elapsed() >= Duration::from_secs(1));
    let (_, count) = looks.get_or_insert((Instant::now(), 0));
    *count += 1;
    *count <= LOOKS_A_SECOND
}
