//! The common rule, in one call.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Query, now};
use tapline_model::text::{inline, quote};
use tapline_model::{Error, Event, Kind, RequestId, Result, RuleId, UrlPattern, is_default};
use tapline_rules::{Fault, Matcher, NearMiss, Outcome, Respond, Rule, RuleSet};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// How many captured requests a new rule is tried on.
const TRIED_ON: usize = 200;

/// Answer matching requests in place of the server. The newest rule wins.
///
/// It applies at once in every tab of the namespace, and lasts until it is deleted. With only `delay_ms`, the server
/// still answers, late.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Mock {
    /// /api/users/*, a full URL, or re:REGEX.
    url: UrlPattern,
    /// Only this HTTP method.
    #[schemars(extend("obvious" = true))]
    method: Option<String>,
    /// The response's status (200).
    #[schemars(extend("obvious" = true))]
    status: Option<u16>,
    /// The response's body. One that parses as JSON is served as JSON.
    body: Option<String>,
    /// The response's headers. They win over those that are added for it.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    headers: BTreeMap<String, String>,
    /// Hold the request this long first.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    delay_ms: u64,
    /// Fail with no response, in this way.
    #[schemars(extend("obvious" = true))]
    fail: Option<Fault>,
    /// Apply only to this many requests.
    #[schemars(extend("obvious" = true))]
    times: Option<u32>,
    /// Answer preflights and add CORS headers (true).
    #[schemars(extend("obvious" = true))]
    cors: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Added {
    rule: Rule,
    /// The latest captured request that it would have matched.
    #[serde(default, skip_serializing_if = "is_default")]
    fits: Option<RequestId>,
    /// Failing that, the latest that it nearly would have.
    #[serde(default, skip_serializing_if = "is_default")]
    nearly_fits: Option<(RequestId, NearMiss)>,
    /// Why a body that looks like JSON is served as text.
    #[serde(default, skip_serializing_if = "is_default")]
    not_json: Option<String>,
}

impl Mock {
    fn rule(&self) -> Result<Rule> {
        let responds = self.status.is_some() || self.body.is_some() || !self.headers.is_empty();
        let then = match self.fail {
            Some(_) if responds => {
                return Err(Error::invalid("fail sends no response, so it takes no status, body or headers"));
            }
            Some(fault) => Outcome::Fail(fault),
            None if !responds && self.delay_ms > 0 => Outcome::Forward,
            None => Outcome::Respond(Respond {
                status: self.status.unwrap_or(200),
                headers: self.headers.iter().collect(),
                body: self.body.clone().unwrap_or_default(),
            }),
        };
        let when = Matcher {
            url: self.url.clone(),
            method: self.method.as_ref().map(|method| method.trim().to_uppercase()).filter(|method| !method.is_empty()),
        };
        Ok(Rule {
            id: RuleId::default(),
            when,
            then,
            delay_ms: self.delay_ms,
            times: self.times,
            cors: self.cors.unwrap_or(true),
            created: now(),
        })
    }
}

impl Operation for Mock {
    const SPEC: Spec = Spec::acts("mock", Group::Rules)
        .by_default()
        .example(r#"{"url":"/api/renew","method":"POST","body":"{\"ok\":true}"}"#);
    type Output = Added;

    fn check(&self, _: &Context) -> Result<()> {
        let url = self.url.to_string();
        if ["ws:", "wss:"].iter().any(|scheme| url.to_lowercase().starts_with(scheme)) {
            return Err(Error::invalid(format!("{} is a WebSocket, which mock cannot answer", quote(&url, 120))));
        }
        self.rule()?.check()
    }

    async fn run(self, cx: &Context) -> Result<Added> {
        let namespace = cx.namespace()?;
        let rule = namespace.add_rule(self.rule()?).await?;
        let recent = namespace
            .read(Query { kind: Some(Kind::Request), limit: Some(TRIED_ON), latest: true, ..Query::default() })
            .await?
            .events;
        let alone = RuleSet::new(vec![(Rule { times: None, ..rule.clone() }, 0)]);
        let tried = || {
            let exchanges = recent.iter().rev().filter_map(Event::exchange);
            exchanges.map(|seen| {
                (
                    seen.id,
                    tapline_rules::Request { method: &seen.method, url: &seen.url, headers: &seen.request_headers },
                )
            })
        };
        let fits = tried().find_map(|(id, request)| alone.plan(&request).and(Some(id)));
        let nearly_fits = tried()
            .filter(|_| fits.is_none())
            .find_map(|(id, request)| Some((id, alone.near_miss(&request, rule.created)?)));
        let meant_as_json = self.body.filter(|body| body.trim_start().starts_with(['{', '[']));
        let not_json = meant_as_json
            .and_then(|body| serde_json::from_str::<serde::de::IgnoredAny>(&body).err())
            .map(|error| error.to_string());
        Ok(Added { rule, fits, nearly_fits, not_json })
    }
}

impl Output for Added {
    fn render(&self, out: &mut Text) {
        say!(out, "{} {}", self.rule.id, self.rule);
        self.not_json.iter().for_each(|why| say!(out, "the body is not valid JSON: {}", inline(why, 200)));
        self.fits.iter().for_each(|id| say!(out, "it will answer requests like {id}"));
        self.nearly_fits.iter().for_each(|(id, miss)| say!(out, "no captured request fits it; for {id}, {miss}"));
    }
}
