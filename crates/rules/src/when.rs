//! What a rule asks of a request, as data.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::{Source, UrlPattern, is_default, serde_as_string};

use crate::forms::{exact, present_exact};
use crate::{BodyCondition, Condition, Fields, JsonText, OneOrMany};

/// All that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct When {
    /// Any of these.
    #[serde(skip_serializing_if = "is_default")]
    pub method: OneOrMany<String>,
    /// A URL pattern, such as `/api/users/{id}`.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "pattern")]
    pub url: Option<UrlPattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub query: Fields<Condition>,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Fields<Condition>,
    #[serde(skip_serializing_if = "is_default")]
    pub cookies: Fields<Condition>,
    /// The fields of a form, URL-encoded or multipart.
    #[serde(skip_serializing_if = "is_default")]
    pub form: Fields<Condition>,
    #[serde(skip_serializing_if = "is_default")]
    pub multipart: Vec<PartMatch>,
    /// Text anywhere in the body, or operators such as `matchesXPath`.
    #[serde(skip_serializing_if = "is_default")]
    pub body: OneOrMany<BodyCondition>,
    /// The body is JSON that has these values, among others.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "present_exact")]
    pub json: Option<JsonText>,
    /// The name of a GraphQL operation.
    #[serde(skip_serializing_if = "is_default")]
    pub graphql: Option<Condition>,
    /// That operation's variables have these values, among others.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "exact")]
    pub variables: Option<JsonText>,
    /// Any of these.
    #[serde(skip_serializing_if = "is_default")]
    pub source: OneOrMany<Source>,

    /// The path as it was sent, with its escapes.
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<Condition>,
    /// The same with its query, in its order.
    #[serde(skip_serializing_if = "is_default")]
    pub path_and_query: Option<Condition>,
    /// The same by one of WireMock's path templates.
    #[serde(skip_serializing_if = "is_default")]
    pub path_template: Option<PathTemplate>,
    /// What `url` or `path_template` captured.
    #[serde(skip_serializing_if = "is_default")]
    pub captures: Fields<Condition>,
    #[serde(skip_serializing_if = "is_default")]
    pub scheme: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub host: Option<Condition>,
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub client_ip: Option<Condition>,
}

/// A part of a multipart body.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PartMatch {
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<Condition>,
    #[serde(skip_serializing_if = "is_default")]
    pub file_name: Option<Condition>,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Fields<Condition>,
    /// Its content.
    #[serde(skip_serializing_if = "is_default")]
    pub value: OneOrMany<BodyCondition>,
    /// Every part must be so, and not just one.
    #[serde(skip_serializing_if = "is_default")]
    pub every: bool,
}

#[derive(Clone, Debug)]
pub struct PathTemplate(pub Box<tapline_checks::PathTemplate>);

/// A `url:` with nothing after it is a slip, and must not come to mean every URL.
fn pattern<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<UrlPattern>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
    text.parse().map(Some).map_err(serde::de::Error::custom)
}

impl When {
    pub fn url(url: UrlPattern) -> Self {
        Self { url: Some(url), ..Self::default() }
    }

    pub(crate) fn takes_method(&self, method: &str) -> bool {
        self.method.is_empty() || self.method.iter().any(|wanted| wanted.eq_ignore_ascii_case(method))
    }

    pub fn reads_body(&self) -> bool {
        let by_form = !(self.form.is_empty() && self.multipart.is_empty() && self.body.is_empty());
        by_form || self.json.is_some() || self.graphql.is_some() || self.variables.is_some()
    }
}

impl PartialEq for PathTemplate {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl FromStr for PathTemplate {
    type Err = tapline_checks::Invalid;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        tapline_checks::PathTemplate::new(text).map(Box::new).map(Self)
    }
}

impl fmt::Display for PathTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str())
    }
}

serde_as_string!(PathTemplate);
