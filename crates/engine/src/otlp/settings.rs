//! Where the collector is and what it is sent, from the user's settings and OpenTelemetry's standard variables.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Header, Headers, Result};
use tapline_net::Upstream;
use url::Url;

use crate::Identity;

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A value, with the name of the setting or variable that gave it.
#[derive(Clone, Copy)]
struct Setting<'a> {
    name: &'a str,
    value: &'a str,
}

impl<'a> Setting<'a> {
    fn variable(client: &'a Identity, name: &str) -> Option<Self> {
        let (name, value) = client.variables.get_key_value(name)?;
        let value = value.trim();
        (!value.is_empty()).then_some(Self { name, value })
    }

    /// The exporter's variable for traces, or else the one for every signal.
    fn exporter(client: &'a Identity, option: &str) -> Option<Self> {
        Self::variable(client, &format!("OTEL_EXPORTER_OTLP_TRACES_{option}"))
            .or_else(|| Self::variable(client, &format!("OTEL_EXPORTER_OTLP_{option}")))
    }

    fn invalid(self, why: impl std::fmt::Display) -> Error {
        Error::new(Code::InvalidSettings, format!("{} {why}", self.name))
    }

    /// `a=1,b=2`, percent-encoded. An error shows none of it, since it may be a secret.
    fn pairs(self) -> Result<Vec<(String, String)>> {
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let mut pairs = Vec::new();
        for (entry, number) in self.value.split(',').filter(|entry| !entry.trim().is_empty()).zip(1..) {
            match entry.split_once('=').map(|(key, value)| (decode(key), decode(value))) {
                Some((key, value)) if Header::can_be_sent(&key, &value) => pairs.push((key, value)),
                _ => {
                    return Err(
                        self.invalid(format!("takes NAME=VALUE between commas, and entry {number} is not that"))
                    );
                }
            }
        }
        Ok(pairs)
    }
}

pub(super) fn endpoint(client: &Identity) -> Result<Url> {
    let own = client.settings.otlp_endpoint.as_deref().map(|url| Setting { name: "otlp_endpoint", value: url.trim() });
    // The variables may be meant for the app's own SDK, and then name a port that speaks only gRPC.
    if own.is_none()
        && let Some(protocol) = Setting::exporter(client, "PROTOCOL")
        && protocol.value == "grpc"
    {
        return Err(protocol
            .invalid("is grpc, and tapline sends OTLP over HTTP")
            .hint("set --otlp-endpoint to the collector's HTTP port, usually 4318"));
    }
    let given = own.or(Setting::exporter(client, "ENDPOINT")).unwrap_or(Setting { name: "", value: DEFAULT_ENDPOINT });
    let Some(mut url) = Url::parse(given.value).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        return Err(given.invalid("is not an http or https URL").hint(format!("write it like {DEFAULT_ENDPOINT}")));
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Err(given
            .invalid("has credentials in it")
            .hint("give them as an Authorization header, with --otlp-header"));
    }
    let path = url.path().trim_end_matches('/');
    let is_whole = given.name.contains("_TRACES_") || (own.is_some() && path.ends_with("/v1/traces"));
    if !is_whole {
        url.set_path(&format!("{path}/v1/traces"));
    }
    Ok(url)
}

pub(super) fn headers(client: &Identity) -> Result<Headers> {
    let own = client.settings.otlp_headers()?;
    match Setting::exporter(client, "HEADERS") {
        Some(given) if own.is_empty() => Ok(given.pairs()?.into_iter().collect()),
        _ => Ok(own),
    }
}

pub(super) fn uses_gzip(client: &Identity) -> Result<bool> {
    let Some(given) = Setting::exporter(client, "COMPRESSION") else { return Ok(false) };
    match given.value {
        "none" => Ok(false),
        "gzip" => Ok(true),
        other => Err(given.invalid(format_args!("takes gzip or none, not {}", quote(other, 40)))),
    }
}

pub(super) fn timeout(client: &Identity) -> Result<Duration> {
    let Some(given) = Setting::exporter(client, "TIMEOUT") else { return Ok(DEFAULT_TIMEOUT) };
    match given.value.parse() {
        Ok(0) => Ok(Duration::MAX),
        Ok(ms) => Ok(Duration::from_millis(ms)),
        Err(_) => Err(given.invalid(format_args!("takes milliseconds, not {}", quote(given.value, 40)))),
    }
}

pub(super) fn upstream(client: &Identity) -> Result<Upstream> {
    let mut routing = client.routing()?;
    if let Some(certificate) = Setting::exporter(client, "CERTIFICATE") {
        let path = client.working_directory.join(certificate.value);
        routing.trust.add_authorities(&path).map_err(|error| error.within(certificate.name))?;
    }
    Ok(Upstream::routed(routing))
}

/// The attributes that every span shares.
pub(super) fn resource(client: &Identity) -> Result<BTreeMap<String, String>> {
    let mut resource = BTreeMap::from([("service.name".to_owned(), "tapline".to_owned())]);
    if let Some(attributes) = Setting::variable(client, "OTEL_RESOURCE_ATTRIBUTES") {
        resource.extend(attributes.pairs()?);
    }
    if let Some(service) = Setting::variable(client, "OTEL_SERVICE_NAME") {
        resource.insert("service.name".into(), service.value.into());
    }
    Ok(resource)
}
