//! A namespace's proxies: one forward, and a reverse one for each upstream.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result, UrlPattern};
use tapline_net::proxy::{Host, Proxy};
use tapline_net::tls::Trust;
use tapline_net::{Chain, Listener, Routing, Serving, Upstream};

use tapline_process::environment::OWN_PROXY_VARIABLE;

use crate::wait::Marks;
use crate::{Browsing, Client, Home, Identity, Recorder};

const MOST_PROXIES: usize = 32;
const CLIENT_PATIENCE: Duration = Duration::from_secs(60);
const SERVER_PATIENCE: Duration = Duration::from_secs(600);
/// Where other programs look for further roots. What they trust, the proxy must trust in their place.
const CA_VARIABLES: [&str; 4] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

pub struct Proxies {
    recorder: Arc<Recorder>,
    tabs: Arc<Browsing>,
    /// A wait with no tab counts from the start of the latest proxy.
    marks: Arc<Mutex<Marks>>,
    running: Mutex<Vec<(Arc<Proxy>, Serving)>>,
    addresses: Arc<Mutex<Vec<SocketAddr>>>,
    /// By the operation, for every proxy. A setting's hosts are only in the list of the proxy that its client started.
    excluded: Mutex<Vec<UrlPattern>>,
}

pub struct ProxySetup {
    /// It is the daemon's, and so takes the port that it had before.
    pub lasts: bool,
    pub address: IpAddr,
    /// Any that is free when absent.
    pub port: Option<u16>,
    pub upstream: Option<String>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ProxyStatus {
    pub url: String,
    /// For a reverse proxy, where its requests go.
    pub upstream: Option<String>,
    pub connections: u64,
    /// Those of them that came from programs under `exec`, which can do without it.
    #[serde(default)]
    pub through_exec: u64,
    pub requests: u64,
    /// Connections that were passed on unread.
    pub relayed: u64,
    /// Connections whose client would not take the proxy's certificate.
    pub distrusted: u64,
}

impl ProxyStatus {
    fn of((proxy, serving): &(Arc<Proxy>, Serving)) -> Self {
        let counts = &proxy.counts;
        let through_exec = counts.through_exec.load(Relaxed);
        let [connections, requests, relayed, distrusted] =
            [&counts.connections, &counts.requests, &counts.relayed, &counts.distrusted]
                .map(|count| count.load(Relaxed));
        Self {
            url: serving.url("http"),
            upstream: proxy.reverse.clone(),
            connections,
            through_exec,
            requests,
            relayed,
            distrusted,
        }
    }
}

impl Identity {
    /// PEM files of the roots that this client trusts beside the system's.
    pub fn extra_authorities(&self) -> Vec<PathBuf> {
        let inherited = CA_VARIABLES
            .iter()
            .filter_map(|name| self.variables.get(*name))
            .map(|path| self.working_directory.join(path));
        inherited
            .filter(|path| Trust::default().add_authorities(path).is_ok())
            .chain(self.settings.upstream_ca.clone())
            .collect()
    }

    fn excluded_hosts(&self) -> Result<Vec<UrlPattern>> {
        self.settings.proxy_exclude.iter().map(|hosts| host_pattern(hosts)).collect()
    }

    /// A forward proxy of this client's own, which belongs to no namespace.
    pub fn own_proxy(&self, home: &Home, host: Arc<dyn Host>) -> Result<Proxy> {
        Ok(Proxy {
            host,
            upstream: Arc::new(Upstream::routed(self.routing()?)),
            authority: home.authority()?.0,
            reverse: None,
            excluded: Arc::new(RwLock::new(self.excluded_hosts()?)),
            patience: CLIENT_PATIENCE,
            counts: Default::default(),
            is_stand_in: false,
        })
    }

    /// How the client's settings and variables say that servers are to be reached.
    pub fn routing(&self) -> Result<Routing> {
        let mut trust = if self.settings.upstream_insecure { Trust::anyone() } else { Trust::default() };
        self.extra_authorities().iter().try_for_each(|path| trust.add_authorities(path))?;
        for entry in &self.settings.upstream_client_cert {
            let malformed = || {
                Error::new(
                    Code::InvalidSettings,
                    format!("upstream_client_cert: {} is not HOST=FILE", quote(entry, 200)),
                )
            };
            let (hosts, path) = entry.split_once('=').ok_or_else(malformed)?;
            trust.add_identity(host_pattern(hosts)?, &self.working_directory.join(Path::new(path.trim())))?;
        }
        let variable = |name: &str| {
            [name.to_lowercase(), name.to_owned()]
                .iter()
                .find_map(|name| self.variables.get(name).filter(|value| !value.is_empty()))
        };
        let inherited =
            variable("HTTPS_PROXY").or(variable("HTTP_PROXY")).filter(|url| variable(OWN_PROXY_VARIABLE) != Some(url));
        let chain = match (self.settings.upstream_proxy.as_deref(), inherited) {
            (Some("none"), _) | (None, None) => Chain::default(),
            (Some(url), _) => Chain::through(url)?,
            (None, Some(url)) => {
                Chain::inherited(url, variable("NO_PROXY").map_or("", String::as_str)).map_err(|error| {
                    error.hint("it comes from HTTPS_PROXY; set --upstream-proxy to another, or to none")
                })?
            }
        };
        Ok(Routing { trust, chain, hosts: self.settings.hosts.clone(), ..Routing::default() })
    }
}

/// `a.test`, `*.a.test` or `a.test:8443`, for any scheme.
pub fn host_pattern(hosts: &str) -> Result<UrlPattern> {
    let bare = hosts.trim().rsplit("://").next().unwrap_or_default().trim_start_matches('/').trim_end_matches('/');
    if bare.is_empty() || bare.contains(['/', '?', ' ']) {
        return Err(
            Error::invalid(format!("{} is not a host", quote(hosts, 100))).hint("give one such as a.test or *.a.test")
        );
    }
    format!("//{}", bare.to_lowercase()).parse()
}

impl Proxies {
    pub(crate) fn new(recorder: Arc<Recorder>, tabs: Arc<Browsing>, marks: Arc<Mutex<Marks>>) -> Self {
        Self { recorder, tabs, marks, running: Mutex::default(), addresses: Arc::default(), excluded: Mutex::default() }
    }

    /// One that is running for the same upstream is given again, unless another port is asked for.
    pub async fn start(&self, client: &Client, home: &Home, setup: ProxySetup) -> Result<ProxyStatus> {
        if !client.is_user() && !setup.address.is_loopback() {
            let error = Error::new(
                Code::Denied,
                format!("an agent's proxy listens on loopback only, not on {}", setup.address),
            );
            return Err(error.hint("the user can run `tapline proxy start --bind-address`"));
        }
        let started = {
            let mut running = self.running.lock();
            let is_same = |(proxy, serving): &&(Arc<Proxy>, Serving)| {
                let is_there = setup.port.is_none_or(|port| port == serving.address.port());
                proxy.reverse == setup.upstream
                    && is_there
                    && (setup.address.is_loopback() || setup.address == serving.address.ip())
            };
            if let Some(same) = running.iter().find(is_same) {
                return Ok(ProxyStatus::of(same));
            }
            if running.len() >= MOST_PROXIES {
                return Err(Error::new(Code::TooLarge, format!("{MOST_PROXIES} proxies are running")).next(
                    "stop them",
                    "proxy_stop",
                    json!({}),
                ));
            }
            let mut excluded = self.excluded.lock().clone();
            excluded.extend(client.excluded_hosts()?);
            let (own, patience) = (self.addresses.clone(), Some(setup.timeout.unwrap_or(SERVER_PATIENCE)));
            let proxy = Arc::new(Proxy {
                host: self.recorder.clone(),
                upstream: Arc::new(Upstream::routed(Routing { own, patience, ..client.routing()? })),
                authority: home.authority()?.0,
                reverse: setup.upstream,
                excluded: Arc::new(RwLock::new(excluded)),
                patience: setup.timeout.unwrap_or(CLIENT_PATIENCE),
                counts: Default::default(),
                is_stand_in: false,
            });
            let head = self.recorder.timeline.head();
            let listener = match setup.port {
                Some(port) => Listener::bind(setup.address, port)?,
                None if !setup.lasts => Listener::bind(setup.address, 0)?,
                None => bind_as_before(client, home, setup.address, proxy.reverse.as_deref())?,
            };
            let serving = listener.serve(proxy.clone(), None);
            *self.marks.lock() = head.into();
            self.addresses.lock().push(serving.address);
            ProxyStatus::of(running.push_mut((proxy, serving)))
        };
        self.trace_tabs().await;
        Ok(started)
    }

    pub fn list(&self) -> Vec<ProxyStatus> {
        self.running.lock().iter().map(ProxyStatus::of).collect()
    }

    /// The one on this port, or all of them. Gives those that it stopped.
    pub async fn stop(&self, port: Option<u16>) -> Vec<ProxyStatus> {
        let is_meant = |address: &SocketAddr| port.is_none_or(|port| port == address.port());
        let stopping: Vec<_> = self.running.lock().extract_if(.., |(_, serving)| is_meant(&serving.address)).collect();
        self.addresses.lock().retain(|address| !is_meant(address));
        let stopped: Vec<_> = stopping.iter().map(ProxyStatus::of).collect();
        for (_, serving) in stopping {
            serving.stop().await;
        }
        if !stopped.is_empty() {
            self.trace_tabs().await;
        }
        stopped
    }

    /// Gives the hosts that are now relayed untouched. Connections that are open stay as they are.
    pub fn exclude(&self, client: &Client, add: &[UrlPattern], remove: &[UrlPattern]) -> Result<Vec<String>> {
        let running = self.running.lock();
        let mut for_all = self.excluded.lock();
        let mut by_settings = client.excluded_hosts()?;
        for (proxy, _) in running.iter() {
            by_settings.extend(proxy.excluded.read().iter().filter(|hosts| !for_all.contains(hosts)).cloned());
        }
        if !client.is_user() && remove.iter().any(|hosts| by_settings.contains(hosts)) {
            let error = Error::new(Code::Denied, "the user's settings exclude that host");
            return Err(error.hint("only the user can lift that"));
        }
        let change = |list: &mut Vec<UrlPattern>| {
            list.retain(|hosts| !add.contains(hosts) && !remove.contains(hosts));
            list.extend_from_slice(add);
        };
        change(&mut for_all);
        let mut listed = for_all.clone();
        for (proxy, _) in running.iter() {
            let mut own = proxy.excluded.write();
            change(&mut own);
            for hosts in own.iter() {
                if !listed.contains(hosts) {
                    listed.push(hosts.clone());
                }
            }
        }
        Ok(listed.iter().map(|hosts| hosts.as_str().trim_start_matches('/').to_owned()).collect())
    }

    async fn trace_tabs(&self) {
        self.recorder.tracing.store(!self.running.lock().is_empty(), Relaxed);
        self.tabs.intercept_again().await;
    }
}

/// A program outlives the daemon with the proxy's address in its environment, so the port is the last one if it is free.
fn bind_as_before(client: &Client, home: &Home, address: IpAddr, upstream: Option<&str>) -> Result<Listener> {
    let name = crate::fingerprint(&format!("{}\n{}", client.namespace_key(), upstream.unwrap_or_default()));
    let note = home.path().join("run").join(format!("proxy-{name}.port"));
    let last = std::fs::read_to_string(&note).ok().and_then(|port| port.parse().ok());
    let listener =
        last.and_then(|port| Listener::bind(address, port).ok()).map_or_else(|| Listener::bind(address, 0), Ok)?;
    let _ = std::fs::write(note, listener.address().port().to_string());
    Ok(listener)
}
