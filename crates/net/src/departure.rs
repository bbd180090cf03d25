//! Noticing that an HTTP/1 client has left while its request is being answered.
//!
//! A client that has only finished sending closes its side of the connection just as one that has given up does. The
//! two differ only when they are sent something: the one that has gone answers with a reset. So the end of the input
//! is never taken for leaving. If the answer is slow to come, its first byte, which is always `H`, is sent ahead.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

use crate::connection::PATIENCE;
use crate::wire::{Input, Transport, Wire};

/// How often a connection whose input has ended is checked for a reset, which no longer wakes a reader.
const CHECK_EVERY: Duration = Duration::from_millis(20);
/// Once an answer has begun nothing can be sent ahead, so only its next piece can tell. It may pause for this long.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// How far the current request has come.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// The handler must have all of the request first, even from a client that has left.
    Receiving,
    Waiting,
    Answering,
}

#[derive(Default)]
pub(crate) struct Departure {
    /// Set once the client's input has ended.
    closed: Option<Closed>,
}

struct Closed {
    is_reset: bool,
    /// When the input ended, or the answer last went on after that.
    quiet_since: Instant,
    written: u64,
    next_check: Pin<Box<Sleep>>,
}

impl Departure {
    /// Ready once the client has left.
    pub fn poll(&mut self, cx: &mut Context<'_>, wire: &mut Wire, stage: Stage) -> Poll<()> {
        let closed = match &mut self.closed {
            Some(closed) => closed,
            None => {
                let is_reset = ready!(wire.poll_input_end(cx)) == Input::Broken;
                let next_check = Box::pin(sleep(CHECK_EVERY));
                self.closed.insert(Closed {
                    is_reset,
                    quiet_since: Instant::now(),
                    written: wire.written(),
                    next_check,
                })
            }
        };
        loop {
            if closed.is_reset && stage != Stage::Receiving {
                return Poll::Ready(());
            }
            ready!(closed.next_check.as_mut().poll(cx));
            let now = Instant::now();
            closed.next_check.as_mut().reset(now + CHECK_EVERY);
            if stage == Stage::Waiting {
                closed.is_reset |= wire.send_first_byte_ahead(cx).is_err();
            }
            closed.is_reset |= !matches!(wire.socket().take_error(), Ok(None));
            if closed.written != wire.written() {
                closed.written = wire.written();
                closed.quiet_since = now;
            }
            let limit = if stage == Stage::Answering { LONGEST_PAUSE } else { PATIENCE };
            if now - closed.quiet_since > limit {
                return Poll::Ready(());
            }
        }
    }
}
