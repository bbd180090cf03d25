//! Finding the daemon, starting one, and stopping it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tapline_engine::{Home, ProxyStatus};
use tapline_model::{Code, Context, Error, Result};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::protocol::{self, Greeting, Reader, ToClient, ToDaemon, Writer};
use crate::platform;

const GREETING: Duration = Duration::from_secs(5);
/// Long enough for a daemon that is shutting down to let go of the lock.
const STARTING: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(4);
const LOG_BYTES: u64 = 1 << 20;
const WITHOUT: &str = "--no-daemon works without it";

struct Met {
    reader: Reader,
    writer: Writer,
    /// Absent if it is stuck.
    greeting: Option<Greeting>,
    process_id: Option<u32>,
}

/// `None` if no daemon is listening, or it is on its way out.
async fn meet(home: &Home) -> Result<Option<Met>> {
    let Some((stream, process_id)) = platform::connect(home).await.map_err(|error| error.hint(WITHOUT))? else {
        return Ok(None);
    };
    let (mut reader, writer) = protocol::split(stream);
    Ok(match timeout(GREETING, reader.next::<Greeting>()).await {
        Ok(Ok(Some(greeting))) => {
            Some(Met { reader, writer, process_id: process_id.or(Some(greeting.process_id)), greeting: Some(greeting) })
        }
        Ok(_) => None,
        Err(_) => Some(Met { reader, writer, greeting: None, process_id }),
    })
}

pub fn not_answering() -> Error {
    Error::new(Code::Daemon, "the daemon does not answer")
        .hint("`tapline stop` ends it, and the next call starts another")
}

/// A connection to a daemon of this build, if one is running.
pub(super) async fn running(home: &Home) -> Result<Option<(Reader, Writer)>> {
    let is_ours = |met: &Met| met.greeting.as_ref().is_some_and(|greeting| greeting.build == protocol::build());
    Ok(meet(home).await?.filter(is_ours).map(|met| (met.reader, met.writer)))
}

/// A connection to a daemon of this build, which is started if need be.
pub(super) async fn reach(home: &Home) -> Result<(Reader, Writer)> {
    let (began, build, mut started) = (Instant::now(), protocol::build(), None::<Started>);
    while began.elapsed() < STARTING {
        match meet(home).await? {
            Some(Met { greeting: None, .. }) => return Err(not_answering()),
            Some(Met { reader, writer, greeting: Some(greeting), .. }) if greeting.build == build => {
                return Ok((reader, writer));
            }
            Some(other) => {
                let theirs = other.greeting.as_ref().map(|greeting| greeting.build.clone()).unwrap_or_default();
                if other.stop(true).await?.is_none() {
                    let message = format!("a daemon of tapline {theirs} is serving other clients, and this is {build}");
                    return Err(Error::new(Code::Daemon, message)
                        .hint("`tapline stop` ends it and its tabs; rules and the timeline are kept"));
                }
                eprintln!("tapline: replaced the daemon of tapline {theirs}, whose tabs are closed");
            }
            None if started.as_mut().map(Started::is_running).transpose()? == Some(true) => sleep(POLL).await,
            None => {
                // One that has ended well found the lock taken, by a daemon that is starting or stopping.
                if started.is_some() {
                    sleep(POLL * 10).await;
                }
                started = Some(Started::spawn(home)?);
            }
        }
    }
    Err(Error::new(Code::Daemon, format!("the daemon did not start within {} s", STARTING.as_secs())).hint(WITHOUT))
}

/// The proxies that ended with it, or `None` if there was no daemon to stop.
pub async fn stop(home: &Home) -> Result<Option<Vec<ProxyStatus>>> {
    let Some(daemon) = meet(home).await? else { return Ok(None) };
    // A daemon of another build may not know the question.
    if daemon.greeting.as_ref().is_some_and(|greeting| greeting.build == protocol::build()) {
        daemon.writer.send(&ToDaemon::Proxies).or_code(Code::Daemon, "cannot ask the daemon for its proxies")?;
    }
    daemon.stop(false).await
}

impl Met {
    /// `None` if it stays. Otherwise the proxies that it told of before it went.
    async fn stop(mut self, unless_in_use: bool) -> Result<Option<Vec<ProxyStatus>>> {
        self.writer.send(&ToDaemon::Stop { unless_in_use }).or_code(Code::Daemon, "cannot ask the daemon to stop")?;
        let patience = if self.greeting.is_some() { STARTING } else { Duration::ZERO };
        let mut proxies = Vec::new();
        let has_gone = async {
            while let Ok(Some(message)) = self.reader.next().await {
                let ToClient::Proxies(running) = message else { return false };
                proxies = running;
            }
            true
        };
        match timeout(patience, has_gone).await {
            Ok(has_gone) => Ok(has_gone.then_some(proxies)),
            Err(_) => {
                platform::kill(
                    self.process_id
                        .ok_or_else(|| Error::new(Code::Daemon, "the daemon is stuck, and its process is unknown"))?,
                )?;
                let _ = timeout(GREETING, self.reader.next::<ToClient>()).await;
                Ok(Some(proxies))
            }
        }
    }
}

struct Started {
    child: Child,
    /// Read from where this daemon began to write.
    log: File,
}

impl Started {
    /// The daemon gets none of this process's handles: a caller that reads our output to its end would wait for it.
    fn spawn(home: &Home) -> Result<Self> {
        let path = home.folder("run")?.join("daemon.log");
        let spawn = || {
            // Windows does not let a file be cut through a handle that appends.
            if path.metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
                File::create(&path)?;
            }
            let output = File::options().create(true).append(true).open(&path)?;
            let mut log = File::open(&path)?;
            log.seek(SeekFrom::End(0))?;
            let mut command = Command::new(platform::own_program()?);
            command.arg("daemon").env("TAPLINE_HOME", home.path()).current_dir(home.path());
            // They would stand in for the system's roots, for every client.
            command.env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR");
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(output);
            std::io::Result::Ok(Self { child: platform::spawn_detached(&mut command)?, log })
        };
        spawn()
            .or_code(Code::Daemon, format_args!("cannot start the daemon, with its log at {}", path.display()))
            .map_err(|error| error.hint(WITHOUT))
    }

    fn is_running(&mut self) -> Result<bool> {
        match self.child.try_wait().or_code(Code::Daemon, "cannot watch the daemon start")? {
            Some(status) if !status.success() => {
                let mut said = String::new();
                let _ = self.log.read_to_string(&mut said);
                Err(Error::new(Code::Daemon, format!("the daemon did not start ({status})\n{}", said.trim()))
                    .hint(WITHOUT))
            }
            status => Ok(status.is_none()),
        }
    }
}

pub async fn is_running(home: &Home) -> bool {
    meet(home).await.is_ok_and(|met| met.is_some())
}
