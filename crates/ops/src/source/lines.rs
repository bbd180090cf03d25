//! Lines of code for a reply: masked before they are cut, with their numbers kept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::Redactor;
use tapline_model::text::inline;
use tapline_sources::lines::{cut, masked};

use crate::text::Text;

/// A secret over several lines, such as a private key, is recognised only from its start to its end.
const MARGIN: usize = 100;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct SourceLines {
    /// The number of the first line, and of the frame's.
    first: usize,
    line: usize,
    lines: Vec<String>,
}

impl SourceLines {
    /// `None` if the text has no such line.
    pub(super) fn around(text: &str, (line, column): (u32, u32), reach: usize, redactor: &Redactor) -> Option<Self> {
        let index = (line as usize).checked_sub(1)?;
        let (start, first) = (index.saturating_sub(reach + MARGIN), index.saturating_sub(reach));
        let near: Vec<_> = text.lines().skip(start).take(index - start + 1 + reach + MARGIN).collect();
        near.get(index - start)?;
        let shown =
            masked(&near, redactor).into_iter().zip(start..).skip(first - start).take(index - first + 1 + reach);
        let lines = shown.map(|(text, at)| cut(&text, if at == index { column as usize } else { 0 })).collect();
        Some(Self { first: first + 1, line: index + 1, lines })
    }

    pub(super) fn render(&self, out: &mut Text) {
        let width = (self.first + self.lines.len() - 1).to_string().len();
        for (text, number) in self.lines.iter().zip(self.first..) {
            let mark = if number == self.line { '>' } else { ' ' };
            out.line(format!("{mark} {number:width$} {}", inline(&text.replace('\t', "  "), usize::MAX)).trim_end());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_over_several_lines_is_hidden_and_moves_no_line() {
        let (begin, end) = ("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----");
        let text = format!("const k = `{begin}\n{}{end}`;\nboom();\n", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n".repeat(3));
        let shown = SourceLines::around(&text, (6, 1), 2, &Redactor::new([0; 32])).unwrap();
        assert_eq!((shown.first, shown.lines.len(), &*shown.lines[2]), (4, 3, "boom();"));
        assert!(!shown.lines.concat().contains("MIIE"), "{:?}", shown.lines);
        assert!(SourceLines::around(&text, (7, 1), 2, &Redactor::new([0; 32])).is_none());
    }
}
