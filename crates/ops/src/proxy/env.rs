//! The variables that put a program behind the proxy, and the files that they name.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{OWN_PROXY_VARIABLE, fingerprint};
use tapline_model::{Code, Context as _, Result};
use tapline_net::Bundle;

use super::listen::ProxyStart;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// curl reads only the lower-case `http_proxy`, and some programs only the upper-case ones.
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "grpc_proxy", OWN_PROXY_VARIABLE];
const BUNDLE_VARIABLES: [&str; 10] = [
    // OpenSSL, and so Python, Ruby and much of Rust; and Go.
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "AWS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];

/// Print the variables that put a shell's programs behind the proxy, which is started if need be.
///
/// Use it as `eval "$(tapline proxy env)"`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProxyEnv {
    /// Whose syntax (sh).
    shell: Option<Shell>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Shell {
    #[default]
    #[serde(alias = "bash", alias = "zsh")]
    Sh,
    Fish,
    #[serde(alias = "pwsh")]
    Powershell,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Variables {
    url: String,
    shell: Shell,
    set: BTreeMap<String, String>,
    /// To go after what the variable already holds, with a space between.
    append: BTreeMap<String, String>,
}

/// Under a name made from its content, so that a running program's file never changes under it.
fn keep(folder: &Path, name: &str, mark: &str, content: &[u8]) -> Result<PathBuf> {
    let path = folder.join(format!("{mark}-{name}"));
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        std::io::Result::Ok(file.persist(&path).map(drop)?)
    };
    if !path.exists() {
        write().or_code(Code::Storage, format_args!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

impl Operation for ProxyEnv {
    const SPEC: Spec = Spec::acts("proxy_env", Group::Proxy).in_flows();
    type Output = Variables;

    async fn run(self, cx: &Context) -> Result<Variables> {
        let (started, folder) = (ProxyStart::default().run(cx).await?, cx.engine.home().folder("trust")?);
        let authorities = cx.client.extra_authorities();
        let bundle = Bundle::new(authorities.iter().chain([&started.authority]).map(PathBuf::as_path))?;
        let (pem, preload, url) = (bundle.pem(), include_str!("../../js/preload.cjs"), started.proxy.url);
        let roots = keep(&folder, "roots.pem", &fingerprint(&pem), pem.as_bytes())?;
        let store = keep(&folder, "roots.jks", &fingerprint(&pem), &bundle.java_key_store())?;
        let preload = keep(&folder, "preload.cjs", &fingerprint(preload), preload.as_bytes())?;

        let mut set: BTreeMap<_, _> = PROXY_VARIABLES.iter().map(|name| (name.to_string(), url.clone())).collect();
        set.extend(BUNDLE_VARIABLES.map(|name| (name.into(), roots.display().to_string())));
        // A backend's other services are often on this machine, and are to be seen too.
        set.extend(
            [("NO_PROXY", ""), ("no_proxy", ""), ("NODE_USE_ENV_PROXY", "1")]
                .map(|(name, value)| (name.into(), value.into())),
        );
        let (host, port) = url.trim_start_matches("http://").rsplit_once(':').unwrap_or_default();
        let java = ["http", "https"]
            .map(|scheme| format!("-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port} "))
            .concat()
            + &format!("-Dhttp.nonProxyHosts= -Djavax.net.ssl.trustStore=\"{}\"", store.display());
        let node = format!("--require {}", serde_json::json!(preload));
        let append = [("JAVA_TOOL_OPTIONS".into(), java), ("NODE_OPTIONS".into(), node)].into();
        Ok(Variables { url, shell: self.shell.unwrap_or_default(), set, append })
    }
}

impl Output for Variables {
    fn render(&self, out: &mut Text) {
        let all = self.set.iter().map(|entry| (entry, false)).chain(self.append.iter().map(|entry| (entry, true)));
        for ((name, value), appends) in all {
            let before = |text: String| if appends { text } else { String::new() };
            out.line(match self.shell {
                Shell::Sh => format!(
                    "export {name}={}'{}'",
                    before(format!("\"${{{name}:+${name} }}\"")),
                    value.replace('\'', r"'\''")
                ),
                Shell::Fish => {
                    format!(
                        "set -gx {name} {}'{}'",
                        before(format!("\"${name} \"")),
                        value.replace('\\', r"\\").replace('\'', r"\'")
                    )
                }
                Shell::Powershell => {
                    format!("$env:{name} = {}'{}'", before(format!("\"$env:{name} \" + ")), value.replace('\'', "''"))
                }
            });
        }
    }
}
