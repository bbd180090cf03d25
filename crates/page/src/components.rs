//! Components, their state and their handlers, as `js/components.js` reads them in the page's own world. Places are
//! given as the page knows them: following source maps is for whoever knows its scripts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tapline_cdp::{Session, SessionId};
use tapline_model::text::head;
use tapline_model::{Code, Context, RenderEvent, Result, Target};

use crate::world::{Handles, Outcome, Resolved, ours};
use crate::{Page, link};

/// The script, in one document.
pub(crate) struct Tracker {
    session: Session,
    api: String,
    handles: Handles,
    /// The start and the source of each function that has been looked up.
    functions: Mutex<HashMap<FunctionKey, (CodeAt, String)>>,
}

/// A function's number, and its variable that holds the one which is meant.
type FunctionKey = (u32, Option<String>);

/// Where a function starts. Its line and column count from 0.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CodeAt {
    pub script_id: String,
    pub line_number: u32,
    pub column_number: u32,
}

/// Where something is written, in whichever way its framework tells.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Source {
    /// The text of an error's stack.
    pub stack: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    code: Option<u32>,
    /// The function only passes the call on, to the one in this variable of its closure.
    wraps: Option<String>,
    #[serde(skip)]
    pub function: Option<CodeAt>,
    /// The source of the function that it wraps.
    #[serde(skip)]
    wrapped_text: Option<String>,
}

#[derive(Deserialize)]
pub struct Components {
    /// Absent if none that is known made the element. With no owners, it is a production build.
    pub framework: Option<String>,
    /// Innermost first. Each one's source is where it renders the one before.
    pub owners: Vec<Owner>,
    pub handlers: Vec<Handler>,
    #[serde(skip)]
    pub session: SessionId,
}

#[derive(Deserialize)]
pub struct Owner {
    pub name: String,
    #[serde(flatten)]
    pub source: Source,
    pub props: Vec<(String, Value)>,
    pub state: Vec<(String, Value)>,
}

#[derive(Deserialize)]
pub struct Handler {
    pub framework: String,
    /// As the framework spells it, such as `onClick`.
    pub event: String,
    /// The start of its source.
    pub text: String,
    /// How many ancestors up from the element it is.
    pub up: usize,
    pub name: String,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Deserialize)]
pub struct Rendered {
    pub changes: Vec<StateChange>,
    #[serde(rename = "loop")]
    pub endless: Option<Loop>,
}

#[derive(Deserialize)]
pub struct StateChange {
    pub component: String,
    pub name: String,
    pub from: Value,
    pub to: Value,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Deserialize)]
pub struct Loop {
    pub component: String,
    pub state: String,
    #[serde(flatten)]
    pub source: Source,
    /// The line and the column of the call that sets it, from the start of the component's function.
    pub within: (u32, u32),
}

impl Page {
    pub async fn components(&self, target: &Target) -> Result<Components> {
        let (world, node) = self.locate(Some(target)).await?;
        let handles = Handles::new(&world.session);
        let node = world.describe(node.unwrap_or_default()).await?.backend_node_id;
        let resolve = json!({ "backendNodeId": node, "objectGroup": handles.group });
        let element = world.session.call::<Resolved>("DOM.resolveNode", resolve).await?.object.object_id;
        let start = json!({ "objectId": element, "functionDeclaration": *link::COMPONENTS, "silent": true });
        let api = ours(world.session.call("Runtime.callFunctionOn", start).await?)?.object_id.unwrap_or_default();
        let tracker = Tracker { session: world.session.clone(), api, handles, functions: Mutex::default() };

        let mut found: Components = tracker.call("explain", &[json!({ "objectId": element })]).await?;
        let of_handlers = found.handlers.iter_mut().map(|handler| &mut handler.source);
        tracker.locate(found.owners.iter_mut().map(|owner| &mut owner.source).chain(of_handlers).collect()).await;
        for handler in &mut found.handlers {
            if let Some(text) = handler.source.wrapped_text.take() {
                (handler.text, handler.name) = (text, String::new());
            }
        }
        Ok(Components { session: world.session.id().clone(), ..found })
    }

    /// Takes note of the state of the components in the tab's own document.
    pub async fn remember_state(&self) -> Result<()> {
        self.tracker().await?.call("remember", &[]).await
    }

    /// What has changed since [`Self::remember_state`], if that was in this document.
    pub async fn rendered(&self) -> Result<Rendered> {
        let tracker = self.tracker().await?;
        let mut rendered: Rendered = tracker.call("compare", &[]).await?;
        let of_loop = rendered.endless.iter_mut().map(|endless| &mut endless.source);
        tracker.locate(rendered.changes.iter_mut().map(|change| &mut change.source).chain(of_loop).collect()).await;
        Ok(rendered)
    }

    /// An element that makes the tab's document scroll sideways, unless it has been told of.
    pub async fn new_overflow(&self) -> Result<Option<RenderEvent>> {
        #[derive(Deserialize)]
        struct Overflow {
            element: String,
            width: u32,
            right: u32,
            viewport: u32,
        }
        let main = {
            let frames = self.frames.lock();
            frames.main.as_ref().and_then(|main| frames.worlds.get(main).cloned())
        };
        let Some(main) = main else { return Ok(None) };
        let found: Option<Overflow> = main.call("newOverflow", json!({})).await?;
        Ok(found.map(|Overflow { element, width, right, viewport }| RenderEvent::Overflow {
            element,
            width,
            right,
            viewport,
        }))
    }

    async fn tracker(&self) -> Result<Arc<Tracker>> {
        if let Some(tracker) = self.tracker.lock().clone() {
            return Ok(tracker);
        }
        let handles = Handles::new(&self.session);
        let expression = format!("({})()", *link::COMPONENTS);
        let start = json!({ "expression": expression, "objectGroup": handles.group, "silent": true });
        let api = ours(self.session.call("Runtime.evaluate", start).await?)?.object_id.unwrap_or_default();
        let tracker = Arc::new(Tracker { session: self.session.clone(), api, handles, functions: Mutex::default() });
        Ok(self.tracker.lock().insert(tracker).clone())
    }
}

impl Tracker {
    async fn invoke(&self, name: &str, arguments: &[Value], by_value: bool) -> Result<Outcome> {
        let arguments = [&[json!({ "value": name })], arguments].concat();
        let call = json!({
            "objectId": self.api,
            "functionDeclaration": "function (name, argument) { return this[name](argument); }",
            "arguments": arguments,
            "objectGroup": self.handles.group,
            "returnByValue": by_value,
            "awaitPromise": true,
            "silent": true,
        });
        Ok(self.session.call("Runtime.callFunctionOn", call).await?)
    }

    async fn call<R: DeserializeOwned>(&self, name: &str, arguments: &[Value]) -> Result<R> {
        let answer = ours(self.invoke(name, arguments, true).await?)?.value;
        serde_json::from_value(answer).or_code(Code::Internal, "reading the page's components")
    }

    /// Gives each source that is a function the place where that starts.
    async fn locate(&self, sources: Vec<&mut Source>) {
        let key = |source: &Source| Some((source.code?, source.wraps.clone()));
        let mut keys: HashSet<_> = sources.iter().filter_map(|source| key(source)).collect();
        keys.retain(|key| !self.functions.lock().contains_key(key));
        let find = async |key: FunctionKey| Some((key.clone(), self.function(key.0, key.1.as_deref()).await?));
        let found = join_all(keys.into_iter().map(find).collect::<Vec<_>>()).await;
        let mut functions = self.functions.lock();
        functions.extend(found.into_iter().flatten());
        for source in sources {
            if let Some((start, text)) = key(source).and_then(|key| functions.get(&key)) {
                source.function = Some(start.clone());
                source.wrapped_text = source.wraps.is_some().then(|| text.clone());
            }
        }
    }

    /// Its start and its source.
    async fn function(&self, number: u32, wraps: Option<&str>) -> Option<(CodeAt, String)> {
        let found = self.invoke("functionAt", &[json!({ "value": number })], false).await.ok()?.result;
        let mut function = json!({ "objectId": found.object_id, "description": found.description });
        if let Some(variable) = wraps {
            let scopes = self.property(&function, "[[Scopes]]").await?;
            function = self.property(&self.property(&scopes, "0").await?, variable).await?;
        }
        // A bound function has no place of its own.
        for _ in 0..3 {
            if let Some(location) = self.property(&function, "[[FunctionLocation]]").await {
                let text = function["description"].as_str().unwrap_or_default();
                return Some((CodeAt::deserialize(&location["value"]).ok()?, head(text, 400).to_owned()));
            }
            function = self.property(&function, "[[TargetFunction]]").await?;
        }
        None
    }

    /// Both are remote objects.
    async fn property(&self, object: &Value, name: &str) -> Option<Value> {
        let query = json!({ "objectId": object["objectId"], "ownProperties": true });
        let properties: Value = self.session.call("Runtime.getProperties", query).await.ok()?;
        let mut all =
            ["result", "internalProperties"].into_iter().filter_map(|kind| properties[kind].as_array()).flatten();
        Some(all.find(|property| property["name"] == name)?["value"].clone())
    }
}
