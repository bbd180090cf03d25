//! Starting a browser, and explaining why one did not start.

mod confined;
pub(crate) mod known;
mod lent;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

pub use known::find_executable;
pub use lent::Lent;
use parking_lot::Mutex;
use tapline_cdp::Connection;
use tapline_model::text::inline;
use tapline_model::{Code, Error, Result};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

/// How long a browser gets to exit by itself, which is when it saves its profile.
const GRACE: Duration = Duration::from_secs(3);
const LINES_KEPT: usize = 8;
/// `CHROME_RESULT_CODE_PROFILE_IN_USE`, and the codes for having handed over to the process that holds the profile.
const PROFILE_IN_USE: [i32; 3] = [0, 21, 24];

const FLAGS: &[&str] = &[
    // No connection that the user did not ask for.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-default-apps",
    "--disable-component-extensions-with-background-pages",
    "--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying",
    // A page must behave the same whether or not its window is in front.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    // Nothing that waits for a person.
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--disable-search-engine-choice-screen",
    "--disable-prompt-on-repost",
    "--password-store=basic",
    "--use-mock-keychain",
    // Containers give /dev/shm 64 MB, which a large page exhausts.
    "--disable-dev-shm-usage",
    "--window-size=1280,860",
];

/// Everything that distinguishes one launched browser from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    pub executable: PathBuf,
    pub headless: bool,
    pub flags: Vec<String>,
    pub proxy: Option<String>,
    pub ignore_certificate_errors: bool,
    /// The browser's whole environment.
    pub variables: BTreeMap<String, String>,
}

pub(crate) struct Process {
    child: Child,
    output: Arc<Mutex<VecDeque<String>>>,
    reading: JoinHandle<()>,
    tether: system::Tether,
}

impl Launch {
    /// The same browser, with no way to the network but through this SOCKS proxy.
    pub fn only_through(mut self, proxy: String) -> Self {
        // WebRTC and QUIC would send UDP past it, and the prefetcher would look names up.
        let closed = [
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--disable-quic",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        self.flags.retain(|flag| !flag.starts_with("--proxy-") && flag != "--no-proxy-server");
        self.flags.extend(closed.map(str::to_owned));
        Self { proxy: Some(proxy), ..self }
    }

    pub(crate) async fn start(&self, profile: &Path) -> Result<(Process, Option<Connection>)> {
        // A page that comes back from this cache makes no request, and runs none of its start-up.
        self.start_with("--disable-back-forward-cache", profile).await
    }

    async fn start_with(&self, flag: &str, profile: &Path) -> Result<(Process, Option<Connection>)> {
        let mut command = Command::new(&self.executable);
        command.args(self.arguments(profile)).arg(flag).env_clear().envs(&self.variables);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        let (mut child, tether, connection) = system::spawn(command, profile).await.map_err(|error| {
            Error::new(Code::NoBrowser, format!("cannot run {}: {error}", self.executable.display()))
                .hint(confined::way_out(&self.executable).unwrap_or(OTHER_BROWSER))
        })?;

        let output = Arc::<Mutex<VecDeque<String>>>::default();
        let (kept, stderr) = (output.clone(), child.stderr.take().expect("stderr is piped"));
        let reading = tokio::spawn(async move {
            let mut lines = BufReader::new(stderr).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await {
                let mut kept = kept.lock();
                kept.push_back(inline(String::from_utf8_lossy(&line).trim(), 300));
                if kept.len() > LINES_KEPT {
                    kept.pop_front();
                }
            }
        });
        Ok((Process { child, output, reading, tether }, connection))
    }

    fn arguments(&self, profile: &Path) -> Vec<String> {
        let mut arguments: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
        arguments.push(format!("--user-data-dir={}", profile.display()));
        arguments.extend(self.headless.then(|| "--headless".into()));
        arguments.extend(system::is_root().then(|| "--no-sandbox".into()));
        arguments.extend(self.ignore_certificate_errors.then(|| "--ignore-certificate-errors".into()));
        if let Some(proxy) = &self.proxy {
            // The browser would otherwise go around the proxy for localhost, which is where apps in development are.
            arguments.extend([format!("--proxy-server={proxy}"), "--proxy-bypass-list=<-loopback>".into()]);
        }
        for flag in &self.flags {
            // Of two such flags the browser reads only the last.
            let ours = arguments.iter_mut().find(|ours| ours.starts_with("--disable-features="));
            match (flag.strip_prefix("--disable-features="), ours) {
                (Some(features), Some(ours)) => *ours = format!("{ours},{features}"),
                _ => arguments.push(flag.clone()),
            }
        }
        arguments
    }

    /// Ends a browser that never answered, and reports what it printed with the likely fix.
    pub(crate) async fn explain_failure(&self, mut process: Process, keeps_profile: bool) -> Error {
        let status = process.end(Duration::from_secs(1)).await;
        let _ = timeout(Duration::from_secs(1), &mut process.reading).await;
        let how = status.map_or("did not answer".into(), |status| format!("ended at once ({status})"));
        let output: String = process.output.lock().iter().map(|line| format!("\n{line}")).collect();
        let in_use = status.and_then(|status| status.code()).is_some_and(|code| PROFILE_IN_USE.contains(&code));
        let hint = if let Some(way_out) = confined::way_out(&self.executable) {
            way_out
        } else if keeps_profile && in_use {
            "another browser may be using this profile: close it, or choose another --profile"
        } else if !self.headless {
            "if there is no display to open a window on, pass --headless or set TAPLINE_HEADLESS=1"
        } else if status.is_some_and(|status| status.code().is_none()) && !system::is_root() {
            "where the browser's sandbox cannot work, as in some containers, pass --browser-flag=--no-sandbox"
        } else {
            OTHER_BROWSER
        };
        Error::new(Code::NoBrowser, format!("{} {how}{output}", self.executable.display())).hint(hint)
    }
}

const OTHER_BROWSER: &str =
    "check that it is a Chromium-based browser that starts from a terminal, or name another with --browser";

impl Process {
    pub(crate) fn id(&self) -> Option<u32> {
        self.child.id()
    }

    pub(crate) async fn stop(mut self) {
        self.end(GRACE).await;
    }

    /// Waits for the browser to exit, then ends whatever is left of it. `None` if it had to be killed.
    async fn end(&mut self, grace: Duration) -> Option<std::process::ExitStatus> {
        let status = timeout(grace, self.child.wait()).await.ok().and_then(Result::ok);
        self.tether.cut();
        let _ = self.child.wait().await;
        status
    }
}
