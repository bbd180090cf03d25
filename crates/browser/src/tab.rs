//! One tab: what state it is in, and the guard that keeps a dialog or a crash from hanging a call.

mod authenticator;
mod backstage;
mod code;
mod cookies;
mod emulation;
mod events;
mod outlet;
mod profiling;
mod setup;
mod sound;
mod state;
mod video;

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tapline_cdp::{Ignored, Session};
use tapline_model::text::quote;
use tapline_model::{
    Address, Answer, Code, Dialog, Emulation, Entry, Error, Millis, Result, Seq, TabEvent, TabId, Target,
};
use tapline_page::Page;
use tokio::sync::watch;
use tokio::time::timeout;

pub use self::authenticator::Passkey;
pub(crate) use self::backstage::BACKSTAGE;
pub use self::profiling::{Instrument, Measurement, Profiling};
pub use self::sound::Sound;
pub use self::state::SessionSeed;
pub use self::video::{Filming, Mp4, ScreenFrame};
use crate::Pending;
use crate::browser::TargetInfo;
use crate::capture::Capture;

const ANNOUNCEMENT: Duration = Duration::from_secs(1);
const MOST_ORIGINS: usize = 200;

pub struct Tab {
    id: TabId,
    pub(crate) target: String,
    pub(crate) context: String,
    /// Its context was made for its owner, and is not the profile's.
    private: bool,
    setup: Mutex<setup::Setup>,
    taps: outlet::Taps,
    /// The one that is being filmed.
    mp4: Mutex<Weak<tokio::sync::Mutex<Mp4>>>,
    pub(crate) session: Session,
    page: Page,
    pub(crate) capture: Arc<Capture>,
    pub(crate) state: watch::Sender<TabState>,
    dialog: Mutex<Option<OpenDialog>>,
    /// What the page last asked to open in a new window.
    pub(crate) popup: Mutex<Option<Popup>>,
    /// Its opener and its popups.
    pub(crate) relatives: Mutex<Vec<Weak<Self>>>,
    /// Actions on one tab take turns.
    pub turn: tokio::sync::Mutex<()>,
}

pub(crate) struct Popup {
    pub url: String,
    pub asked: Instant,
}

struct OpenDialog {
    seq: Option<Seq>,
    at: Millis,
    dialog: Dialog,
    /// A prompt's default text.
    proposed: String,
}

#[derive(Clone, Debug, Default)]
pub struct TabState {
    pub url: String,
    pub load: Load,
    /// A navigation is under way, or the document has not finished loading.
    pub loading: bool,
    /// How many documents the tab has shown.
    pub documents: u64,
    /// The start of a navigation has been heard of.
    has_navigated: bool,
    /// The latest step of loading that has been heard of, which for a new tab `load` only assumes.
    heard: Option<Load>,
    /// The document is the browser's own page for an address that did not load.
    pub is_error_page: bool,
    pub dialog: Option<Dialog>,
    /// That of a popup or an opener which shares its process, and so stops it too.
    pub others_dialog: Option<(TabId, Dialog)>,
    /// How many dialogs have closed.
    dialogs_closed: u64,
    /// Answers every dialog as it opens.
    pub standing_answer: Option<Answer>,
    pub end: Option<End>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Load {
    Committed,
    DomContentLoaded,
    #[default]
    Loaded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Closed,
    /// It is open, and the extension no longer relays it.
    Released,
    /// Navigating brings it back.
    Crashed,
    BrowserLost,
}

impl Tab {
    pub(crate) fn start(
        id: TabId,
        session: Session,
        target: &TargetInfo,
        private: bool,
        loading: bool,
        emulation: Emulation,
        capture: &Arc<Capture>,
    ) -> Arc<Self> {
        capture.keep_sign_in(id, emulation.sign_in.clone());
        // The listener must be in place before the first command, and the tab exists only a moment after.
        let started = Arc::new(OnceLock::<Arc<Self>>::new());
        let (feed, listener) = (capture.feed(session.clone(), target, Some(id), None), started.clone());
        let listening = feed.clone();
        session.listen(move |event| listener.wait().handle(&listening, &event));
        feed.enable();

        let url = if target.url.is_empty() { "about:blank".into() } else { target.url.clone() };
        let tab = Arc::new(Self {
            id,
            target: target.target_id.clone(),
            context: target.browser_context_id.clone(),
            private,
            setup: Mutex::default(),
            taps: outlet::Taps::default(),
            mp4: Mutex::default(),
            page: Page::new(session.clone(), capture.owner.refs()),
            session,
            capture: capture.clone(),
            state: watch::Sender::new(TabState { url, loading, ..TabState::default() }),
            dialog: Default::default(),
            popup: Default::default(),
            relatives: Default::default(),
            turn: Default::default(),
        });
        tab.visited(&target.url);
        tab.inherit(emulation);
        feed.resume();
        started.get_or_init(|| tab).clone()
    }

    pub fn id(&self) -> TabId {
        self.id
    }

    /// Its id in DevTools.
    pub fn target_id(&self) -> &str {
        &self.target
    }

    /// Whether its cookies and storage are its owner's alone, and not a profile's.
    pub fn is_private(&self) -> bool {
        self.private
    }

    /// Those that the tabs of its context have been at.
    pub fn origins(&self) -> Vec<String> {
        self.capture.visited.lock().get(&self.context).into_iter().flatten().cloned().collect()
    }

    fn visited(&self, url: &str) {
        let Some(url) = url::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return;
        };
        let (origin, mut visited) = (url.origin().ascii_serialization(), self.capture.visited.lock());
        let origins = visited.entry(self.context.clone()).or_default();
        origins.retain(|known| *known != origin);
        origins.push(origin);
        origins.drain(..origins.len().saturating_sub(MOST_ORIGINS));
    }

    /// Calls on it belong inside [`guard`](Self::guard).
    pub fn page(&self) -> &Page {
        &self.page
    }

    pub fn state(&self) -> TabState {
        self.state.borrow().clone()
    }

    /// Requests of this tab and of its owner's workers that have not ended, and began or were sent on at `since` or later.
    pub fn pending(&self, since: Instant) -> Vec<Pending> {
        self.capture.pending(self.id, since)
    }

    /// How many calls the page's code has made since then, ended ones too.
    pub fn calls_since(&self, since: Instant) -> usize {
        self.capture.calls_since(self.id, since)
    }

    /// So that the calls that follow are not taken for a poller's.
    pub fn input_began(&self) {
        self.capture.input_began(self.id);
    }

    /// Resolves when every record so far has its body, arguments and source-mapped stack.
    pub async fn captured(&self) {
        self.capture.chores_done().await;
    }

    /// Runs `work` unless, or until, a dialog opens or the tab ends. A page answers nothing in either state.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut changes = self.state.subscribe();
        let obstacle = async {
            loop {
                if let Some(obstacle) = self.obstacle() {
                    return obstacle;
                }
                let _ = changes.changed().await;
            }
        };
        tokio::select! {
            biased;
            obstacle = obstacle => Err(obstacle),
            result = work => result.map_err(|error| self.obstacle().unwrap_or(error)),
        }
    }

    /// A lasting name for the one element that `target` names now.
    pub async fn durable(&self, target: &Target) -> Result<Option<Target>> {
        self.guard(async { Ok(self.page.durable(target).await) }).await
    }

    /// Why the page cannot answer, if it cannot.
    pub fn obstacle(&self) -> Option<Error> {
        let (state, id) = (self.state.borrow(), self.id);
        let again = json!({ "url": state.url });
        Some(match (state.end, &state.dialog) {
            (Some(End::Closed), _) => {
                Error::new(Code::NoTab, format!("tab {id} has closed")).next("see what is open", "tabs", json!({}))
            }
            (Some(End::Released), _) => Error::new(Code::NoTab, format!("the extension has let go of tab {id}")).next(
                "see what can be used",
                "tabs",
                json!({}),
            ),
            (Some(End::Crashed), _) => {
                Error::new(Code::Crashed, format!("tab {id} has crashed")).next("load it again", "navigate", again)
            }
            (Some(End::BrowserLost), _) => {
                Error::new(Code::Crashed, "the browser has exited or crashed").next("start again", "navigate", again)
            }
            (None, Some(Dialog { kind, message, .. })) => {
                let message = format!("the page is blocked by its {kind} dialog {}", quote(message, 200));
                Error::new(Code::DialogOpen, message).next("answer it", "dialog", json!({ "accept": true }))
            }
            (None, None) => {
                let (other, Dialog { kind, message, .. }) = state.others_dialog.as_ref()?;
                let message =
                    format!("the page is blocked by the {kind} dialog {} of tab {other}", quote(message, 200));
                Error::new(Code::DialogOpen, message).next(
                    "answer it",
                    "dialog",
                    json!({ "accept": true, "tab": other }),
                )
            }
        })
    }

    pub async fn answer_dialog(&self, answer: &Answer) -> Result<()> {
        let before = self.state();
        if before.dialog.is_none() {
            return Err(self.obstacle().unwrap_or_else(|| {
                let standing = json!({ "accept": answer.accept, "standing": true });
                Error::new(Code::NotFound, "no dialog is open").next("to answer the coming ones", "dialog", standing)
            }));
        }
        self.session.call::<Ignored>("Page.handleJavaScriptDialog", self.reply_to_dialog(answer)).await?;
        // The browser announces that the dialog has closed before or after it answers, and the next may be open by then.
        let mut states = self.state.subscribe();
        let closed = states.wait_for(|state| state.dialogs_closed > before.dialogs_closed);
        if timeout(ANNOUNCEMENT, closed).await.is_err() {
            self.dialog_closed(Some(answer.accept));
        }
        Ok(())
    }

    pub fn set_standing_answer(&self, answer: Option<Answer>) {
        self.state.send_modify(|state| state.standing_answer = answer);
    }

    /// A prompt that is accepted with no text keeps the text that the page proposed, as it does for a person.
    fn reply_to_dialog(&self, answer: &Answer) -> serde_json::Value {
        let proposed = || self.dialog.lock().as_ref().map(|open| open.proposed.clone());
        json!({ "accept": answer.accept, "promptText": answer.text.clone().or_else(proposed).unwrap_or_default() })
    }

    fn dialog_closed(&self, accepted: Option<bool>) {
        if let Some(OpenDialog { seq: Some(seq), at, dialog, .. }) = self.dialog.lock().take() {
            let entry = Entry::Dialog(Dialog { accepted: accepted.or(Some(false)), ..dialog });
            self.capture.owner.revise(tapline_model::Event::new(seq, at, Some(self.id), entry));
        }
        self.state.send_modify(|state| (state.dialog, state.dialogs_closed) = (None, state.dialogs_closed + 1));
        for tab in self.relatives.lock().iter().filter_map(Weak::upgrade) {
            tab.state.send_if_modified(|state| state.others_dialog.take_if(|(of, _)| *of == self.id).is_some());
        }
    }

    /// Pages of one site that can reach each other run in one process.
    fn block_relatives(&self, dialog: &Dialog) {
        let host = |tab: &Self| {
            Some(tab.state().url).filter(|url| url.starts_with("http")).map(|url| Address::of(&url).host.to_owned())
        };
        for tab in self.relatives.lock().iter().filter_map(Weak::upgrade) {
            if host(self).zip(host(&tab)).is_none_or(|(own, other)| own == other) {
                tab.state.send_modify(|state| state.others_dialog = Some((self.id, dialog.clone())));
            }
        }
    }

    pub(crate) fn end(&self, end: End) {
        match end {
            End::Closed => self.record(Entry::Tab(TabEvent::Closed)),
            End::Crashed => self.record(Entry::Tab(TabEvent::Crashed)),
            End::Released | End::BrowserLost => None,
        };
        self.capture.abandon_tab(self.id, end);
        if end != End::Crashed {
            drop(self.capture.throttle_workers(self.id, &self.context, None));
        }
        self.state.send_modify(|state| (state.end, state.loading) = (Some(end), false));
        self.dialog_closed(None);
    }

    fn record(&self, entry: Entry) -> Option<Seq> {
        self.capture.owner.record(Some(self.id), self.capture.owner.now(), entry)
    }
}
