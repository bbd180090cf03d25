//! Listing the requests that rules are holding, and saying what becomes of one.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Author, Query, now};
use tapline_model::text::quote;
use tapline_model::{
    Code, Error, Event, EventId, Exchange, Headers, RequestId, Result, Secrets, Stage, has_mask, name_of,
};
use tapline_net::Machine;
use tapline_net::hold::{Amendment, Verdict};
use tapline_rules::{Answer, Live, Outcome, Request, Respond, Rule, RuleSet, When};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{Happened, RequestRow};
use crate::text::Text;
use crate::{Group, Spec};

/// List the requests and responses that a `hold` rule has paused.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Holds {}

/// Let a held request or response go on, edited or not, or answer or abort it.
///
/// An agent needs `--allow-breakpoints`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct HoldAnswer {
    /// The request, such as `r12`.
    id: RequestId,
    /// What becomes of it (continue). `respond` answers in the server's place.
    action: Option<Action>,
    /// For a request that goes on: another method.
    method: Option<String>,
    /// For a request that goes on: another URL.
    url: Option<String>,
    /// For a response.
    status: Option<u16>,
    /// Headers to set; `""` removes one.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Another body. A mask that is sent back keeps the secret that it stands for, in a header and the URL too.
    body: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Continue,
    Respond,
    Abort,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct HeldList {
    origin: String,
    held: Vec<HeldRow>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct HeldRow {
    #[serde(flatten)]
    request: RequestRow,
    /// Until it goes on by itself.
    left_ms: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Released {
    id: RequestId,
    stage: Stage,
    action: Action,
    edited: bool,
}

impl Operation for Holds {
    const SPEC: Spec = Spec::reads("holds", Group::Proxy);
    type Output = HeldList;

    async fn run(self, cx: &Context) -> Result<HeldList> {
        let (namespace, mut rows) = (cx.namespace()?, Vec::new());
        for held in namespace.holds().list() {
            let event = namespace.timeline.find(EventId::Request(held.id), true).await?;
            cx.shows(std::slice::from_ref(&event));
            let request = event
                .exchange()
                .map(|exchange| RequestRow::of(&event, exchange, &RuleSet::default()).with_bodies(exchange, true));
            rows.extend(request.map(|request| HeldRow { request, left_ms: (held.until - now()).max(0) }));
        }
        Ok(HeldList { origin: Happened::origin(cx)?, held: rows })
    }
}

impl Output for HeldList {
    fn render(&self, out: &mut Text) {
        for HeldRow { request, left_ms } in &self.held {
            say!(out, "{} ({} s left)", request.line(&self.origin, false), left_ms / 1000);
            request.render_details(out);
        }
        if self.held.is_empty() {
            out.line("nothing is held; a rule with the outcome hold pauses what it matches");
        }
    }
}

impl HoldAnswer {
    /// A rule's own checks and headers serve here too.
    fn as_rule(&self) -> Result<Rule> {
        let headers = Respond::named(&self.headers.iter().filter(|(_, value)| !value.is_empty()).collect());
        let respond =
            Respond { status: self.status.unwrap_or(200), headers, body: self.body.clone(), ..Respond::default() };
        let rule = Rule::new(
            When { method: self.method.iter().cloned().collect(), ..When::default() },
            Outcome::Respond(respond),
        );
        rule.check().map(|()| rule)
    }

    /// A secret goes back only into the part that it came from.
    async fn restore_secrets(&mut self, cx: &Context, stage: Stage) -> Result<()> {
        let (namespace, id) = (cx.namespace()?, EventId::Request(self.id));
        if !self.headers.values().chain(&self.body).chain(&self.url).any(|text| has_mask(text)) {
            return Ok(());
        }
        let masked = namespace.timeline.find(id, true).await?;
        let stored = namespace.timeline.read_unmasked(Query { bodies: true, ..Query::id(id) }).await?.events;
        let sides = stored.first().and_then(Event::exchange).zip(masked.exchange());
        let restore = |text: &mut String, part: &dyn Fn(&Exchange) -> Option<String>| {
            let mut secrets = Secrets::default();
            if let Some((stored, masked)) = sides.and_then(|(stored, masked)| part(stored).zip(part(masked))) {
                secrets.learn_text(&stored, &masked);
            }
            *text = secrets.replace(text, |mask, secret| secret.unwrap_or(mask).to_owned());
            match has_mask(text) {
                true => {
                    Err(Error::invalid("a mask stands for nothing that was there, and would be sent as it is written")
                        .hint("leave out what is to stay, or give the value itself"))
                }
                false => Ok(()),
            }
        };
        let is_request = stage == Stage::Request;
        let body = |held: &Exchange| {
            let body = if is_request { Some(&held.request_body) } else { held.response_body() };
            Some(body?.text()?.into_owned())
        };
        self.body.iter_mut().try_for_each(|text| restore(text, &body))?;
        self.url.iter_mut().try_for_each(|text| restore(text, &|held| Some(held.url.clone())))?;
        self.headers.iter_mut().try_for_each(|(name, text)| {
            restore(text, &|held| {
                let headers = if is_request { &held.request_headers } else { &held.response.as_ref()?.headers };
                headers.get(name).map(str::to_owned)
            })
        })
    }

    fn amendment(self) -> Amendment {
        let headers = self
            .headers
            .into_iter()
            .map(|(name, value)| (name, Some(value).filter(|value| !value.is_empty())))
            .collect();
        let method = self.method.map(|method| method.to_uppercase());
        Amendment { method, url: self.url, status: self.status, headers, body: self.body.map(Into::into) }
    }
}

impl Operation for HoldAnswer {
    const SPEC: Spec = Spec::acts("hold_answer", Group::Proxy)
        .in_flows()
        .positional(2)
        .example(r#"{"id":"r12","action":"respond","status":503}"#);
    type Output = Released;

    fn check(&self, cx: &Context) -> Result<()> {
        if !cx.client.is_user() && !cx.client.settings.allow_breakpoints {
            let hint =
                "the user can answer it, or start tapline with --allow-breakpoints; otherwise it goes on by itself";
            return Err(Error::new(Code::Denied, "agents may not answer held requests").hint(hint));
        }
        if let Some(name) = self.headers.keys().find(|name| Headers::FRAMING.contains(&&*name.to_lowercase())) {
            return Err(Error::invalid(format!("{name} says how the body is sent, and cannot be changed")));
        }
        if let Some(url) = &self.url {
            url::Url::parse(url)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"))
                .ok_or_else(|| Error::invalid(format!("{} is not a whole http or https URL", quote(url, 200))))?;
            Author::of(&cx.client)
                .check_place(&Rule::new(When::url(url.parse()?), Outcome::Forward(Default::default())))?;
        }
        self.as_rule().map(drop)
    }

    async fn run(mut self, cx: &Context) -> Result<Released> {
        let (namespace, id, action) = (cx.namespace()?, self.id, self.action.unwrap_or_default());
        let gone = || {
            Error::new(Code::NotFound, format!("{id} is not held, or no longer")).next(
                "see what is",
                "holds",
                json!({}),
            )
        };
        let stage = namespace.holds().list().iter().find(|held| held.id == id).ok_or_else(gone)?.stage;
        let goes_to_server = action == Action::Continue && stage == Stage::Request;
        if (self.method.is_some() || self.url.is_some()) && !goes_to_server {
            return Err(Error::invalid("method and url are for a request that goes on to the server"));
        }
        if self.status.is_some() && goes_to_server {
            return Err(
                Error::invalid("it has no response yet").hint("to answer it with that status, set action to respond")
            );
        }
        self.restore_secrets(cx, stage).await?;
        let verdict = match action {
            Action::Abort => Verdict::Abort,
            Action::Continue => Verdict::Continue(self.amendment()),
            Action::Respond => {
                let event = namespace.timeline.find(EventId::Request(id), false).await?;
                let alone = RuleSet::default().replaced(vec![Live::new(self.as_rule()?, 0, 0)], false);
                match event
                    .exchange()
                    .and_then(|exchange| alone.plan(&Request::of(exchange), &Machine))
                    .map(|plan| plan.answer)
                {
                    Some(Answer::Respond(response)) => Verdict::Respond(response),
                    _ => return Err(gone()),
                }
            }
        };
        let edited = action == Action::Continue && verdict.interferes();
        if namespace.holds().answer(id, verdict) { Ok(Released { id, stage, action, edited }) } else { Err(gone()) }
    }
}

impl Output for Released {
    fn render(&self, out: &mut Text) {
        let what = match (self.action, self.edited) {
            (Action::Continue, false) => "goes on",
            (Action::Continue, true) => "goes on, edited",
            (Action::Respond, _) => "was answered",
            (Action::Abort, _) => "was aborted",
        };
        say!(out, "{}, held at its {}, {what}; wait shows what follows", self.id, name_of(&self.stage));
    }
}
