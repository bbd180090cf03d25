//! Reading a stretch of a timeline, from the database and from the backlog as one.

use std::fmt::Write;

use rusqlite::{Connection, Row};
use tapline_model::{Entry, Event, EventId, Kind, Seq, Sieve, TabId};

use crate::backlog::keep_bodies;
use crate::database::from_json;
use crate::item::number;
use crate::shared_bodies::RECEIVED;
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
            EventId::Statement(id) => (Kind::Statement, id.0),
        };
        Self { kind: Some(kind), number: Some(number), ..Self::default() }
    }

    /// `gap` stands at the start of the stretch, where no event is.
    pub(crate) fn run(&self, db: &Connection, ledger: &Ledger, gap: Option<Event>) -> rusqlite::Result<Found> {
        // The backlog is read first: what leaves it after this is in the database by then.
        let (after, mut unwritten) = self.unwritten(ledger, gap);
        let keys = key(ledger.id, after) + 1..=key(ledger.id, self.until.unwrap_or(LAST_SEQ));
        let mut stretches = match &self.sieve {
            // The marks know nothing of the backlog.
            Some(sieve) if unwritten.is_empty() => ledger.stretches.sift(db, ledger.id, keys, sieve)?,
            _ => vec![keys],
        };
        if self.latest {
            stretches.reverse();
            unwritten.reverse();
        }

        let mut matches = Matches { query: self, found: Found::default(), looked_at: 0, is_done: false };
        let mut unwritten = unwritten.into_iter().peekable();
        let mut select = db.prepare_cached(&self.sql())?;
        'stretches: for keys in stretches {
            let mut rows = select.query([keys.start(), keys.end()])?;
            while let Some(row) = rows.next()? {
                let seq = row.get::<_, u64>(0)? & LAST_SEQ;
                let comes_first = |other: Seq| if self.latest { other > seq } else { other < seq };
                while let Some((_, event)) = unwritten.next_if(|(other, _)| comes_first(*other)) {
                    matches.offer_unwritten(event)?;
                }
                match unwritten.next_if(|(other, _)| *other == seq) {
                    None => matches.offer(|| self.decode(row))?,
                    Some((_, Some(mut revised))) => {
                        keep_bodies(&mut revised, &self.decode(row)?);
                        matches.offer_unwritten(Some(revised))?;
                    }
                    Some((_, None)) => {}
                }
                if matches.is_done {
                    break 'stretches;
                }
            }
        }
        for (_, event) in unwritten {
            matches.offer_unwritten(event)?;
        }
        if self.latest {
            matches.found.events.reverse();
        }
        Ok(matches.found)
    }

    /// Where the read starts, and the backlog's part of it, in order. `None` is an event that was forgotten.
    fn unwritten(&self, ledger: &Ledger, gap: Option<Event>) -> (Seq, Vec<(Seq, Option<Event>)>) {
        let backlog = ledger.backlog.lock();
        let after = self.after.max(backlog.cleared.unwrap_or(0)).min(LAST_SEQ);
        let mut unwritten = Vec::new();
        if let Some(gap) = gap.filter(|gap| gap.seq > after && self.selects(gap)) {
            unwritten.push((gap.seq, Some(gap)));
        }
        let until = self.until.unwrap_or(LAST_SEQ);
        for (seq, event) in backlog.events.range(after + 1..).take_while(|(seq, _)| **seq <= until) {
            if event.as_ref().is_none_or(|event| self.selects(event)) {
                unwritten.push((*seq, event.clone()));
            }
        }
        (after, unwritten)
    }

    /// What [`Self::sql`] asks of a row.
    fn selects(&self, event: &Event) -> bool {
        self.kind.is_none_or(|kind| kind == event.entry.kind())
            && self.number.is_none_or(|wanted| number(event) == Some(wanted))
            && self.tab.is_none_or(|tab| event.tab.is_none_or(|own| own == tab))
    }

    /// Only integers are spliced in.
    fn sql(&self) -> String {
        let columns = if self.bodies { format!("event, sent, {RECEIVED}") } else { "event".to_owned() };
        let mut sql = format!("SELECT key, {columns} FROM events WHERE key >= ? AND key <= ?");
        let _ = self.kind.map(|kind| write!(sql, " AND kind = {}", kind as u8));
        let _ = self.number.map(|number| write!(sql, " AND number = {number}"));
        let _ = self.tab.map(|tab| write!(sql, " AND ifnull(tab, {0}) = {0}", tab.0));
        sql + if self.latest { " ORDER BY key DESC" } else { " ORDER BY key" }
    }

    fn decode(&self, row: &Row) -> rusqlite::Result<Event> {
        if self.bodies { with_bodies(row) } else { from_json(row, 1) }
    }
}

/// Gathers a query's matches, and counts those past its limit.
struct Matches<'a> {
    query: &'a Query,
    found: Found,
    /// Events past the limit that were read for the count.
    looked_at: usize,
    is_done: bool,
}

impl Matches<'_> {
    /// An event is read only if that is needed.
    fn offer(&mut self, read: impl FnOnce() -> rusqlite::Result<Event>) -> rusqlite::Result<()> {
        let (query, found) = (self.query, &mut self.found);
        if query.limit.is_none_or(|limit| found.events.len() < limit) {
            let event = read()?;
            if query.keep.as_ref().is_none_or(|keep| keep(&event)) {
                found.events.push(event);
            }
            return Ok(());
        }
        found.or_more = found.more == COUNT_LIMIT || (query.roughly && found.more > 0 && self.looked_at >= COUNT_LIMIT);
        self.is_done = !query.count || found.or_more;
        match &query.keep {
            _ if self.is_done => {}
            None => found.more += 1,
            Some(keep) => {
                found.more += usize::from(keep(&read()?));
                self.looked_at += 1;
            }
        }
        Ok(())
    }

    fn offer_unwritten(&mut self, event: Option<Event>) -> rusqlite::Result<()> {
        let Some(mut event) = event else { return Ok(()) };
        if !self.query.bodies
            && let Entry::Request(exchange) = &mut event.entry
        {
            exchange.bodies_mut().for_each(|body| body.bytes.clear());
        }
        self.offer(|| Ok(event))
    }
}

/// From the columns `key, event, sent, received`.
pub(crate) fn with_bodies(row: &Row) -> rusqlite::Result<Event> {
    let mut event: Event = from_json(row, 1)?;
    if let Entry::Request(exchange) = &mut event.entry {
        let bytes = |column| row.get::<_, Option<Vec<u8>>>(column).map(|bytes| bytes.unwrap_or_default().into());
        exchange.request_body.bytes = bytes(2)?;
        if let Some(response) = &mut exchange.response {
            response.body.bytes = bytes(3)?;
        }
    }
    Ok(event)
}
