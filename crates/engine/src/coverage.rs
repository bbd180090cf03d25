//! Which of the project's code a set of trials ran, in their tabs and in the processes under `exec`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tapline_model::TabId;
use tapline_process::{CountedScript, CoverageOrder, ProcessRuns, ScriptCounts, checked_paths};
use tapline_sources::coverage::{CheckedLines, FileRuns, Language, ScriptRuns};
use tapline_sources::{Project, SourceMap};
use tokio::sync::OwnedMutexGuard;

use crate::{Namespace, Recorder};

/// A trial that is given one adds to it as it ends. Its clones share what is counted.
#[derive(Clone)]
pub struct Coverage {
    backends: Option<Arc<Backends>>,
    pub(crate) checked: Arc<CheckedLines>,
    /// A page's checkpoints must not hide the exceptions on their lines, though they then cost more and count less.
    pub(crate) needs_throws: bool,
    counted: Arc<Mutex<Counted>>,
}

/// A process's counts can be taken only once, so those who want them take turns.
struct Backends {
    recorder: Arc<Recorder>,
    /// The files whose lines are wanted.
    changed: Arc<[String]>,
    /// It is given again after each trial. What ran before the first time is no trial's doing.
    order: CoverageOrder,
    _turn: OwnedMutexGuard<()>,
}

#[derive(Default)]
pub struct Counted {
    pub files: BTreeMap<String, FileRuns>,
    /// Each part of a page's scripts that ran, whether it is in a file of the project's or not.
    pub parts: HashSet<(String, u32)>,
    pub tabs: Vec<TabId>,
    /// The languages of the processes that gave their counts.
    pub backends: Vec<Language>,
    /// A process had loaded these before it began to count.
    pub late: BTreeSet<String>,
    /// A bundle from this machine ran, which has no source map.
    pub has_opaque_bundle: bool,
    /// A page or a server did not give its counts.
    pub is_partial: bool,
}

impl Coverage {
    pub fn of_pages() -> Self {
        Self { backends: None, checked: Arc::default(), needs_throws: false, counted: Arc::default() }
    }

    /// Of the processes too. `files` are credited with what ran as they loaded, however long ago that was.
    pub async fn of_all(namespace: &Namespace, files: &[String], checked: CheckedLines) -> Self {
        let recorder = namespace.recorder.clone();
        let (turn, first) = recorder.runs.turn_to_count().await;
        let changed = files.into();
        let files = files.iter().map(|file| recorder.project.path_of(file)).collect();
        let lines = checked_paths(&recorder.project, &checked);
        let order = CoverageOrder { number: first, first, files, lines, goes_on: true };
        let backends = Backends { recorder, changed, order, _turn: turn };
        let counted = Arc::new(Mutex::new(backends.take().await));
        Self { backends: Some(Arc::new(backends)), checked: Arc::new(checked), needs_throws: false, counted }
    }

    /// For trials that look for exceptions which a page swallows.
    pub fn with_throws(self) -> Self {
        Self { needs_throws: true, ..self }
    }

    /// From now on a process has the latest proof's checkpoints from its start, which costs it a little time.
    pub fn check_from_start(&self) {
        if let Some(backends) = &self.backends {
            backends.recorder.runs.checked_from_start.lock().get_or_insert_default();
        }
    }

    /// One that counts the same things, from nothing.
    pub fn fresh(&self) -> Self {
        Self { counted: Arc::default(), ..self.clone() }
    }

    /// What has been counted since the last call.
    pub fn take(&self) -> Counted {
        std::mem::take(&mut self.counted.lock())
    }

    pub(crate) async fn collect(&self, namespace: &Namespace, ids: &[TabId]) {
        let (mut counted, mut scripts) = (Counted { tabs: ids.to_vec(), ..Counted::default() }, Vec::new());
        for tabs in namespace.tabs.all() {
            for id in ids {
                let runs = tabs.take_coverage(*id).await;
                scripts.extend(runs.scripts.into_values());
                counted.parts.extend(runs.parts);
                counted.has_opaque_bundle |= runs.has_opaque_bundle;
                counted.is_partial |= runs.is_partial;
            }
        }
        if let Some(backends) = &self.backends {
            let (project, changed) = (namespace.recorder.project.clone(), backends.changed.clone());
            let of_pages = blocking(move |counted| {
                for script in scripts {
                    counted.add_all(script.by_file(&project, &changed, false));
                }
            });
            counted.merge(&of_pages.await);
            counted.merge(&backends.take().await);
        }
        self.counted.lock().merge(&counted);
    }
}

async fn blocking(count: impl FnOnce(&mut Counted) + Send + 'static) -> Counted {
    let counting = tokio::task::spawn_blocking(|| {
        let mut counted = Counted::default();
        count(&mut counted);
        counted
    });
    counting.await.unwrap_or_else(|_| Counted { is_partial: true, ..Counted::default() })
}

impl Backends {
    async fn take(&self) -> Counted {
        let answers = self.recorder.runs.take_counts(&self.order).await;
        let (project, changed, first) = (self.recorder.project.clone(), self.changed.clone(), self.order.first);
        blocking(move |counted| {
            (counted.backends, counted.is_partial) = (answers.languages, answers.is_partial);
            for runs in answers.runs.into_iter().filter(|runs| runs.number >= first) {
                let is_of_trial = runs.number > first;
                counted.add_process(&project, &changed, runs, is_of_trial);
            }
        })
        .await
    }
}

impl Drop for Backends {
    fn drop(&mut self) {
        self.recorder.runs.stop_counting(&self.order.lines);
    }
}

impl Counted {
    pub fn merge(&mut self, other: &Self) {
        for (file, runs) in &other.files {
            self.add(file.clone(), runs);
        }
        self.parts.extend(other.parts.iter().cloned());
        self.tabs.extend(&other.tabs);
        self.backends.retain(|language| !other.backends.contains(language));
        self.backends.extend(&other.backends);
        self.late.extend(other.late.iter().cloned());
        self.has_opaque_bundle |= other.has_opaque_bundle;
        self.is_partial |= other.is_partial;
    }

    fn add(&mut self, file: String, runs: &FileRuns) {
        self.files.entry(file).or_default().merge(runs);
    }

    fn add_all(&mut self, files: Vec<(String, FileRuns)>) {
        for (file, runs) in files {
            self.add(file, &runs);
        }
    }

    fn add_process(&mut self, project: &Project, changed: &[String], runs: ProcessRuns, is_of_trial: bool) {
        self.late.extend(runs.late.iter().filter_map(|path| project.file_at(path)));
        for module in runs.modules {
            let Some(file) = project.file_at(&module.path) else { continue };
            let has_counted = |line: &u32| is_of_trial || !module.since.contains(line);
            let inline_calls = module.inline_calls.into_iter().filter(has_counted);
            let at_start = FileRuns::of_lines(module.at_start, false).with_inline_calls(inline_calls);
            self.add(file.clone(), &at_start.with_compiled(module.compiled));
            if is_of_trial && !module.since.is_empty() {
                self.add(file, &FileRuns::of_lines(module.since, true));
            }
        }
        for mut counted in runs.scripts {
            let Some(script) = read_script(project, &mut counted) else { continue };
            let with = |ScriptCounts { functions, checkpoints }| ScriptRuns {
                counts: vec![functions],
                checkpoints,
                ..script.clone()
            };
            let (is_unchecked, has_finished) = (!counted.was_checked, counted.has_finished);
            for (counts, only_loading) in [(counted.at_start, false), (counted.at_load, true)] {
                let Some(counts) = counts else { continue };
                let earliest = ScriptRuns { is_unchecked, has_finished, ..with(counts) };
                for (file, mut runs) in earliest.by_file(project, changed, only_loading) {
                    // What the start ran is no sign that a trial has to do with the file.
                    runs.was_called = false;
                    self.add(file, &runs);
                }
            }
            if let Some(since) = counted.since.filter(|_| is_of_trial) {
                self.add_all(with(since).by_file(project, changed, false));
            }
        }
    }
}

/// With no counts yet.
fn read_script(project: &Project, counted: &mut CountedScript) -> Option<ScriptRuns> {
    let text = std::mem::take(&mut counted.text).into();
    let Some(map) = &counted.map else {
        return Some(ScriptRuns::new(text, None, vec![(None, project.file_at(&counted.path)?)]));
    };
    let map = SourceMap::decode(map.as_bytes()).ok()?;
    let file_of = |(index, source): (u32, &str)| {
        // Here a name has the map's `sourceRoot` before it.
        let named = counted.sources.iter().filter(|(name, _)| source.ends_with(name));
        Some((Some(index), project.file_at(&named.max_by_key(|(name, _)| name.len())?.1)?))
    };
    let files = map.sources().filter_map(file_of).collect();
    Some(ScriptRuns::new(text, Some(Arc::new(map)), files))
}
