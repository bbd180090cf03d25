//! A browser from a Selenium Grid, or any WebDriver server. WebDriver only starts and ends it; the rest is DevTools.

use std::time::Duration;

use serde_json::{Value, json};
use tapline_cdp::Connection;
use tapline_model::Result;
use tapline_model::text::inline;

use tokio_util::task::AbortOnDropHandle;

use super::Server;

/// As long as a Grid keeps a request in its queue by default.
const QUEUE: Duration = Duration::from_secs(300);
/// A Grid ends a session after 300 s with no WebDriver command, whatever goes over its DevTools socket.
const ASK_EVERY: Duration = Duration::from_secs(60);
const ENDING: Duration = Duration::from_secs(10);

/// What to ask a Grid for.
#[derive(Clone, Debug)]
pub struct Wishes {
    pub edge: bool,
    pub flags: Vec<String>,
}

pub(crate) struct GridSession {
    server: Server,
    id: String,
    _keeping_alive: AbortOnDropHandle<()>,
}

impl GridSession {
    pub(super) async fn start(server: Server, wishes: &Wishes) -> Result<(Connection, Self)> {
        let (name, options) =
            if wishes.edge { ("MicrosoftEdge", "ms:edgeOptions") } else { ("chrome", "goog:chromeOptions") };
        let wanted = json!({ "browserName": name, options: { "args": wishes.flags } });
        let request = json!({ "capabilities": { "alwaysMatch": wanted } });
        let (status, answer) = server.ask("POST", "session", Some(request), QUEUE).await?;
        let Some(id) = answer["value"]["sessionId"].as_str() else {
            let said = answer["value"]["message"].as_str().unwrap_or("it is no WebDriver server");
            return Err(server.failure(format!("no session ({status}): {}", inline(said, 300))));
        };
        let keeping_alive = tokio::spawn(keep_alive(server.clone(), format!("session/{id}/timeouts")));
        let session = Self { server, id: id.to_owned(), _keeping_alive: AbortOnDropHandle::new(keeping_alive) };
        match session.connect(&answer["value"]["capabilities"], options).await {
            Ok(connection) => Ok((connection, session)),
            Err(error) => {
                session.end().await;
                Err(error)
            }
        }
    }

    async fn connect(&self, granted: &Value, options: &str) -> Result<Connection> {
        let server = &self.server;
        match (granted["se:cdp"].as_str(), granted[options]["debuggerAddress"].as_str()) {
            (Some(socket), _) => server.leading_to(&server.elsewhere(socket)?).socket().await,
            // That address is on the driver's own loopback.
            (None, Some(address)) if server.is_local() => server.elsewhere(address)?.devtools().await,
            _ => Err(server
                .failure("its session offers no DevTools socket (se:cdp)")
                .hint("use Selenium Grid 4 with Chrome or Edge")),
        }
    }

    pub(crate) async fn end(self) {
        if let Err(error) = self.server.ask("DELETE", &format!("session/{}", self.id), None, ENDING).await {
            tracing::warn!("the Grid's session is left to time out: {error}");
        }
    }
}

async fn keep_alive(server: Server, path: String) {
    loop {
        tokio::time::sleep(ASK_EVERY).await;
        let _ = server.ask("GET", &path, None, ENDING).await;
    }
}
