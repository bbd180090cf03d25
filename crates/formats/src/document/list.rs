//! Writing a document whose last field is a long list. It is given an item at a time, so that only its text is ever whole.

use serde_json::{Value, json};
use tapline_model::Result;
use tapline_rules::json::write_pretty;

use super::{Budget, MAX_BYTES, check_separators, yaml_text};

/// The memory that the items may take while they wait to be written as YAML, which has a cost for each call.
const BATCH_BYTES: usize = 4 << 20;
const ITEM_INDENT: &str = "\n    ";

pub struct ListText {
    is_yaml: bool,
    items: String,
    waiting: Vec<Value>,
    /// What reading the YAML back would take, and how much of that was spent before those that wait.
    budget: Budget,
    spent_before: usize,
}

impl ListText {
    pub fn new(is_yaml: bool) -> Self {
        Self {
            is_yaml,
            items: String::new(),
            waiting: Vec::new(),
            budget: Budget::for_text(MAX_BYTES),
            spent_before: 0,
        }
    }

    pub fn push(&mut self, item: Value) -> Result<()> {
        if !self.is_yaml {
            self.items += if self.items.is_empty() { "" } else { "," };
            self.items += ITEM_INDENT;
            self.items += &write_pretty(&item).replace('\n', ITEM_INDENT);
            return Ok(());
        }
        self.budget.count_all(&item)?;
        self.waiting.push(item);
        if self.budget.spent() - self.spent_before > BATCH_BYTES { self.write_waiting() } else { Ok(()) }
    }

    fn write_waiting(&mut self) -> Result<()> {
        self.spent_before = self.budget.spent();
        let mut batch = json!({});
        batch["list"] = std::mem::take(&mut self.waiting).into();
        self.items += yaml_text(batch)?.split_once('\n').unwrap_or_default().1;
        Ok(())
    }

    /// `head` is the document with its list empty. YAML that could not be read back is refused.
    pub fn finish(mut self, head: Value) -> Result<String> {
        let (head, end) = if self.is_yaml {
            self.write_waiting()?;
            (yaml_text(head)?, "")
        } else {
            (write_pretty(&head) + "\n", "\n  ]\n}\n")
        };
        let Some((start, _)) = head.rsplit_once("[]").filter(|_| !self.items.is_empty()) else { return Ok(head) };
        let start = if self.is_yaml { format!("{}\n", start.trim_end()) } else { format!("{start}[") };
        let mut text = self.items;
        text.insert_str(0, &start);
        text += end;
        if self.is_yaml {
            check_separators(&text)?;
            self.budget.shorten(MAX_BYTES.saturating_sub(text.len()))?;
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{parse_exactly, to_yaml};
    use super::*;

    #[test]
    fn it_writes_what_the_whole_document_would() {
        let texts = ["a\n\n", "[]", " b\n", "c\r\n", "1.10"];
        let item = |at: usize| json!({ "when": { "list": [], "size": at }, "body": texts[at % texts.len()] });
        for count in [0, 1, 9001] {
            let document = |items: Vec<Value>| json!({ "groups": [], "rules": items });
            let whole = document((0..count).map(item).collect());
            for (is_yaml, expected) in [(true, to_yaml(&whole).unwrap()), (false, write_pretty(&whole) + "\n")] {
                let mut list = ListText::new(is_yaml);
                (0..count).for_each(|at| list.push(item(at)).unwrap());
                let text = list.finish(document(Vec::new())).unwrap();
                assert!(text == expected && parse_exactly(text.as_bytes()).unwrap() == whole, "{count}: {text:.400}");
            }
        }
    }
}
