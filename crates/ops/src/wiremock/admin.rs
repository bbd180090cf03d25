//! One instance's admin API. Only the user's settings say where an instance is and what is sent to it as proof.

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
use crate::context::Context;

const DEFAULT_URL: &str = "http://localhost:8080";
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Admin {
    /// With no credentials, and no slash at its end.
    pub url: String,
    pub owner: OwnerTag,
    headers: Headers,
    upstream: Upstream,
}

/// The `NAME=VALUE` pairs of a setting.
pub(super) fn named(entries: &[String]) -> impl Iterator<Item = (&str, &str)> {
    entries
        .iter()
        .map(|entry| entry.split_once('=').unwrap_or((entry, "")))
        .map(|(name, value)| (name.trim(), value.trim()))
}

impl Admin {
    pub(super) fn of(cx: &Context, instance: Option<&str>) -> Result<Self> {
        let settings = &cx.client.settings.wiremock;
        let find = |entries, name: &str| {
            named(entries).find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
        };
        let (given, authorization) = match instance.map(str::trim).filter(|name| !name.is_empty()) {
            None => {
                (settings.wiremock_url.as_deref().unwrap_or(DEFAULT_URL), settings.wiremock_authorization.as_deref())
            }
            Some(name) => {
                let names: Vec<_> = named(&settings.wiremock_instance).map(|(name, _)| name).collect();
                let hint = match names.is_empty() {
                    true => "the user names one with --wiremock-instance NAME=URL".to_owned(),
                    false => format!("there are {}", names.join(", ")),
                };
                let unknown =
                    || Error::new(Code::NotFound, format!("no instance is named {}", quote(name, 60))).hint(hint);
                (
                    find(&settings.wiremock_instance, name).ok_or_else(unknown)?,
                    find(&settings.wiremock_instance_authorization, name),
                )
            }
        };
        let url = Url::parse(given.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::new(Code::InvalidSettings, format!("{} is not an http or https URL", quote(given, 200)))
        })?;

        let mut headers = Headers::from_iter([("accept", "application/json"), ("content-type", "application/json")]);
        let basic = (!url.username().is_empty()).then(|| {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            format!("Basic {}", BASE64_STANDARD.encode(percent_encoding::percent_decode_str(&pair).collect::<Vec<_>>()))
        });
        authorization.map(str::to_owned).or(basic).into_iter().for_each(|proof| headers.push("authorization", proof));
        let mut trust = Trust::default();
        settings.wiremock_ca.iter().try_for_each(|path| trust.add_authorities(path))?;
        let url = url.origin().ascii_serialization() + url.path().trim_end_matches('/').trim_end_matches("/__admin");
        Ok(Self { url, owner: OwnerTag::of(settings)?, headers, upstream: Upstream::new(trust) })
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value> {
        self.call("GET", path, None).await
    }

    pub(super) async fn mapping(&self, id: &str) -> Result<Value> {
        self.get(&item("mappings", id)?).await
    }

    /// `path` is below `/__admin/`. An empty answer is `null`.
    pub(super) async fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        let (url, body) = (format!("{}/__admin/{path}", self.url), body.map(Value::to_string).unwrap_or_default());
        let answer =
            self.upstream.fetch(method, &url, &self.headers, body.into(), PATIENCE).await.map_err(|error| {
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
pub(super) fn item(kind: &str, id: &str) -> Result<String> {
    let id = id.trim();
    let is_uuid = id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_uuid { Ok(format!("{kind}/{id}")) } else { Err(Error::invalid(format!("{} is not a UUID", quote(id, 60)))) }
}
