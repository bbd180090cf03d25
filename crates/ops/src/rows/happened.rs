//! A stretch of the timeline, cut down to what a reader needs: problems first in line for the room, repeats folded.

use std::collections::HashSet;
use std::collections::hash_map::{Entry as Slot, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Observed;
use tapline_findings::{Finding, Retry, is_hop};
use tapline_model::text::count;
use tapline_model::{
    ActionId, CodeEvent, Dialog, Entry, Event, EventId, Gap, Level, LogOrigin, Navigation, PageChange, RequestId,
    Resource, Result, TabEvent, TabId, is_default, split_origin,
};
use tapline_rules::RuleSet;

use super::noise::Noise;
use super::{
    Backend, LogRow, MessageRow, RequestRow, describe_dialog, describe_gap, describe_navigation, describe_tab,
    is_routine, once,
};
use crate::context::Context;
use crate::text::Text;

const MOST_REQUESTS: usize = 12;
const READS_IN_CROWD: usize = 3;
const MOST_ERRORS: usize = 6;
const MOST_LOGS: usize = 5;
const MOST_MESSAGES: usize = 3;
const MOST_NAVIGATIONS: usize = 4;
/// Fewer requests of a kind than this are each worth their row.
const FOLD_FROM: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Happened {
    /// The tab's origin, which the text leaves out of URLs.
    pub origin: String,
    /// The tab came to that origin in this stretch, so its navigations spell it out.
    #[serde(skip_serializing_if = "is_default")]
    pub new_origin: bool,
    /// Files that were edited, and whose new code runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub updated: Vec<String>,
    pub navigations: Vec<Navigation>,
    pub requests: Vec<RequestRow>,
    /// Each 401 that the page got over, with the request that repeated it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retries: Vec<Retry>,
    /// Scripts, styles, images and the like that loaded.
    pub assets: usize,
    /// Requests to the proxy or a mock server that nothing ties to the tab's.
    #[serde(skip_serializing_if = "is_default")]
    pub elsewhere: usize,
    pub console: Vec<LogRow>,
    #[serde(skip_serializing_if = "Backend::is_empty")]
    pub backend: Backend,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "is_default")]
    pub noise: Noise,
    pub changes: Vec<PageChange>,
    pub dialogs: Vec<Dialog>,
    pub tabs: Vec<TabNews>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    #[serde(skip_serializing_if = "is_default")]
    pub more_requests: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub more_console: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub more_changes: usize,
    /// Events that were not looked at, because there were so many.
    #[serde(skip_serializing_if = "is_default")]
    pub more: usize,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TabNews {
    tab: Option<TabId>,
    #[serde(flatten)]
    event: TabEvent,
}

impl TabNews {
    pub(crate) fn is_crash(&self) -> bool {
        matches!(self.event, TabEvent::Crashed | TabEvent::BrowserLost)
    }
}

impl Happened {
    pub(crate) fn of(cx: &Context, observed: &Observed) -> Result<Self> {
        let Observed { origin, events, more, findings, .. } = observed;
        cx.shows(events);
        let (mut findings, mut repeats) = (findings.clone(), once::repeats(events, findings));
        let (noise, unshown) = Noise::among(cx, events, &mut findings)?;
        repeats.extend(unshown);
        let events: &[Event] =
            &events.iter().filter(|event| !repeats.contains(&event.seq)).cloned().collect::<Vec<_>>();
        let mut happened = Self {
            origin: origin.clone(),
            findings,
            noise,
            more: *more,
            elsewhere: observed.elsewhere,
            backend: Backend::of(events),
            ..Self::default()
        };
        for event in events {
            match &event.entry {
                Entry::Navigation(navigation) if !navigation.in_frame => happened.navigations.push(navigation.clone()),
                Entry::Change(change) => happened.changes.push(change.clone()),
                Entry::Dialog(dialog) => happened.dialogs.push(dialog.clone()),
                Entry::Tab(news) => happened.tabs.push(TabNews { tab: event.tab, event: news.clone() }),
                Entry::Gap(gap) => happened.gaps.push(gap.clone()),
                Entry::Code(CodeEvent::Updated { files }) => happened.updated.extend(files.iter().cloned()),
                _ => {}
            }
        }
        happened.updated.sort();
        happened.updated.dedup();
        happened.navigations.drain(..happened.navigations.len().saturating_sub(MOST_NAVIGATIONS));
        happened.take_requests(events, &observed.earlier, &cx.namespace()?.rules.set());
        happened.retries = Retry::among(events);
        happened.take_console(events);
        Ok(happened)
    }

    pub(crate) fn between_calls(cx: &Context, events: &[Event]) -> Result<Self> {
        let findings = tapline_findings::of_code(events);
        Self::of(cx, &Observed { origin: Self::origin(cx)?, events: events.to_vec(), findings, ..Observed::default() })
    }

    /// The origin of the client's current tab.
    pub(crate) fn origin(cx: &Context) -> Result<String> {
        let (namespace, url) = (cx.namespace()?, |tab: std::sync::Arc<tapline_engine::Tab>| tab.state().url);
        let current = namespace.tabs.current(&cx.client);
        let url =
            namespace.tabs.in_use().into_iter().find(|tab| Some(tab.id()) == current).map(url).unwrap_or_default();
        Ok(split_origin(&url).0.to_owned())
    }

    fn take_requests(&mut self, events: &[Event], earlier: &[Event], rules: &RuleSet) {
        let mut messages: HashMap<RequestId, Vec<&Event>> = HashMap::new();
        for (event, message) in
            events.iter().filter_map(|event| Some((event, event.message().filter(|it| !it.is_heartbeat())?)))
        {
            messages.entry(message.request).or_default().push(event);
        }
        let suspects: Vec<&EventId> = self.findings.iter().flat_map(|finding| finding.ids.iter().take(2)).collect();
        let streams =
            earlier.iter().filter(|event| event.exchange().is_some_and(|exchange| messages.contains_key(&exchange.id)));

        let statuses: HashMap<_, _> =
            events.iter().filter_map(Event::exchange).map(|it| (it.id, it.status())).collect();
        // A development server may have made something else of the API's answer.
        let is_folded = |event: &Event| {
            let hop = event.exchange().filter(|exchange| is_hop(exchange));
            let shown = event.parent().and_then(|parent| statuses.get(&parent).copied().flatten());
            hop.is_some_and(|hop| hop.status().zip(shown).is_none_or(|(own, shown)| own == shown || own == 304))
        };
        let calls = events.iter().filter(|event| event.exchange().is_some() && !is_folded(event));
        let parents: HashSet<_> = calls.filter_map(Event::parent).collect();
        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
        for (event, is_earlier) in streams.map(|event| (event, true)).chain(events.iter().map(|event| (event, false))) {
            let Some(exchange) = event.exchange().filter(|_| !is_folded(event)) else { continue };
            let suspect = suspects.contains(&&EventId::Request(exchange.id));
            if is_routine(exchange) && !suspect && !exchange.passed_on {
                self.assets += usize::from(!matches!(exchange.resource, Resource::Preflight | Resource::Other));
                continue;
            }
            let row = RequestRow { earlier: is_earlier, ..RequestRow::of(event, exchange, rules) };
            let is_parent = parents.contains(&row.id) || self.backend.has_rows_under(row.id);
            let alone = (suspect || is_parent || messages.contains_key(&row.id)).then_some(row.id);
            match places.entry((row.key(), alone)) {
                Slot::Occupied(place) => Vec::push(&mut groups[*place.get()], (row, exchange, suspect)),
                Slot::Vacant(place) => {
                    place.insert(groups.len());
                    groups.push(vec![(row, exchange, suspect)]);
                }
            }
        }
        for group in groups.iter_mut().filter(|group| group.len() >= FOLD_FROM) {
            // The last is the one that a search or a poll ended on.
            let earlier = group.drain(..group.len() - 1).count();
            group[0].0.repeats = earlier;
        }

        let mut rows: Vec<_> = groups.into_iter().flatten().collect();
        rows.sort_by_key(|(row, _, suspect)| (!suspect, !row.failed, !row.has_remark(), row.method == "GET", row.id));
        // In a crowd of requests, a read that went well says little.
        let is_plain_read = |(row, _, suspect): &&(RequestRow, _, bool)| {
            let has_more =
                parents.contains(&row.id) || self.backend.has_rows_under(row.id) || messages.contains_key(&row.id);
            row.method == "GET"
                && !row.failed
                && !suspect
                && !has_more
                && row.rule.is_none()
                && !row.has_remark()
                && row.parent().is_none()
        };
        let spare: HashSet<_> =
            rows.iter().filter(is_plain_read).skip(READS_IN_CROWD).map(|(row, ..)| row.id).collect();
        let is_crowd = rows.len() > MOST_REQUESTS;
        self.more_requests =
            rows.extract_if(.., |(row, ..)| is_crowd && spare.contains(&row.id)).map(|(row, ..)| row.repeats + 1).sum();
        self.more_requests +=
            rows.drain(rows.len().min(MOST_REQUESTS)..).map(|(row, ..)| row.repeats + 1).sum::<usize>();
        rows.sort_by_key(|(row, ..)| row.id);
        let has_own_calls = rows.iter().any(|(row, ..)| !row.earlier);
        for (row, exchange, suspect) in rows {
            let all = messages.remove(&row.id).unwrap_or_default();
            let texts: Vec<_> = all.iter().filter(|event| event.message().is_some_and(|it| !it.binary)).collect();
            // What a server pushes on an old socket, beside the action's own requests, is seldom the result.
            let is_aside =
                row.earlier && has_own_calls && all.iter().filter_map(|event| event.message()).all(|it| !it.sent);
            let (before, latest) = texts.split_at(texts.len().saturating_sub(if is_aside { 1 } else { MOST_MESSAGES }));
            let latest = before
                .iter()
                .find(|event| MessageRow::has_error(event))
                .into_iter()
                .chain(latest)
                .filter_map(|event| MessageRow::of(event, MessageRow::BRIEF));
            let mut row = RequestRow {
                message_count: all.len(),
                messages: latest.collect(),
                ..row.with_bodies(exchange, suspect)
            };
            // An error page says less than the exception that it stands for.
            let is_page = exchange.response.as_ref().is_some_and(|response| !response.mime.ends_with("json"));
            if is_page && row.failed && self.backend.has_exception_under(row.id) {
                (row.body, row.size) = (None, 0);
            }
            self.requests.push(row);
        }
    }

    fn take_console(&mut self, events: &[Event]) {
        for (event, entry) in events.iter().filter_map(|event| Some((event, event.page_console()?))) {
            let least =
                if matches!(entry.origin, LogOrigin::Browser | LogOrigin::Issue) { Level::Warn } else { Level::Log };
            if entry.about_request || entry.level < least {
                continue;
            }
            let row = LogRow::of(event, entry);
            let is_error = LogRow::is_problem;
            let room = if is_error(&row) { MOST_ERRORS } else { MOST_LOGS };
            if let Some(same) = self.console.iter_mut().find(|kept| kept.is_like(&row)) {
                same.repeats += 1;
            } else if self.console.iter().filter(|kept| is_error(kept) == is_error(&row)).count() < room {
                self.console.push(row);
            } else {
                self.more_console += 1;
            }
        }
    }

    /// Whether a backend did anything for it that the reply tells.
    pub(crate) fn has_any_under(&self, request: RequestId) -> bool {
        self.requests.iter().any(|call| call.parent() == Some(request))
            || !self.backend.items_under(request, false).is_empty()
    }

    /// In the order in which it happened. A `!` hangs in the margin.
    fn render_under(&self, out: &mut Text, parent: &RequestRow, margin: &str) {
        let calls = self.requests.iter().filter(|call| call.parent() == Some(parent.id) && call.id != parent.id);
        let mut items: Vec<_> = calls.map(|call| (call.item_under(parent, &self.origin), Some(call))).collect();
        items.extend(self.backend.items_under(parent.id, parent.failed).into_iter().map(|item| (item, None)));
        items.sort_by_key(|(item, _)| item.rank());
        let inner = format!("{margin}    ");
        for (item, call) in items {
            say!(out, "{margin}{}{}", if item.is_problem { "! " } else { "  " }, item.text);
            item.details.iter().for_each(|line| say!(out, "{inner}{line}"));
            if let Some(call) = call {
                call.render_details_at(out, &inner);
                self.render_under(out, call, &inner);
            }
        }
    }

    /// `action` is the one whose effects these are.
    pub(crate) fn render(&self, out: &mut Text, action: Option<ActionId>) {
        let since = action.map_or(json!({}), |action| json!({ "filter": format!("since:{action}") }));
        let left_out = |out: &mut Text, n: usize, noun: &str, tool: &str| {
            if n > 0 {
                say!(out, "… {}: {}", count(n, noun), out.call(tool, since.clone()));
            }
        };
        if !self.updated.is_empty() {
            out.line(CodeEvent::Updated { files: self.updated.clone() });
        }
        self.gaps.iter().for_each(|gap| out.line(describe_gap(gap)));
        let known = if self.new_origin { "" } else { &self.origin };
        self.navigations.iter().for_each(|navigation| out.line(describe_navigation(navigation, known)));
        let is_shown = |id| self.requests.iter().any(|row| row.id == id);
        for row in self.requests.iter().filter(|row| !row.parent().is_some_and(is_shown)) {
            match self.retries.iter().find(|retry| retry.refused == row.id) {
                Some(Retry { accepted, .. }) => {
                    let line = RequestRow { failed: false, ..row.clone() }.line(&self.origin, false);
                    say!(out, "{line} (retried as {accepted})");
                }
                None => out.line(row.line(&self.origin, false)),
            }
            row.render_details(out);
            self.render_under(out, row, "  ");
        }
        left_out(out, self.more_requests, "more request", "requests");
        if self.elsewhere > 0 {
            say!(
                out,
                "… outside the tab, {}: {}",
                count(self.elsewhere, "other request"),
                out.call("requests", since.clone())
            );
        }
        if self.assets > 0 {
            say!(out, "{} loaded", count(self.assets, "asset"));
        }
        self.backend.render_rest(out, is_shown);
        for row in &self.console {
            out.line(row.line(&self.origin));
            row.render_details(out);
        }
        left_out(out, self.more_console + self.backend.more_logs, "more console entry", "logs");
        self.findings.iter().for_each(|finding| say!(out, "! {} {}", finding.kind, finding.text));
        self.noise.render(out);
        self.changes.iter().for_each(|change| out.line(change));
        if self.more_changes > 0 {
            say!(out, "… {}: {}", count(self.more_changes, "more change"), out.call("snapshot", json!({})));
        }
        for dialog in &self.dialogs {
            let answer = dialog
                .accepted
                .is_none()
                .then(|| format!(", and blocks the page: {}", out.call("dialog", json!({ "accept": true }))));
            say!(out, "{}{}", describe_dialog(dialog), answer.unwrap_or_default());
        }
        self.tabs.iter().for_each(|news| out.line(describe_tab(news.tab, &news.event)));
        left_out(out, self.more, "more event", "timeline");
    }
}
