//! A text that may be long: its start for the reply, and all of it in an artifact.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::Result;
use tapline_model::text::count;

use crate::context::Context;
use crate::pipeline::masked;
use crate::text::Text;

const SHOWN_BYTES: usize = 4000;
const SHOWN_LINES: usize = 120;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Bulk {
    /// All of it, or its start when there is a `path`.
    text: String,
    /// How many characters the whole has.
    length: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<PathBuf>,
}

impl Bulk {
    /// `name` is like `page.md`. The text is masked before it is cut or saved.
    pub(crate) fn of(cx: &Context, name: &str, text: String) -> Result<Self> {
        let mut text = masked(cx, &text)?;
        let length = text.chars().count();
        let last_line = text.match_indices('\n').nth(SHOWN_LINES).map_or(text.len(), |(at, _)| at);
        let (end, mut path) = (text.floor_char_boundary(SHOWN_BYTES).min(last_line), None);
        if end < text.len() {
            let (stem, extension) = name.split_once('.').unwrap_or((name, "txt"));
            path = Some(cx.namespace()?.artifacts.save(stem, extension, text.as_bytes())?.path);
            text.truncate(text[..end].rfind('\n').filter(|at| *at > end / 2).unwrap_or(end));
        }
        Ok(Self { text, length, path })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub(crate) fn render(&self, out: &mut Text) {
        out.block(&self.text);
        let Some(path) = &self.path else { return };
        let shown = self.text.chars().count();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let rest = out.call("artifact_read", json!({ "name": name, "offset": shown }));
        say!(out, "… {} more in {}: {rest}", count(self.length.saturating_sub(shown), "character"), path.display());
    }
}
