//! Reading from JSON and XML, and printing them.

use std::rc::Rc;

use serde_json::Value as Json;
use tapline_checks::xml::Document;
use tapline_checks::{JavaRegex, JsonPath, Miss, Selected, XPath, json};

use super::json_edits::with_decimals_of;
use super::{Call, Outcome, Table, complain};
use crate::value::{Style, Value, without_nulls};

pub const HELPERS: Table = &[
    ("jsonPath", json_path),
    ("parseJson", parse_json),
    ("toJson", |call| match call.argument(0) {
        Value::Null => Ok(Value::Null),
        value => Ok(json::pretty(&without_nulls(value.to_json())).into()),
    }),
    ("formatJson", |call| {
        reformat(call, "JSON", |text, is_pretty| {
            let json = json::parse_exactly(text)?;
            Ok(with_decimals_of(&[text], &if is_pretty { json::pretty(&json) } else { json::compact(&json) }).into())
        })
    }),
    ("xPath", |call| xpath(call, "")),
    ("soapXPath", |call| xpath(call, "/Envelope/Body/")),
    ("formatXml", |call| {
        reformat(call, "XML", |text, is_pretty| match Document::parse(text.trim()) {
            Ok(document) => Ok(if is_pretty { document.pretty() } else { document.compact() }.into()),
            Err(_) => complain("Input is not valid XML"),
        })
    }),
];

/// What this render parsed last. A template tends to ask one body many questions.
#[derive(Default)]
pub struct Parsed {
    json: Option<(Rc<str>, Rc<Json>)>,
    xml: Option<(Rc<str>, Rc<Document>)>,
    pub regexes: Vec<JavaRegex>,
}

fn remembered<T>(last: &mut Option<(Rc<str>, Rc<T>)>, source: &Value, parse: fn(&str) -> Option<T>) -> Option<Rc<T>> {
    let text = if let Value::Text(text) = source { text.clone() } else { source.text().into() };
    if last.as_ref().is_none_or(|(known, _)| !Rc::ptr_eq(known, &text) && *known != text) {
        *last = Some((text.clone(), Rc::new(parse(&text)?)));
    }
    last.as_ref().map(|(_, parsed)| parsed.clone())
}

fn json_path(call: &mut Call) -> Outcome {
    let source = call.argument(0);
    if source.text().is_empty() {
        return Ok(Value::Null);
    }
    let Ok(expression) = call.text(1) else { return complain("The JSONPath cannot be empty") };
    let Ok(path) = JsonPath::new(&expression) else {
        return complain(format!("{expression} is not a valid JSONPath expression"));
    };
    let document = match &source {
        Value::List(list) if list.style != Style::First => Some(Rc::new(source.to_json())),
        Value::Map(_) => Some(Rc::new(source.to_json())),
        _ => remembered(&mut call.renderer.parsed.json, &source, |text| json::parse_loosely_exactly(text).ok()),
    };
    let Some(document) = document else { return complain(format!("{} is not valid JSON", source.text())) };
    match path.read_or_null(&document).as_deref() {
        Err(Miss::TooMuchWork) => Err(call.fault("takes too much work")),
        Err(_) | Ok(Json::Null) => Ok(call.option("default").cloned().unwrap_or("".into())),
        Ok(found) => Ok(Value::from_json(found, Style::Json)),
    }
}

fn parse_json(call: &mut Call) -> Outcome {
    let (source, name) = (call.block_or_argument(0)?, call.argument(usize::from(call.block.is_none())));
    let value = match source.text().trim() {
        "" => Value::map(Style::Java, []),
        text if text.starts_with(['{', '[']) => Value::from_json(&json::parse_exactly(text)?, Style::Java),
        _ => return Err(call.fault("needs a JSON object or array")),
    };
    call.assign(name, value)
}

fn reformat(call: &mut Call, language: &str, print: fn(&str, bool) -> Outcome) -> Outcome {
    let name = &call.tag.name.source;
    let Value::Text(text) = call.block_or_argument(0)? else {
        return complain(format!(
            "{name} should take a block of {language} to format or a single parameter of type String"
        ));
    };
    match call.text_option("format").as_deref().unwrap_or("pretty") {
        format @ ("pretty" | "compact") => print(&text, format == "pretty"),
        format => complain(format!("{name}: format [{format}] should be one of [pretty, compact]")),
    }
}

fn xpath(call: &mut Call, prefix: &str) -> Outcome {
    let source = call.argument(0);
    let Ok(expression) = call.text(1).map(|text| format!("{prefix}{text}")) else {
        return complain("The XPath expression cannot be empty");
    };
    let Some(document) = remembered(&mut call.renderer.parsed.xml, &source, |text| Document::parse(text).ok()) else {
        return complain(format!("{} is not valid XML", source.java_text()));
    };
    let found: Vec<_> = match XPath::new(&expression, Vec::new()).ok().and_then(|path| path.select(&document)) {
        Some(Selected::Nodes(nodes)) => nodes.into_iter().map(|id| Value::Xml(document.clone(), id)).collect(),
        Some(other) => other.shown(&document).map(Value::from).collect(),
        None => return complain(format!("{expression} is not a valid XPath expression")),
    };
    Ok(Value::list(Style::First, found))
}
