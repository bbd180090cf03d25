//! Reading an instance's health and mappings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_model::text::{count, inline, quote};
use tapline_model::{Result, name_of};
use tapline_wiremock::remote::{Admin, Ownership};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

pub(super) const ROWS: usize = 40;
const URL_FIELDS: [&str; 5] = ["url", "urlPattern", "urlPath", "urlPathPattern", "urlPathTemplate"];

/// Check that a WireMock server answers, with its version and this client's rights there.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockStatus {
    /// A named instance (the one at `WIREMOCK_URL`).
    instance: Option<String>,
}

/// List a WireMock server's mappings, with whose each is.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockList {
    /// Only mappings with this text anywhere in them.
    text: Option<String>,
    /// How many to skip.
    #[serde(default)]
    offset: usize,
    /// The most to show (40).
    limit: Option<usize>,
    /// A named instance.
    instance: Option<String>,
}

/// One mapping of a WireMock server, whole.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WiremockGet {
    /// The mapping's UUID.
    id: String,
    /// A named instance.
    instance: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct WiremockHealth {
    url: String,
    status: Option<String>,
    version: Option<String>,
    mappings: u64,
    /// Absent when this client is unscoped.
    namespace: Option<String>,
    /// Whether it may reset all mappings and clear the journal.
    allow_global_destructive: bool,
    /// The names of the other instances.
    instances: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Mapping {
    pub(super) ownership: Ownership,
    #[schemars(with = "Map<String, Value>")]
    pub(super) mapping: Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct MappingList {
    mappings: Vec<Mapping>,
    /// How many the server has, and how many more match after these.
    total: usize,
    more: usize,
    next_offset: usize,
}

impl Operation for WiremockStatus {
    const SPEC: Spec = Spec::reads("wiremock_status", Group::Wiremock);
    type Output = WiremockHealth;

    async fn run(self, cx: &Context) -> Result<WiremockHealth> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        let mappings = admin.get("mappings?limit=1").await?["meta"]["total"].as_u64().unwrap_or_default();
        // Servers before 3.1 have no such route.
        let health = admin.get("health").await.unwrap_or_default();
        let [status, version] = ["status", "version"].map(|field| health[field].as_str().map(str::to_owned));
        let instances = cx.client.settings.wiremock.instance_names();
        let (namespace, allow_global_destructive) = (admin.owner.namespace, admin.owner.allows_global);
        Ok(WiremockHealth { url: admin.url, status, version, mappings, namespace, allow_global_destructive, instances })
    }
}

impl Output for WiremockHealth {
    fn render(&self, out: &mut Text) {
        let told = |word: &Option<String>, otherwise| inline(word.as_deref().unwrap_or(otherwise), 40);
        let (version, status) = (told(&self.version, "of an unknown version"), told(&self.status, "answering"));
        say!(out, "WireMock {version} at {} is {status}, with {}", self.url, count(self.mappings as usize, "mapping"));
        match (&self.namespace, self.allow_global_destructive) {
            (None, _) => out.line("no namespace: every mapping may be changed"),
            (Some(name), true) => say!(out, "namespace {name}; reset and clear are allowed"),
            (Some(name), false) => say!(out, "namespace {name}; reset and clear are refused"),
        }
        if !self.instances.is_empty() {
            say!(out, "instances: {}", self.instances.join(", "));
        }
    }
}

impl Mapping {
    pub(super) fn of(mapping: Value, admin: &Admin) -> Self {
        Self { ownership: admin.owner.ownership(&mapping), mapping }
    }

    pub(super) fn line(&self) -> String {
        let (mapping, response) = (&self.mapping, &self.mapping["response"]);
        let word = |value: &Value, most| value.as_str().map(|text| inline(text, most));
        let url = URL_FIELDS.iter().find_map(|field| word(&mapping["request"][field], 160));
        let outcome = word(&response["fault"], 40).or(word(&response["proxyBaseUrl"], 160));
        let words = [
            word(&mapping["id"], 40),
            mapping["name"].as_str().map(|name| quote(name, 80)),
            word(&mapping["request"]["method"], 20),
            Some(format!("{} →", url.unwrap_or("*".into()))),
            outcome.or(Some(response["status"].as_u64().unwrap_or(200).to_string())),
            (self.ownership != Ownership::Unscoped).then(|| name_of(&self.ownership)),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Output for Mapping {
    fn render(&self, out: &mut Text) {
        out.line(self.line());
        out.line(inline(&self.mapping.to_string(), usize::MAX));
    }
}

impl Operation for WiremockGet {
    const SPEC: Spec =
        Spec::reads("wiremock_get", Group::Wiremock).example(r#"{"id":"8c5db8b0-2db4-4ad7-a99f-38c9b00da3f7"}"#);
    type Output = Mapping;

    async fn run(self, cx: &Context) -> Result<Mapping> {
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        Ok(Mapping::of(admin.mapping(&self.id).await?, &admin))
    }
}

/// Takes the list out of an answer.
pub(super) fn list(mut answer: Value, field: &str) -> Vec<Value> {
    answer.get_mut(field).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}

impl Operation for WiremockList {
    const SPEC: Spec = Spec::reads("wiremock_list", Group::Wiremock);
    type Output = MappingList;

    async fn run(self, cx: &Context) -> Result<MappingList> {
        cx.allow_long_if(self.limit.is_some());
        let admin = cx.client.settings.wiremock.admin(self.instance.as_deref())?;
        let mut all = list(admin.get("mappings").await?, "mappings");
        let (total, text) = (all.len(), self.text.unwrap_or_default().to_lowercase());
        all.retain(|mapping| text.is_empty() || mapping.to_string().to_lowercase().contains(&text));
        let next_offset = self.offset.saturating_add(self.limit.unwrap_or(ROWS));
        let more = all.len().saturating_sub(next_offset);
        let mappings =
            all.into_iter().take(next_offset).skip(self.offset).map(|mapping| Mapping::of(mapping, &admin)).collect();
        Ok(MappingList { mappings, total, more, next_offset })
    }
}

impl Output for MappingList {
    fn render(&self, out: &mut Text) {
        self.mappings.iter().for_each(|mapping| out.line(mapping.line()));
        match (self.more, self.mappings.is_empty(), self.total) {
            (1.., ..) => say!(
                out,
                "… {}: ask again with {}",
                count(self.more, "more mapping"),
                json!({ "offset": self.next_offset })
            ),
            (_, true, 0) => out.line("the server has no mappings"),
            (_, true, total) => say!(out, "none of {} matches", count(total, "mapping")),
            _ => {}
        }
    }
}
