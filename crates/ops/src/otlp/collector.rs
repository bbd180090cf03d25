//! A collector's OTLP/HTTP endpoint. Only the user's settings and variables say where it is and what it is sent as proof.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use flate2::write::GzEncoder;
use percent_encoding::percent_decode_str;
use tapline_engine::Identity;
use tapline_formats::otlp::{self, Refused, Span};
use tapline_model::text::quote;
use tapline_model::{Code, Context as _, Error, Header, Headers, Result};
use tapline_net::{Fetched, Upstream};
use url::Url;

use crate::context::Context;

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const PROTOBUF: &str = "application/x-protobuf";
const PATIENCE_MS: u64 = 10_000;
/// The statuses after which OTLP lets a request be sent again.
const BUSY: [u16; 4] = [429, 502, 503, 504];
const RETRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const WHERE: &str = "the user names an OTLP/HTTP collector with --otlp-endpoint or OTEL_EXPORTER_OTLP_ENDPOINT";

pub(super) struct Collector {
    /// Without its query, which may hold a key.
    pub shown: String,
    url: Url,
    headers: Headers,
    resource: BTreeMap<String, String>,
    compresses: bool,
    patience: Duration,
    upstream: Upstream,
}

/// A value, after the name of the setting or variable that gave it.
type Given<'a> = (&'a str, &'a str);

fn variable<'a>(client: &'a Identity, name: &str) -> Option<Given<'a>> {
    let (name, value) = client.variables.get_key_value(name)?;
    Some((name.as_str(), value.trim())).filter(|(_, value)| !value.is_empty())
}

/// The variable for traces, or else the one for every signal.
fn standard<'a>(client: &'a Identity, option: &str) -> Option<Given<'a>> {
    ["TRACES_", ""].iter().find_map(|signal| variable(client, &format!("OTEL_EXPORTER_OTLP_{signal}{option}")))
}

fn wrong(name: &str, why: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidSettings, format!("{name} {why}"))
}

/// `a=1,b=2`, percent-encoded. An error shows none of it, since it may be a secret.
fn pairs((name, list): Given) -> Result<Vec<(String, String)>> {
    let pair = |(index, entry): (usize, &str)| {
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let found = entry.split_once('=').map(|(key, value)| (decode(key), decode(value)));
        found.filter(|(key, value)| Header::can_be_sent(key, value)).ok_or_else(|| {
            wrong(name, format_args!("takes NAME=VALUE between commas, and entry {} is not that", index + 1))
        })
    };
    list.split(',').filter(|entry| !entry.trim().is_empty()).enumerate().map(pair).collect()
}

fn endpoint(client: &Identity) -> Result<Url> {
    let own = client.settings.otlp_endpoint.as_deref().map(|url| ("otlp_endpoint", url.trim()));
    // The variables may be meant for the app's own SDK, and then name a port that speaks only gRPC.
    if let Some((name, "grpc")) = standard(client, "PROTOCOL").filter(|_| own.is_none()) {
        return Err(wrong(name, "is grpc, and tapline sends OTLP over HTTP")
            .hint("set --otlp-endpoint to the collector's HTTP port, usually 4318"));
    }
    let (name, given) = own.or(standard(client, "ENDPOINT")).unwrap_or(("", DEFAULT_ENDPOINT));
    let url = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url
        .ok_or_else(|| wrong(name, "is not an http or https URL").hint(format!("write it like {DEFAULT_ENDPOINT}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            wrong(name, "has credentials in it").hint("give them as an Authorization header, with --otlp-header")
        );
    }
    let path = url.path().trim_end_matches('/');
    let is_whole = name.contains("_TRACES_") || (own.is_some() && path.ends_with("/v1/traces"));
    if !is_whole {
        url.set_path(&format!("{path}/v1/traces"));
    }
    Ok(url)
}

fn resource(client: &Identity) -> Result<BTreeMap<String, String>> {
    let mut resource = BTreeMap::from([("service.name".to_owned(), "tapline".to_owned())]);
    resource.extend(variable(client, "OTEL_RESOURCE_ATTRIBUTES").map(pairs).transpose()?.unwrap_or_default());
    resource.extend(variable(client, "OTEL_SERVICE_NAME").map(|(_, name)| ("service.name".into(), name.into())));
    Ok(resource)
}

impl Collector {
    pub(super) fn of(cx: &Context) -> Result<Self> {
        let client: &Identity = &cx.client;
        let (url, mut headers) = (endpoint(client)?, client.settings.otlp_headers()?);
        if let Some(given) = standard(client, "HEADERS").filter(|_| headers.is_empty()) {
            headers = pairs(given)?.into_iter().collect();
        }
        let compresses = match standard(client, "COMPRESSION") {
            None | Some((_, "none")) => false,
            Some((_, "gzip")) => true,
            Some((name, other)) => {
                return Err(wrong(name, format_args!("takes gzip or none, not {}", quote(other, 40))));
            }
        };
        Headers::FRAMING.iter().chain(&["content-type"]).for_each(|name| headers.remove(name));
        headers.push("content-type", PROTOBUF);
        headers.fill("user-agent", concat!("tapline/", env!("CARGO_PKG_VERSION")));
        if compresses {
            headers.push("content-encoding", "gzip");
        }
        let patience = standard(client, "TIMEOUT").map_or(Ok(PATIENCE_MS), |(name, ms)| {
            ms.parse().map_err(|_| wrong(name, format_args!("takes milliseconds, not {}", quote(ms, 40))))
        })?;
        let mut routing = client.routing()?;
        if let Some((name, path)) = standard(client, "CERTIFICATE") {
            routing.trust.add_authorities(&client.working_directory.join(path)).map_err(|error| error.within(name))?;
        }
        Ok(Self {
            shown: url.origin().ascii_serialization() + url.path(),
            url,
            headers,
            resource: resource(client)?,
            compresses,
            patience: if patience == 0 { Duration::MAX } else { Duration::from_millis(patience) },
            upstream: Upstream::routed(routing),
        })
    }

    pub(super) async fn send(&self, spans: &[Span]) -> Result<Refused> {
        let mut body = otlp::request(self.resource.iter().map(|(key, value)| (&**key, &**value)), spans);
        if self.compresses {
            let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            body = packer.write_all(&body).and_then(|()| packer.finish()).or_code(Code::Internal, "compressing")?;
        }
        let mut retries = 0;
        loop {
            let answer =
                self.upstream.fetch("POST", self.url.as_str(), &self.headers, body.clone().into(), self.patience);
            let answer = answer
                .await
                .map_err(|error| error.within(format_args!("the collector at {}", self.shown)).hint(WHERE))?;
            let asked = answer.headers.get("retry-after").and_then(|seconds| seconds.trim().parse().ok());
            let pause = asked.map_or(Duration::from_millis(fastrand::u64(400..600) << retries), Duration::from_secs);
            if !BUSY.contains(&answer.status) || retries == RETRIES || pause > LONGEST_PAUSE {
                return self.read(&answer);
            }
            retries += 1;
            tokio::time::sleep(pause).await;
        }
    }

    fn read(&self, Fetched { status, headers, body }: &Fetched) -> Result<Refused> {
        let is_protobuf = headers.mime() == PROTOBUF;
        let failed =
            |code, why: &str| Error::new(code, format!("the collector at {} answered {status}{why}", self.shown));
        if (200..300).contains(status) {
            // Some hosted services answer in JSON, or with nothing. A page is an app or a collector's own interface.
            let refused = if is_protobuf {
                otlp::read_success(body)
            } else {
                (headers.mime() != "text/html").then(Refused::default)
            };
            let refused = refused.ok_or_else(|| failed(Code::Unreachable, ", but not in OTLP").hint(WHERE))?;
            return Ok(Refused { message: self.without_proof(refused.message), ..refused });
        }
        let said =
            otlp::read_failure(body).filter(|_| is_protobuf).unwrap_or_else(|| String::from_utf8_lossy(body).into());
        let said = self.without_proof(said);
        let why = if said.trim().is_empty() { String::new() } else { format!(": {}", quote(said.trim(), 300)) };
        Err(match status {
            401 | 403 => failed(Code::Denied, &why)
                .hint("the user gives credentials with --otlp-header or OTEL_EXPORTER_OTLP_HEADERS"),
            status if BUSY.contains(status) => failed(Code::Unreachable, &why).hint("try again later"),
            _ => failed(Code::Unreachable, &why).hint(WHERE),
        })
    }

    /// A refusal may quote the key that it refuses, with or without its scheme.
    fn without_proof(&self, said: String) -> String {
        let given = self.headers.iter().filter(|header| !["content-type", "user-agent"].contains(&&*header.name));
        let keys = given.filter_map(|header| header.value.rsplit(' ').next()).filter(|key| key.len() >= 8);
        keys.fold(said, |said, key| said.replace(key, "[masked]"))
    }
}
