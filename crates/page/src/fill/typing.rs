//! Typing into a field, a part of its text, or the sections of a date.

use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_model::{Field, Insertion, Result, Touched};

use crate::aim::Aimed;
use crate::input;
use crate::keys::{Chord, Key};
use crate::obstacle::Obstacle;
use crate::world::{Handles, NodeId, Resolved};

/// A longer text is not typed again key by key.
const MOST_RETYPED: usize = 200;
const TRIES: usize = 3;

#[derive(Default, Deserialize)]
struct Typed {
    /// The page had moved the focus, and the text was stopped.
    strayed: bool,
    /// Nothing in the page has changed for it.
    ignored: bool,
}

impl Aimed<'_> {
    /// Enters the text at once, and again by keys if the field turns out to want those.
    pub(super) async fn type_and_read(&self, field: &Field) -> Result<Touched> {
        let sent_before = self.page.sent.load(Relaxed);
        let (typed, hears_only_keys) = self.replace_text(field, field.per_key).await?;
        let touched = self.read_now(field).await?;
        if self.page.sent.load(Relaxed) != sent_before {
            // A field that is emptied as its text is sent has taken it.
            let is_emptied = touched.value.as_ref().is_some_and(String::is_empty);
            return Ok(Touched { not_taken: touched.not_taken && !is_emptied, ..touched });
        }
        let is_cut = touched.value.as_ref().is_some_and(|held| !held.is_empty() && field.value.starts_with(held));
        let can_retype = !field.per_key && field.value.len() <= MOST_RETYPED && !field.value.contains('\n');
        if can_retype && typed.ignored && (hears_only_keys || (touched.not_taken && !is_cut)) {
            self.replace_text(field, true).await?;
            return self.read_now(field).await;
        }
        Ok(touched)
    }

    /// Returns a frame later, when a framework has shown the value or put its own back.
    async fn replace_text(&self, field: &Field, per_key: bool) -> Result<(Typed, bool)> {
        for _ in 0..TRIES {
            self.focus(self.spot.node.unwrap_or_default(), true).await?;
            if (field.value.is_empty() || per_key) && !self.read(field).await?.value.is_empty() {
                input::press(self.page, &Chord::parse("Backspace")?).await?;
            }
            if per_key {
                self.type_keys(&field.value).await?;
            } else if !field.value.is_empty() {
                input::insert(self.page, &field.value).await?;
            }
            let ((), hears_only_keys) = tokio::join!(self.spot.world.next_frame(), self.hears_only_keys());
            let typed = self.after_typing().await;
            if !typed.strayed {
                return Ok((typed, hears_only_keys.unwrap_or(false)));
            }
        }
        Err(self.loses_focus())
    }

    pub(super) async fn type_keys(&self, text: &str) -> Result<()> {
        for c in text.replace("\r\n", "\n").chars() {
            match c {
                '\t' => input::insert(self.page, "\t").await?,
                c => input::press(self.page, &Key::typing(c).into()).await?,
            }
        }
        Ok(())
    }

    /// A page that has left has had its text.
    async fn after_typing(&self) -> Typed {
        self.spot.world.call("afterTyping", json!({})).await.unwrap_or_default()
    }

    fn loses_focus(&self) -> tapline_model::Error {
        self.page.refusal(&self.spot.world, &self.spot.element.clone().unwrap_or_default(), Obstacle::LosesFocus)
    }

    /// Whether the field's own listeners are for keys that have been typed, and none is for its text.
    async fn hears_only_keys(&self) -> Result<bool> {
        let (session, handles) = (&self.spot.world.session, Handles::new(&self.spot.world.session));
        let node = self.spot.world.describe(self.spot.node.unwrap_or_default()).await?.backend_node_id;
        let node = json!({ "backendNodeId": node, "objectGroup": handles.group });
        let object = session.call::<Resolved>("DOM.resolveNode", node).await?.object.object_id;
        let answer: Value = session.call("DOMDebugger.getEventListeners", json!({ "objectId": object })).await?;
        let hears = |events: [&str; 2]| {
            answer["listeners"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| events.iter().any(|event| it["type"] == *event))
        };
        Ok(hears(["keyup", "keypress"]) && !hears(["input", "beforeinput"]))
    }

    /// Types at a place in the text, and holds all of the text against what it should then be.
    pub(super) async fn insert(&self, field: &Field, place: Insertion) -> Result<Touched> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Part {
            selected: bool,
            is_rich: bool,
            expected: String,
        }
        let (world, node) = (&self.spot.world, self.spot.node.unwrap_or_default());
        self.focus(node, false).await?;
        let mut query = json!(place);
        (query["id"], query["value"]) = (json!(node), json!(field.value));
        let Part { selected, is_rich, expected } = self.page.attempt(world, "selectPart", query).await?;
        if is_rich {
            // An editor with a model of its own hears of the selection a moment later.
            world.next_frame().await;
        }
        if !field.value.is_empty() {
            input::insert(self.page, &field.value).await?;
        } else if selected {
            input::press(self.page, &Chord::parse("Backspace")?).await?;
        }
        if self.after_typing().await.strayed {
            return Err(self.loses_focus());
        }
        let touched = self.read_back(field).await?;
        let Some(value) = &touched.value else { return Ok(touched) };
        let matches = match is_rich {
            // Its line breaks are elements, and its spaces may be of another kind.
            true => {
                let bare =
                    |text: &str| text.replace(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'), "");
                let Some(text) = self.ask::<Option<String>>("ownText", field).await? else {
                    let note = Some("the editor left the page before the edit was read back".into());
                    return Ok(Touched { value: None, note, ..touched });
                };
                bare(&text) == bare(&expected)
            }
            false => *value == expected.replace("\r\n", "\n"),
        };
        Ok(Touched { differs: !matches, not_taken: !matches, ..touched })
    }

    pub(super) async fn fill_sections(&self, field: &Field) -> Result<Touched> {
        for (section, text) in self.ask::<Vec<(NodeId, String)>>("planSections", field).await? {
            self.focus(section, false).await?;
            self.spot.world.next_frame().await;
            match text.is_empty() {
                true => {
                    // The longest section is a year.
                    for _ in 0..4 {
                        input::press(self.page, &Chord::parse("Backspace")?).await?;
                    }
                }
                false => self.type_keys(&text).await?,
            }
        }
        self.read_back(field).await
    }
}
