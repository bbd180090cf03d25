//! Scanning every frame of the page, and telling each script what only the browser knows: closed shadow roots, which
//! frame an element holds, and which elements listen for clicks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tapline_cdp::{Ignored, Session};
use tapline_model::{Code, Result};

use crate::Page;
use crate::frames::WithFrame;
use crate::resolve::Found;
use crate::world::{Described, Handles, NodeId, Resolved, World};

/// A frame that takes longer is left out, so that a stuck advert does not stop the page around it.
const FRAME_PATIENCE: Duration = Duration::from_secs(2);
/// For a frame that did not answer last time.
const SECOND_CHANCE: Duration = Duration::from_millis(100);
/// After this it gets a whole chance again.
const LONGEST_STUCK: Duration = Duration::from_secs(60);
const DEEPEST_FRAME: usize = 8;
const DEEPEST_CLOSED_ROOT: usize = 12;
/// Each costs a command. Those past the limit are taken up by the next survey.
const NEW_LISTENERS: usize = 1000;
const CLICKS: [&str; 7] = ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup", "contextmenu"];

#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    /// A scan of a moment ago will do if nothing has happened since.
    Recent,
    Fresh,
    /// Also finds the elements that are controls only by their listeners.
    Listeners,
}

/// The visible frames that answered, parents first. The first is the main frame.
#[derive(Clone)]
pub struct View {
    pub frames: Vec<Frame>,
    /// The elements that hold a visible frame which has failed to answer.
    unread: Arc<Mutex<Vec<FrameOwner>>>,
}

/// A frame's parent document, and the element in it that holds the frame.
pub type FrameOwner = (Arc<World>, NodeId);

#[derive(Clone)]
pub struct Frame {
    pub world: Arc<World>,
    pub owner: Option<FrameOwner>,
    /// The positions of the elements that lead here, which sort into page order.
    pub path: Vec<u32>,
}

#[derive(Deserialize)]
struct Scanned {
    /// Some elements may have a closed shadow root that has not been looked for.
    unprobed: bool,
    frames: Vec<FrameElement>,
}

#[derive(Deserialize)]
struct FrameElement {
    id: NodeId,
    order: u32,
    frame: Option<String>,
}

impl View {
    pub fn main(&self) -> &Arc<World> {
        &self.frames[0].world
    }

    pub fn index_of(&self, world: &World) -> Option<usize> {
        self.frames.iter().position(|frame| frame.world.document == world.document)
    }

    /// The frame that an element of frame `parent` holds.
    pub fn held_by(&self, parent: usize, element: NodeId) -> Option<usize> {
        let document = &self.frames[parent].world.document;
        let holds = |(world, node): &(Arc<World>, NodeId)| world.document == *document && *node == element;
        self.frames.iter().position(|frame| frame.owner.as_ref().is_some_and(holds))
    }

    /// The elements that hold a frame which did not answer the survey, or a question since.
    pub fn unread(&self) -> Vec<Found> {
        let found = |(world, node): &(Arc<World>, NodeId)| Some(Found { frame: self.index_of(world)?, node: *node });
        self.unread.lock().iter().filter_map(found).collect()
    }

    /// Calls `name` in each frame that `argument` has one for. Only the main frame's failure is an error.
    pub async fn ask<R: DeserializeOwned>(
        &self,
        name: &str,
        argument: impl Fn(usize) -> Option<Value>,
    ) -> Result<Vec<(usize, R)>> {
        let mut calls = Vec::new();
        for (index, frame) in self.frames.iter().enumerate() {
            let Some(argument) = argument(index) else { continue };
            let call = frame.world.call::<R>(name, argument);
            calls.push(async move {
                let answer = match index {
                    0 => Some(call.await?),
                    _ => tokio::time::timeout(FRAME_PATIENCE, call).await.ok().and_then(Result::ok),
                };
                if answer.is_none() {
                    self.unread.lock().extend(frame.owner.clone());
                }
                Ok(answer.map(|answer| (index, answer)))
            });
        }
        join_all(calls).await.into_iter().filter_map(Result::transpose).collect()
    }
}

impl Page {
    pub(crate) async fn survey(&self, care: Care) -> Result<View> {
        let frame = self.main_frame().await?;
        let view = self.survey_frame(frame, None, Vec::new(), care).await?;
        // A background tab otherwise gets no animation frames and no focus events. This waits until the page has
        // answered, because Chromium 156 crashes a tab that changes process with the command still unanswered.
        if !self.frames.lock().focused {
            self.session.call::<Ignored>("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
            self.frames.lock().focused = true;
        }
        Ok(view)
    }

    async fn main_frame(&self) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Tree {
            frame_tree: WithFrame,
        }
        if let Some(main) = self.frames.lock().main.clone() {
            return Ok(main);
        }
        let tree: Tree = self.session.call("Page.getFrameTree", json!({})).await?;
        Ok(self.frames.lock().main.get_or_insert(tree.frame_tree.frame.id).clone())
    }

    fn survey_frame(
        &self,
        id: String,
        owner: Option<(Arc<World>, NodeId)>,
        path: Vec<u32>,
        care: Care,
    ) -> BoxFuture<'_, Result<View>> {
        Box::pin(async move {
            let inherited = owner.as_ref().map_or(&self.session, |(parent, _)| &parent.session);
            let (world, scanned) = self.scan(&id, inherited, care).await?;
            let children = scanned.frames.iter().map(|element| {
                let (world, path) = (world.clone(), [&path[..], &[element.order]].concat());
                async move {
                    if path.len() > DEEPEST_FRAME {
                        return None;
                    }
                    let id = frame_in(&world, element).await?;
                    let is_stuck = self.frames.lock().stuck.get(&id).is_some_and(|call| !call.is_finished());
                    let patience = if is_stuck { SECOND_CHANCE } else { FRAME_PATIENCE };
                    let session = self.frames.lock().remote.get(&id).unwrap_or(&world.session).clone();
                    // Each level waits a little less, so that a stuck frame does not take its parent with it.
                    let patience = patience - patience / 10 * (path.len() as u32 - 1);
                    let surveyed = self.survey_frame(id.clone(), Some((world, element.id)), path, care);
                    let surveyed = tokio::time::timeout(patience, surveyed).await;
                    let stuck = &mut self.frames.lock().stuck;
                    match surveyed {
                        Ok(_) => drop(stuck.remove(&id)),
                        Err(_) if is_stuck => {}
                        Err(_) => drop(stuck.insert(id, tokio::spawn(until_free(session)))),
                    }
                    surveyed.ok()?.ok()
                }
            });
            let children = join_all(children.collect::<Vec<_>>()).await;
            let mut frames = vec![Frame { world: world.clone(), owner, path }];
            let mut unread = Vec::new();
            for (element, child) in scanned.frames.iter().zip(children) {
                match child {
                    Some(child) => {
                        frames.extend(child.frames);
                        unread.append(&mut child.unread.lock());
                    }
                    None => unread.push((world.clone(), element.id)),
                }
            }
            Ok(View { frames, unread: Arc::new(Mutex::new(unread)) })
        })
    }

    async fn scan(&self, frame: &str, inherited: &Session, care: Care) -> Result<(Arc<World>, Scanned)> {
        let known = self.frames.lock().worlds.get(frame).cloned();
        if let Some(world) = known {
            match scan(&world, care).await {
                Err(error) if matches!(error.code, Code::Browser | Code::NoTab) => {}
                scanned => return Ok((world, scanned?)),
            }
        }
        let session = self.frames.lock().remote.get(frame).unwrap_or(inherited).clone();
        let world = Arc::new(World::open(session, frame).await?);
        self.frames.lock().worlds.insert(frame.to_owned(), world.clone());
        let scanned = scan(&world, care).await?;
        Ok((world, scanned))
    }
}

async fn until_free(session: Session) {
    let _ = session.call_within::<Ignored>(LONGEST_STUCK, "Runtime.evaluate", json!({ "expression": "0" })).await;
}

async fn scan(world: &World, care: Care) -> Result<Scanned> {
    if care == Care::Listeners {
        find_listeners(world).await?;
    }
    let mut scanned: Scanned = world.call("survey", json!({ "reuse": care == Care::Recent })).await?;
    for _ in 0..DEEPEST_CLOSED_ROOT {
        if !scanned.unprobed || !find_closed_roots(world).await? {
            break;
        }
        scanned = world.call("survey", json!({})).await?;
    }
    Ok(scanned)
}

async fn frame_in(world: &World, element: &FrameElement) -> Option<String> {
    if element.frame.is_some() {
        return element.frame.clone();
    }
    let frame = world.describe(element.id).await.ok()?.frame_id?;
    world.call::<Ignored>("nameFrame", json!({ "id": element.id, "frame": frame })).await.ok()?;
    Some(frame)
}

/// Deep serialisation is the one command that shows the shadow roots of many elements at once.
async fn find_closed_roots(world: &World) -> Result<bool> {
    let handles = Handles::new(&world.session);
    let serialization = json!({
        "serialization": "deep",
        "maxDepth": 2,
        "additionalParameters": { "maxNodeDepth": 0, "includeShadowTree": "none" },
    });
    let options = json!({ "objectGroup": handles.group, "serializationOptions": serialization });
    let hosts = world.invoke("unprobed", Vec::new(), options).await?.deep_serialized_value;
    let root_of = |host: &Value| host["value"]["shadowRoot"]["value"]["backendNodeId"].as_i64();
    let describe =
        |root| world.session.call::<Described>("DOM.describeNode", json!({ "backendNodeId": root, "depth": 0 }));
    let roots = hosts["value"].as_array().into_iter().flatten().filter_map(root_of).map(describe);
    // The browser's own widgets have roots too, and a script that reads one crashes the tab.
    let roots = join_all(roots.collect::<Vec<_>>()).await.into_iter().flatten().map(|described| described.node);
    let closed = roots.filter(|root| root.shadow_root_type.as_deref() == Some("closed"));
    let roots: Vec<i64> = closed.map(|root| root.backend_node_id).collect();
    hand_over(world, "adoptRoots", &roots, &handles).await?;
    Ok(!roots.is_empty())
}

pub async fn find_listeners(world: &World) -> Result<()> {
    #[derive(Deserialize)]
    struct Listeners {
        listeners: Vec<Listener>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Listener {
        #[serde(rename = "type")]
        event: String,
        backend_node_id: Option<i64>,
    }
    // The handle is from the page's own world: with one from ours, Chromium 156 crashes at its next garbage collection
    // if the page has `onclick` attributes. It is in no group, so that no handle is made for each listener's function.
    let document = json!({ "backendNodeId": world.root });
    let Ok(Resolved { object }) = world.session.call("DOM.resolveNode", document).await else { return Ok(()) };
    let document = object.object_id;
    let everywhere = json!({ "objectId": document, "depth": -1, "pierce": true });
    let all = world.session.call::<Listeners>("DOMDebugger.getEventListeners", everywhere);
    world.session.send("Runtime.releaseObject", json!({ "objectId": document }));
    let clicks = all.await?.listeners.into_iter().filter(|listener| CLICKS.contains(&listener.event.as_str()));
    let mut nodes: Vec<i64> = clicks.filter_map(|listener| listener.backend_node_id).collect();
    nodes.dedup();
    let present: HashSet<i64> = nodes.iter().copied().collect();
    {
        let mut known = world.listening.lock();
        known.retain(|node| present.contains(node));
        nodes.retain(|node| !known.contains(node));
    }
    nodes.truncate(NEW_LISTENERS);
    if !nodes.is_empty() {
        hand_over(world, "adoptListeners", &nodes, &Handles::new(&world.session)).await?;
        world.listening.lock().extend(nodes);
    }
    Ok(())
}

/// Calls `name` with the nodes that have these backend ids.
async fn hand_over(world: &World, name: &str, nodes: &[i64], handles: &Handles) -> Result<()> {
    let resolve = |node: &i64| {
        let node = json!({ "backendNodeId": node, "executionContextId": world.context, "objectGroup": handles.group });
        world.session.call::<Resolved>("DOM.resolveNode", node)
    };
    let resolved = join_all(nodes.iter().map(resolve).collect::<Vec<_>>()).await;
    let objects = resolved.into_iter().filter_map(|resolved| resolved.ok()?.object.object_id);
    let arguments = objects.map(|object| json!({ "objectId": object })).collect();
    world.invoke(name, arguments, json!({ "returnByValue": true })).await.map(drop)
}
