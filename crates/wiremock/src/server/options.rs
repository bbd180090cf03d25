//! How a server is set up, and what it asks of whoever runs it.

use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tapline_checks::JavaRegex;
use tapline_model::Result;
use tapline_net::tls::ServerConfig;
use tapline_net::{Log, Upstream};
use tapline_rules::{Plan, Request};

pub struct Options {
    pub address: IpAddr,
    /// 0 takes any that is free.
    pub port: Option<u16>,
    pub https: Option<(u16, Arc<ServerConfig>)>,
    /// Absolute. It holds `mappings/` and `__files/`, neither of which need exist.
    pub root: PathBuf,
    pub templating: Templating,
    pub cors: bool,
    pub gzip: bool,
    pub chunking: Chunking,
    /// Where a request goes that no mapping takes.
    pub proxy_all: Option<String>,
    /// Writes a mapping file for each new proxied request, which also matches these of its headers.
    pub record_mappings: Option<Vec<String>>,
    pub journal: Keeping,
    /// The variables that the template helper `systemValue` may read.
    pub system_keys: Vec<JavaRegex>,
    /// `user:password`, which `/__admin` then asks for.
    pub admin_credentials: Option<String>,
    pub admin_needs_https: bool,
}

/// Which mappings are templates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Templating {
    Off,
    /// Those that name the transformer.
    Asked,
    All,
}

/// Which responses go in chunks, unless they state their length.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chunking {
    Always,
    BodyFile,
    Never,
}

/// Which requests the journal keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeping {
    None,
    /// Counts are of these alone, since the user has asked for that.
    Latest(usize),
    /// Past its limits it drops the oldest, and refuses to count.
    All,
}

impl Keeping {
    pub fn of(is_off: bool, most: Option<usize>) -> Self {
        if is_off { Self::None } else { most.map_or(Self::All, Self::Latest) }
    }
}

/// Whoever runs a server. These methods are called on a connection's task, so none may wait long.
pub trait ServerHost: Send + Sync {
    /// Its own rules, which are asked before the mappings.
    fn plan(&self, request: &Request) -> Option<Plan>;
    /// Its timeline, which gets every request but those to `/__admin`.
    fn log(&self) -> Option<Arc<dyn Log>>;
    fn upstream(&self) -> &Upstream;
    /// The PEM certificate of the authority behind its HTTPS port.
    fn authority(&self) -> Result<String>;

    /// If not, [`Self::plan`] is asked on a thread where it may take long.
    fn is_quick(&self, request: &Request) -> bool;

    /// For the template helper `systemValue`, once the key is known to be permitted.
    fn variable(&self, _name: &str) -> Option<String> {
        None
    }

    fn may_read(&self, _file: &Path) -> Result<()> {
        Ok(())
    }

    fn may_write(&self, _file: &Path) -> Result<()> {
        Ok(())
    }

    /// For a proxied request or a webhook.
    fn may_reach(&self, _url: &str) -> Result<()> {
        Ok(())
    }
}

impl Options {
    /// WireMock's defaults, but on loopback and on any free port.
    pub fn new(root: PathBuf) -> Self {
        Self {
            address: Ipv4Addr::LOCALHOST.into(),
            port: Some(0),
            https: None,
            root,
            templating: Templating::Asked,
            cors: false,
            gzip: true,
            chunking: Chunking::Always,
            proxy_all: None,
            record_mappings: None,
            journal: Keeping::All,
            system_keys: Vec::new(),
            admin_credentials: None,
            admin_needs_https: false,
        }
    }

    /// Also lets `systemValue` read the variables whose whole name matches, in any letter case.
    pub fn permit_system_keys(&mut self, regex: &str) -> Result<()> {
        let regex = JavaRegex::new(&format!("(?i){regex}"));
        self.system_keys.push(regex.map_err(|invalid| tapline_model::Error::invalid(invalid.message))?);
        Ok(())
    }
}
