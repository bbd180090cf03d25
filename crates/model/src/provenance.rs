//! Where an event came from, and which other event led to it.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Entry, Event, EventId, Exchange, Millis, RequestId, Seq, Source, TabId};

/// Where an event was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventOrigin {
    /// In a browser: in the event's `tab`, or else in a worker.
    Tab,
    /// On a connection of tapline's own: a proxy's, a mock server's or a replay's.
    Listener,
    /// In a program under `exec`.
    Process,
    /// In a file.
    Import,
    /// tapline says it of the whole timeline.
    Tapline,
}

/// The event that another is shown under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventCause {
    /// It carries that event's trace, or its process was serving that request.
    Trace(EventId),
    /// That event was under way when it began, which proves no connection.
    During(EventId),
}

impl EventCause {
    /// The request that a trace proves to be the cause.
    pub fn traced_request(self) -> Option<RequestId> {
        if let Self::Trace(EventId::Request(id)) = self { Some(id) } else { None }
    }

    /// The request that only coincides.
    pub fn coinciding_request(self) -> Option<RequestId> {
        if let Self::During(EventId::Request(id)) = self { Some(id) } else { None }
    }
}

impl Event {
    /// With the origin and the cause that the entry tells. A message tells neither, and is taken for a browser's.
    pub fn new(seq: Seq, at: Millis, tab: Option<TabId>, entry: Entry) -> Self {
        let (origin, cause) = match &entry {
            Entry::Request(exchange) => (exchange.source.into(), exchange.cause()),
            Entry::Gap(_) if tab.is_none() => (EventOrigin::Tapline, None),
            entry if entry.process().is_some() => (EventOrigin::Process, None),
            _ => (EventOrigin::Tab, None),
        };
        Self { seq, at, tab, origin, cause, entry }
    }

    /// The request that it is shown under, whether that is its proven cause or not.
    pub fn parent(&self) -> Option<RequestId> {
        self.cause.and_then(|cause| cause.traced_request().or(cause.coinciding_request()))
    }
}

impl From<Source> for EventOrigin {
    fn from(source: Source) -> Self {
        match source {
            Source::Tab => Self::Tab,
            Source::Proxy | Source::Server | Source::Replay => Self::Listener,
            Source::Har => Self::Import,
            Source::Process => Self::Process,
        }
    }
}

/// A request carries its cause from state to state, and has it in its JSON as `caused_by` or `during`.
impl Exchange {
    pub fn cause(&self) -> Option<EventCause> {
        match (self.caused_by, self.during) {
            (Some(id), _) => Some(EventCause::Trace(EventId::Request(id))),
            (None, Some(id)) => Some(EventCause::During(EventId::Request(id))),
            (None, None) => None,
        }
    }

    pub fn set_cause(&mut self, cause: Option<EventCause>) {
        self.caused_by = cause.and_then(EventCause::traced_request);
        self.during = cause.and_then(EventCause::coinciding_request);
    }
}

/// An event of format version 1 has no origin and no cause of its own.
#[derive(Deserialize)]
struct StoredEvent {
    seq: Seq,
    at: Millis,
    tab: Option<TabId>,
    origin: Option<EventOrigin>,
    cause: Option<EventCause>,
    #[serde(flatten)]
    entry: Entry,
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredEvent { seq, at, tab, origin, cause, entry } = StoredEvent::deserialize(deserializer)?;
        let told = Self::new(seq, at, tab, entry);
        let origin = match (origin, &told.entry) {
            (Some(origin), _) => origin,
            // Few are a worker's or an import's, and only the request would tell.
            (None, Entry::Message(_)) if tab.is_none() => EventOrigin::Listener,
            (None, _) => told.origin,
        };
        Ok(Self { origin, cause: cause.or(told.cause), ..told })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const R1: EventId = EventId::Request(RequestId(1));

    fn read(request: &Value) -> Event {
        serde_json::from_value(json!({ "seq": 2, "at": 0, "request": request })).unwrap()
    }

    #[test]
    fn a_request_of_format_version_1_gains_its_origin_and_cause() {
        for (request, origin, cause) in [
            (json!({ "source": "tab" }), EventOrigin::Tab, None),
            (json!({ "source": "har" }), EventOrigin::Import, None),
            (json!({ "source": "proxy", "caused_by": "r1" }), EventOrigin::Listener, Some(EventCause::Trace(R1))),
            (json!({ "source": "server", "during": "r1" }), EventOrigin::Listener, Some(EventCause::During(R1))),
        ] {
            let event = read(&request);
            assert_eq!((event.origin, event.cause), (origin, cause));
        }
    }

    #[test]
    fn a_coincidence_is_never_written_as_a_proven_cause() {
        let written = json!(read(&json!({ "source": "proxy", "during": "r1" })));
        assert_eq!((&written["origin"], &written["cause"]), (&json!("listener"), &json!({ "during": "r1" })));
        assert_eq!((&written["request"]["during"], &written["request"]["caused_by"]), (&json!("r1"), &Value::Null));
    }

    #[test]
    fn any_event_keeps_an_origin_and_a_cause_that_its_entry_does_not_tell() {
        let plain = Event::new(2, 0, None, Entry::Navigation(crate::Navigation::default()));
        let event = Event { origin: EventOrigin::Import, cause: Some(EventCause::Trace(R1)), ..plain };
        assert_eq!(serde_json::from_value::<Event>(json!(event)).unwrap(), event);
    }
}
