//! Where traffic went, one row for each host.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Countries, Query};
use tapline_findings::Finding;
use tapline_model::text::{count, inline, size};
use tapline_model::{Address, Category, Event, Exchange, Filter, Kind, Result, is_default, name_of};

use super::listing::{Listing, check_limit};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

const ROWS: usize = 40;
const MOST_REQUESTS: usize = 20_000;

/// The hosts that traffic went to: requests, bytes, programs, first or third party, and secrets that left.
///
/// The first party is loopback, private networks, the sites that a tab has been at, and those in the `first_party`
/// setting. With the `mmdb` setting, each host has its country.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Destinations {
    /// Which requests count, such as `app:node since:a4`.
    #[serde(default)]
    filter: Filter,
    /// The most hosts to list (40), the busiest.
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Hosts {
    #[serde(flatten)]
    listing: Listing,
    hosts: Vec<Host>,
    more_hosts: usize,
    findings: Vec<Finding>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Host {
    host: String,
    third_party: bool,
    requests: usize,
    failed: usize,
    mocked: usize,
    /// Bytes of bodies as decoded, and of connections that were relayed unread.
    sent: u64,
    received: u64,
    /// With the source, such as `tab`, where no program is known.
    programs: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    countries: BTreeSet<String>,
}

impl Operation for Destinations {
    const SPEC: Spec = Spec::reads("destinations", Group::Timeline).example(r#"{"filter":"source:proxy"}"#);
    type Output = Hosts;

    fn check(&self, _: &Context) -> Result<()> {
        check_limit(self.limit)
    }

    async fn run(self, cx: &Context) -> Result<Hosts> {
        cx.allow_long_if(self.limit > Some(ROWS));
        let namespace = cx.namespace()?;
        let (own, countries) = (namespace.timeline.own_sites().await?, namespace.timeline.countries().await?);
        let query = Query { kind: Some(Kind::Request), limit: Some(MOST_REQUESTS), ..Query::default() };
        let (listing, events) = Listing::gather(cx, query, self.filter.clone(), &[Category::Requests]).await?;
        let mut by_name = BTreeMap::<String, Host>::new();
        for exchange in events.iter().filter_map(Event::exchange) {
            // A `data:` or `blob:` URL has none.
            let name = Address::of(&exchange.url).host.to_ascii_lowercase();
            if !name.is_empty() {
                by_name.entry(name).or_default().add(exchange, countries.as_deref());
            }
        }
        let named = |(host, sums): (String, Host)| Host { third_party: !own.has(&host), host, ..sums };
        let mut hosts: Vec<_> = by_name.into_iter().map(named).collect();
        hosts.sort_by_key(|host| Reverse(host.requests));
        let more_hosts = hosts.drain(hosts.len().min(self.limit.unwrap_or(ROWS))..).count();
        Ok(Hosts {
            listing,
            hosts,
            more_hosts,
            findings: namespace.timeline.secrets_leaving_in(&self.filter, own).await?,
        })
    }
}

impl Host {
    fn add(&mut self, exchange: &Exchange, countries: Option<&Countries>) {
        let relayed = exchange.relay.as_ref().map_or((0, 0), |relay| (relay.sent, relay.received));
        self.requests += 1;
        self.failed += usize::from(exchange.is_failed());
        self.mocked += usize::from(exchange.rule.is_some());
        self.sent = self.sent.saturating_add(exchange.request_body.size).saturating_add(relayed.0);
        let body = exchange.response_body().map_or(0, |body| body.size);
        self.received = self.received.saturating_add(body).saturating_add(relayed.1);
        self.programs.insert(exchange.program.clone().unwrap_or_else(|| name_of(&exchange.source)));
        self.countries.extend(countries.and_then(|countries| countries.of(exchange)));
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let list = |names: &BTreeSet<String>| inline(&Vec::from_iter(names.iter().cloned()).join(" "), 100);
        write!(f, "{} {} party", inline(&self.host, 100), if self.third_party { "third" } else { "first" })?;
        if !self.countries.is_empty() {
            write!(f, " in {}", list(&self.countries))?;
        }
        write!(f, ": {}", count(self.requests, "request"))?;
        for (number, how) in [(self.failed, "failed"), (self.mocked, "mocked")].into_iter().filter(|(n, _)| *n > 0) {
            write!(f, ", {number} {how}")?;
        }
        write!(f, ", {} sent, {} received, by {}", size(self.sent), size(self.received), list(&self.programs))
    }
}

impl Output for Hosts {
    fn render(&self, out: &mut Text) {
        self.findings.iter().for_each(|finding| say!(out, "! {} {}", finding.kind, finding.text));
        self.listing.render_caveats(out);
        if self.listing.earlier > 0 {
            say!(out, "these sums are of the latest {MOST_REQUESTS} requests; until: in a filter reaches earlier ones");
        }
        self.hosts.iter().for_each(|host| out.line(host));
        if self.more_hosts > 0 {
            let args = json!({ "filter": self.listing.filter, "limit": self.hosts.len() + self.more_hosts });
            say!(out, "… {}: {}", count(self.more_hosts, "more host"), out.call("destinations", args));
        }
    }
}
