//! HTTP headers as they travel: ordered, repeatable, and named in any letter case.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Headers(pub Vec<Header>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Header")]
pub struct Header {
    pub name: String,
    pub value: String,
    /// Its bytes were not UTF-8, and each is one character of `value`.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub latin1: bool,
}

/// RFC 9110's `token`, which a method and a header's name must be.
pub fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

impl Header {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into(), latin1: false }
    }

    /// Bytes that are not UTF-8 are Latin-1, as they are to `fetch`.
    pub fn of_bytes(name: &str, value: &[u8]) -> Self {
        match std::str::from_utf8(value) {
            Ok(text) => Self::new(name, text),
            Err(_) => Self { latin1: true, ..Self::new(name, encoding_rs::mem::decode_latin1(value)) },
        }
    }

    /// Its value, as it is sent.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match self.latin1 && encoding_rs::mem::is_str_latin1(&self.value) {
            true => encoding_rs::mem::encode_latin1_lossy(&self.value),
            false => self.value.as_bytes().into(),
        }
    }

    pub fn can_be_sent(name: &str, value: &str) -> bool {
        is_token(name) && !value.contains(|c: char| c.is_control() && c != '\t')
    }
}

impl Headers {
    /// The headers that say where a body ends and how it is packed, and so are true of one transfer only.
    pub const FRAMING: [&str; 3] = ["content-length", "content-encoding", "transfer-encoding"];

    /// The first value under `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value.as_str())
    }

    pub fn push(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.push(Header::new(name, value));
    }

    /// Adds the header unless one of that name is there.
    pub fn fill(&mut self, name: &str, value: impl Into<String>) {
        if self.get(name).is_none() {
            self.push(name, value);
        }
    }

    /// Every value under `name`.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value.as_str())
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|header| !header.name.eq_ignore_ascii_case(name));
    }

    /// The content's media type without parameters, in lower case.
    pub fn mime(&self) -> String {
        self.get("content-type").and_then(|kind| kind.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// The one that `Content-Type` names, or else UTF-8.
    pub fn charset(&self) -> &'static Encoding {
        let parameters = self.get("content-type").unwrap_or_default().split(';').skip(1);
        let mut named = parameters.filter_map(|parameter| parameter.split_once('='));
        let label = named.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
        label.and_then(|(_, label)| Encoding::for_label(label.trim().trim_matches('"').as_bytes())).unwrap_or(UTF_8)
    }

    /// A body that came with these headers, as text.
    pub fn decode<'a>(&self, body: &'a [u8]) -> Cow<'a, str> {
        match self.charset() {
            charset if charset == UTF_8 => String::from_utf8_lossy(body),
            charset => charset.decode(body).0,
        }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Header> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| Header::new(name, value)).collect())
    }
}
