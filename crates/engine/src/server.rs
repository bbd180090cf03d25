//! A namespace's mock servers. Each serves the namespace's rules before its own mappings, writes to the timeline, and
//! keeps the rights of the client that started it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tapline_model::{Code, Context, Error, Result};
use tapline_net::{Log, Upstream};
use tapline_rules::{Plan, Request};
use tapline_wiremock::{Keeping, MockServer, Options, ServerHost, Templating};
use tempfile::TempDir;

use crate::{Client, Files, Home, Recorder};

const MOST_SERVERS: usize = 32;

pub struct Servers {
    recorder: Arc<Recorder>,
    running: Mutex<Vec<Arc<Server>>>,
}

#[derive(Clone, PartialEq)]
pub struct ServerSetup {
    pub address: IpAddr,
    pub port: u16,
    pub https_port: Option<u16>,
    /// Without one, the server has a folder of its own for as long as it runs.
    pub root: Option<PathBuf>,
    pub templates_all: bool,
    pub cors: bool,
    pub proxy_all: Option<String>,
    pub record_mappings: bool,
    pub journal: Keeping,
}

pub struct Server {
    pub running: MockServer,
    pub setup: ServerSetup,
    /// The certificate of the authority behind its HTTPS port.
    pub authority: Option<PathBuf>,
}

struct Starter {
    client: Arc<Client>,
    files: Files,
    home: Home,
    traffic: Arc<Recorder>,
    upstream: Arc<Upstream>,
    scratch: Option<TempDir>,
}

impl Servers {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Self {
        Self { recorder, running: Mutex::default() }
    }

    /// One that is running with this very setup is given again.
    pub fn start(&self, client: &Arc<Client>, home: &Home, mut setup: ServerSetup) -> Result<Arc<Server>> {
        if !client.is_user() && !setup.address.is_loopback() {
            let error = Error::new(
                Code::Denied,
                format!("an agent's server listens on loopback only, not on {}", setup.address),
            );
            return Err(error.hint("the user can run `tapline server start --bind-address`"));
        }
        let files = client.files();
        setup.root = setup.root.map(|root| files.readable(&root)).transpose()?;
        if let Some(root) = setup.root.as_ref().filter(|root| !root.is_dir()) {
            return Err(Error::new(Code::NotFound, format!("{} is not a folder", root.display())));
        }
        let mut servers = self.running.lock();
        servers.retain(|server| !server.running.has_ended());
        if let Some(same) = servers.iter().find(|server| server.setup == setup) {
            return Ok(same.clone());
        }
        if servers.len() >= MOST_SERVERS {
            let error = Error::new(Code::TooLarge, format!("{MOST_SERVERS} mock servers are running"));
            return Err(error.next("stop them", "server_stop", json!({})));
        }
        let make_scratch =
            || TempDir::new_in(home.folder("servers")?).or_code(Code::Storage, "making the server's folder");
        let scratch = setup.root.is_none().then(make_scratch).transpose()?;
        let root = setup.root.as_deref().or(scratch.as_ref().map(TempDir::path)).unwrap_or(home.path());
        let root = dunce::canonicalize(root).or_code(Code::Storage, root.display())?;
        let (traffic, upstream) = (self.recorder.clone(), Arc::new(Upstream::routed(client.routing()?)));
        let starter = Starter { client: client.clone(), files, home: home.clone(), traffic, upstream, scratch };
        setup.proxy_all.iter().try_for_each(|url| starter.may_reach(&format!("{}/", url.trim_end_matches('/'))))?;
        if setup.record_mappings {
            starter.may_write(&root.join("mappings"))?;
        }
        let (authority, certificate) = setup.https_port.map(|_| home.authority()).transpose()?.unzip();
        let options = Options {
            address: setup.address,
            port: Some(setup.port),
            https: setup.https_port.zip(authority.map(|authority| authority.server("localhost"))),
            templating: if setup.templates_all { Templating::All } else { Templating::Asked },
            cors: setup.cors,
            proxy_all: setup.proxy_all.clone(),
            record_mappings: setup.record_mappings.then(Vec::new),
            journal: setup.journal,
            ..Options::new(root)
        };
        let server =
            Arc::new(Server { running: MockServer::start(options, Arc::new(starter))?, setup, authority: certificate });
        servers.push(server.clone());
        Ok(server)
    }

    pub fn list(&self) -> Vec<Arc<Server>> {
        let mut servers = self.running.lock();
        servers.retain(|server| !server.running.has_ended());
        servers.clone()
    }

    /// The one on this port, or all of them. Gives those that it stopped.
    pub async fn stop(&self, port: Option<u16>) -> Vec<Arc<Server>> {
        let mut chosen = self.list();
        chosen.retain(|server| port.is_none_or(|port| server.urls().any(|url| url.ends_with(&format!(":{port}")))));
        for server in &chosen {
            server.running.stop().await;
        }
        self.running.lock().retain(|server| !server.running.has_ended());
        chosen
    }
}

impl Server {
    pub fn urls(&self) -> impl Iterator<Item = &String> {
        self.running.url.iter().chain(&self.running.https_url)
    }
}

impl ServerHost for Starter {
    fn plan(&self, request: &Request) -> Option<Plan> {
        self.traffic.plan(request)
    }

    fn is_quick(&self, request: &Request) -> bool {
        self.traffic.sets().all(|set| set.is_quick(request))
    }

    fn log(&self) -> Option<Arc<dyn Log>> {
        Some(self.traffic.clone())
    }

    fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    fn authority(&self) -> Result<String> {
        self.home.authority_pem()
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.client.variable(name).ok().map(str::to_owned)
    }

    fn may_read(&self, file: &Path) -> Result<()> {
        if self.scratch.is_some() { Ok(()) } else { self.files.check_read(file) }
    }

    fn may_write(&self, file: &Path) -> Result<()> {
        if self.scratch.is_some() { Ok(()) } else { self.files.check_write(file) }
    }

    /// A mapping may send a request only where the client's rules could.
    fn may_reach(&self, url: &str) -> Result<()> {
        let allowed = &self.client.settings.allow_pattern;
        match allowed.is_empty() || allowed.iter().any(|pattern| pattern.matches(url)) {
            true => Ok(()),
            false => Err(Error::new(Code::Denied, format!("{url} is not within --allow-pattern"))
                .hint("only the user can widen it")),
        }
    }
}

impl Home {
    pub fn authority_pem(&self) -> Result<String> {
        let (_, path) = self.authority()?;
        std::fs::read_to_string(&path).or_code(Code::Storage, format_args!("cannot read {}", path.display()))
    }
}
