//! Printing a console call's arguments as a console would, from what the event itself carries.

use serde::Deserialize;
use serde_json::Value;
use tapline_model::Frame;

use super::protocol::page_frames;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RemoteObject {
    #[serde(rename = "type")]
    kind: String,
    subtype: String,
    value: Value,
    description: Option<String>,
    preview: Option<Preview>,
    object_id: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Preview {
    overflow: bool,
    properties: Vec<Property>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Property {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    subtype: String,
    value: String,
}

impl RemoteObject {
    /// The object to ask about, when its preview leaves something out.
    pub(super) fn abridged(&self) -> Option<&str> {
        let hides = |property: &Property| {
            (property.kind == "object" && property.subtype != "null") || property.value.contains('…')
        };
        let lossy =
            self.preview.as_ref().is_none_or(|preview| preview.overflow || preview.properties.iter().any(hides));
        let plain = match self.subtype.as_str() {
            "" | "array" => lossy,
            subtype => matches!(subtype, "map" | "set" | "proxy"),
        };
        self.object_id.as_deref().filter(|_| self.kind == "object" && plain)
    }

    /// Where an `Error` was made, from the text of its `stack`.
    pub(super) fn error_stack(&self) -> Option<Vec<Frame>> {
        let stack = self.description.as_deref().filter(|_| self.subtype == "error")?;
        // A script with no URL, such as `<anonymous>`, cannot be looked up.
        let frames = tapline_sources::stack::parse_v8(stack).filter(|frame| frame.url.contains(':'));
        Some(page_frames(frames)).filter(|frames| !frames.is_empty())
    }

    pub(super) fn print(&self) -> String {
        let description = self.description.as_deref().unwrap_or_default();
        match (self.kind.as_str(), self.subtype.as_str(), &self.preview) {
            ("string", ..) => self.value.as_str().unwrap_or_default().to_owned(),
            ("undefined", ..) => "undefined".into(),
            ("boolean", ..) | (_, "null", _) => self.value.to_string(),
            (_, "error", _) => description.split("\n    at ").next().unwrap_or_default().to_owned(),
            ("object", "array", Some(preview)) => format!("[{}]", preview.list(false)),
            ("object", "", Some(preview)) if description == "Object" => format!("{{{}}}", preview.list(true)),
            ("object", "", Some(preview)) => format!("{description} {{{}}}", preview.list(true)),
            _ => description.to_owned(),
        }
    }

    pub(super) fn is_string(&self) -> bool {
        self.kind == "string"
    }
}

impl Preview {
    fn list(&self, named: bool) -> String {
        let print = |property: &Property| {
            let value = match property.kind.as_str() {
                "string" => Value::from(property.value.as_str()).to_string(),
                "function" | "accessor" => property.kind.clone(),
                _ => property.value.clone(),
            };
            if named { format!("{}: {value}", property.name) } else { value }
        };
        self.properties.iter().map(print).chain(self.overflow.then(|| "…".into())).collect::<Vec<_>>().join(", ")
    }
}

/// Joins printed arguments. When `formats`, the first may hold specifiers such as `%s`, which consume the next ones.
pub(super) fn join(arguments: &[String], formats: bool) -> String {
    let Some((first, rest)) = arguments.split_first() else { return String::new() };
    let (mut text, mut rest) = (String::new(), rest.iter().peekable());
    let mut characters = first.chars().peekable();
    while let Some(character) = characters.next() {
        let specifies = formats && character == '%' && rest.peek().is_some();
        match characters.next_if(|next| specifies && "sdifoOc%".contains(*next)) {
            Some('%') | None => text.push(character),
            Some('c') => drop(rest.next()),
            Some(_) => text.extend(rest.next().map(String::as_str)),
        }
    }
    rest.for_each(|argument| text.extend([" ", argument]));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specifiers_consume_arguments_and_styles_vanish() {
        let arguments = ["%c%s is 100%% %q", "color:red", "it", "done"].map(String::from);
        assert_eq!(join(&arguments, true), "it is 100% %q done");
        assert_eq!(join(&["50%d".into()], true), "50%d");
    }

    #[test]
    fn an_error_prints_without_its_stack_and_keeps_its_frames() {
        let stack = "TypeError: no\n    at save (http://a.test:80/app.js?v=1:3:9)\n    at Array.map (<anonymous>)\n    at async http://a.test:80/b.js:1:2";
        let error =
            RemoteObject { subtype: "error".into(), description: Some(stack.into()), ..RemoteObject::default() };
        assert_eq!(error.print(), "TypeError: no");
        let places: Vec<_> = error.error_stack().unwrap().iter().map(|frame| frame.place("http://a.test:80")).collect();
        assert_eq!(places, ["/app.js:3", "/b.js:1"]);
    }
}
