//! Frames, elements by selector, why one is out of reach, a highlight, and the page as Markdown.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::{Element, Result, Target};

use crate::survey::Care;
use crate::{Page, despite_navigation};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FrameFacts {
    /// 0 for the page itself.
    #[serde(default)]
    pub depth: usize,
    /// The iframe that holds it.
    pub element: Option<Element>,
    pub url: String,
    pub title: String,
    /// Its viewport's width and height.
    pub size: Vec<u32>,
    /// It runs in another process than the page.
    #[serde(default)]
    pub remote: bool,
}

#[derive(Serialize)]
pub struct ElementQuery<'a> {
    pub selector: Option<&'a str>,
    pub styles: &'a [String],
    pub html: bool,
    pub limit: usize,
}

#[derive(Default, Deserialize)]
pub struct Listed {
    pub total: usize,
    pub elements: Vec<ElementFacts>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ElementFacts {
    pub element: Element,
    /// Its tag with its id or classes.
    pub selector: String,
    /// x, y, width and height, in the viewport of its frame.
    #[serde(rename = "box")]
    pub bounds: Vec<f64>,
    pub visible: bool,
    pub styles: BTreeMap<String, String>,
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub html: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    #[serde(flatten)]
    pub facts: ElementFacts,
    /// What keeps a user from seeing or clicking it.
    pub obstacles: Vec<String>,
}

impl Page {
    /// The visible frames that answer, each before those inside it.
    pub async fn list_frames(&self) -> Result<Vec<FrameFacts>> {
        let view = despite_navigation(|| self.survey(Care::Fresh)).await?;
        let mut frames = Vec::new();
        for (index, facts) in view.ask::<FrameFacts>("frameFacts", |_| Some(json!({}))).await? {
            let frame = &view.frames[index];
            let element = match &frame.owner {
                Some((parent, owner)) => self.attempt(parent, "nameElement", json!({ "id": owner })).await.ok(),
                None => None,
            };
            let remote = frame.world.session.id() != self.session.id();
            frames.push(FrameFacts { depth: frame.path.len(), element, remote, ..facts });
        }
        Ok(frames)
    }

    /// A selector alone searches every frame. With a target it searches inside that, or inside the frame that it holds.
    pub async fn list_elements(&self, target: Option<&Target>, query: &ElementQuery<'_>) -> Result<Listed> {
        let places = match (target, query.selector) {
            (None, Some(_)) => {
                let view = despite_navigation(|| self.survey(Care::Fresh)).await?;
                view.frames.into_iter().map(|frame| (frame.world, None)).collect()
            }
            (_, Some(_)) => vec![self.enter(target).await?],
            (_, None) => vec![self.locate(target).await?],
        };
        let mut all = Listed::default();
        for (world, node) in places {
            let mut asked = json!(ElementQuery { limit: query.limit - all.elements.len(), ..*query });
            asked["id"] = json!(node);
            let Listed { total, elements } = self.attempt(&world, "listElements", asked).await?;
            all.total += total;
            all.elements.extend(elements);
        }
        Ok(all)
    }

    pub async fn diagnose(&self, target: &Target) -> Result<Diagnosis> {
        let (world, node) = self.locate(Some(target)).await?;
        self.attempt(&world, "diagnose", json!({ "id": node })).await
    }

    /// With `all`, navigation and other surroundings too.
    pub async fn markdown(&self, target: Option<&Target>, all: bool) -> Result<String> {
        self.consult(target, "markdown", json!({ "all": all })).await
    }

    /// Draws DevTools' overlay on the target, which the page cannot see, and takes any other away.
    pub async fn highlight(&self, target: Option<&Target>) -> Result<Option<Element>> {
        let (world, node) = self.locate(target).await?;
        self.frame_sessions().iter().for_each(|session| session.send("Overlay.disable", json!({})));
        self.session.call::<Ignored>("Overlay.disable", json!({})).await?;
        let Some(node) = node else { return Ok(None) };
        world.call::<Ignored>("scroll", json!({ "id": node })).await?;
        world.session.send("DOM.enable", json!({}));
        world.session.send("Overlay.enable", json!({}));
        let tint = |r: u8, g: u8, b: u8| json!({ "r": r, "g": g, "b": b, "a": 0.5 });
        let look = json!({
            "showInfo": true, "contentColor": tint(60, 140, 255), "paddingColor": tint(90, 200, 110),
            "borderColor": tint(255, 220, 90), "marginColor": tint(255, 160, 70),
        });
        let highlight =
            json!({ "backendNodeId": world.describe(node).await?.backend_node_id, "highlightConfig": look });
        world.session.call::<Ignored>("Overlay.highlightNode", highlight).await?;
        self.attempt(&world, "nameElement", json!({ "id": node })).await
    }
}
