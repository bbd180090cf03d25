//! From the edits that a caller asks for to ranges of one document, and the diff that they make.

use schemars::JsonSchema;
use serde::Deserialize;
use similar::{DiffTag, TextDiff};
use tapline_model::text::{count, quote};
use tapline_model::{Code, Error, Redactor, Result, Splice, has_mask};

use crate::lines::{cut, masked};

const MOST_DIFF_LINES: usize = 120;

#[derive(Deserialize, JsonSchema)]
pub struct RangeEdit {
    /// Where the range starts, in UTF-16 units from 0.
    start: Option<usize>,
    /// Where it ends; `start` when absent, which inserts.
    end: Option<usize>,
    /// Or the text to replace, which the document must hold exactly once.
    find: Option<String>,
    /// What takes its place.
    text: String,
}

pub fn check(edits: &[RangeEdit]) -> Result<()> {
    for (edit, number) in edits.iter().zip(1..) {
        if let Some(problem) = edit.problem() {
            return Err(Error::invalid(format!("edit {number}: {problem}")));
        }
    }
    Ok(())
}

/// Every range counts in `document` as it is now. They come out in its order.
pub fn splices(edits: &[RangeEdit], document: &str, redactor: &Redactor) -> Result<Vec<Splice>> {
    let units: Vec<_> = document.encode_utf16().collect();
    let shown = redactor.text(document);
    let first_secret =
        redactor.secret_ranges(document).first().map(|secret| document[..secret.start].encode_utf16().count());
    let mut numbered = Vec::new();
    for (edit, number) in edits.iter().zip(1..) {
        // A mask is not as long as its secret, so the caller may have counted in either text.
        if let (Some(offset), Some(secret)) = (edit.end.or(edit.start), first_secret)
            && offset > secret
        {
            let message =
                format!("edit {number}: its range reaches past a masked secret at {secret}, which shifts the offsets");
            return Err(Error::invalid(message).hint("use find"));
        }
        let splice =
            edit.splice(document, &shown, &units).map_err(|error| error.within(format_args!("edit {number}")))?;
        numbered.push((splice, number));
    }
    numbered.sort_by_key(|(splice, _)| splice.start);
    for ((earlier, one), (later, other)) in numbered.iter().zip(numbered.iter().skip(1)) {
        if later.start < earlier.end() || later.start == earlier.start {
            return Err(Error::invalid(format!("edits {one} and {other} overlap, or start at one place")));
        }
    }
    Ok(numbered.into_iter().map(|(splice, _)| splice).collect())
}

impl RangeEdit {
    fn problem(&self) -> Option<&'static str> {
        if has_mask(&self.text) {
            return Some("its text holds a mask, which would overwrite the secret; edit around it");
        }
        match (self.start, self.end, self.find.as_deref()) {
            (Some(start), Some(end), None) if end < start => Some("its end is before its start"),
            (Some(_), _, None) => None,
            (None, None, Some(find)) if !find.is_empty() => None,
            _ => Some("give start and end, or find"),
        }
    }

    fn splice(&self, document: &str, shown: &str, units: &[u16]) -> Result<Splice> {
        let text = unix_lines(&self.text);
        if let Some(was) = self.find.as_deref().map(unix_lines) {
            // What a caller cannot see is not found, or guesses could spell out a secret.
            let first = document.find(&was).filter(|_| shown.contains(&was));
            let at =
                first.ok_or_else(|| Error::new(Code::NotFound, format!("the document lacks {}", quote(&was, 80))))?;
            if document.rfind(&was) != first {
                let error = Error::new(Code::Ambiguous, format!("the document has {} more than once", quote(&was, 80)));
                return Err(error.hint("take in more of the text around it"));
            }
            return Ok(Splice { start: document[..at].encode_utf16().count(), was, text });
        }
        let start = self.start.unwrap_or_default();
        let end = self.end.unwrap_or(start);
        let past = || Error::invalid(format!("{end} is past the document's end, at {}", units.len()));
        let was = String::from_utf16(units.get(start..end).ok_or_else(past)?).ok();
        let was = was.filter(|_| units.get(start).is_none_or(|unit| !(0xdc00..0xe000).contains(unit)));
        Ok(Splice { start, was: was.ok_or_else(|| Error::invalid("its range splits a character in two"))?, text })
    }
}

fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A unified diff with one line of context. An edit can change a line so that its secret is no longer recognised, so
/// what replaces such a line is withheld.
pub fn diff(before: &str, after: &str, redactor: &Redactor) -> Vec<String> {
    let [old, new] = [before, after].map(|text| text.split('\n').collect::<Vec<_>>());
    let old_shown = masked(&old, redactor);
    let new_shown = masked(&new, redactor);
    let mut lines = Vec::new();
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_slices(&old, &new);
    let changes_secret_line =
        |op: &similar::DiffOp| op.tag() != DiffTag::Equal && op.old_range().any(|at| old[at] != old_shown[at]);
    let withholds = diff.ops().iter().any(changes_secret_line);
    for hunk in diff.grouped_ops(1) {
        lines.push(format!("@@ line {}", hunk[0].old_range().start + 1));
        for (tag, removed, added) in hunk.iter().map(similar::DiffOp::as_tag_tuple) {
            let alike = old.get(removed.start).zip(new.get(added.start)).filter(|_| tag == DiffTag::Replace);
            let column = alike.map_or(0, |(old, new)| old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count());
            let mark = if tag == DiffTag::Equal { ' ' } else { '-' };
            lines.extend(old_shown[removed].iter().map(|line| format!("{mark}{}", cut(line, column))));
            match tag {
                DiffTag::Equal | DiffTag::Delete => {}
                _ if withholds => lines
                    .push(format!("+({} withheld, as the edit touches a secret's line)", count(added.len(), "line"))),
                _ => lines.extend(new_shown[added].iter().map(|line| format!("+{}", cut(line, column)))),
            }
        }
    }
    let more = lines.len().saturating_sub(MOST_DIFF_LINES);
    lines.truncate(MOST_DIFF_LINES);
    if more > 0 {
        lines.push(format!("… {}", count(more, "more line")));
    }
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn edited(document: &str, edits: Value) -> Result<String> {
        let edits: Vec<RangeEdit> = serde_json::from_value(edits).unwrap();
        check(&edits)?;
        let splices = splices(&edits, document, &Redactor::new([0; 32]))?;
        let after = Splice::apply(&splices, document).unwrap();
        assert_eq!(Splice::apply(&Splice::undoing(&splices), &after).as_deref(), Some(document));
        Ok(after)
    }

    #[test]
    fn ranges_count_in_the_first_document_and_may_touch() {
        let edits = json!([{ "find": "c", "text": "\r\n" }, { "start": 0, "end": 2, "text": "" }, { "start": 2, "end": 3, "text": "" }]);
        assert_eq!(edited("😀abc", edits).unwrap(), "b\n");
    }

    #[test]
    fn a_bad_range_is_named() {
        for (edits, why) in [
            (json!([{ "start": 1, "text": "" }]), "splits a character"),
            (json!([{ "start": 0, "end": 1, "text": "" }]), "splits a character"),
            (json!([{ "start": 9, "text": "" }]), "past the document's end, at 5"),
            (json!([{ "start": 2, "text": "a" }, { "start": 2, "text": "b" }]), "edits 1 and 2 overlap"),
            (
                json!([{ "start": 3, "end": 5, "text": "" }, { "start": 2, "end": 4, "text": "" }]),
                "edits 2 and 1 overlap",
            ),
            (json!([{ "find": "aa", "text": "" }]), "more than once"),
            (json!([{ "text": "" }]), "give start and end, or find"),
        ] {
            assert!(edited("😀aaa", edits).unwrap_err().message.contains(why), "{why}");
        }
    }

    #[test]
    fn an_offset_past_a_mask_is_refused() {
        let document = r#"{"a": 1, "password": "hunter2-77x", "n": 1}"#;
        let error = edited(document, json!([{ "start": 41, "end": 42, "text": "2" }])).unwrap_err();
        assert!(error.message.contains("past a masked secret at 22"), "{error}");
        let edits = json!([{ "start": 6, "end": 7, "text": "3" }, { "find": "\"n\": 1", "text": "\"n\": 2" }]);
        assert_eq!(edited(document, edits).unwrap(), r#"{"a": 3, "password": "hunter2-77x", "n": 2}"#);
    }

    #[test]
    fn an_edit_cannot_bare_a_secret() {
        let (before, redactor) = ("a\n{\"password\": \"hunter2-77x\"}", Redactor::new([0; 32]));
        assert!(!diff(before, &before.replace("password", "x"), &redactor).concat().contains("hunter2"));
        assert_eq!(edited(before, json!([{ "find": "hunt", "text": "" }])).unwrap_err().code, Code::NotFound);
        assert_eq!(diff("a\nb\nc\nd", "a\nb\nC\nd", &redactor), ["@@ line 2", " b", "-c", "+C", " d"]);
    }
}
