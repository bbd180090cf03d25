//! The variables that put a shell's programs behind the proxy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::Result;

use super::listen::ProxyStart;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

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

impl Operation for ProxyEnv {
    const SPEC: Spec = Spec::acts("proxy_env", Group::Proxy).in_flows();
    type Output = Variables;

    async fn run(self, cx: &Context) -> Result<Variables> {
        let url = ProxyStart::default().run(cx).await?.proxy.url;
        let variables = cx.client.proxy_variables(cx.engine.home(), &url)?;
        Ok(Variables { url, shell: self.shell.unwrap_or_default(), set: variables.set, append: variables.append })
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
