//! The mock server. A request goes to `/__admin`, or else to the [`ServerHost`]'s rules, the mappings and the files in
//! `__files`, in that order. Mappings, journal and settings are this server's own.

mod admin;
mod answer;
mod disk;
mod draft;
mod finish;
mod jetty;
mod journal;
mod logged;
mod miss;
mod options;
mod overlaps;
mod pool;
mod proxy;
mod recording;
mod settings;
mod stubs;
mod webhook;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tapline_model::{Error, Result, Source};
use tapline_net::{Call, Handler, Listener, Reply};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::disk::Disk;
use self::journal::Journal;
pub use self::options::{Chunking, Keeping, Options, ServerHost, Templating};
use self::stubs::Stubs;

/// The release of WireMock whose behaviour this is. Clients read it from `/__admin/version`.
pub const WIREMOCK_VERSION: &str = "3.13.2";
const MOST_BODY_BYTES: usize = 64 << 20;
/// Proxied requests and webhooks at once. It ends the loop of a server that calls itself.
const MOST_OUTGOING: usize = 4096;
/// The answer to `POST /__admin/shutdown` must leave before its connection is closed.
const LAST_ANSWER: Duration = Duration::from_millis(100);

/// Dropping it stops the server.
pub struct MockServer {
    pub url: Option<String>,
    pub https_url: Option<String>,
    server: Arc<Server>,
    /// Cancelled once the ports are free.
    ended: CancellationToken,
}

pub(crate) struct Server {
    options: Options,
    owner: Arc<dyn ServerHost>,
    disk: Arc<Disk>,
    stubs: RwLock<Stubs>,
    journal: Journal,
    settings: RwLock<settings::Settings>,
    recorder: Mutex<recording::Recorder>,
    /// The request patterns that `record_mappings` has written.
    written: Mutex<HashSet<String>>,
    outgoing: Arc<Semaphore>,
    started: Instant,
    shutdown: CancellationToken,
    stop: CancellationToken,
}

impl MockServer {
    /// Reads the root folder, and listens. A broken mapping file is an error.
    pub fn start(options: Options, owner: Arc<dyn ServerHost>) -> Result<Self> {
        let listen = |port| Listener::bind(options.address, port);
        let plain = options.port.map(listen).transpose()?;
        let secure = options.https.clone().map(|(port, tls)| Ok::<_, Error>((listen(port)?, tls))).transpose()?;
        let server = Arc::new(Server {
            disk: Arc::new(Disk::new(&options, owner.clone())),
            journal: Journal::new(options.journal),
            stubs: RwLock::default(),
            settings: RwLock::default(),
            recorder: Mutex::default(),
            written: Mutex::default(),
            outgoing: Arc::new(Semaphore::new(MOST_OUTGOING)),
            started: Instant::now(),
            shutdown: CancellationToken::new(),
            stop: CancellationToken::new(),
            options,
            owner,
        });
        server.load()?;
        server.options.proxy_all.iter().try_for_each(|url| server.proxy_all(url))?;
        let plain = plain.map(|listener| listener.serve(server.clone(), None));
        let secure = secure.map(|(listener, tls)| listener.serve(server.clone(), Some(tls)));
        let (url, https_url) =
            (plain.as_ref().map(|port| port.url("http")), secure.as_ref().map(|port| port.url("https")));
        let (shutdown, stop, ended) = (server.shutdown.clone(), server.stop.clone(), CancellationToken::new());
        let when_ended = ended.clone().drop_guard();
        tokio::spawn(async move {
            if stop.run_until_cancelled(shutdown.cancelled()).await.is_some() {
                tokio::time::sleep(LAST_ANSWER).await;
                stop.cancel();
            }
            for port in plain.into_iter().chain(secure) {
                port.stop().await;
            }
            drop(when_ended);
        });
        Ok(Self { url, https_url, server, ended })
    }

    pub fn mappings(&self) -> usize {
        self.server.stubs.read().len()
    }

    /// The mappings that will not answer as they do in WireMock, a line for each.
    pub fn warnings(&self) -> Vec<String> {
        overlaps::warnings(&self.server.stubs.read(), &self.server.options.root)
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Resolves when it has stopped, which a client can ask for through `/__admin/shutdown`.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Once it returns, the ports are free.
    pub async fn stop(&self) {
        self.server.stop.cancel();
        self.ended().await;
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.server.stop.cancel();
    }
}

impl Handler for Server {
    const READS_EVERY_BODY: bool = true;

    async fn handle(self: Arc<Self>, call: Call) -> Reply {
        if self.is_quick(&call) { self.serve(call).await } else { pool::run(Box::pin(self.serve(call))).await }
    }
}

impl Server {
    /// Whether the connection's own thread can see to it. The admin API has threads of its own.
    fn is_quick(&self, call: &Call) -> bool {
        let (request, view) = (call.request(Source::Server), || self.stubs.read().view());
        call.headers.get("content-encoding").is_none()
            && (is_for_admin(call) || (self.owner.is_quick(&request) && view().rules.is_quick(&request)))
    }

    async fn serve(self: Arc<Self>, mut call: Call) -> Reply {
        let refusal = match call.read_body(MOST_BODY_BYTES).await {
            Ok(Some(_)) => None,
            Ok(None) => Some((413, "the request's body is larger than 64 MiB")),
            Err(_) => Some((400, "the request's body broke off")),
        };
        if let Some((status, why)) = refusal {
            return tapline_net::respond(&call, tapline_rules::Response::text(status, why), Default::default()).await;
        }
        // To WireMock, an empty query is none.
        if call.url.find('?') == Some(call.url.len() - 1) {
            call.url.pop();
        }
        // Boxed, so that its size is not that of every mocked request's future.
        if is_for_admin(&call) { Box::pin(admin::serve(self, call)).await } else { self.answer(call).await }
    }
}

fn is_for_admin(call: &Call) -> bool {
    call.target().strip_prefix("/__admin").is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
}
