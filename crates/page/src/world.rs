//! Calling our scripts in one document. They run in an isolated world, out of the page's reach.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tapline_cdp::Session;
use tapline_model::text::inline;
use tapline_model::{Code, Context, Error, Result};

use crate::link;

/// About one animation frame.
pub const FRAME: Duration = Duration::from_millis(16);

/// A node's number in its own document.
pub type NodeId = u32;

pub struct World {
    pub session: Session,
    pub frame: String,
    /// Tells this document from every other that the frame has held.
    pub document: Arc<str>,
    pub context: i64,
    /// The backend id of the document's node.
    pub root: i64,
    /// Unlike a context id, an object id means nothing in another process, so a call cannot reach the wrong document.
    api: String,
    /// The backend ids of the nodes whose listeners the script has been told about.
    pub listening: Mutex<HashSet<i64>>,
}

/// What `Runtime.evaluate` and `Runtime.callFunctionOn` answer.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub result: Remote,
    pub exception_details: Option<Thrown>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Remote {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub class_name: Option<String>,
    pub value: Value,
    pub unserializable_value: Option<String>,
    pub description: Option<String>,
    pub object_id: Option<String>,
    pub deep_serialized_value: Value,
}

#[derive(Deserialize)]
pub struct Thrown {
    pub text: String,
    pub exception: Option<Remote>,
}

#[derive(Deserialize)]
pub struct Resolved {
    pub object: Remote,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub backend_node_id: i64,
    pub frame_id: Option<String>,
    pub shadow_root_type: Option<String>,
}

#[derive(Deserialize)]
pub struct Described {
    pub node: Description,
}

/// Handles to a page's objects, which keep them alive until this is dropped.
pub struct Handles {
    session: Session,
    pub group: String,
}

impl World {
    pub async fn open(session: Session, frame: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Opened {
            execution_context_id: i64,
        }
        // In a world shared with its parent, a frame's nodes could get the parent's prototypes, and fail `instanceof`.
        let world = json!({ "frameId": frame, "worldName": name_of_world(frame) });
        let context = session.call::<Opened>("Page.createIsolatedWorld", world).await?.execution_context_id;
        let script = json!({ "expression": *link::WORLD, "contextId": context, "silent": true });
        let api = ours(session.call("Runtime.evaluate", script).await?)?.object_id.unwrap_or_default();
        let (frame, listening) = (frame.to_owned(), Mutex::default());
        let mut world = Self { session, frame, document: "".into(), context, root: 0, api, listening };
        let document = world.call("documentId", json!({}));
        world.root = world.describe_result("document", Vec::new()).await?.backend_node_id;
        world.document = document.await?;
        Ok(world)
    }

    /// Calls a function of `api.js`. The call is sent before the future is polled.
    pub fn call<R: DeserializeOwned>(&self, name: &str, argument: Value) -> impl Future<Output = Result<R>> + use<R> {
        let answer = self.invoke(name, vec![json!({ "value": argument })], json!({ "returnByValue": true }));
        async {
            serde_json::from_value(answer.await?.value).or_code(Code::Internal, "reading the page script's answer")
        }
    }

    /// [`call`](Self::call) with the protocol's own arguments, and more of its parameters in `options`.
    pub fn invoke(
        &self,
        name: &str,
        arguments: Vec<Value>,
        mut options: Value,
    ) -> impl Future<Output = Result<Remote>> + use<> {
        options["objectId"] = json!(self.api);
        options["functionDeclaration"] = json!("function (name, ...args) { return this[name](...args); }");
        options["arguments"] = std::iter::once(json!({ "value": name })).chain(arguments).collect();
        options["awaitPromise"] = json!(true);
        options["silent"] = json!(true);
        let answer = self.session.call("Runtime.callFunctionOn", options);
        async { ours(answer.await?) }
    }

    /// What the browser knows about a node and the script does not.
    pub async fn describe(&self, node: NodeId) -> Result<Description> {
        self.describe_result("element", vec![json!({ "value": node })]).await
    }

    async fn describe_result(&self, name: &str, arguments: Vec<Value>) -> Result<Description> {
        let handles = Handles::new(&self.session);
        let options = json!({ "objectGroup": handles.group });
        let object = self.invoke(name, arguments, options).await?.object_id;
        Ok(self.session.call::<Described>("DOM.describeNode", json!({ "objectId": object })).await?.node)
    }

    /// Waits for an animation frame and the task after it, or as long as a throttled page is worth waiting for.
    pub async fn next_frame(&self) {
        let painted = tokio::time::timeout(6 * FRAME, self.call::<bool>("nextFrame", json!({}))).await;
        if matches!(painted, Ok(Ok(false) | Err(_))) {
            tokio::time::sleep(FRAME).await;
        }
    }
}

pub fn name_of_world(frame: &str) -> String {
    format!("tapline {frame}")
}

pub fn ours(outcome: Outcome) -> Result<Remote> {
    let Some(thrown) = outcome.exception_details else { return Ok(outcome.result) };
    let cause = thrown.exception.and_then(|exception| exception.description).unwrap_or(thrown.text);
    Err(Error::new(Code::Internal, format!("tapline's page script failed: {}", inline(&cause, 400))))
}

impl Handles {
    pub fn new(session: &Session) -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self { session: session.clone(), group: format!("tapline-{}", LAST.fetch_add(1, Ordering::Relaxed)) }
    }
}

impl Drop for Handles {
    fn drop(&mut self) {
        self.session.send("Runtime.releaseObjectGroup", json!({ "objectGroup": self.group }));
    }
}
