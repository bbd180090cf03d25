//! Holding captured traffic against a description.

use std::collections::HashMap;

use serde_json::Value;
use tapline_checks::schema_checker;
use tapline_model::text::inline;
use tapline_model::{Body, Exchange, Result, form_pairs};
use tapline_rules::{Asked, Request};

use super::bodies::Syntax;
use super::check_version;
use super::files::{self, Files, Node};
use super::routes::{Route, routes};
use super::schemas::{PRESET, REMOTE, Schemas};
use super::shape::Shape;
use crate::{Input, Origin};

/// What one exchange showed. No text quotes a value of its bodies.
#[derive(Debug, Default, PartialEq)]
pub struct Judged {
    /// As `GET /pets/{id}`. Absent if the description has none for it.
    pub operation: Option<String>,
    pub breaches: Vec<String>,
    /// What could not be checked, and why.
    pub unchecked: Vec<String>,
}

type Checker = Box<dyn Fn(&Value) -> Vec<(String, String)>>;

/// The schemas of requests, or of responses.
struct Side<'a> {
    name: &'static str,
    schemas: Schemas<'a>,
    /// Each with whether part of its schema was out of reach.
    checkers: HashMap<*const Value, Result<(Checker, bool), String>>,
}

/// One judgement for each exchange, on any origin. `base` takes the place of the path in the description's servers.
pub fn check(input: &Input, base: Option<&str>, exchanges: &[&Exchange]) -> Result<Vec<Judged>> {
    check_version(&input.value)?;
    let files = Files::of(input)?;
    let described = routes(files.root(), base, &Origin::Drop, &mut Vec::new())?;
    let (mut sent, mut received) = (Side::new("request"), Side::new("response"));
    sent.schemas.of_requests = true;
    let mut all = Vec::new();
    for exchange in exchanges {
        let asked = Asked::new(Request::of(exchange));
        let is_its = |one: &&Route| one.when.matches(&asked, false, exchange.started);
        let mut judged = Judged::default();
        if let Some(one) = described.iter().find(is_its) {
            judged.operation = Some(one.title.clone());
            (sent.request(one, exchange, &mut judged).and_then(|()| received.response(one, exchange, &mut judged)))
                .map_err(|error| error.within(&one.title))?;
        }
        all.push(judged);
    }
    Ok(all)
}

impl<'a> Side<'a> {
    fn new(name: &'static str) -> Self {
        Self { name, schemas: Schemas::default(), checkers: HashMap::new() }
    }

    fn request(&mut self, one: &Route<'a>, exchange: &Exchange, judged: &mut Judged) -> Result<()> {
        let query = exchange.url.split('#').next().and_then(|url| url.split_once('?')).map_or("", |(_, query)| query);
        let given: Vec<String> = form_pairs(query).map(|(name, _)| name.to_string()).collect();
        let (mut holder, mut seen) = (one.operation.get("requestBody").followed()?, Vec::new());
        for parameter in one.parameters()? {
            let (place, name) = (&parameter.value["in"], parameter.value["name"].as_str().unwrap_or_default());
            if seen.contains(&(place, name)) {
                continue;
            }
            seen.push((place, name));
            // An object's fields are sent under their own names.
            let is_object = parameter.get("schema").followed()?.value["type"] == "object";
            let is_needed = place == "query" && parameter.value["required"] == true && !is_object;
            if is_needed && !given.iter().any(|given| given == name || given.split('[').next() == Some(name)) {
                judged.breaches.push(format!("request lacks the query parameter {}", inline(name, 60)));
            }
            if place == "querystring" && parameter.value["required"] == true && query.is_empty() {
                judged.breaches.push("request lacks its query".into());
            }
            holder = if place == "body" { parameter } else { holder };
        }
        let body = &exchange.request_body;
        if body.size > 0 || body.missing.is_some() {
            return self.body(holder, &exchange.request_headers.mime(), body, judged);
        }
        judged.breaches.extend((holder.value["required"] == true).then(|| "request lacks its body".into()));
        Ok(())
    }

    fn response(&mut self, one: &Route<'a>, exchange: &Exchange, judged: &mut Judged) -> Result<()> {
        let Some(response) = exchange.response.as_ref().filter(|response| response.status != 304) else {
            judged.unchecked.push("no response of its own was captured".into());
            return Ok(());
        };
        let (responses, status) = (one.operation.get("responses").followed()?, response.status);
        let keys = [status.to_string(), format!("{}XX", status / 100), "default".into()];
        match keys.iter().find_map(|key| responses.fields().find(|(known, _)| known.eq_ignore_ascii_case(key))) {
            None => judged.breaches.push(format!("status {status} is not described")),
            Some(_) if status == 204 || exchange.method == "HEAD" => {}
            Some(_) if exchange.is_open() || exchange.failure.is_some() => {
                judged.unchecked.push("the response has not arrived whole".into())
            }
            Some((_, holder)) => self.body(holder.followed()?, &response.mime, &response.body, judged)?,
        }
        Ok(())
    }

    /// `holder` has `content` by media type, or in 2.0 one `schema`.
    fn body(&mut self, holder: Node<'a>, mime: &str, body: &Body, judged: &mut Judged) -> Result<()> {
        let (side, content) = (self.name, holder.get("content"));
        let mut described = holder;
        judged.unchecked.extend(holder.remote().map(|_| format!("{side}: {}", files::REMOTE)));
        if content.fields().next().is_some() {
            let family = format!("{}/*", mime.split('/').next().unwrap_or_default());
            let bare = |kind: &str| kind.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
            let named = |wanted: &str| content.fields().find(|(kind, _)| bare(kind) == wanted);
            let Some((_, media)) = [mime, &family, "*/*"].into_iter().find_map(named) else {
                let kinds = inline(&content.fields().map(|(kind, _)| bare(kind)).collect::<Vec<_>>().join(" or "), 120);
                let mime = if mime.is_empty() { "of no type".into() } else { inline(mime, 60) };
                judged.breaches.push(format!("{side} is {mime}, not {kinds}"));
                return Ok(());
            };
            described = media.followed()?;
            judged.unchecked.extend(described.remote().map(|_| format!("{side}: {}", files::REMOTE)));
        }
        let (schema, item) = (described.get("schema"), described.get("itemSchema"));
        if schema.value.is_null() && item.value.is_null() {
            return Ok(());
        }
        let syntax = Syntax::of(mime);
        let is_json = matches!(syntax, Syntax::Json | Syntax::OtherJson | Syntax::JsonLines | Syntax::JsonSequence);
        let is_whole = !body.truncated && body.missing.is_none() && body.bytes.is_empty() == (body.size == 0);
        if !is_json || !is_whole {
            let why = if is_json { "was not captured whole" } else { "is not JSON" };
            judged.unchecked.push(format!("the {side}'s body {why}"));
            return Ok(());
        }
        let Some(value) = (if syntax.is_sequence() { sequence(body) } else { body.json() }) else {
            judged.breaches.push(format!("{side} does not parse as JSON"));
            return Ok(());
        };
        // Before `itemSchema`, descriptions gave a stream the schema of one item.
        let is_of_item = syntax.is_sequence() && !Shape::of(schema).has_type("array");
        for one in value.as_array().into_iter().flatten() {
            self.check(item, one, judged)?;
            if is_of_item {
                self.check(schema, one, judged)?;
            }
        }
        if is_of_item { Ok(()) } else { self.check(schema, &value, judged) }
    }

    fn check(&mut self, schema: Node<'a>, value: &Value, judged: &mut Judged) -> Result<()> {
        let side = self.name;
        if schema.value.is_null() {
            return Ok(());
        }
        match self.checker(schema)? {
            Err(why) => judged.unchecked.push(format!("{side}: {}", inline(why, 200))),
            Ok((check, is_partial)) => {
                judged
                    .unchecked
                    .extend(is_partial.then(|| format!("part of the {side}'s schema is remote or too large")));
                for (place, why) in check(value) {
                    let steps = place.split('/').map(|step| if step.parse::<usize>().is_ok() { "*" } else { step });
                    let place = format!("{side} {}", inline(&steps.collect::<Vec<_>>().join("/"), 120));
                    let breach = format!("{}: {}", place.trim_end(), inline(&why, 200));
                    judged.breaches.extend((!judged.breaches.contains(&breach)).then_some(breach));
                }
            }
        }
        judged.unchecked.dedup();
        Ok(())
    }

    fn checker(&mut self, schema: Node<'a>) -> Result<&Result<(Checker, bool), String>> {
        let key: *const Value = schema.value;
        if !self.checkers.contains_key(&key) {
            let converted = self.schemas.add(schema)?;
            let mut whole = self.schemas.whole(&converted);
            let is_cut = whole["$defs"].as_object().is_some_and(|all| all.values().any(|one| *one == true));
            let is_partial = is_cut || whole.to_string().contains(REMOTE);
            loosen(&mut whole);
            let checker = schema_checker(&whole).map(|check| (Box::new(check) as Checker, is_partial));
            self.checkers.insert(key, checker.map_err(|error| error.to_string()));
        }
        Ok(&self.checkers[&key])
    }
}

/// JSON texts one after another, as a list.
fn sequence(body: &Body) -> Option<Value> {
    let text = body.text()?.replace('\u{1e}', "\n");
    serde_json::Deserializer::from_str(&text).into_iter::<Value>().collect::<Result<_, _>>().ok()
}

/// Alternatives that a discriminator tells apart may overlap, and so may those that could not be read.
fn loosen(schema: &mut Value) {
    let overlaps = |one: &Value| one.get(PRESET).or(one.get(REMOTE)).is_some();
    if schema["oneOf"].as_array().is_some_and(|all| all.iter().any(overlaps))
        && let Some(alternatives) = schema.as_object_mut().and_then(|fields| fields.shift_remove("oneOf"))
    {
        schema["anyOf"] = alternatives;
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(loosen),
        Value::Object(fields) => fields.values_mut().for_each(loosen),
        _ => {}
    }
}
