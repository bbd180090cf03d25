//! What a rule does, as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::{Headers, Stage, is_default};

use crate::forms::{is_ok, or_default, present};
use crate::{Collection, Fields, JsonText, Named, OneOrMany, Scalar, Socket, Stream};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Respond(#[serde(deserialize_with = "or_default")] Respond),
    /// Each in its turn, and then the last for ever.
    Sequence(Vec<Outcome>),
    /// A local file, or the file at the request's path in a folder. If it is missing, the rule does not apply.
    File(String),
    /// The server answers.
    Forward(#[serde(deserialize_with = "or_default")] Forward),
    Fail(Fault),
    Stream(Stream),
    Socket(#[serde(deserialize_with = "or_default")] Socket),
    Collection(Box<Collection>),
    /// A breakpoint, in a tab or the proxy.
    Hold(#[serde(deserialize_with = "or_default")] Hold),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hold {
    pub at: Stage,
    /// After this long it goes on by itself (60000).
    pub timeout_ms: u64,
}

impl Default for Hold {
    fn default() -> Self {
        Self { at: Stage::Request, timeout_ms: 60_000 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Respond {
    #[serde(skip_serializing_if = "is_ok")]
    pub status: u16,
    /// The status line's phrase.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// A list sends a header more than once.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Fields<OneOrMany<Scalar>>,
    /// Text. If it parses as JSON it is served as JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "present")]
    pub json: Option<JsonText>,
    /// A binary body.
    #[serde(skip_serializing_if = "is_default")]
    pub base64: Option<String>,
    /// A local file that holds the body. If it is missing, the answer is a 500.
    #[serde(skip_serializing_if = "is_default")]
    pub body_file: Option<String>,
    /// The body, its file's name and the headers are templates.
    #[serde(skip_serializing_if = "is_default")]
    pub template: bool,
    /// What `body_file` holds is served as it is, even with `template`.
    #[serde(skip_serializing_if = "is_default")]
    pub raw_file: bool,
    /// What a template calls `parameters`.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Option<Box<Value>>,
    #[serde(skip_serializing_if = "is_default")]
    pub dribble: Option<Dribble>,
}

/// Sends a body in equal chunks over a time. The headers go with the first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dribble {
    pub chunks: u32,
    pub total_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forward {
    /// Another origin, or a URL that the request's path is added to.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<String>,
    /// Taken off the front of the path.
    #[serde(skip_serializing_if = "is_default")]
    pub strip_prefix: Option<String>,
    /// Headers to set on the request; `null` removes one.
    #[serde(skip_serializing_if = "is_default")]
    pub request_headers: Fields<OneOrMany<Scalar>>,
    /// In place of the server's.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    /// Headers to set on the response; `null` removes one.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Fields<OneOrMany<Scalar>>,
    /// A JSON merge patch (RFC 7386) for the response's body.
    #[serde(skip_serializing_if = "is_default")]
    pub merge: Option<Value>,
    /// `to` and the headers are templates.
    #[serde(skip_serializing_if = "is_default")]
    pub template: bool,
    /// What a template calls `parameters`.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Option<Box<Value>>,
}

/// How a request fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Reset,
    Timeout,
    Refused,
    Empty,
    Blocked,
    Malformed,
    Garbage,
}

impl Default for Respond {
    fn default() -> Self {
        let (reason, headers, body, json, base64, body_file, template, raw_file, parameters, dribble) =
            Default::default();
        Self { status: 200, reason, headers, body, json, base64, body_file, template, raw_file, parameters, dribble }
    }
}

impl Respond {
    /// Gathers repeated headers under their first spelling.
    pub fn named(headers: &Headers) -> Fields<OneOrMany<Scalar>> {
        let mut named = Named::<OneOrMany<Scalar>>::new();
        for header in headers.iter() {
            let name = named.keys().find(|name| name.eq_ignore_ascii_case(&header.name)).unwrap_or(&header.name);
            named.entry(name.clone()).or_default().0.push(Scalar(header.value.clone()));
        }
        named.into()
    }
}

impl Outcome {
    /// A sequence's steps, or the outcome itself.
    pub fn steps(&self) -> &[Self] {
        if let Self::Sequence(steps) = self { steps } else { std::slice::from_ref(self) }
    }

    /// The paths of the local files and folders that it serves.
    pub fn paths_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Sequence(steps) => steps.iter_mut().flat_map(Self::paths_mut).collect(),
            Self::File(path) | Self::Respond(Respond { body_file: Some(path), .. }) => vec![path],
            _ => Vec::new(),
        }
    }

    /// Its answer is made anew for each request, from a template, a file or a document.
    pub(crate) fn is_computed(&self) -> bool {
        match self {
            Self::Respond(respond) => !respond.is_fixed(),
            Self::File(_) | Self::Collection(_) | Self::Forward(Forward { merge: Some(_), .. }) => true,
            _ => self.is_templated(),
        }
    }

    pub(crate) fn is_templated(&self) -> bool {
        match self {
            Self::Respond(Respond { template, .. })
            | Self::Forward(Forward { template, .. })
            | Self::Stream(Stream { template, .. })
            | Self::Socket(Socket { template, .. }) => *template,
            _ => false,
        }
    }
}
