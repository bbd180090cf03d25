//! An action's reply: what was done, and everything that it caused.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_engine::{Performed, Tab, Unsettled};
use tapline_model::text::inline;
use tapline_model::{
    Action, ActionRecord, Address, AppJson, Category, Code, CodeEvent, Dialog, Event, RequestId, Resource, Result,
    Source, TabId, is_default, name_of, split_origin,
};
use tapline_page::SnapshotOptions;
use tapline_proof::step::Outcome;

use crate::context::Context;
use crate::operation::Output;
use crate::page::Outline;
use crate::rows::{Happened, TabNews, describe_action, describe_dialog};
use crate::text::Text;

/// The snapshot's budget after `navigate`, and after another action that led to a new document.
const NAVIGATED_TOKENS: usize = 2000;
const LED_TO_TOKENS: usize = 560;
const LEAST_TOKENS: usize = 400;
/// A page that is still busy does not hold up the rest of the reply for longer than this.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Effects {
    action: ActionRecord,
    tab: TabId,
    /// From the first input until the watch ended.
    took_ms: u64,
    end: End,
    /// What was still going on, when `end` is `unsettled`.
    #[serde(default, skip_serializing_if = "is_default")]
    pending: Option<Unsettled>,
    /// The dialog of a popup or an opener that stops this page too, with its tab.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blocked_by: Option<(TabId, Dialog)>,
    /// A script's result. Absent for `undefined`.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    #[schemars(with = "Option<Value>")]
    result: Option<AppJson>,
    /// The page could not tell its changes, so an empty `changes` proves nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    changes_unknown: bool,
    /// What is not being captured, and so cannot show here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    capture_off: Vec<Category>,
    /// A request that a server on this machine failed, which is not under `exec`. It is told once for each server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unwatched_server: Option<RequestId>,
    #[serde(flatten)]
    pub happened: Happened,
    /// Of a new document, or of one that a dialog had kept from view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    snapshot: Option<Outline>,
}

/// Why the watch for effects ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum End {
    Settled,
    /// It reached its cap.
    Unsettled,
    /// A dialog opened, or the tab closed or crashed.
    Blocked,
    /// `settle_ms` was 0.
    Unwatched,
}

/// Keeps a script's `null` apart from its `undefined`.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<AppJson>, D::Error> {
    AppJson::deserialize(deserializer).map(Some)
}

/// An answer may have come since the watch ended.
fn without_answered(mut unsettled: Unsettled, events: &[Event]) -> Unsettled {
    let is_answered =
        |id: &RequestId| events.iter().filter_map(Event::exchange).any(|call| call.id == *id && !call.is_open());
    unsettled.requests.retain(|id| !is_answered(id));
    unsettled.changing |= unsettled == Unsettled::default();
    unsettled
}

impl Context {
    pub(crate) async fn perform(&self, action: Action) -> Result<Effects> {
        self.perform_in(&*self.tab()?, action).await
    }

    pub(crate) async fn perform_in(&self, tab: &Tab, action: Action) -> Result<Effects> {
        let (namespace, navigates) = (self.namespace()?, matches!(action, Action::Navigate(_)));
        let (before, from) = (namespace.timeline.head(), tab.state().url);
        let performed = namespace.actions.perform(tab, &action, self.settle_for()).await;
        if performed.as_ref().is_err_and(|error| error.code == Code::Unreachable) {
            // The failed request would say the same again.
            self.silence_since(before)?;
        }
        let Performed { record, observed, took, unsettled, new_document, more_changes, value } = performed?;
        let end = if tab.obstacle().is_some() {
            End::Blocked
        } else if self.settle_for() == Some(Duration::ZERO) {
            End::Unwatched
        } else if unsettled.is_some() {
            End::Unsettled
        } else {
            End::Settled
        };
        let mut happened =
            Happened { more_changes: more_changes.unwrap_or_default(), ..Happened::of(self, &observed)? };
        if !self.in_flow {
            happened.mark_familiar(self)?;
        }
        happened.new_origin = split_origin(&from).0 != happened.origin;
        if let Action::Navigate(navigate) = &action {
            happened.navigations.retain(|navigation| navigation.url != navigate.url || navigation.download.is_some());
        }
        let (watched, replaced) = (matches!(end, End::Settled | End::Unsettled), navigates || new_document);
        let mut effects = Effects {
            action: record,
            tab: tab.id(),
            took_ms: took.as_millis() as u64,
            end,
            pending: unsettled.map(|unsettled| without_answered(unsettled, &observed.events)),
            blocked_by: tab.state().others_dialog,
            result: value.map(AppJson),
            changes_unknown: watched && !replaced && more_changes.is_none(),
            capture_off: namespace.capture.off().into_iter().collect(),
            unwatched_server: self.unwatched_server(&observed.events, &happened).await?,
            happened,
            snapshot: None,
        };
        // A dialog that opened while the page loaded, or between calls, leaves nothing to compare with.
        let unseen = replaced || (effects.changes_unknown && matches!(action, Action::Dialog(_)));
        if watched && unseen && !self.midway && !(effects.is_held() && tab.state().loading) {
            let mut told = Text::new(&self.client.front);
            effects.render(&mut told);
            let budget = if navigates { NAVIGATED_TOKENS } else { LED_TO_TOKENS };
            let budget = budget.min(NAVIGATED_TOKENS.saturating_sub(told.finish().len() / 4)).max(LEAST_TOKENS);
            let known = namespace.tabs.just_shown(&self.client);
            let options = SnapshotOptions { budget, known, is_unasked: true, ..SnapshotOptions::default() };
            effects.snapshot = tokio::time::timeout(SNAPSHOT_PATIENCE, Outline::of(self, tab, &options))
                .await
                .ok()
                .and_then(Result::ok);
            effects.changes_unknown = effects.snapshot.is_none();
        }
        Ok(effects)
    }

    async fn unwatched_server(&self, events: &[Event], happened: &Happened) -> Result<Option<RequestId>> {
        let namespace = self.namespace()?;
        // The last is the innermost, where a development server has passed a request on.
        let failed = events.iter().filter_map(Event::exchange).rfind(|exchange| {
            let is_local = exchange.server_ip().is_some_and(|ip| ip.is_loopback());
            let is_explained = [Some(exchange.id), exchange.caused_by]
                .into_iter()
                .flatten()
                .any(|id| happened.backend.has_exception_under(id));
            let is_shown = happened.requests.iter().any(|row| Some(row.id) == exchange.caused_by.or(Some(exchange.id)));
            let is_unbuilt =
                !is_shown && events.iter().any(|event| matches!(event.code(), Some(CodeEvent::BuildError(_))));
            exchange.status() >= Some(500)
                && !is_unbuilt
                && exchange.rule.is_none()
                && is_local
                && !is_explained
                && (exchange.source == Source::Tab || exchange.passed_on)
        });
        let Some(failed) = failed.filter(|_| !self.in_flow) else { return Ok(None) };
        let port = Address::of(&failed.url).port().parse().unwrap_or_default();
        let is_ours = |url: &str| Address::of(url).port().parse() == Ok(port);
        if namespace.servers.list().iter().any(|server| server.urls().any(|url| is_ours(url))) {
            return Ok(None);
        }
        let is_news = namespace.processes.is_news_of_unwatched(&self.client, port).await;
        Ok(is_news.then(|| failed.caused_by.unwrap_or(failed.id)))
    }
}

impl Effects {
    pub(crate) fn id(&self) -> tapline_model::ActionId {
        self.action.id
    }

    fn render_heading(&self, out: &mut Text) {
        let holds_back = |dialog: &Dialog| dialog.kind == "beforeunload" && dialog.accepted.is_none();
        let ending = match self.end {
            End::Settled => format!(", settled in {} ms", self.took_ms),
            End::Unsettled if self.is_held() => ", and waits for a held request".to_owned(),
            End::Unsettled => format!(", not settled after {} ms", self.took_ms),
            End::Unwatched => ", effects not watched".to_owned(),
            End::Blocked => String::new(),
        };
        match (&self.action.action, &self.result) {
            (Action::Evaluate(_), None) if self.end == End::Blocked => {
                say!(out, "{} was interrupted, so its result is unknown", self.action.id)
            }
            (Action::Evaluate(_), result) => {
                say!(
                    out,
                    "{} returned {}",
                    self.action.id,
                    result.as_ref().map_or("undefined".into(), |result| inline(&result.0.to_string(), usize::MAX))
                );
            }
            (Action::Navigate(_), _) if self.happened.dialogs.iter().any(holds_back) => {
                say!(out, "{} has not left the page in {} yet", self.action.id, self.tab)
            }
            (Action::Navigate(_), _) => say!(out, "{} in {}{ending}", describe_action(&self.action), self.tab),
            _ => say!(out, "{}{ending}", describe_action(&self.action)),
        }
    }

    fn is_held(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| !pending.held.is_empty())
    }

    fn render_pending(&self, out: &mut Text) {
        let Some(Unsettled { requests, loading, changing, timer, held }) = &self.pending else { return };
        if !held.is_empty() {
            return;
        }
        let mut what: Vec<String> = requests.iter().take(8).map(ToString::to_string).collect();
        what.extend((requests.len() > 8).then(|| format!("{} more requests", requests.len() - 8)));
        what.extend(loading.then(|| "the document is loading".to_owned()));
        what.extend(changing.then(|| "the page is changing or busy".to_owned()));
        what.extend(timer.then(|| "a timer that the page set".to_owned()));
        say!(out, "pending: {}; use wait to see it through", what.join(", "));
    }
}

impl Output for Effects {
    fn render(&self, out: &mut Text) {
        self.render_heading(out);
        // That the page itself loaded goes without saying.
        let mut happened = self.happened.clone();
        happened.requests.retain(|row| {
            let plain = row.method == "GET"
                && row.status == Some(200)
                && !row.failed
                && row.rule.or(row.delayed_by).is_none()
                && !row.has_remark();
            self.happened.has_any_under(row.id)
                || !(plain
                    && row.resource == Resource::Document
                    && row.duration_ms.is_some()
                    && row.served_from.is_none())
        });
        happened.lean(self.snapshot.is_some()).render(out, Some(self.action.id));
        if let Some((tab, dialog)) = &self.blocked_by {
            let answer = out.call("dialog", json!({ "accept": true, "tab": tab }));
            say!(out, "in {tab}, {}, and blocks this page too: {answer}", describe_dialog(dialog));
        }
        self.render_pending(out);
        if let Some(id) = self.unwatched_server {
            say!(
                out,
                "to see the exception, output and SQL behind {id}, start its server with `tapline exec -- COMMAND`"
            );
        }
        if !self.capture_off.is_empty() {
            say!(out, "capture is off for {}", self.capture_off.iter().map(name_of).collect::<Vec<_>>().join(", "));
        }
        if self.changes_unknown {
            say!(out, "the page could not tell what changed: {}", out.call("snapshot", json!({})));
        }
        self.snapshot.iter().for_each(|snapshot| snapshot.render_below(out));
    }

    fn outcome(&self) -> Outcome {
        let crashed = self.end == End::Blocked && self.happened.tabs.iter().any(TabNews::is_crash);
        Outcome { action: Some(self.action.id), ..Outcome::failed_if(crashed) }
    }
}
