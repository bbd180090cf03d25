//! What a timeline hands to the writer.

use tapline_model::{Entry, Event, Seq};

use crate::Retention;
use crate::secrets::Secret;

/// The weight of an item that holds no event.
pub(crate) const SMALL_ITEM: usize = 64;

pub(crate) enum Item {
    /// A new event, or a later state of one. Bodies left empty keep what was stored.
    Event(Event),
    /// Removes the event at this place.
    Forget(Seq),
    Secret(Secret),
    /// The events that follow are stored under these limits.
    Retention(Retention),
    /// Nothing but the ledger's counters.
    Counters,
}

impl Item {
    /// Roughly the memory it holds while it waits.
    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Event(event) => weight(event),
            _ => SMALL_ITEM,
        }
    }
}

pub(crate) fn weight(event: &Event) -> usize {
    let (sent, received) = bodies(event);
    let text = match &event.entry {
        Entry::Message(message) => message.data.len(),
        Entry::Console(entry) => entry.text.len(),
        Entry::Statement(statement) => statement.text.len(),
        _ => 0,
    };
    1024 + text + sent.map_or(0, <[u8]>::len) + received.map_or(0, <[u8]>::len)
}

/// The request's body and the response's, unless they are empty.
pub(crate) fn bodies(event: &Event) -> (Option<&[u8]>, Option<&[u8]>) {
    let Some(exchange) = event.exchange() else { return (None, None) };
    let [sent, received] = [Some(&exchange.request_body), exchange.response_body()]
        .map(|body| body.map(|body| &body.bytes[..]).filter(|bytes| !bytes.is_empty()));
    (sent, received)
}

/// The number of the event's id; for a message, of its request's.
pub(crate) fn number(event: &Event) -> Option<u64> {
    match &event.entry {
        Entry::Action(action) => Some(action.id.0),
        Entry::Request(exchange) => Some(exchange.id.0),
        Entry::Message(message) => Some(message.request.0),
        Entry::Console(entry) => Some(entry.id.0),
        Entry::Statement(statement) => Some(statement.id.0),
        _ => None,
    }
}
