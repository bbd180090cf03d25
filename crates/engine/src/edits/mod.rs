//! The edit loop: waiting until what was edited runs, and telling when it does not.
//!
//! Edits are found by the files' times at the start of each action, so no watcher can be late. What runs is known from
//! the pages' source maps and from the servers' preloads.

mod decision;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapline_browser::{DevServer, LoadedFile, Tab};
use tapline_model::{BuildError, CodeEvent, Millis, TabId};
use tapline_sources::is_local_url;
use tapline_sources::project::{Digest, Edit};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use self::decision::{Build, LONGEST, Progress, Running, has_noticed};
use crate::processes::ServedFile;
use crate::settle::{Start, settle};
use crate::{Browsing, Recorder};

/// The first action looks back this far, for an edit that may still be on its way.
const FIRST_LOOK_BACK: Millis = 5000;
/// A file's time comes from a coarser clock than ours.
const CLOCK_SLACK: Millis = 20;
/// A framework swaps its components a moment after their module has run, on a timer that quick edits make look like a poller's.
const REFRESH_WITHIN: Duration = Duration::from_millis(50);
const POLL: Duration = Duration::from_millis(10);
/// For a page's source maps, which may be large and far from ready.
const CODE_WITHIN: Duration = Duration::from_secs(5);
const TABS_KEPT: usize = 200;

pub(crate) struct Edits {
    recorder: Arc<Recorder>,
    tabs: Arc<Browsing>,
    looks: Mutex<Looks>,
}

#[derive(Default)]
struct Looks {
    by_tab: HashMap<TabId, Look>,
    latest: Option<Look>,
    has_seen_edit: bool,
    /// Found by any tab, and perhaps still on their way.
    recent: Vec<Edit>,
}

#[derive(Clone)]
struct Look {
    at: Millis,
    found: Vec<Edit>,
}

/// What one look found for a tab.
struct Found {
    edits: Vec<Edit>,
    /// Those, and for a new tab also the ones that another tab may still be waiting for, as when flows run side by side.
    awaited: Vec<Edit>,
    /// The tab's cache may hold an old version of a file.
    is_cache_suspect: bool,
}

struct PageCode {
    files: Vec<LoadedFile>,
    dev_server: DevServer,
}

/// What runs now.
struct Code {
    page: PageCode,
    served: Vec<ServedFile>,
    /// The page's files did not come in time, and `page` has none.
    is_late: bool,
}

impl Edits {
    pub(crate) fn new(recorder: Arc<Recorder>, tabs: Arc<Browsing>) -> Self {
        Self { recorder, tabs, looks: Mutex::default() }
    }

    /// Returns once the edits since the tab's last action have taken effect, or will not, and gives them. `going_to` is
    /// where the action takes the tab.
    pub(crate) async fn catch_up(&self, tab: &Tab, going_to: Option<&str>) -> Vec<Edit> {
        let is_local = is_local_url(&tab.state().url) || going_to.is_some_and(is_local_url);
        if !is_local && !self.recorder.runs.any_running() {
            return Vec::new();
        }
        let Found { edits, awaited, is_cache_suspect } = self.look(tab).await;
        let is_launched = self.tabs.in_browser_of(tab.id()).is_ok_and(|tabs| tabs.browser().is_launched());
        if is_cache_suspect && is_launched {
            let _ = timeout(CODE_WITHIN, tab.clear_cache()).await;
        }
        if !awaited.is_empty() {
            let _ = timeout(Duration::from_millis(LONGEST as u64), self.wait_for(tab, &awaited)).await;
        }
        edits
    }

    async fn look(&self, tab: &Tab) -> Found {
        let (at, project) = (crate::now(), self.recorder.project.clone());
        let (own, latest) = {
            let looks = self.looks.lock();
            (looks.by_tab.get(&tab.id()).cloned(), looks.latest.clone())
        };
        let (is_new_tab, is_first) = (own.is_none(), latest.is_none());
        let last = own.or(latest).unwrap_or(Look { at: at - FIRST_LOOK_BACK, found: Vec::new() });
        let since = last.at - CLOCK_SLACK;
        let mut found = spawn_blocking(move || project.edited_since(since)).await.unwrap_or_default();
        // A time in the future is another machine's clock.
        found.retain(|edit| edit.at <= crate::now() + CLOCK_SLACK);
        let edits: Vec<_> = found.iter().filter(|edit| !last.found.contains(edit)).cloned().collect();

        let mut looks = self.looks.lock();
        if looks.by_tab.len() > TABS_KEPT {
            looks.by_tab.retain(|id, _| self.tabs.in_browser_of(*id).is_ok());
        }
        let look = Look { at, found };
        looks.by_tab.insert(tab.id(), look.clone());
        looks.latest = Some(look);
        let was_edited_before = looks.has_seen_edit || (is_first && !tab.is_private());
        looks.has_seen_edit |= !edits.is_empty() && !is_first;
        let is_cache_suspect = (!edits.is_empty() && !is_first) || (is_new_tab && was_edited_before);
        looks.recent.retain(|edit| at - edit.at < LONGEST && !edits.contains(edit));
        looks.recent.extend(edits.iter().cloned());
        let awaited = if is_new_tab { looks.recent.clone() } else { edits.clone() };
        Found { edits, awaited, is_cache_suspect }
    }

    async fn wait_for(&self, tab: &Tab, edits: &[Edit]) {
        let first = edits.iter().map(|edit| edit.at).min().unwrap_or_default();
        let age = Duration::from_millis((crate::now() - first).clamp(0, LONGEST) as u64);
        let edited = Instant::now().checked_sub(age).unwrap_or_else(Instant::now);
        let mut settled_after = None;
        loop {
            let code = self.code(tab).await;
            let server = &code.page.dev_server;
            let sign = server.signs.back().copied().filter(|sign| *sign >= first && server.building.is_none());
            let update = sign.map(|sign| (sign, code.page.files.iter().map(|file| file.loaded_at).max()));
            if update.is_some() && update != settled_after && tab.obstacle().is_none() {
                settled_after = update;
                let mut watch = tab.guard(tab.page().watch_new_document()).await.ok();
                settle(tab, watch.as_mut(), edited, REFRESH_WITHIN, Start::AtInput, Vec::new).await;
            } else if edits.iter().any(|edit| self.progress(edit, &code).is_on_its_way()) {
                sleep(POLL).await;
                self.recorder.runs.flush(false).await;
            } else {
                return;
            }
        }
    }

    async fn code(&self, tab: &Tab) -> Code {
        let files = timeout(CODE_WITHIN, tab.guard(async { Ok(tab.loaded_files().await) })).await;
        let is_late = files.is_err();
        let page =
            PageCode { files: files.ok().and_then(Result::ok).unwrap_or_default(), dev_server: tab.dev_server() };
        Code { page, served: self.recorder.runs.served_files(), is_late }
    }

    fn progress(&self, edit: &Edit, Code { page, served, .. }: &Code) -> Progress {
        let server = &page.dev_server;
        let build = match (server.building, &server.error) {
            _ if server.lost_at.is_some_and(|at| at >= edit.at) => Some(Build::Restarting),
            _ if !server.is_connected => None,
            (Some(_), _) => Some(Build::Building),
            (None, Some((_, at))) if *at >= edit.at => Some(Build::Failed),
            _ if has_noticed(&server.signs, edit.at) => Some(Build::Done),
            _ => Some(Build::Silent),
        };
        let in_page = page.files.iter().filter(|it| it.file == edit.file).map(|it| self.is_old_in_page(it, page));
        let in_server = served.iter().filter(|it| it.file == edit.file).map(|it| self.differs(&it.file, it.runs));
        let running = |is_old: Option<bool>| {
            is_old.map_or(Running::NotLoaded, |old| if old { Running::Old } else { Running::New })
        };
        Progress {
            age: crate::now() - edit.at,
            is_of_data: edit.is_of_data(),
            in_page: running(in_page.max()),
            in_server: running(in_server.max()),
            build,
            restart: self.recorder.runs.restart_since(edit.at),
        }
    }

    fn differs(&self, file: &str, runs: Option<Digest>) -> bool {
        self.recorder.project.last_read(file).is_some_and(|version| Some(version.digest) != runs)
    }

    /// A development server that has seen an edit, and sent no new script, found that it changes nothing in the page.
    fn is_old_in_page(&self, loaded: &LoadedFile, page: &PageCode) -> bool {
        let (server, version) = (&page.dev_server, self.recorder.project.last_read(&loaded.file));
        let was_passed_over = version.is_some_and(|version| {
            loaded.loaded_at < version.changed_at
                && has_noticed(&server.signs, version.changed_at)
                && server.building.is_none()
        });
        self.differs(&loaded.file, loaded.runs) && !was_passed_over
    }

    /// Which of the edits now run, and what keeps the code on disk from running.
    pub(crate) async fn news(&self, tab: &Tab, edits: &[Edit]) -> Vec<CodeEvent> {
        let code = self.code(tab).await;
        let server = &code.page.dev_server;
        tab.take_new_build_error();
        let error = self.standing(server.error.clone(), |edited_at| has_noticed(&server.signs, edited_at)).await;
        let mut news = Vec::from_iter(code.is_late.then_some(CodeEvent::Unchecked));

        let has_arrived = |edit: &&Edit| {
            let Progress { in_page, in_server, build, restart, .. } = self.progress(edit, &code);
            let is_loaded = in_page == Running::New || in_server == Running::New;
            let is_taken_up = build == Some(Build::Done)
                || restart.has_restarted_unseen
                || (edit.is_of_data() && restart.has_restarted);
            let is_held_back = error.is_some() && in_server != Running::New;
            let is_new = if is_loaded { self.recorder.project.has_altered(edit) } else { is_taken_up };
            is_new && in_page != Running::Old && in_server != Running::Old && !is_held_back
        };
        let files: Vec<_> = edits.iter().filter(has_arrived).map(|edit| edit.file.clone()).collect();
        news.extend((!files.is_empty()).then_some(CodeEvent::Updated { files }));

        let old = code.page.files.iter().filter(|loaded| self.is_old_in_page(loaded, &code.page));
        let mut files: Vec<_> = old.map(|loaded| loaded.file.clone()).collect();
        files.sort();
        files.dedup();
        match error {
            Some(error) => news.push(CodeEvent::BuildError(error)),
            None => news.extend((!files.is_empty()).then_some(CodeEvent::Stale { files, process: None })),
        }
        let old: Vec<_> = code.served.iter().filter(|it| self.differs(&it.file, it.runs)).collect();
        for same in old.chunk_by(|a, b| a.command == b.command) {
            let mut files: Vec<_> = same.iter().map(|it| it.file.clone()).collect();
            files.dedup();
            news.push(CodeEvent::Stale { files, process: Some(same[0].command.clone()) });
        }
        news
    }

    /// For a call that is no action, since the overlay is in no snapshot.
    pub(crate) async fn new_build_error(&self, tab: &Tab) -> Option<BuildError> {
        self.standing(tab.take_new_build_error(), |_| true).await
    }

    /// The error with its file's name in the project, unless that has been edited since and `is_built` says so of that time.
    async fn standing(
        &self,
        error: Option<(BuildError, Millis)>,
        is_built: impl Fn(Millis) -> bool,
    ) -> Option<BuildError> {
        let (mut error, told_at) = error?;
        let Some(name) = error.file.clone() else { return Some(error) };
        let project = self.recorder.project.clone();
        let found =
            spawn_blocking(move || project.find(&name, None).and_then(|file| Some((project.read(&file)?, file))));
        if let Ok(Some((version, file))) = found.await {
            if version.changed_at > told_at && is_built(version.changed_at) {
                return None;
            }
            error.file = Some(file);
        }
        Some(error)
    }
}
