//! Which rule would answer a request, or why none would.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Query;
use tapline_model::{Body, Error, EventId, Exchange, RequestId, Result, RuleId, Source, is_default, split_origin};
use tapline_net::Machine;
use tapline_rules::{Miss, Request};

use super::row::{RuleRow, name_all};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::Happened;
use crate::text::Text;
use crate::{Group, Spec};

/// Say which rule would answer a request, or else the nearest and the fields that fail. It counts no hit.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleExplain {
    /// A captured request such as `r12`, a URL, or a path on the current tab's origin.
    request: String,
    /// Its method (GET).
    method: Option<String>,
    /// Its headers.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Its body.
    body: Option<String>,
    /// Which way it comes (tab).
    source: Option<Source>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Explained {
    /// The rule that would answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    answers: Option<RuleRow>,
    /// Later rules that match too.
    #[serde(default, skip_serializing_if = "is_default")]
    also: Vec<RuleId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nearest: Option<RuleRow>,
    /// Where the nearest fails.
    #[serde(default, skip_serializing_if = "is_default")]
    misses: Vec<Miss>,
    /// The switch for all rules is off, so none answers for now.
    #[serde(default, skip_serializing_if = "is_default")]
    off: bool,
}

impl RuleExplain {
    async fn exchange(self, cx: &Context) -> Result<Exchange> {
        let (given, namespace) = (self.request.trim(), cx.namespace()?);
        let mut exchange = match given.parse::<RequestId>().map(EventId::Request) {
            Ok(id) => {
                namespace.timeline.find(id, false).await?;
                let found = namespace.timeline.read_unmasked(Query { bodies: true, ..Query::id(id) }).await?;
                found.events.first().and_then(|event| event.exchange()).cloned().unwrap_or_default()
            }
            Err(_) => {
                let (method, url) = given.split_once(' ').unwrap_or(("GET", given));
                let origin = Some(Happened::origin(cx)?).filter(|origin| !origin.is_empty());
                let url = match (split_origin(url.trim()).0, url.trim()) {
                    ("", path) if path.starts_with('/') => origin.unwrap_or("http://localhost".into()) + path,
                    ("", _) => return Err(Error::invalid("request must be an id such as r12, a whole URL or a path")),
                    (_, url) => url.to_owned(),
                };
                Exchange { method: method.to_uppercase(), url, ..Exchange::default() }
            }
        };
        for (name, value) in self.headers {
            exchange.request_headers.remove(&name);
            exchange.request_headers.push(name, value);
        }
        exchange.method = self.method.map_or(exchange.method, |method| method.to_uppercase());
        exchange.request_body = self.body.map_or(exchange.request_body, Body::keep);
        Ok(Exchange { source: self.source.unwrap_or(exchange.source), ..exchange })
    }
}

impl Operation for RuleExplain {
    const SPEC: Spec = Spec::reads("rule_explain", Group::Rules)
        .needed_for("mock not matching, not working, ignored, miss")
        .example(r#"{"request":"r12"}"#);
    type Output = Explained;

    async fn run(self, cx: &Context) -> Result<Explained> {
        let (exchange, namespace) = (self.exchange(cx).await?, cx.namespace()?);
        let set = namespace.rules.set();
        let found = set.explain(&Request::of(&exchange), &Machine);
        let (nearest, misses) = found.nearest.unzip();
        let row = |id: Option<RuleId>| id.map(|id| RuleRow::stored(id, namespace)).transpose();
        Ok(Explained {
            answers: row(found.matching.first().copied())?,
            also: found.matching.into_iter().skip(1).collect(),
            nearest: row(nearest)?,
            misses: misses.unwrap_or_default(),
            off: set.off,
        })
    }
}

impl Output for Explained {
    fn render(&self, out: &mut Text) {
        if self.off {
            say!(
                out,
                "all rules are switched off: {}",
                out.call("rule_toggle", json!({ "all": true, "enabled": true }))
            );
        }
        match (&self.answers, &self.nearest) {
            (Some(rule), _) => say!(out, "{} by {rule}", if self.off { "otherwise answered" } else { "answered" }),
            (_, Some(rule)) => say!(out, "no rule matches; the nearest is {rule}"),
            _ => out.line("there are no rules"),
        }
        self.misses.iter().for_each(|miss| say!(out, "  {miss}"));
        if !self.also.is_empty() {
            say!(out, "matching too, but later: {}", name_all(&self.also));
        }
    }
}
