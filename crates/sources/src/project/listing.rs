//! One walk of the project's folder, which leaves out what git does.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};

use tapline_model::Millis;

/// The project may be a home folder.
const LONGEST_WALK: Duration = Duration::from_millis(500);
/// Each of these costs every action a look at its time.
const MOST_RECENT: usize = 1000;
const EXTENSIONS: &str = "js mjs cjs jsx ts mts cts tsx vue svelte astro mdx coffee css scss sass less styl html htm svg \
    py go rb php java kt cs rs ex";
/// Folders that are seldom the user's own, in a project with no `.gitignore` too.
const SKIPPED: [&str; 5] = ["node_modules", "site-packages", "__pycache__", "bower_components", "target"];

pub(super) struct Listing {
    pub made: Instant,
    by_name: HashMap<String, Vec<String>>,
    recent: Vec<String>,
}

impl Listing {
    pub(super) fn of(root: &Path) -> Self {
        let began = Instant::now();
        let mut walk = ignore::WalkBuilder::new(root);
        walk.parents(false).require_git(false).git_global(false);
        walk.filter_entry(|entry| !SKIPPED.iter().any(|name| entry.file_name() == *name));
        let mut files = Vec::new();
        for entry in walk.build().flatten().take_while(|_| began.elapsed() < LONGEST_WALK) {
            if entry.file_type().is_some_and(|kind| kind.is_file()) && is_source(entry.path()) {
                files.extend(changed_at(entry.path()).zip(super::name_in(root, entry.path())));
            }
        }
        files.sort_unstable_by(|a, b| b.cmp(a));
        let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
        for (_, file) in &files {
            by_name.entry(file.rsplit('/').next().unwrap_or(file).to_owned()).or_default().push(file.clone());
        }
        let recent = files.into_iter().take(MOST_RECENT).map(|(_, file)| file).collect();
        Self { made: Instant::now(), by_name, recent }
    }

    pub(super) fn named(&self, name: &str) -> &[String] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The latest edited first.
    pub(super) fn recent(&self) -> &[String] {
        &self.recent
    }
}

pub(super) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.split_whitespace().any(|known| own.eq_ignore_ascii_case(known)))
}

pub(super) fn changed_at(path: &Path) -> Option<Millis> {
    let metadata = path.metadata().ok()?;
    // A file that is moved or copied into place may keep an old time of modification.
    #[cfg(unix)]
    let since_epoch = {
        use std::os::unix::fs::MetadataExt;
        UNIX_EPOCH + Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?)
    };
    #[cfg(not(unix))]
    let since_epoch = metadata.modified().ok()?;
    since_epoch.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok()
}
