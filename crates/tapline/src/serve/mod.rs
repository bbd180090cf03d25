//! `tapline serve`: a mock server alone in the foreground, with no daemon and no database.

mod flags;

use std::sync::{Arc, LazyLock};

use clap::ArgMatches;
pub use flags::command;
use serde_json::json;
use tapline_engine::{Home, ServedFile};
use tapline_model::text::{count, inline};
use tapline_model::{Address, Exchange, Message, Result, Seq};
use tapline_net::tls::Trust;
use tapline_net::{Log, Machine, Upstream};
use tapline_rules::{Plan, Request};
use tapline_wiremock::{MockServer, ServerHost};

use crate::cli::print;

struct Alone {
    rules: Arc<ServedFile>,
    is_verbose: bool,
    upstream: LazyLock<Upstream>,
}

/// Prints a line for each request.
struct Verbose;

pub async fn run(matches: &ArgMatches, json: bool) -> Result<()> {
    crate::log_to_stderr();
    let options = flags::options(matches)?;
    let (root, rules) = (options.root.clone(), ServedFile::watch(&options.root)?);
    let own_rules = rules.rules().rules().len();
    // WireMock checks no certificate when it proxies, and its users' test environments count on that.
    let upstream = LazyLock::new((|| Upstream::new(Trust::anyone())) as fn() -> Upstream);
    let server =
        MockServer::start(options, Arc::new(Alone { rules, is_verbose: flags::is_verbose(matches), upstream }))?;
    let (MockServer { url, https_url, .. }, mappings) = (&server, server.mappings());
    if json {
        print(&json!({ "url": url, "https_url": https_url, "mappings": mappings, "rules": own_rules }).to_string());
    } else {
        let urls = url.iter().chain(https_url).cloned().collect::<Vec<_>>().join(" and ");
        let (mappings, rules) = (count(mappings, "mapping"), count(own_rules, "rule"));
        print(&format!("serving {mappings} and {rules} from {} at {urls}", root.display()));
    }
    server.warnings().iter().for_each(|warning| eprintln!("! {warning}"));
    tokio::select! {
        () = server.ended() => {}
        () = crate::platform::interrupted() => server.stop().await,
    }
    Ok(())
}

/// Its clients mostly run on the same machine, and with a worker on every core they and it keep displacing each other.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    crate::platform::allow_many_connections();
    let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1));
    tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()
}

/// Asked for only when a certificate is needed, so that the server also runs where there is no home folder.
fn home() -> Result<Home> {
    Ok(crate::settings::places()?.0)
}

impl ServerHost for Alone {
    fn plan(&self, request: &Request) -> Option<Plan> {
        Some(self.rules.rules()).filter(|set| !set.rules().is_empty())?.plan(request, &Machine)
    }

    fn is_quick(&self, request: &Request) -> bool {
        self.rules.rules().is_quick(request)
    }

    fn log(&self) -> Option<Arc<dyn Log>> {
        self.is_verbose.then(|| Arc::new(Verbose) as Arc<dyn Log>)
    }

    fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    fn authority(&self) -> Result<String> {
        home()?.authority_pem()
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

impl Log for Verbose {
    fn begin(&self, _: &mut Exchange) -> Option<Seq> {
        Some(0)
    }

    /// No query, header or body is printed, since any of them may hold a secret.
    fn revise(&self, _: Seq, exchange: Exchange) {
        let Some(ended) = exchange.ended else { return };
        let outcome = match (&exchange.failure, &exchange.response) {
            (Some(failure), _) => failure.text.clone(),
            (None, response) => response.as_ref().map_or(0, |response| response.status).to_string(),
        };
        let mapping = exchange.response.as_ref().and_then(|response| response.headers.get("matched-stub-id"));
        let by = exchange
            .rule
            .map(|rule| format!(" by {rule}"))
            .or(mapping.map(|id| format!(" by {id}")))
            .unwrap_or_default();
        let path = inline(Address::of(&exchange.url).raw_path, 200);
        print(&format!("{} {path} {outcome}{by}, {} ms", exchange.method, ended - exchange.started));
    }

    fn message(&self, _: Message) {}
}
