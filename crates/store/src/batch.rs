//! Writing a batch of items in one transaction.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, btree_map};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};
use tapline_model::{Event, Exchange, Seq, Source};

use crate::database::to_json;
use crate::item::{Item, bodies, number};
use crate::secrets::{self, Removed};
use crate::stretches::Marking;
use crate::timeline::Ledger;
use crate::traffic::{ROW_SIZE, key};
use crate::{retention, room, shared_bodies};

pub(crate) type Batch = Vec<(Arc<Ledger>, Item)>;

/// What one transaction does to one timeline.
struct Touched<'a> {
    ledger: &'a Ledger,
    cut: Seq,
    growth: i64,
    marking: Marking,
    /// The removed secrets that it stores again.
    secrets: BTreeSet<usize>,
}

/// `removed` goes by the id of each timeline.
pub(crate) fn write(db: &mut Connection, batch: &Batch, removed: &mut HashMap<u64, Removed>) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    let growth_due = room::growth_due(&transaction)?;
    let (mut timelines, superseded) = (BTreeMap::new(), superseded(batch));
    for ((ledger, item), is_superseded) in batch.iter().zip(superseded) {
        let touched = match timelines.entry(ledger.id) {
            btree_map::Entry::Occupied(entry) => entry.into_mut(),
            btree_map::Entry::Vacant(entry) => {
                let cut = retention::cut(&transaction, ledger.id)?.map_or(0, |cut| cut.seq);
                entry.insert(Touched { ledger, cut, growth: 0, marking: Marking::default(), secrets: BTreeSet::new() })
            }
        };
        match item {
            // A request that ends after it was cleared or expired stays gone.
            Item::Event(event) if event.seq > touched.cut && !is_superseded => {
                touched.growth += put(&transaction, ledger.id, event)?;
                touched.marking.add(key(ledger.id, event.seq), event);
                if let Some(removed) = removed.get(&ledger.id) {
                    touched.secrets.extend(removed.store_for(&transaction, ledger.id, event)?);
                }
            }
            Item::Forget(seq) => {
                let mut delete =
                    transaction.prepare_cached(&format!("DELETE FROM events WHERE key = ? RETURNING {ROW_SIZE}"))?;
                touched.growth -=
                    delete.query_row([key(ledger.id, *seq)], |row| row.get::<_, i64>(0)).optional()?.unwrap_or(0);
            }
            Item::Secret(secret) => secrets::store(&transaction, ledger.id, secret)?,
            Item::Retention(limits) => retention::add(&transaction, ledger.id, *limits)?,
            Item::Event(_) | Item::Counters => {}
        }
    }
    for Touched { ledger, growth, marking, .. } in timelines.values_mut() {
        marking.write(&transaction)?;
        let sql = "UPDATE timelines SET counters = ?, bytes = bytes + ? WHERE id = ? RETURNING bytes > max_bytes";
        let values = params![to_json(&ledger.counters)?, *growth, ledger.id];
        if transaction.prepare_cached(sql)?.query_row(values, |row| row.get(0))? {
            retention::enforce(&transaction, ledger.id)?;
        }
    }
    room::check_growth(&transaction, growth_due)?;
    transaction.commit()?;
    for Touched { ledger, cut, marking, secrets, .. } in timelines.into_values() {
        ledger.stretches.update(marking, key(ledger.id, cut));
        if let Some(removed) = removed.get_mut(&ledger.id) {
            removed.stored(&secrets);
        }
    }
    Ok(())
}

/// For each item, whether a later state of its event makes it pointless to write.
fn superseded(batch: &[(Arc<Ledger>, Item)]) -> Vec<bool> {
    let mut later = HashSet::with_capacity(batch.len());
    let pointless = |(ledger, item): &(Arc<Ledger>, Item)| match item {
        Item::Event(event) => !later.insert(key(ledger.id, event.seq)) && bodies(event) == (None, None),
        _ => false,
    };
    let mut flags: Vec<bool> = batch.iter().rev().map(pointless).collect();
    flags.reverse();
    flags
}

/// Writes one event and returns by how many bytes the timeline grew, but for a shared body.
pub(crate) fn put(db: &Connection, timeline: u64, event: &Event) -> rusqlite::Result<i64> {
    let key = key(timeline, event.seq);
    let (number, open) = (number(event), event.exchange().is_some_and(Exchange::is_open));
    // Retention goes by this column, and an imported event may have happened years ago.
    let is_imported = event.exchange().is_some_and(|exchange| exchange.source == Source::Har);
    let at = if is_imported || event.message().is_some() { crate::now() } else { event.at };
    let shared = shared_bodies::store(db, timeline, event)?;
    let (sent, received) = bodies(event);
    let received = received.filter(|_| shared.is_none());
    let (kind, tab, json) = (event.entry.kind() as u8, event.tab.map(|tab| tab.0), to_json(event)?);
    let mut insert =
        db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING")?;
    if insert.execute(params![key, at, kind, number, tab, open, json, sent, received, shared])? == 1 {
        return Ok((json.len() + sent.map_or(0, <[u8]>::len) + received.map_or(0, <[u8]>::len)) as i64);
    }
    let mut select = db.prepare_cached(&format!("SELECT {ROW_SIZE} FROM events WHERE key = ?"))?;
    let mut size = || select.query_row([key], |row| row.get::<_, i64>(0));
    let before = size()?;
    db.prepare_cached(
        "UPDATE events SET open = ?1, event = ?2, sent = ifnull(?3, sent),
            received = iif(?5 IS NULL, ifnull(?4, received), NULL), body = iif(?4 IS NULL, ifnull(?5, body), NULL)
         WHERE key = ?6",
    )?
    .execute(params![open, json, sent, received, shared, key])?;
    Ok(size()? - before)
}
