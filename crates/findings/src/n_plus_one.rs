//! `n-plus-one`: one request ran the same query from the same line over and over, for one value after another.

use std::collections::{HashMap, HashSet};

use tapline_model::text::inline;
use tapline_model::{EventCause, EventId, RequestId, Statement, StatementKind};

use crate::{Finding, FindingKind, Stretch};

const LEAST: usize = 10;

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let mut groups: HashMap<(RequestId, String, String), Vec<&Statement>> = HashMap::new();
    let mut uncounted: HashMap<RequestId, u64> = HashMap::new();
    for event in stretch.events {
        let Some((statement, request)) = event.statement().zip(event.cause.and_then(EventCause::traced_request)) else {
            continue;
        };
        *uncounted.entry(request).or_default() += statement.more;
        if statement.kind() == StatementKind::Read {
            groups.entry((request, statement.shape(), crate::place(&statement.stack))).or_default().push(statement);
        }
    }
    let mut groups: Vec<_> = groups.into_iter().filter(|((_, shape, _), alike)| is_one_by_one(shape, alike)).collect();
    groups.sort_by_key(|(_, alike)| (std::cmp::Reverse(alike.len()), alike[0].id));
    let finding = |((request, shape, place), alike): ((RequestId, String, String), Vec<&Statement>)| {
        let least = if uncounted[&request] > 0 { "at least " } else { "" };
        Finding {
            kind: FindingKind::NPlusOne,
            ids: vec![EventId::Request(request), EventId::Statement(alike[0].id)],
            text: format!(
                "{request} ran {least}{} reads like {} {}{place}",
                alike.len(),
                alike[0].id,
                inline(&shape, 200)
            ),
        }
    };
    groups.into_iter().map(finding).collect()
}

/// Reading in pages or in batches is the cure, and asking the same again is polling.
fn is_one_by_one(shape: &str, alike: &[&Statement]) -> bool {
    if alike.len() < LEAST {
        return false;
    }
    let shape = shape.to_uppercase();
    let is_page = shape.contains(" LIMIT ") && (shape.contains('>') || shape.contains('<'));
    let is_batch = shape.contains(" IN (")
        && alike
            .iter()
            .all(|one| one.filled().matches(',').count() > shape.matches(',').count() && one.rows != Some(1));
    let asked: HashSet<_> = alike.iter().map(|one| (&one.text, one.values.to_string())).collect();
    // Spans give no values, so there the number alone must tell.
    let varies = asked.len() > 1 || (alike[0].values.is_null() && alike[0].filled().contains(['?', '$', '%']));
    let pages_by_offset =
        shape.contains(" OFFSET ") && alike.iter().any(|one| one.rows != Some(1) && one.rows != Some(0));
    shape.contains(" WHERE ") && varies && !is_page && !is_batch && !pages_by_offset
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn reading(times: u64, text: &str, values: impl Fn(u64) -> serde_json::Value) -> Scene {
        let scene = Scene::click().request(get(1, "/tickets", ""));
        (1..=times).fold(scene, |scene, n| scene.statement(Statement { values: values(n), ..sql(n, text) }))
    }

    #[test]
    fn a_query_for_each_row_is_named_with_its_line() {
        reading(12, r#"SELECT "c"."name" FROM "c" WHERE "c"."id" = %s LIMIT 21"#, |n| json!([n % 3]))
            .says("n-plus-one r1 ran 12 reads like s1 SELECT name FROM c WHERE id=? LIMIT ? at app.py:7");
    }

    #[test]
    fn silent_for_a_few_for_writes_and_for_pages_batches_and_polls() {
        reading(9, "SELECT * FROM c WHERE id = ?", |n| json!([n])).is_silent();
        reading(20, "INSERT INTO c VALUES (?)", |n| json!([n])).is_silent();
        reading(20, "SELECT * FROM c WHERE id > ? ORDER BY id LIMIT 100", |n| json!([n * 100])).is_silent();
        reading(20, "SELECT * FROM c WHERE open LIMIT 100 OFFSET ?", |n| json!([n * 100])).is_silent();
        reading(20, "SELECT * FROM c WHERE id IN (?, ?)", |n| json!([n, n + 100])).is_silent();
        reading(20, "SELECT done FROM job WHERE id = ?", |_| json!([7])).is_silent();
    }
}
