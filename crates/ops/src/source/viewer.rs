//! The dashboard's read-only source viewer: opening files in it, reading and closing them.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Viewed;
use tapline_model::text::{count, inline, size};
use tapline_model::{Code, Error, Result, is_default};
use tapline_proof::step::Outcome;
use tapline_sources::{lines, read_file};

use super::resolve::{GRANT, may_see_lines};
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Group, Spec};

const MOST_AT_ONCE: usize = 20;
const LARGEST_SHOWN: u64 = 8 << 20;

/// Show local files to the user, in the dashboard's source viewer.
///
/// The files must be within the file roots. The reply holds none of their text.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SourceOpen {
    /// One file or up to 20, each as PATH or PATH:LINE. The first comes to the front.
    path: Vec<String>,
    /// The line to show in a file that names none.
    line: Option<u32>,
}

/// List the files in the dashboard's source viewer, or read one as it is shown there.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Sources {
    /// The one to read. Over MCP that needs `--allow-source-context`.
    path: Option<PathBuf>,
}

/// Take a file out of the dashboard's source viewer, or all of them.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SourceClose {
    /// The file (all).
    path: Option<PathBuf>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct OpenedSources {
    /// In the order given.
    files: Vec<OpenedSource>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct OpenedSource {
    given: String,
    /// Why it was not opened.
    #[serde(default, skip_serializing_if = "is_default")]
    error: Option<Error>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SourceList {
    /// The latest comes last.
    files: Vec<SourceFile>,
    /// Of the one that was asked for, masked.
    #[serde(default, skip_serializing_if = "is_default")]
    lines: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SourceFile {
    path: PathBuf,
    /// From the project's folder, if it is in there.
    file: String,
    line: Option<u32>,
    by: String,
    /// Higher for each opening.
    serial: u64,
}

impl SourceOpen {
    fn open(&self, cx: &Context, given: &str) -> Result<()> {
        let (path, line) = split_line(given);
        let line = line.or(self.line);
        check_range("line", line, 1, u32::MAX)?;
        let namespace = cx.namespace()?;
        // A reply's places start at the project's root, or at the server's.
        let file = cx.readable_file(Path::new(path)).or_else(|error| match namespace.source_named(path) {
            Some(found) if error.code == Code::NotFound || path.starts_with('/') => cx.readable_file(&found),
            _ => Err(error),
        });
        namespace.viewer.open(file?.0, line, cx.client.name());
        Ok(())
    }
}

/// A column, as stacks and compilers print it, is passed over.
fn split_line(given: &str) -> (&str, Option<u32>) {
    fn number(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(rest, digits)| Some((rest, digits.parse().ok()?)))
    }
    number(given).map(|last| number(last.0).unwrap_or(last)).map_or((given, None), |(path, line)| (path, Some(line)))
}

impl Operation for SourceOpen {
    const SPEC: Spec = Spec::reads("source_open", Group::Source).in_flows().example(r#"{"path":["src/renew.js:14"]}"#);
    type Output = OpenedSources;

    fn check(&self, _: &Context) -> Result<()> {
        crate::arguments::check_count("path", self.path.len(), 1, MOST_AT_ONCE)
    }

    async fn run(self, cx: &Context) -> Result<OpenedSources> {
        let open = |given: &String| OpenedSource {
            given: given.clone(),
            error: self.open(cx, given).err().map(|error| cx.spelled(error)),
        };
        let mut files: Vec<_> = self.path.iter().rev().map(open).collect();
        files.reverse();
        Ok(OpenedSources { files })
    }
}

impl Output for OpenedSources {
    fn render(&self, out: &mut Text) {
        for OpenedSource { given, error } in &self.files {
            match error {
                Some(error) => out.error(&error.clone().within(format_args!("{} was not opened", inline(given, 300)))),
                None => say!(out, "opened {}", inline(given, 300)),
            }
        }
        if self.files.iter().any(|file| file.error.is_none()) {
            out.line("the user sees what is open with `tapline dashboard`");
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::failed_if(self.files.iter().any(|file| file.error.is_some()))
    }
}

/// The open files that the client may know of: all of them, or the one at `path`.
fn listed(cx: &Context, path: Option<&Path>) -> Result<Vec<SourceFile>> {
    let files = cx.client.files();
    let (project, wanted) = (files.resolved(&cx.client.project), path.map(|path| files.readable(path)).transpose()?);
    let mut open = cx.namespace()?.viewer.files();
    open.retain(|file| files.check_read(&file.path).is_ok() && wanted.as_ref().is_none_or(|path| *path == file.path));
    if let Some(path) = wanted.filter(|_| open.is_empty()) {
        let error = Error::new(Code::NotFound, format!("{} is not open in the viewer", path.display()));
        return Err(error.next("see what is", "sources", json!({})));
    }
    let row = |Viewed { path, line, by, serial }| {
        let file = path.strip_prefix(&project).unwrap_or(&path).display().to_string();
        SourceFile { path, file, line, by, serial }
    };
    Ok(open.into_iter().map(row).collect())
}

impl Operation for Sources {
    const SPEC: Spec = Spec::reads("sources", Group::Source);
    type Output = SourceList;

    fn check(&self, cx: &Context) -> Result<()> {
        if self.path.is_some() && !may_see_lines(&cx.client) {
            return Err(Error::new(Code::Denied, "lines of local files are not shown to agents").hint(GRANT));
        }
        Ok(())
    }

    async fn run(self, cx: &Context) -> Result<SourceList> {
        let files = listed(cx, self.path.as_deref())?;
        let Some(path) = self.path else { return Ok(SourceList { files, lines: None }) };
        let (path, bytes) = cx.readable_file(&path)?;
        if bytes > LARGEST_SHOWN {
            let message = format!("the file has {}, and the viewer shows {}", size(bytes), size(LARGEST_SHOWN));
            return Err(Error::new(Code::TooLarge, message));
        }
        off_thread(cx, move |_, namespace| {
            let text = read_file(&path).map_err(|why| Error::new(Code::Storage, why))?;
            if text.contains('\0') {
                return Err(Error::invalid(format!("the file is {} of binary, not text", size(bytes))));
            }
            let lines = lines::masked(&text.lines().collect::<Vec<_>>(), namespace.redactor());
            Ok(SourceList { files, lines: Some(lines) })
        })
        .await
    }
}

impl Operation for SourceClose {
    const SPEC: Spec = Spec::acts("source_close", Group::Source).example(r#"{"path":"src/renew.js"}"#);
    type Output = SourceList;

    async fn run(self, cx: &Context) -> Result<SourceList> {
        let viewer = &cx.namespace()?.viewer;
        listed(cx, self.path.as_deref())?.iter().for_each(|file| viewer.close(&file.path));
        Ok(SourceList { files: listed(cx, None)?, lines: None })
    }
}

impl Output for SourceList {
    fn render(&self, out: &mut Text) {
        match &self.lines {
            Some(lines) => out.block(&lines.join("\n")),
            None => {
                say!(out, "{} in the viewer", count(self.files.len(), "file"));
                for SourceFile { file, line, by, .. } in &self.files {
                    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                    say!(out, "{}{line}, opened by {by}", inline(file, 300));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_is_told_from_a_drive_and_a_column() {
        let split = ["a.js", "a.js:14", "a.js:14:3", r"C:\a.js", r"C:\a.js:2"].map(super::split_line);
        assert_eq!(
            split,
            [("a.js", None), ("a.js", Some(14)), ("a.js", Some(14)), (r"C:\a.js", None), (r"C:\a.js", Some(2))]
        );
    }
}
