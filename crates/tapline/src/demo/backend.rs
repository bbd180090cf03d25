//! The demo's backend, which runs as a program of its own under `exec`. Like most, it tells its client nothing of why
//! it failed.

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// The file as a panic names it, and its text.
pub(super) const SOURCE: (&str, &str) = (file!(), include_str!("backend.rs"));

pub(super) async fn serve() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let app = Router::new()
        .route("/", get(Html(include_str!("account.html"))))
        .route("/renew.js", get(([(CONTENT_TYPE, "text/javascript")], include_str!("renew.js"))))
        .route("/api/renew", post(answer));
    axum::serve(listener, app).await
}

async fn answer(order: String) -> impl IntoResponse {
    let (status, body) =
        match tokio::spawn(async move { renew(&serde_json::from_str(&order).unwrap_or_default()) }).await {
            Ok(plan) => (StatusCode::OK, plan),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, json!({ "error": "Internal Server Error" })),
        };
    (status, [(CONTENT_TYPE, "application/json")], body.to_string())
}

/// The bug: the page sends a term such as "12 months".
fn renew(order: &Value) -> Value {
    let term = order["term"].as_str().unwrap_or_default();
    let months: u32 = term.parse().unwrap();
    json!({ "plan": { "name": "Team", "months": months } })
}
