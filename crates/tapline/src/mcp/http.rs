//! Streamable HTTP, on loopback. Every client that has the token works under this process's settings.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::IntoResponse;
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use tapline_engine::Home;
use tapline_model::{Code, Context, Result};
use tapline_net::{Guard, Listener};

use super::{Server, batches};
use crate::cli::print;

/// How long a session lasts with no request and no open stream. Its tabs go with it.
const IDLE: Duration = Duration::from_secs(8 * 3600);
const MOST_BYTES: usize = 64 << 20;

pub(super) async fn serve(
    home: &Home,
    port: u16,
    json: bool,
    connect: impl Fn() -> Server + Send + Sync + 'static,
) -> Result<()> {
    let listener = Listener::bind(Ipv4Addr::LOCALHOST.into(), port)?;
    let guard = Guard { port: listener.address().port(), token: home.token("mcp")? };
    let (url, token) = (format!("http://{}/mcp", listener.address()), &guard.token);
    print(&match json {
        true => json!({ "url": url, "token": token }).to_string(),
        false => format!("MCP at {url}\nsend the header Authorization: Bearer {token}"),
    });

    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE);
    // The size is checked below, where a batch is taken apart. The SDK's own limit would be lower.
    let config = StreamableHttpServerConfig::default().with_max_request_body_bytes(MOST_BYTES);
    let service = StreamableHttpService::new(move || Ok(connect()), Arc::new(sessions), config);
    let answer = async move |request: Request| {
        if let Err(refusal) = guard.admit(request.uri(), request.headers()) {
            return (refusal.status(), [(WWW_AUTHENTICATE, "Bearer")], refusal.reason()).into_response();
        }
        let (head, body) = request.into_parts();
        let Ok(body) = axum::body::to_bytes(body, MOST_BYTES).await else {
            let most = MOST_BYTES >> 20;
            return (StatusCode::PAYLOAD_TOO_LARGE, format!("a message may have {most} MiB")).into_response();
        };
        batches::over_http(head, body, |request| {
            let service = service.clone();
            async move { service.handle(request).await.into_response() }
        })
        .await
    };
    let routes = Router::new().route("/mcp", any(answer));
    axum::serve(listener.into_socket(), routes).await.or_code(Code::Internal, "serving MCP")
}
