//! What a schema says of a value, through its `$ref`s and the schemas that it combines.

use serde_json::Value;

use super::files::Node;

const MOST_PARTS: usize = 64;

/// A schema and those that it refers to or combines, the nearest first.
pub(super) struct Shape<'a>(Vec<Node<'a>>);

impl<'a> Shape<'a> {
    pub fn of(schema: Node<'a>) -> Self {
        let mut parts = vec![schema];
        let mut next = 0;
        while let Some(&part) = parts.get(next).filter(|_| next < MOST_PARTS) {
            parts.extend(part.target().ok().flatten());
            parts.extend(["allOf", "oneOf", "anyOf"].into_iter().flat_map(|key| part.get(key).items()));
            next += 1;
        }
        Self(parts)
    }

    /// The nearest keyword of this name, or else `null`.
    pub fn get(&self, keyword: &str) -> Node<'a> {
        self.all(keyword).next().unwrap_or(self.0[0].with(&Value::Null))
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = Node<'a>> {
        self.0.iter().map(move |part| part.get(keyword)).filter(|found| !found.value.is_null())
    }

    pub fn properties(&self) -> impl Iterator<Item = (&'a String, Node<'a>)> {
        self.all("properties").flat_map(Node::fields)
    }

    pub fn property(&self, name: &str) -> Node<'a> {
        let found = self.properties().find(|(own, _)| *own == name);
        found.map_or_else(|| self.get("additionalProperties"), |(_, schema)| schema)
    }

    pub fn requires(&self, name: &str) -> bool {
        self.all("required").flat_map(Node::items).any(|required| required.value == name)
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.all("type").any(|kind| kind.value == name || kind.items().any(|kind| kind.value == name))
    }
}
