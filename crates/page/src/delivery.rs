//! Getting input to a page that may be paused for a moment, at a throw. The browser drops what comes meanwhile.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tapline_cdp::{Ignored, SessionId};
use tapline_model::{Point, Result};
use tokio::time::timeout;

use crate::Page;
use crate::world::World;

const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A page that never answers in this time is busy with the input, or is leaving because of it.
const ANSWER_WITHIN: Duration = Duration::from_millis(300);
const MOST_TRIES: usize = 4;

pub(crate) type Command = (&'static str, Value);

#[derive(Default)]
pub(crate) struct Pauses {
    begun: u64,
    paused: HashSet<SessionId>,
}

impl Pauses {
    pub(crate) fn begin(&mut self, session: &SessionId) {
        self.begun += 1;
        self.paused.insert(session.clone());
    }

    pub(crate) fn end(&mut self, session: &SessionId) {
        self.paused.remove(session);
    }
}

/// Inputs that are sent one after the other, since the handler of one may pause the page. The rest are sent when it is
/// dropped, so that a cancelled call leaves no key or button held down.
pub(crate) struct Queue<'a> {
    page: &'a Page,
    commands: VecDeque<Command>,
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        self.commands.drain(..).for_each(|(method, event)| self.page.session.send(method, event));
    }
}

impl Queue<'_> {
    pub(crate) async fn send_all(&mut self) -> Result<()> {
        self.send_through("").await
    }

    /// Stops after the first input of this type.
    pub(crate) async fn send_through(&mut self, last: &str) -> Result<()> {
        let page = self.page;
        page.running().await;
        while let Some((method, event)) = self.commands.pop_front() {
            for _ in 0..MOST_TRIES {
                let (pauses, sent) = (page.pauses.borrow().begun, Instant::now());
                page.session.call::<Ignored>(method, event.clone()).await?;
                page.hear_of_pauses().await;
                page.running().await;
                if page.pauses.borrow().begun == pauses || !page.has_missed(&event, sent).await {
                    break;
                }
            }
            if event["type"] == last {
                break;
            }
        }
        Ok(())
    }

    /// For the inputs that are left.
    pub(crate) fn move_pointer(&mut self, to: Point) {
        for (_, event) in self.commands.iter_mut().filter(|(_, event)| event["x"].is_number()) {
            (event["x"], event["y"]) = (json!(to.x), json!(to.y));
        }
    }
}

impl Page {
    pub(crate) fn queue(&self, commands: Vec<Command>) -> Queue<'_> {
        Queue { page: self, commands: commands.into() }
    }

    pub(crate) async fn dispatch(&self, commands: Vec<Command>) -> Result<()> {
        self.queue(commands).send_all().await
    }

    /// The answer to a dropped input can overtake the news of the pause, but this call's cannot. A page that has never
    /// paused is spared the round trip.
    async fn hear_of_pauses(&self) {
        if self.pauses.borrow().begun > 0 {
            let _ = timeout(ANSWER_WITHIN, self.session.call::<Ignored>("Runtime.getIsolateId", json!({}))).await;
        }
    }

    /// Returns once the page is not paused.
    pub async fn running(&self) {
        let mut pauses = self.pauses.subscribe();
        let _ = timeout(LONGEST_PAUSE, pauses.wait_for(|pauses| pauses.paused.is_empty())).await.map(drop);
    }

    /// Only if every document says so: to send it twice is the worse mistake.
    async fn has_missed(&self, event: &Value, sent: Instant) -> bool {
        let input = match event["type"].as_str() {
            Some("mouseMoved") => return true,
            Some("rawKeyDown") => "keyDown",
            Some(input @ ("mousePressed" | "mouseReleased" | "keyDown" | "keyUp")) => input,
            _ => return false,
        };
        let worlds: Vec<_> = self.frames.lock().worlds.values().cloned().collect();
        let ask = |world: &Arc<World>| world.call::<f64>("sinceInput", json!(input));
        let since_sent = || sent.elapsed().as_secs_f64() * 1000.0;
        // A slow answer cannot tell this input from one just before it, so the question is asked again.
        for _ in 0..MOST_TRIES {
            let asked = since_sent();
            let Ok(answers) = timeout(ANSWER_WITHIN, join_all(worlds.iter().map(ask).collect::<Vec<_>>())).await else {
                continue;
            };
            let latest = answers.into_iter().map(|since| since.unwrap_or(0.0)).reduce(f64::min).unwrap_or(0.0);
            if latest <= asked || latest > since_sent() {
                return latest > asked;
            }
        }
        false
    }
}
