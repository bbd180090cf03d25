//! The latest proofs and explorations, kept so that they can be read again and the dashboard can show them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_engine::now;
use tapline_model::text::inline;
use tapline_model::{Code, Error, Millis, Result, is_default};
use tapline_proof::prove::ChangedFile;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::pipeline::masked;
use crate::source::may_see_lines;
use crate::text::{Text, ago};
use crate::{Group, Spec};

const KEPT: usize = 20;
const INDEX: &str = "results";
/// Unchanged lines on each side of a change.
const CONTEXT: u32 = 3;
const MOST_DIFF_LINES: usize = 5000;

/// List the latest 20 proofs and explorations, or read one again.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Results {
    /// The one to read, by its number.
    number: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ResultList {
    /// Oldest first.
    results: Vec<Heading>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result: Option<KeptResult>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Heading {
    number: u64,
    tool: String,
    at: Millis,
    /// As its output has it.
    verdict: String,
    /// The first line of its reply.
    summary: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct KeptResult {
    output: Value,
    text: String,
    /// The changed files as they were then. Over MCP that needs `--allow-source-context`.
    #[serde(default, skip_serializing_if = "is_default")]
    diff: Vec<FileDiff>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct FileDiff {
    path: String,
    /// The changed lines and those around them, each with its number.
    lines: Vec<(u32, String)>,
    changed: Vec<u32>,
    /// The lines before which code was taken out.
    removed_before: Vec<u32>,
    /// It had more changed lines than are kept.
    is_cut: bool,
}

fn slot(number: u64) -> String {
    format!("result-{}", number % KEPT as u64)
}

pub(super) fn keep<T: Output>(
    cx: &Context,
    tool: &str,
    verdict: String,
    output: &T,
    changed: &[ChangedFile],
) -> Result<()> {
    let (memos, output) = (&cx.namespace()?.memos, masked(cx, output)?);
    let mut out = Text::new(&tapline_engine::Front::Cli);
    output.render(&mut out);
    let (text, mut index) = (out.finish(), memos.recall::<Vec<Heading>>(INDEX).unwrap_or_default());
    let number = index.last().map_or(1, |last| last.number + 1);
    let summary = text.lines().next().unwrap_or_default().trim_start_matches("! ").to_owned();
    index.push(Heading { number, tool: tool.to_owned(), at: now(), verdict, summary });
    index.drain(..index.len().saturating_sub(KEPT));
    memos.keep(&slot(number), &KeptResult { output: json!(output), text, diff: diff_of(cx, changed)? });
    memos.keep(INDEX, &index);
    Ok(())
}

fn diff_of(cx: &Context, changed: &[ChangedFile]) -> Result<Vec<FileDiff>> {
    let (redactor, mut room, mut all) = (cx.namespace()?.redactor(), MOST_DIFF_LINES, Vec::new());
    for ChangedFile { path, text, edit, .. } in changed.iter().filter(|file| !file.text.is_empty()) {
        let removed_before: Vec<_> = edit.removals.iter().map(|removal| removal.before).collect();
        let is_near = |number: u32| {
            let around = number.saturating_sub(CONTEXT)..=number + CONTEXT;
            edit.lines.range(around.clone()).next().is_some() || removed_before.iter().any(|line| around.contains(line))
        };
        let texts = if room > 0 { text.lines().collect() } else { Vec::new() };
        let texts = tapline_sources::lines::masked(&texts, redactor);
        let mut lines: Vec<_> = (1..).zip(texts).filter(|(number, _)| is_near(*number)).collect();
        let is_cut = lines.len() > room || room == 0;
        lines.truncate(room);
        room -= lines.len();
        let changed = lines.iter().map(|(number, _)| *number).filter(|number| edit.lines.contains(number)).collect();
        all.push(FileDiff { path: path.clone(), lines, changed, removed_before, is_cut });
    }
    Ok(all)
}

impl Operation for Results {
    const SPEC: Spec = Spec::reads("results", Group::Flows).example(r#"{"number":1}"#);
    type Output = ResultList;

    async fn run(self, cx: &Context) -> Result<ResultList> {
        let memos = &cx.namespace()?.memos;
        let mut results: Vec<Heading> = memos.recall(INDEX).unwrap_or_default();
        let Some(number) = self.number else { return Ok(ResultList { results, result: None }) };
        results.retain(|heading| heading.number == number);
        let Some(mut result) = memos.recall::<KeptResult>(&slot(number)).filter(|_| !results.is_empty()) else {
            return Err(Error::new(Code::NotFound, format!("result {number} is not kept")).next(
                "list them",
                "results",
                json!({}),
            ));
        };
        result.diff.retain(|_| may_see_lines(&cx.client));
        Ok(ResultList { results, result: Some(result) })
    }
}

impl Output for ResultList {
    fn render(&self, out: &mut Text) {
        for Heading { number, tool, at, summary, .. } in &self.results {
            let when = ago(*at, now()).map(|ago| format!(", {ago}")).unwrap_or_default();
            match &self.result {
                Some(result) => say!(out, "{number} {tool}{when}, of the code as it was then:\n{}", result.text),
                None => say!(out, "{number} {tool}{when}: {}", inline(summary, 300)),
            }
        }
        if self.results.is_empty() {
            out.line("no proof or exploration has been kept");
        }
    }
}
