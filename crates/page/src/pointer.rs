//! Bringing the pointer to a target and clicking it. The page confirms which element gets the press and the click, and
//! stops any that would reach another.

use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::{Button, Click, Code, Error, Point, Result};
use tokio::time::{Instant, timeout};

use crate::aim::{Aimed, Need, Spot};
use crate::resolve::Found;
use crate::world::World;
use crate::{Page, input};

/// How often the pointer follows a target that moves as it arrives.
const CHASES: usize = 3;
/// For a target that was in reach, and is not once the pointer is there.
const PATIENCE: Duration = Duration::from_secs(2);
/// A page that has stopped an input has nothing to do. One that is silent for this long is leaving because of it.
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

pub(crate) enum Landing {
    /// With a remark, if there is more to know.
    Landed(Option<String>),
    /// The page has heard of no press.
    Missed,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Guarded {
    state: Option<State>,
    /// How far the element has moved since it was pressed.
    shift: Option<Point>,
    is_lost: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Missed,
    Pressed,
    Stopped,
    Clicked,
    Gone,
}

/// Every document of the page knows where the press belongs, until this is dropped.
struct Guard<'a>(&'a Spot);

impl<'a> Guard<'a> {
    fn start(spot: &'a Spot) -> Self {
        let Some(node) = spot.node else { return Self(spot) };
        // A press on a frame's element is one in that frame.
        let held = spot.view.index_of(&spot.world).and_then(|own| spot.view.held_by(own, node));
        for frame in &spot.view.frames {
            let is_own = frame.world.document == spot.world.document;
            if is_own || held.is_none_or(|held| !frame.path.starts_with(&spot.view.frames[held].path)) {
                drop(frame.world.call::<Ignored>("expectPress", json!(is_own.then_some(node))));
            }
        }
        Self(spot)
    }

    async fn ask(&self, name: &str) -> Guarded {
        let ask = async |world: &World| {
            timeout(ANSWER_WITHIN, world.call::<Guarded>(name, json!({}))).await.ok().and_then(Result::ok)
        };
        let Some(own) = (if self.0.node.is_some() { ask(&self.0.world).await } else { None }) else {
            return Guarded::default();
        };
        if own.state.is_some() || name != "afterPress" {
            return own;
        }
        let others = join_all(self.0.view.frames.iter().map(|frame| ask(&frame.world)).collect::<Vec<_>>()).await;
        others.into_iter().flatten().find(|other| other.state == Some(State::Missed)).unwrap_or(own)
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        for frame in self.0.view.frames.iter().filter(|_| self.0.node.is_some()) {
            drop(frame.world.call::<Ignored>("afterRelease", json!({})));
        }
    }
}

impl Aimed<'_> {
    /// Aims again for as long as the press misses. Gives a remark, if there is one.
    pub(crate) async fn click(&mut self, click: &Click) -> Result<Option<String>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Landing::Landed(remark) = self.page.click(&self.spot, click).await? {
                return Ok(remark);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            let spot = self.page.aim(self.gesture, left).await?.spot;
            if left.is_zero() {
                let element = spot.element.unwrap_or_default();
                let message =
                    format!("{element} moved or changed each time that it was to be pressed; nothing was clicked");
                return Err(Error::new(Code::NotActionable, message).hint("wait until the page is at rest"));
            }
            self.spot = Spot { uncovered: spot.uncovered || self.spot.uncovered, ..spot };
        }
    }
}

impl Page {
    pub(crate) async fn click(&self, spot: &Spot, click: &Click) -> Result<Landing> {
        let guard = Guard::start(spot);
        let point = match self.point_at(spot, Need::Click, click.point).await {
            Ok(Some(point)) => point,
            Err(error) if error.code != Code::Browser => return Err(error),
            // The target has gone, or its document has.
            Ok(None) | Err(_) => return Ok(Landing::Missed),
        };
        let mut inputs = self.queue(input::click(point, click));
        inputs.send_through("mousePressed").await?;
        let pressed = guard.ask("afterPress").await;
        if let Some(by) = pressed.shift {
            // The press has shifted the layout, as when a field that it left shows a hint.
            inputs.move_pointer(Point { x: point.x + by.x, y: point.y + by.y });
        }
        inputs.send_all().await?;
        if pressed.state == Some(State::Missed) {
            return Ok(Landing::Missed);
        }
        let Guarded { state, is_lost, .. } = guard.ask("afterRelease").await;
        if state == Some(State::Stopped) || (is_lost && click.button == Button::Left) {
            let element = spot.element.clone().unwrap_or_default();
            let message =
                format!("{element} moved or changed between the press and the release, so nothing got a click");
            return Err(Error::new(Code::NotActionable, message).hint("click it again"));
        }
        let remark = "it left the page when it was pressed, before the release";
        Ok(Landing::Landed((state == Some(State::Gone)).then(|| remark.into())))
    }

    /// Moves the pointer to the spot, and says where it ended unless the target is no longer there. The move itself can
    /// shift the layout, as when it closes a menu that was open on hover.
    pub(crate) async fn point_at(&self, spot: &Spot, need: Need, offset: Option<Point>) -> Result<Option<Point>> {
        let mut point = spot.point;
        for _ in 0..CHASES {
            input::hover(self, point).await?;
            let (Some(node), Some(frame)) = (spot.node, spot.view.index_of(&spot.world)) else { break };
            match self.approach(&spot.view, Found { frame, node }, need, offset, false).await? {
                Some(now) if (now.point.x - point.x).hypot(now.point.y - point.y) < 1.0 => break,
                Some(now) => point = now.point,
                None => return Ok(None),
            }
        }
        Ok(Some(point))
    }
}
