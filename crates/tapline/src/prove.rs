//! What the command line adds to `prove`: it runs the app meanwhile, or answers as Claude Code's Stop hook.

use std::process::Stdio;
use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_engine::{Client, Front};
use tapline_model::{Code, Context, Error, Result};
use tapline_ops::{Outcome, Reply, Request};
use tapline_process::{Setup, checked_paths, end_tree};
use tapline_proof::prove::Change;
use tapline_sources::Project;

use crate::cli::{call, print};
use crate::daemon;
use crate::exec::Watched;
use crate::session::Session;
use crate::settings::Resolved;

const STARTS_WITHIN_SECONDS: u32 = 120;

pub fn command(command: Command) -> Command {
    let start = Arg::new("start").long("start").value_name("COMMAND");
    let hook = Arg::new("stop-hook").long("stop-hook").action(ArgAction::SetTrue);
    command
        .arg(start.help("A shell command that runs the app, under exec, until the proof is done"))
        .arg(hook.help("Answer as Claude Code's Stop hook, which `setup claude-code --prove-on-stop` installs"))
}

pub async fn run(resolved: Resolved, mut args: Value, given: &ArgMatches, json: bool) -> Result<Outcome> {
    let start = given.get_one::<String>("start");
    if given.get_flag("stop-hook") {
        args["if_changed"] = true.into();
        return answer_hook(resolved, args, start).await.map(|()| Outcome::Done);
    }
    let reply = prove(resolved, args, start, json).await?;
    print(&reply.text);
    Ok(reply.outcome)
}

async fn prove(mut resolved: Resolved, mut args: Value, start: Option<&String>, json: bool) -> Result<Reply> {
    if start.is_some() {
        // A daemon is needed only for the cases and rules that an earlier one has stored.
        resolved.no_daemon |=
            !resolved.home.path().join("state.db").exists() && !daemon::is_running(&resolved.home).await;
        args.as_object_mut().map(|args| args.entry("wait_seconds").or_insert(STARTS_WITHIN_SECONDS.into()));
    }
    let session = Arc::new(Session::new(resolved));
    let base = args["base"].as_str().map(str::to_owned);
    let request = Request::new("prove", args, json);
    let reply = match start {
        Some(line) => with_app(&session, line, base.as_deref(), request).await,
        None => call(&session, request).await,
    };
    session.close().await;
    reply
}

async fn with_app(session: &Arc<Session>, line: &str, base: Option<&str>, request: Request) -> Result<Reply> {
    let mut command = tapline_engine::shell(line);
    command.stdin(Stdio::null());
    let identity = &session.resolved.identity;
    // If git cannot tell the change, the proof will say why.
    let change = Change::read(&Client::new(identity.clone()), base, &[]).await;
    let lines = change.map(|change| checked_paths(&Project::new(&identity.project), &change.checked_lines()));
    let app = Watched::start(session, Setup { command, is_quiet: true }, Some(lines.unwrap_or_default())).await?;
    let app = app.or_code(Code::NotFound, "cannot run the start command")?;
    let (pid, mut ending) = (app.pid(), std::pin::pin!(app.wait()));
    let mut proving = std::pin::pin!(call(session, request));
    tokio::select! {
        reply = &mut proving => {
            if let Some(pid) = pid {
                end_tree(pid).await;
            }
            let _ = ending.await;
            reply
        }
        ended = &mut ending => {
            let (ended, _) = ended?;
            for pid in ended.survivors {
                end_tree(pid).await;
            }
            let output = call(session, Request::new("logs", json!({ "limit": 20 }), false)).await?.text;
            let message = format!("the start command ended before the proof did ({})\n{output}", ended.status);
            Err(Error::new(Code::Unreachable, message).hint("it must keep running, in the foreground"))
        }
    }
}

/// It holds the agent back at most once in a turn, and once for one state of the code.
async fn answer_hook(resolved: Resolved, args: Value, start: Option<&String>) -> Result<()> {
    #[derive(Deserialize)]
    struct Stop {
        #[serde(default)]
        stop_hook_active: bool,
    }
    // Exit code 2 would hold the agent back, so nothing here is a usage error.
    let stop: Stop = serde_json::from_reader(std::io::stdin()).or_code(Code::Internal, "the hook's input")?;
    let has_flows = args.get("path").is_some() || resolved.identity.project.join("tapline").is_dir();
    if stop.stop_hook_active || !(has_flows || daemon::is_running(&resolved.home).await) {
        return Ok(());
    }
    let reply =
        prove(resolved, args, start, false).await.unwrap_or_else(|error| Reply::of_error(&Front::Cli, error, false));
    match reply.outcome {
        Outcome::Failed => {
            print(&json!({ "decision": "block", "reason": format!("tapline prove:\n{}", reply.text) }).to_string());
        }
        Outcome::Error | Outcome::Misused if has_flows => {
            print(&json!({ "systemMessage": format!("tapline prove: {}", reply.text) }).to_string());
        }
        _ => {}
    }
    Ok(())
}
