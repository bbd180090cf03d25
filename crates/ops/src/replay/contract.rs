//! Holding captured traffic against an OpenAPI description.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Identity, Namespace};
use tapline_formats::openapi::contract::{self, Judged};
use tapline_formats::{Captured, Input};
use tapline_model::text::{count, inline};
use tapline_model::{
    Code, Error, Exchange, Filter, RequestId, Resource, Result, RuleId, Unseen, UnseenKind, is_default, short_url,
};
use tapline_proof::Verdict;
use tapline_proof::replay::{unseen_in, whole_body};
use tapline_proof::step::Outcome;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Group, Spec};

const IDS_SHOWN: usize = 3;
const UNDESCRIBED_SHOWN: usize = 10;

/// Check captured API calls against an OpenAPI file.
///
/// It checks statuses, media types, JSON bodies on both sides, and that required query parameters are there.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ContractCheck {
    /// An OpenAPI 2.0 to 3.2 file.
    path: PathBuf,
    /// Only the calls that match, e.g. host:api.test since:a4.
    #[serde(default)]
    filter: Filter,
    /// The path that the API is served under, if the file's servers say otherwise.
    base_path: Option<String>,
    /// Fail on a call that the file does not describe.
    #[serde(default)]
    strict: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ContractReport {
    /// Inconclusive if no call could be checked in full, or one was not captured whole.
    verdict: Verdict,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    unseen: Vec<Unseen>,
    calls: usize,
    /// Calls that were checked in full, and keep to the description.
    conforming: usize,
    breaches: Vec<ContractNote>,
    unchecked: Vec<ContractNote>,
    undescribed: Vec<ContractNote>,
    #[serde(default, skip_serializing_if = "is_default")]
    strict: bool,
}

/// One remark, with every request that it is true of.
#[derive(Serialize, Deserialize, JsonSchema)]
struct ContractNote {
    /// As `GET /pets/{id}`.
    operation: String,
    #[serde(default, skip_serializing_if = "is_default")]
    text: String,
    /// The rule that answered in the server's place.
    #[serde(default, skip_serializing_if = "is_default")]
    rule: Option<RuleId>,
    requests: Vec<RequestId>,
}

impl Operation for ContractCheck {
    const SPEC: Spec =
        Spec::reads("contract_check", Group::Replay).example(r#"{"path":"openapi.yaml","filter":"/api/*"}"#);
    type Output = ContractReport;

    fn check(&self, _: &Context) -> Result<()> {
        match self.base_path.as_ref().filter(|base| !base.starts_with('/')) {
            Some(_) => Err(Error::invalid("base_path must start with /")),
            None => Ok(()),
        }
    }

    async fn run(self, cx: &Context) -> Result<ContractReport> {
        cx.client.files().check_read(&self.path)?;
        let mut calls = cx.namespace()?.timeline.traffic(&self.filter).await?;
        calls.retain(|call| matches!(call.exchange.resource, Resource::Fetch | Resource::Xhr | Resource::EventSource));
        if calls.is_empty() {
            let error = Error::new(Code::NotFound, "none of the matching requests is an API call");
            return Err(error.next("see what there is", "requests", json!({})));
        }
        let unseen = unseen_in(cx.namespace()?, &self.filter).await?;
        off_thread(cx, move |client, namespace| self.judge(&calls, unseen, client, namespace)).await
    }
}

impl ContractCheck {
    fn judge(
        &self,
        calls: &[Captured],
        mut unseen: Vec<Unseen>,
        client: &Identity,
        namespace: &Namespace,
    ) -> Result<ContractReport> {
        let files = client.files();
        let allow = |path: &Path| files.readable(path);
        let input = Input::open(&self.path, &allow)?;
        let exchanges: Vec<_> = calls.iter().map(|call| &call.exchange).collect();
        let judged =
            contract::check(&input, self.base_path.as_deref(), &exchanges).map_err(|error| input.named(error))?;
        let (mut conforming, [mut breaches, mut unchecked, mut undescribed]) = (0, [(); 3].map(|()| Notes::default()));
        for (exchange, Judged { operation, breaches: broken, unchecked: skipped }) in exchanges.iter().zip(judged) {
            let Some(operation) = operation else {
                let url = namespace.redactor().text(exchange.url.split(['?', '#']).next().unwrap_or_default());
                undescribed.add(format!("{} {}", exchange.method, short_url(&url, "")), String::new(), exchange);
                continue;
            };
            conforming += usize::from(broken.is_empty() && skipped.is_empty());
            if !skipped.is_empty() {
                unseen.extend(uncaptured(exchange));
            }
            broken.into_iter().for_each(|text| breaches.add(operation.clone(), text, exchange));
            skipped.into_iter().for_each(|text| unchecked.add(operation.clone(), text, exchange));
        }
        let [breaches, unchecked, undescribed] = [breaches, unchecked, undescribed].map(|notes| notes.list);
        if conforming == 0 {
            unseen.push(Unseen::new(UnseenKind::Untested, "no call could be checked in full"));
        }
        let verdict = Verdict::of(!breaches.is_empty() || (self.strict && !undescribed.is_empty()), &unseen);
        let (calls, strict) = (calls.len(), self.strict);
        Ok(ContractReport { verdict, unseen, calls, conforming, breaches, unchecked, undescribed, strict })
    }
}

/// A stream has no whole body to check, and a call that failed or was given up has no answer to keep to anything.
fn uncaptured(call: &Exchange) -> Option<Unseen> {
    if call.request_body.truncated || call.request_body.missing.is_some() {
        return Some(Unseen::new(UnseenKind::Body, format!("{} has only part of what it sent", call.id)));
    }
    whole_body(call).err().filter(|_| call.stream.is_none() && call.failure.is_none())
}

#[derive(Default)]
struct Notes {
    list: Vec<ContractNote>,
    places: std::collections::HashMap<(String, String, Option<RuleId>), usize>,
}

impl Notes {
    fn add(&mut self, operation: String, text: String, exchange: &Exchange) {
        let place = *self.places.entry((operation.clone(), text.clone(), exchange.rule)).or_insert_with(|| {
            self.list.push(ContractNote { operation, text, rule: exchange.rule, requests: Vec::new() });
            self.list.len() - 1
        });
        self.list[place].requests.push(exchange.id);
    }
}

impl std::fmt::Display for ContractNote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut ids: Vec<_> = self.requests.iter().take(IDS_SHOWN).map(ToString::to_string).collect();
        ids.extend((self.requests.len() > IDS_SHOWN).then(|| format!("{} more", self.requests.len() - IDS_SHOWN)));
        ids.extend(self.rule.map(|rule| format!("mocked by {rule}")));
        write!(f, "{} ({})", inline(&self.operation, 160), ids.join(", "))?;
        if self.text.is_empty() { Ok(()) } else { write!(f, ": {}", self.text) }
    }
}

impl Output for ContractReport {
    fn render(&self, out: &mut Text) {
        say!(
            out,
            "{}: {} of {} checked in full and as described",
            self.verdict,
            self.conforming,
            count(self.calls, "call")
        );
        self.breaches.iter().for_each(|note| say!(out, "! {note}"));
        for unseen in
            self.unseen.iter().filter(|unseen| matches!(unseen.kind, UnseenKind::Gap | UnseenKind::CaptureOff))
        {
            say!(out, "there may have been more calls: {unseen}");
        }
        self.unchecked.iter().for_each(|note| say!(out, "not checked: {note}"));
        let alarm = if self.strict { "! " } else { "" };
        self.undescribed.iter().take(UNDESCRIBED_SHOWN).for_each(|note| say!(out, "{alarm}not described: {note}"));
        if self.undescribed.len() > UNDESCRIBED_SHOWN {
            say!(out, "… and {} more not described; narrow the filter", self.undescribed.len() - UNDESCRIBED_SHOWN);
        }
        if self.undescribed.iter().map(|note| note.requests.len()).sum::<usize>() == self.calls {
            out.line("no call fits a path of the file; if the API is served under another prefix, give base_path");
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.verdict, &self.unseen)
    }
}
