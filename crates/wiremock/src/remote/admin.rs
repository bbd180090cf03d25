//! One instance's admin API.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tapline_model::text::{inline, quote};
use tapline_model::{Code, Error, Headers, Result};
use tapline_net::Upstream;
use tapline_net::tls::Trust;
use url::Url;

use super::ownership::OwnerTag;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Admin {
    /// With no credentials, and no slash at its end.
    pub url: String,
    pub owner: OwnerTag,
    headers: Headers,
    upstream: Upstream,
}

impl Admin {
    /// Without `authorization`, credentials in the URL are sent as Basic authentication.
    pub fn new(url: &str, authorization: Option<&str>, trust: Trust, owner: OwnerTag) -> Result<Self> {
        let Some(url) = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return Err(Error::new(Code::InvalidSettings, format!("{} is not an http or https URL", quote(url, 200))));
        };
        let mut headers = Headers::from_iter([("accept", "application/json"), ("content-type", "application/json")]);
        if let Some(authorization) = authorization {
            headers.push("authorization", authorization);
        } else if !url.username().is_empty() {
            let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let credentials: Vec<u8> = percent_encoding::percent_decode_str(&credentials).collect();
            headers.push("authorization", format!("Basic {}", BASE64_STANDARD.encode(credentials)));
        }
        let url = url.origin().ascii_serialization() + url.path().trim_end_matches('/').trim_end_matches("/__admin");
        Ok(Self { url, owner, headers, upstream: Upstream::new(trust) })
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.call("GET", path, None).await
    }

    pub async fn mapping(&self, id: &str) -> Result<Value> {
        self.get(&item_path("mappings", id)?).await
    }

    /// Gives their ids.
    pub async fn delete_all(&self, mappings: &[Value]) -> Result<Vec<String>> {
        let ids: Vec<String> =
            mappings.iter().filter_map(|mapping| mapping["id"].as_str().map(str::to_owned)).collect();
        for (done, id) in ids.iter().enumerate() {
            let deleted = self.call("DELETE", &item_path("mappings", id)?, None).await;
            deleted.map_err(|error| error.within(format_args!("after deleting {done} of {}", ids.len())))?;
        }
        Ok(ids)
    }

    /// `path` is below `/__admin/`. An empty answer is `null`.
    pub async fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        let url = format!("{}/__admin/{path}", self.url);
        let body = body.map(Value::to_string).unwrap_or_default();
        let answer = self.upstream.fetch(method, &url, &self.headers, body.into(), TIMEOUT).await.map_err(|error| {
            let hint = "start it, or have the user set WIREMOCK_URL, or --wiremock-ca for a private certificate";
            error.within(format_args!("WireMock at {}", self.url)).hint(hint)
        })?;
        let text = String::from_utf8_lossy(&answer.body);
        let value = if text.trim().is_empty() { Some(Value::Null) } else { serde_json::from_str::<Value>(&text).ok() };
        let refused =
            |code, why: String| Error::new(code, format!("WireMock at {} answered {}: {why}", self.url, answer.status));
        match (answer.status, value) {
            (200..=299, Some(value)) => Ok(value),
            (200..=299, None) => Err(refused(Code::Unreachable, "that is no JSON, so is it WireMock?".into())),
            (401 | 403, _) => Err(refused(Code::Denied, "it wants other credentials".into()).hint(
                "the user can set --wiremock-authorization, or for a named instance --wiremock-instance-authorization",
            )),
            (404, _) => Err(refused(Code::NotFound, format!("it has no {path}")).next(
                "see what it has",
                "wiremock_list",
                json!({}),
            )),
            (400..=499, Some(value)) if value["errors"].is_array() => {
                let error = &value["errors"][0];
                let parts = [&error["source"]["pointer"], &error["title"], &error["detail"]];
                let parts: Vec<_> =
                    parts.iter().filter_map(|part| part.as_str()).filter(|part| !part.is_empty()).collect();
                Err(refused(Code::InvalidArgument, inline(&parts.join(": "), 600)))
            }
            _ => Err(refused(Code::Unreachable, quote(text.trim(), 200))),
        }
    }
}

/// The path of one mapping or request. Anything but a UUID could name another route, such as `reset`.
pub fn item_path(kind: &str, id: &str) -> Result<String> {
    let id = id.trim();
    let is_uuid = id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_uuid { Ok(format!("{kind}/{id}")) } else { Err(Error::invalid(format!("{} is not a UUID", quote(id, 60)))) }
}
