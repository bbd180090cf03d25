//! The event listeners on an element, and those of its ancestors that its input would reach.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_cdp::SessionId;
use tapline_model::{Result, Target};

use crate::world::{Described, Handles, Resolved};
use crate::{CodeAt, Page};

const DELEGATED: [&str; 7] = ["click", "mousedown", "pointerdown", "keydown", "input", "change", "submit"];

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Listener {
    pub event: String,
    /// The ancestor that it is on; absent when it is on the element.
    pub on: Option<String>,
    /// Of capture, passive and once; or the framework, for a handler that it keeps itself.
    pub options: Vec<String>,
    /// The handler's source.
    pub handler: String,
    /// Its script's URL, where that has one.
    pub url: Option<String>,
    pub line: u64,
    /// Its place in the original source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// For whoever knows the script.
    #[serde(skip)]
    pub start: Option<(SessionId, CodeAt)>,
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

        let mut all = Vec::new();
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
                    place: None,
                    start: CodeAt::deserialize(&it).ok().map(|start| (session.id().clone(), start)),
                }
            };
            all.extend(listeners.into_iter().map(read).filter(|it| on.is_none() || DELEGATED.contains(&&*it.event)));
        }
        Ok(all)
    }
}
