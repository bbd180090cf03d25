//! Going through another proxy.

use std::io;
use std::sync::LazyLock;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tapline_model::{Code, Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::wire::Wire;

const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";
const MOST_HEAD_BYTES: usize = 64 << 10;

/// Sent to another proxy, so that a request that it sends back is known.
pub(crate) static VIA: LazyLock<String> = LazyLock::new(|| format!("1.1 tapline-{:08x}", fastrand::u32(..)));

/// Which destinations are reached through which proxy. By default, none.
#[derive(Default)]
pub struct Chain(Option<Matcher>);

impl Chain {
    /// Every destination goes through it.
    pub fn through(url: &str) -> Result<Self> {
        Self::checked(Matcher::builder().all(url).build(), url)
    }

    /// As the usual variables mean it, with `except` for `NO_PROXY`. This machine is always reached directly.
    pub fn inherited(url: &str, except: &str) -> Result<Self> {
        Self::through(url).map(|_| Self(Some(Matcher::builder().all(url).no(format!("{LOOPBACK},{except}")).build())))
    }

    fn checked(matcher: Matcher, url: &str) -> Result<Self> {
        match matcher.intercept(&Uri::from_static("http://example.invalid")) {
            Some(proxy) if proxy.uri().scheme_str() == Some("http") => Ok(Self(Some(matcher))),
            _ => {
                Err(Error::new(Code::InvalidSettings, format!("the upstream proxy {url} is not like http://host:port")))
            }
        }
    }

    pub(crate) fn proxy_for(&self, destination: &Uri) -> Option<Intercept> {
        self.0.as_ref()?.intercept(destination)
    }
}

/// Has the proxy at the other end of `wire` open a tunnel.
pub(crate) async fn tunnel(mut wire: Wire, authority: &str, proof: Option<&HeaderValue>) -> io::Result<Wire> {
    let proof =
        proof.and_then(|proof| Some(format!("Proxy-Authorization: {}\r\n", proof.to_str().ok()?))).unwrap_or_default();
    wire.write_all(
        format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\nVia: {}\r\n{proof}\r\n", *VIA).as_bytes(),
    )
    .await?;
    let mut read = Vec::with_capacity(1024);
    while read.len() < MOST_HEAD_BYTES && wire.read_buf(&mut read).await? > 0 {
        let mut slots = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Response::new(&mut slots);
        match (head.parse(&read).map_err(io::Error::other)?, head.code.unwrap_or_default()) {
            (httparse::Status::Partial, _) => {}
            (httparse::Status::Complete(length), 200..=299) => return Ok(wire.resume(&read[length..])),
            (_, status) => {
                return Err(io::Error::other(format!("it answered {status} {}", head.reason.unwrap_or_default())));
            }
        }
    }
    Err(io::Error::other("it gave no answer"))
}
