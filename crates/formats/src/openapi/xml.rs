//! Data as XML, by the `xml` keywords of its schema.

use serde_json::Value;
use tapline_model::Result;
use tapline_rules::json;

use super::files::Node;
use super::shape::Shape;

const NIL: &str = r#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true""#;

/// What goes inside one element's tags.
#[derive(Default)]
struct Inside {
    attributes: String,
    content: String,
}

/// A root that has no name is called after its component, or else `root`.
pub(super) fn document(data: &Value, schema: Node) -> Result<String> {
    schema.followed()?;
    let shape = Shape::of(schema);
    let name = component(&shape).unwrap_or("root");
    let item = component(&Shape::of(shape.get("items"))).unwrap_or("item");
    let mut root = Inside::default();
    root.element(data, &shape, name, if keyword(&shape, "name").is_some() { None } else { Some(item) });
    Ok(format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", root.content))
}

fn component<'a>(shape: &Shape<'a>) -> Option<&'a str> {
    shape.get("$ref").value.as_str()?.rsplit('/').next()?.split('.').next()
}

fn keyword<'a>(shape: &Shape<'a>, name: &str) -> Option<&'a Value> {
    shape.all("xml").find_map(|xml| xml.value.get(name))
}

fn text_keyword<'a>(shape: &Shape<'a>, name: &str) -> Option<&'a str> {
    keyword(shape, name)?.as_str()
}

impl Inside {
    /// `name` is its property's.
    fn add(&mut self, data: &Value, schema: Node, name: &str) {
        let shape = Shape::of(schema);
        let is_set = |flag| keyword(&shape, flag).is_some_and(|flag| *flag == true);
        let node_type = match text_keyword(&shape, "nodeType") {
            Some(given) => given,
            None if is_set("attribute") => "attribute",
            None if data.is_array() && !is_set("wrapped") => "none",
            None => "element",
        };
        match node_type {
            "attribute" if data.is_null() => {}
            "attribute" => {
                let name = self.qualified(&shape, name, true);
                self.attributes += &format!(" {name}=\"{}\"", escaped(&json::text(data)));
            }
            "text" => self.content += &escaped(&json::text(data)),
            "cdata" => self.content += &format!("<![CDATA[{}]]>", json::text(data).replace("]]>", "]]]]><![CDATA[>")),
            "none" => self.children(data, &shape, name),
            _ => self.element(data, &shape, name, None),
        }
    }

    /// Unless `item` names them, a list's items are called as the element is.
    fn element(&mut self, data: &Value, shape: &Shape, name: &str, item: Option<&str>) {
        let mut inside = Self::default();
        let tag = inside.qualified(shape, name, false);
        inside.children(data, shape, item.or(text_keyword(shape, "name")).unwrap_or(name));
        let nil = if data.is_null() { NIL } else { "" };
        self.content += &format!("<{tag}{}{nil}>{}</{tag}>", inside.attributes, inside.content);
    }

    fn children(&mut self, data: &Value, shape: &Shape, item_name: &str) {
        match data {
            Value::Null => {}
            Value::Object(fields) => {
                fields.iter().for_each(|(name, field)| self.add(field, shape.property(name), name))
            }
            Value::Array(items) => {
                let mut first = shape.get("prefixItems").items();
                for item in items {
                    self.add(item, first.next().unwrap_or(shape.get("items")), item_name);
                }
            }
            scalar => self.content += &escaped(&json::text(scalar)),
        }
    }

    /// The name with its prefix. It declares the namespace, which an attribute has only with a prefix.
    fn qualified(&mut self, shape: &Shape, inferred: &str, is_attribute: bool) -> String {
        let name = text_keyword(shape, "name").unwrap_or(inferred);
        let mut name = name.replace(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c), "_");
        if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            name.insert(0, '_');
        }
        let prefix = text_keyword(shape, "prefix");
        if let Some(namespace) = text_keyword(shape, "namespace").filter(|_| prefix.is_some() || !is_attribute) {
            let declaration = prefix.map_or(" xmlns=".to_owned(), |prefix| format!(" xmlns:{prefix}="));
            if !self.attributes.contains(&declaration) {
                self.attributes += &format!("{declaration}\"{}\"", escaped(namespace));
            }
        }
        prefix.map_or(name.clone(), |prefix| format!("{prefix}:{name}"))
    }
}

fn escaped(text: &str) -> String {
    maud::html! { (text) }.into_string()
}
