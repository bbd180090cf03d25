//! On Windows the browser listens on a free loopback port, inside a job object that ends it when tapline ends.

use std::io;
use std::path::Path;
use std::time::Duration;

use tapline_cdp::Connection;
use tokio::process::{Child, Command};
use win32job::{ExtendedLimitInfo, Job};

use crate::attach::{Access, Server, read_port_file};

pub(super) struct Tether(Option<Job>);

impl Tether {
    pub(super) fn cut(&mut self) {
        drop(self.0.take());
    }
}

pub(super) fn is_root() -> bool {
    false
}

pub(super) async fn spawn(mut command: Command, profile: &Path) -> io::Result<(Child, Tether, Option<Connection>)> {
    // A kept profile still holds the port of its last run.
    let _ = std::fs::remove_file(profile.join("DevToolsActivePort"));
    let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
    let job = job.map_err(io::Error::other)?;
    // Otherwise the browser may start itself again and end: from an administrator's shell, or under a compatibility layer.
    command.args(["--do-not-de-elevate", "--edge-skip-compat-layer-relaunch"]);
    let mut child = command.arg("--remote-debugging-port=0").spawn()?;
    if let Some(handle) = child.raw_handle() {
        job.assign_process(handle as isize).map_err(io::Error::other)?;
    }
    let mut connection = None;
    for _ in 0..600 {
        if let Ok(url) = read_port_file(profile) {
            connection = async { Server::at(&url, &Access::default())?.socket().await }.await.ok();
        }
        if connection.is_some() || child.try_wait()?.is_some() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok((child, Tether(Some(job)), connection))
}
