//! `uncommitted`: a request wrote inside a transaction and reported success, and nothing committed it.

use std::collections::HashSet;

use tapline_model::text::inline;
use tapline_model::{Event, EventCause, EventId, Statement, StatementKind};

use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let mut judged = HashSet::new();
    let is_first_write = |event: &&Event| {
        let write = event.statement().filter(|it| it.open && it.error.is_none() && it.kind() == StatementKind::Write);
        write.is_some_and(|write| judged.insert(write.transaction))
    };
    stretch.events.iter().filter(is_first_write).filter_map(|event| judge(stretch, event)).collect()
}

fn judge(stretch: &Stretch, event: &Event) -> Option<Finding> {
    let (write, request) = (event.statement()?, event.cause.and_then(EventCause::traced_request)?);
    let exchange = stretch.with_upstream().find(|exchange| exchange.id == request && !exchange.is_open())?;
    let status = exchange.status().filter(|status| *status < 400)?;
    let all: Vec<&Statement> = stretch
        .events
        .iter()
        .filter_map(Event::statement)
        .filter(|other| other.transaction == write.transaction)
        .collect();
    let end = match all.iter().find(|other| !other.open) {
        None => "its transaction is still open".to_owned(),
        // A session that is closed, or a connection that goes back to its pool, rolls back by itself.
        Some(end) if end.kind() == StatementKind::Rollback && !is_meant(stretch, end, &all, event) => {
            format!("{} rolled it back", end.id)
        }
        Some(_) => return None,
    };
    Some(Finding {
        kind: FindingKind::Uncommitted,
        ids: vec![EventId::Request(request), EventId::Statement(write.id)],
        text: format!(
            "{request} answered {status}, but {} {}{} was not committed: {end}",
            write.id,
            inline(&write.brief(), 60),
            crate::place(&write.stack)
        ),
    })
}

/// The app's own line asked for it, or something had gone wrong.
fn is_meant(stretch: &Stretch, rollback: &Statement, transaction: &[&Statement], write: &Event) -> bool {
    let line = tapline_sources::main_frame(&rollback.stack)
        .filter(|frame| !frame.library)
        .and_then(|frame| frame.code.as_deref());
    let line = line.unwrap_or_default().to_lowercase();
    // A block or a callback that makes a transaction rolls back only when it is left by an exception.
    let is_asked = ["rollback", "atomic", "transaction", ".begin("].iter().any(|word| line.contains(word));
    let has_error =
        |event: &Event| event.cause == write.cause && event.console().is_some_and(|entry| !entry.stack.is_empty());
    is_asked || transaction.iter().any(|other| other.error.is_some()) || stretch.events.iter().any(has_error)
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn within(id: u64, text: &str, open: bool) -> Statement {
        Statement { transaction: Some(StatementId(1)), open, ..sql(id, text) }
    }

    fn writing(request: Exchange) -> Scene {
        Scene::click().request(request).statement(within(1, "BEGIN", true)).statement(within(
            2,
            "UPDATE p SET a = 1",
            true,
        ))
    }

    #[test]
    fn a_write_that_is_left_open_or_dropped_is_named() {
        let said = "uncommitted r1 answered 200, but s2 UPDATE p SET a=1 at app.py:7 was not committed:";
        writing(get(1, "/p", "")).says(&format!("{said} its transaction is still open"));
        writing(get(1, "/p", "")).statement(within(3, "ROLLBACK", false)).says(&format!("{said} s3 rolled it back"));
    }

    #[test]
    fn silent_after_a_commit_a_refusal_a_failure_or_a_rollback_on_purpose() {
        let scene = || writing(get(1, "/p", ""));
        scene().statement(within(3, "COMMIT", false)).is_silent();
        writing(get(1, "/p", "").status_is(409)).statement(within(3, "ROLLBACK", false)).is_silent();
        writing(Exchange { ended: None, ..get(1, "/p", "") }).is_silent();
        let failed = Statement { error: Some("UNIQUE".into()), ..within(3, "INSERT INTO p VALUES (1)", true) };
        scene().statement(failed).statement(within(4, "ROLLBACK", false)).is_silent();
        let mut asked = within(3, "ROLLBACK", false);
        asked.stack[0].code = Some("db.rollback()".into());
        scene().statement(asked).is_silent();
    }
}
