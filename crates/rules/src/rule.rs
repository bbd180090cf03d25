//! A rule as data. Its JSON is stored, and committed by users, so a field is never renamed and a new one has a default.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::{Error, Result, RuleId, is_default};

use crate::forms::{is_on, on};
use crate::{OneOrMany, Outcome, When, World, json};

/// When a request looks like this, do that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Given by tapline when the rule is stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: RuleId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// The name of its group, which is made if need be.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: OneOrMany<String>,
    #[serde(default = "on", skip_serializing_if = "is_on")]
    pub enabled: bool,
    pub when: Box<When>,
    pub then: Outcome,
    /// How long the request is held first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delay_ms: u64,
    /// A further delay, drawn for each request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub jitter: Option<Jitter>,
    /// How many requests it applies to; all of them when absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub times: Option<u32>,
    /// The chance, from 0 to 1, that it applies to a request that it matches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub probability: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scenario: Option<Box<Scenario>>,
    /// Answer preflights, and add the headers that let another origin read the response.
    #[serde(default = "on", skip_serializing_if = "is_on")]
    pub cors: bool,
    /// As WireMock would: no header is added or dropped, and a template's mistakes show only when it is served.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Jitter {
    Uniform {
        #[serde(default)]
        min_ms: u64,
        max_ms: u64,
    },
    /// Mostly near the median, with a long tail that grows with `sigma`.
    Lognormal {
        median_ms: f64,
        sigma: f64,
        #[serde(default, skip_serializing_if = "is_default")]
        max_ms: Option<f64>,
    },
}

/// A state that rules share. It begins as `Started`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub name: String,
    /// The rule applies only in this state.
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: Option<String>,
    /// The state that follows when it applies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next: Option<String>,
}

/// Rules that are tried together. Groups go in their order, and ungrouped rules last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: String,
    /// As `#8b5cf6`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub color: Option<String>,
}

/// tapline's rules. The first that matches a request answers it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleFile {
    /// For editors; tapline ignores it.
    #[serde(rename = "$schema", skip_serializing_if = "is_default")]
    pub schema: Option<String>,
    /// The format's version, which is 1.
    pub version: Option<u32>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "crate::forms::or_default")]
    pub groups: Vec<Group>,
    #[serde(deserialize_with = "crate::forms::or_default")]
    pub rules: Vec<Rule>,
}

impl Rule {
    pub fn new(when: When, then: Outcome) -> Self {
        Self {
            id: Default::default(),
            name: Default::default(),
            group: Default::default(),
            tags: Default::default(),
            enabled: true,
            when: Box::new(when),
            then,
            delay_ms: Default::default(),
            jitter: Default::default(),
            times: Default::default(),
            probability: Default::default(),
            scenario: Default::default(),
            cors: true,
            exact: false,
        }
    }

    /// Reads and checks a rule. An error names the field by its JSON pointer.
    pub fn read(value: &Value) -> Result<Self> {
        let rule: Self = json::read(value)?;
        rule.check().map(|()| rule)
    }

    /// By way of text, since rules that were made among the values would keep all of their pages in use.
    pub fn read_all(values: Vec<Value>) -> Result<Vec<Self>> {
        let mut text = String::new();
        for value in values {
            text += &value.to_string();
            text.push('\n');
        }
        let read = |(at, value): (usize, serde_json::Result<Value>)| {
            let value = value.map_err(|error| Error::invalid(error.to_string()));
            value.and_then(Self::take).map_err(|error| json::under(format!("/{at}"), error))
        };
        serde_json::Deserializer::from_str(&text).into_iter().enumerate().map(read).collect()
    }

    /// Like [`Self::read`], which copies. The two parts that may be large are moved.
    fn take(mut value: Value) -> Result<Self> {
        let body = value.pointer_mut("/then/respond/json").map(Value::take);
        let items = value.pointer_mut("/then/collection/items").and_then(Value::as_array_mut).map(std::mem::take);
        let mut rule: Self = json::read(&value)?;
        match &mut rule.then {
            Outcome::Respond(respond) => respond.json = body.map(|body| json::respelled(body).into()),
            Outcome::Collection(collection) => collection.items = items.unwrap_or_default(),
            _ => {}
        }
        rule.check().map(|()| rule)
    }

    pub fn is_used_up(&self, hits: u64) -> bool {
        self.times.is_some_and(|times| hits >= u64::from(times))
    }
}

impl Scenario {
    pub const START: &str = "Started";
}

impl Jitter {
    pub fn draw(self, world: &dyn World) -> u64 {
        match self {
            Self::Uniform { min_ms, max_ms } => min_ms + world.random() % (max_ms.saturating_sub(min_ms) + 1),
            Self::Lognormal { median_ms, sigma, max_ms } => {
                // The Box-Muller transform.
                let radius = (-2.0 * (1.0 - world.chance()).ln()).sqrt();
                let normal = radius * (std::f64::consts::TAU * world.chance()).cos();
                (median_ms * (sigma * normal).exp()).min(max_ms.unwrap_or(Rule::MAX_DELAY_MS as f64)).round() as u64
            }
        }
    }
}
