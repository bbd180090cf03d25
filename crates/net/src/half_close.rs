//! Telling a client that has only finished sending from one that has given up. Both close their side of the connection,
//! and hyper drops the request of either, even before it has been looked at.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

/// A close that follows its request this soon was sent with it.
const AT_ONCE: Duration = Duration::from_millis(10);
/// Such a client may also have gone for good, so its answer may pause for only this long.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) struct HalfClose {
    last_read: Instant,
    grace: Option<Pin<Box<Sleep>>>,
}

impl HalfClose {
    pub fn new() -> Self {
        Self { last_read: Instant::now(), grace: None }
    }

    pub fn has_happened(&self) -> bool {
        self.grace.is_some()
    }

    pub fn read(&mut self) {
        self.last_read = Instant::now();
    }

    pub fn wrote(&mut self) {
        if let Some(grace) = &mut self.grace {
            grace.as_mut().reset(Instant::now() + GRACE);
        }
    }

    /// Ready once the end of the input may be told.
    pub fn poll_end(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.grace.is_none() && self.last_read.elapsed() < AT_ONCE {
            self.grace = Some(Box::pin(sleep(GRACE)));
        }
        self.grace.as_mut().map_or(Poll::Ready(()), |grace| grace.as_mut().poll(cx))
    }
}
