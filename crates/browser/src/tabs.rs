//! One owner's tabs in one browser, with the browser contexts that keep them apart from everyone else's.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tapline_cdp::{Ignored, Session, SessionId};
use tapline_model::{Code, Entry, Error, Gap, Result, TabEvent, TabId, split_origin};

use crate::browser::TargetInfo;
use crate::capture::Capture;
use crate::{Browser, End, PageRuns, Tab, TabHost};

/// How long after a page has asked for a new tab one may appear, and count as its own.
const POPUP_DELAY: Duration = Duration::from_secs(2);

pub struct Tabs {
    browser: Arc<Browser>,
    pub(crate) capture: Arc<Capture>,
    pub(crate) open: Mutex<BTreeMap<TabId, Arc<Tab>>>,
    /// Ids given to the browser's unclaimed tabs when they were listed, by target id.
    pub(crate) offered: Mutex<HashMap<String, TabId>>,
    /// The contexts made for this owner: their names by their ids. Its ordinary one has the empty name.
    contexts: Mutex<HashMap<String, String>>,
    /// Keeps two calls from making the same context.
    opening: tokio::sync::Mutex<()>,
}

pub struct TabInfo {
    pub id: TabId,
    pub url: String,
    pub title: String,
    /// The name of its isolated context.
    pub context: Option<String>,
    /// Absent for a tab of an attached browser that has not been used, and so is not captured.
    pub tab: Option<Arc<Tab>>,
}

impl Tabs {
    pub(crate) fn new(browser: Arc<Browser>, owner: Arc<dyn TabHost>, download_folder: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            capture: Capture::new(
                owner,
                download_folder,
                browser.is_headless.load(std::sync::atomic::Ordering::Relaxed),
            ),
            browser,
            open: Default::default(),
            offered: Default::default(),
            contexts: Default::default(),
            opening: Default::default(),
        })
    }

    pub fn browser(&self) -> &Arc<Browser> {
        &self.browser
    }

    /// The tabs in use, oldest first.
    pub fn in_use(&self) -> Vec<Arc<Tab>> {
        self.open.lock().values().cloned().collect()
    }

    /// Every tab that the owner may use. It asks the browser, never a page.
    pub async fn list(&self) -> Result<Vec<TabInfo>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Targets {
            target_infos: Vec<TargetInfo>,
        }
        let Targets { target_infos } = self.browser.root.call("Target.getTargets", json!({})).await?;
        let describe = |target: TargetInfo| {
            let tab = self.by_target(&target.target_id);
            let id = tab.as_ref().map(|tab| tab.id()).or_else(|| self.offer(&target.target_id))?;
            let context = self.contexts.lock().get(&target.browser_context_id).filter(|name| !name.is_empty()).cloned();
            Some(TabInfo { id, url: target.url, title: target.title, context, tab })
        };
        let mut tabs: Vec<TabInfo> = target_infos.into_iter().filter_map(describe).collect();
        tabs.sort_by_key(|tab| tab.id);
        Ok(tabs)
    }

    fn offer(&self, target: &str) -> Option<TabId> {
        let unclaimed = self.browser.shares_profile && self.browser.unclaimed.lock().contains_key(target);
        (unclaimed && !self.browser.is_taken(target))
            .then(|| *self.offered.lock().entry(target.to_owned()).or_insert_with(|| self.capture.owner.next_tab()))
    }

    /// The tab with this id. Capture of a listed tab that was not in use starts here.
    pub fn get(&self, id: TabId) -> Option<Arc<Tab>> {
        let open = self.open.lock().get(&id).cloned();
        open.or_else(|| {
            let target = self.offered.lock().iter().find(|(_, offered)| **offered == id)?.0.clone();
            (!self.browser.is_taken(&target)).then(|| self.claim(&target)).flatten()
        })
    }

    pub fn has(&self, id: TabId) -> bool {
        self.open.lock().contains_key(&id)
    }

    /// Opens a blank tab, in the isolated context of that name if one is given.
    pub async fn open(&self, isolated: Option<&str>) -> Result<Arc<Tab>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            target_id: String,
        }
        let mut params = json!({ "url": "about:blank" });
        if isolated.is_some() || !self.browser.shares_profile {
            params["browserContextId"] = self.context(isolated.unwrap_or_default()).await?.into();
        }
        let Created { target_id } = self.browser.root.call("Target.createTarget", params).await?;
        // The browser announces a target before it answers the command that made it.
        let tab = self.by_target(&target_id).or_else(|| self.claim(&target_id));
        tab.ok_or_else(|| Error::new(Code::NoTab, "the new tab closed at once"))
    }

    async fn context(&self, name: &str) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            browser_context_id: String,
        }
        let _opening = self.opening.lock().await;
        let known = self.contexts.lock().iter().find(|(_, known)| *known == name).map(|(id, _)| id.clone());
        if let Some(id) = known {
            return Ok(id);
        }
        let params = json!({ "disposeOnDetach": true });
        let Created { browser_context_id } = self.browser.root.call("Target.createBrowserContext", params).await?;
        self.contexts.lock().insert(browser_context_id.clone(), name.to_owned());
        let mut downloads = self.capture.download_behaviour(true);
        downloads["browserContextId"] = json!(browser_context_id);
        self.browser.root.send("Browser.setDownloadBehavior", downloads);
        Ok(browser_context_id)
    }

    /// Closes the tab whatever its page is doing. An isolated context goes with its last tab.
    pub async fn close(&self, tab: &Tab) -> Result<()> {
        tab.end_mp4().await;
        self.browser.root.call::<Ignored>("Target.closeTarget", json!({ "targetId": tab.target })).await?;
        self.detached(tab.session.id());
        Ok(())
    }

    pub async fn focus(&self, tab: &Tab) -> Result<()> {
        self.browser.root.call::<Ignored>("Target.activateTarget", json!({ "targetId": tab.target })).await?;
        Ok(())
    }

    /// Closes all of them, and forgets their cookies, in a browser that others go on using.
    pub async fn close_all(self: &Arc<Self>) {
        for tab in self.in_use() {
            let _ = self.close(&tab).await;
        }
        for (context, _) in self.contexts.lock().drain() {
            self.browser.root.send("Target.disposeBrowserContext", json!({ "browserContextId": context }));
        }
        self.browser.owners.lock().retain(|tabs| !Arc::ptr_eq(tabs, self));
    }

    /// Makes every page and worker intercept what the owner's rules now cover, and nothing else.
    pub async fn rules_changed(&self) {
        self.capture.intercept_again().await;
    }

    /// What has run in a covered tab since the last call. The tab may have closed.
    pub async fn take_coverage(&self, id: TabId) -> PageRuns {
        let can_answer = self.open.lock().get(&id).is_some_and(|tab| tab.obstacle().is_none());
        self.capture.take_coverage(id, can_answer).await
    }

    /// Puts what has arrived of each unfinished body on the timeline.
    pub fn publish_open_bodies(&self) {
        self.capture.publish_open_bodies();
    }

    pub(crate) fn by_target(&self, target: &str) -> Option<Arc<Tab>> {
        self.open.lock().values().find(|tab| tab.target == target).cloned()
    }

    fn claim(&self, target: &str) -> Option<Arc<Tab>> {
        // Held until the tab is in use, so that news of its end finds it in one place or the other.
        let mut unclaimed = self.browser.unclaimed.lock();
        let attached = unclaimed.remove(target)?;
        Some(self.adopt(self.browser.root.connection().session(attached.session_id), &attached.target_info))
    }

    pub(crate) fn owns(&self, target: &TargetInfo) -> bool {
        if target.url == crate::tab::BACKSTAGE && target.opener_id.is_none() {
            return false;
        }
        let serves = |tab: &Arc<Tab>| {
            tab.context == target.browser_context_id && split_origin(&tab.state().url).0 == split_origin(&target.url).0
        };
        target.assigned
            || self.contexts.lock().contains_key(&target.browser_context_id)
            || self.opener(target).is_some()
            || (target.kind != "page" && self.open.lock().values().any(serves))
    }

    /// The browser names none for a link that a modifier or the middle button opened. Then it is the tab that has just
    /// asked for a new one.
    fn opener(&self, target: &TargetInfo) -> Option<Arc<Tab>> {
        let has_asked = |tab: &&Arc<Tab>| {
            tab.context == target.browser_context_id
                && tab.popup.lock().as_ref().is_some_and(|popup| popup.asked.elapsed() < POPUP_DELAY)
        };
        match &target.opener_id {
            Some(opener) => self.by_target(opener),
            None if target.is_tab() && target.url.is_empty() => self.open.lock().values().find(has_asked).cloned(),
            None => None,
        }
    }

    pub(crate) fn adopt(&self, session: Session, target: &TargetInfo) -> Arc<Tab> {
        let owner = &self.capture.owner;
        let id = self.offered.lock().remove(&target.target_id).unwrap_or_else(|| owner.next_tab());
        let opener = self.opener(target);
        // A popup has no URL of its own until its first navigation commits.
        let asked = opener.as_ref().and_then(|opener| opener.popup.lock().take());
        let url = asked.map_or_else(|| target.url.clone(), |popup| popup.url);
        // That navigation began before anyone listened, so no event will say that it is under way.
        let stays_blank = url.starts_with("about:") || url.starts_with("javascript:");
        let loading = opener.is_some() && target.url.is_empty() && !stays_blank;
        owner.record(
            Some(id),
            owner.now(),
            Entry::Tab(TabEvent::Opened { url, opener: opener.as_ref().map(|tab| tab.id()) }),
        );
        let private = self.contexts.lock().contains_key(&target.browser_context_id);
        let emulation = opener.as_ref().map(|opener| opener.emulation()).unwrap_or_default();
        let tab = Tab::start(id, session, target, private, loading, emulation, &self.capture);
        if let Some(opener) = opener.as_ref().filter(|_| target.can_access_opener) {
            opener.relatives.lock().push(Arc::downgrade(&tab));
            tab.relatives.lock().push(Arc::downgrade(opener));
        }
        self.open.lock().insert(id, tab.clone());
        if let Some(opener) = opener.filter(|_| loading && target.opener_id.is_none()) {
            let reason = format!("the browser asked for {id}'s first page before it could be captured or mocked");
            owner.record(Some(opener.id()), owner.now(), Entry::Gap(Gap { reason, dropped: None }));
            tokio::spawn(tab.clone().catch_up());
        }
        tab
    }

    pub(crate) fn adopt_worker(&self, parent: &Session, session: Session, target: &TargetInfo) {
        self.capture.start_worker(parent, session, target, None);
    }

    pub(crate) fn detached(&self, session: &SessionId) {
        self.capture.stop(session);
        let mut open = self.open.lock();
        let Some((_, tab)) = open.extract_if(.., |_, tab| tab.session.id() == session).next() else { return };
        let context_in_use = open.values().any(|other| other.context == tab.context);
        drop(open);
        tab.end(End::Closed);

        let mut contexts = self.contexts.lock();
        if !context_in_use && contexts.get(&tab.context).is_some_and(|name| !name.is_empty()) {
            contexts.remove(&tab.context);
            self.browser.root.send("Target.disposeBrowserContext", json!({ "browserContextId": tab.context }));
        }
    }

    pub(crate) fn browser_lost(&self) {
        let owner = &self.capture.owner;
        owner.record(None, owner.now(), Entry::Tab(TabEvent::BrowserLost));
        self.leave();
    }

    /// Stops capture, because the browser is going or gone.
    pub(crate) fn leave(&self) {
        let tabs = std::mem::take(&mut *self.open.lock());
        tabs.values().for_each(|tab| tab.end(End::BrowserLost));
        self.capture.stop_all();
    }
}
