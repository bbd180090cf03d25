//! For processes that the program left running, as `server &` or a build daemon does. They have `exec`'s port for their
//! proxy, so a copy of `exec` goes on serving it until they have ended.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tapline_model::{Code, Context, Result};

use super::link::Link;
use crate::session::Session;

/// The ids of those processes. The copy has the same arguments, and the socket as its input.
const VARIABLE: &str = "TAPLINE_LINGER_FOR";
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub(super) fn start(socket: std::net::TcpListener, survivors: &[u32]) {
    let (false, Ok(program)) = (survivors.is_empty(), std::env::current_exe()) else { return };
    let pids: Vec<_> = survivors.iter().map(u32::to_string).collect();
    let mut command = Command::new(program);
    command.args(std::env::args_os().skip(1)).env(VARIABLE, pids.join(",")).process_group(0);
    let _ = command.stdin(OwnedFd::from(socket)).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

pub(super) fn asked_for() -> Option<Vec<u32>> {
    Some(std::env::var(VARIABLE).ok()?.split(',').filter_map(|pid| pid.parse().ok()).collect())
}

pub(super) async fn serve(session: Arc<Session>, pids: &[u32]) -> Result<()> {
    let socket = std::io::stdin().as_fd().try_clone_to_owned().or_code(Code::Internal, "cannot take over the port")?;
    let has_daemon = !session.resolved.no_daemon;
    let attachment = if has_daemon { session.attach().await.ok().flatten() } else { None };
    let (front, _serving) = super::front(&session, &socket.into(), "program".into(), None)?;
    let (mut link, (_nothing, batches)) = (Link::new(session, front, None), tokio::sync::mpsc::unbounded_channel());
    if let Some(attachment) = attachment {
        link.take_up(attachment);
    }
    if has_daemon {
        tokio::spawn(link.run(batches));
    }
    while tapline_process::are_running(pids) {
        tokio::time::sleep(LOOK_EVERY).await;
    }
    Ok(())
}
