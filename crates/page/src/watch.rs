//! Watching a page while an action takes effect: is it still busy, and what is different now?

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::{Code, How, Millis, PageChange, Result};
use tokio::time::timeout;

use crate::line::Line;
use crate::survey::{Care, find_listeners};
use crate::world::World;
use crate::{Page, despite_navigation};

const MOST_CHANGES: usize = 40;
/// A main frame that does not answer in this time is busy or navigating, and the tick says so.
const MAIN_PATIENCE: Duration = Duration::from_millis(500);
const FRAME_PATIENCE: Duration = Duration::from_millis(200);

pub struct Watch<'a> {
    page: &'a Page,
    id: u64,
    /// The tab's document when the watch began.
    document: Arc<str>,
    /// The main frame's is first.
    worlds: Vec<Arc<World>>,
}

/// A watch that outlasts its call.
pub(crate) struct Suspended {
    id: u64,
    document: Arc<str>,
    worlds: Vec<Arc<World>>,
}

/// What the page did since the last tick, and what it has set going since the watch began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub mutated: bool,
    /// Pending timeouts of at most 500 ms, other than tickers.
    pub timers: u32,
    /// Running animations that will end.
    pub animations: u32,
    /// Work in slices, decoding, or a worker that has been asked.
    pub working: bool,
    /// A loading indicator has come up.
    pub busy: bool,
    /// The result has yet to show, and a longer timer from the action may bring it: a debounce, or a job's poller.
    pub expecting: bool,
    /// A frame has passed since its documents were first looked at, and they have never changed.
    pub untouched: bool,
}

impl Activity {
    pub fn is_changing(self) -> bool {
        self.mutated || self.working || self.timers > 0 || self.animations > 0
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    /// Oldest first, each with the time of its last mutation.
    pub list: Vec<(Millis, PageChange)>,
    pub omitted: usize,
    /// Something happened, even if no line shows it.
    pub stirred: bool,
    /// A timer that was set meanwhile, too long to wait for, will fire within seconds.
    pub scheduled: bool,
}

#[derive(Deserialize)]
pub(crate) struct Differences {
    pub list: Vec<Difference>,
    pub omitted: usize,
    #[serde(default)]
    stirred: bool,
    #[serde(default)]
    scheduled: bool,
}

#[derive(Deserialize)]
pub(crate) struct Difference {
    how: How,
    pub line: Line,
    loading: bool,
    #[serde(default)]
    pub at: Millis,
}

#[derive(Deserialize)]
struct Tick {
    #[serde(flatten)]
    activity: Activity,
    /// A frame has loaded that may not be watched yet.
    reframed: bool,
}

impl Page {
    /// Starts watching. Call it between aiming and performing, or before a script.
    pub async fn watch(&self) -> Result<Watch<'_>> {
        self.start_watch(false).await
    }

    /// For a document that the action brought, so that all its timers and animations are the action's.
    pub async fn watch_new_document(&self) -> Result<Watch<'_>> {
        self.start_watch(true).await
    }

    async fn start_watch(&self, is_new: bool) -> Result<Watch<'_>> {
        static LAST: AtomicU64 = AtomicU64::new(0);
        drop(self.resume_watch());
        despite_navigation(|| async {
            let view = self.survey(Care::Recent).await?;
            let id = LAST.fetch_add(1, Ordering::Relaxed);
            let worlds = view.frames.iter().map(|frame| frame.world.clone()).collect();
            let watch = Watch { page: self, id, document: view.main().document.clone(), worlds };
            view.ask::<Ignored>("watch", |_| Some(json!({ "id": id, "late": is_new, "activityOnly": is_new }))).await?;
            Ok(watch)
        })
        .await
    }

    /// Takes over the watch that a document began at a person's input, and has the other frames join it.
    pub async fn adopt_watch(&self, id: u64, top_document: Option<&str>) -> Result<Watch<'_>> {
        despite_navigation(|| async {
            let view = self.survey(Care::Recent).await?;
            let document = top_document.map_or_else(|| view.main().document.clone(), Arc::from);
            let is_new = view.main().document != document;
            let worlds = view.frames.iter().map(|frame| frame.world.clone()).collect();
            let watch = Watch { page: self, id, document, worlds };
            view.ask::<Ignored>("watch", |_| Some(json!({ "id": id, "late": is_new, "activityOnly": is_new }))).await?;
            Ok(watch)
        })
        .await
    }

    /// The watch that was [suspended](Watch::suspend), if there is one.
    pub fn resume_watch(&self) -> Option<Watch<'_>> {
        let Suspended { id, document, worlds } = self.suspended.lock().take()?;
        Some(Watch { page: self, id, document, worlds })
    }

    pub(crate) fn change(&self, world: &World, difference: &Difference) -> PageChange {
        PageChange { how: difference.how, node: self.show(world, &difference.line), loading: difference.loading }
    }
}

impl Watch<'_> {
    /// Lets one animation frame and one task pass.
    pub async fn tick(&mut self) -> Result<Activity> {
        self.worlds[0].next_frame().await;
        self.look().await
    }

    /// The same with no wait.
    pub async fn look(&mut self) -> Result<Activity> {
        let ask = |(index, world): (usize, &Arc<World>)| {
            timeout(if index == 0 { MAIN_PATIENCE } else { FRAME_PATIENCE }, world.call::<Tick>("tick", json!(self.id)))
        };
        let answers = join_all(self.worlds.iter().enumerate().map(ask).collect::<Vec<_>>()).await;
        let (mut total, mut reframed, mut stuck) =
            (Activity { untouched: true, ..Activity::default() }, false, Vec::new());
        for (index, answer) in answers.into_iter().enumerate() {
            match answer {
                Ok(Ok(Tick { activity, reframed: loaded })) => {
                    total.mutated |= activity.mutated;
                    total.timers += activity.timers;
                    total.animations += activity.animations;
                    total.working |= activity.working;
                    total.busy |= activity.busy;
                    total.expecting |= activity.expecting;
                    total.untouched &= activity.untouched;
                    reframed |= loaded;
                }
                Ok(Err(error)) if index == 0 && error.code != Code::Browser => return Err(error),
                Ok(Err(_)) => (total.mutated, reframed) = (true, true),
                Err(_) if index == 0 => total.mutated = true,
                Err(_) => stuck.push(index),
            }
        }
        for index in stuck.into_iter().rev() {
            self.unwatch(&self.worlds[index]);
            self.worlds.remove(index);
        }
        if reframed {
            // If the page is still on its way, the next tick tries again.
            let _ = timeout(2 * MAIN_PATIENCE, self.take_in_new_documents()).await;
        }
        Ok(total)
    }

    async fn take_in_new_documents(&mut self) -> Result<()> {
        let view = self.page.survey(Care::Fresh).await?;
        let replaced = view.main().document != self.document;
        let worlds: Vec<_> = view.frames.iter().map(|frame| frame.world.clone()).collect();
        for world in std::mem::replace(&mut self.worlds, worlds).iter().filter(|world| view.index_of(world).is_none()) {
            self.unwatch(world);
        }
        let late = json!({ "id": self.id, "late": true, "activityOnly": replaced });
        view.ask::<Ignored>("watch", |_| Some(late.clone())).await.map(drop)
    }

    /// Keeps watching while a dialog blocks the page, which could not be asked to start again before it goes on.
    pub fn suspend(mut self) {
        let worlds = std::mem::take(&mut self.worlds);
        *self.page.suspended.lock() = Some(Suspended { id: self.id, document: self.document.clone(), worlds });
    }

    /// What differs since the watch began. Empty if the tab's document was replaced.
    pub async fn finish(self) -> Result<Changes> {
        despite_navigation(|| self.compare()).await
    }

    async fn compare(&self) -> Result<Changes> {
        let view = self.page.survey(Care::Fresh).await?;
        if view.main().document != self.document {
            return Ok(Changes { stirred: true, ..Changes::default() });
        }
        for (frame, grew) in view.ask::<bool>("gainedElements", |_| Some(json!(self.id))).await? {
            if grew {
                // Without them a new control may be shown as text, which is no reason to show nothing.
                let _ = find_listeners(&view.frames[frame].world).await;
            }
        }
        let query = json!({ "id": self.id, "most": MOST_CHANGES });
        let (mut changes, mut all) = (Changes::default(), Vec::new());
        for (frame, differences) in view.ask::<Differences>("changes", |_| Some(query.clone())).await? {
            changes.omitted += differences.omitted;
            changes.stirred |= differences.stirred;
            changes.scheduled |= differences.scheduled;
            all.extend(differences.list.into_iter().map(|difference| (frame, difference)));
        }
        changes.omitted += all.len().saturating_sub(MOST_CHANGES);
        all.truncate(MOST_CHANGES);
        all.sort_by_key(|(_, difference)| difference.at);
        for (frame, difference) in all {
            changes.list.push((difference.at, self.page.change(&view.frames[frame].world, &difference)));
        }
        Ok(changes)
    }

    fn unwatch(&self, world: &World) {
        drop(world.call::<Ignored>("unwatch", json!(self.id)));
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.worlds.iter().for_each(|world| self.unwatch(world));
    }
}
