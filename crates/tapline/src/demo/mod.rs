//! `tapline demo`: the main job, performed for real on a small app with a bug.

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::{get, post};
use serde_json::{Value, json};
use tapline_engine::{Front, Home};
use tapline_model::{Call, Code, Context, Error, Result};
use tapline_ops::{Outcome, Request, spell};
use tokio::net::TcpListener;

use crate::cli::{self, print};
use crate::session::Session;
use crate::settings::Resolved;

pub async fn run(resolved: Resolved) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await.or_code(Code::Internal, "cannot start the demo's app")?;
    let address = listener.local_addr().or_code(Code::Internal, "cannot start the demo's app")?;
    tokio::spawn(axum::serve(listener, app()).into_future());
    let home = tempfile::tempdir().or_code(Code::Storage, "cannot make a temporary folder")?;
    let session = Session::new(Resolved { home: Home::at(home.path()), no_daemon: true, ..resolved });
    let performed = perform(&session, format!("http://{address}/")).await;
    session.close().await;
    performed
}

fn app() -> Router {
    let failure = r#"{"error":"billing refused the renewal","code":"invoice_open"}"#;
    Router::new()
        .route("/", get(Html(include_str!("account.html"))))
        .route("/renew.js", get(([(CONTENT_TYPE, "text/javascript")], include_str!("renew.js"))))
        .route("/api/renew", post((StatusCode::INTERNAL_SERVER_ERROR, [(CONTENT_TYPE, "application/json")], failure)))
}

async fn perform(session: &Session, url: String) -> Result<()> {
    let renew = json!({ "target": r#"button "Renew""# });
    let answer = r#"{"plan":{"name":"Team","months":12}}"#;
    let steps: [(&str, &str, Value); 5] = [
        ("Open the app.", "navigate", json!({ "url": url })),
        ("Renewing fails, and the click's own reply says why.", "click", renew.clone()),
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
