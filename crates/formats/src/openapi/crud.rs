//! Making `/pets` and `/pets/{id}` one collection that requests change, and whose answers keep to the description.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use tapline_rules::{Collection, FieldType, Named, Outcome, Respond, Rule};

use super::Operation;
use super::files::Node;
use super::shape::Shape;
use crate::Note;
use crate::origin::capture;

/// What an operation's success answers with.
struct Answer<'a> {
    body: Value,
    /// The field that the list or the item is in, if that is not the whole body.
    wrap: Option<String>,
    /// None if it answers with something else, such as a message.
    items: Vec<Value>,
    is_list: bool,
    item_shape: Shape<'a>,
}

pub(super) fn make_stateful(operations: &mut [Operation]) -> Vec<Note> {
    let (mut notes, mut made) = (Vec::new(), false);
    let item_urls: BTreeSet<String> = operations.iter().map(|operation| operation.route.url.clone()).collect();
    for item_url in &item_urls {
        let Some((list_url, last)) = item_url.rsplit_once('/') else { continue };
        let Some(capture) = capture(last) else { continue };
        let is_list = |operation: &Operation| {
            operation.route.url.trim_end_matches('/') == list_url && matches!(&*operation.route.method, "GET" | "POST")
        };
        let is_item = |operation: &Operation| {
            operation.route.url == *item_url && matches!(&*operation.route.method, "GET" | "PUT" | "PATCH" | "DELETE")
        };
        let mut members: Vec<_> = operations.iter_mut().filter(|one| is_list(one) || is_item(one)).collect();
        members.retain(|member| member.route.when.query.is_empty() && member.route.when.headers.is_empty());
        members.sort_by_key(|member| (member.route.method != "GET", is_item(member)));
        let Some(title) = members.iter().find(|member| is_list(member)).map(|list| list.route.title.clone()) else {
            continue;
        };
        let is_listing = |member: &Operation| is_list(member) && member.route.method == "GET";
        let answers: Vec<_> = members.iter().map(|member| Answer::of(member, is_listing(member), capture)).collect();
        let Some(shared) = collection(list_url, capture, &members, &answers) else {
            notes.push(Note::new(
                title,
                format!("it is not stateful, since its items have no field `id` or `{capture}`"),
            ));
            continue;
        };
        for (member, answer) in members.into_iter().zip(&answers) {
            let Outcome::Respond(Respond { status, body: None, base64: None, .. }) = member.success.then else {
                notes.push(Note::new(&member.route.title, "it is not stateful, since its answer is not JSON"));
                continue;
            };
            let is_bare = |answer: &Answer| {
                answer.wrap.is_none() && if answer.is_list { answer.body.is_array() } else { !answer.items.is_empty() }
            };
            member.success.then = Outcome::Collection(Box::new(Collection {
                status: Some(status).filter(|status| *status < 300),
                wrap: answer.as_ref().and_then(|answer| answer.wrap.clone()),
                envelope: answer.as_ref().filter(|answer| !is_bare(answer)).map(Answer::envelope),
                not_found: member
                    .others
                    .iter()
                    .filter_map(respond)
                    .find(|it| it.status == 404)
                    .and_then(|it| Some(it.json.as_ref()?.value())),
                ..shared.clone()
            }));
            made = true;
        }
    }
    notes.extend((!made).then(|| Note::new("stateful", "no pair of paths is like /pets and /pets/{id}")));
    notes
}

fn respond(rule: &Rule) -> Option<&Respond> {
    if let Outcome::Respond(respond) = &rule.then { Some(respond) } else { None }
}

impl<'a> Answer<'a> {
    fn of(operation: &Operation<'a>, is_list: bool, capture: &str) -> Option<Self> {
        let body = respond(&operation.success)?.json.as_ref()?.value();
        let is_content = |value: &Value| match value {
            Value::Array(items) => is_list && items.iter().all(Value::is_object),
            other => !is_list && other.get(capture).or(other.get("id")).is_some(),
        };
        let mut fields = body.as_object().filter(|_| !is_content(&body)).into_iter().flatten();
        let wrap = fields.find(|(_, field)| is_content(field)).map(|(name, _)| name.clone());
        let (content, shape) = match &wrap {
            Some(wrap) => (&body[wrap], Shape::of(Shape::of(operation.schema).property(wrap))),
            None => (&body, Shape::of(operation.schema)),
        };
        let items = match content {
            _ if !is_content(content) => Vec::new(),
            Value::Array(items) => items.clone(),
            item => vec![item.clone()],
        };
        let item_shape = if is_list { Shape::of(shape.get("items")) } else { shape };
        Some(Self { body, wrap, items, is_list, item_shape })
    }

    fn envelope(&self) -> Value {
        let mut envelope = self.body.clone();
        if let Some(wrap) = &self.wrap {
            envelope[wrap] = Value::Null;
        }
        envelope
    }
}

/// `answers` are those of `members`, with the list's first.
fn collection(name: &str, capture: &str, members: &[&mut Operation], answers: &[Option<Answer>]) -> Option<Collection> {
    let reads = members.iter().zip(answers).filter(|(member, _)| member.route.method == "GET");
    let reads: Vec<&Answer> = reads.filter_map(|(_, answer)| answer.as_ref()).collect();
    let answers: Vec<&Answer> = answers.iter().flatten().filter(|answer| !answer.items.is_empty()).collect();
    let mut items = reads.iter().find(|read| !read.items.is_empty()).map_or(Vec::new(), |read| read.items.clone());
    if items.is_empty() && reads.iter().any(|read| !read.is_list) {
        return None;
    }
    let samples = answers.first().map_or(&[][..], |answer| &answer.items);
    let identifies =
        |key: &&str| samples.iter().all(|item| item.get(key).is_some()) && (*key == "id" || !samples.is_empty());
    let key = [capture, "id"].into_iter().find(identifies)?;
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item[key].to_string()));

    let mut defaults = Map::new();
    for answer in answers.iter().rev() {
        defaults.extend(required(&answer.items[0], &answer.item_shape));
    }
    defaults.shift_remove(key);
    // The list may show less of an item than its own operation must.
    for fields in items.iter_mut().filter_map(Value::as_object_mut) {
        for (name, default) in &defaults {
            fields.entry(name).or_insert_with(|| default.clone());
        }
    }
    if let Some(id) = samples.first().map(|first| &first[key]).filter(|id| id.is_string()) {
        defaults.insert(key.to_owned(), id.clone());
    }
    let (omit, types) = sent_fields(members, &answers);
    Some(Collection {
        name: name.to_owned(),
        key: Some(key.to_owned()).filter(|key| key != "id"),
        capture: Some(capture.to_owned()).filter(|capture| capture != key),
        items,
        defaults,
        omit,
        types,
        ..Collection::default()
    })
}

/// The fields of `item` that its schema requires, at any depth.
fn required(item: &Value, shape: &Shape) -> Map<String, Value> {
    let fields = item.as_object().into_iter().flatten().filter(|(name, _)| shape.requires(name));
    let pruned = |(name, field): (&String, &Value)| match field {
        Value::Object(_) => (name.clone(), required(field, &Shape::of(shape.property(name))).into()),
        other => (name.clone(), other.clone()),
    };
    fields.map(pruned).collect()
}

/// Of the fields that requests send: those that no answer may have, and those that a form has as other than text.
fn sent_fields(members: &[&mut Operation], answers: &[&Answer]) -> (Vec<String>, Named<FieldType>) {
    let mut fields: Vec<(&str, Node)> = Vec::new();
    for member in members {
        let parameters = member.route.parameters().unwrap_or_default();
        let content =
            member.route.operation.get("requestBody").followed().into_iter().flat_map(|it| it.get("content").fields());
        let bodies = content.filter_map(|(_, media)| media.followed().ok());
        for body in bodies.chain(parameters.iter().copied().filter(|parameter| parameter.value["in"] == "body")) {
            fields.extend(Shape::of(body.get("schema")).properties().map(|(name, schema)| (name.as_str(), schema)));
        }
        let of_form = parameters.into_iter().filter(|parameter| parameter.value["in"] == "formData");
        fields.extend(of_form.filter_map(|parameter| Some((parameter.value["name"].as_str()?, parameter))));
    }
    let (mut omit, mut types) = (BTreeSet::new(), Named::new());
    for (name, schema) in fields {
        let shape = Shape::of(schema);
        if shape.get("writeOnly").value == true
            || answers.iter().any(|answer| answer.item_shape.property(name).value == false)
        {
            omit.insert(name.to_owned());
        }
        let is_json =
            |shape: &Shape| ["integer", "number", "boolean", "object"].iter().any(|kind| shape.has_type(kind));
        if shape.has_type("array") {
            let is_of_json = is_json(&Shape::of(shape.get("items")));
            types.insert(name.to_owned(), if is_of_json { FieldType::JsonList } else { FieldType::List });
        } else if is_json(&shape) {
            types.insert(name.to_owned(), FieldType::Json);
        }
    }
    (omit.into_iter().collect(), types)
}
