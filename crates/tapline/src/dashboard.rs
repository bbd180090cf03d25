//! `tapline dashboard`. It is no operation, so that its token can never reach an MCP client.

use clap::{Arg, ArgAction, ArgMatches};
use serde_json::json;
use tapline_model::{Code, Error, Result};

use crate::cli::print;
use crate::daemon;
use crate::settings::Resolved;

pub fn command(command: clap::Command) -> clap::Command {
    command.arg(Arg::new("no-open").long("no-open").action(ArgAction::SetTrue).help("Only print its URL"))
}

pub async fn run(resolved: Resolved, matches: &ArgMatches, json: bool) -> Result<()> {
    if resolved.no_daemon {
        let error = Error::new(Code::InvalidSettings, "the dashboard needs the daemon, which serves it");
        return Err(error.hint("leave out --no-daemon"));
    }
    let url = daemon::dashboard(&resolved.home, &resolved.identity).await?;
    print(&if json { json!({ "url": url }).to_string() } else { url.clone() });
    if !json
        && !matches.get_flag("no-open")
        && resolved.identity.has_display()
        && let Err(error) = open::that_detached(&url)
    {
        eprintln!("! cannot open a browser, so open that URL yourself: {error}");
    }
    Ok(())
}
