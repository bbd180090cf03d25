//! Reading what a person did out of the browser's events.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::{Event, Ignored};
use tapline_model::{Action, Answer, Millis, Navigate, PageChange, Ref, Target, Touched};

use super::BINDING;
use crate::Page;
use crate::durable::Step;
use crate::line::Line;
use crate::watch::Differences;
use crate::world::World;

/// A move in the history so soon after an input is the page's own answer to it.
const ANSWERED_WITHIN: Duration = Duration::from_millis(300);

pub enum Heard {
    Input(Box<HandInput>),
    /// They chose an element, or with `None` took that choice back. The key is the same for both.
    Point(String, Option<Touched>),
    Reply(Reply),
    /// They want to use the page while they point, or to go on pointing.
    Pause,
    /// In a handover: they have pressed a key.
    Typing,
    /// And what their fields hold now.
    Typed(Vec<String>),
    /// A document may lack the order.
    Frames,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Reply {
    pub done: bool,
    #[serde(default)]
    pub note: String,
}

/// An action as it stands after one of its events.
#[derive(Clone)]
pub struct HandInput {
    /// The same for each event of one action. `None` for an action that has only one.
    pub key: Option<String>,
    pub action: Action,
    pub touched: Vec<Touched>,
    /// The button or key is still down.
    pub is_held: bool,
    /// The watch that its document began.
    pub watch: Option<u64>,
    /// That document, if it is the main frame's.
    pub top_document: Option<String>,
    /// A watch that this input has cut short, with what it had seen.
    pub earlier: Option<(u64, Vec<(Millis, PageChange)>)>,
    /// A navigation to a page that is in the history.
    pub is_history_move: bool,
}

#[derive(Deserialize)]
struct Message {
    frame: String,
    document: String,
    news: News,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum News {
    Input(Box<Input>),
    Point { number: u32, meant: Option<Meant> },
    Answer(Reply),
    Pause,
    Typing,
    Typed(Vec<String>),
    Frame,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    number: u32,
    action: Action,
    meant: Vec<Meant>,
    #[serde(default)]
    is_held: bool,
    watch: u64,
    earlier: Option<Earlier>,
}

#[derive(Deserialize)]
struct Earlier {
    id: u64,
    changes: Differences,
}

#[derive(Deserialize)]
struct Meant {
    line: Line,
    names: Vec<Vec<Step>>,
}

/// The fields of the browser's events that matter here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    name: String,
    payload: String,
    frame_id: String,
    url: String,
    navigation_type: String,
    disposition: String,
    result: bool,
    user_input: String,
}

impl HandInput {
    fn of(action: Action) -> Self {
        Self {
            key: None,
            action,
            touched: Vec::new(),
            is_held: false,
            watch: None,
            top_document: None,
            earlier: None,
            is_history_move: false,
        }
    }
}

impl Page {
    pub(crate) fn hear_person(&self, event: &Event) {
        let Some(listener) = self.person.lock().listener.clone() else { return };
        let fields = || event.parse::<Fields>().unwrap_or_default();
        let heard = match event.method.as_str() {
            "Runtime.bindingCalled" => self.read_message(fields()),
            "Page.frameRequestedNavigation" | "Page.frameStartedNavigating" => {
                self.read_navigation(fields()).map(|input| Heard::Input(input.into()))
            }
            "Page.javascriptDialogClosed" => {
                listener(Heard::Frames);
                let Fields { result, user_input, .. } = fields();
                let answer = Answer { accept: result, text: Some(user_input).filter(|text| !text.is_empty()) };
                Some(Heard::Input(HandInput::of(Action::Dialog(answer)).into()))
            }
            "Page.frameNavigated" | "Page.domContentEventFired" | "Page.frameStoppedLoading" => {
                return listener(Heard::Frames);
            }
            _ => None,
        };
        let is_own = self.person.lock().own_inputs > 0;
        match heard {
            Some(Heard::Input(input)) if is_own => self.unwatch_everywhere(input.watch),
            Some(heard) if !is_own => listener(heard),
            _ => {}
        }
    }

    /// Ends a watch that a document began, and that nobody will read.
    pub fn unwatch_everywhere(&self, watch: Option<u64>) {
        for (world, id) in self.frames.lock().worlds.values().filter_map(|world| Some((world, watch?))) {
            drop(world.call::<Ignored>("unwatch", json!(id)));
        }
    }

    /// One that the page did not ask for came from the browser's own controls.
    fn read_navigation(&self, Fields { frame_id, url, navigation_type, disposition, .. }: Fields) -> Option<HandInput> {
        if self.frames.lock().main.as_ref() != Some(&frame_id) {
            return None;
        }
        let mut person = self.person.lock();
        if navigation_type.is_empty() {
            person.page_navigates = disposition == "currentTab";
            return None;
        }
        let is_history_move = navigation_type.starts_with("history");
        let follows_input = person.last_input.is_some_and(|at| at.elapsed() < ANSWERED_WITHIN);
        if std::mem::take(&mut person.page_navigates) || (is_history_move && follows_input) {
            return None;
        }
        let url = if navigation_type.starts_with("reload") { "reload".to_owned() } else { url };
        let navigate = Navigate { url, hard: navigation_type == "reloadBypassingCache" };
        Some(HandInput { is_history_move, ..HandInput::of(Action::Navigate(navigate)) })
    }

    fn read_message(&self, Fields { name, payload, .. }: Fields) -> Option<Heard> {
        let Message { frame, document, news } = serde_json::from_str(&payload).ok().filter(|_| name == BINDING)?;
        let (world, is_top) = {
            let frames = self.frames.lock();
            let world = frames.worlds.get(&frame).filter(|world| *world.document == document).cloned();
            (world, frames.main.as_ref() == Some(&frame))
        };
        let touched = |meant| self.touched(&frame, world.as_ref(), meant);
        Some(match news {
            News::Frame => Heard::Frames,
            News::Pause => Heard::Pause,
            News::Typing => Heard::Typing,
            News::Typed(values) => Heard::Typed(values),
            News::Answer(reply) => Heard::Reply(reply),
            News::Point { number, meant } => Heard::Point(format!("{document} {number}"), meant.map(touched)),
            News::Input(input) => {
                let Input { number, mut action, meant, is_held, watch, earlier } = *input;
                self.person.lock().last_input = Some(Instant::now());
                let mut touched: Vec<_> = meant.into_iter().map(touched).collect();
                aim(&mut action, &mut touched);
                let earlier = earlier.zip(world.as_ref()).map(|(Earlier { id, changes }, world)| {
                    (
                        id,
                        changes.list.iter().map(|difference| (difference.at, self.change(world, difference))).collect(),
                    )
                });
                Heard::Input(Box::new(HandInput {
                    key: Some(format!("{document} {number}")),
                    touched,
                    is_held,
                    watch: Some(watch),
                    top_document: is_top.then_some(document),
                    earlier,
                    ..HandInput::of(action)
                }))
            }
        })
    }

    /// A document that no call has reached yet has no `world`, and its elements get no refs.
    fn touched(&self, frame: &str, world: Option<&Arc<World>>, Meant { line, names }: Meant) -> Touched {
        let element = match world {
            Some(world) => self.show(world, &line).element,
            None => Line { handle: false, inline: Vec::new(), ..line }.node(&mut |_| Ref(0)).element,
        };
        let way_in = self.person.lock().ways_in.get(frame).cloned().unwrap_or_default();
        let target = |steps: Vec<Step>| {
            Target::of(way_in.iter().cloned().chain(steps.into_iter().filter_map(Step::read)).collect())
        };
        Touched { element: Some(element), durable: names.into_iter().find_map(target), ..Touched::default() }
    }
}

/// Gives the action its targets.
fn aim(action: &mut Action, touched: &mut [Touched]) {
    let target = |index: usize| touched.get(index).and_then(|touched| touched.durable.clone());
    let (first, second) = (target(0), target(1));
    match (action, touched.first_mut()) {
        (Action::Click(click), _) => click.target = first,
        (Action::Press(press), _) => press.target = first,
        (Action::Scroll(scroll), _) => scroll.target = first,
        (Action::Drag(drag), _) => (drag.target, drag.to) = (first, second),
        (Action::Upload(upload), Some(touched)) => {
            upload.target = first;
            touched.note = Some("a page learns only a file's name, so a flow needs its path".into());
        }
        (Action::Fill { fields }, Some(touched)) => {
            if let [field] = &mut fields[..] {
                (field.target, touched.value) = (first, Some(field.value.clone()));
            }
        }
        _ => {}
    }
}
