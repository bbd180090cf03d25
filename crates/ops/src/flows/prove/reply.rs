//! A proof in words.

use tapline_model::text::{count, inline};
use tapline_model::{Unseen, UnseenKind, name_of};
use tapline_proof::Verdict;
use tapline_proof::prove::{FileLines, Lines, Proof, ProofVerdict};
use tapline_proof::step::Outcome;

use super::Proved;
use crate::flows::verify::render_run;
use crate::operation::Output;
use crate::text::Text;

const MOST_FILES: usize = 20;
const MOST_STRETCHES: usize = 12;

/// `3-5, 9`
pub(super) fn stretches(lines: &[u32]) -> String {
    let in_words = |stretch: &[u32]| match stretch {
        [first, .., last] => format!("{first}-{last}"),
        only => only[0].to_string(),
    };
    listed(lines.chunk_by(|line, next| line + 1 == *next).map(in_words).collect(), MOST_STRETCHES)
}

pub(crate) fn listed(all: Vec<String>, most: usize) -> String {
    match all.len().saturating_sub(most) {
        0 => all.join(", "),
        more => format!("{} and {more} more", all[..most].join(", ")),
    }
}

/// What follows the verdict.
pub(super) fn summary(proof: &Proof) -> String {
    let numbers = [(proof.flows.len(), "flow"), (proof.cases.len(), "case"), (proof.sweeps.len(), "sweep")];
    let runs: Vec<_> =
        numbers.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
    let with = |verdict| proof.verdicts().filter(|other| *other == verdict).count();
    let runs = match (&runs[..], with(Verdict::Failed), with(Verdict::Inconclusive)) {
        ([], ..) => "no flow ran".to_owned(),
        (runs, 0, 0) => format!("{} passed", runs.join(" and ")),
        ([runs], 0, unjudged) => format!("{unjudged} of {runs} could not be judged"),
        ([runs], failed, _) => format!("{failed} of {runs} failed"),
        (runs, 0, unjudged) => format!("{} ran, and {unjudged} could not be judged", runs.join(" and ")),
        (runs, failed, _) => format!("{} ran, and {failed} failed", runs.join(" and ")),
    };
    let (lines, base) = (&proof.lines, &proof.base);
    match lines.total() {
        _ if proof.unchanged => format!("{runs}; nothing has changed since {base}"),
        0 if lines.unmeasured.is_empty() => format!("{runs}; no line that changed since {base} is code to run"),
        _ if lines.files.is_empty() => format!("{runs}; nothing that changed since {base} could be measured"),
        total => format!("{runs}; {} of {} ran, since {base}", lines.ran(), count(total, "changed line")),
    }
}

pub(crate) fn render_lines(lines: &Lines, out: &mut Text) {
    let mut open: Vec<_> = lines.files.iter().filter(|file| file.ran.len() < file.total()).collect();
    open.sort_by_key(|file| file.not_run.is_empty() && file.unproven() == 0);
    for FileLines { path, partly, not_run, uncalled, doubtful, mocks, .. } in open.iter().take(MOST_FILES) {
        let branches: Vec<_> =
            partly.iter().copied().filter(|line| !uncalled.contains(line) && !doubtful.contains(line)).collect();
        let kinds = [
            ("never ran", not_run),
            ("a function was never called on", uncalled),
            ("not seen to run", doubtful),
            ("ran in part", &branches),
        ];
        let present = kinds.iter().filter(|(_, lines)| !lines.is_empty());
        let said: Vec<_> = present.map(|(words, lines)| format!("{words} {}", stretches(lines))).collect();
        say!(out, "{}: {}", inline(path, 200), said.join("; "));
        for reach in mocks.iter().take(MOST_STRETCHES) {
            say!(out, "  to reach {}: {}", reach.line, out.call(&reach.call.tool, reach.call.args.clone()));
        }
    }
    if open.len() > MOST_FILES {
        say!(out, "and {} more, which the JSON has", count(open.len() - MOST_FILES, "file"));
    }
    if lines.needs_restart {
        out.line("a server ran changed code before the proof could watch it: restart the server, and prove again");
    }
    let mut unmeasured: Vec<_> = lines.unmeasured.iter().collect();
    unmeasured.sort_by_key(|file| (file.lines == 0, &file.why));
    for alike in unmeasured.chunk_by(|file, next| file.why == next.why) {
        let paths = listed(alike.iter().map(|file| inline(&file.path, 200)).collect(), 5);
        say!(out, "not measured: {paths} ({})", alike[0].why);
    }
}

/// Those that did not pass.
pub(super) fn render_runs(proof: &Proof, out: &mut Text) {
    for run in proof.flows.iter().filter(|run| run.verdict != Verdict::Passed || !run.problems.is_empty()) {
        render_run(run, out);
    }
    for case in proof.cases.iter().filter(|case| case.outcome().is_failure()) {
        case.render(out);
    }
    for swept in proof.sweeps.iter().filter(|swept| swept.verdict != Verdict::Passed) {
        swept.render(out);
    }
}

impl Output for Proved {
    fn render(&self, out: &mut Text) {
        let proof = &self.proof;
        if proof.skipped {
            return out.line("nothing was run: no code has changed since the base, or since the last proof");
        }
        let alarm = if proof.verdict == ProofVerdict::Proved { "" } else { "! " };
        say!(out, "{alarm}{}: {}", name_of(&proof.verdict), summary(proof));
        if !proof.unseen.is_empty() {
            say!(out, "! {}", Unseen::list(&proof.unseen));
        }
        if proof.unchanged && proof.verdict == ProofVerdict::Partly {
            out.line("to prove what is committed, give base the commit before it");
        }
        if let Some(shard) = self.shard {
            say!(out, "this is shard {shard}, and counts only its own flows' lines");
        }
        if proof.unaffected > 0 {
            say!(out, "left out as not affected: {}", proof.unaffected);
        }
        if let Some(why) = &proof.one_at_a_time {
            say!(out, "one at a time, since {why}");
        }
        render_runs(proof, out);
        // After a failure, lines are unrun because the flow stopped.
        if matches!(proof.verdict, ProofVerdict::Proved | ProofVerdict::Partly) {
            render_lines(&proof.lines, out);
        }
        for path in &self.reports {
            say!(out, "wrote {}", path.display());
        }
    }

    fn outcome(&self) -> Outcome {
        match self.proof.verdict {
            _ if self.proof.skipped => Outcome::passed(),
            ProofVerdict::Proved => Outcome::passed(),
            ProofVerdict::Failed => Outcome::failed_if(true),
            _ => Outcome::new(Verdict::Inconclusive, &[Unseen::new(UnseenKind::Untested, summary(&self.proof))]),
        }
    }
}
