//! What git says has changed: committed, staged, unstaged and new.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use tapline_engine::{Client, sha256};
use tapline_model::text::{indent_of, inline, quote};
use tapline_model::{Code, Context, Error, Result};
use tapline_sources::coverage::{CheckedLines, Language, lines_to_check};

use super::kind::Kind;

const MAIN_BRANCHES: [&str; 6] = ["main", "master", "trunk", "origin/HEAD", "origin/main", "origin/master"];
const MOST_FILES: usize = 10_000;
const GIT_WITHIN: Duration = Duration::from_secs(60);

pub struct Change {
    /// The branch or the name that was given, with its commit.
    pub base: String,
    pub files: Vec<ChangedFile>,
    /// Git told of no file at all.
    pub is_empty: bool,
}

#[derive(Default)]
pub struct ChangedFile {
    /// From the project's root.
    pub path: String,
    pub kind: Kind,
    /// Empty for a file that is no program.
    pub text: String,
    pub edit: Edit,
}

#[derive(Debug, Default, PartialEq)]
pub struct Edit {
    /// The lines that are new or altered.
    pub lines: BTreeSet<u32>,
    pub removals: Vec<Removal>,
}

/// Code that was taken out, with no code in its place.
#[derive(Debug, PartialEq)]
pub struct Removal {
    /// The line that it came before.
    pub before: u32,
    pub indent: usize,
}

impl Change {
    /// `own` are the reports that are about to be written.
    pub async fn read(client: &Client, base: Option<&str>, own: &[PathBuf]) -> Result<Self> {
        let (name, commit) = find_base(client, base).await?;
        let diff = ["diff", "--relative", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color"];
        let names = git(client, &[&diff[..], &["--name-status", "-z", &commit, "--"]].concat()).await??;
        let format = ["--unified=0", "--inter-hunk-context=0", "--ignore-cr-at-eol", "--no-prefix", "--diff-filter=d"];
        let mut edits = parse_patch(&git(client, &[&diff[..], &format, &[&commit, "--"]].concat()).await??);
        let untracked = git(client, &["ls-files", "--others", "--exclude-standard", "-z"]).await??;

        let tracked = changed_names(&names).into_iter().map(|path| (path, false));
        let mut paths: Vec<_> = tracked.chain(untracked.split_terminator('\0').map(|path| (path, true))).collect();
        paths.retain(|(path, _)| Kind::of(path) != Kind::Uncounted && !own.contains(&client.project.join(path)));
        paths.sort_unstable();
        if paths.len() > MOST_FILES {
            let error = Error::new(Code::TooLarge, format!("more than {MOST_FILES} files have changed since {name}"));
            return Err(error.hint("give a nearer base, or have git ignore what is built"));
        }
        let mut files = Vec::new();
        for (path, is_new) in paths {
            let mut file = ChangedFile { path: path.to_owned(), kind: Kind::of(path), ..ChangedFile::default() };
            if !client.project.join(path).exists() && !matches!(file.kind, Kind::Test(_)) {
                file.kind = Kind::Deleted;
            } else if file.kind != Kind::Other {
                match tapline_sources::read_file(&client.project.join(path)) {
                    Ok(text) => file.text = text,
                    Err(_) if matches!(file.kind, Kind::Test(_)) => continue,
                    Err(_) => file.kind = Kind::Unreadable,
                }
            }
            file.edit = match is_new {
                true => Edit { lines: (1..=file.text.lines().count() as u32).collect(), removals: Vec::new() },
                false => edits.remove(path).unwrap_or_default(),
            };
            files.push(file);
        }
        let is_empty = names.is_empty() && untracked.is_empty();
        Ok(Self { base: format!("{name} ({})", &commit[..7]), files, is_empty })
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    /// The lines of JavaScript that a verdict may rest on.
    pub fn checked_lines(&self) -> CheckedLines {
        let lines_of = |file: &ChangedFile| {
            let removed_before: Vec<u32> = file.edit.removals.iter().map(|removal| removal.before).collect();
            lines_to_check(&file.text, &file.edit.lines, &removed_before)
        };
        let scripts = self.files.iter().filter(|file| Language::of(&file.path) == Some(Language::JavaScript));
        scripts.map(|file| (file.path.clone(), lines_of(file))).collect()
    }

    /// The same for as long as its code is. `None` if it has none.
    pub fn digest(&self) -> Option<String> {
        let programs = self.files.iter().filter(|file| !matches!(file.kind, Kind::Other | Kind::Test(_)));
        let all: String = programs.map(|file| format!("{}\0{}\0", file.path, sha256(file.text.as_bytes()))).collect();
        (!all.is_empty()).then(|| sha256(all.as_bytes()))
    }
}

/// The inner error is git's own refusal.
async fn git(client: &Client, args: &[&str]) -> Result<Result<String>> {
    let mut command = client.command("git");
    command.args(["--no-optional-locks", "-c", "core.quotepath=false", "-c", "core.fsmonitor=false"]).args(args);
    let output = tokio::time::timeout(GIT_WITHIN, command.output()).await.or_code(Code::Timeout, "git")?;
    let output = output.or_code(Code::NotFound, "cannot run git").map_err(|error| error.hint("put it on PATH"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    Ok(match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(Error::new(Code::ScriptFailed, format!("git: {}", inline(said.trim(), 300)))),
    })
}

async fn commit_of(client: &Client, name: &str) -> Result<Option<String>> {
    let found =
        git(client, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).await?;
    Ok(found.ok().map(|commit| commit.trim().to_owned()))
}

/// Its name, and the last commit that it shares with `HEAD`.
async fn find_base(client: &Client, given: Option<&str>) -> Result<(String, String)> {
    let missing = |message: String, hint: &str| Error::new(Code::NotFound, message).hint(hint);
    if let Err(error) = git(client, &["rev-parse", "--show-toplevel"]).await? {
        let message = format!("{} is in no git repository ({})", client.project.display(), error.message);
        return Err(missing(message, "run it in the project's checkout, or use `git init` and commit"));
    }
    if commit_of(client, "HEAD").await?.is_none() {
        return Err(missing("the git repository has no commit".into(), "commit the state before the change"));
    }
    let mut known = Vec::new();
    for name in given.map_or(MAIN_BRANCHES.to_vec(), |name| vec![name]) {
        known.extend(commit_of(client, name).await?.map(|commit| (name, commit)));
    }
    // On the main branch itself, the change is what has not been pushed.
    let current = git(client, &["branch", "--show-current"]).await?.unwrap_or_default();
    if known.len() > 1 {
        known.retain(|(name, _)| *name != current.trim());
    }
    let Some((name, _)) = known.first() else {
        let message =
            given.map_or("there is no main branch".into(), |name| format!("git knows no base {}", quote(name, 80)));
        return Err(missing(
            message,
            "give base a branch or a commit that is here; a CI checkout may need `git fetch`",
        ));
    };
    let args: Vec<_> = ["merge-base", "HEAD"].into_iter().chain(known.iter().map(|(_, commit)| &**commit)).collect();
    let Ok(commit) = git(client, &args).await? else {
        let message = format!("HEAD shares no commit with the base {name}");
        return Err(missing(message, "a shallow checkout needs `git fetch --unshallow`"));
    };
    Ok((inline(name, 80), commit.trim().to_owned()))
}

/// From `--name-status -z`: each file by its latest name.
fn changed_names(listing: &str) -> Vec<&str> {
    let (mut fields, mut names) = (listing.split_terminator('\0'), Vec::new());
    while let Some(status) = fields.next() {
        let name = fields.nth(usize::from(status.starts_with(['R', 'C'])));
        names.extend(name);
    }
    names
}

fn parse_patch(patch: &str) -> BTreeMap<String, Edit> {
    let mut edits = BTreeMap::new();
    for part in patch.split("\ndiff --git ") {
        let mut hunks = part.split("\n@@ ");
        let Some(name) = hunks.next().and_then(|header| header.lines().find_map(|line| line.strip_prefix("+++ ")))
        else {
            continue;
        };
        // Git quotes an odd name as C does, and ends one that has a space with a tab.
        let name = name.trim_end_matches('\t');
        let mut edit = Edit::default();
        for hunk in hunks {
            let range = hunk.split(' ').nth(1).unwrap_or_default().trim_start_matches('+');
            let (first, count) = range.split_once(',').unwrap_or((range, "1"));
            let (Ok(first), Ok(count)) = (first.parse::<u32>(), count.parse::<u32>()) else { continue };
            edit.lines.extend(first..first + count);
            let mut code = ['+', '-'].map(|sign| {
                hunk.lines().skip(1).filter_map(move |line| line.strip_prefix(sign)).filter(|it| may_be_code(it))
            });
            if let [None, Some(removed)] = code.each_mut().map(Iterator::next) {
                edit.removals.push(Removal { before: first + u32::from(count == 0), indent: indent_of(removed) });
            }
        }
        edits.insert(serde_json::from_str(name).unwrap_or_else(|_| name.to_owned()), edit);
    }
    edits
}

/// For a line that is all that is known of its file.
pub(super) fn may_be_code(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
        && !["//", "/*", "*", "#"].iter().any(|mark| line.trim_start().starts_with(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_gives_the_new_lines_of_each_file() {
        let patch = "diff --git a b.js a b.js\n--- a b.js\t\n+++ a b.js\t\n@@ -1 +1 @@ f\n-x\n+++ y\n@@ -9,0 +10,2 @@\n+@@ z\n+w\n\
            diff --git \"q\\\".py\" \"q\\\".py\"\n--- \"q\\\".py\"\n+++ \"q\\\".py\"\n@@ -3 +2,0 @@\n-gone()\n\
            diff --git c.js c.js\n--- c.js\n+++ c.js\n@@ -3 +2,0 @@\n-// said\n";
        let edits = parse_patch(patch);
        assert_eq!(edits["a b.js"], Edit { lines: [1, 10, 11].into(), removals: Vec::new() });
        assert_eq!(edits["q\".py"], Edit { lines: [].into(), removals: vec![Removal { before: 3, indent: 0 }] });
        assert_eq!(edits["c.js"], Edit::default());
        assert_eq!(changed_names("M\0a\0R90\0old\0new\0D\0gone\0A\0b\0"), ["a", "new", "gone", "b"]);
    }
}
