//! From a captured request and overrides to the request that would be sent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_model::text::quote;
use tapline_model::{
    Body, Code, Error, Exchange, Header, Headers, Redactor, RequestId, Resource, Result, Secrets, Source, form_pairs,
    has_mask, is_default, is_secret_name, is_token,
};
use url::{Url, form_urlencoded};

/// They belong to one connection or one transfer, and tapline writes its own.
pub(super) const TRANSPORT: [&str; 11] = [
    "host",
    "connection",
    "proxy-connection",
    "proxy-authorization",
    "keep-alive",
    "upgrade",
    "te",
    "expect",
    "content-length",
    "content-encoding",
    "transfer-encoding",
];
/// Sent again, they would get an empty 304, or file the backend's calls under the original. A caller may set them.
pub(super) const STALE: [&str; 5] =
    ["if-none-match", "if-modified-since", "accept-encoding", "traceparent", "tracestate"];
pub(crate) const SAFE_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];

/// What to change in a captured request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Overrides {
    /// Another HTTP method.
    #[serde(skip_serializing_if = "is_default")]
    pub method: Option<String>,
    /// Another path and query, on the same origin.
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// Query parameters to set.
    #[serde(skip_serializing_if = "is_default")]
    pub query: BTreeMap<String, String>,
    /// Headers to set.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    /// Names of headers and query parameters to leave out.
    #[serde(skip_serializing_if = "is_default")]
    pub without: Vec<String>,
    /// Another body; an empty one for none.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Option<String>,
    /// A JSON merge patch for the captured body: `null` removes a field.
    #[serde(skip_serializing_if = "is_default")]
    pub merge: Option<Map<String, Value>>,
    /// Send the captured cookies, tokens and other secrets too.
    #[serde(skip_serializing_if = "is_default")]
    pub credentials: bool,
}

/// A request, ready to send. Nothing in it is masked.
#[derive(Clone, Debug, PartialEq)]
pub struct Outgoing {
    /// The captured request that it was made from, unless it was written down.
    pub original: Option<RequestId>,
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Vec<u8>,
    /// The credentials that were left out: headers by name, and query parameters as `?name`.
    pub withheld: Vec<String>,
}

impl Overrides {
    /// `captured` is unmasked, and has its body.
    pub fn apply(&self, captured: &Exchange, redactor: &Redactor) -> Result<Outgoing> {
        let (this, mut withheld) = (self.unmasked(captured, redactor)?, Vec::new());
        let method = this.method.as_ref().unwrap_or(&captured.method).trim().to_uppercase();
        if !is_token(&method) || method == "CONNECT" {
            return Err(Error::invalid(format!("{} is not a method that can be replayed", quote(&method, 40))));
        }
        let url = this.url(captured, redactor, &mut withheld)?;
        let mut headers = this.headers(captured, redactor, &mut withheld)?;
        let body = this.body(captured, &method, redactor)?;
        if captured.request_body.size > 0 && body.is_empty() && !this.sets("content-type") {
            headers.remove("content-type");
        } else if serde_json::from_slice::<Value>(&body).is_ok() && !this.drops("content-type") {
            headers.fill("content-type", "application/json");
        }
        let texts = headers.iter().map(|header| header.value.clone());
        let query = form_pairs(url.query().unwrap_or_default()).map(|(_, value)| value.to_string());
        if texts.chain(query).chain([url.path().into(), String::from_utf8_lossy(&body).into()]).any(|it| has_mask(&it))
        {
            return Err(Error::invalid("the request would carry a mask in place of a secret")
                .hint("give the value itself; with credentials, a mask from this same request is filled in"));
        }
        withheld.sort();
        Ok(Outgoing { original: Some(captured.id), method, url: url.into(), headers, body, withheld })
    }

    /// A caller sees only masks, and so sends them back in an edited copy.
    fn unmasked(&self, captured: &Exchange, redactor: &Redactor) -> Result<Self> {
        if self.body.is_some() && self.merge.is_some() {
            return Err(Error::invalid("give body or merge, not both"));
        }
        let (mut secrets, mut value) = (Secrets::default(), json!(self));
        if !self.credentials || !has_mask(&value.to_string()) {
            return Ok(self.clone());
        }
        secrets.learn(redactor, &json!([captured.url, captured.request_headers, captured.request_body.text()]));
        secrets.restore(&mut value);
        serde_json::from_value(value).map_err(|error| Error::invalid(error.to_string()))
    }

    fn url(&self, captured: &Exchange, redactor: &Redactor, withheld: &mut Vec<String>) -> Result<Url> {
        let is_plain = !matches!(captured.resource, Resource::WebSocket | Resource::Tunnel);
        let own = Url::parse(&captured.url).ok().filter(|url| is_plain && matches!(url.scheme(), "http" | "https"));
        let mut own = own.ok_or_else(|| Error::invalid(format!("{} is not an HTTP request", captured.id)))?;
        let _ = (own.set_username(""), own.set_password(None));
        let given = self.url.as_deref().map(str::trim);
        let mut url = given.map_or(Ok(own.clone()), |given| own.join(given)).map_err(|error| {
            Error::invalid(format!("url {} is not valid: {error}", quote(given.unwrap_or_default(), 200)))
        })?;
        if url.origin() != own.origin() || url.scheme() != own.scheme() || url.authority().contains('@') {
            let origin = own.origin().ascii_serialization();
            return Err(Error::new(Code::Denied, format!("a replay of {} stays on {origin}", captured.id))
                .hint("give a path, such as /api/items?page=2"));
        }
        let is_secret = |text: &str| !self.credentials && holds_secret(text, redactor);
        if url.path() == own.path() && is_secret(url.path()) {
            return Err(needs_credentials(captured.id, "path", "url"));
        }
        // Pairs that stay keep their spelling, which a server may depend on.
        let mut pairs = Vec::new();
        for pair in url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty()) {
            let name = form_pairs(pair).next().map(|(name, _)| name.to_string()).unwrap_or_default();
            if self.query.contains_key(&name) || self.without.contains(&name) {
                continue;
            }
            let is_captured = own.query().unwrap_or_default().split('&').any(|own| own == pair);
            match is_captured && is_secret(&format!("/?{pair}")) {
                true => withheld.push(format!("?{name}")),
                false => pairs.push(pair.to_owned()),
            }
        }
        let set = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        pairs.extend((!set.is_empty()).then_some(set));
        url.set_query((!pairs.is_empty()).then(|| pairs.join("&")).as_deref());
        url.set_fragment(None);
        Ok(url)
    }

    fn headers(&self, captured: &Exchange, redactor: &Redactor, withheld: &mut Vec<String>) -> Result<Headers> {
        let (mut headers, mut cookies) = (Headers::default(), Vec::new());
        for header in captured.request_headers.iter() {
            let name = header.name.to_ascii_lowercase();
            let is_unwanted = TRANSPORT.contains(&&*name) || STALE.contains(&&*name) || !is_token(&name);
            if is_unwanted || self.sets(&name) || self.drops(&name) {
                continue;
            }
            if !self.credentials && (is_secret_name(&name) || holds_secret(&header.value, redactor)) {
                withheld.extend((!withheld.contains(&name)).then_some(name));
            } else if name == "cookie" {
                cookies.push(header);
            } else {
                // A page can give a header only one byte for each character.
                let latin1 = header.latin1 || (captured.source == Source::Tab && !header.value.is_ascii());
                headers.0.push(Header { latin1, ..header.clone() });
            }
        }
        if let Some(first) = cookies.first() {
            let each: Vec<_> = cookies.iter().map(|header| header.bytes()).collect();
            headers.0.push(Header::of_bytes(&first.name, &each.join(&b"; "[..])));
        }
        for (name, value) in &self.headers {
            let name = name.trim();
            if TRANSPORT.contains(&&*name.to_ascii_lowercase()) {
                return Err(Error::invalid(format!("the header {name} is tapline's to set")));
            }
            if !Header::can_be_sent(name, value) {
                return Err(Error::invalid(format!(
                    "the header {} has a character that HTTP forbids",
                    quote(name, 60)
                )));
            }
            headers.push(name, value);
        }
        Ok(headers)
    }

    fn body(&self, captured: &Exchange, method: &str, redactor: &Redactor) -> Result<Vec<u8>> {
        let (id, own) = (captured.id, &captured.request_body);
        match &self.body {
            Some(body) if body.len() > Body::LIMIT => {
                return Err(Error::new(Code::TooLarge, format!("body may take {} MiB", Body::LIMIT >> 20)));
            }
            Some(body) => return Ok(body.clone().into()),
            None if self.merge.is_none() && method != captured.method && matches!(method, "GET" | "HEAD") => {
                return Ok(Vec::new());
            }
            None => {}
        }
        if own.truncated || own.missing.is_some() || (own.size > 0 && own.bytes.is_empty()) {
            let why = own.missing.as_deref().unwrap_or("only part of it was kept");
            return Err(
                Error::new(Code::NotFound, format!("{id}'s body cannot be sent again: {why}")).hint("give body")
            );
        }
        let (kept, sent) = match &self.merge {
            None => (String::from_utf8_lossy(&own.bytes).into_owned(), own.bytes.to_vec()),
            Some(patch) => {
                let no_json = || Error::invalid(format!("merge needs a JSON body, which {id} lacks")).hint("give body");
                let (mut kept, patch) =
                    (super::diff::exact_json(own).ok_or_else(no_json)?, Value::Object(patch.clone()));
                let mut merged = kept.clone();
                tapline_rules::json::merge(&mut merged, &patch);
                tapline_rules::json::merge(&mut kept, &removing(&patch));
                (tapline_rules::json::write(&kept), tapline_rules::json::write(&merged).into())
            }
        };
        match !self.credentials && holds_secret(&kept, redactor) {
            true => Err(needs_credentials(id, "body", "body or merge")),
            false => Ok(sent),
        }
    }

    pub(super) fn sets(&self, header: &str) -> bool {
        self.headers.keys().any(|name| name.trim().eq_ignore_ascii_case(header))
    }

    pub(super) fn drops(&self, header: &str) -> bool {
        self.without.iter().any(|name| name.trim().eq_ignore_ascii_case(header))
    }
}

impl Outgoing {
    /// The method that may change something on the server, if it has one.
    pub fn unsafe_method(&self) -> Option<&str> {
        let asked = ["x-http-method-override", "x-http-method", "x-method-override"].map(|name| self.headers.get(name));
        let is_safe = |method: &str| SAFE_METHODS.iter().any(|safe| safe.eq_ignore_ascii_case(method));
        [self.method.as_str()].into_iter().chain(asked.into_iter().flatten()).find(|method| !is_safe(method))
    }
}

fn holds_secret(text: &str, redactor: &Redactor) -> bool {
    has_mask(text) || redactor.text(text) != text
}

fn needs_credentials(id: RequestId, part: &str, argument: &str) -> Error {
    Error::new(Code::Denied, format!("{id}'s {part} holds a secret"))
        .hint(format!("set credentials to send it, or replace it with {argument}"))
}

/// The patch that removes every field that `patch` sets.
fn removing(patch: &Value) -> Value {
    let fields = patch.as_object().map(|fields| fields.iter().map(|(key, value)| (key.clone(), removing(value))));
    fields.map_or(Value::Null, Iterator::collect)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(overrides: Value) -> Result<Outgoing> {
        let headers = [(":path", "/"), ("Cookie", "a=1"), ("cookie", "b=2"), ("Accept", "*/*"), ("If-None-Match", "x")];
        let captured = Exchange {
            method: "POST".into(),
            url: "http://app.test/a?q=a%20b&token=Zx81kq0PlmB7#top".into(),
            request_headers: headers.into_iter().collect(),
            request_body: Body::keep(r#"{"n":1,"password":"hunter2-77x"}"#),
            ..Exchange::default()
        };
        serde_json::from_value::<Overrides>(overrides).unwrap().apply(&captured, &Redactor::new([0; 32]))
    }

    #[test]
    fn credentials_stay_behind_unless_asked_for() {
        assert_eq!(applied(json!({ "merge": { "n": 2 } })).unwrap_err().code, Code::Denied);
        let bare = applied(json!({ "merge": { "password": "wrong" } })).unwrap();
        assert_eq!((&*bare.url, &*bare.body), ("http://app.test/a?q=a%20b", &br#"{"n":1,"password":"wrong"}"#[..]));
        assert_eq!(bare.withheld, ["?token", "cookie"]);
        assert_eq!(bare.headers, [("Accept", "*/*"), ("content-type", "application/json")].into_iter().collect());

        let whole = applied(json!({ "credentials": true })).unwrap();
        assert_eq!((whole.headers.get("cookie"), whole.url.ends_with("PlmB7")), (Some("a=1; b=2"), true));
    }

    #[test]
    fn cookies_that_are_joined_keep_their_bytes() {
        let cookies = [&b"a=1"[..], b"b=caf\xe9"].map(|value| Header::of_bytes("cookie", value));
        let captured = Exchange {
            method: "GET".into(),
            url: "http://app.test/".into(),
            request_headers: Headers(cookies.into()),
            ..Exchange::default()
        };
        let sent = Overrides { credentials: true, ..Overrides::default() }.apply(&captured, &Redactor::new([0; 32]));
        assert_eq!(sent.unwrap().headers.0[0].bytes(), &b"a=1; b=caf\xe9"[..]);
    }

    #[test]
    fn a_mask_is_filled_in_or_refused_and_never_sent() {
        let body = format!(r#"{{"password":"{}"}}"#, Redactor::new([0; 32]).mask("hunter2-77x"));
        assert!(applied(json!({ "body": body })).unwrap_err().message.contains("mask"));
        assert_eq!(
            applied(json!({ "body": body, "credentials": true })).unwrap().body,
            br#"{"password":"hunter2-77x"}"#
        );
    }

    #[test]
    fn it_cannot_leave_its_origin() {
        let others = ["//b.test/", r"/\b.test/", "https://app.test/", "http://app.test:81/", "http://u:p@app.test/"];
        for url in others.into_iter().chain(["blob:http://app.test/1"]) {
            assert_eq!(applied(json!({ "url": url, "body": "" })).unwrap_err().code, Code::Denied, "{url}");
        }
        for headers in [json!({ "Host": "b.test" }), json!({ "a": "1\r\nHost: b.test" })] {
            assert!(applied(json!({ "headers": headers, "body": "" })).unwrap_err().message.contains("header"));
        }
    }

    #[test]
    fn a_method_in_a_header_counts() {
        let get = |headers: Value| applied(json!({ "method": "get", "headers": headers })).unwrap();
        assert_eq!((get(json!({})).unsafe_method(), get(json!({})).body.len()), (None, 0));
        assert_eq!(get(json!({ "X-HTTP-Method-Override": "DELETE" })).unsafe_method(), Some("DELETE"));
    }
}
