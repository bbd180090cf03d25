//! A collector's OTLP/HTTP endpoint. Only the user's settings and variables say where it is, and with which credentials.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use flate2::write::GzEncoder;
use tapline_formats::otlp::{self, Refused, Span};
use tapline_model::text::quote;
use tapline_model::{Code, Context as _, Error, Headers, Result};
use tapline_net::{Fetched, Upstream};
use url::Url;

use super::settings;
use crate::Identity;

const PROTOBUF: &str = "application/x-protobuf";
/// The statuses after which OTLP lets a request be sent again.
const BUSY: [u16; 4] = [429, 502, 503, 504];
const RETRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const ENDPOINT_HINT: &str = "the user names an OTLP/HTTP collector with --otlp-endpoint or OTEL_EXPORTER_OTLP_ENDPOINT";

pub struct Collector {
    /// Without its query, which may hold a key.
    pub shown: String,
    url: Url,
    headers: Headers,
    resource: BTreeMap<String, String>,
    compresses: bool,
    timeout: Duration,
    upstream: Upstream,
}

impl Collector {
    pub fn of(client: &Identity) -> Result<Self> {
        let url = settings::endpoint(client)?;
        let mut headers = settings::headers(client)?;
        let compresses = settings::uses_gzip(client)?;
        for name in Headers::FRAMING.iter().chain(&["content-type"]) {
            headers.remove(name);
        }
        headers.push("content-type", PROTOBUF);
        headers.fill("user-agent", concat!("tapline/", env!("CARGO_PKG_VERSION")));
        if compresses {
            headers.push("content-encoding", "gzip");
        }
        Ok(Self {
            shown: url.origin().ascii_serialization() + url.path(),
            url,
            headers,
            compresses,
            timeout: settings::timeout(client)?,
            upstream: settings::upstream(client)?,
            resource: settings::resource(client)?,
        })
    }

    pub async fn send(&self, spans: &[Span]) -> Result<Refused> {
        let mut body = otlp::request(self.resource.iter().map(|(key, value)| (&**key, &**value)), spans);
        if self.compresses {
            let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            body = packer.write_all(&body).and_then(|()| packer.finish()).or_code(Code::Internal, "compressing")?;
        }
        let mut retries = 0;
        loop {
            let answer =
                self.upstream.fetch("POST", self.url.as_str(), &self.headers, body.clone().into(), self.timeout);
            let answer = answer
                .await
                .map_err(|error| error.within(format_args!("the collector at {}", self.shown)).hint(ENDPOINT_HINT))?;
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
            let refused = refused.ok_or_else(|| failed(Code::Unreachable, ", but not in OTLP").hint(ENDPOINT_HINT))?;
            return Ok(Refused { message: self.without_credentials(refused.message), ..refused });
        }
        let said =
            otlp::read_failure(body).filter(|_| is_protobuf).unwrap_or_else(|| String::from_utf8_lossy(body).into());
        let said = self.without_credentials(said);
        let why = if said.trim().is_empty() { String::new() } else { format!(": {}", quote(said.trim(), 300)) };
        Err(match status {
            401 | 403 => failed(Code::Denied, &why)
                .hint("the user gives credentials with --otlp-header or OTEL_EXPORTER_OTLP_HEADERS"),
            status if BUSY.contains(status) => failed(Code::Unreachable, &why).hint("try again later"),
            _ => failed(Code::Unreachable, &why).hint(ENDPOINT_HINT),
        })
    }

    /// A refusal may quote the key that it refuses, with or without its scheme.
    fn without_credentials(&self, said: String) -> String {
        let given = self.headers.iter().filter(|header| !["content-type", "user-agent"].contains(&&*header.name));
        let keys = given.filter_map(|header| header.value.rsplit(' ').next()).filter(|key| key.len() >= 8);
        keys.fold(said, |said, key| said.replace(key, "[masked]"))
    }
}
