//! `tapline extension`. It is a command and not an operation, so that no agent can ask for the pairing code.

mod files;

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};
use serde::Deserialize;
use serde_json::json;
use tapline_engine::{EXTENSION_ID, ExtensionStatus};
use tapline_model::{Code, Error, Result};

use crate::cli::print;
use crate::session::Session;
use crate::settings::Resolved;

#[derive(Deserialize)]
struct Status {
    problems: Vec<Error>,
    extension: Option<ExtensionStatus>,
}

pub fn command(command: Command) -> Command {
    let help = "Write the package that a store takes to this new file, and do nothing else";
    command.arg(Arg::new("zip").long("zip").value_name("PATH").value_parser(value_parser!(PathBuf)).help(help))
}

pub async fn run(mut resolved: Resolved, own: &ArgMatches, as_json: bool) -> Result<()> {
    if let Some(path) = own.get_one::<PathBuf>("zip") {
        files::zip(path)?;
        print(&if as_json { json!({ "path": path }).to_string() } else { format!("wrote {}", path.display()) });
        return Ok(());
    }
    let port = resolved.identity.settings.extension_port;
    let (folder, code) = (resolved.home.folder("extension")?, format!("{port}-{}", resolved.home.token("extension")?));
    files::unpack(&folder, port)?;

    // Asking opens the port, so the extension can tell at once whether the code is right.
    resolved.identity.settings.browser.extension = Some(true);
    let session = Session::new(resolved);
    let status = session.ask::<Status>("status", json!({})).await;
    session.close().await;
    let Status { problems, extension } = status?;
    let is_obstacle = |problem: &Error| matches!(problem.code, Code::PortBusy | Code::InvalidSettings | Code::Daemon);
    if let Some(obstacle) = problems.into_iter().find(is_obstacle) {
        return Err(obstacle);
    }

    let (version, connected) = (env!("CARGO_PKG_VERSION"), extension.is_some());
    if as_json {
        let told = json!({
            "path": folder, "id": EXTENSION_ID, "version": version, "port": port, "code": code, "connected": connected,
        });
        print(&told.to_string());
        return Ok(());
    }
    print(&format!(
        "unpacked the extension {version}

1. Open chrome://extensions, switch on Developer mode, choose Load unpacked, and pick
     {}
   If it is loaded already, press its reload button.
2. Paste this pairing code into its options. Keep it from agents.
     {code}
3. Enable a tab in its popup.
4. Run tapline with --extension, as in `tapline mcp --extension` or `tapline tabs --extension`.
",
        folder.display()
    ));
    print(&extension.map_or(format!("waiting for it on port {port}"), |status| format!("extension: {status}")));
    Ok(())
}
