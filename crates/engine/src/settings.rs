//! A client's settings, once flags, environment and files have been resolved.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tapline_model::{Category, Code, Error, Header, Headers, HostName, Hosts, Masking, Result, SecretKind, UrlPattern};
use tapline_store::Retention;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub namespace: Option<String>,
    #[serde(flatten)]
    pub browser: BrowserSettings,
    #[serde(flatten)]
    pub wiremock: WiremockSettings,
    pub attach_header: Vec<String>,
    pub flow_endpoint: Vec<String>,
    pub extension_port: u16,
    pub extension_id: Vec<String>,
    pub base_url: Option<String>,
    pub readonly: bool,
    pub approve: bool,
    pub approval_seconds: u32,
    #[serde(flatten)]
    pub hosts: Hosts,
    pub allow_file_root: Vec<PathBuf>,
    pub allow_file_write_root: Vec<PathBuf>,
    pub allow_file_access: bool,
    pub allow_source_context: bool,
    pub runtime_source_root: Vec<String>,
    pub allow_test_run_root: Vec<PathBuf>,
    pub allow_env: Vec<String>,
    pub allow_pattern: Vec<UrlPattern>,
    pub allow_breakpoints: bool,
    pub lighthouse: Option<PathBuf>,
    pub ffmpeg: Option<PathBuf>,
    pub cdp_block: Vec<String>,
    pub cdp_allow: Vec<String>,
    pub proxy_exclude: Vec<String>,
    pub upstream_proxy: Option<String>,
    pub upstream_ca: Vec<PathBuf>,
    pub upstream_client_cert: Vec<String>,
    pub upstream_insecure: bool,
    pub no_preload: bool,
    pub no_inside: bool,
    pub otlp_endpoint: Option<String>,
    pub otlp_header: Vec<String>,
    pub first_party: Vec<String>,
    pub mute: Vec<tapline_model::Filter>,
    pub mmdb: Option<PathBuf>,
    pub mask_emails: bool,
    pub mask_national_ids: bool,
    pub mask_off: Vec<SecretKind>,
    pub redact_headers: Vec<String>,
    pub redact_keys: Vec<String>,
    pub unmask_host: Vec<HostName>,
    pub capture_off: Vec<Category>,
    pub retention_hours: u32,
    pub retention_mb: u32,
    pub reply_seconds: u32,
    pub idle_seconds: u32,
}

/// What is absent here was not asked for, and so fits any browser that the namespace already has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BrowserSettings {
    pub browser: Option<String>,
    pub headless: Option<bool>,
    pub profile: Option<String>,
    pub browser_flag: Option<Vec<String>>,
    pub browser_proxy: Option<String>,
    pub ignore_certificate_errors: Option<bool>,
    pub attach: Option<String>,
    pub port_file: Option<PathBuf>,
    pub grid: Option<String>,
    pub extension: Option<bool>,
}

/// The remote WireMock servers that the client may manage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WiremockSettings {
    pub wiremock_url: Option<String>,
    pub wiremock_authorization: Option<String>,
    pub wiremock_instance: Vec<String>,
    pub wiremock_instance_authorization: Vec<String>,
    pub wiremock_ca: Option<PathBuf>,
    pub wiremock_namespace: Option<String>,
    pub wiremock_allow_global_destructive: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespace: None,
            browser: BrowserSettings::default(),
            wiremock: WiremockSettings::default(),
            attach_header: Vec::new(),
            flow_endpoint: Vec::new(),
            extension_port: 18275,
            extension_id: Vec::new(),
            base_url: None,
            readonly: false,
            approve: false,
            approval_seconds: 40,
            hosts: Hosts::default(),
            allow_file_root: Vec::new(),
            allow_file_write_root: Vec::new(),
            allow_file_access: false,
            allow_source_context: false,
            runtime_source_root: Vec::new(),
            allow_test_run_root: Vec::new(),
            allow_env: Vec::new(),
            allow_pattern: Vec::new(),
            allow_breakpoints: false,
            lighthouse: None,
            ffmpeg: None,
            cdp_block: Vec::new(),
            cdp_allow: Vec::new(),
            proxy_exclude: Vec::new(),
            upstream_proxy: None,
            upstream_ca: Vec::new(),
            upstream_client_cert: Vec::new(),
            upstream_insecure: false,
            no_preload: false,
            no_inside: false,
            otlp_endpoint: None,
            otlp_header: Vec::new(),
            first_party: Vec::new(),
            mute: Vec::new(),
            mmdb: None,
            mask_emails: false,
            mask_national_ids: false,
            mask_off: Vec::new(),
            redact_headers: Vec::new(),
            redact_keys: Vec::new(),
            unmask_host: Vec::new(),
            capture_off: Vec::new(),
            retention_hours: 24,
            retention_mb: 1024,
            reply_seconds: 45,
            idle_seconds: 1800,
        }
    }
}

/// An error shows none of the lines, since they may hold a secret.
fn headers(setting: &str, lines: &[String]) -> Result<Headers> {
    let split = lines.iter().map(|line| line.split_once(':').map(|(name, value)| (name.trim(), value.trim())));
    let headers: Option<_> = split.map(|pair| pair.filter(|(name, value)| Header::can_be_sent(name, value))).collect();
    headers.ok_or_else(|| Error::new(Code::InvalidSettings, format!("{setting} is not like `Name: value`")))
}

impl Settings {
    pub(crate) fn attach_headers(&self) -> Result<Headers> {
        headers("attach_header", &self.attach_header)
    }

    pub fn otlp_headers(&self) -> Result<Headers> {
        headers("otlp_header", &self.otlp_header)
    }

    pub fn masking(&self) -> Masking {
        Masking {
            names: [&self.redact_headers[..], &self.redact_keys].concat(),
            national_ids: self.mask_national_ids,
            off: self.mask_off.iter().copied().collect(),
        }
    }

    pub(crate) fn retention(&self) -> Retention {
        Retention {
            max_age_ms: i64::from(self.retention_hours) * 3_600_000,
            max_bytes: i64::from(self.retention_mb) << 20,
        }
    }
}

impl BrowserSettings {
    pub fn attaches(&self) -> bool {
        self.attach.is_some() || self.port_file.is_some() || self.grid.is_some() || self.uses_extension()
    }

    pub fn uses_extension(&self) -> bool {
        self.extension == Some(true)
    }

    /// The first setting asked for here that `running` does not have.
    pub(crate) fn conflict_with(&self, running: &Self) -> Option<&'static str> {
        fn differs<T: PartialEq>(asked: &Option<T>, running: &Option<T>) -> bool {
            asked.is_some() && asked != running
        }
        let launched = !running.attaches();
        let differences = [
            ("extension", self.extension.is_some() && self.uses_extension() != running.uses_extension()),
            ("attach", differs(&self.attach, &running.attach)),
            ("port_file", differs(&self.port_file, &running.port_file)),
            ("grid", differs(&self.grid, &running.grid)),
            ("profile", differs(&self.profile, &running.profile)),
            ("browser", launched && differs(&self.browser, &running.browser)),
            ("headless", launched && differs(&self.headless, &running.headless)),
            ("browser_flag", launched && differs(&self.browser_flag, &running.browser_flag)),
            ("browser_proxy", launched && differs(&self.browser_proxy, &running.browser_proxy)),
            (
                "ignore_certificate_errors",
                launched && differs(&self.ignore_certificate_errors, &running.ignore_certificate_errors),
            ),
        ];
        differences.into_iter().find_map(|(name, differs)| differs.then_some(name))
    }
}
