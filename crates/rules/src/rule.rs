//! A rule as data. Its JSON is stored, so a new field needs a default and a new outcome a new `do`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{count, inline};
use tapline_model::{Headers, Millis, RuleId, UrlPattern, is_default, name_of};

/// How much of a body a rule's one-line description shows.
const BODY_CHARS: usize = 80;

/// When a request looks like this, do that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub id: RuleId,
    pub when: Matcher,
    pub then: Outcome,
    /// How long the request is held first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delay_ms: u64,
    /// How many requests it applies to; all of them when absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// Answer preflights, and add the headers that let another origin read the response.
    #[serde(default = "on")]
    pub cors: bool,
    #[serde(default)]
    pub created: Millis,
}

fn on() -> bool {
    true
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Matcher {
    pub url: UrlPattern,
    /// Any method when absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Tagged", into = "Tagged")]
pub enum Outcome {
    Respond(Respond),
    Fail(Fault),
    /// The server answers, after the rule's delay.
    Forward,
}

/// What a rule does.
// In JSON every outcome is an object, so that any of them can gain fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Tagged {
    Respond(Respond),
    Fail { fault: Fault },
    Forward,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Respond {
    pub status: u16,
    #[serde(skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body: String,
}

/// How a request fails with no response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Reset,
    Timeout,
    Refused,
    Empty,
    Blocked,
}

impl Default for Respond {
    fn default() -> Self {
        Self { status: 200, headers: Headers::default(), body: String::new() }
    }
}

impl Matcher {
    pub(crate) fn takes_method(&self, method: &str) -> bool {
        self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
    }
}

impl From<Tagged> for Outcome {
    fn from(tagged: Tagged) -> Self {
        match tagged {
            Tagged::Respond(respond) => Self::Respond(respond),
            Tagged::Fail { fault } => Self::Fail(fault),
            Tagged::Forward => Self::Forward,
        }
    }
}

impl From<Outcome> for Tagged {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Respond(respond) => Self::Respond(respond),
            Outcome::Fail(fault) => Self::Fail { fault },
            Outcome::Forward => Self::Forward,
        }
    }
}

/// One line without the id: `POST /api/renew → 200 {"ok":true} after 300 ms`.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.when.method.iter().try_for_each(|method| write!(f, "{} ", inline(&method.to_ascii_uppercase(), 20)))?;
        write!(f, "{} → {}", inline(&self.when.url.to_string(), 200), self.then)?;
        if self.delay_ms > 0 {
            write!(f, " after {} ms", self.delay_ms)?;
        }
        self.times.iter().try_for_each(|&times| write!(f, ", {}", count(times as usize, "time")))?;
        if self.cors { Ok(()) } else { f.write_str(", without CORS") }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Respond(Respond { status, body, .. }) if body.is_empty() => write!(f, "{status}"),
            Self::Respond(Respond { status, body, .. }) => {
                let words: Vec<_> = body.split_whitespace().take(BODY_CHARS).collect();
                write!(f, "{status} {}", inline(&words.join(" "), BODY_CHARS))
            }
            Self::Fail(fault) => write!(f, "fails ({})", name_of(fault)),
            Self::Forward => f.write_str("the server"),
        }
    }
}
