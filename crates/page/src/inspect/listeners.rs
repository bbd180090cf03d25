//! The event listeners on an element, and those of its ancestors that its input would reach.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_cdp::SessionId;
use tapline_model::{Result, Target};

use crate::Page;
use crate::world::{Described, Handles, Resolved};

const DELEGATED: [&str; 7] = ["click", "mousedown", "pointerdown", "keydown", "input", "change", "submit"];
/// React listens at its root, and keeps an element's handlers among its props.
const REACT_HANDLERS: &str = "function () {
  const props = this[Object.keys(this).find((key) => key.startsWith('__reactProps$'))] ?? {};
  const isHandler = ([name, value]) => /^on[A-Z]/.test(name) && typeof value === 'function';
  return Object.entries(props).filter(isHandler).map(([name, handler]) => [name, String(handler)]);
}";

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Listener {
    pub event: String,
    /// The ancestor that it is on; absent when it is on the element.
    pub on: Option<String>,
    /// Of capture, passive and once; or React, for a handler among its props.
    pub options: Vec<String>,
    /// The handler's source.
    pub handler: String,
    /// Its script's URL, where that has one.
    pub url: Option<String>,
    pub line: u64,
    /// The script, for whoever knows its URL.
    #[serde(skip)]
    pub script: (SessionId, String),
}

#[derive(Deserialize)]
struct Attached {
    listeners: Vec<Value>,
}

impl Page {
    pub async fn listeners(&self, target: &Target) -> Result<Vec<Listener>> {
        let (world, node) = self.locate(Some(target)).await?;
        let (session, handles) = (&world.session, Handles::new(&world.session));
        let names: Vec<String> = self.attempt(&world, "ancestorNames", json!({ "id": node })).await?;
        let mut nodes = Vec::new();
        for (up, name) in [None].into_iter().chain(names.into_iter().map(Some)).enumerate() {
            let query = vec![json!({ "value": { "id": node, "up": up } })];
            let object = world.invoke("ancestor", query, json!({ "objectGroup": handles.group })).await?.object_id;
            let Described { node } = session.call("DOM.describeNode", json!({ "objectId": object })).await?;
            nodes.push((name, node.backend_node_id));
        }
        nodes.push((Some("document".into()), world.root));

        // Listeners are told only for objects of the world that added them, which is the page's own.
        let mut objects = Vec::new();
        for (name, node) in nodes {
            let node = json!({ "backendNodeId": node, "objectGroup": handles.group });
            objects.push((name, session.call::<Resolved>("DOM.resolveNode", node).await?.object.object_id));
        }
        let document = objects.last().and_then(|(_, object)| object.clone());
        let view = json!({ "objectId": document, "functionDeclaration": "function () { return this.defaultView; }" });
        let window: crate::world::Outcome = session.call("Runtime.callFunctionOn", view).await?;
        objects.push((Some("window".into()), window.result.object_id));

        let props = json!({ "objectId": objects[0].1, "functionDeclaration": REACT_HANDLERS, "returnByValue": true });
        let props: crate::world::Outcome = session.call("Runtime.callFunctionOn", props).await?;
        let props: Vec<(String, String)> = serde_json::from_value(props.result.value).unwrap_or_default();
        let of_react =
            |(event, handler)| Listener { event, handler, options: vec!["React".into()], ..Listener::default() };
        let mut all: Vec<_> = props.into_iter().map(of_react).collect();
        for (on, object) in objects {
            let Attached { listeners } =
                session.call("DOMDebugger.getEventListeners", json!({ "objectId": object })).await?;
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let read = |it: Value| {
                let options = [("useCapture", "capture"), ("passive", "passive"), ("once", "once")].into_iter();
                Listener {
                    event: text(&it["type"]),
                    on: on.clone(),
                    options: options.filter(|(flag, _)| it[flag] == true).map(|(_, word)| word.into()).collect(),
                    handler: text(&it["handler"]["description"]),
                    url: None,
                    line: it["lineNumber"].as_u64().unwrap_or_default() + 1,
                    script: (session.id().clone(), text(&it["scriptId"])),
                }
            };
            all.extend(listeners.into_iter().map(read).filter(|it| on.is_none() || DELEGATED.contains(&&*it.event)));
        }
        Ok(all)
    }
}
