//! A flow file: steps, and the traffic that it may carry. Users commit these, so a field is never renamed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_saphyr::Spanned;
use tapline_model::{Code, Error, Result, is_default};
use tapline_rules::Rule;

use crate::document;
use crate::stack::deep;

pub const VERSION: u32 = 1;
pub const MOST_STEPS: usize = 1000;

/// Upper case only, so that a script's own `${name}` is left alone.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(\$)?\{([A-Z_][A-Z0-9_]*)\}").expect("a valid regex"));

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    pub version: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Where paths are taken from when the caller names no other.
    #[serde(skip_serializing_if = "is_default")]
    pub base_url: Option<String>,
    pub steps: Vec<Value>,
    /// Rules that answer the app's calls.
    #[serde(skip_serializing_if = "is_default")]
    pub traffic: Vec<Rule>,
    /// Rules for its documents and assets, which answer only when the app cannot be reached.
    #[serde(skip_serializing_if = "is_default")]
    pub pages: Vec<Rule>,
    /// The line that each step starts on, if it was read from a file.
    #[serde(skip)]
    pub lines: Vec<u64>,
}

/// A part of a string in a step.
#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Text(&'a str),
    Variable(&'a str),
}

impl Flow {
    /// `None` for a document of another kind, which has no `steps`.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>> {
        let mut value = document::parse(bytes)?;
        if value.get("steps").is_none() {
            return Ok(None);
        }
        if let Some(version) = value["version"].as_u64().filter(|version| *version != u64::from(VERSION)) {
            let error = Error::invalid(format!("it has version {version}, and this tapline reads {VERSION}"));
            return Err(error.hint("a higher version needs a newer tapline"));
        }
        value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
        let flow: Self = tapline_rules::json::read(&value)?;
        match flow.steps.len() {
            0 => Err(Error::invalid("steps is empty")),
            n if n > MOST_STEPS => {
                Err(Error::new(Code::TooLarge, format!("a flow has at most {MOST_STEPS} steps, not {n}")))
            }
            _ => Ok(Some(Self { lines: lines(bytes).unwrap_or_default(), ..flow })),
        }
    }

    pub fn write(&self) -> Result<String> {
        document::to_yaml(&json!(self))
    }

    /// `step 3 (line 7)`, for the step at `index`.
    pub fn place(&self, index: usize) -> String {
        let line = self.lines.get(index).map(|line| format!(" (line {line})"));
        format!("step {}{}", index + 1, line.unwrap_or_default())
    }

    /// The variables that its steps use.
    pub fn variables(&self) -> BTreeSet<String> {
        let (mut names, mut steps) = (BTreeSet::new(), Value::from(self.steps.clone()));
        each_text(&mut steps, &mut |text| {
            names.extend(parts(text).into_iter().filter_map(|part| match part {
                Part::Variable(name) => Some(name.to_owned()),
                Part::Text(_) => None,
            }));
        });
        names
    }
}

fn lines(bytes: &[u8]) -> Option<Vec<u64>> {
    #[derive(Deserialize)]
    struct Placed {
        steps: Vec<Spanned<IgnoredAny>>,
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let placed = deep(|| serde_saphyr::from_str::<Placed>(&text).ok()).ok()??;
    Some(placed.steps.iter().map(|step| step.referenced.line()).collect())
}

/// A step's operation, and its arguments or its first argument alone.
pub fn split(step: &Value) -> Result<(&str, Value)> {
    let hint = r#"write {"click":"e7"}, or {"fill":{"target":"e3","value":"Ada"}}"#;
    let entries = match step {
        Value::Object(entries) => entries,
        Value::String(tool) if !tool.contains(['"', ':']) => return Ok((tool, Value::Null)),
        _ => return Err(Error::invalid("a step is an operation's name with its arguments").hint(hint)),
    };
    match (entries.iter().next(), entries.get("tool").and_then(Value::as_str)) {
        (_, Some(tool)) if entries.keys().all(|key| key == "tool" || key == "args") => Ok((tool, step["args"].clone())),
        (Some((tool, args)), _) if entries.len() == 1 => Ok((tool, args.clone())),
        _ => {
            Err(Error::invalid(format!("a step has one key, its operation, and this has {}", entries.len())).hint(hint))
        }
    }
}

/// The shortest way to write a step. `first` names the operation's first argument.
pub fn step(tool: &str, first: &str, mut args: Map<String, Value>) -> Value {
    let is_alone = args.len() == 1 && args.get(first).is_some_and(|value| !value.is_object());
    json!({ tool: if is_alone { args[first].take() } else { args.into() } })
}

/// `${NAME}` is a variable, and `$${NAME}` is that text itself.
pub fn parts(text: &str) -> Vec<Part<'_>> {
    let (mut parts, mut from) = (Vec::new(), 0);
    for found in VARIABLE.captures_iter(text) {
        let whole = found.get_match();
        let name = found.get(2).map_or("", |name| name.as_str());
        parts.push(Part::Text(&text[from..whole.start()]));
        parts.push(if found.get(1).is_some() { Part::Text(&whole.as_str()[1..]) } else { Part::Variable(name) });
        from = whole.end();
    }
    parts.push(Part::Text(&text[from..]));
    parts.retain(|part| *part != Part::Text(""));
    parts
}

/// `text` with nothing in it that reads as a variable.
pub fn literal(text: &str) -> String {
    VARIABLE.replace_all(text, "$$$0").into_owned()
}

pub fn each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(entries) => entries.values_mut().for_each(|item| each_text(item, visit)),
        Value::String(text) => visit(text),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOW: &str =
        "version: 1\n\nsteps:\n  - navigate: /a\n  # Then.\n  - fill:\n      value: ${B}${A}$${C}\n  - snapshot\n";

    #[test]
    fn a_flow_reads_alike_however_it_was_saved() {
        let clean = Flow::read(FLOW.as_bytes()).unwrap().unwrap();
        assert_eq!(
            (&clean.lines[..], Vec::from_iter(clean.variables())),
            (&[4, 6, 8][..], vec!["A".into(), "B".into()])
        );
        assert_eq!(Flow::read(format!("\u{feff}{}", FLOW.replace('\n', "\r\n")).as_bytes()), Ok(Some(clean.clone())));
        assert_eq!(Flow::read(clean.write().unwrap().as_bytes()).unwrap().unwrap().steps, clean.steps);
    }

    #[test]
    fn what_is_no_flow_of_this_version_says_why() {
        let refusal = |text: &str| Flow::read(text.as_bytes()).unwrap_err().message;
        assert!(refusal("version: 2\nsteps: [{later: 1}]\nnew: 1").contains("version 2"));
        assert!(refusal("steps: [snapshot]\nbaseurl: x").contains("baseurl"));
        assert_eq!(refusal("steps:"), "steps is empty");
        assert_eq!(Flow::read(b"rules: []"), Ok(None));
    }

    #[test]
    fn a_literal_text_reads_back_as_itself() {
        for text in ["${A}", "$${A}", "a $ {A} ${b} $$${C}"] {
            let written = literal(text);
            let read = parts(&written).into_iter().map(|part| if let Part::Text(text) = part { text } else { "?" });
            assert_eq!(read.collect::<String>(), text);
        }
    }
}
