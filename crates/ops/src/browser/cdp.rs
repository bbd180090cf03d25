//! Any DevTools command, but for those on the block list.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};

use crate::bulk::Bulk;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// Why, and what. A `*` stands for any text.
const BLOCKED: [(&str, &[&str]); 4] = [
    (
        "it reaches cookies or credentials",
        &[
            "*Cookie*",
            "DOMStorage.*",
            "IndexedDB.*",
            "CacheStorage.*",
            "Storage.clear*",
            "Storage.*Token*",
            "WebAuthn.getCredential*",
            "Network.loadNetworkResource",
        ],
    ),
    (
        "it reaches the browser itself, or other tabs",
        &[
            "Browser.*",
            "Target.*",
            "SystemInfo.*",
            "Extensions.*",
            "PWA.*",
            "Tethering.*",
            "Cast.*",
            "Security.*",
            "Tracing.*",
            "Memory.*",
            "Page.crash",
            "Page.close",
        ],
    ),
    (
        "it could reach files outside the file roots",
        &[
            "Page.navigate",
            "Page.setDownloadBehavior",
            "DOM.setFileInputFiles",
            "DOM.getFileInfo",
            "Input.dispatchDragEvent",
        ],
    ),
    (
        "tapline's capture and rules depend on it",
        &[
            "Fetch.*",
            "Network.*Intercept*",
            "Network.disable",
            "Page.disable",
            "Runtime.disable",
            "Log.disable",
            "Debugger.disable",
            "Debugger.setSkipAllPauses",
            "Inspector.disable",
            "Runtime.removeBinding",
        ],
    ),
];

/// Send one raw Chrome DevTools Protocol command to the tab.
///
/// Commands that reach cookies, files, other tabs or the browser itself are blocked, and so are those that would stop
/// capture. The settings `cdp_block` and `cdp_allow` change that list. Events are not delivered.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Cdp {
    /// Such as Page.getLayoutMetrics.
    method: String,
    /// Its parameters.
    #[serde(default)]
    params: Map<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct CdpAnswer {
    /// As JSON.
    result: Bulk,
}

impl Operation for Cdp {
    const SPEC: Spec = Spec::destroys("cdp", Group::Browser)
        .kept()
        .needs(Needs::Tab)
        .positional(2)
        .example(r#"{"method":"Page.getLayoutMetrics"}"#);
    type Output = CdpAnswer;

    fn check(&self, cx: &Context) -> Result<()> {
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let method = &self.method;
        if !method.split_once('.').is_some_and(|(domain, command)| is_word(domain) && is_word(command)) {
            return Err(
                Error::invalid(format!("{} is no method", quote(method, 80))).hint("write it as Domain.command")
            );
        }
        let settings = &cx.client.settings;
        let lists = |patterns: &[String]| patterns.iter().any(|pattern| fits(pattern, method));
        if lists(&settings.cdp_block) {
            return Err(Error::new(Code::Denied, format!("{method} is blocked by the cdp_block setting")));
        }
        match BLOCKED.iter().find(|(_, patterns)| patterns.iter().any(|pattern| fits(pattern, method))) {
            Some((why, _)) if !lists(&settings.cdp_allow) => {
                Err(Error::new(Code::Denied, format!("{method} is blocked: {why}"))
                    .hint(format!("the user can allow it with --cdp-allow {method}")))
            }
            _ => Ok(()),
        }
    }

    async fn run(self, cx: &Context) -> Result<CdpAnswer> {
        let result =
            cx.tab()?.command(&self.method, self.params.into()).await.map_err(|error| error.within(&self.method))?;
        Ok(CdpAnswer { result: Bulk::of(cx, "cdp.json", crate::pipeline::masked(cx, &result)?.to_string())? })
    }
}

fn fits(pattern: &str, method: &str) -> bool {
    let pieces: Vec<_> = pattern.trim().split('*').map(regex::escape).collect();
    regex::Regex::new(&format!("(?i)^{}$", pieces.join(".*"))).is_ok_and(|pattern| pattern.is_match(method))
}

impl Output for CdpAnswer {
    fn render(&self, out: &mut Text) {
        out.line("the browser answered:");
        self.result.render(out);
    }
}
