//! Giving a proxied request the line that made it. The proxy and the preload each tell their half, in either order.

use std::collections::{HashMap, VecDeque};

use tapline_model::{CallKey, EventCause, Exchange, Frame, Initiator, Seq};

const KEPT: usize = 4096;

#[derive(Default)]
pub(crate) struct Calls {
    halves: HashMap<CallKey, Half>,
    /// Some halves never find their other.
    order: VecDeque<CallKey>,
}

enum Half {
    Told(Caller),
    /// The latest state, without its bodies.
    Seen(Seq, Box<Exchange>),
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub stack: Vec<Frame>,
    /// `None` if the preload knows of no request. `Some(None)` is one that has no row.
    pub cause: Option<Option<EventCause>>,
}

impl Caller {
    fn mark(&self, exchange: &mut Exchange) {
        exchange.initiator = Some(Initiator { kind: "script".into(), stack: self.stack.clone() });
        match self.cause {
            Some(cause @ Some(EventCause::Trace(_))) => exchange.set_cause(cause),
            Some(cause) if exchange.caused_by.is_none() => exchange.set_cause(cause),
            _ => {}
        }
    }
}

impl Calls {
    /// For each state of a request, before it is recorded. `seq` is its place, if it has one yet.
    pub(crate) fn see(&mut self, exchange: &mut Exchange, seq: Option<Seq>) {
        let Some(key) = exchange.call.clone() else { return };
        if exchange.passed_on {
            self.halves.remove(&key);
            return;
        }
        match (self.halves.get(&key), seq) {
            (Some(Half::Told(caller)), _) => caller.mark(exchange),
            (_, Some(seq)) => {
                let mut state = exchange.clone();
                state.bodies_mut().for_each(|body| body.bytes = Default::default());
                self.keep(key, Half::Seen(seq, state.into()));
            }
            (_, None) => {}
        }
    }

    /// Gives the request to record again, if it has been recorded.
    pub(crate) fn tell(&mut self, key: CallKey, caller: Caller) -> Option<(Seq, Exchange)> {
        let Some(Half::Seen(seq, mut exchange)) = self.keep(key, Half::Told(caller.clone())) else { return None };
        caller.mark(&mut exchange);
        Some((seq, *exchange))
    }

    fn keep(&mut self, key: CallKey, half: Half) -> Option<Half> {
        let other = self.halves.insert(key.clone(), half);
        if other.is_none() {
            self.order.push_back(key);
        }
        if self.order.len() > KEPT
            && let Some(oldest) = self.order.pop_front()
        {
            self.halves.remove(&oldest);
        }
        other
    }
}
