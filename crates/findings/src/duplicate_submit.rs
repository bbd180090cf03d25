//! `duplicate-submit`: one action sent the same write more than once.

use std::collections::BTreeMap;

use tapline_model::{Action, Exchange, Resource, ServedFrom, Worker};

use crate::writes::is_command;
use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let is_served = |exchange: &Exchange| {
        exchange.response.as_ref().is_some_and(|r| r.served_from == Some(ServedFrom::ServiceWorker))
    };
    let forwards = stretch.requests().any(is_served);
    let mut groups: BTreeMap<_, Vec<&Exchange>> = BTreeMap::new();
    for exchange in stretch.requests().filter(|exchange| is_write(exchange)) {
        let by_worker = exchange.worker == Some(Worker::Service);
        if let Some(content) = content(exchange).filter(|_| !(forwards && by_worker)) {
            let key = (&exchange.method, &exchange.url, content, by_worker);
            groups.entry(key).or_default().push(exchange);
        }
    }
    let is_double =
        stretch.action().is_some_and(|record| matches!(&record.action, Action::Click(click) if click.double));
    groups.into_values().filter_map(|group| judge(stretch, &group, is_double)).collect()
}

fn judge(stretch: &Stretch, same: &[&Exchange], is_double_click: bool) -> Option<Finding> {
    let (first, later) = same.split_first()?;
    let key = |exchange: &Exchange| exchange.request_headers.get("idempotency-key").map(str::to_owned);
    // A request sent after the first had ended knew its outcome: it is a retry or a poll. A busy page hears
    // of a response some time after the network has finished with it.
    let known = first.ended.map(|ended| first.response.as_ref().map_or(ended, |response| ended.max(response.at)));
    let is_blind = |again: &Exchange| known.is_none_or(|known| again.started < known);
    let is_repeat = |again: &&&Exchange| {
        let is_deduplicated = key(first).is_some() && key(first) == key(again);
        !is_deduplicated && (is_blind(again) || (is_double_click && !first.is_failed()))
    };
    let ids: Vec<_> = later.iter().filter(is_repeat).map(|again| again.id).collect();
    let rest = match ids[..] {
        [] => return None,
        [only] => format!("{only} repeats"),
        [next, ..] => format!("{next} and {} more repeat", ids.len() - 1),
    };
    let text = format!("{rest} {}: the same {} {} with the same body", first.id, first.method, stretch.url(first));
    Some(Finding::about(FindingKind::DuplicateSubmit, ids.into_iter().chain([first.id]), text))
}

fn is_write(exchange: &Exchange) -> bool {
    let body = &exchange.request_body;
    is_command(exchange)
        && matches!(exchange.resource, Resource::Fetch | Resource::Xhr | Resource::Document)
        && exchange.redirected_from.is_none()
        && exchange.failure.is_none()
        // Bodies that were not seen whole cannot be called the same.
        && body.missing.is_none()
        && !body.truncated
}

/// The body, less the random boundary of a multipart one. `None` for an upload, whose files a browser leaves out.
fn content(exchange: &Exchange) -> Option<Vec<u8>> {
    let kind = exchange.request_headers.get("content-type").unwrap_or_default();
    if !kind.starts_with("multipart/") {
        return Some(exchange.request_body.bytes.to_vec());
    }
    let form = exchange.request_body.text().filter(|form| !form.contains("filename="))?;
    Some(form.replace(kind.split_once("boundary=")?.1, "").into_bytes())
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn order(id: u64) -> Exchange {
        get(id, "/orders", "{}").posting(r#"{"sku":1}"#)
    }

    fn twice(vary: impl Fn(Exchange) -> Exchange) -> Scene {
        Scene::click().request(vary(order(1))).request(vary(order(2)))
    }

    #[test]
    fn the_same_write_twice_at_once() {
        let line = "duplicate-submit r2 repeats r1: the same POST /orders with the same body";
        twice(|order| order).says(line);
        twice(|order| order.posting(r#"{"query":"mutation { buy }"}"#)).says(line);
        Scene::of(json!({"do": "click", "double": true}))
            .request(order(1))
            .request(order(2).lasting(20, 30))
            .says(line);
    }

    #[test]
    fn silent_for_reads_beacons_and_writes_that_are_safe_to_repeat() {
        twice(|order| Exchange { method: "GET".into(), ..order }).is_silent();
        twice(|order| Exchange { resource: Resource::Ping, ..order }).is_silent();
        twice(|order| Exchange { url: format!("{ORIGIN}/rpc/getOrders"), ..order }).is_silent();
        twice(|order| order.posting(r#"{"query":"{ me }"}"#)).is_silent();
        twice(|order| order.header("Idempotency-Key", "1")).is_silent();
    }

    #[test]
    fn silent_for_a_second_request_with_a_reason() {
        let after = |second| Scene::click().request(order(1).status_is(503)).request(second);
        after(order(2).lasting(11, 20)).is_silent();
        after(order(2).posting(r#"{"sku":2}"#)).is_silent();
        after(Exchange { redirected_from: Some(RequestId(1)), ..order(2) }).is_silent();
        after(Exchange { worker: Some(Worker::Service), ..order(2) }).is_silent();
    }

    #[test]
    fn a_form_under_two_boundaries_unless_it_holds_a_file() {
        let form = |field: &'static str| {
            twice(move |order| {
                let boundary = format!("edge{}", order.id);
                let kind = format!("multipart/form-data; boundary={boundary}");
                order.header("Content-Type", &kind).posting(&format!("--{boundary}\r\n{field}\r\n--{boundary}--"))
            })
        };
        assert_eq!(form("name=a").findings().len(), 1);
        form("filename=a").is_silent();
    }

    #[test]
    fn a_noun_in_the_path_does_not_make_a_read() {
        let at =
            |path: &str, status| twice(|order| Exchange { url: format!("{ORIGIN}{path}"), ..order }.status_is(status));
        assert_eq!(at("/list/7/items", 200).findings().len(), 1);
        assert_eq!(at("/shopping-list", 201).findings().len(), 1);
        at("/orders/list", 200).is_silent();
    }
}
