//! What can be done in a page, for whoever explores it.

use serde::Deserialize;
use serde_json::json;
use tapline_model::{Ref, Result, Target, Unseen};

use crate::survey::{Care, FrameOwner};
use crate::world::NodeId;
use crate::{Page, despite_navigation};

#[derive(Debug, Default, Deserialize)]
pub struct Controls {
    pub controls: Vec<Control>,
    /// The places of its rows, items and dialogs, each once.
    pub parts: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Control {
    pub id: NodeId,
    #[serde(skip)]
    pub reference: Option<Ref>,
    #[serde(skip)]
    pub frame: usize,
    pub role: String,
    /// Without `is_named`, it is only a clue from the markup.
    pub name: String,
    pub is_named: bool,
    /// Its role and its ancestors' tags, which the rows of a list have in common.
    pub place: String,
    pub is_in_menu: bool,
    pub href: Option<String>,
    pub opens_tab: bool,
    /// The element that holds it with some fields.
    pub form: Option<NodeId>,
    /// For a button: where its form goes, as the page has it.
    pub action: Option<String>,
    pub submits: bool,
    pub is_disabled: bool,
    /// It stands for what is chosen already.
    pub is_current: bool,
    /// A second click undoes the first.
    pub toggles: bool,
    pub is_avoided: bool,
    pub field: Option<Field>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Field {
    /// An input's type, or `select`, `textarea` or `toggle`.
    pub kind: String,
    /// Its attributes that may say what it is for.
    pub clues: String,
    pub is_required: bool,
    pub is_set: bool,
    pub min: Option<String>,
    pub max: Option<String>,
    pub pattern: Option<String>,
    pub example: Option<String>,
    pub shortest: usize,
    pub longest: Option<usize>,
    pub other_option: Option<String>,
}

/// What keeps a click from a control.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hindrance {
    None,
    /// Such as an open menu, or a carousel.
    Meant,
    Fault,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct LastingText {
    pub text: String,
    pub is_in_list: bool,
}

impl Page {
    /// Those inside an element that one of `avoided` names are marked.
    pub async fn controls(&self, avoided: &[Target]) -> Result<Controls> {
        despite_navigation(|| async {
            let view = self.survey(Care::Listeners).await?;
            let mut found = Vec::new();
            for target in avoided {
                found.extend(self.matches(&view, target).await?);
            }
            let query = |frame| {
                let ids: Vec<_> = found.iter().filter(|it| it.frame == frame).map(|it| it.node).collect();
                Some(json!({ "avoided": ids }))
            };
            let mut all = Controls::default();
            for (frame, own) in view.ask::<Controls>("controls", query).await? {
                let owners = std::iter::successors(view.frames[frame].owner.as_ref(), |(parent, _)| {
                    view.frames[view.index_of(parent)?].owner.as_ref()
                });
                let is_avoided = |(parent, node): &FrameOwner| {
                    found.iter().any(|it| Some(it.frame) == view.index_of(parent) && it.node == *node)
                };
                let is_in_avoided = owners.into_iter().any(is_avoided);
                all.parts.extend(own.parts);
                all.controls.extend(own.controls.into_iter().map(|control| {
                    let reference = Some(self.refs.lock().of(&view.frames[frame].world, control.id));
                    Control { reference, frame, is_avoided: control.is_avoided || is_in_avoided, ..control }
                }));
            }
            Ok(all)
        })
        .await
    }

    /// It scrolls to the element as a click would.
    pub async fn hindrance(&self, target: &Target) -> Result<Hindrance> {
        let view = self.survey(Care::Recent).await?;
        let found = self.resolve(&view, target).await?;
        view.frames[found.frame].world.call("hindrance", json!({ "id": found.node })).await
    }

    /// What it shows apart from fields and messages of the moment, with the frames that did not answer.
    pub async fn lasting_texts(&self) -> Result<(Vec<LastingText>, Vec<Unseen>)> {
        despite_navigation(|| async {
            let view = self.survey(Care::Fresh).await?;
            let frames = view.ask::<Vec<LastingText>>("lastingTexts", |_| Some(json!({}))).await?;
            let texts = frames.into_iter().flat_map(|(_, texts)| texts).collect();
            Ok((texts, self.name_unread(&view, view.unread()).await))
        })
        .await
    }
}
