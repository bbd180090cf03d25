//! Carrying out a gesture that has been aimed.

use std::pin::pin;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::{Click, Element, Point, Result, Touched};
use tokio::time::timeout;

use crate::aim::{Aimed, Gesture, Need};
use crate::input;
use crate::keys::Chord;
use crate::obstacle::Obstacle;
use crate::world::NodeId;

/// A list that is closing may take the focus back until it has closed.
const FOCUS_WITHIN: Duration = Duration::from_millis(500);
const ACTIVATED_WITHIN: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Activated {
    element: Element,
    is_default: bool,
}

#[derive(Deserialize)]
struct Scrolled {
    note: String,
    /// Nothing here scrolls natively, so the page may be listening for the wheel instead.
    wheel: Option<(Point, Point)>,
}

impl Aimed<'_> {
    /// What the input will reach.
    pub fn reaches(&self) -> Touched {
        Touched { element: self.spot.element.clone(), durable: self.spot.durable.clone(), ..Touched::default() }
    }

    pub async fn perform(mut self) -> Result<Touched> {
        let (world, node) = (&self.spot.world.clone(), self.spot.node);
        let mut touched = Touched::default();
        match self.gesture {
            Gesture::Click(_) if self.spot.is_chosen => {
                world.call::<Ignored>("stir", json!({})).await?;
                touched.note = Some("the fill before it has chosen it already".into());
            }
            Gesture::Click(click) => touched.note = self.click(click).await?,
            Gesture::Hover(_) => drop(self.page.point_at(&self.spot, Need::Hover, None).await?),
            Gesture::Press(press) => {
                if let Some(node) = node {
                    self.focus(node, false).await?;
                }
                touched.note = self.press(&Chord::parse(&press.key)?).await?;
            }
            Gesture::Scroll(scroll) => {
                let query = json!({ "id": node, "direction": scroll.direction, "pixels": scroll.pixels });
                let Scrolled { note, wheel } = world.call("scroll", query).await?;
                if let Some((at, by)) = wheel {
                    input::wheel(self.page, at, by).await?;
                }
                touched.note = Some(note);
            }
            Gesture::Fill(field) => touched = self.fill(field).await?,
            Gesture::Again(_) => drop(self.click(&Click::default()).await?),
            Gesture::Drag(drag) => self.drag(drag).await?,
            Gesture::Touch(touch) => self.touch(touch).await?,
            Gesture::Upload(upload) => self.upload(upload).await?,
            Gesture::DomEdit(edit) => {
                let mut query = json!(edit);
                query["id"] = json!(node);
                self.page.attempt::<()>(world, "editElement", query).await?;
            }
            Gesture::CssEdit(edit) => touched.note = Some(self.edit_rule(edit).await?),
        }
        if self.spot.uncovered {
            touched.note.get_or_insert_with(|| "the development server's overlay was hidden first".into());
        }
        Ok(Touched { element: self.spot.element, durable: self.spot.durable, ..touched })
    }

    /// Gives a remark if the key clicked another element than the one that has the focus.
    async fn press(&self, chord: &Chord) -> Result<Option<String>> {
        if chord.key.name != "Enter" {
            return input::press(self.page, chord).await.map(|()| None);
        }
        let world = self.page.focused_world(&self.spot.view).await?;
        let activated = self.page.attempt::<Option<Activated>>(&world, "activated", json!({}));
        let pressed = async {
            // Calls are answered in order, so the page is listening once this returns.
            world.call::<Ignored>("documentId", json!({})).await?;
            input::press(self.page, chord).await
        };
        let (mut activated, mut pressed) = (pin!(activated), pin!(pressed));
        let activated = tokio::select! {
            biased;
            activated = &mut activated => pressed.await.map(|()| activated.ok())?,
            done = &mut pressed => {
                done?;
                timeout(ACTIVATED_WITHIN, activated).await.ok().and_then(Result::ok)
            }
        };
        Ok(activated.flatten().map(|Activated { element, is_default }| {
            format!("it clicked {element}{}", if is_default { ", the form's default button" } else { "" })
        }))
    }

    /// Focuses the element, and selects all that it holds if it is about to be `replaced`.
    pub(crate) async fn focus(&self, node: NodeId, replaced: bool) -> Result<()> {
        let world = &self.spot.world;
        let began = Instant::now();
        while began.elapsed() < FOCUS_WITHIN {
            if world.call("focus", json!({ "id": node, "select": replaced })).await? {
                if world.session.id() != self.page.session.id() {
                    // The browser must hear of the new focus before it routes keys to another process.
                    world.call::<Ignored>("documentId", json!({})).await?;
                }
                return Ok(());
            }
            world.next_frame().await;
        }
        Err(self.page.refusal(world, &self.spot.element.clone().unwrap_or_default(), Obstacle::Unfocusable))
    }
}
