//! The dashboard: one page for each namespace, on a loopback port of its own, which calls operations as the user.
//!
//! The page is the modules under `web/`. This crate serves them, and knows no single operation.

mod page;
mod routes;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapline_engine::{Client, Engine, Front, Identity};
use tapline_model::{Code, Context, Result};
use tapline_net::Guard;
use tapline_net::dashboard::PATH;
use tokio::net::TcpListener;

/// A page that reloads is away for a moment.
const RELOAD: Duration = Duration::from_secs(2);

/// Those of one engine. Each is served until the process ends.
pub struct Dashboards {
    engine: Arc<Engine>,
    boards: tokio::sync::Mutex<HashMap<String, Arc<Board>>>,
}

struct Board {
    engine: Arc<Engine>,
    /// With the settings of the latest `tapline dashboard`.
    client: Mutex<Arc<Client>>,
    guard: Guard,
    /// When a connected page was last written to.
    seen: Mutex<Option<Instant>>,
}

impl Dashboards {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, boards: Default::default() }
    }

    /// Serves the dashboard of this client's namespace, if need be, and gives its URL. The token is in the fragment,
    /// which a browser sends nowhere.
    pub async fn open(&self, identity: &Identity) -> Result<String> {
        let client = Arc::new(Client::new(Identity { front: Front::Dashboard, ..identity.clone() }));
        self.engine.namespace(&client).await?;
        let (mut boards, key) = (self.boards.lock().await, client.namespace_key());
        let board = match boards.get(&key) {
            Some(board) => board.clone(),
            None => self.serve(client.clone()).await?,
        };
        *board.client.lock() = client;
        let Guard { port, token } = &boards.entry(key).or_insert(board).guard;
        Ok(format!("http://127.0.0.1:{port}{PATH}#token={token}"))
    }

    async fn serve(&self, client: Arc<Client>) -> Result<Arc<Board>> {
        let doing = "cannot serve the dashboard";
        let listener = TcpListener::bind("127.0.0.1:0").await.or_code(Code::Daemon, doing)?;
        let port = listener.local_addr().or_code(Code::Daemon, doing)?.port();
        // It ends with the port, since a page that is left open would hand it to whoever listens there next.
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).or_code(Code::Internal, "the system gives no random bytes")?;
        let guard = Guard { port, token: format!("{:032x}", u128::from_le_bytes(secret)) };
        self.engine.reserve_for_dashboard(port).await;
        let board = Arc::new(Board { engine: self.engine.clone(), client: client.into(), guard, seen: None.into() });
        tokio::spawn(axum::serve(listener, routes::of(board.clone())).into_future());
        Ok(board)
    }

    /// Whether any page is connected.
    pub async fn are_watched(&self) -> bool {
        let is_recent = |seen: Instant| seen.elapsed() < routes::BEAT + RELOAD;
        self.boards.lock().await.values().any(|board| board.seen.lock().is_some_and(is_recent))
    }
}

impl Board {
    fn client(&self) -> Arc<Client> {
        self.client.lock().clone()
    }
}
