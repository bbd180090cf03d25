//! Reading a stretch of a timeline.

use std::fmt::Write;
use std::ops::RangeInclusive;

use rusqlite::{Connection, Row};
use tapline_model::{Entry, Event, EventId, Kind, Seq, Sieve, TabId};

use crate::database::from_json;
use crate::timeline::Ledger;
use crate::traffic::{LAST_SEQ, key};

/// How many matches past the limit are counted, and how many events a rough count reads, so that a listing's cost does
/// not grow with the timeline.
const COUNT_LIMIT: usize = 10_000;

type Predicate = Box<dyn Fn(&Event) -> bool + Send>;

#[derive(Default)]
pub struct Query {
    /// Only events with a later sequence number.
    pub after: Seq,
    /// Only events up to and including this one.
    pub until: Option<Seq>,
    pub kind: Option<Kind>,
    /// The number of the event's id; for messages, of their request's.
    pub number: Option<u64>,
    /// Only this tab's events, and those that belong to no tab.
    pub tab: Option<TabId>,
    pub keep: Option<Predicate>,
    /// Passes over stretches that `keep` would find nothing in.
    pub sieve: Option<Sieve>,
    pub bodies: bool,
    pub limit: Option<usize>,
    /// Under a limit, keep the latest matches instead of the earliest.
    pub latest: bool,
    /// Count the matches past the limit.
    pub count: bool,
    /// The count may stop early, once it has found one.
    pub roughly: bool,
}

#[derive(Debug, Default)]
pub struct Found {
    /// In the order they happened.
    pub events: Vec<Event>,
    /// Matches past the limit, if they were to be counted.
    pub more: usize,
    /// The count stopped before the end.
    pub or_more: bool,
}

impl Query {
    /// The event with this id.
    pub fn id(id: EventId) -> Self {
        let (kind, number) = match id {
            EventId::Action(id) => (Kind::Action, id.0),
            EventId::Request(id) => (Kind::Request, id.0),
            EventId::Console(id) => (Kind::Console, id.0),
        };
        Self { kind: Some(kind), number: Some(number), ..Self::default() }
    }

    pub(crate) fn run(&self, db: &Connection, ledger: &Ledger) -> rusqlite::Result<Found> {
        let mut select = db.prepare_cached(&self.sql())?;
        let (mut found, mut looked_at) = (Found::default(), 0);
        let mut scan = |keys: RangeInclusive<u64>| -> rusqlite::Result<bool> {
            let mut rows = select.query([keys.start(), keys.end()])?;
            while let Some(row) = rows.next()? {
                let full = self.limit.is_some_and(|limit| found.events.len() >= limit);
                found.or_more =
                    found.more == COUNT_LIMIT || (self.roughly && found.more > 0 && looked_at >= COUNT_LIMIT);
                match &self.keep {
                    _ if full && (!self.count || found.or_more) => return Ok(false),
                    None if full => found.more += 1,
                    Some(keep) if full => {
                        found.more += usize::from(keep(&self.decode(row)?));
                        looked_at += 1;
                    }
                    keep => {
                        let event = self.decode(row)?;
                        found.events.extend(keep.as_ref().is_none_or(|keep| keep(&event)).then_some(event));
                    }
                }
            }
            Ok(true)
        };
        let keys = key(ledger.id, self.after) + 1..=key(ledger.id, self.until.unwrap_or(LAST_SEQ));
        let mut stretches = match &self.sieve {
            Some(sieve) => ledger.stretches.sift(db, ledger.id, keys, sieve)?,
            None => vec![keys],
        };
        if self.latest {
            stretches.reverse();
        }
        for keys in stretches {
            if !scan(keys)? {
                break;
            }
        }
        if self.latest {
            found.events.reverse();
        }
        Ok(found)
    }

    /// Only integers are spliced in.
    fn sql(&self) -> String {
        let columns = if self.bodies { "event, sent, received" } else { "event" };
        let mut sql = format!("SELECT {columns} FROM events WHERE key >= ? AND key <= ?");
        let _ = self.kind.map(|kind| write!(sql, " AND kind = {}", kind as u8));
        let _ = self.number.map(|number| write!(sql, " AND number = {number}"));
        let _ = self.tab.map(|tab| write!(sql, " AND ifnull(tab, {0}) = {0}", tab.0));
        sql + if self.latest { " ORDER BY key DESC" } else { " ORDER BY key" }
    }

    fn decode(&self, row: &Row) -> rusqlite::Result<Event> {
        if self.bodies { with_bodies(row) } else { from_json(row, 0) }
    }
}

/// From the columns `event, sent, received`.
pub(crate) fn with_bodies(row: &Row) -> rusqlite::Result<Event> {
    let mut event: Event = from_json(row, 0)?;
    if let Entry::Request(exchange) = &mut event.entry {
        let bytes = |column| row.get::<_, Option<Vec<u8>>>(column).map(|bytes| bytes.unwrap_or_default().into());
        exchange.request_body.bytes = bytes(1)?;
        if let Some(response) = &mut exchange.response {
            response.body.bytes = bytes(2)?;
        }
    }
    Ok(event)
}
