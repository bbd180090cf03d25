//! Starting and stopping proxies, and choosing the hosts that they leave alone.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{ProxySetup, ProxyStatus, host_pattern};
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Context as _, Error, Result};
use url::Url;

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// Start the proxy, which records any program's requests, applies the rules, and joins them to a tab's.
///
/// Asking again gives the one that is running. `tapline exec -- COMMAND` starts it and runs a program behind it.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct ProxyStart {
    /// Make it a reverse proxy for this URL, for a program that ignores proxy settings: point it here instead.
    upstream: Option<String>,
    /// Its port (the one that it had before, or any that is free).
    port: Option<u16>,
    /// The address to listen on (127.0.0.1). Only the user may choose one beyond loopback.
    bind_address: Option<String>,
    /// How long a client has for a request's head (60000), and a server for its response's (600000).
    timeout_ms: Option<u64>,
}

/// Stop the proxies. Their open requests are cut off.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProxyStop {
    /// Only the one on this port.
    port: Option<u16>,
}

/// List or change the hosts whose connections the proxy relays untouched.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProxyExclude {
    /// Hosts to exclude, such as `*.bank.test` or `db.test:5432`.
    #[serde(default)]
    add: Vec<String>,
    /// Hosts to intercept again.
    #[serde(default)]
    remove: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ProxyStarted {
    #[serde(flatten)]
    pub(super) proxy: ProxyStatus,
    /// The certificate that a client must trust for HTTPS.
    pub(super) authority: PathBuf,
    /// There is no daemon, so it ends with this client.
    ends_with_client: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ProxiesStopped {
    stopped: Vec<ProxyStatus>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Excluded {
    excluded: Vec<String>,
}

fn name(proxy: &ProxyStatus) -> String {
    match &proxy.upstream {
        Some(upstream) => format!("reverse proxy: {} → {}", proxy.url, inline(upstream, 200)),
        None => format!("proxy: {}", proxy.url),
    }
}

/// Whether capture works, and if nothing is arriving, why that may be.
pub(crate) fn describe(out: &mut Text, proxy: &ProxyStatus, has_processes: bool) {
    let relayed = if proxy.relayed > 0 { format!(", {} relayed unread", proxy.relayed) } else { String::new() };
    say!(out, "{}, {}{relayed}", name(proxy), count(proxy.requests as usize, "request"));
    match proxy {
        ProxyStatus { distrusted: 1.., .. } => say!(
            out,
            "! {} did not trust its certificate: run the program under `tapline exec --`, or exclude the host",
            count(proxy.distrusted as usize, "connection")
        ),
        ProxyStatus { connections: 0, upstream: Some(_), .. } => out.line("  nothing has connected: give the program this URL in place of the upstream's"),
        ProxyStatus { connections: 0, .. } if has_processes => {}
        ProxyStatus { connections: 0, .. } => out.line(
            "  nothing has connected: restart the program under `tapline exec --`. Go and Ruby send nothing for localhost \
             through a proxy; for those, start a reverse one with upstream",
        ),
        ProxyStatus { requests: 0, relayed: 1.., .. } => out.line("  all that came was for an excluded host, or was not HTTP"),
        _ => {}
    }
}

/// A warning for a proxy that has stopped, unless only programs under `exec` ever used it.
pub fn stranded(proxy: &ProxyStatus) -> Option<String> {
    let warning = || format!("a program that still uses {} reaches nothing until that proxy starts again", proxy.url);
    (proxy.connections > proxy.through_exec).then(warning)
}

impl Operation for ProxyStart {
    const SPEC: Spec = Spec::acts("proxy_start", Group::Proxy).in_flows();
    type Output = ProxyStarted;

    async fn run(self, cx: &Context) -> Result<ProxyStarted> {
        check_range("timeout_ms", self.timeout_ms, 1, 86_400_000)?;
        let base = |given: String| {
            let url = Url::parse(given.trim())
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
            let wrong = || {
                Error::invalid(format!("upstream {} is not a URL such as http://localhost:4000", quote(&given, 200)))
            };
            url.map(|url| url.origin().ascii_serialization() + url.path().trim_end_matches('/')).ok_or_else(wrong)
        };
        let address =
            self.bind_address.map(|text| text.parse()).transpose().or_code(Code::InvalidArgument, "bind_address")?;
        let setup = ProxySetup {
            lasts: !cx.engine.is_private(),
            address: address.unwrap_or(Ipv4Addr::LOCALHOST.into()),
            port: self.port.filter(|port| *port != 0),
            upstream: self.upstream.map(base).transpose()?,
            timeout: self.timeout_ms.map(Duration::from_millis),
        };
        let proxy = cx.namespace()?.proxies.start(&cx.client, cx.engine.home(), setup).await?;
        Ok(ProxyStarted { proxy, authority: cx.engine.home().authority()?.1, ends_with_client: cx.engine.is_private() })
    }
}

impl Output for ProxyStarted {
    fn render(&self, out: &mut Text) {
        out.line(name(&self.proxy));
        match self.proxy.upstream {
            Some(_) => out.line("give the program this URL in place of the upstream's"),
            None => say!(
                out,
                "run a program behind it with `tapline exec -- COMMAND`, or with the variables of {}",
                out.call("proxy_env", json!({}))
            ),
        }
        if self.ends_with_client {
            out.line("there is no daemon, so it ends when this client does");
        }
    }
}

impl Operation for ProxyStop {
    const SPEC: Spec = Spec::acts("proxy_stop", Group::Proxy);
    type Output = ProxiesStopped;

    async fn run(self, cx: &Context) -> Result<ProxiesStopped> {
        match (cx.namespace()?.proxies.stop(self.port).await, self.port) {
            (stopped, Some(port)) if stopped.is_empty() => Err(Error::new(
                Code::NotFound,
                format!("no proxy is on port {port}"),
            )
            .next("see what runs", "status", json!({}))),
            (stopped, _) => Ok(ProxiesStopped { stopped }),
        }
    }
}

impl Output for ProxiesStopped {
    fn render(&self, out: &mut Text) {
        for proxy in &self.stopped {
            say!(out, "stopped the {}, after {}", name(proxy), count(proxy.requests as usize, "request"));
            if let Some(warning) = stranded(proxy) {
                say!(out, "  {warning}");
            }
        }
        if self.stopped.is_empty() {
            out.line("no proxy was running");
        }
    }
}

impl Operation for ProxyExclude {
    const SPEC: Spec = Spec::acts("proxy_exclude", Group::Proxy).example(r#"{"add":["*.bank.test"]}"#);
    type Output = Excluded;

    fn effect(&self) -> Effect {
        if self.add.is_empty() && self.remove.is_empty() { Effect::Reads } else { Effect::Acts }
    }

    fn always_asks(&self) -> Option<String> {
        (!self.add.is_empty()).then(|| format!("stop the proxy from seeing and ruling {}", self.add.join(", ")))
    }

    fn check(&self, _: &Context) -> Result<()> {
        self.add.iter().try_for_each(|hosts| host_pattern(hosts).map(drop))
    }

    async fn run(self, cx: &Context) -> Result<Excluded> {
        let [add, remove] = [&self.add, &self.remove]
            .map(|hosts| hosts.iter().map(|hosts| host_pattern(hosts)).collect::<Result<Vec<_>>>());
        Ok(Excluded { excluded: cx.namespace()?.proxies.exclude(&cx.client, &add?, &remove?)? })
    }
}

impl Output for Excluded {
    fn render(&self, out: &mut Text) {
        match self.excluded.is_empty() {
            true => out.line("no host is excluded"),
            false => say!(out, "new connections are relayed untouched to: {}", inline(&self.excluded.join(", "), 4000)),
        }
    }
}
