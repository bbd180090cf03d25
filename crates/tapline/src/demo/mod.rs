//! `tapline demo`: the main job, performed for real on a small app with a bug.

mod backend;

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_engine::{Front, Home, Identity};
use tapline_model::{Call, Code, Context, Error, Result};
use tapline_ops::{Outcome, Request, spell};
use tapline_process::{ProcessStatus, Setup};

use crate::cli::{self, print};
use crate::exec::Watched;
use crate::session::Session;
use crate::settings::Resolved;

/// With this set, `tapline demo` is the demo's backend.
const BACKEND_VARIABLE: &str = "TAPLINE_DEMO_BACKEND";
const STARTS_WITHIN: Duration = Duration::from_secs(20);

pub async fn run(resolved: Resolved) -> Result<()> {
    if std::env::var_os(BACKEND_VARIABLE).is_some() {
        return backend::serve().await.or_code(Code::Internal, "the demo's backend");
    }
    let folder = tempfile::tempdir().or_code(Code::Storage, "cannot make a temporary folder")?;
    let (home, project) = (Home::at(folder.path().join("home")), folder.path().join("project"));
    write_source(&project).or_code(Code::Storage, "cannot write the demo's source")?;
    let identity = Identity { project: project.clone(), working_directory: project, ..resolved.identity };
    let session = Arc::new(Session::new(Resolved { home, identity, no_daemon: true, ..resolved }));

    let mut command = Command::new(std::env::current_exe().or_code(Code::Internal, "cannot find this program")?);
    command.arg("demo").env(BACKEND_VARIABLE, "1").env("RUST_BACKTRACE", "0").stdin(Stdio::null());
    let backend = Watched::start(&session, Setup { command, is_quiet: true }, None).await?;
    let backend = backend.or_code(Code::Internal, "cannot start the demo's backend")?;
    print("# The app's backend is running under `tapline exec`.\n");
    let performed = async {
        let port = tokio::time::timeout(STARTS_WITHIN, port(&session))
            .await
            .or_code(Code::Timeout, "the demo's backend")??;
        perform(&session, format!("http://127.0.0.1:{port}/")).await
    };
    let performed = performed.await;
    drop(backend);
    session.close().await;
    performed
}

/// So that its line can be quoted, as that of any project's file is.
fn write_source(project: &Path) -> std::io::Result<()> {
    let (name, text) = backend::SOURCE;
    // A build from a registry names its files in full, and those are not ours to write.
    let path = project.join(if Path::new(name).is_relative() { name } else { "backend.rs" });
    std::fs::create_dir_all(path.parent().unwrap_or(project))?;
    std::fs::write(path, text)
}

async fn port(session: &Session) -> Result<u16> {
    #[derive(Deserialize)]
    struct Listed {
        processes: Vec<ProcessStatus>,
    }
    loop {
        let Listed { processes } = session.ask("processes", json!({})).await?;
        if let Some(port) = processes.iter().find_map(|process| process.ports.first()) {
            return Ok(*port);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

async fn perform(session: &Session, url: String) -> Result<()> {
    let renew = json!({ "target": r#"button "Renew""# });
    let answer = r#"{"plan":{"name":"Team","months":12}}"#;
    let steps: [(&str, &str, Value); 5] = [
        ("Open the app.", "navigate", json!({ "url": url })),
        ("The server only says 500. The click's own reply has its line.", "click", renew.clone()),
        (
            "Answer the request as the backend should.",
            "mock",
            json!({ "url": "/api/renew", "method": "POST", "body": answer }),
        ),
        ("The same click now works.", "click", renew),
        ("The rule counts its hits.", "rules", json!({})),
    ];
    for (remark, tool, args) in steps {
        print(&format!("# {remark}\n$ {}", spell(&Front::Cli, &Call { tool: tool.into(), args: args.clone() })));
        let reply = cli::call(session, Request::new(tool, args, false)).await?;
        print(&(reply.whole_text() + "\n"));
        if reply.outcome != Outcome::Done {
            return Err(Error::new(Code::Cancelled, format!("the demo stopped, because {tool} failed")));
        }
    }
    Ok(())
}
