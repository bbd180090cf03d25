//! Getting ready to act: one loop that waits until the target can take the input, and names the obstacle if it never
//! can. Aiming sends no input, so the caller can start watching in between.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tapline_model::{
    Click, Code, CssEdit, DomEdit, Drag, Element, Error, Field, Point, Press, Result, Scroll, Target, TargetStep,
    Touch, Upload,
};
use tokio::time::Instant;

use crate::fill::Method;
use crate::keys::Chord;
use crate::line::Line;
use crate::obstacle::Obstacle;
use crate::resolve::{Found, care_for};
use crate::survey::View;
use crate::world::{FRAME, NodeId, World};
use crate::{Page, despite_navigation};

/// How long something may keep moving before it is clicked where it is.
const MOVING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub enum Gesture<'a> {
    Click(&'a Click),
    Hover(&'a Target),
    Scroll(&'a Scroll),
    Press(&'a Press),
    Fill(&'a Field),
    /// One of a series of plain clicks.
    Again(&'a Target),
    Drag(&'a Drag),
    Touch(&'a Touch),
    Upload(&'a Upload),
    DomEdit(&'a DomEdit),
    CssEdit(&'a CssEdit),
}

/// A gesture whose target is ready for it.
pub struct Aimed<'a> {
    pub(crate) page: &'a Page,
    pub(crate) gesture: Gesture<'a>,
    pub(crate) spot: Spot,
}

/// Where a gesture lands.
pub(crate) struct Spot {
    pub view: View,
    pub world: Arc<World>,
    pub node: Option<NodeId>,
    pub element: Option<Element>,
    pub durable: Option<Target>,
    /// In the tab's viewport.
    pub point: Point,
    /// How to fill it.
    pub method: Option<Method>,
    /// A development server's overlay lay over it, and was hidden.
    pub uncovered: bool,
    /// It is an option that has gone from view because a fill has just chosen it.
    pub is_chosen: bool,
}

impl Spot {
    /// With no node to act on.
    pub(crate) fn in_world(view: &View, world: &Arc<World>, element: Option<Element>) -> Self {
        let (view, world, point) = (view.clone(), world.clone(), Point::default());
        Self {
            view,
            world,
            node: None,
            element,
            durable: None,
            point,
            method: None,
            uncovered: false,
            is_chosen: false,
        }
    }
}

/// What the input needs of its target.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Need {
    Click,
    Hover,
    Fill,
    Focus,
    Sight,
    /// It only has to be in the page.
    Presence,
    /// A drag ends on it.
    Drop,
}

#[derive(Deserialize)]
struct Approach {
    /// The control itself, when the target was its label or wrapper.
    line: Line,
    #[serde(flatten)]
    reach: Reach,
    method: Option<Method>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reach {
    point: Point,
    obstacle: Option<Obstacle>,
    scrolled: bool,
    moving: bool,
    uncovered: bool,
}

impl Page {
    /// Resolves the target, waits up to `patience` until it can be acted on, scrolls to it and hit-tests it.
    pub async fn aim<'a>(&'a self, gesture: Gesture<'a>, patience: Duration) -> Result<Aimed<'a>> {
        let (target, need, offset) = match gesture {
            Gesture::Click(Click { target: None, point: None, .. }) => {
                return Err(Error::invalid("a click needs a target or a point").hint(r#"such as button "Save""#));
            }
            Gesture::Scroll(Scroll { target: None, direction: None, .. }) => {
                return Err(Error::invalid("a scroll needs a direction or a target").hint("such as direction down"));
            }
            Gesture::Click(click) => (click.target.as_ref(), Need::Click, click.point),
            Gesture::Hover(target) => (Some(target), Need::Hover, None),
            Gesture::Scroll(scroll) => (scroll.target.as_ref(), Need::Sight, None),
            Gesture::Press(press) => (Chord::parse(&press.key).map(|_| press.target.as_ref())?, Need::Focus, None),
            Gesture::Fill(field) => (field.target.as_ref(), Need::Fill, None),
            Gesture::Again(target) => (Some(target), Need::Click, None),
            Gesture::Drag(drag) => (drag.target.as_ref(), Need::Hover, Point::of(drag.x, drag.y)),
            Gesture::Touch(touch) => (touch.target.as_ref(), Need::Click, Point::of(touch.x, touch.y)),
            Gesture::DomEdit(edit) => (Some(&edit.target), Need::Presence, None),
            Gesture::CssEdit(edit) => (edit.target.as_ref(), Need::Presence, None),
            Gesture::Upload(upload) => {
                return Ok(Aimed { page: self, gesture, spot: self.upload_spot(upload, patience).await? });
            }
        };
        let aimed = Aimed { page: self, gesture, spot: self.await_spot(target, need, offset, patience).await? };
        if let Gesture::Fill(field) = gesture {
            aimed.vet(field, patience).await?;
        }
        Ok(aimed)
    }

    pub(crate) async fn await_spot(
        &self,
        target: Option<&Target>,
        need: Need,
        offset: Option<Point>,
        patience: Duration,
    ) -> Result<Spot> {
        let start = Instant::now();
        loop {
            let (last, waited) = (start.elapsed() >= patience, start.elapsed());
            let attempt = despite_navigation(|| async {
                let view = self.survey(care_for(target)).await?;
                let found = match target {
                    None if need == Need::Fill => {
                        let found = focused(&view).await?.ok_or_else(nothing_focused)?;
                        if let Some(spot) = self.key_taker(&view, found).await? {
                            return Ok(Some(spot));
                        }
                        found
                    }
                    None => return self.untargeted(&view, need, offset).await.map(Some),
                    Some(target) => match self.matches(&view, target).await?[..] {
                        [] if last => return Err(self.not_found(&view, target).await),
                        [] if need == Need::Click => return just_chosen(&view, target).await,
                        [] => return Ok(None),
                        [found] => found,
                        ref several => return Err(self.ambiguous(&view, target, several).await),
                    },
                };
                let mut spot = self.approach(&view, found, need, offset, last).await?;
                if let (Some(Spot { node: Some(node), element: Some(element), durable, .. }), Some(given)) =
                    (&mut spot, target)
                {
                    *durable = self.rename(&view, Found { node: *node, ..found }, given, element).await;
                }
                Ok(spot)
            });
            match attempt.await? {
                Some(spot) => return Ok(spot),
                None => tokio::time::sleep((waited / 4).clamp(FRAME, 6 * FRAME)).await,
            }
        }
    }

    /// The spot, or `None` for an obstacle that may pass, unless this is the `last` try.
    pub(crate) async fn approach(
        &self,
        view: &View,
        found: Found,
        need: Need,
        offset: Option<Point>,
        last: bool,
    ) -> Result<Option<Spot>> {
        let world = &view.frames[found.frame].world;
        let (start, mut centre, mut scrolls) = (Instant::now(), false, 0);
        let mut uncovered = false;
        loop {
            let query = json!({ "id": found.node, "need": need, "offset": offset, "centre": centre });
            let Approach { line, mut reach, method } = world.call("approach", query).await?;
            uncovered |= reach.uncovered;
            let mut obstructed_in = world;
            let mut frame = &view.frames[found.frame];
            while let Some((parent, owner)) = &frame.owner
                && reach.obstacle.is_none()
                && !matches!(need, Need::Focus | Need::Sight | Need::Presence)
            {
                let outer: Reach = parent.call("throughFrame", json!({ "id": owner, "point": reach.point })).await?;
                reach = Reach { scrolled: reach.scrolled, moving: reach.moving || outer.moving, ..outer };
                obstructed_in = parent;
                frame = &view.frames[view.index_of(parent).unwrap_or(0)];
            }
            let blocked_outside = reach.obstacle.is_some() && !Arc::ptr_eq(obstructed_in, world);
            let centring = blocked_outside && !centre && scrolls == 0;
            if centring || (reach.scrolled && scrolls < 3) || (reach.moving && start.elapsed() < MOVING) {
                (centre, scrolls) = (centring, scrolls + u32::from(reach.scrolled));
                // The browser routes input to other processes by what it last drew, which is a frame behind.
                for _ in 0..if view.frames.len() > 1 && reach.scrolled { 3 } else { 1 } {
                    view.main().next_frame().await;
                }
                continue;
            }
            let element = self.show(world, &line).element;
            return match reach.obstacle {
                None => {
                    let spot = Spot::in_world(view, world, Some(element));
                    Ok(Some(Spot { node: Some(line.id), point: reach.point, method, uncovered, ..spot }))
                }
                Some(obstacle) if last || obstacle.is_lasting() => Err(self.refusal(obstructed_in, &element, obstacle)),
                Some(_) => Ok(None),
            };
        }
    }

    /// A point in the viewport, the focused element, or the page as a whole.
    async fn untargeted(&self, view: &View, need: Need, point: Option<Point>) -> Result<Spot> {
        #[derive(Deserialize)]
        struct AtPoint {
            id: Option<NodeId>,
            width: u32,
            height: u32,
        }
        let found = match point {
            Some(point) => {
                let AtPoint { id, width, height } = view.main().call("atPoint", json!(point)).await?;
                let outside = || {
                    Error::invalid(format!(
                        "the point {}, {} is outside the {width}×{height} viewport",
                        point.x, point.y
                    ))
                    .hint("scroll first, or give a target")
                };
                Some(Found { frame: 0, node: id.ok_or_else(outside)? })
            }
            None if need == Need::Focus => focused(view).await?,
            None => None,
        };
        let element = match found {
            Some(found) => Some(self.line_of(view, found, false).await?.element),
            None => None,
        };
        Ok(Spot { point: point.unwrap_or_default(), ..Spot::in_world(view, view.main(), element) })
    }

    /// For text with no target, where what has the focus is no control.
    async fn key_taker(&self, view: &View, found: Found) -> Result<Option<Spot>> {
        let world = &view.frames[found.frame].world;
        if !world.call::<bool>("takesOnlyKeys", json!(found.node)).await? {
            return Ok(None);
        }
        let spot = Spot::in_world(view, world, Some(self.line_of(view, found, false).await?.element));
        Ok(Some(Spot { node: Some(found.node), method: Some(Method::Keys), ..spot }))
    }

    /// The document that keys go to.
    pub(crate) async fn focused_world(&self, view: &View) -> Result<Arc<World>> {
        Ok(view.frames[focused(view).await?.map_or(0, |found| found.frame)].world.clone())
    }
}

/// A caller that has typed an option's label cannot know that its click is not needed.
async fn just_chosen(view: &View, target: &Target) -> Result<Option<Spot>> {
    let [.., TargetStep::Role { role, name: Some(name) }] = target.steps() else { return Ok(None) };
    let answers = view.ask::<bool>("hasJustChosen", |_| (role == "option").then(|| json!(name))).await?;
    Ok(answers.into_iter().find(|(_, has_chosen)| *has_chosen).map(|(frame, _)| {
        let element = Element { role: role.clone(), name: name.clone(), ..Element::default() };
        Spot { is_chosen: true, ..Spot::in_world(view, &view.frames[frame].world, Some(element)) }
    }))
}

fn nothing_focused() -> Error {
    Error::new(Code::NotFound, "no control has the focus").hint("give a target, or click the field first")
}

async fn focused(view: &View) -> Result<Option<Found>> {
    let mut frame = 0;
    loop {
        let Some(node) = view.frames[frame].world.call("focused", json!({})).await? else { return Ok(None) };
        match view.held_by(frame, node) {
            Some(held) => frame = held,
            None => return Ok(Some(Found { frame, node })),
        }
    }
}
