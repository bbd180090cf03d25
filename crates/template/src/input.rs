//! What a template is rendered against, and the model of it that the template sees.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use tapline_model::{CookiePair, Header};

use crate::helpers::url_decode;
use crate::value::{Style, Value};

/// Given `ENVIRONMENT` or `PROPERTY` and a key, gives its value.
pub type SystemValue<'a> = dyn Fn(&str, &str) -> Option<String> + Sync + 'a;

#[derive(Default)]
pub struct Input<'a> {
    pub id: &'a str,
    pub method: &'a str,
    /// Absolute.
    pub url: &'a str,
    pub headers: &'a [Header],
    pub body: &'a [u8],
    pub client_ip: &'a str,
    pub path_parameters: &'a [(String, String)],
    pub parts: &'a [Part<'a>],
    /// The stub's `transformerParameters`.
    pub parameters: Option<&'a serde_json::Value>,
    /// More top-level names, such as `message` for a WebSocket reply.
    pub extra: Option<&'a serde_json::Map<String, serde_json::Value>>,
    /// `request` unless given. A webhook uses `originalRequest`.
    pub request_name: Option<&'a str>,
    pub now_ms: i64,
    pub seed: u64,
    pub hostname: &'a str,
    /// A key that this gives nothing for is unset if it starts with `wiremock`, and otherwise denied.
    pub system_value: Option<&'a SystemValue<'a>>,
}

/// One part of a multipart body.
pub struct Part<'a> {
    pub name: &'a str,
    pub headers: &'a [Header],
    pub body: &'a [u8],
}

fn object<'k>(style: Style, fields: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    Value::map(style, fields.into_iter().map(|(key, value)| (key.to_owned(), value)))
}

/// Gathers the values of each name into a list that prints as its first.
pub(crate) fn grouped(style: Style, pairs: impl IntoIterator<Item = (String, String)>) -> Value {
    let mut groups: IndexMap<String, (String, Vec<Value>)> = IndexMap::new();
    for (name, value) in pairs {
        let key = if style == Style::AnyCase { name.to_lowercase() } else { name.clone() };
        groups.entry(key).or_insert((name, Vec::new())).1.push(value.into());
    }
    if style == Style::AnyCase {
        groups.sort_keys();
    }
    Value::map(style, groups.into_values().map(|(name, values)| (name, Value::list(Style::First, values))))
}

fn headers(headers: &[Header]) -> Value {
    grouped(Style::AnyCase, headers.iter().map(|header| (header.name.clone(), header.value.clone())))
}

fn body(headers: &[Header], bytes: &[u8]) -> [(&'static str, Value); 2] {
    let kind = headers.iter().filter(|header| header.name.eq_ignore_ascii_case("content-type"));
    let text = tapline_model::Headers(kind.cloned().collect()).decode(bytes);
    [("body", text.as_ref().into()), ("bodyAsBase64", STANDARD.encode(bytes).into())]
}

impl Input<'_> {
    pub(crate) fn model(&self) -> Value {
        let parameters =
            self.parameters.map_or(Value::map(Style::Java, []), |json| Value::from_json(json, Style::Java));
        let extra =
            self.extra.into_iter().flatten().map(|(name, json)| (name.as_str(), Value::from_json(json, Style::Java)));
        let own = [(self.request_name.unwrap_or("request"), self.request()), ("parameters", parameters)];
        object(Style::Java, own.into_iter().chain(extra))
    }

    fn request(&self) -> Value {
        let line = self.request_line();
        let cookies = self.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("cookie"));
        let cookies = cookies.flat_map(|header| CookiePair::sent(&header.value));
        let cookies = cookies.map(|cookie| (cookie.name.into(), cookie.unquoted().into()));
        let parts = self.parts.iter().map(|part| {
            let is_binary = std::str::from_utf8(part.body).is_err();
            let own = [("name", part.name.into()), ("headers", headers(part.headers)), ("binary", is_binary.into())];
            (part.name, object(Style::Java, own.into_iter().chain(body(part.headers, part.body))))
        });
        let own = [
            ("id", self.id.into()),
            ("requestLine", object(Style::Java, line.clone())),
            ("headers", headers(self.headers)),
            ("cookies", grouped(Style::Java, cookies)),
            ("binary", std::str::from_utf8(self.body).is_err().into()),
            ("multipart", (!self.parts.is_empty()).into()),
            ("parts", object(Style::Java, parts)),
        ];
        object(Style::Java, own.into_iter().chain(line).chain(body(self.headers, self.body)))
    }

    fn request_line(&self) -> Vec<(&'static str, Value)> {
        // Split by hand, because a URL parser would normalise the path that the template must see as it was sent.
        let (scheme, rest) = self.url.split_once("://").unwrap_or(("http", self.url));
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let usual_port = if matches!(scheme, "https" | "wss") { 443 } else { 80 };
        let with_port = authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = with_port.unwrap_or((authority, usual_port));
        let base_url = format!("{scheme}://{}", if port == usual_port { host } else { authority });
        let query = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            (url_decode(name), url_decode(value))
        });
        let method = [("name", self.method.into()), ("value", self.method.into())];
        let path = self.path(path);
        vec![
            ("method", object(Style::Named(self.method.into()), method)),
            ("url", target.into()),
            ("path", path.clone()),
            ("pathSegments", path),
            ("query", grouped(Style::Java, query)),
            ("scheme", scheme.into()),
            ("host", host.into()),
            ("port", Value::Int(port)),
            ("baseUrl", base_url.into()),
            ("clientIp", self.client_ip.into()),
        ]
    }

    fn path(&self, path: &str) -> Value {
        let style = Style::Named(path.into());
        let segments =
            path.strip_prefix('/').filter(|rest| !rest.is_empty()).into_iter().flat_map(|rest| rest.split('/'));
        if self.path_parameters.is_empty() {
            return Value::list(style, segments.map(Value::from));
        }
        let numbered = segments.enumerate().map(|(index, segment)| (index.to_string(), segment.into()));
        let named = self.path_parameters.iter().map(|(name, value)| (name.clone(), value.as_str().into()));
        Value::map(style, numbered.chain(named))
    }
}
