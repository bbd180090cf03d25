//! Carrying out a gesture that has been aimed.

use std::pin::pin;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::{Click, Element, Point, Result, Touched};
use tokio::time::timeout;

use crate::aim::{Aimed, Gesture, Need, Spot};
use crate::keys::Chord;
use crate::obstacle::Obstacle;
use crate::resolve::Found;
use crate::world::NodeId;
use crate::{Page, input};

/// How often the pointer follows a target that moves as it arrives.
const CHASES: usize = 3;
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

    pub async fn perform(self) -> Result<Touched> {
        let Spot { world, node, .. } = &self.spot;
        let mut touched = Touched::default();
        match self.gesture {
            Gesture::Click(click) => touched.note = self.page.click(&self.spot, click).await?,
            Gesture::Hover(_) => drop(self.page.point_at(&self.spot, Need::Hover, None).await?),
            Gesture::Press(press) => {
                if let Some(node) = node {
                    self.focus(*node, false).await?;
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
            Gesture::Again(_) => drop(self.page.click(&self.spot, &Click::default()).await?),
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
        if world.call("focus", json!({ "id": node, "select": replaced })).await? {
            if world.session.id() != self.page.session.id() {
                // The browser must hear of the new focus before it routes keys to another process.
                world.call::<Ignored>("documentId", json!({})).await?;
            }
            return Ok(());
        }
        Err(self.page.refusal(world, &self.spot.element.clone().unwrap_or_default(), Obstacle::Unfocusable))
    }
}

impl Page {
    /// Returns a remark if the click may have reached something else.
    pub(crate) async fn click(&self, spot: &Spot, click: &Click) -> Result<Option<String>> {
        let (point, sure) = self.point_at(spot, Need::Click, click.point).await?;
        input::click(self, point, click).await?;
        Ok((!sure).then(|| "it was covered or replaced as the pointer arrived; the click went to its place".into()))
    }

    /// Moves the pointer to the spot, and says where it ended and whether the target is still there. The move itself
    /// can shift the layout, as when it closes a menu that was open on hover.
    async fn point_at(&self, spot: &Spot, need: Need, offset: Option<Point>) -> Result<(Point, bool)> {
        let mut point = spot.point;
        for _ in 0..CHASES {
            input::hover(self, point).await?;
            let (Some(node), Some(frame)) = (spot.node, spot.view.index_of(&spot.world)) else { break };
            match self.approach(&spot.view, Found { frame, node }, need, offset, false).await? {
                Some(now) if (now.point.x - point.x).hypot(now.point.y - point.y) < 1.0 => break,
                Some(now) => point = now.point,
                None => return Ok((point, false)),
            }
        }
        Ok((point, true))
    }
}
