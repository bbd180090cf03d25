//! Making `/pets` and `/pets/{id}` one collection that requests change.

use std::collections::BTreeSet;

use serde_json::Value;
use tapline_rules::{Collection, Outcome, Respond};

use super::Operation;
use crate::Note;

/// The name of the parameter that is all of `segment`.
pub(super) fn capture(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}').filter(|name| !name.contains('{'))
}

pub(super) fn make_stateful(operations: &mut [Operation]) -> Vec<Note> {
    let (mut notes, mut made) = (Vec::new(), false);
    let item_urls: BTreeSet<String> = operations.iter().map(|operation| operation.url.clone()).collect();
    for item_url in &item_urls {
        let Some((list_url, capture)) = item_url.rsplit_once('/').and_then(|(list, last)| Some((list, capture(last)?)))
        else {
            continue;
        };
        let is_list = |operation: &Operation| {
            operation.url.trim_end_matches('/') == list_url && matches!(operation.method, "get" | "post")
        };
        let is_item = |operation: &Operation| {
            operation.url == *item_url && matches!(operation.method, "get" | "put" | "patch" | "delete")
        };
        let Some(title) = operations.iter().find(|operation| is_list(operation)).map(|list| list.title.clone()) else {
            continue;
        };
        let got = |is: &dyn Fn(&Operation) -> bool| {
            operations.iter().find(|operation| is(operation) && operation.method == "get").and_then(body)
        };
        let (list, item) = (got(&is_list), got(&is_item));
        let Some(collection) = collection(list_url, capture, list, item) else {
            notes.push(Note::new(
                title,
                format!("it is not stateful, since its items have no field `id` or `{capture}`"),
            ));
            continue;
        };
        if collection.wrap.is_some() && list.and_then(Value::as_object).is_some_and(|fields| fields.len() > 1) {
            notes.push(Note::new(title, "as a collection, its list comes without the fields beside it"));
        }
        for operation in operations.iter_mut().filter(|operation| is_list(operation) || is_item(operation)) {
            let Outcome::Respond(Respond { status, .. }) = operation.success.then else { continue };
            let status = Some(status).filter(|status| *status < 300);
            operation.success.then = Outcome::Collection(Collection { status, ..collection.clone() });
            made = true;
        }
    }
    notes.extend((!made).then(|| Note::new("stateful", "no pair of paths is like /pets and /pets/{id}")));
    notes
}

fn body(operation: &Operation) -> Option<&Value> {
    if let Outcome::Respond(respond) = &operation.success.then { respond.json.as_ref() } else { None }
}

fn collection(name: &str, capture: &str, list: Option<&Value>, item: Option<&Value>) -> Option<Collection> {
    let is_of_objects = |value: &Value| value.as_array().is_some_and(|items| items.iter().all(Value::is_object));
    let wrapped = list.and_then(Value::as_object).into_iter().flatten().find(|(_, field)| is_of_objects(field));
    let listed = wrapped.map(|(_, items)| items).or(list).and_then(Value::as_array).filter(|items| !items.is_empty());
    let mut items = listed.cloned().unwrap_or_else(|| item.cloned().into_iter().collect());
    let key = [capture, "id"]
        .into_iter()
        .find(|key| items.iter().all(|item| item.get(key).is_some()) && (*key == "id" || !items.is_empty()))?;
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item[key].to_string()));
    Some(Collection {
        name: name.to_owned(),
        key: Some(key.to_owned()).filter(|key| key != "id"),
        capture: Some(capture.to_owned()).filter(|capture| capture != key),
        items,
        wrap: wrapped.map(|(field, _)| field.clone()),
        status: None,
    })
}
