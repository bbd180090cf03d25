//! The scheme, host and port of a pattern.

use std::borrow::Cow;
use std::fmt;

use super::address::{Address, default_port, split_port};
use super::template::{Captures, Template};
use crate::text::quote;
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Origin {
    scheme: Option<Template>,
    pub(super) host: Template,
    /// When absent: the scheme's own port, or any port if there is no scheme or the host ends in a wildcard.
    port: Option<Template>,
    any_port: bool,
}

impl Origin {
    /// Reads `scheme://host:port`, in which the scheme and the port are optional.
    pub fn parse(text: &str) -> Result<Self> {
        let (scheme, authority) = text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        let (host, port) = split_port(authority);
        if let Some(port) = port.filter(|port| !is_port(port)) {
            return Err(Error::invalid(format!("{} is not a port", quote(port, 40))));
        }
        if host.contains(char::is_whitespace) {
            return Err(Error::invalid(format!("{} is not a host", quote(host, 80))));
        }
        let host = if host.is_empty() && port.is_some() { "*".to_owned() } else { ascii_host(host) };
        Ok(Self {
            any_port: scheme.is_none() || host.ends_with('*'),
            scheme: scheme.map(|scheme| Template::new(scheme, lower)).transpose()?,
            host: Template::new(&host, lower)?,
            port: port.map(|port| Template::new(port, lower)).transpose()?,
        })
    }

    pub fn matches(&self, address: &Address) -> bool {
        let port = match &self.port {
            Some(port) => port.matches(address.port()),
            None => self.any_port || address.port() == default_port(address.scheme),
        };
        port && self.scheme.as_ref().is_none_or(|scheme| scheme.matches(&lower(address.scheme)))
            && self.host.matches(&lower(address.host))
    }

    /// Whether this matches all that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let part = |own: &Option<Template>, other: &Option<Template>| Some(own.as_ref()?.covers(other.as_ref()?));
        let scheme = part(&self.scheme, &other.scheme).unwrap_or(self.scheme.is_none());
        let unwritten = self.port.is_none() && (self.any_port || (other.port.is_none() && !other.any_port));
        scheme && part(&self.port, &other.port).unwrap_or(unwritten) && self.host.covers(&other.host)
    }

    pub(super) fn capture(&self, address: &Address, found: &mut Captures) {
        self.host.capture(&lower(address.host), found);
    }

    /// Leaves room for a user name before the host, and for a default port to be written or not.
    pub(crate) fn glob(&self) -> String {
        let scheme = self.scheme.as_ref().map_or("*", Template::glob);
        match self.port.as_ref().filter(|port| !["80", "443", ""].iter().any(|default| port.matches(default))) {
            Some(port) => format!("{scheme}://*{}:{}", self.host.glob(), port.glob()),
            None => format!("{scheme}://*{}*", self.host.glob()),
        }
    }
}

pub(super) fn is_port(text: &str) -> bool {
    let is_wild = text.contains('*') && text.bytes().all(|byte| byte == b'*' || byte.is_ascii_digit());
    is_wild || (text.parse::<u16>().is_ok() && !text.starts_with('+'))
}

/// Browsers send international names as Punycode.
fn ascii_host(host: &str) -> String {
    let label = |label: &str| match label.is_ascii() {
        true => label.to_owned(),
        false => url::Host::parse(label).map_or_else(|_| label.to_owned(), |host| host.to_string()),
    };
    host.split('.').map(label).collect::<Vec<_>>().join(".")
}

fn lower(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) { text.to_ascii_lowercase().into() } else { text.into() }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scheme.iter().try_for_each(|scheme| write!(f, "{scheme}://"))?;
        self.host.fmt(f)?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))
    }
}
