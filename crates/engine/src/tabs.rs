//! A namespace's browser, and which tab each client is in.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tapline_browser::{Tab, TabInfo, Tabs};
use tapline_model::text::inline;
use tapline_model::{Code, Error, Result, Seq, TabId};

use crate::browsers::{Browsers, Running};
use crate::pool::Guest;
use crate::{BrowserSettings, BrowserStatus, Client, Front, Recorder};

pub struct Browsing {
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) browsers: Arc<Browsers>,
    /// Where downloads go.
    lease: Mutex<Option<Lease>>,
    /// Held while the browser is being got or given up. Nothing that only reads waits for it.
    leasing: tokio::sync::Mutex<()>,
    guests: Mutex<Vec<Weak<Guest>>>,
    clients: Mutex<HashMap<u64, ClientState>>,
}

struct Lease {
    running: Arc<Running>,
    tabs: Arc<Tabs>,
    settings: BrowserSettings,
    status: BrowserStatus,
}

/// One MCP connection's place in the namespace, or the place that all CLI calls share.
#[derive(Default)]
struct ClientState {
    current: Option<TabId>,
    used: HashSet<TabId>,
    /// The serial of the last notice it was given.
    told: u64,
    /// The hosts that it has been told are refused.
    refused_hosts: HashSet<String>,
    /// The digests of what it has been shown, the latest last, each with the time.
    shown: Vec<(u64, Instant)>,
}

/// For this long, a client is taken to remember what it was shown.
const REMEMBERS_FOR: Duration = Duration::from_secs(300);
const MOST_SHOWN: usize = 128;

impl Browsing {
    pub(crate) fn new(recorder: Arc<Recorder>, browsers: Arc<Browsers>) -> Self {
        Self {
            recorder,
            browsers,
            lease: Mutex::default(),
            leasing: Default::default(),
            guests: Mutex::default(),
            clients: Mutex::default(),
        }
    }

    /// The tabs of the namespace's own browser, and of each guest.
    pub(crate) fn all(&self) -> Vec<Arc<Tabs>> {
        let guests: Vec<_> = self.guests.lock().iter().filter_map(Weak::upgrade).collect();
        self.own().into_iter().chain(guests.iter().map(|guest| guest.tabs.clone())).collect()
    }

    /// They count among the namespace's browsers for as long as the caller holds them.
    pub(crate) fn add_guests(&self, guests: &[Arc<Guest>]) {
        let mut known = self.guests.lock();
        known.retain(|guest| guest.strong_count() > 0);
        known.extend(guests.iter().map(Arc::downgrade));
    }

    /// Brings what every tab intercepts into line with the rules.
    pub(crate) async fn intercept_again(&self) {
        for tabs in self.all() {
            tabs.rules_changed().await;
        }
    }

    /// Drops the client's current tab and its place among the notices, and closes nothing.
    pub(crate) fn forget(&self, client: &Client) {
        self.clients.lock().remove(&client.state_key);
    }

    /// The namespace's tabs, if it has a browser that is alive.
    pub(crate) fn own(&self) -> Option<Arc<Tabs>> {
        self.lease.lock().as_ref().filter(|lease| lease.running.browser.is_alive()).map(|lease| lease.tabs.clone())
    }

    /// For what concerns a tab's whole browser context.
    pub fn in_browser_of(&self, tab: TabId) -> Result<Arc<Tabs>> {
        let found = self.all().into_iter().find(|tabs| tabs.has(tab));
        found.ok_or_else(|| Error::new(Code::NoTab, format!("tab {tab} has gone")))
    }

    pub(crate) fn tabs_in(&self, running: &Running) -> Arc<Tabs> {
        running.browser.tabs(self.recorder.clone(), self.recorder.artifacts.drafts())
    }

    /// The tabs in use, without asking the browser.
    pub fn in_use(&self) -> Vec<Arc<Tab>> {
        self.all().iter().flat_map(|tabs| tabs.in_use()).collect()
    }

    pub fn browser_status(&self, client: &Client) -> Result<BrowserStatus> {
        let lease = self.lease.lock();
        let running = lease.as_ref().filter(|lease| lease.running.browser.is_alive());
        running.map_or_else(|| client.planned_browser(), |lease| Ok(lease.status.clone()))
    }

    /// Fails unless the running browser answers, or the one to attach to is listening. It asks no page.
    pub async fn check_browser(&self, client: &Client) -> Result<()> {
        let running = self.lease.lock().as_ref().map(|lease| lease.running.browser.clone());
        match running.filter(|browser| browser.is_alive()) {
            Some(browser) => browser.check().await,
            None => client.check_endpoint().await,
        }
    }

    /// The tabs of a browser that fits the client's settings, which is launched or attached to if need be.
    pub(crate) async fn browser_for(&self, client: &Client) -> Result<Arc<Tabs>> {
        if let Some(guest) = client.guest() {
            return Ok(guest.tabs.clone());
        }
        let _leasing = self.leasing.lock().await;
        if let Some(tabs) = self.own() {
            let conflict =
                self.lease.lock().as_ref().and_then(|lease| client.settings.browser.conflict_with(&lease.settings));
            match (conflict, self.check_hosts(client)) {
                (None, Ok(())) => return Ok(tabs),
                _ if tabs.in_use().is_empty() => {}
                (_, Err(error)) => return Err(error),
                (Some(setting), _) => {
                    let message = format!("this namespace already has a browser, with another `{setting}` setting");
                    let hint = "use another --namespace, or close its tabs and browser";
                    return Err(Error::new(Code::InvalidSettings, message).next(hint, "browser_close", json!({})));
                }
            }
        }
        self.release().await;
        let planned = client.planned_browser()?;
        let running = self.browsers.get(client).await?;
        let (name, process_id) = (running.browser.product().to_owned(), running.browser.process_id());
        let status = BrowserStatus { running: true, name, process_id, ..planned };
        let tabs = self.tabs_in(&running);
        self.recorder.hosts.write().clone_from(&client.settings.hosts);
        *self.lease.lock() = Some(Lease { running, tabs: tabs.clone(), settings: client.browser_settings(), status });
        Ok(tabs)
    }

    /// Closes the namespace's tabs in a launched browser, and the browser if nobody else is in it. An attached
    /// browser is left as it is. Returns what the browser was.
    pub async fn close_browser(&self) -> Option<BrowserStatus> {
        let _leasing = self.leasing.lock().await;
        self.release().await
    }

    async fn release(&self) -> Option<BrowserStatus> {
        let Lease { running, tabs, status, .. } = self.lease.lock().take()?;
        self.recorder.confined.write().clear();
        match Arc::try_unwrap(running) {
            Ok(running) => running.close().await,
            Err(_shared) => tabs.close_all().await,
        }
        Some(status)
    }

    /// Every tab that can be used. It attaches if the settings say so, and never launches.
    pub async fn list(&self, client: &Client) -> Result<Vec<TabInfo>> {
        match self.own() {
            _ if client.settings.browser.attaches() || client.guest().is_some() => {
                self.browser_for(client).await?.list().await
            }
            Some(tabs) => tabs.list().await,
            None => Ok(Vec::new()),
        }
    }

    /// Opens a blank tab and makes it the client's current one.
    pub async fn open(&self, client: &Client, isolated: Option<&str>) -> Result<Arc<Tab>> {
        let own = client.stage.as_ref().map(|stage| format!("{} {}", stage.context, isolated.unwrap_or_default()));
        let tab = self.browser_for(client).await?.open(own.as_deref().map(str::trim).or(isolated)).await?;
        client.stage.iter().for_each(|stage| stage.adopt(tab.id()));
        tab.start_coverage();
        self.with_state(client, |state| state.enter(tab.id()));
        Ok(tab)
    }

    /// The tab to navigate: the one named, else the client's current one, else a new one.
    pub async fn to_navigate(&self, client: &Client, named: Option<TabId>) -> Result<Arc<Tab>> {
        if named.is_some() {
            return self.get(client, named);
        }
        let tabs = self.browser_for(client).await?;
        match self.current(client).and_then(|id| tabs.get(id)) {
            Some(tab) => self.check_handover(client, tab.id()).map(|()| tab),
            None => self.open(client, None).await,
        }
    }

    /// The tab named, or else the client's current one, which it then is.
    pub fn get(&self, client: &Client, named: Option<TabId>) -> Result<Arc<Tab>> {
        // These two take no tab from anyone by looking at it, and a read-only client cannot open its own.
        let onlooker = (client.is_user() || client.settings.readonly) && !client.is_in_trial();
        let latest = || self.in_use().last().map(|tab| tab.id()).filter(|_| onlooker);
        let tab = self.find_tab(client.meant(named)?.or_else(|| self.current(client)).or_else(latest))?;
        self.check_hosts(client)?;
        self.check_handover(client, tab.id())?;
        self.with_state(client, |state| state.enter(tab.id()));
        Ok(tab)
    }

    /// The tab named, or else the latest, without making it anyone's current one.
    pub fn look_at(&self, named: Option<TabId>) -> Result<Arc<Tab>> {
        self.find_tab(named.or_else(|| self.in_use().last().map(|tab| tab.id())))
    }

    /// Only the dashboard, which the person may be using for it, reaches a tab that they have taken over.
    fn check_handover(&self, client: &Client, tab: TabId) -> Result<()> {
        if self.recorder.attended.read().withholds(Some(tab)) && !matches!(client.front, Front::Dashboard) {
            let error = Error::new(Code::Conflict, format!("the person has taken over {tab}"));
            return Err(error.hint("wait for the result of handover"));
        }
        Ok(())
    }

    fn find_tab(&self, id: Option<TabId>) -> Result<Arc<Tab>> {
        if let Some(tab) = id.and_then(|id| self.all().iter().find_map(|tabs| tabs.get(id))) {
            return Ok(tab);
        }
        let lost = self.lease.lock().as_ref().is_some_and(|lease| !lease.running.browser.is_alive());
        let (code, what) = match id {
            _ if lost => (Code::Crashed, "the browser has exited or crashed, and its tabs with it".to_owned()),
            Some(id) => (Code::NoTab, format!("tab {id} is not open")),
            None => (Code::NoTab, "you have no tab yet".to_owned()),
        };
        let describe = |tab: &Arc<Tab>| format!("\n{} {}", tab.id(), inline(&tab.state().url, 120));
        let open: String = self.in_use().iter().take(10).map(describe).collect();
        Err(match open.as_str() {
            "" => Error::new(code, what).next("open a page", "navigate", json!({ "url": "URL" })),
            open => Error::new(code, format!("{what}; these are open:{open}"))
                .hint("pass one as `tab`, or navigate to open your own"),
        })
    }

    pub fn current(&self, client: &Client) -> Option<TabId> {
        self.with_state(client, |state| state.current)
    }

    pub async fn focus(&self, tab: &Tab) -> Result<()> {
        self.in_browser_of(tab.id())?.focus(tab).await
    }

    /// Returns the tab that was closed. A client that closes its current tab goes back to the latest other one it used.
    pub async fn close(&self, client: &Client, named: Option<TabId>) -> Result<Arc<Tab>> {
        let tab = self.find_tab(client.meant(named)?.or_else(|| self.current(client)))?;
        if let Ok(tabs) = self.in_browser_of(tab.id()) {
            tabs.close(&tab).await?;
        }
        let open: Vec<TabId> = self.in_use().iter().map(|tab| tab.id()).collect();
        self.with_state(client, |state| {
            if state.current == Some(tab.id()) {
                state.current = open.into_iter().rfind(|id| state.used.contains(id));
            }
        });
        Ok(tab)
    }

    /// A launched browser keeps no tab for an agent that has gone, and does not stay for none.
    pub(crate) async fn leave(&self, client: &Client) {
        let Some(state) = (!client.is_user()).then(|| self.clients.lock().remove(&client.state_key)).flatten() else {
            return;
        };
        let _leasing = self.leasing.lock().await;
        let launched = self.lease.lock().as_ref().is_some_and(|lease| !lease.status.attached);
        let Some(tabs) = self.own().filter(|_| launched && !state.used.is_empty()) else { return };
        let wanted: HashSet<TabId> = self.clients.lock().values().flat_map(|state| state.used.clone()).collect();
        let (kept, unwanted): (Vec<_>, Vec<_>) = tabs.in_use().into_iter().partition(|tab| wanted.contains(&tab.id()));
        if kept.is_empty() {
            self.release().await;
            return;
        }
        for tab in unwanted.iter().filter(|tab| state.used.contains(&tab.id())) {
            let _ = tabs.close(tab).await;
        }
    }

    /// Holds a tab that is about to open a `file:` URL to the client's file roots.
    pub async fn confine(&self, client: &Client, tab: &Tab, url: &str) {
        let files = client.files();
        if url.starts_with("file:") && (!files.reads_anywhere() || !self.recorder.confined.read().is_empty()) {
            self.recorder.confined.write().insert(tab.id(), files);
            self.intercept_again().await;
        }
    }

    /// Where on the timeline the events are that concern the client and that it has not been told of.
    pub fn take_notices(&self, client: &Client) -> Vec<Seq> {
        let notices = self.recorder.notices.lock().clone();
        self.with_state(client, |state| {
            let told = state.told;
            state.told = told.max(notices.back().map_or(0, |notice| notice.serial));
            let concerns = |tab: Option<TabId>| tab.map_or(!state.used.is_empty(), |tab| state.used.contains(&tab));
            notices
                .iter()
                .filter(|notice| notice.serial > told && (notice.is_for_all || concerns(notice.tab)))
                .map(|notice| notice.seq)
                .collect()
        })
    }

    /// True the first time that it is asked for a client and a host.
    pub fn is_new_refusal(&self, client: &Client, host: &str) -> bool {
        self.with_state(client, |state| state.refused_hosts.insert(host.to_owned()))
    }

    /// The digests of the headers, sidebars and rows that the client has just been shown.
    pub fn just_shown(&self, client: &Client) -> Vec<u64> {
        let is_fresh = |(digest, shown): &(u64, Instant)| (shown.elapsed() < REMEMBERS_FOR).then_some(*digest);
        self.with_state(client, |state| state.shown.iter().filter_map(is_fresh).collect())
    }

    pub fn note_shown(&self, client: &Client, digests: &[u64]) {
        self.with_state(client, |state| {
            state.shown.retain(|(digest, _)| !digests.contains(digest));
            state.shown.extend(digests.iter().map(|digest| (*digest, Instant::now())));
            state.shown.drain(..state.shown.len().saturating_sub(MOST_SHOWN));
        });
    }

    fn with_state<T>(&self, client: &Client, read: impl FnOnce(&mut ClientState) -> T) -> T {
        let told = self.recorder.notices.lock().back().map_or(0, |notice| notice.serial);
        read(
            self.clients
                .lock()
                .entry(client.state_key)
                .or_insert_with(|| ClientState { told, ..ClientState::default() }),
        )
    }
}

impl ClientState {
    fn enter(&mut self, tab: TabId) {
        self.current = Some(tab);
        self.used.insert(tab);
    }
}
