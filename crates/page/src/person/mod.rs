//! A person in the page: the banner that they see, and what they do and answer.
//!
//! `person.js` hears their input in each document, and tells of it through a binding that only our own world has.

mod heard;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::{Result, Target, TargetStep};

pub use self::heard::{HandInput, Heard, Reply};
use crate::resolve::Found;
use crate::survey::{Care, View};
use crate::world::{World, name_of_world};
use crate::{Page, despite_navigation, link};

const BINDING: &str = "taplinePerson";

/// What the page is to do for the person. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Attention {
    pub observes: bool,
    pub ask: Option<Ask>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    pub kind: AskKind,
    pub text: String,
    /// How many elements they have chosen.
    pub picked: usize,
    /// They are using the page, and will go on pointing afterwards.
    pub paused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AskKind {
    Pick,
    Handover,
}

/// It runs on the task that reads the browser's events, so it must not block.
type Listener = Arc<dyn Fn(Heard) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Listening {
    listener: Option<Listener>,
    /// How many of tapline's own actions are sending input, which the page cannot tell from a person's.
    own_inputs: usize,
    /// By frame: the steps that lead into it.
    ways_in: HashMap<String, Vec<TargetStep>>,
    /// The script that observes each new document of the main frame from its start.
    early_script: Option<String>,
    /// The page has asked for the navigation that starts next.
    page_navigates: bool,
    last_input: Option<Instant>,
}

/// While it is held, input is not the person's.
pub struct OwnInput<'a>(&'a Page);

impl Drop for OwnInput<'_> {
    fn drop(&mut self) {
        self.0.person.lock().own_inputs -= 1;
    }
}

impl Page {
    pub fn listen_to_person(&self, listener: Option<Listener>) {
        self.person.lock().listener = listener;
    }

    pub fn own_input(&self) -> OwnInput<'_> {
        self.person.lock().own_inputs += 1;
        OwnInput(self)
    }

    /// Gives each visible frame the order. It lapses after 20 s, and a new frame needs it again.
    pub async fn attend(&self, attention: &Attention) -> Result<()> {
        despite_navigation(|| async {
            let view = self.survey(Care::Recent).await?;
            let orders = view.frames.iter().map(|frame| give_order(&frame.world, attention));
            // Only the main frame's failure is an error.
            join_all(orders.collect::<Vec<_>>()).await.swap_remove(0)?;
            self.observe_from_start(view.main(), attention.observes).await?;
            if *attention != Attention::default() {
                self.find_ways_in(&view).await;
            }
            Ok(())
        })
        .await
    }

    async fn observe_from_start(&self, main: &World, observes: bool) -> Result<()> {
        let known = self.person.lock().early_script.clone();
        let unwanted = match known {
            None if observes => {
                let order = json!({ "frame": main.frame, "observes": true, "ask": null });
                let (world, person) = (&*link::WORLD, &*link::PERSON);
                let source = format!("if (window === top) {{ {world}\n;{person}\ntapline.$api.api.attend({order}); }}");
                let script = json!({ "source": source, "worldName": name_of_world(&main.frame) });
                let added: Value = self.session.call("Page.addScriptToEvaluateOnNewDocument", script).await?;
                // Another call may have added one meanwhile.
                self.person.lock().early_script.replace(added["identifier"].as_str().unwrap_or_default().to_owned())
            }
            Some(_) if !observes => self.person.lock().early_script.take(),
            _ => None,
        };
        if let Some(identifier) = unwanted {
            self.session.send("Page.removeScriptToEvaluateOnNewDocument", json!({ "identifier": identifier }));
        }
        Ok(())
    }

    /// Beforehand, since a press in a frame may take the frame away.
    async fn find_ways_in(&self, view: &View) {
        let mut ways = HashMap::new();
        for frame in &view.frames {
            let Some((parent, node)) = &frame.owner else { continue };
            let Some(parent) = view.index_of(parent) else { continue };
            if let Some(target) = self.name(view, Found { frame: parent, node: *node }).await {
                ways.insert(frame.world.frame.clone(), target.steps().to_vec());
            }
        }
        self.person.lock().ways_in = ways;
    }

    /// A better name than `named` for an element of the main document, if a frame has another of that name.
    pub async fn name_apart(&self, named: &Target, element: &Target) -> Option<Target> {
        if self.person.lock().ways_in.is_empty() {
            return None;
        }
        let view = self.survey(Care::Recent).await.ok()?;
        let matches = self.matches(&view, named).await.ok()?;
        let found = self.resolve(&view, element).await.ok()?;
        let has_twin = matches.iter().any(|other| other.frame != found.frame);
        if has_twin { self.name(&view, found).await } else { None }
    }

    /// `back` or `forward`, for a move in the history that has just come from `left`.
    pub async fn way_from(&self, left: &str) -> Option<&'static str> {
        let history: Value = self.session.call("Page.getNavigationHistory", json!({})).await.ok()?;
        let index = history["currentIndex"].as_u64()? as usize;
        let was_at = |index: usize| history["entries"][index]["url"] == left;
        if was_at(index + 1) { Some("back") } else { was_at(index.checked_sub(1)?).then_some("forward") }
    }
}

pub(crate) async fn load_script(world: &World) -> Result<()> {
    let evaluate = |expression: &str| {
        let script =
            json!({ "expression": expression, "contextId": world.context, "returnByValue": true, "silent": true });
        world.session.call("Runtime.evaluate", script)
    };
    if crate::world::ours(evaluate("'attend' in tapline.$api.api").await?)?.value != true {
        crate::world::ours(evaluate(&link::PERSON).await?)?;
    }
    Ok(())
}

async fn give_order(world: &World, attention: &Attention) -> Result<()> {
    let binding = json!({ "name": BINDING, "executionContextName": name_of_world(&world.frame) });
    world.session.send("Runtime.addBinding", binding);
    load_script(world).await?;
    let mut order = json!(attention);
    order["frame"] = json!(world.frame);
    world.call::<Ignored>("attend", order).await.map(drop)
}
