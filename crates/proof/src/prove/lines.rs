//! Holding a change against what ran.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Counted;
use tapline_model::is_default;
use tapline_model::text::indent_of;
use tapline_sources::coverage::{FileRuns, Language, LineState};

use super::change::{ChangedFile, Removal, may_be_code};
use super::kind::Kind;
use super::mocks::Reach;

static FOR_NODE: LazyLock<Regex> = LazyLock::new(|| {
    let uses = r#"["'](node:\w+|express|fastify|koa|@nestjs/|next/server|use server)|\bmodule\.exports\b"#;
    Regex::new(&format!(r"^(\S*/)?(server|backend)[/.]|{uses}")).expect("a valid regex")
});

static SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?is)<script\b([^>]*)>\s*(.*?)\s*</script").expect("a valid regex"));

/// A line that is inside a statement or goes on with one, or a function that JavaScript hoists.
static NOT_OWN_STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let hoisted = r"(export\s+)?(default\s+)?(async\s+)?function";
    Regex::new(&format!(r"^([\s}})\]]|(else|elif|except|catch|finally|{hoisted})\b)")).expect("a valid regex")
});

/// The changed lines of a file that are code.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FileLines {
    pub path: String,
    pub ran: Vec<u32>,
    /// Each has a branch that was not taken, or a function that was not called.
    pub partly: Vec<u32>,
    pub not_run: Vec<u32>,
    /// Those of `partly` with such a function. They do not count as run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uncalled: Vec<u32>,
    /// Those of `partly` of which nothing shows whether they ran, as when an exception may have cut them off. They do not
    /// count as run either.
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubtful: Vec<u32>,
    /// How to reach the branches of `not_run` that handle a request's failure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mocks: Vec<Reach>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unmeasured {
    pub path: String,
    pub why: String,
    /// Its changed lines of code, which count as not run. Styles, markup, data and documents have none.
    pub lines: usize,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Lines {
    pub files: Vec<FileLines>,
    /// The changed files of which it cannot be told what ran.
    pub unmeasured: Vec<Unmeasured>,
    /// Some lines are in doubt only because a server came to them before the proof began. A restart will settle them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs_restart: bool,
}

impl Lines {
    pub fn of(changed: &[ChangedFile], counted: &Counted) -> Self {
        let mut all = Self::default();
        for file in changed {
            let texts: Vec<_> = file.text.lines().collect();
            let code = file
                .edit
                .lines
                .iter()
                .filter(|line| texts.get(**line as usize - 1).is_some_and(|text| may_be_code(text)));
            let has_run = counted.files.contains_key(&file.path);
            let (why, lines) = match file.kind {
                Kind::Test(_) if !has_run => continue,
                Kind::Tooling(_) if !has_run => ("it is a tool's settings", 0),
                Kind::Code(language) | Kind::Tooling(language) | Kind::Test(language) => {
                    all.measure(file, language, counted);
                    continue;
                }
                Kind::Foreign => match code.count() + file.edit.removals.len() {
                    0 => continue,
                    lines => ("only JavaScript, TypeScript and Python are measured", lines),
                },
                Kind::Markup => {
                    let scripts = script_lines(&file.text);
                    match code.filter(|line| scripts.iter().any(|lines| lines.contains(*line))).count() {
                        0 => ("it is no program", 0),
                        lines => ("a script inside a page is not measured", lines),
                    }
                }
                Kind::Unreadable => ("it could not be read", 1),
                Kind::Deleted => ("it was deleted", 0),
                Kind::Other | Kind::Uncounted => ("it is no program", 0),
            };
            all.leave_out(file, why, lines);
        }
        all
    }

    fn leave_out(&mut self, file: &ChangedFile, why: &str, lines: usize) {
        self.unmeasured.push(Unmeasured { path: file.path.clone(), why: why.to_owned(), lines });
    }

    fn measure(&mut self, file: &ChangedFile, language: Language, counted: &Counted) {
        let states = counted.files.get(&file.path).unwrap_or(&FileRuns::default()).lines(language, &file.text);
        let measured = FileLines::of(file, &states);
        let places = file.edit.removals.iter().map(|removal| (removal.before, state_at(removal, &file.text, &states)));
        let unreached: Vec<_> =
            places.filter(|(_, state)| !matches!(state, LineState::Ran | LineState::Partly)).collect();
        let has_gap = !measured.not_run.is_empty() || !unreached.is_empty();
        if let Some(why) = why_unmeasured(file, language, counted).filter(|_| has_gap) {
            return self.leave_out(file, why, measured.total() + unreached.len());
        }
        if let Some((line, state)) = unreached.first() {
            let there = match state {
                LineState::Doubtful | LineState::Unchecked => "what is there was not seen to run",
                _ => "nothing ran there",
            };
            self.leave_out(file, &format!("code was taken out before line {line}, and {there}"), unreached.len());
        }
        let is_unchecked = |line: &u32| states.get(line) == Some(&LineState::Unchecked);
        self.needs_restart |= measured.doubtful.iter().any(is_unchecked)
            || unreached.iter().any(|(_, state)| *state == LineState::Unchecked);
        self.files.extend((measured.total() > 0).then_some(measured));
    }

    pub fn ran(&self) -> usize {
        self.files.iter().map(|file| file.ran.len() + file.partly.len() - file.unproven()).sum()
    }

    pub fn total(&self) -> usize {
        self.files.iter().map(FileLines::total).chain(self.unmeasured.iter().map(|file| file.lines)).sum()
    }

    /// Whether at least this share of the changed code ran. A change of comments, types and tests alone has none to run.
    pub fn reaches(&self, percent: f64) -> bool {
        match self.total() {
            0 => self.unmeasured.is_empty(),
            total => !self.files.is_empty() && self.ran() as f64 * 100.0 >= percent * total as f64,
        }
    }
}

impl FileLines {
    /// How many of `partly` do not count as run.
    pub fn unproven(&self) -> usize {
        self.uncalled.len() + self.doubtful.len()
    }

    fn of(file: &ChangedFile, states: &BTreeMap<u32, LineState>) -> Self {
        let mut lines = Self { path: file.path.clone(), ..Self::default() };
        for (&line, state) in states {
            match state {
                _ if !file.edit.lines.contains(&line) => {}
                LineState::Ran => lines.ran.push(line),
                LineState::Partly => lines.partly.push(line),
                LineState::HasUncalled => {
                    lines.partly.push(line);
                    lines.uncalled.push(line);
                }
                LineState::Doubtful | LineState::Unchecked => {
                    lines.partly.push(line);
                    lines.doubtful.push(line);
                }
                LineState::NotRun => lines.not_run.push(line),
            }
        }
        lines
    }

    pub fn total(&self) -> usize {
        self.ran.len() + self.partly.len() + self.not_run.len()
    }
}

/// That of the code that is now in its place: what follows it in its block, or else what precedes it.
fn state_at(removal: &Removal, text: &str, states: &BTreeMap<u32, LineState>) -> LineState {
    if removal.indent == 0 {
        return state_outside_blocks(removal.before, text, states);
    }
    let is_in_block =
        |(line, _): &(&u32, _)| text.lines().nth(**line as usize - 1).is_some_and(|it| indent_of(it) >= removal.indent);
    let next = states.range(removal.before..).next().filter(is_in_block);
    next.or_else(|| states.range(..removal.before).next_back()).map_or(LineState::NotRun, |(_, state)| *state)
}

/// Whether the file's own code got as far as this line. Its functions need not have been called.
fn state_outside_blocks(before: u32, text: &str, states: &BTreeMap<u32, LineState>) -> LineState {
    let has_begun = |state: &LineState| matches!(state, LineState::Ran | LineState::Partly | LineState::HasUncalled);
    let texts: Vec<_> = text.lines().collect();
    let is_own = |(line, _): &(&u32, _)| !NOT_OWN_STATEMENT.is_match(texts[**line as usize - 1]);
    let later = states.range(before..).filter(is_own).map(|(_, state)| *state);
    let mut nearest: Vec<_> = later.collect();
    if nearest.is_empty() {
        nearest.extend(states.range(..before).rfind(is_own).map(|(_, state)| *state));
    }
    match nearest.first() {
        Some(state) if !nearest.iter().any(has_begun) => *state,
        None if !states.is_empty() && !states.values().any(has_begun) => LineState::NotRun,
        _ => LineState::Ran,
    }
}

fn script_lines(page: &str) -> Vec<RangeInclusive<u32>> {
    let line_at = |offset: usize| page[..offset].matches('\n').count() as u32 + 1;
    let scripts = SCRIPT.captures_iter(page).filter(|script| !script[1].contains("json") && may_be_code(&script[2]));
    scripts.filter_map(|script| script.get(2)).map(|code| line_at(code.start())..=line_at(code.end())).collect()
}

/// Why lines that were not seen to run may have run all the same.
fn why_unmeasured(file: &ChangedFile, language: Language, counted: &Counted) -> Option<&'static str> {
    let (is_known, has_process) = (counted.files.contains_key(&file.path), counted.backends.contains(&language));
    let is_for_node = || FOR_NODE.is_match(&file.path) || FOR_NODE.is_match(&file.text);
    Some(match language {
        _ if counted.late.contains(&file.path) => "its process must be restarted once the project has a tapline folder",
        _ if counted.is_partial => "a page or a process did not tell what ran in it",
        _ if is_known => return None,
        Language::Python if !has_process => "no Python server runs under `tapline exec`",
        Language::JavaScript if !has_process && is_for_node() => "no Node server runs under `tapline exec`",
        Language::JavaScript if counted.has_opaque_bundle => "the page ran a bundle that has no source map",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::super::change::Edit;
    use super::*;

    fn new_file(path: &str, text: &str) -> ChangedFile {
        let edit = Edit { lines: (1..=text.lines().count() as u32).collect(), removals: Vec::new() };
        ChangedFile { path: path.into(), kind: Kind::of(path), text: text.into(), edit }
    }

    fn ran(path: &str, lines: &[u32]) -> Counted {
        let files = [(path.to_owned(), FileRuns::of_lines(lines.iter().copied(), true))].into();
        Counted { files, backends: vec![Language::Python], ..Counted::default() }
    }

    #[test]
    fn only_code_that_was_seen_to_run_reaches_the_bar() {
        let app = || new_file("app.py", "# why\na = 1\nif a:\n    b = 2\n");
        let reaches = |files: &[ChangedFile], counted: &Counted| Lines::of(files, counted).reaches(100.0);
        let all = ran("app.py", &[2, 3, 4]);
        assert!(reaches(&[app()], &all));
        assert!(reaches(&[app(), new_file("a.css", ""), new_file("vite.config.ts", "export default {};")], &all));
        assert!(!reaches(&[app(), new_file("main.go", "func main() {}")], &all));
        assert!(!reaches(&[app(), new_file("unused.ts", "export const a = 1;")], &all));
        assert!(!reaches(&[new_file("a.css", "")], &all));
        assert!(!reaches(&[app(), new_file("a.html", "<p>\n<script>pay()</script>")], &all));
        assert!(reaches(
            &[app(), new_file("a.html", "<script src=a.js></script>"), new_file("tests/a.py", "b = 1")],
            &all
        ));
        assert!(reaches(&[new_file("a.ts", "// why\nexport type A = string;")], &all));

        let some = Lines::of(&[app()], &ran("app.py", &[2, 3]));
        assert_eq!((&some.files[0].ran, &some.files[0].not_run), (&vec![2, 3], &vec![4]));
        assert!(some.reaches(66.0) && !some.reaches(67.0));
    }

    #[test]
    fn code_that_was_taken_out_needs_its_place_to_have_run() {
        let edit = Edit { removals: vec![Removal { before: 2, indent: 4 }], ..Edit::default() };
        let files = [ChangedFile { edit, ..new_file("app.py", "def pay():\n    charge()\n") }];
        assert!(!Lines::of(&files, &ran("app.py", &[1])).reaches(100.0));
        assert!(Lines::of(&files, &ran("app.py", &[1, 2])).reaches(100.0));
    }

    #[test]
    fn code_that_was_taken_out_of_a_module_needs_it_to_have_loaded_that_far() {
        let reaches = |before, lines: &[u32]| {
            let edit = Edit { removals: vec![Removal { before, indent: 0 }], ..Edit::default() };
            let files = [ChangedFile { edit, ..new_file("app.py", "import a\nif a:\n    b()\nelif c:\n    d()\n") }];
            Lines::of(&files, &ran("app.py", lines)).reaches(100.0)
        };
        assert!(!reaches(2, &[1]) && !reaches(6, &[1]));
        assert!(reaches(2, &[1, 2, 3]) && reaches(6, &[1, 2, 3]));
    }

    #[test]
    fn what_nothing_watched_is_not_said_to_have_never_run() {
        let files = [new_file("app.py", "a = 1"), new_file("api.js", "import fs from 'node:fs';\nfs.rmSync('a');")];
        let lines = Lines::of(&files, &Counted::default());
        assert!(lines.files.is_empty() && !lines.reaches(0.0));
        assert!(lines.unmeasured.iter().all(|file| file.why.contains("tapline exec")));
    }

    #[test]
    fn tests_and_types_do_not_count() {
        for path in ["src/a.test.ts", "app/test_a.py", "a.d.ts", "tapline/a.yaml", "x/a_test.go"] {
            assert_eq!(Kind::of(path), Kind::Uncounted, "{path}");
        }
        assert_eq!(Kind::of("tests/a.py"), Kind::Test(Language::Python));
        assert_eq!(Kind::of("src/pages/specs/list.js"), Kind::Code(Language::JavaScript));
        assert_eq!(Kind::of("src/latest/contest.ts"), Kind::Code(Language::JavaScript));
    }
}
