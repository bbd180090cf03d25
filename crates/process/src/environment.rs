//! The variables that a program is started with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tapline_model::is_secret_field;

use crate::program::restorer;

/// Set beside the proxy variables, so that those are known for our own.
pub const OWN_PROXY_VARIABLE: &str = "TAPLINE_PROXIED_BY";
/// curl reads only the lower-case `http_proxy`, and some programs only the upper-case ones.
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "grpc_proxy", OWN_PROXY_VARIABLE];
const BUNDLE_VARIABLES: [&str; 9] = [
    // OpenSSL, and so Python, Ruby and much of Rust; and Go.
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
/// The SDKs hold spans back for 5 s and logs for 1 s, which no reply can wait for.
const OTLP_DELAYS: [&str; 2] = ["OTEL_BSP_SCHEDULE_DELAY", "OTEL_BLRP_SCHEDULE_DELAY"];
const OTLP_DELAY_MS: &str = "50";
/// Where an app's own variables may be, which those that are already set would override.
const DOTENV_FILES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.development.local"];

pub type Inherited = BTreeMap<String, String>;

#[derive(Default)]
pub struct Variables {
    pub set: BTreeMap<String, String>,
    /// To go after what the variable already holds, with a space between.
    pub append: BTreeMap<String, String>,
    preloads: Option<PathBuf>,
}

pub struct TrustFiles {
    /// The proxy's authority alone.
    pub authority: PathBuf,
    /// With the user's roots.
    pub extra: PathBuf,
    /// With the system's too: as PEM, and as a Java key store.
    pub roots: PathBuf,
    pub key_store: PathBuf,
}

impl Variables {
    /// `preloads` is from [`crate::unpack_preloads`].
    pub fn for_proxy(url: &str, trust: &TrustFiles, preloads: Option<&Path>, inherited: &Inherited) -> Self {
        let mut variables = Self { preloads: preloads.map(Path::to_owned), ..Self::default() };
        for name in PROXY_VARIABLES {
            variables.put(name, url);
        }
        for name in BUNDLE_VARIABLES {
            variables.put(name, trust.roots.display());
        }
        // Node has the usual roots built in, and would take 40 ms to read them again.
        variables.put("NODE_EXTRA_CA_CERTS", trust.extra.display());
        variables.put("TAPLINE_CA", trust.authority.display());
        // A backend's other services are often on this machine, and are to be seen too.
        variables.put("NO_PROXY", "");
        variables.put("no_proxy", "");
        let (host, port) = url.trim_start_matches("http://").rsplit_once(':').unwrap_or_default();
        let java = format!(
            "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} -Dhttps.proxyPort={port} \
             -Dhttp.nonProxyHosts= -Djavax.net.ssl.trustStore=\"{}\"",
            trust.key_store.display()
        );
        variables.append.insert("JAVA_TOOL_OPTIONS".into(), java);
        let Some(preloads) = preloads else {
            variables.put("NODE_USE_ENV_PROXY", "1");
            return variables;
        };
        let node = format!("--require {}", serde_json::json!(preloads.join("node").join("index.cjs")));
        variables.append.insert("NODE_OPTIONS".into(), node);
        // Another build's preload, from a shell that had `proxy env`, would be chained to.
        let others = inherited.get("PYTHONPATH").filter(|paths| !paths.is_empty()).into_iter();
        let others = others.flat_map(std::env::split_paths).filter(|path| !path.join("../node/index.cjs").exists());
        if let Ok(paths) = std::env::join_paths([preloads.join("python")].into_iter().chain(others)) {
            variables.put("PYTHONPATH", paths.display());
        }
        variables
    }

    pub fn report_to(&mut self, spool: &Path) {
        self.put("TAPLINE_SPOOL", spool.display());
        self.put("TAPLINE_EXEC_PID", std::process::id());
        let Some((preloads, restorer)) = self.preloads.clone().and_then(|it| Some((it.clone(), restorer(&it)?))) else {
            return;
        };
        self.put("TAPLINE_PYTHONPATH", preloads.join("python").display());
        self.put("TAPLINE_NODE_OPTIONS", self.append["NODE_OPTIONS"].clone());
        self.append.insert("LD_PRELOAD".into(), restorer);
        // AddressSanitizer would refuse to start behind any other library.
        self.append.insert("ASAN_OPTIONS".into(), "verify_asan_link_order=0".into());
    }

    /// A process that starts while this path exists counts what it runs.
    pub fn cover_if_exists(&mut self, path: &Path) {
        self.put("TAPLINE_COVER_IF", path.display());
    }

    pub fn export_to(&mut self, url: &str, inherited: &Inherited) {
        self.put("OTEL_EXPORTER_OTLP_ENDPOINT", url);
        self.put("TAPLINE_OTLP", url);
        for name in OTLP_DELAYS.into_iter().filter(|name| !inherited.contains_key(*name)) {
            self.put(name, OTLP_DELAY_MS);
        }
    }

    pub fn apply(&self, command: &mut std::process::Command, inherited: &Inherited) {
        command.envs(&self.set);
        for (name, value) in &self.append {
            let before = inherited.get(name).map(|before| format!("{before} ")).unwrap_or_default();
            command.env(name, before + value);
        }
    }

    fn put(&mut self, name: &str, value: impl ToString) {
        self.set.insert(name.to_owned(), value.to_string());
    }
}

/// The app sends its telemetry somewhere of its own choosing, which must stay so.
pub fn has_own_otlp_endpoint(inherited: &Inherited, working_directory: &Path) -> bool {
    let is_endpoint = |name: &str| name.starts_with("OTEL_EXPORTER_OTLP") && name.ends_with("_ENDPOINT");
    let is_own = |(name, value): (&String, &String)| {
        is_endpoint(name) && !value.is_empty() && inherited.get("TAPLINE_OTLP") != Some(value)
    };
    let sets_one = |line: &str| {
        let name = line.split_once('=').map_or("", |(name, _)| name.trim_start_matches('\u{feff}'));
        is_endpoint(name.trim().trim_start_matches("export ").trim_start())
    };
    let mut files = DOTENV_FILES.iter().filter_map(|name| std::fs::read(working_directory.join(name)).ok());
    inherited.iter().any(is_own) || files.any(|bytes| String::from_utf8_lossy(&bytes).lines().any(sets_one))
}

/// The values of those with a secret's name, and the passwords in URLs.
pub fn secrets(variables: &Inherited) -> Vec<String> {
    let mut found = Vec::new();
    for (name, value) in variables {
        // `PWD` and `PASSWORD_FILE` name a place.
        if is_secret_field(name, value) && !(Path::new(value).is_absolute() && Path::new(value).exists()) {
            found.push(value.clone());
        }
        found.extend(url::Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(pairs: &[(&str, &str)]) -> Inherited {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    #[test]
    fn secrets_are_known_by_name_or_by_their_place_in_a_url() {
        let here = std::env::temp_dir().display().to_string();
        let all = variables(&[
            ("DATABASE_URL", "postgres://app:s3cretPass9@db/app"),
            ("MODE", "development"),
            ("PWD", &here),
            ("SIGNING_SECRET", "correct-horse-7"),
        ]);
        assert_eq!(secrets(&all), ["s3cretPass9", "correct-horse-7"]);
    }

    #[test]
    fn an_endpoint_in_a_variable_or_a_dotenv_file_is_the_apps_own() {
        let folder = tempfile::tempdir().unwrap();
        let has = |pairs| has_own_otlp_endpoint(&variables(pairs), folder.path());
        assert!(has(&[("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://a.test")]));
        assert!(!has(&[("OTEL_EXPORTER_OTLP_ENDPOINT", "http://b.test"), ("TAPLINE_OTLP", "http://b.test")]));
        std::fs::write(folder.path().join(".env"), "# OTEL_EXPORTER_OTLP_ENDPOINT=http://a.test\n").unwrap();
        assert!(!has(&[]));
        std::fs::write(folder.path().join(".env"), "\u{feff}export OTEL_EXPORTER_OTLP_ENDPOINT = http://a.test\r\n")
            .unwrap();
        assert!(has(&[]));
    }
}
