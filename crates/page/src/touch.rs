//! Fingers on the screen, as trusted touch events.

use std::time::Duration;

use serde_json::{Value, json};
use tapline_cdp::{Ignored, Session};
use tapline_model::{Direction, Point, Result, Stroke, Touch};

use crate::aim::Aimed;

const STEPS: u32 = 10;
/// How far each finger of a pinch is from its middle, when they are closest.
const NARROWEST: f64 = 20.0;

/// Dropping it before the fingers are lifted cancels the touch.
struct Fingers<'a> {
    session: &'a Session,
    down: bool,
}

impl Aimed<'_> {
    pub(crate) async fn touch(&self, touch: &Touch) -> Result<()> {
        let at = self.spot.point;
        let beside = |x: f64, y: f64| Point { x: at.x + x, y: at.y + y };
        let paths = match touch.gesture {
            Stroke::Tap | Stroke::LongPress => vec![(at, at)],
            Stroke::Swipe => {
                let far = f64::from(touch.pixels.unwrap_or(200));
                let end = match touch.direction {
                    Some(Direction::Left) => beside(-far, 0.0),
                    Some(Direction::Right) => beside(far, 0.0),
                    Some(Direction::Down) => beside(0.0, far),
                    _ => beside(0.0, -far),
                };
                vec![(at, Point::of(touch.to_x, touch.to_y).unwrap_or(end))]
            }
            Stroke::Pinch => {
                let scale = touch.scale.unwrap_or(2.0);
                let first = NARROWEST / scale.min(1.0);
                [-first, first].map(|x| (beside(x, 0.0), beside(x * scale, 0.0))).into()
            }
        };
        let points = |share: f64| {
            let each = paths.iter().map(|(from, to)| from.towards(*to, share)).enumerate();
            each.map(|(id, Point { x, y })| json!({ "id": id, "x": x, "y": y })).collect()
        };
        let mut fingers = Fingers { session: &self.page.session, down: true };
        fingers.send("touchStart", points(0.0)).await?;
        match touch.gesture {
            Stroke::Tap => {}
            Stroke::LongPress => tokio::time::sleep(Duration::from_millis(touch.hold_ms.unwrap_or(800))).await,
            Stroke::Swipe | Stroke::Pinch => {
                for step in 1..=STEPS {
                    fingers.send("touchMove", points(f64::from(step) / f64::from(STEPS))).await?;
                    self.spot.view.main().next_frame().await;
                }
            }
        }
        fingers.down = false;
        fingers.send("touchEnd", json!([])).await
    }
}

impl Fingers<'_> {
    async fn send(&self, kind: &str, points: Value) -> Result<()> {
        self.session
            .call::<Ignored>("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": points }))
            .await?;
        Ok(())
    }
}

impl Drop for Fingers<'_> {
    fn drop(&mut self) {
        if self.down {
            self.session.send("Input.dispatchTouchEvent", json!({ "type": "touchCancel", "touchPoints": [] }));
        }
    }
}
