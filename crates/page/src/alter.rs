//! Changing a part of a field's text, an element, or a style rule.

use serde::Deserialize;
use serde_json::json;
use tapline_model::text::count;
use tapline_model::{CssEdit, Field, Insertion, Result};

use crate::aim::Aimed;
use crate::input;
use crate::keys::Chord;

impl Aimed<'_> {
    /// Types at a place in the text. Returns what the control should then hold, where that can be foreseen.
    pub(crate) async fn insert(&self, field: &Field, place: Insertion) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Part {
            selected: bool,
            expected: Option<String>,
        }
        let node = self.spot.node.unwrap_or_default();
        self.focus(node, false).await?;
        let mut query = json!(place);
        (query["id"], query["value"]) = (json!(node), json!(field.value));
        let Part { selected, expected } = self.page.attempt(&self.spot.world, "selectPart", query).await?;
        if !field.value.is_empty() {
            input::insert(self.page, &field.value).await?;
        } else if selected {
            input::press(self.page, &Chord::parse("Backspace")?).await?;
        }
        Ok(expected)
    }

    /// Returns a remark on what was changed.
    pub(crate) async fn edit_rule(&self, edit: &CssEdit) -> Result<String> {
        #[derive(Deserialize)]
        struct Edited {
            added: bool,
            matches: usize,
        }
        let query = json!({ "id": self.spot.node, "selector": edit.selector, "properties": edit.properties });
        let Edited { added, matches } = self.page.attempt(&self.spot.world, "editRule", query).await?;
        Ok(format!("{}it matches {}", if added { "a new rule; " } else { "" }, count(matches, "element")))
    }
}
