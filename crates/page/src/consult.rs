//! Asking one document a question that it may turn down, and whose answer may name elements.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tapline_model::text::inline;
use tapline_model::{Code, Context, Error, Result, Target};

use crate::line::Line;
use crate::resolve::care_for;
use crate::world::{NodeId, World};
use crate::{Page, despite_navigation};

#[derive(Deserialize)]
struct Attempted {
    #[serde(default)]
    value: Value,
    /// The name and message of a `DOMException`.
    refusal: Option<(String, String)>,
}

impl Page {
    /// The target's document and node, or else the tab's own document.
    pub(crate) async fn locate(&self, target: Option<&Target>) -> Result<(Arc<World>, Option<NodeId>)> {
        self.place_of(target, false).await
    }

    /// Like [`locate`](Self::locate), but an iframe stands for the document that it holds.
    pub(crate) async fn enter(&self, target: Option<&Target>) -> Result<(Arc<World>, Option<NodeId>)> {
        self.place_of(target, true).await
    }

    async fn place_of(&self, target: Option<&Target>, enters: bool) -> Result<(Arc<World>, Option<NodeId>)> {
        despite_navigation(|| async {
            let view = self.survey(care_for(target)).await?;
            let Some(target) = target else { return Ok((view.main().clone(), None)) };
            let found = self.resolve(&view, target).await?;
            Ok(match view.held_by(found.frame, found.node).filter(|_| enters) {
                Some(held) => (view.frames[held].world.clone(), None),
                None => (view.frames[found.frame].world.clone(), Some(found.node)),
            })
        })
        .await
    }

    /// [`attempt`](Self::attempt) in the target's document, with the target as `id`.
    pub(crate) async fn consult<R: DeserializeOwned>(
        &self,
        target: Option<&Target>,
        name: &str,
        mut query: Value,
    ) -> Result<R> {
        let (world, node) = self.enter(target).await?;
        query["id"] = json!(node);
        self.attempt(&world, name, query).await
    }

    /// Calls one of the `tools` of `api.js`.
    pub(crate) async fn attempt<R: DeserializeOwned>(&self, world: &World, name: &str, query: Value) -> Result<R> {
        let Attempted { mut value, refusal } = world.call("attempt", json!({ "name": name, "query": query })).await?;
        if let Some((kind, message)) = refusal {
            let code = match kind.as_str() {
                "NotFoundError" => Code::NotFound,
                "SyntaxError" | "IndexSizeError" | "InvalidCharacterError" => Code::InvalidArgument,
                "QuotaExceededError" => Code::TooLarge,
                _ => Code::NotActionable,
            };
            return Err(Error::new(code, inline(&message, 400)));
        }
        self.name_elements(world, &mut value);
        serde_json::from_value(value).or_code(Code::Internal, "reading the page script's answer")
    }

    fn name_elements(&self, world: &World, value: &mut Value) {
        if let Some(Ok(line)) = value.get("$line").map(Line::deserialize) {
            *value = json!(self.show(world, &line).element);
            return;
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.name_elements(world, item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.name_elements(world, field)),
            _ => {}
        }
    }
}
