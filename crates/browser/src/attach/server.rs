//! A server that leads to a DevTools socket, and the credentials that only it gets.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tapline_cdp::Connection;
use tapline_model::{Code, Context, Error, Headers, Result};
use tapline_net::Upstream;
use url::{Host, Url};

use super::PATIENCE;

const NEEDS_CREDENTIALS: &str = "give its credentials with --attach-header, or in the URL";

/// How remote browsers are reached.
#[derive(Clone)]
pub struct Access {
    pub upstream: Arc<Upstream>,
    pub headers: Headers,
}

impl Default for Access {
    fn default() -> Self {
        Self { upstream: Arc::new(Upstream::new(Default::default())), headers: Headers::default() }
    }
}

#[derive(Clone)]
pub(crate) struct Server {
    url: Url,
    access: Access,
}

/// The URL as a message may show it: a provider's key is in its user name or its query.
pub fn without_secrets(url: &str) -> String {
    let (scheme, rest) =
        url.split_once("://").map_or((String::new(), url), |(scheme, rest)| (format!("{scheme}://"), rest));
    let rest = rest.split('?').next().unwrap_or(rest);
    scheme + rest.rsplit('@').next().unwrap_or(rest)
}

impl Server {
    pub(crate) fn at(given: &str, access: &Access) -> Result<Self> {
        let full = match given.parse::<u16>() {
            Ok(port) => format!("http://127.0.0.1:{port}"),
            Err(_) if !given.contains("://") => format!("http://{given}"),
            Err(_) => given.to_owned(),
        };
        let doing = format!("cannot attach to {}", without_secrets(&full));
        let (mut url, mut access) = (Url::parse(&full).or_code(Code::NoBrowser, &doing)?, access.clone());
        if !["http", "https", "ws", "wss"].contains(&url.scheme()) {
            return Err(Error::new(Code::NoBrowser, format!("{doing}: the scheme must be http, https, ws or wss")));
        }
        if !url.username().is_empty() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let proof = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
            access.headers.fill("authorization", format!("Basic {proof}"));
            let _ = (url.set_username(""), url.set_password(None));
        }
        Ok(Self { url, access })
    }

    pub(super) fn failure(&self, why: impl std::fmt::Display) -> Error {
        Error::new(Code::NoBrowser, format!("cannot attach to {}: {why}", without_secrets(self.url.as_str())))
    }

    pub(super) fn is_local(&self) -> bool {
        is_local(&self.url)
    }

    /// The status and JSON that `path`, below the server's own, answers.
    pub(super) async fn ask(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
        within: Duration,
    ) -> Result<(u16, Value)> {
        let (mut url, mut headers) = (self.url.clone(), self.access.headers.clone());
        url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        body.iter().for_each(|_| headers.fill("content-type", "application/json; charset=utf-8"));
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let answer = self.access.upstream.fetch(method, url.as_str(), &headers, body.into(), within).await;
        match answer.map_err(|error| self.failure(error.message))? {
            answer if [401, 403].contains(&answer.status) => {
                Err(self.failure(format!("it answered {}", answer.status)).hint(NEEDS_CREDENTIALS))
            }
            answer => Ok((answer.status, serde_json::from_slice(&answer.body).unwrap_or_default())),
        }
    }

    /// Opens its own URL if that is a socket, and otherwise the one that `/json/version` names.
    pub(super) async fn devtools(&self) -> Result<Connection> {
        if self.url.scheme().starts_with("ws") {
            return self.socket().await;
        }
        let (status, version) = self.ask("GET", "json/version", None, PATIENCE).await?;
        let unnamed = || self.failure(format!("/json/version answered {status} and named no DevTools socket"));
        let named = self.elsewhere(version["webSocketDebuggerUrl"].as_str().ok_or_else(unnamed)?)?;
        if is_local(&named.url) || named.url.host() == self.url.host() {
            return self.leading_to(&named).socket().await;
        }
        named.socket().await
    }

    /// Another server, which gets none of this one's credentials.
    pub(super) fn elsewhere(&self, url: &str) -> Result<Self> {
        Self::at(url, &Access { headers: Headers::default(), ..self.access.clone() })
    }

    /// The socket's path on this server. What is behind a gateway names itself by an address that only the gateway has.
    pub(super) fn leading_to(&self, socket: &Self) -> Self {
        let (mut url, base, path) = (self.url.clone(), self.url.path().trim_end_matches('/'), socket.url.path());
        // A Grid serves its sockets from the root, even when it is asked under its old prefix.
        let base = base.trim_end_matches("/wd/hub");
        url.set_path(&if path.starts_with(base) { path.to_owned() } else { format!("{base}{path}") });
        url.set_query(socket.url.query().or(self.url.query()));
        let _ = url.set_scheme(if self.url.scheme() == "https" { "wss" } else { "ws" });
        Self { url, access: self.access.clone() }
    }

    pub(super) async fn check_listening(&self) -> Result<()> {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let dial = self.access.upstream.dial(host, self.url.port_or_known_default().unwrap_or_default(), false);
        let dialled = tokio::time::timeout(crate::browser::CHECK, dial).await;
        dialled
            .map_err(|_| self.failure("it did not accept a connection in time"))?
            .map_err(|error| self.failure(error))?;
        Ok(())
    }

    pub(crate) async fn socket(&self) -> Result<Connection> {
        let Self { url, access: Access { upstream, headers } } = self;
        let open = async {
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            let stream = upstream.dial(host, url.port_or_known_default().unwrap_or_default(), url.scheme() == "wss");
            let stream = stream.await.map_err(|error| self.failure(error))?;
            let pairs = headers.iter().map(|header| (&*header.name, &*header.value));
            Connection::over_websocket(stream, url.as_str(), pairs).await.map_err(|error| match error {
                tapline_cdp::Error::Unauthorized(_) => self.failure(error).hint(NEEDS_CREDENTIALS),
                error => self.failure(error),
            })
        };
        let silent = |_| self.failure("it did not accept the connection in time");
        tokio::time::timeout(PATIENCE, open).await.map_err(silent)?
    }
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_is_reached_the_way_that_its_server_was() {
        for (server, named, expected) in [
            ("9222", "ws://localhost:9222/devtools/browser/x", "ws://127.0.0.1:9222/devtools/browser/x"),
            ("https://a.test/one/?key=k", "ws://0.0.0.0:3000/devtools/x", "wss://a.test/one/devtools/x?key=k"),
            ("http://grid:4444/wd/hub", "ws://172.17.0.2:5555/session/7/se/cdp", "ws://grid:4444/session/7/se/cdp"),
        ] {
            let [server, named] = [server, named].map(|url| Server::at(url, &Access::default()).unwrap());
            assert_eq!(server.leading_to(&named).url.as_str(), expected);
        }
    }

    #[test]
    fn a_message_has_no_key() {
        assert_eq!(without_secrets("wss://me:key@a.test/x?apiKey=key"), "wss://a.test/x");
        assert_eq!(without_secrets("me:key@a.test:9222"), "a.test:9222");
    }
}
