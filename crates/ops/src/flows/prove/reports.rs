//! A proof as files for CI.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use tapline_formats::junit;
use tapline_model::text::inline;
use tapline_model::{Result, name_of};
use tapline_proof::Verdict;
use tapline_proof::prove::{Proof, ProofVerdict};

use super::reply::{render_lines, render_runs, stretches, summary};
use crate::context::Context;
use crate::flows::verify::{check_replaceable, junit_case, junit_outcome};
use crate::operation::Output;
use crate::text::Text;

const MARK: &str = "<!-- tapline prove -->";
/// A pull request's comment has at most 65,536 characters.
const MOST_ROWS: usize = 100;
const LONGEST_FAILURES: usize = 20_000;

#[derive(Clone, Copy)]
pub(super) enum Report {
    Junit,
    Lcov,
    Markdown,
}

impl Report {
    fn may_replace(self, bytes: &[u8]) -> bool {
        let starts = |marks: &[&str]| bytes.is_empty() || marks.iter().any(|mark| bytes.starts_with(mark.as_bytes()));
        match self {
            Self::Junit => junit::is_report(bytes),
            Self::Lcov => starts(&["TN:", "SF:"]),
            Self::Markdown => starts(&[MARK]),
        }
    }

    pub fn check(self, cx: &Context, path: &Path) -> Result<()> {
        let kind = match self {
            Self::Junit => "a JUnit file",
            Self::Lcov => "an LCOV file",
            Self::Markdown => "the summary of a proof",
        };
        check_replaceable(cx, path, kind, |bytes| self.may_replace(bytes))
    }

    /// The proof has been masked.
    pub fn write(self, cx: &Context, path: &Path, proof: &Proof) -> Result<PathBuf> {
        let text = match self {
            Self::Junit => as_junit(cx, proof)?,
            Self::Lcov => as_lcov(proof),
            Self::Markdown => as_markdown(cx, proof),
        };
        cx.client.files().write_whole(path, text.as_bytes(), |bytes| self.may_replace(bytes))
    }
}

fn in_words(cx: &Context, render: impl FnOnce(&mut Text)) -> String {
    let mut out = Text::new(&cx.client.front);
    render(&mut out);
    out.finish()
}

fn as_junit(cx: &Context, proof: &Proof) -> Result<String> {
    let mut cases = proof.flows.iter().map(|run| junit_case(cx, run)).collect::<Result<Vec<_>>>()?;
    let mut add = |name: String, verdict: Verdict, evidence: String| {
        cases.push(junit::Case { name, file: "tapline".into(), took_ms: 0, outcome: junit_outcome(verdict), evidence });
    };
    for case in &proof.cases {
        add(format!("case {}", case.id), case.attempt.verdict.into(), in_words(cx, |out| case.render(out)));
    }
    for swept in &proof.sweeps {
        add(format!("sweep of {}", swept.name), swept.verdict, in_words(cx, |out| swept.render(out)));
    }
    let verdict = match proof.verdict {
        ProofVerdict::Proved => Verdict::Passed,
        ProofVerdict::Partly => Verdict::Failed,
        ProofVerdict::Failed | ProofVerdict::Inconclusive => Verdict::Inconclusive,
    };
    add(
        "the change ran".into(),
        verdict,
        format!("{}\n{}", summary(proof), in_words(cx, |out| render_lines(&proof.lines, out))),
    );
    Ok(junit::write(&cases))
}

fn as_lcov(proof: &Proof) -> String {
    let mut text = String::new();
    for file in &proof.lines.files {
        let _ = writeln!(text, "TN:\nSF:{}", inline(&file.path, usize::MAX));
        let mut lines = [&file.ran[..], &file.partly, &file.not_run].concat();
        lines.sort_unstable();
        let has_run = |line: &u32| file.not_run.binary_search(line).is_err();
        for line in &lines {
            let _ = writeln!(text, "DA:{line},{}", u8::from(has_run(line)));
        }
        // Its readers know a line that ran in part by a branch that was taken and one that was not.
        for line in &file.partly {
            let _ = writeln!(text, "BRDA:{line},0,0,1\nBRDA:{line},0,1,0");
        }
        let (found, parts) = (file.total(), file.partly.len());
        let hit = found - file.not_run.len();
        let _ = writeln!(text, "BRF:{}\nBRH:{parts}\nLF:{found}\nLH:{hit}\nend_of_record", parts * 2);
    }
    text
}

fn as_markdown(cx: &Context, proof: &Proof) -> String {
    let mut text = format!("{MARK}\n### tapline: {}\n\n{}\n", name_of(&proof.verdict), escaped(&summary(proof)));
    let measured = proof.lines.files.iter().map(|file| {
        let (ran, total) = (file.total() - file.not_run.len() - file.unproven(), file.total());
        format!(
            "| {} | {ran} of {total} | {} | {} |\n",
            escaped(&file.path),
            stretches(&file.partly),
            stretches(&file.not_run)
        )
    });
    let unmeasured = proof.lines.unmeasured.iter();
    let unmeasured = unmeasured.map(|file| format!("| {} | not measured: {} | | |\n", escaped(&file.path), file.why));
    let rows: Vec<_> = measured.chain(unmeasured).collect();
    if !rows.is_empty() {
        text += "\n| File | Changed lines that ran | Ran in part | Never ran |\n| --- | --- | --- | --- |\n";
        text.extend(rows.iter().take(MOST_ROWS).map(String::as_str));
    }
    if rows.len() > MOST_ROWS {
        let _ = writeln!(text, "\nAnd {} more.", rows.len() - MOST_ROWS);
    }
    let failures = in_words(cx, |out| render_runs(proof, out));
    // Nothing in an indented block can end it.
    for line in tapline_model::text::head(&failures, LONGEST_FAILURES).lines() {
        let _ = write!(text, "\n    {}", inline(line, usize::MAX));
    }
    text.trim_end().to_owned() + "\n"
}

fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in inline(text, 400).chars() {
        if r"\`*_[]<>|&~$@#".contains(character) {
            safe.push('\\');
        }
        safe.push(character);
    }
    safe
}
