//! The rules that a team commits. The file is looked at before every call and twice a second, which works on every
//! file system and whichever way an editor saves. While it is broken, the rules last read from it stay.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, RwLock};
use tapline_formats::document;
use tapline_model::{Code, Error, Result, RuleId};
use tapline_rules::json::under;
use tapline_rules::{Rule, RuleFile, RuleSet};

use super::history::print;
use super::{Author, Draft, RankedRule, Rules};
use crate::{Client, Files};

pub const RULES_FILE: &str = "tapline/rules.yaml";
const EVERY: Duration = Duration::from_millis(500);

type Stamp = Option<(SystemTime, u64)>;

pub(crate) struct ProjectFile {
    path: PathBuf,
    /// How the file was when it was last read. Held while it is read.
    seen: tokio::sync::Mutex<Option<Stamp>>,
    /// An agent can write the file, so it may do only what the agents that have been here may.
    author: Mutex<Author>,
    /// With whether a reply has told of it.
    problem: Mutex<Option<(Error, bool)>>,
}

/// The same file for a server that runs alone, with no database.
pub struct ServedFile {
    rules: RwLock<Arc<RuleSet>>,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())))
}

/// Makes the file's rules in `draft` those of `path`. One that is written as before keeps its id, hits and switch.
/// Gives the first rule that was left out, since the author's patterns do not allow it.
fn sync(draft: &mut Draft, path: &Path, author: &Author) -> Result<Option<Error>> {
    let value = if path.exists() { document::load_exactly(&author.files.readable(path)?)? } else { Default::default() };
    let named = |error: Error| error.within(RULES_FILE);
    let file = RuleFile::read(value).map_err(named)?;
    let mut kept: HashMap<String, Vec<RankedRule>> = HashMap::new();
    for ranked in draft.rules.values().rev() {
        ranked.file.iter().for_each(|print| kept.entry(print.clone()).or_default().push(ranked.clone()));
    }
    let mut places = file.groups.iter().map(|group| draft.add_group(group.clone())).collect::<Result<Vec<_>>>()?;
    // The file's groups take its order, in the places that they have among the others.
    let mut groups: Vec<_> = places.iter().map(|place| draft.groups()[*place].clone()).collect();
    groups.iter_mut().zip(file.groups).for_each(|(group, given)| group.color = given.color.or(group.color.take()));
    places.sort_unstable();
    if places.is_sorted_by(|a, b| a < b) {
        places.into_iter().zip(groups).for_each(|(place, group)| draft.layout.groups[place] = group);
    }

    let mut refused = None;
    for (index, rule) in file.rules.into_iter().enumerate() {
        let (rule, rank) = (Rule { id: RuleId::default(), ..rule }, -(index as f64));
        let (print, pointed) = (print(&rule), |error| named(under(format!("/rules/{index}"), error)));
        match (kept.get_mut(&print).and_then(Vec::pop), author.check_place(&rule)) {
            (Some(same), _) if same.rank == rank => {}
            (Some(same), _) => draft.put(RankedRule { rank, ..same }),
            (None, Err(error)) => {
                refused = refused.or(Some(pointed(error).hint("the file's other rules are in force")))
            }
            (None, Ok(())) => {
                draft.insert(author.admit(rule, path.parent(), None).map_err(pointed)?, rank, Some(print))?;
            }
        }
    }
    kept.into_values().flatten().for_each(|gone| draft.discard(gone.live.rule.id));
    Ok(refused)
}

impl ProjectFile {
    pub(crate) fn of(client: &Client) -> Self {
        let author = Author { name: RULES_FILE.into(), confined: Vec::new(), files: Files::confined(client) };
        Self {
            path: client.project.join(RULES_FILE),
            seen: Default::default(),
            author: author.into(),
            problem: Mutex::default(),
        }
    }
}

impl Rules {
    pub async fn read_file(&self, client: Option<&Client>) {
        let file = &self.file;
        let author = {
            let mut author = file.author.lock();
            let limits = client.into_iter().flat_map(|client| Author::of(client).confined);
            let new: Vec<_> = limits.filter(|limit| !author.confined.contains(limit)).collect();
            author.confined.extend(new);
            author.clone()
        };
        let (mut seen, now) = (file.seen.lock().await, stamp(&file.path));
        if *seen == Some(now) {
            return;
        }
        // `sync` holds each new rule to the patterns. Taking out what the file no longer has needs no leave.
        let (path, unconfined) = (file.path.clone(), Author { confined: Vec::new(), ..author.clone() });
        let problem = self.change(unconfined, move |draft| sync(draft, &path, &author)).await.unwrap_or_else(|error| {
            let hint = error.hint.clone().unwrap_or_else(|| "the rules last read from it stay in force".into());
            Some(error.hint(hint))
        });
        (*seen, *file.problem.lock()) = (Some(now), problem.map(|problem| (problem, false)));
    }

    /// With `only_new`, not if it has been asked for before.
    pub fn file_problem(&self, only_new: bool) -> Option<Error> {
        let mut problem = self.file.problem.lock();
        let (error, told) = problem.as_mut()?;
        (!(std::mem::replace(told, true) && only_new)).then(|| error.clone())
    }
}

impl ServedFile {
    /// A file that is broken now is an error. One that breaks later is reported on standard error.
    pub fn watch(root: &Path) -> Result<Arc<Self>> {
        let root = dunce::canonicalize(root)
            .map_err(|error| Error::new(Code::NotFound, format!("{}: {error}", root.display())))?;
        let author = Author { name: RULES_FILE.into(), confined: Vec::new(), files: Files::within(&root) };
        let (path, served) = (root.join(RULES_FILE), Arc::new(Self { rules: RwLock::default() }));
        let (mut seen, mut draft, weak) = (None, Draft::default(), Arc::downgrade(&served));
        let mut look = move |served: &Self| {
            let now = Some(stamp(&path));
            if std::mem::replace(&mut seen, now) != now {
                let mut next = draft.clone();
                sync(&mut next, &path, &author)?;
                let set = Arc::new(next.set_after(&served.rules()));
                (draft, *served.rules.write()) = (next, set);
            }
            Ok(())
        };
        look(&served)?;
        std::thread::spawn(move || {
            while let Some(served) = weak.upgrade() {
                look(&served).unwrap_or_else(|error: Error| eprintln!("! {error}"));
                drop(served);
                std::thread::sleep(EVERY);
            }
        });
        Ok(served)
    }

    pub fn rules(&self) -> Arc<RuleSet> {
        self.rules.read().clone()
    }
}
