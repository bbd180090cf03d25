//! Dragging. The pointer moves in steps, a frame apart, since drag code waits for more than one move. If the page
//! starts an HTML5 drag, the browser hands it to us in place of the operating system, and we carry it on.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::{Drag, Point, Result};

use crate::Page;
use crate::aim::{Aimed, Need};

const STEPS: u32 = 10;
/// Past the distance within which a move still counts as a click.
const NUDGES: [f64; 3] = [2.0, 6.0, 12.0];
/// How long a drop zone gets to appear once the drag has begun.
const PATIENCE: Duration = Duration::from_secs(1);

const LONGEST_HOLD: Duration = Duration::from_millis(1100);

/// A pressed button. Dropping it lets go, so that a drag that fails or is cancelled leaves nothing held.
struct Grip<'a> {
    page: &'a Page,
    start: Point,
    at: Point,
    /// What an HTML5 drag carries.
    data: Option<Value>,
    released: bool,
}

impl Aimed<'_> {
    pub(crate) async fn drag(&self, drag: &Drag) -> Result<()> {
        let (page, main, start) = (self.page, self.spot.view.main(), self.spot.point);
        *page.dragged.lock() = None;
        let mut grip = Grip { page, start, at: start, data: None, released: false };
        page.session.call::<Ignored>("Input.setInterceptDrags", json!({ "enabled": true })).await?;
        grip.send(grip.mouse("mouseMoved", false)).await?;
        grip.send(grip.mouse("mousePressed", true)).await?;
        self.hold().await?;
        for nudge in NUDGES {
            grip.move_to(Point { x: (start.x - nudge).abs(), y: start.y }).await?;
            main.next_frame().await;
        }
        let offset = Point::of(drag.to_x, drag.to_y);
        let (from, to) = (grip.at, page.await_spot(drag.to.as_ref(), Need::Drop, offset, PATIENCE).await?.point);
        // The last place twice: some code looks at where the pointer was one move ago.
        for step in (1..=STEPS).chain([STEPS]) {
            grip.move_to(from.towards(to, f64::from(step) / f64::from(STEPS))).await?;
            main.next_frame().await;
        }
        grip.released = true;
        grip.send(if grip.data.is_some() { grip.carry("drop") } else { grip.mouse("mouseReleased", false) }).await
    }

    /// Stays still until the timers that the press has set are over, since a page may start a drag only after a hold.
    async fn hold(&self) -> Result<()> {
        let (world, pressed) = (&self.spot.world, Instant::now());
        while pressed.elapsed() < LONGEST_HOLD && world.call::<u32>("holdTimers", json!({})).await? > 0 {
            world.next_frame().await;
        }
        Ok(())
    }
}

impl Grip<'_> {
    async fn move_to(&mut self, to: Point) -> Result<()> {
        self.at = to;
        let begun = self.page.dragged.lock().take();
        if begun.is_some() {
            self.data = begun;
            self.send(self.carry("dragEnter")).await?;
        }
        self.send(if self.data.is_some() { self.carry("dragOver") } else { self.mouse("mouseMoved", true) }).await
    }

    fn mouse(&self, kind: &str, held: bool) -> (&'static str, Value) {
        let moves = kind == "mouseMoved";
        let event = json!({
            "type": kind, "x": self.at.x, "y": self.at.y, "button": if held || !moves { "left" } else { "none" },
            "buttons": u8::from(held), "clickCount": u8::from(!moves), "force": if held { 0.5 } else { 0.0 },
        });
        ("Input.dispatchMouseEvent", event)
    }

    fn carry(&self, kind: &str) -> (&'static str, Value) {
        ("Input.dispatchDragEvent", json!({ "type": kind, "x": self.at.x, "y": self.at.y, "data": self.data }))
    }

    async fn send(&self, (method, event): (&'static str, Value)) -> Result<()> {
        self.page.session.call::<Ignored>(method, event).await?;
        Ok(())
    }
}

impl Drop for Grip<'_> {
    fn drop(&mut self) {
        let session = &self.page.session;
        if !self.released {
            self.at = self.start;
            let events = match self.data {
                Some(_) => vec![self.carry("dragCancel")],
                None => vec![self.mouse("mouseMoved", true), self.mouse("mouseReleased", false)],
            };
            events.into_iter().for_each(|(method, event)| session.send(method, event));
        }
        session.send("Input.setInterceptDrags", json!({ "enabled": false }));
    }
}
