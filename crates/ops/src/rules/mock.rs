//! The common rule, in one call.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tapline_model::{Call, Error, Result, UrlPattern};
use tapline_proof::step::Meaning;
use tapline_rules::{Fault, Forward, Outcome, Respond, Rule, When};

use super::write::{Written, add};
use crate::context::Context;
use crate::operation::Operation;
use crate::{Group, Spec};

/// Answer matching requests in place of the server. The newest rule wins.
///
/// It applies at once in every tab of the namespace, and lasts until it is deleted. With only `delay_ms`, the server
/// still answers, late. `rule_add` takes every other kind of rule.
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

impl Mock {
    /// The shortest call that adds this rule: `mock` if that can say it, or else `rule_add`.
    pub(crate) fn call_for(rule: &Rule) -> Call {
        let bare = Rule {
            id: Default::default(),
            name: String::new(),
            group: None,
            tags: Default::default(),
            enabled: true,
            ..rule.clone()
        };
        let (when, then) = (json!(bare.when), json!(bare.then));
        let respond = &then["respond"];
        let body = respond.get("json").map_or(respond["body"].clone(), |json| tapline_rules::json::write(json).into());
        let mut args = json!({
            "url": when["url"], "method": bare.when.method.first(), "status": respond["status"], "body": body,
            "headers": respond["headers"], "fail": then["fail"], "times": bare.times,
            "delay_ms": (bare.delay_ms > 0).then_some(bare.delay_ms),
        });
        args.as_object_mut().into_iter().for_each(|args| args.retain(|_, value| !value.is_null()));
        let mut alike = bare.clone();
        if let Outcome::Respond(respond) = &mut alike.then {
            respond.body = respond.json.take().map(|json| json.written()).or(respond.body.take());
        }
        match Self::deserialize(&args).ok().and_then(|mock| mock.rule().ok()) {
            Some(same) if same == alike => Call { tool: "mock".into(), args },
            _ => Call { tool: "rule_add".into(), args: json!({ "rule": bare }) },
        }
    }

    pub(crate) fn rule(&self) -> Result<Rule> {
        let responds = self.status.is_some() || self.body.is_some() || !self.headers.is_empty();
        let then = match self.fail {
            Some(_) if responds => {
                return Err(Error::invalid("fail sends no response, so it takes no status, body or headers"));
            }
            Some(fault) => Outcome::Fail(fault),
            None if !responds && self.delay_ms > 0 => Outcome::Forward(Forward::default()),
            None => Outcome::Respond(Respond {
                status: self.status.unwrap_or(200),
                headers: Respond::named(&self.headers.iter().collect()),
                body: self.body.clone(),
                ..Respond::default()
            }),
        };
        if self.url.is_socket() && matches!(then, Outcome::Respond(Respond { status: ..400, .. })) {
            let error = Error::invalid("mock can only fail or refuse a WebSocket");
            return Err(error.next("to script one, use rule_add", "help", json!({ "topic": "rule_format" })));
        }
        let methods = self.method.iter().map(|method| method.trim().to_uppercase()).filter(|method| !method.is_empty());
        let when = When { method: methods.collect(), ..When::url(self.url.clone()) };
        let rule = Rule {
            delay_ms: self.delay_ms,
            times: self.times,
            cors: self.cors.unwrap_or(true),
            ..Rule::new(when, then)
        };
        // Here a field is an argument of its own.
        let argument = |pointer: &str| {
            let field = ["/then/respond/", "/when/", "/"].iter().find_map(|parent| pointer.strip_prefix(parent));
            field.unwrap_or(pointer).to_owned()
        };
        rule.check().map_err(|error| error.repointed(argument))?;
        Ok(rule)
    }
}

impl Operation for Mock {
    const SPEC: Spec = Spec::acts("mock", Group::Rules)
        .needed_for("fake stub simulate api response fail")
        .in_flows()
        .by_default()
        .example(r#"{"url":"/api/renew","method":"POST","body":"{\"ok\":true}"}"#);
    type Output = Written;

    fn check(&self, _: &Context) -> Result<()> {
        self.rule().map(drop)
    }

    fn meaning(&self) -> Meaning {
        self.rule().map_or(Meaning::Other, |rule| Meaning::Mock(rule.into()))
    }

    async fn run(self, cx: &Context) -> Result<Written> {
        add(cx, json!(self.rule()?)).await
    }
}
