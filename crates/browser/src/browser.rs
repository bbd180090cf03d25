//! One browser process. It sees every new page and worker before it runs, and hands it to the owner it belongs to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::{Connection, Event, Ignored, Session, SessionId};
use tapline_model::{Code, Error, Result};
use tapline_net::dashboard;

use crate::attach::GridSession;
use crate::launch::Process;
use crate::{Access, Endpoint, Launch, TabHost, Tabs};

/// The same as the extension's.
const LEAST_VERSION: u32 = 125;
const START: Duration = Duration::from_secs(30);
/// How long a browser gets to show that it is there.
pub(crate) const CHECK: Duration = Duration::from_secs(3);

pub struct Browser {
    pub(crate) root: Session,
    product: String,
    process: Mutex<Option<Process>>,
    /// It was launched with no window.
    pub(crate) is_headless: AtomicBool,
    grid: Mutex<Option<GridSession>>,
    fellows: OnceLock<Arc<Attachments>>,
    /// Whether tabs use the profile's own cookies and storage, where otherwise each owner gets fresh ones.
    pub(crate) shares_profile: bool,
    pub(crate) owners: Mutex<Vec<Arc<Tabs>>>,
    /// Pages that nobody has used yet, by target id. They are left alone, so a frozen one holds nothing up.
    pub(crate) unclaimed: Mutex<HashMap<String, Attached>>,
}

/// Connections that may lead to one and the same browser, so that each leaves the others' tabs alone.
#[derive(Default)]
pub struct Attachments(Mutex<Vec<Weak<Browser>>>);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attached {
    pub session_id: SessionId,
    pub target_info: TargetInfo,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TargetInfo {
    pub target_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub url: String,
    pub title: String,
    pub opener_id: Option<String>,
    pub can_access_opener: bool,
    pub browser_context_id: String,
    /// The extension gives it to this connection's one owner, to be captured at once.
    pub assigned: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Detached {
    pub session_id: SessionId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Changed {
    target_info: TargetInfo,
}

impl TargetInfo {
    /// A tab that a person would see: not a prerendered page, nor the DevTools window.
    pub(crate) fn is_tab(&self) -> bool {
        self.kind == "page" && self.subtype.is_none() && !self.url.starts_with("devtools:")
    }
}

/// Parameters that attach to each new target of these kinds and hold it until its capture is set up.
pub(crate) fn auto_attach(kinds: &[&str]) -> Value {
    let filter: Vec<Value> = kinds.iter().map(|kind| json!({ "type": kind })).collect();
    json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": filter })
}

/// Lets a target that is not ours run, and leaves it.
pub(crate) fn release(parent: &Session, session: &Session) {
    session.send("Runtime.runIfWaitingForDebugger", json!({}));
    parent.send("Target.detachFromTarget", json!({ "sessionId": session.id() }));
}

impl Browser {
    /// Starts a browser on the profile folder. `keeps_profile` says that its cookies are meant to last.
    pub async fn launch(launch: &Launch, profile: &Path, keeps_profile: bool) -> Result<Arc<Self>> {
        let (process, connection) = launch.start(profile).await?;
        if let Some(connection) = connection
            && let Ok(browser) = Self::over(connection, keeps_profile).await
        {
            *browser.process.lock() = Some(process);
            browser.is_headless.store(launch.headless, Ordering::Relaxed);
            return Ok(browser);
        }
        Err(launch.explain_failure(process, keeps_profile).await)
    }

    pub async fn attach(endpoint: &Endpoint, access: &Access, fellows: &Arc<Attachments>) -> Result<Arc<Self>> {
        let (connection, grid) = endpoint.connect(access).await?;
        let browser = Self::over(connection, true).await?;
        *browser.grid.lock() = grid;
        let mut all = browser.fellows.get_or_init(|| fellows.clone()).0.lock();
        all.retain(|fellow| fellow.strong_count() > 0);
        all.push(Arc::downgrade(&browser));
        drop(all);
        Ok(browser)
    }

    /// It is tapline's own, and not one that was attached to.
    pub fn is_launched(&self) -> bool {
        self.process.lock().is_some()
    }

    /// Whether someone uses the tab over another connection.
    pub(crate) fn is_taken(&self, target: &str) -> bool {
        let fellows = self.fellows.get().map(|fellows| fellows.0.lock().clone()).unwrap_or_default();
        let others = fellows.iter().filter_map(Weak::upgrade).filter(|other| !std::ptr::eq(&**other, self));
        others.flat_map(|other| other.owners.lock().clone()).any(|tabs| tabs.by_target(target).is_some())
    }

    /// The user's own browser, as the extension shows it to one owner.
    pub async fn relayed(connection: Connection) -> Result<Arc<Self>> {
        Self::over(connection, true).await
    }

    async fn over(connection: Connection, shares_profile: bool) -> Result<Arc<Self>> {
        #[derive(Deserialize)]
        struct Version {
            product: String,
        }
        let root = connection.root();
        let Version { product } = root.call_within(START, "Browser.getVersion", json!({})).await?;
        check_version(&product)?;
        let browser = Arc::new(Self {
            root: root.clone(),
            product,
            process: Default::default(),
            is_headless: AtomicBool::new(false),
            grid: Default::default(),
            fellows: Default::default(),
            shares_profile,
            owners: Default::default(),
            unclaimed: Default::default(),
        });

        let listener = browser.clone();
        root.listen(move |event| listener.handle(&event));
        let watcher = browser.clone();
        tokio::spawn(async move {
            connection.closed().await;
            let owners = std::mem::take(&mut *watcher.owners.lock());
            owners.iter().for_each(|tabs| tabs.browser_lost());
        });
        if shares_profile {
            root.send("Target.setDiscoverTargets", json!({ "discover": true, "filter": [{ "type": "page" }] }));
        }
        root.call::<Ignored>("Target.setAutoAttach", auto_attach(&["page", "shared_worker", "service_worker"])).await?;
        Ok(browser)
    }

    /// Its name and version, such as `Chrome/156.0.8078.159`.
    pub fn product(&self) -> &str {
        &self.product
    }

    /// The process id, if tapline launched it.
    pub fn process_id(&self) -> Option<u32> {
        self.process.lock().as_ref()?.id()
    }

    pub fn is_alive(&self) -> bool {
        !self.root.connection().is_closed()
    }

    /// Fails if it does not answer.
    pub async fn check(&self) -> Result<()> {
        let answer = self.root.call_within::<Ignored>(CHECK, "Browser.getVersion", json!({})).await;
        let silent =
            |_| Error::new(Code::Browser, "the browser does not answer").next("close it", "browser_close", json!({}));
        answer.map(drop).map_err(silent)
    }

    /// An empty set of tabs for `owner`, whose downloads go to that folder.
    pub fn tabs(self: &Arc<Self>, owner: Arc<dyn TabHost>, download_folder: PathBuf) -> Arc<Tabs> {
        let tabs = Tabs::new(self.clone(), owner, download_folder);
        self.owners.lock().push(tabs.clone());
        tabs
    }

    /// Ends a launched browser or a Grid's, or leaves an attached one running.
    pub async fn close(&self) {
        let owners = std::mem::take(&mut *self.owners.lock());
        owners.iter().for_each(|tabs| tabs.leave());
        let process = self.process.lock().take();
        if let Some(process) = process {
            self.root.send("Browser.close", json!({}));
            process.stop().await;
        }
        self.root.connection().close();
        let grid = self.grid.lock().take();
        if let Some(session) = grid {
            session.end().await;
        }
    }

    fn handle(&self, event: &Event) {
        let owners = self.owners.lock().clone();
        if event.method == "Target.attachedToTarget"
            && let Some(attached) = event.parse::<Attached>()
        {
            let session = self.root.connection().session(attached.session_id.clone());
            let target = &attached.target_info;
            match (owners.iter().find(|tabs| tabs.owns(target)), target.is_tab()) {
                (Some(tabs), true) => drop(tabs.adopt(session, target)),
                (Some(tabs), false) if target.kind != "page" => tabs.adopt_worker(&self.root, session, target),
                (_, false) => release(&self.root, &session),
                (None, true) if dashboard::is_at(&target.url) => release(&self.root, &session),
                (None, true) => {
                    session.send("Runtime.runIfWaitingForDebugger", json!({}));
                    self.unclaimed.lock().insert(target.target_id.clone(), attached);
                }
            }
        } else if event.method == "Target.detachedFromTarget"
            && let Some(Detached { session_id }) = event.parse()
        {
            self.withdraw(&session_id);
            owners.iter().for_each(|tabs| tabs.detached(&session_id));
        } else if event.method.starts_with("Tapline.") {
            owners.iter().for_each(|tabs| tabs.extension_said(event));
        } else if event.method == "Target.targetInfoChanged"
            && let Some(Changed { target_info }) = event.parse()
        {
            self.update_offer(target_info);
        } else if event.method == "Browser.downloadProgress"
            && let Some(progress) = event.parse()
        {
            owners.iter().for_each(|tabs| tabs.capture.download_progressed(&progress));
        }
    }

    /// A tab on offer has gone to another page. If that is the dashboard, it is on offer no longer.
    fn update_offer(&self, target: TargetInfo) {
        let mut unclaimed = self.unclaimed.lock();
        if dashboard::is_at(&target.url) {
            if let Some(offered) = unclaimed.remove(&target.target_id) {
                release(&self.root, &self.root.connection().session(offered.session_id));
            }
        } else if let Some(offered) = unclaimed.get_mut(&target.target_id) {
            offered.target_info.url = target.url;
        }
    }

    /// Once this returns, the session's tab is either in use or can no longer be claimed.
    pub(crate) fn withdraw(&self, session: &SessionId) {
        self.unclaimed.lock().retain(|_, attached| attached.session_id != *session);
    }
}

/// `product` is such as `HeadlessChrome/141.0.7390.54`. One that does not tell its version is tried.
fn check_version(product: &str) -> Result<()> {
    let version = product.split(['/', '.']).nth(1).and_then(|major| major.parse::<u32>().ok());
    match version.filter(|version| *version < LEAST_VERSION) {
        Some(_) => {
            Err(Error::new(Code::NoBrowser, format!("{product} is too old: tapline needs version {LEAST_VERSION}"))
                .hint("update it, or name another with --browser"))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_old_browser_is_refused() {
        let products = ["Chrome/124.0.6367.60", "HeadlessChrome/125.0.1.2", "Edg/141.0.1.2", "unknown"];
        assert_eq!(products.map(|product| super::check_version(product).is_ok()), [false, true, true, true]);
    }
}
