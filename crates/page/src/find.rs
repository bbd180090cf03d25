//! Finding elements from a loose description, such as "accept cookies button".

use serde_json::json;
use tapline_model::{Error, Node, Result, Target};

use crate::line::Line;
use crate::resolve::Scope;
use crate::survey::{Care, View};
use crate::{Page, despite_navigation};

/// A match that scores below this share of the best one is noise beside it.
const WORTH_SHOWING: f64 = 0.45;

impl Page {
    /// The best matches first, each with a ref and where it is.
    pub async fn find(&self, description: &str, within: Option<&Target>, limit: usize) -> Result<Vec<Node>> {
        if description.trim().is_empty() {
            return Err(Error::invalid("the description is empty").hint("say what to find, such as: search box"));
        }
        despite_navigation(|| async {
            let view = self.survey(Care::Listeners).await?;
            self.rank(&view, &self.scope(&view, within).await?, description, limit).await
        })
        .await
    }

    pub(crate) async fn rank(&self, view: &View, scope: &Scope, description: &str, limit: usize) -> Result<Vec<Node>> {
        let query = json!({ "description": tapline_model::text::head(description, 400), "limit": limit });
        let answers = view.ask::<Vec<(f64, Line)>>("find", |frame| scope.around(frame, query.clone())).await?;
        let mut ranked = Vec::new();
        for (frame, lines) in answers {
            ranked.extend(lines.into_iter().map(|(score, line)| (score, frame, line)));
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let floor = ranked.first().map_or(0.0, |best| best.0 * WORTH_SHOWING);
        let shown = ranked.iter().take(limit).filter(|(score, ..)| *score >= floor);
        Ok(shown.map(|(_, frame, line)| self.show(&view.frames[*frame].world, line)).collect())
    }
}
