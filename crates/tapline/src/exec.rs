//! Running a program behind the proxy.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::Command;

use clap::{Arg, ArgMatches};
use serde::Deserialize;
use serde_json::json;
use tapline_model::Result;

use crate::session::Session;
use crate::settings::Resolved;

#[derive(Deserialize)]
struct Variables {
    set: BTreeMap<String, String>,
    append: BTreeMap<String, String>,
}

pub fn command(command: clap::Command) -> clap::Command {
    let words = Arg::new("command").value_name("COMMAND").required(true).num_args(1..).trailing_var_arg(true);
    command.arg(words.value_parser(clap::value_parser!(OsString)).help("The program and its arguments, after --"))
}

/// Ends this process as the program ends.
pub async fn run(resolved: Resolved, matches: &ArgMatches) -> Result<()> {
    let session = Session::new(resolved);
    let Variables { set, append } = session.ask("proxy_env", json!({})).await?;
    let mut words = matches.get_many::<OsString>("command").into_iter().flatten();
    let mut command = Command::new(words.next().expect("clap requires one"));
    command.args(words).envs(set);
    for (name, value) in append {
        let before = std::env::var(&name).map(|before| before + " ").unwrap_or_default();
        command.env(name, before + &value);
    }
    let program = command.get_program().to_owned();
    let code = start(command, session.resolved.no_daemon).await.unwrap_or_else(|error| {
        eprintln!("! cannot run {}: {error}", program.display());
        // As a shell has them.
        if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
    });
    session.close().await;
    std::process::exit(code)
}

/// With a daemon to run the proxy, the program takes this process's place, and so its signals.
#[cfg(unix)]
async fn start(mut command: Command, must_stay: bool) -> std::io::Result<i32> {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use rustix::process::{Pid, Signal, kill_process};
    use tokio::signal::unix::{SignalKind, signal};

    if !must_stay {
        return Err(command.exec());
    }
    let passed = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];
    let heard =
        passed.iter().map(|kind| signal(SignalKind::from_raw(kind.as_raw()))).collect::<std::io::Result<Vec<_>>>()?;
    let mut child = tokio::process::Command::from(command).spawn()?;
    let id = child.id().and_then(|id| Pid::from_raw(id as i32));
    let mut passing = tokio::task::JoinSet::new();
    for (mut heard, kind) in heard.into_iter().zip(passed) {
        passing.spawn(async move {
            while let Some((id, ())) = id.zip(heard.recv().await) {
                let _ = kill_process(id, kind);
            }
        });
    }
    let status = child.wait().await?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

/// The console sends Ctrl-C to the program too, so this process only has to outlast it.
#[cfg(windows)]
async fn start(command: Command, _: bool) -> std::io::Result<i32> {
    let _listening = tokio::signal::windows::ctrl_c()?;
    Ok(tokio::process::Command::from(command).status().await?.code().unwrap_or(1))
}
