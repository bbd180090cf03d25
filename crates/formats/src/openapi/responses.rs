//! An operation's responses: from their examples, or else from their schemas.

use std::collections::HashMap;

use serde_json::Value;
use tapline_model::{Headers, Result};
use tapline_rules::json::{escape, under};
use tapline_rules::{OneOrMany, Respond, Scalar};

use super::files::{Files, Node, REMOTE};
use super::generate::generate;
use super::schemas::Schemas;

pub(super) struct Variant {
    /// What tells it from the one that is switched on, which has none.
    pub label: Option<String>,
    pub respond: Respond,
}

pub(super) struct Responder<'a> {
    root: Node<'a>,
    schemas: Schemas<'a>,
    seed: u64,
    /// By schema, with its warnings. Many operations share one, and then agree on its data.
    made: HashMap<String, (Value, Vec<String>)>,
}

/// A body with its example's name.
type Example = (Option<String>, Option<Value>);

impl<'a> Responder<'a> {
    pub fn new(files: &'a Files, seed: u64) -> Self {
        Self { root: files.root(), schemas: Schemas::default(), seed, made: HashMap::new() }
    }

    /// The success comes first.
    pub fn variants(&mut self, operation: Node<'a>, warnings: &mut Vec<String>) -> Result<Vec<Variant>> {
        let status =
            |key: &str| key.to_ascii_uppercase().replace('X', "0").parse().ok().filter(|n| (200..600).contains(n));
        let mut responses: Vec<(&String, Node, Option<u16>)> = (operation.get("responses").followed()?.fields())
            .map(|(key, response)| (key, response, status(key)))
            .filter(|(key, _, status)| status.is_some() || *key == "default")
            .collect();
        // `default` is the success only where nothing else could be.
        responses.sort_by_key(|(_, _, status)| status.map_or(799, |status| status * 2));
        let mut variants: Vec<Variant> = Vec::new();
        for (key, response, status) in responses {
            let status = status.unwrap_or(if variants.is_empty() { 200 } else { 500 });
            let made = self.responses(operation, response, status, warnings);
            for (name, respond) in made.map_err(|error| under(format!("/responses/{}", escape(key)), error))? {
                let label = name.map_or(key.clone(), |name| format!("{key} {name}"));
                variants.push(Variant { label: (!variants.is_empty()).then_some(label), respond });
            }
        }
        if variants.is_empty() {
            warnings.push("it describes no response, so it gets an empty 200".into());
            variants.push(Variant { label: None, respond: Respond::default() });
        }
        Ok(variants)
    }

    fn responses(
        &mut self,
        operation: Node<'a>,
        response: Node<'a>,
        status: u16,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<(Option<String>, Respond)>> {
        let (response, mut bare) = (response.followed()?, Respond { status, ..Respond::default() });
        warnings.extend(response.remote().map(|_| REMOTE.to_owned()));
        for (name, header) in response.get("headers").fields() {
            let (header, lower) = (header.followed()?, name.to_ascii_lowercase());
            if !(Headers::FRAMING.contains(&&*lower) || lower == "content-type" || lower.starts_with("access-control-"))
            {
                let schema = if header.value.get("schema").is_some() { header.get("schema") } else { header };
                let value = match examples(header)?.into_iter().find_map(|(_, value)| value) {
                    Some(example) => example,
                    None => self.data(schema, warnings)?,
                };
                let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice).iter();
                let values = values
                    .filter(|value| !value.is_object())
                    .map(|value| Scalar(text(value).replace(char::is_control, " ")));
                bare.headers.insert(name.clone(), values.collect());
            }
        }
        let Some((kind, schema, mut bodies)) =
            self.content(operation, response)?.filter(|_| !matches!(status, 204 | 304))
        else {
            return Ok(vec![(None, bare)]);
        };
        let is_json = rank(&kind) < 3;
        if bodies.is_empty() {
            let made = if schema.value.is_null() { None } else { Some(self.data(schema, warnings)?) };
            bodies.push((None, made));
        }
        let kind =
            if kind.contains('*') && is_json { "application/json".to_owned() } else { kind.replace("/*", "/plain") };
        let wants_text = schema.followed()?.value["type"] == "string";
        let respond = |(name, body): Example| {
            let mut respond = bare.clone();
            match body {
                // JSON is often pasted into an example as text.
                Some(Value::String(text)) if is_json && !wants_text && text.trim_start().starts_with(['{', '[']) => {
                    respond.body = Some(text)
                }
                Some(value) if is_json => respond.json = Some(value),
                Some(Value::Object(_) | Value::Array(_)) => {
                    warnings.push(format!("a body of {kind} needs an example in text"))
                }
                other => respond.body = other.as_ref().map(text),
            }
            if kind != "application/json" || respond.json.is_none() {
                respond.headers.insert("content-type".into(), OneOrMany(vec![Scalar(kind.clone())]));
            }
            (name, respond)
        };
        Ok(bodies.into_iter().map(respond).collect())
    }

    /// The media type to answer with, its schema and its examples.
    fn content(&self, operation: Node<'a>, response: Node<'a>) -> Result<Option<(String, Node<'a>, Vec<Example>)>> {
        if let Some((kind, media)) = response.get("content").fields().min_by_key(|(kind, _)| rank(kind)) {
            let media = media.followed()?;
            return Ok(Some((kind.clone(), media.get("schema"), examples(media)?)));
        }
        let schema = response.get("schema");
        if let Some((kind, example)) = response.get("examples").fields().min_by_key(|(kind, _)| rank(kind)) {
            return Ok(Some((kind.clone(), schema, vec![(None, Some(example.example()?))])));
        }
        let kinds = [operation, self.root].into_iter().find_map(|holder| holder.value["produces"].as_array());
        let kind = kinds.into_iter().flatten().filter_map(Value::as_str).min_by_key(|kind| rank(kind));
        Ok((!schema.value.is_null()).then(|| (kind.unwrap_or("application/json").to_owned(), schema, Vec::new())))
    }

    fn data(&mut self, schema: Node<'a>, warnings: &mut Vec<String>) -> Result<Value> {
        let converted = self.schemas.add(schema)?;
        let (value, remarks) = self.made.entry(converted.to_string()).or_insert_with(|| {
            // From the schema as written, so that adding an operation changes no other's data.
            let seed = schema
                .value
                .to_string()
                .bytes()
                .fold(self.seed, |seed, byte| (seed ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
            let mut remarks = Vec::new();
            (generate(&converted, &self.schemas, seed, &mut remarks), remarks)
        });
        warnings.extend(remarks.iter().cloned());
        Ok(value.clone())
    }
}

fn examples(holder: Node) -> Result<Vec<Example>> {
    let mut all = Vec::new();
    if holder.value.get("example").is_some() {
        all.push((None, Some(holder.get("example").example()?)));
    }
    for (name, example) in holder.get("examples").followed()?.fields() {
        let example = example.followed()?;
        if example.value.get("value").is_some() {
            all.push((Some(name.clone()), Some(example.get("value").example()?)));
        }
    }
    Ok(all)
}

/// JSON is preferred, and ranks below 3.
fn rank(kind: &str) -> u8 {
    match kind.split(';').next().unwrap_or(kind).trim() {
        "application/json" => 0,
        kind if kind.ends_with("+json") || kind.ends_with("/json") => 1,
        "*/*" | "application/*" => 2,
        kind if kind.ends_with("xml") => 4,
        _ => 3,
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
