//! A picture of the page: the original in a file, and in the reply one that a model can take.

use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::size;
use tapline_model::{Result, Target, name_of};
use tapline_page::{ImageFormat, ScreenshotOptions};

use crate::arguments::check_range;
use crate::context::{Context, Picture};
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// Picture of the viewport, an element or the full page.
///
/// The original is saved as an artifact. Over MCP the reply holds the image too, at most 2,000 px a side.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Screenshot {
    /// Only this element.
    target: Option<Target>,
    /// The whole page, not just the viewport.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    full_page: bool,
    /// Pause per screenful, for lazy images.
    scroll_delay_ms: Option<u64>,
    /// The image format (png).
    #[schemars(extend("obvious" = true))]
    format: Option<ImageFormat>,
    /// From 0 to 100, for jpeg and webp.
    #[schemars(extend("obvious" = true))]
    quality: Option<u8>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Shot {
    /// The artifact's name.
    name: String,
    path: PathBuf,
    size: u64,
    width: u32,
    height: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl Operation for Screenshot {
    const SPEC: Spec = Spec::reads("screenshot", Group::Page)
        .needed_for("picture image look")
        .needs(Needs::Tab)
        .by_default()
        .example(r#"{"full_page":true,"format":"jpeg"}"#);
    type Output = Shot;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("quality", self.quality, 0, 100)?;
        check_range("scroll_delay_ms", self.scroll_delay_ms, 0, 10_000)
    }

    async fn run(self, cx: &Context) -> Result<Shot> {
        let Self { target, full_page, scroll_delay_ms, format, quality } = self;
        let format = format.unwrap_or(if quality.is_some() { ImageFormat::Jpeg } else { ImageFormat::Png });
        let options = ScreenshotOptions {
            target,
            full_page,
            scroll_delay: Duration::from_millis(scroll_delay_ms.unwrap_or(0)),
            format,
            quality,
        };
        let tab = cx.tab()?;
        let tapline_page::Screenshot { original, preview, note } = tab.guard(tab.page().screenshot(&options)).await?;
        let saved = cx.namespace()?.artifacts.save("screenshot", &name_of(&format), &original.bytes)?;
        let mut notes = Vec::from_iter(note);
        if !cx.client.is_user() {
            notes.extend(preview.as_ref().map(|preview| format!("shown here at {}×{}", preview.width, preview.height)));
            let base64 = BASE64_STANDARD.encode(&preview.as_ref().unwrap_or(&original).bytes);
            cx.extras.lock().pictures.push(Picture { mime: format!("image/{}", name_of(&format)), base64 });
        }
        Ok(Shot {
            name: saved.name,
            path: saved.path,
            size: saved.size,
            width: original.width,
            height: original.height,
            notes,
        })
    }
}

impl Output for Shot {
    fn render(&self, out: &mut Text) {
        say!(out, "screenshot {}×{}, {}: {}", self.width, self.height, size(self.size), self.path.display());
        self.notes.iter().for_each(|note| out.line(note));
    }
}
