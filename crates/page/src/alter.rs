//! Changing a style rule.

use serde::Deserialize;
use serde_json::json;
use tapline_model::text::count;
use tapline_model::{CssEdit, Result};

use crate::aim::Aimed;

impl Aimed<'_> {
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
