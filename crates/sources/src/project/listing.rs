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
/// What code imports or reads when it starts.
const DATA: &str = "json yaml yml toml graphql gql md txt";
/// Beside a `package.json`. Git ignores them, and only their times are looked at.
const ENVIRONMENTS: [&str; 4] = [".env", ".env.local", ".env.development", ".env.development.local"];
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
        let (mut files, mut environments) = (Vec::new(), Vec::new());
        for entry in walk.build().flatten().take_while(|_| began.elapsed() < LONGEST_WALK) {
            if entry.file_type().is_some_and(|kind| kind.is_file()) && is_source(entry.path()) {
                files.extend(changed_at(entry.path()).zip(super::name_in(root, entry.path())));
            }
            if entry.file_name() == "package.json" {
                let paths = ENVIRONMENTS.map(|name| entry.path().with_file_name(name));
                environments.extend(paths.iter().filter_map(|path| super::name_in(root, path)));
            }
        }
        files.sort_unstable_by(|a, b| b.cmp(a));
        let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
        for (_, file) in &files {
            by_name.entry(file.rsplit('/').next().unwrap_or(file).to_owned()).or_default().push(file.clone());
        }
        let recent = files
            .into_iter()
            .take(MOST_RECENT)
            .map(|(_, file)| file)
            .chain(environments.into_iter().take(100))
            .collect();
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

fn is_of(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|own| extensions.split_whitespace().any(|known| own.eq_ignore_ascii_case(known)))
}

pub(super) fn is_code(path: &Path) -> bool {
    is_of(path, EXTENSIONS)
}

pub(super) fn is_source(path: &Path) -> bool {
    is_code(path) || is_of(path, DATA)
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
