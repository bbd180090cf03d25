//! The person at the browser: observing what they do, and asking them to point or to take over.
//!
//! A namespace has one person, so one observation and one question at a time. Each covers a tab and its popups. An
//! `attendant` for each of those tabs keeps its documents told, and brings back what the person does.

mod asking;
mod attendant;
mod attended;

use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_browser::Tab;
use tapline_model::{Code, Error, Millis, Result, Seq, TabId};
use tapline_page::{Attention, Reply};

pub use self::asking::{Asked, Asking, Response, without_query};
use self::attendant::Attendant;
pub(crate) use self::attended::Attended;
use crate::{Actions, Browsing, Client, Namespace, Recorder};

/// One that nobody stops ends after this long.
const LONGEST_OBSERVATION: Duration = Duration::from_secs(3600);
/// A client that connects later than this is not told.
const NEWS_FOR: Duration = Duration::from_secs(900);
const MOST_NEWS: usize = 5;
/// An open dashboard asks more often than this, also in a hidden tab.
const PRESENT_FOR: Duration = Duration::from_secs(7);

pub struct Person {
    recorder: Arc<Recorder>,
    tabs: Arc<Browsing>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    observation: Option<(Observation, Actions)>,
    question: Option<asking::Question>,
    attendants: HashMap<TabId, Arc<Attendant>>,
    news: Vec<Told>,
    at_dashboard: Option<Instant>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    /// With its popups after it, once it has ended.
    pub tabs: Vec<TabId>,
    pub by: String,
    pub began: Millis,
    /// The stretch of the timeline.
    pub after: Seq,
    pub until: Option<Seq>,
}

/// What the person did unasked, which each client hears of once.
#[derive(Clone)]
pub enum PersonNews {
    /// An operation's output.
    Picked(Arc<dyn Any + Send + Sync>),
    Observed,
}

struct Told {
    news: PersonNews,
    at: Instant,
    /// The state keys of those who have heard.
    to: BTreeSet<u64>,
}

impl Person {
    pub(crate) fn new(recorder: Arc<Recorder>, tabs: Arc<Browsing>) -> Self {
        Self { recorder, tabs, state: Mutex::default() }
    }

    /// Returns once the page shows that it is observed.
    pub async fn observe(self: &Arc<Self>, namespace: &Namespace, client: &Client, tab: &Tab) -> Result<()> {
        {
            let mut state = self.state.lock();
            if let Some((running, _)) = state.observation.as_ref().filter(|(it, _)| it.until.is_none()) {
                let error = Error::new(Code::Conflict, format!("{} is being observed already", running.tabs[0]));
                return Err(error.next("end that first", "observe_stop", json!({})));
            }
            let (began, after) = (crate::now(), namespace.timeline.head());
            let observation = Observation { tabs: vec![tab.id()], by: client.name(), began, after, until: None };
            state.observation = Some((observation, namespace.actions.clone()));
            state.news.retain(|told| !matches!(told.news, PersonNews::Observed));
            let mut attended = self.recorder.attended.write();
            attended.observed = attended.with_popups(tab.id());
        }
        namespace.history.note_state(&*self.tabs.in_browser_of(tab.id())?, tab, namespace.timeline.head()).await;
        let shown = self.show_in(tab).await;
        if shown.is_err() {
            self.end_observation().await;
            self.state.lock().observation = None;
        }
        shown
    }

    /// The one that is running, which then ends, or else the last one.
    pub async fn end_observation(self: &Arc<Self>) -> Option<Observation> {
        // A page answers only after it has told of the input that it has had, and that input still counts.
        self.show_everywhere().await;
        let tabs = std::mem::take(&mut self.recorder.attended.write().observed);
        self.show_everywhere().await;
        let mut state = self.state.lock();
        state.news.retain(|told| !matches!(told.news, PersonNews::Observed));
        let (observation, _) = state.observation.as_mut()?;
        if !tabs.is_empty() {
            (observation.tabs, observation.until) = (tabs.into_iter().collect(), Some(self.recorder.timeline.head()));
        }
        Some(observation.clone())
    }

    pub fn observation(&self) -> Option<Observation> {
        self.state.lock().observation.as_ref().map(|(observation, _)| observation.clone())
    }

    /// As the banner's buttons do: it answers the question, or else ends the observation. False if there is neither.
    pub async fn reply(self: &Arc<Self>, reply: Reply) -> bool {
        if self.respond(Response::Reply(reply)) {
            return true;
        }
        let is_observing = self.is_observing();
        if is_observing {
            self.clone().end_unasked().await;
        }
        is_observing
    }

    pub fn announce(&self, news: PersonNews) {
        let all = &mut self.state.lock().news;
        all.push(Told { news, at: Instant::now(), to: BTreeSet::new() });
        all.drain(..all.len().saturating_sub(MOST_NEWS));
    }

    pub fn take_news(&self, client: &Client) -> Vec<PersonNews> {
        let all = &mut self.state.lock().news;
        all.retain(|told| told.at.elapsed() < NEWS_FOR);
        all.iter_mut().filter_map(|told| told.to.insert(client.state_key).then(|| told.news.clone())).collect()
    }

    pub fn seen_at_dashboard(&self) {
        self.state.lock().at_dashboard = Some(Instant::now());
    }

    pub fn is_at_dashboard(&self) -> bool {
        self.state.lock().at_dashboard.is_some_and(|seen| seen.elapsed() < PRESENT_FOR)
    }

    fn attention(&self, tab: TabId) -> Attention {
        let (is_observed, is_asked) = {
            let attended = self.recorder.attended.read();
            (attended.observed.contains(&tab) && !attended.withholds(Some(tab)), attended.asked.contains(&tab))
        };
        let ask = self.asked().filter(|_| is_asked).map(|asked| asked.ask);
        Attention { observes: is_observed, ask }
    }

    fn is_overdue(&self) -> bool {
        let is_old = |it: Observation| crate::now() - it.began > LONGEST_OBSERVATION.as_millis() as Millis;
        self.is_observing() && self.observation().is_some_and(is_old)
    }

    fn is_observing(&self) -> bool {
        !self.recorder.attended.read().observed.is_empty()
    }

    /// Ends the observation, and has the clients told of that.
    async fn end_unasked(self: Arc<Self>) {
        self.end_observation().await;
        self.announce(PersonNews::Observed);
    }

    /// Ends what has no tab left.
    async fn end_what_is_over(self: &Arc<Self>) {
        let open: BTreeSet<_> = self.tabs.in_use().iter().map(|tab| tab.id()).collect();
        let has_none_left = |tabs: &BTreeSet<TabId>| !tabs.is_empty() && tabs.is_disjoint(&open);
        if has_none_left(&self.recorder.attended.read().asked.clone()) {
            self.respond(Response::TabsGone);
        }
        if has_none_left(&self.recorder.attended.read().observed.clone()) {
            self.clone().end_unasked().await;
        }
    }
}
