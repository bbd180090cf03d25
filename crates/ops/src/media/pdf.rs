//! The page as it would print.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tapline_model::Result;

use crate::arguments::check_range;
use crate::artifacts::Written;
use crate::context::Context;
use crate::operation::Operation;
use crate::{Effect, Group, Needs, Spec};

/// Print the page to a PDF, with its print styles.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Pdf {
    /// The file to write; an artifact when absent.
    path: Option<PathBuf>,
    /// The paper; by default the page's own `@page` size, or else letter.
    paper: Option<Paper>,
    /// Turn the paper on its side.
    #[serde(default)]
    landscape: bool,
    /// Only these, such as 1-3,5.
    pages: Option<String>,
    /// From 0.1 to 2 (1).
    scale: Option<f64>,
    /// Print backgrounds (true).
    background: Option<bool>,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Paper {
    Letter,
    Legal,
    A3,
    A4,
    A5,
}

impl Operation for Pdf {
    const SPEC: Spec = Spec::destroys("pdf", Group::Media)
        .in_flows()
        .needs(Needs::Tab)
        .example(r#"{"path":"tapline/invoice.pdf","paper":"a4"}"#);
    type Output = Written;

    fn effect(&self) -> Effect {
        crate::transfer::effect(self.path.is_some(), self.overwrite)
    }

    fn check(&self, cx: &Context) -> Result<()> {
        self.path.iter().try_for_each(|path| cx.client.files().check_write(path))?;
        check_range("scale", self.scale, 0.1, 2.0)
    }

    async fn run(self, cx: &Context) -> Result<Written> {
        let (width, height) = match self.paper.unwrap_or(Paper::Letter) {
            Paper::Letter => (8.5, 11.0),
            Paper::Legal => (8.5, 14.0),
            Paper::A3 => (11.69, 16.54),
            Paper::A4 => (8.27, 11.69),
            Paper::A5 => (5.83, 8.27),
        };
        let options = json!({
            "paperWidth": width, "paperHeight": height, "preferCSSPageSize": self.paper.is_none(), "landscape": self.landscape,
            "pageRanges": self.pages.unwrap_or_default(), "scale": self.scale.unwrap_or(1.0), "printBackground": self.background != Some(false),
        });
        let (tab, mut artifact) = (cx.tab()?, cx.namespace()?.artifacts.begin("page", "pdf")?);
        tab.guard(tab.print(options, &mut artifact.file)).await?;
        match &self.path {
            Some(path) => Written::copy(cx, artifact.path(), path, self.overwrite).await,
            None => artifact.finish().map(|artifact| Written { path: artifact.path, size: artifact.size }),
        }
    }
}
