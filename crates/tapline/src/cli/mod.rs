//! The command line: running the chosen command, and printing its reply.

mod chosen;
mod command;

use std::io::Write;
use std::process::ExitCode;

pub use chosen::Chosen;
pub use command::command;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use tapline_engine::{Front, Progress};
use tapline_model::{Code, Error, Result};
use tapline_ops::{Outcome, Reply, Request, definition};
use tokio::sync::watch;

use crate::session::Session;
use crate::{daemon, demo, mcp, serve, settings};

pub async fn run(name: &str, chosen: &Chosen<'_>) -> ExitCode {
    let json = chosen.wants_json();
    let outcome = dispatch(name, chosen, json).await.unwrap_or_else(|error| {
        let reply = Reply::of_error(&Front::Cli, error, json);
        // An MCP client takes all of stdout for the protocol.
        if matches!(name, "mcp" | "daemon") {
            eprintln!("{}", reply.text)
        } else {
            print(&reply.text)
        }
        reply.outcome
    });
    match outcome {
        Outcome::Done => ExitCode::SUCCESS,
        Outcome::Failed => ExitCode::FAILURE,
        Outcome::Misused => ExitCode::from(2),
    }
}

/// For a command line that asks for help, or does not parse. A program that asked for JSON still gets it.
pub fn exit_with(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().any(|word| word == "--json") {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        print(&Reply::of_error(&Front::Cli, Error::invalid(cause).hint("see --help"), true).text);
        std::process::exit(error.exit_code());
    }
    error.exit()
}

async fn dispatch(name: &str, chosen: &Chosen<'_>, json: bool) -> Result<Outcome> {
    match name {
        "daemon" => daemon::serve(settings::places()?.0).await?,
        "mcp" => mcp::serve(settings::resolve(chosen)?).await?,
        "serve" => serve::run(chosen.own(), json).await?,
        "demo" => demo::run(settings::resolve(chosen)?).await?,
        "reference" => print(reference().trim_end()),
        "stop" => match (daemon::stop(&settings::places()?.0).await?, json) {
            (stopped, true) => print(&json!({ "stopped": stopped }).to_string()),
            (true, _) => print("stopped the daemon"),
            (false, _) => print("no daemon was running"),
        },
        tool => {
            let request =
                Request { tool: tool.to_owned(), args: chosen.arguments(definition(tool)?), json, unreachable: None };
            let session = Session::new(settings::resolve(chosen)?);
            let reply = call(&session, request).await;
            session.close().await;
            let reply = reply?;
            print(&reply.text);
            reply.notices.iter().for_each(|notices| if json { eprintln!("{notices}") } else { print(notices) });
            return Ok(reply.outcome);
        }
    }
    Ok(Outcome::Done)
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
    let reply = tokio::select! {
        reply = session.call(request, progress) => Ok(reply),
        () = crate::interrupted() => Err(Error::new(Code::Cancelled, "interrupted")),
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
