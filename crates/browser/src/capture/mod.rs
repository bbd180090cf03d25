//! Turning the browser's events into timeline entries, for every page, frame and worker of one owner.
//!
//! Each DevTools session is a [`Feed`]. Feeds share one table of requests, because a request can begin in one session
//! and end in another, as the document of an out-of-process frame and the script of a worker both do.

mod bodies;
mod cached;
mod code;
mod console;
mod cookies;
mod downloads;
mod hold;
mod intercept;
mod leash;
mod network;
mod pollers;
mod preview;
mod protocol;
mod requests;
mod scripted;
mod sign_in;
mod sockets;
mod throttle;
mod unruled;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

pub use code::{DevServer, LoadedFile, PageProbe, PageRuns, ProbeSight, Swallowed};
pub use leash::{Leash, Restrained};
use parking_lot::Mutex;
pub use requests::{Pending, QUIET};
use serde::de::DeserializeOwned;
use serde_json::json;
use tapline_cdp::{Event, Session, SessionId};
use tapline_model::{SignIn, TabId, Worker};
use tapline_rules::Answer;
pub(crate) use throttle::{THROTTLE, conditions};
use tokio::sync::watch;

use crate::TabHost;
use crate::browser::{Attached, Detached, TargetInfo, auto_attach, release};

const BINDING: &str = "__taplineStream";

static WATCH_STREAMS: LazyLock<String> = LazyLock::new(|| {
    let function = crate::exported(include_str!("../../js/streams.js"));
    format!("({function})({BINDING:?});\n//# sourceURL=tapline://streams.js")
});

pub(crate) struct Capture {
    pub owner: Arc<dyn TabHost>,
    feeds: Mutex<HashMap<SessionId, Arc<Feed>>>,
    requests: Mutex<requests::Requests>,
    cached: Mutex<cached::CachedBodies>,
    covered: Mutex<HashMap<TabId, PageRuns>>,
    leashes: Mutex<HashMap<TabId, leash::Leashed>>,
    /// How many chores are running.
    chores: watch::Sender<usize>,
    pub downloads: watch::Sender<downloads::Downloads>,
    download_folder: PathBuf,
    /// No person gives input to its browser or has DevTools open, so a page may pause between actions too.
    pub is_unattended: bool,
    /// By context, the origins that its tabs have been at, the latest last.
    pub visited: Mutex<HashMap<String, Vec<String>>>,
    sign_ins: Mutex<HashMap<TabId, SignIn>>,
    throttled: Mutex<Vec<throttle::Throttled>>,
}

pub(crate) struct Feed {
    pub session: Session,
    capture: Arc<Capture>,
    target: String,
    /// It is a tab's own, and no frame's or worker's.
    is_top: bool,
    context: Option<String>,
    /// The frame on whose behalf source maps are fetched.
    frame: Option<(Session, String)>,
    tab: Option<TabId>,
    worker: Option<Worker>,
    scripts: Mutex<code::Scripts>,
    throws: Mutex<code::Throws>,
    probes: Mutex<code::Probes>,
    /// Held while a probe is being placed.
    placing: tokio::sync::Mutex<()>,
    dev_server: Mutex<DevServer>,
    /// Console entries since the browser was last told to let go of their arguments.
    logged: AtomicUsize,
    rejections: Mutex<console::Rejections>,
    /// By the id of a forwarded request, what to do to its response.
    awaited: Mutex<HashMap<String, Answer>>,
    /// The requests that have been asked for a password.
    challenged: Mutex<HashSet<String>>,
    scripted: Mutex<scripted::Sockets>,
    is_stopped: AtomicBool,
}

impl Capture {
    pub(crate) fn new(owner: Arc<dyn TabHost>, download_folder: PathBuf, is_unattended: bool) -> Arc<Self> {
        Arc::new(Self {
            owner,
            feeds: Default::default(),
            requests: Default::default(),
            cached: Default::default(),
            covered: Default::default(),
            leashes: Default::default(),
            chores: Default::default(),
            downloads: Default::default(),
            download_folder,
            is_unattended,
            visited: Default::default(),
            sign_ins: Default::default(),
            throttled: Default::default(),
        })
    }

    /// `worker` is its kind, with the feed of whoever started it.
    pub(crate) fn feed(
        self: &Arc<Self>,
        session: Session,
        target: &TargetInfo,
        tab: Option<TabId>,
        worker: Option<(Worker, Option<&Feed>)>,
    ) -> Arc<Feed> {
        let frame = match worker {
            None => Some((session.clone(), target.target_id.clone())),
            Some((_, parent)) => parent.and_then(|parent| parent.frame.clone()),
        };
        let feed = Arc::new(Feed {
            session,
            capture: self.clone(),
            target: target.target_id.clone(),
            is_top: target.kind == "page",
            context: Some(target.browser_context_id.clone()).filter(|context| !context.is_empty()),
            frame,
            tab,
            worker: worker.map(|(kind, _)| kind),
            scripts: Mutex::default(),
            throws: Mutex::default(),
            probes: Mutex::default(),
            placing: tokio::sync::Mutex::default(),
            dev_server: Mutex::default(),
            logged: AtomicUsize::new(0),
            rejections: Mutex::default(),
            awaited: Mutex::default(),
            challenged: Mutex::default(),
            scripted: Mutex::default(),
            is_stopped: AtomicBool::new(false),
        });
        self.feeds.lock().insert(feed.session.id().clone(), feed.clone());
        feed
    }

    /// `through` is the session that announced the worker, and `parent` its feed unless that is the browser's own.
    pub(crate) fn start_worker(
        self: &Arc<Self>,
        through: &Session,
        session: Session,
        target: &TargetInfo,
        parent: Option<&Feed>,
    ) {
        // A service worker is announced by the browser and again by each page that it controls.
        if self.feeds.lock().values().any(|feed| feed.target == target.target_id) {
            return release(through, &session);
        }
        let (kind, tab) = match target.kind.as_str() {
            "worker" => (Worker::Dedicated, parent.and_then(|parent| parent.tab)),
            "shared_worker" => (Worker::Shared, None),
            "service_worker" => (Worker::Service, None),
            _ => return release(through, &session),
        };
        let feed = self.feed(session, target, tab, Some((kind, parent)));
        let listening = feed.clone();
        feed.session.listen(move |event| listening.handle(&event));
        feed.enable();
        feed.resume();
    }

    /// The session has detached.
    pub(crate) fn stop(&self, session: &SessionId) {
        let stopped = self.feeds.lock().remove(session);
        if let Some(feed) = stopped {
            feed.scripted.lock().forget(None);
            feed.stop();
        }
    }

    pub(crate) fn stop_all(&self) {
        let feeds = std::mem::take(&mut *self.feeds.lock());
        feeds.values().for_each(|feed| feed.stop());
    }

    pub(crate) fn script_url(&self, session: &SessionId, id: &str) -> Option<String> {
        self.feed_of(session)?.scripts.lock().url_of(id)
    }

    fn feed_of(&self, session: &SessionId) -> Option<Arc<Feed>> {
        self.feeds.lock().get(session).cloned()
    }

    /// The tab's own, and those of its frames and workers.
    fn feeds_of(&self, tab: TabId) -> Vec<Arc<Feed>> {
        self.feeds.lock().values().filter(|feed| feed.tab == Some(tab)).cloned().collect()
    }

    /// Runs work that completes a record.
    fn chore(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) {
        self.chores.send_modify(|running| *running += 1);
        let capture = self.clone();
        tokio::spawn(async move {
            work.await;
            capture.chores.send_modify(|running| *running -= 1);
        });
    }

    pub(crate) async fn chores_done(&self) {
        let _ = self.chores.subscribe().wait_for(|running| *running == 0).await;
    }
}

impl Feed {
    /// Switches capture on. No answer is awaited: a target that waits to be resumed gives none.
    pub(crate) fn enable(self: &Arc<Self>) {
        let send = |method, params| self.session.send(method, params);
        send("Runtime.enable", json!({}));
        send("Runtime.addBinding", json!({ "name": BINDING }));
        if self.worker.is_none() {
            send("Page.enable", json!({}));
            send("Page.addScriptToEvaluateOnNewDocument", json!({ "source": *WATCH_STREAMS, "runImmediately": true }));
            send("Inspector.enable", json!({}));
            send("Audits.enable", json!({}));
        } else {
            send("Runtime.evaluate", json!({ "expression": *WATCH_STREAMS }));
        }
        send("Log.enable", json!({}));
        let mut network = json!({ "maxPostDataSize": 65_536, "maxTotalBufferSize": 200_000_000, "maxResourceBufferSize": 50_000_000 });
        send("Network.enable", network.clone());
        // Also keeps bodies outside the page's process, where a navigation cannot take them away. This form may take
        // effect after the target resumes, hence the plain one first. `configureDurableMessages` would switch off the
        // page's own buffer, which alone holds the start of a stream and what a service worker answered.
        network["enableDurableMessages"] = true.into();
        send("Network.enable", network);
        self.inherit_throttle();
        self.enable_debugger();
        let (globs, sockets) = (self.capture.owner.globs(), self.capture.owner.socket_globs());
        let is_last_chance = self.worker == Some(Worker::Shared);
        if !globs.is_empty()
            || !sockets.is_empty()
            || self.capture.owner.traces()
            || is_last_chance
            || self.sign_in().is_some()
            || self.leashed_to().is_some()
        {
            drop(self.intercept(&globs));
        }
        drop(self.script_sockets(&sockets));
        drop(self.apply_leash());
        send("Target.setAutoAttach", auto_attach(&["iframe", "worker", "service_worker"]));
    }

    pub(crate) fn resume(&self) {
        self.session.send("Runtime.runIfWaitingForDebugger", json!({}));
    }

    pub(crate) fn handle(self: &Arc<Self>, event: &Event) {
        self.dispatch(event);
        // An event that was on its way may have begun a request, whose end will never come.
        if self.is_stopped.load(SeqCst) {
            self.stop();
        }
    }

    fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
        self.capture.abandon_session(self.session.id());
    }

    fn dispatch(self: &Arc<Self>, event: &Event) {
        match event.method.as_str() {
            "Network.requestWillBeSent" => self.on(event, Self::request_sent),
            "Network.requestWillBeSentExtraInfo" => self.on(event, Self::wire_request),
            "Network.responseReceived" => self.on(event, Self::response_received),
            "Network.responseReceivedExtraInfo" => self.on(event, Self::wire_response),
            "Network.requestServedFromCache" => self.on(event, Self::served_from_memory),
            "Network.dataReceived" => self.on(event, Self::data_received),
            "Network.loadingFinished" => self.on(event, Self::loading_finished),
            "Network.loadingFailed" => self.on(event, Self::loading_failed),
            "Network.eventSourceMessageReceived" => self.on(event, Self::server_sent_event),
            method if method.starts_with("Network.webSocket") => {
                self.on(event, |feed, socket| feed.socket_event(method, socket));
            }
            "Fetch.requestPaused" => self.on(event, Self::request_paused),
            "Fetch.authRequired" => self.on(event, Self::challenged),
            "Runtime.bindingCalled" => self.on(event, Self::stream_reported),
            "Runtime.consoleAPICalled" => self.on(event, Self::console_called),
            "Runtime.exceptionThrown" => self.on(event, Self::exception_thrown),
            "Runtime.exceptionRevoked" => self.on(event, Self::exception_revoked),
            "Log.entryAdded" => self.on(event, Self::browser_logged),
            "Audits.issueAdded" => self.on(event, Self::issue_added),
            "Debugger.scriptParsed" | "Debugger.scriptFailedToParse" => {
                self.on(event, Self::script_parsed);
            }
            "Runtime.executionContextsCleared" => {
                self.document_replaced();
                self.scripted.lock().forget(None);
            }
            "Runtime.executionContextDestroyed" => self.on(event, |feed, gone| {
                feed.context_destroyed(&gone);
                feed.scripted.lock().forget(Some(gone));
            }),
            "Debugger.paused" => self.paused(event.parse().unwrap_or_default()),
            // A service worker that was stopped for being idle waits again each time it restarts.
            "Inspector.targetReloadedAfterCrash" => self.resume(),
            "Target.attachedToTarget" => self.on(event, |feed, Attached { session_id, target_info }| {
                let session = feed.session.connection().session(session_id);
                feed.capture.start_worker(&feed.session, session, &target_info, Some(feed));
            }),
            "Target.detachedFromTarget" => {
                self.on(event, |feed, Detached { session_id }| feed.capture.stop(&session_id))
            }
            _ => {}
        }
    }

    fn on<T: DeserializeOwned>(self: &Arc<Self>, event: &Event, handler: impl FnOnce(&Arc<Self>, T)) {
        if let Some(params) = event.parse() {
            handler(self, params);
        }
    }
}
