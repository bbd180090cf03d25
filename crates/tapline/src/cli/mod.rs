//! The command line: running the chosen command, and printing its reply.

mod chosen;
mod command;
mod generated;
mod stdin;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

pub use chosen::Chosen;
pub use command::command;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use tapline_engine::{Front, Progress};
use tapline_model::{Code, Error, Result};
use tapline_ops::{Outcome, Reply, Request, definition, stranded};
use tokio::sync::watch;

use crate::session::Session;
use crate::{daemon, demo, machine, mcp, serve, settings};

pub async fn run(name: &str, chosen: &Chosen<'_>) -> ExitCode {
    let json = chosen.wants_json();
    let outcome = dispatch(name, chosen, json).await.unwrap_or_else(|error| {
        let reply = Reply::of_error(&Front::Cli, error, json);
        // There, stdout belongs to the protocol or to another program.
        if matches!(name, "mcp" | "daemon" | "exec") {
            eprintln!("{}", reply.text)
        } else {
            print(&reply.text)
        }
        reply.outcome
    });
    match outcome {
        Outcome::Done => ExitCode::SUCCESS,
        Outcome::Failed | Outcome::Error => ExitCode::FAILURE,
        Outcome::Misused => ExitCode::from(2),
    }
}

/// For a command line that asks for help, or does not parse. A program that asked for JSON still gets it.
pub fn exit_with(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().any(|word| word == "--json") {
        print(&Reply::of_error(&Front::Cli, Error::invalid(cause(error)).hint("see --help"), true).text);
        std::process::exit(error.exit_code());
    }
    error.exit()
}

/// Without the usage that follows it.
pub fn cause(error: &clap::Error) -> String {
    error.to_string().split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

async fn dispatch(name: &str, chosen: &Chosen<'_>, json: bool) -> Result<Outcome> {
    let mut outcome = Outcome::Done;
    match name {
        "daemon" => daemon::serve(settings::places()?.0).await?,
        "mcp" => mcp::serve(settings::resolve_for_agent(chosen)?, chosen.own().get_one("http").copied(), json).await?,
        "setup" => crate::setup::run(&settings::resolve(chosen)?.identity, chosen.own(), json)?,
        "skill" => crate::skills::install(&settings::resolve(chosen)?.identity, chosen.own(), json)?,
        "serve" => serve::run(chosen.own(), json).await?,
        "exec" => crate::exec::run(settings::resolve(chosen)?, chosen.own()).await?,
        "ca" | "system_proxy" => {
            let (session, own) = (Session::new(settings::resolve(chosen)?), chosen.own());
            let home = &session.resolved.home;
            let said = match own.get_one::<String>("verb").map_or("", String::as_str) {
                "on" => machine::proxy::on(&session).await?,
                "off" => machine::proxy::off(home)?,
                "path" => home.authority()?.1.display().to_string(),
                verb => machine::authority::change(home, verb == "install", own.get_flag("browsers"))?,
            };
            print(&if json { json!({ "result": said }).to_string() } else { said });
        }
        "extension" => crate::extension::run(settings::resolve(chosen)?, chosen.own(), json).await?,
        "dashboard" => crate::dashboard::run(settings::resolve(chosen)?, chosen.own(), json).await?,
        "prove" => {
            let args = chosen.arguments(definition(name)?);
            outcome = crate::prove::run(settings::resolve(chosen)?, args, chosen.own(), json).await?;
        }
        "demo" => demo::run(settings::resolve(chosen)?).await?,
        "reference" => print(reference().trim_end()),
        "completions" => {
            let script = generated::completions(*chosen.own().get_one("shell").expect("clap requires it"));
            print(&if json { json!({ "script": script }).to_string() } else { script });
        }
        "man" => {
            let folder: &PathBuf = chosen.own().get_one("folder").expect("clap requires it");
            generated::write_man_pages(folder)?;
            let said = format!("wrote the man pages into {}", folder.display());
            print(&if json { json!({ "folder": folder.to_string_lossy() }).to_string() } else { said });
        }
        "stop" => {
            let proxies = daemon::stop(&settings::places()?.0).await?;
            match (proxies.is_some(), json) {
                (stopped, true) => print(&json!({ "stopped": stopped }).to_string()),
                (true, _) => print("stopped the daemon"),
                (false, _) => print("no daemon was running"),
            }
            proxies.iter().flatten().filter_map(stranded).for_each(|warning| eprintln!("! {warning}"));
        }
        tool => {
            let request = Request::new(tool, stdin::filled(tool, chosen.arguments(definition(tool)?))?, json);
            let session = Session::new(settings::resolve(chosen)?);
            let reply = call(&session, request).await;
            session.close().await;
            let reply = reply?;
            print(&reply.text);
            reply.notices.iter().for_each(|notices| if json { eprintln!("{notices}") } else { print(notices) });
            outcome = reply.outcome;
        }
    }
    if matches!(name, "stop" | "proxy_stop") {
        machine::proxy::remind(&settings::places()?.0);
    }
    Ok(outcome)
}

/// Shows a progress bar when stderr is a terminal and the operation reports any.
pub async fn call(session: &Session, request: Request) -> Result<Reply> {
    let (progress, mut heard) = watch::channel(Progress::default());
    let mut bar = None;
    let show = async {
        while heard.changed().await.is_ok() {
            let Progress { done, total, message } = heard.borrow_and_update().clone();
            let style =
                || ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed} {msg}").expect("a valid template");
            let bar = bar.get_or_insert_with(|| ProgressBar::new(total).with_style(style()));
            bar.set_length(total);
            bar.set_position(done);
            bar.set_message(message);
        }
        std::future::pending().await
    };
    let mut questions = session.questions.subscribe();
    let announce = async {
        while questions.changed().await.is_ok() {
            for asked in questions.borrow_and_update().iter() {
                eprintln!(
                    "waiting for approval: answer in the dashboard, or with `tapline approval answer {} once`",
                    asked.id
                );
            }
        }
        std::future::pending().await
    };
    let reply = tokio::select! {
        never = announce => never,
        reply = session.call(request, progress) => Ok(reply),
        () = crate::platform::interrupted() => Err(Error::new(Code::Cancelled, "interrupted")),
        never = show => never,
    };
    bar.iter().for_each(ProgressBar::finish_and_clear);
    reply
}

/// A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

fn reference() -> String {
    tapline_ops::reference() + &settings::reference()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_reference_is_current() {
        let committed = include_str!("../../../../docs/operations.md").replace("\r\n", "\n");
        assert!(super::reference() == committed, "docs/operations.md is out of date; run `cargo xtask docs`");
    }
}
