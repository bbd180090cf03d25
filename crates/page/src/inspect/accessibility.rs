//! The browser's own accessibility tree, which is what a screen reader is given.

use std::collections::HashMap;
use std::fmt::Write;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_model::text::{inline, quote};
use tapline_model::{Code, Error, Result, Target};

use crate::survey::Care;
use crate::world::World;
use crate::{Page, despite_navigation};

const DEADLINE: Duration = Duration::from_secs(40);
const DEEPEST_INDENT: usize = 60;
/// Properties that tell nothing when they are false; `checked=false` does.
const FLAGS: [&str; 8] = ["invalid", "required", "readonly", "multiline", "multiselectable", "modal", "atomic", "busy"];

#[derive(Deserialize)]
struct Tree {
    nodes: Vec<AxNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AxNode {
    node_id: String,
    ignored: bool,
    role: Told,
    name: Told,
    description: Told,
    properties: Vec<Property>,
    child_ids: Vec<String>,
    #[serde(rename = "backendDOMNodeId")]
    dom_node: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Told {
    value: Value,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Told,
}

impl Told {
    fn text(&self) -> &str {
        self.value.as_str().unwrap_or_default()
    }
}

impl Page {
    /// One node a line. Without a target, each frame's tree follows the page's.
    pub async fn accessibility_tree(&self, target: Option<&Target>) -> Result<String> {
        if target.is_some() {
            let (world, node) = self.enter(target).await?;
            let top = match node {
                Some(node) => world.describe(node).await?.backend_node_id,
                None => world.root,
            };
            return tree_of(&world, top).await;
        }
        let mut text = String::new();
        for frame in despite_navigation(|| self.survey(Care::Fresh)).await?.frames {
            text += &tree_of(&frame.world, frame.world.root).await?;
        }
        Ok(text)
    }
}

async fn tree_of(world: &World, top: i64) -> Result<String> {
    let Tree { nodes } =
        world.session.call_within(DEADLINE, "Accessibility.getFullAXTree", json!({ "frameId": world.frame })).await?;
    let mut unseen: HashMap<&str, &AxNode> = nodes.iter().map(|node| (&*node.node_id, node)).collect();
    let top = nodes.iter().find(|node| node.dom_node == Some(top));
    let top = top.ok_or_else(|| Error::new(Code::NotFound, "the element is not in the accessibility tree"))?;
    let (mut text, mut stack) = (String::new(), vec![(top, 0)]);
    while let Some((node, depth)) = stack.pop() {
        let shown = !node.ignored && node.role.text() != "InlineTextBox";
        if shown {
            let _ = writeln!(text, "{}{}", " ".repeat(DEEPEST_INDENT.min(depth)), node.line());
        }
        // What is inside a text field is its value, which may be a secret.
        if !node.properties.iter().any(|it| it.name == "editable" && it.value.value == "plaintext") {
            let children = node.child_ids.iter().rev().filter_map(|id| unseen.remove(&**id));
            stack.extend(children.map(|child| (child, depth + usize::from(shown))));
        }
    }
    Ok(text)
}

impl AxNode {
    fn line(&self) -> String {
        let mut parts = vec![inline(self.role.text(), 60)];
        parts.extend((!self.name.text().is_empty()).then(|| quote(self.name.text(), usize::MAX)));
        parts.extend(
            (!self.description.text().is_empty())
                .then(|| format!("description={}", quote(self.description.text(), usize::MAX))),
        );
        for Property { name, value: Told { value } } in &self.properties {
            let is_off = *value == false || *value == "false";
            match value {
                Value::Null => {}
                _ if name == "valuetext" || (is_off && FLAGS.contains(&&**name)) => {}
                Value::Bool(true) => parts.push(name.clone()),
                value => parts.push(format!("{name}={value}")),
            }
        }
        parts.join(" ")
    }
}
