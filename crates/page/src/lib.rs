//! Seeing and acting in one page, across its frames and shadow roots.
//!
//! The work is split in two. The modules in `js/` run in an isolated world of each frame and know one document:
//! what is visible, its roles and names, where to click, what changed. The Rust side knows what a document cannot:
//! the other frames, closed shadow roots, event listeners, refs, and trusted input.
//!
//! Every call starts with a [survey](survey), which scans each frame afresh, so nothing here depends on having seen
//! the page load.

mod aim;
mod alter;
mod budget;
mod check;
mod components;
mod consult;
mod controls;
mod delivery;
mod drag;
mod durable;
mod editor;
mod evaluate;
mod fill;
mod find;
mod frames;
mod image;
mod input;
mod inspect;
mod keys;
mod landmarks;
mod line;
mod link;
mod obstacle;
mod perform;
mod person;
mod pointer;
mod refs;
mod remote_input;
mod resolve;
mod screenshot;
mod snapshot;
mod storage;
mod survey;
mod tokens;
mod touch;
mod upload;
mod vitals;
mod watch;
mod world;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde_json::json;
use tapline_cdp::{Event, Session, SessionId};
use tapline_model::{Code, Result};

pub use aim::{Aimed, Gesture};
pub use check::{Check, Glance, Phrase, Sighting};
pub use components::{CodeAt, Components, Handler, Loop, Owner, Rendered, Source, StateChange};
pub use controls::{Control, Controls, Field, Hindrance, LastingText};
pub use editor::{Document, document_hash};
pub use evaluate::Evaluated;
pub use image::{Image, ImageFormat};
pub use inspect::{
    Audit, ControlState, Diagnosis, ElementFacts, ElementQuery, FormAudit, FormState, FrameFacts, InputTrace, Listed,
    Listener, StyleRule, TracedEvent,
};
pub use keys::spell_chord;
pub use link::{JUDGING_FUNCTIONS, VARIABLES};
pub use person::{Ask, AskKind, Attention, HandInput, Heard, OwnInput, Reply};
pub use remote_input::{RemoteInput, Screen};
pub use screenshot::{Screenshot, ScreenshotOptions};
pub use snapshot::{Snapshot, SnapshotOptions};
pub use storage::{StorageArea, StorageItem, StoragePlace, Stored};
pub use vitals::{Vital, Vitals};
pub use watch::{Activity, Changes, Watch};

/// One tab's page.
pub struct Page {
    session: Session,
    frames: Mutex<frames::Frames>,
    refs: Mutex<refs::Refs>,
    suspended: Mutex<Option<watch::Suspended>>,
    /// What an HTML5 drag that has just begun carries.
    dragged: Mutex<Option<serde_json::Value>>,
    chooser: tokio::sync::watch::Sender<Option<upload::Chooser>>,
    sheets: Mutex<inspect::Sheets>,
    /// The document whose input is being traced.
    traced: Mutex<Option<Arc<world::World>>>,
    pauses: tokio::sync::watch::Sender<delivery::Pauses>,
    tracker: Mutex<Option<Arc<components::Tracker>>>,
    /// How many dialogs have opened.
    dialogs: Arc<AtomicU64>,
    /// How many requests and messages the page has sent.
    sent: AtomicU64,
    person: Mutex<person::Listening>,
}

impl Page {
    /// `session` is the tab's own. `refs` holds the last ref number used in the namespace.
    pub fn new(session: Session, refs: Arc<AtomicU64>) -> Self {
        track_timers(&session);
        Self {
            session,
            frames: Default::default(),
            refs: Mutex::new(refs::Refs::new(refs)),
            suspended: Default::default(),
            dragged: Default::default(),
            chooser: Default::default(),
            sheets: Default::default(),
            traced: Default::default(),
            pauses: Default::default(),
            tracker: Default::default(),
            dialogs: Default::default(),
            sent: Default::default(),
            person: Default::default(),
        }
    }

    /// Takes in an out-of-process frame. Its place in the page is read from the element that owns it.
    pub fn frame_attached(&self, frame_id: &str, session: Session, _parent: &SessionId) {
        track_timers(&session);
        self.frames.lock().attach(frame_id, session);
    }

    /// Of the frames that are in other processes.
    pub fn frame_sessions(&self) -> Vec<Session> {
        self.frames.lock().remote.values().cloned().collect()
    }

    pub fn frame_detached(&self, session: &SessionId) {
        self.frames.lock().detach(session);
        self.pauses.send_modify(|pauses| pauses.end(session));
    }

    /// For each request, and each message on a socket.
    pub fn has_sent(&self) {
        self.sent.fetch_add(1, Ordering::Relaxed);
    }

    /// Follows the `Page.*`, `Input.*`, `CSS.*` and `Runtime.executionContext*` events of the page's and its frames'
    /// sessions, and their pauses.
    pub fn handle(&self, event: &Event) {
        self.hear_person(event);
        match event.method.as_str() {
            "Input.dragIntercepted" => {
                *self.dragged.lock() = event.parse::<serde_json::Value>().map(|mut it| it["data"].take())
            }
            "Page.fileChooserOpened" => {
                self.chooser
                    .send_replace(event.parse().map(|it| upload::Chooser { session: event.session.clone(), ..it }));
            }
            "Page.javascriptDialogOpening" => drop(self.dialogs.fetch_add(1, Ordering::Relaxed)),
            "CSS.styleSheetAdded" | "CSS.styleSheetRemoved" => self.sheets.lock().handle(event),
            "Debugger.paused" => self.pauses.send_modify(|pauses| pauses.begin(&event.session)),
            "Debugger.resumed" => self.pauses.send_modify(|pauses| pauses.end(&event.session)),
            "Runtime.executionContextsCleared" => {
                self.pauses.send_modify(|pauses| pauses.end(&event.session));
                self.tracker.lock().take_if(|_| event.session == *self.session.id());
            }
            _ => {}
        }
        let removed = self.frames.lock().handle(event, self.session.id());
        if let Some(frame) = removed {
            self.refs.lock().forget(&frame);
        }
    }
}

fn track_timers(session: &Session) {
    session.send("Page.addScriptToEvaluateOnNewDocument", json!({ "source": *link::TIMERS, "runImmediately": true }));
}

/// Repeats a read that the browser refused, which is what happens when the page navigates under it.
async fn despite_navigation<T, F: Future<Output = Result<T>>>(read: impl Fn() -> F) -> Result<T> {
    for _ in 0..3 {
        match read().await {
            Err(error) if error.code == Code::Browser => tokio::time::sleep(world::FRAME).await,
            result => return result,
        }
    }
    read().await
}
