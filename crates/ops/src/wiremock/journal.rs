//! An instance's journal of requests. It has no owners.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_model::text::{count, inline};
use tapline_model::{Code, Error, Result};
use tapline_wiremock::remote::item_path;

use super::mappings::{ROWS, list};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// List the requests that a WireMock server received, latest first.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockRequests {
    /// The most to show (40).
    limit: Option<usize>,
    /// Only those that no mapping matched.
    #[serde(default)]
    unmatched: bool,
    /// Only those after this time, such as `2026-01-31T12:00:00Z`.
    since: Option<String>,
    /// A named instance.
    instance: Option<String>,
}

/// One entry of a WireMock server's journal, whole.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockRequest {
    /// The entry's UUID.
    id: String,
    /// A named instance.
    instance: Option<String>,
}

/// Count the requests in a WireMock server's journal that match a pattern.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockCount {
    /// A request pattern, as in a mapping's `request`.
    pattern: Map<String, Value>,
    /// A named instance.
    instance: Option<String>,
}

/// Empty a WireMock server's journal, for every namespace. Its mappings stay.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockClear {
    /// A named instance.
    instance: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct JournalEntry(#[schemars(with = "Map<String, Value>")] Value);

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Journal {
    requests: Vec<JournalEntry>,
    /// How many earlier ones there are.
    more: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct JournalCount {
    count: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct JournalCleared {
    cleared: usize,
}

/// An empty answer from a server with no journal would pass for "it was never called".
fn journaled(answer: Value) -> Result<Value> {
    let off =
        || Error::new(Code::NotFound, "the server keeps no journal").hint("start it without --no-request-journal");
    if answer["requestJournalDisabled"] == true { Err(off()) } else { Ok(answer) }
}

impl JournalEntry {
    /// WireMock gives each body a second time in Base64, where no secret could be masked.
    fn new(mut entry: Value) -> Self {
        for side in ["request", "response"] {
            entry.get_mut(side).and_then(Value::as_object_mut).map(|side| side.shift_remove("bodyAsBase64"));
        }
        Self(entry)
    }

    fn line(&self) -> String {
        let (entry, word) = (&self.0, |value: &Value| inline(value.as_str().unwrap_or_default(), 200));
        let asked =
            format!("{} {} {}", word(&entry["id"]), word(&entry["request"]["method"]), word(&entry["request"]["url"]));
        match (entry["wasMatched"] == true, entry["response"]["status"].as_u64().unwrap_or_default()) {
            (true, status) => format!("{asked} {status} by {}", word(&entry["stubMapping"]["id"])),
            (false, status) => format!("! {asked} {status} unmatched"),
        }
    }
}

impl Operation for WiremockRequests {
    const SPEC: Spec = Spec::reads("wiremock_requests", Group::Wiremock).example(r#"{"unmatched":true}"#);
    type Output = Journal;

    async fn run(self, cx: &Context) -> Result<Journal> {
        cx.allow_long_if(self.limit.is_some());
        let (admin, limit) = (cx.client.settings.wiremock.admin(self.instance.as_deref())?, self.limit.unwrap_or(ROWS));
        let is_narrowed = self.unmatched || self.since.is_some();
        // The server's own total ignores what narrows the list, so a narrowed one is fetched whole and cut here.
        let pairs = [("unmatched", self.unmatched.then(|| "true".into())), ("since", self.since)];
        let pairs =
            pairs.into_iter().chain([("limit", (!is_narrowed).then(|| limit.min(i32::MAX as usize).to_string()))]);
        let pairs = pairs.filter_map(|(name, value)| Some((name, value?)));
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let answer = journaled(admin.get(&format!("requests?{query}")).await?)?;
        let total = answer["meta"]["total"].as_u64().filter(|_| !is_narrowed);
        let all = list(answer, "requests");
        let more = total.map_or(all.len(), |total| total as usize).saturating_sub(limit);
        Ok(Journal { requests: all.into_iter().take(limit).map(JournalEntry::new).collect(), more })
    }
}

impl Output for Journal {
    fn render(&self, out: &mut Text) {
        self.requests.iter().for_each(|entry| out.line(entry.line()));
        if self.more > 0 {
            say!(
                out,
                "… {}: ask again with {}",
                count(self.more, "earlier request"),
                json!({ "limit": self.requests.len() + self.more })
            );
        } else if self.requests.is_empty() {
            out.line("the journal has no such request");
        }
    }
}

impl Operation for WiremockRequest {
    const SPEC: Spec =
        Spec::reads("wiremock_request", Group::Wiremock).example(r#"{"id":"8c5db8b0-2db4-4ad7-a99f-38c9b00da3f7"}"#);
    type Output = JournalEntry;

    async fn run(self, cx: &Context) -> Result<JournalEntry> {
        cx.client
            .settings
            .wiremock
            .admin(self.instance.as_deref())?
            .get(&item_path("requests", &self.id)?)
            .await
            .map(JournalEntry::new)
    }
}

impl Output for JournalEntry {
    fn render(&self, out: &mut Text) {
        out.line(self.line());
        out.line(inline(&self.0.to_string(), usize::MAX));
    }
}

impl Operation for WiremockCount {
    const SPEC: Spec =
        Spec::reads("wiremock_count", Group::Wiremock).example(r#"{"pattern":{"method":"POST","urlPath":"/orders"}}"#);
    type Output = JournalCount;

    async fn run(self, cx: &Context) -> Result<JournalCount> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        let answer = journaled(admin.call("POST", "requests/count", Some(&self.pattern.into())).await?)?;
        Ok(JournalCount { count: answer["count"].as_u64().unwrap_or_default() as usize })
    }
}

impl Output for JournalCount {
    fn render(&self, out: &mut Text) {
        out.line(count(self.count, "request"));
    }
}

impl Operation for WiremockClear {
    const SPEC: Spec = Spec::destroys("wiremock_clear", Group::Wiremock);
    type Output = JournalCleared;

    async fn run(self, cx: &Context) -> Result<JournalCleared> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        admin.owner.check_global("list with since instead")?;
        let cleared = journaled(admin.get("requests?limit=1").await?)?["meta"]["total"].as_u64().unwrap_or_default();
        admin.call("DELETE", "requests", None).await.map(|_| JournalCleared { cleared: cleared as usize })
    }
}

impl Output for JournalCleared {
    fn render(&self, out: &mut Text) {
        say!(out, "cleared {}", count(self.cleared, "request"));
    }
}
