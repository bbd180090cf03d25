//! One page of a long text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::text::{count, head};
use tapline_model::{Error, Result};

use crate::arguments::check_range;
use crate::context::Context;
use crate::text::Text;

/// With its indentation and the lines around it, a page of this size stays within a reply's limits.
const PAGE_BYTES: usize = 6000;
const PAGE_LINES: usize = 200;
const MOST_CHARS: usize = 10_000_000;

/// Offsets and lengths count characters.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Excerpt {
    text: String,
    offset: usize,
    length: usize,
    /// Where the next page starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next: Option<usize>,
}

impl Excerpt {
    pub(crate) fn of(cx: &Context, whole: &str, offset: usize, limit: Option<usize>) -> Result<Self> {
        check_range("limit", limit, 1, MOST_CHARS)?;
        cx.allow_long_if(limit.is_some());
        let length = whole.chars().count();
        if offset > length {
            return Err(Error::invalid(format!("offset {offset} is past the end, at {length}")));
        }
        let rest = &whole[head(whole, offset).len()..];
        let text = limit.map_or_else(|| page(rest, PAGE_BYTES, PAGE_LINES), |limit| head(rest, limit));
        Ok(Self::at(text, offset, length))
    }

    /// The start, in a share of a page.
    pub(crate) fn start(whole: &str, share: usize) -> Self {
        Self::at(page(whole, PAGE_BYTES / share, PAGE_LINES / share), 0, whole.chars().count())
    }

    fn at(text: &str, offset: usize, length: usize) -> Self {
        Self {
            text: text.to_owned(),
            offset,
            length,
            next: Some(offset + text.chars().count()).filter(|end| *end < length),
        }
    }

    /// For a text that has no call to page through it.
    pub(crate) fn render_start(&self, out: &mut Text) {
        out.block(&self.text);
        self.next.iter().for_each(|next| say!(out, "… {}", count(self.length - next, "more character")));
    }

    /// `tool` and `args` are the call that gives another page when `offset` is added.
    pub(crate) fn render(&self, out: &mut Text, tool: &str, mut args: Value) {
        out.block(&self.text);
        if let Some(next) = self.next {
            args["offset"] = next.into();
            say!(out, "… {}: {}", count(self.length - next, "more character"), out.call(tool, args));
        }
    }
}

fn page(text: &str, bytes: usize, lines: usize) -> &str {
    let text = &text[..text.floor_char_boundary(bytes)];
    text.match_indices('\n').nth(lines - 1).map_or(text, |(end, _)| &text[..=end])
}
