//! Listing downloads, and allowing or denying them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::count;
use tapline_model::{Navigation, Result};
use tapline_proof::step::{Change, Meaning, Subject};

use crate::arguments::check_ms;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::describe_navigation;
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

/// List the downloads of the tab's browser context with path and size, or allow or deny the coming ones.
///
/// They are allowed to begin with, and saved as artifacts. A profile or an attached browser keeps to its own folder
/// until `allow` is given.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Downloads {
    /// Allow them from now on; false denies them.
    allow: Option<bool>,
    /// Wait this long for those that are running.
    timeout_ms: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DownloadList {
    allowed: bool,
    downloads: Vec<Navigation>,
}

impl Operation for Downloads {
    const SPEC: Spec = Spec::acts("downloads", Group::Browser)
        .needs(Needs::Tab)
        .kept()
        .positional(0)
        .example(r#"{"timeout_ms":30000}"#);
    type Output = DownloadList;

    fn effect(&self) -> Effect {
        if self.allow.is_some() { Effect::Acts } else { Effect::Reads }
    }

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)
    }

    fn meaning(&self) -> Meaning {
        match self.allow {
            Some(_) => Meaning::setting(Subject::Downloads, Change::Set(Vec::new())),
            None => Meaning::Reads,
        }
    }

    async fn run(self, cx: &Context) -> Result<DownloadList> {
        let tab = cx.tab_opened_if(self.allow.is_some()).await?;
        let tabs = cx.namespace()?.tabs.in_browser_of(tab.id())?;
        if let Some(allowed) = self.allow {
            tabs.allow_downloads(&tab, allowed).await?;
        }
        let (allowed, downloads) = tabs.downloads(&tab, Duration::from_millis(self.timeout_ms.unwrap_or(0))).await;
        Ok(DownloadList { allowed, downloads })
    }
}

impl Output for DownloadList {
    fn render(&self, out: &mut Text) {
        say!(
            out,
            "{}; new ones are {}",
            count(self.downloads.len(), "download"),
            if self.allowed { "allowed" } else { "denied" }
        );
        self.downloads.iter().for_each(|download| out.line(describe_navigation(download, "")));
    }
}
