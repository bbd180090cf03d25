//! An operation's responses: from their examples, or else from their schemas.

use std::collections::HashMap;

use serde_json::{Value, json};
use tapline_model::text::inline;
use tapline_model::{Headers, Result, is_token};
use tapline_rules::json::{self, escape, under};
use tapline_rules::{OneOrMany, Respond, Scalar};

use super::bodies::Syntax;
use super::examples::{Content, Example, examples, unused};
use super::files::{Files, Node, REMOTE};
use super::generate::{Misfits, generate};
use super::schemas::Schemas;
use crate::captured::set_body;

pub(super) struct Variant<'a> {
    /// What tells it from the others.
    pub label: String,
    pub respond: Respond,
    pub schema: Node<'a>,
}

pub(super) struct Responder<'a> {
    root: Node<'a>,
    schemas: Schemas<'a>,
    seed: u64,
    /// By schema, with its warnings. Many operations share one, and then agree on its data.
    made: HashMap<String, (Value, Vec<String>)>,
    misfits: Misfits,
}

/// The media type to answer with, and what describes its body.
struct Media<'a> {
    kind: String,
    /// It has `schema` or `itemSchema`, if there is any.
    holder: Node<'a>,
    examples: Vec<Example>,
}

impl<'a> Responder<'a> {
    pub fn new(files: &'a Files, seed: u64) -> Self {
        Self { root: files.root(), schemas: Schemas::default(), seed, made: HashMap::new(), misfits: Misfits::new() }
    }

    /// The success comes first.
    pub fn variants(&mut self, operation: Node<'a>, warnings: &mut Vec<String>) -> Result<Vec<Variant<'a>>> {
        let mut responses = Vec::new();
        for (key, response) in operation.get("responses").followed()?.fields() {
            match key.trim().to_ascii_uppercase().replace('X', "0").parse::<u16>() {
                Ok(status @ 200..600) => responses.push((key, response, Some(status))),
                _ if key == "default" => responses.push((key, response, None)),
                _ if key.starts_with("x-") => {}
                _ => warnings.push(format!("no rule can answer with the status {}", inline(key, 40))),
            }
        }
        // `default` is the success only where nothing else could be.
        responses.sort_by_key(|(_, _, status)| status.map_or(799, |status| status * 2));
        let mut variants = Vec::new();
        for (key, response, status) in responses {
            let status = status.unwrap_or(if variants.is_empty() { 200 } else { 500 });
            let made = self.responses(operation, response, key, status, warnings);
            variants.extend(made.map_err(|error| under(format!("/responses/{}", escape(key)), error))?);
        }
        if variants.is_empty() {
            warnings.push("it describes no response, so it gets an empty 200".into());
            let schema = operation.with(&Value::Null);
            variants.push(Variant { label: "200".into(), respond: Respond::default(), schema });
        }
        Ok(variants)
    }

    fn responses(
        &mut self,
        operation: Node<'a>,
        response: Node<'a>,
        key: &str,
        status: u16,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Variant<'a>>> {
        let response = response.followed()?;
        warnings.extend(response.remote().map(|_| REMOTE.to_owned()));
        let mut bare = Respond { status, ..Respond::default() };
        self.add_headers(response, &mut bare, warnings)?;
        let media = self.media(operation, response, warnings)?.filter(|_| !matches!(status, 204 | 304));
        let Some(Media { kind, holder, mut examples }) = media else {
            return Ok(vec![Variant { label: key.into(), respond: bare, schema: response.with(&Value::Null) }]);
        };
        let (syntax, schema) = (Syntax::of(&kind), holder.get("schema"));
        if examples.is_empty() {
            examples.push(Example { name: None, content: self.made_up(&kind, holder, warnings)? });
        }
        let kind = if syntax == Syntax::Any { "application/json".to_owned() } else { kind.replace("/*", "/plain") };
        let mut variants = Vec::new();
        for Example { name, content } in examples {
            let mut respond = bare.clone();
            match content {
                Content::Serialized(bytes) => set_body(&mut respond, &bytes),
                Content::Data(data) => {
                    if !syntax.write(data, schema, &mut respond)? {
                        warnings.push(format!("a body of {kind} needs an example in text, so it is empty"));
                    }
                }
            }
            if kind != "application/json" || respond.json.is_none() {
                respond.headers.insert("content-type".into(), OneOrMany(vec![Scalar(kind.clone())]));
            }
            let label = name.map_or(key.to_owned(), |name| format!("{key} {name}"));
            variants.push(Variant { label, respond, schema });
        }
        Ok(variants)
    }

    fn add_headers(&mut self, response: Node<'a>, respond: &mut Respond, warnings: &mut Vec<String>) -> Result<()> {
        for (name, header) in response.get("headers").fields() {
            let lower = name.to_ascii_lowercase();
            if Headers::FRAMING.contains(&&*lower) || lower == "content-type" || lower.starts_with("access-control-") {
                continue;
            }
            if !is_token(name) {
                warnings.push(format!("{} is left out, since it is no header name", inline(name, 60)));
                continue;
            }
            let header = header.followed()?;
            let header = header.get("content").fields().next().map_or(Ok(header), |(_, media)| media.followed())?;
            let schema = if header.value.get("schema").is_some() { header.get("schema") } else { header };
            let value = match examples(header, warnings).into_iter().next().map(|example| example.content) {
                Some(Content::Data(value)) => value,
                Some(Content::Serialized(bytes)) => String::from_utf8_lossy(&bytes).lines().collect(),
                None => self.data(schema, 0, warnings)?,
            };
            let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice).iter();
            let values = values.filter(|value| !value.is_object()).map(json::text);
            respond
                .headers
                .insert(name.clone(), values.map(|text| Scalar(text.replace(char::is_control, " "))).collect());
        }
        Ok(())
    }

    fn media(&self, operation: Node<'a>, response: Node<'a>, warnings: &mut Vec<String>) -> Result<Option<Media<'a>>> {
        if let Some((kind, media)) = response.get("content").fields().min_by_key(|(kind, _)| Syntax::of(kind)) {
            let holder = media.followed()?;
            warnings.extend(holder.remote().map(|_| REMOTE.to_owned()));
            return Ok(Some(Media { kind: kind.clone(), holder, examples: examples(holder, warnings) }));
        }
        // Version 2.0 has its examples by media type.
        if let Some((kind, example)) = response.get("examples").fields().min_by_key(|(kind, _)| Syntax::of(kind)) {
            let data = example.example().map_err(|error| warnings.push(unused(None, &error.message)));
            let examples = data.into_iter().map(|data| Example { name: None, content: Content::Data(data) }).collect();
            return Ok(Some(Media { kind: kind.clone(), holder: response, examples }));
        }
        let kinds = [operation, self.root].into_iter().find_map(|holder| holder.value["produces"].as_array());
        let kind = kinds.into_iter().flatten().filter_map(Value::as_str).min_by_key(|kind| Syntax::of(kind));
        let kind = kind.unwrap_or("application/json").to_owned();
        Ok((!response.value["schema"].is_null()).then(|| Media { kind, holder: response, examples: Vec::new() }))
    }

    /// For a media type that has no example.
    fn made_up(&mut self, kind: &str, holder: Node<'a>, warnings: &mut Vec<String>) -> Result<Content> {
        let (syntax, schema, item) = (Syntax::of(kind), holder.get("schema"), holder.get("itemSchema"));
        let data = if !schema.value.is_null() {
            self.data(schema, 0, warnings)?
        } else if !item.value.is_null() {
            json!([self.data(item, 0, warnings)?, self.data(item, 1, warnings)?])
        } else if syntax == Syntax::Text {
            "text".into()
        } else {
            warnings.push(format!("its {kind} has no schema and no example, so the body is empty"));
            return Ok(Content::Serialized(Vec::new()));
        };
        if syntax == Syntax::Binary && data.is_string() {
            warnings.push(format!("its {kind} has no example, so the body is a word"));
        }
        Ok(Content::Data(data))
    }

    /// Each `draw` gives other data.
    fn data(&mut self, schema: Node<'a>, draw: u64, warnings: &mut Vec<String>) -> Result<Value> {
        let converted = self.schemas.add(schema)?;
        let (value, remarks) = self.made.entry(format!("{draw}{converted}")).or_insert_with(|| {
            // From the schema as written, so that adding an operation changes no other's data.
            let mix = |seed: u64, byte: u8| (seed ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            let seed = json::rounded(schema.value.clone()).to_string().bytes().fold(self.seed ^ draw, mix);
            generate(&converted, &self.schemas, seed, &mut self.misfits)
        });
        warnings.extend(remarks.iter().cloned());
        Ok(value.clone())
    }
}
