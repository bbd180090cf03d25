//! The hosts that a client may reach.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::text::{inline, quote};
use crate::{Code, Error, Result, serde_as_string};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Hosts {
    /// When there are any, all others are refused.
    pub allow_host: Vec<HostName>,
    pub block_host: Vec<HostName>,
}

/// `a.test`, which covers its subdomains; `*.a.test`, which covers only those; or an address. Any may have a port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostName {
    name: String,
    only_below: bool,
    port: Option<u16>,
}

impl Hosts {
    pub fn is_open(&self) -> bool {
        self.allow_host.is_empty() && self.block_host.is_empty()
    }

    pub fn admits(&self, host: &str, port: u16) -> bool {
        self.is_open()
            || normal(host).is_some_and(|host| {
                let covers = |listed: &HostName| listed.covers(&host, port);
                !self.block_host.iter().any(covers)
                    && (self.allow_host.is_empty() || self.allow_host.iter().any(covers))
            })
    }

    /// A URL with no host, such as a `data:` one, passes.
    pub fn check(&self, url: &str) -> Result<()> {
        let Some(url) = (!self.is_open()).then(|| Url::parse(url).ok()).flatten() else { return Ok(()) };
        match url.host_str().zip(url.port_or_known_default()) {
            Some((host, port)) if !self.admits(host, port) => {
                Err(Error::new(Code::Denied, Self::refusal(host, port)).hint("only the user can change the list"))
            }
            _ => Ok(()),
        }
    }

    pub fn refusal(host: &str, port: u16) -> String {
        format!("the host list refuses {}:{port}", inline(host, 200))
    }
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists =
            [("only", &self.allow_host), ("not", &self.block_host)].into_iter().filter(|(_, it)| !it.is_empty());
        let names = |list: &[HostName]| list.iter().map(HostName::to_string).collect::<Vec<_>>().join(", ");
        f.write_str(&lists.map(|(word, list)| format!("{word} {}", names(list))).collect::<Vec<_>>().join("; "))
    }
}

/// One spelling for each host: in lower case and Punycode, with no final dot, and an address in its usual form.
fn normal(host: &str) -> Option<String> {
    let bracketed = if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host.to_owned() };
    Some(match Host::parse(bracketed.trim_end_matches('.')).ok()? {
        Host::Ipv6(address) => address.to_ipv4_mapped().map_or(format!("[{address}]"), |address| address.to_string()),
        host => host.to_string(),
    })
}

impl HostName {
    fn covers(&self, host: &str, port: u16) -> bool {
        let before = host.strip_suffix(&self.name);
        self.port.is_none_or(|own| own == port)
            && before.is_some_and(|before| before.ends_with('.') || (before.is_empty() && !self.only_below))
    }
}

impl FromStr for HostName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bare = text.trim().rsplit("://").next().unwrap_or_default().trim_end_matches('/');
        let rest = bare.strip_prefix("*.").or(bare.strip_prefix('.')).unwrap_or(bare);
        let split = rest.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        let read = || {
            let (host, port) =
                split.map_or(Some((rest, None)), |(host, port)| Some((host, Some(port.parse().ok()?))))?;
            Some(Self {
                name: normal(host).filter(|name| !name.contains('*'))?,
                only_below: bare.starts_with('*'),
                port,
            })
        };
        read().ok_or_else(|| {
            Error::invalid(format!("{} is not a host such as a.test or *.a.test:8443", quote(text, 100)))
        })
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.only_below { "*." } else { "" }, self.name)?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))
    }
}

serde_as_string!(HostName);

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(allow: &[&str], block: &[&str]) -> Hosts {
        let list = |names: &[&str]| names.iter().map(|name| name.parse().unwrap()).collect();
        Hosts { allow_host: list(allow), block_host: list(block) }
    }

    #[test]
    fn a_name_covers_its_subdomains_and_a_block_beats_an_allow() {
        let hosts = hosts(&["https://A.test/", "*.b.test", "127.0.0.1:3000", "::1"], &["admin.a.test"]);
        for (host, port) in [("a.test", 1), ("x.A.test.", 1), ("x.b.test", 1), ("127.0.0.1", 3000), ("[::1]", 1)] {
            assert!(hosts.admits(host, port), "{host}");
        }
        for host in ["xa.test", "a.test.evil.test", "b.test", "127.0.0.1", "admin.a.test", "x.admin.a.test", "a b"] {
            assert!(!hosts.admits(host, 1), "{host}");
        }
    }

    #[test]
    fn another_spelling_of_a_blocked_host_is_blocked() {
        let hosts = hosts(&[], &["bücher.test", "127.0.0.2"]);
        for host in ["XN--BCHER-KVA.test.", "2130706434", "0x7f.2", "::ffff:127.0.0.2"] {
            assert!(!hosts.admits(host, 80), "{host}");
        }
        assert_eq!(hosts.check("data:text/html,hi"), Ok(()));
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in ["", "*", "a.test/path", "a*.test", "a.test:http"] {
            assert!(text.parse::<HostName>().is_err(), "{text}");
        }
    }
}
