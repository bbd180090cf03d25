//! Running the project's flows and cases against its git change.

mod reply;
mod reports;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::{Result, is_default};
use tapline_proof::flow::Options;
use tapline_proof::flow::spread::{MOST_JOBS, Shard};
use tapline_proof::prove::{Proof, Proving};

pub(super) use self::reply::{listed, render_lines};
use self::reports::Report;
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::Operation;
use crate::{Group, Spec};

/// Run the project's flows and cases against its git change, and say which changed lines ran: proved, partly, failed or inconclusive.
///
/// Lines are counted in the page, and in Node and Python under `tapline exec`. On the command line, `--start COMMAND` runs
/// the app for the length of the proof.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Prove {
    /// A flow file, or a folder (the project's `tapline`).
    path: Option<PathBuf>,
    /// The branch or commit that the change starts from (the main branch).
    base: Option<String>,
    /// Where the app is; by default the setting, or else each flow's own.
    base_url: Option<String>,
    /// Values for `${NAME}`, beside the environment's.
    #[serde(default)]
    variables: BTreeMap<String, String>,
    /// The percentage of changed lines that must run for it to be proved (100).
    min_coverage: Option<f64>,
    /// Also run the fault sweep of the flows that touch the change.
    #[serde(default)]
    sweep: bool,
    /// Only the flows that last ran a changed file, are new, or did not pass.
    #[serde(default)]
    affected: bool,
    /// Run nothing if no code has changed, or the code and the flows are as they were at the last such call.
    #[serde(default)]
    if_changed: bool,
    /// Ignore the traffic that a flow carries.
    #[serde(default)]
    live: bool,
    /// A shell command that puts the app's data back, run before each flow. Only on the command line.
    reset: Option<String>,
    /// Wait this long for an app on this machine to listen.
    wait_seconds: Option<u32>,
    /// Write the results here as JUnit XML. It replaces only a JUnit file.
    junit: Option<PathBuf>,
    /// Write the changed lines' coverage here as LCOV. It replaces only an LCOV file.
    lcov: Option<PathBuf>,
    /// Write a summary for a pull request here. It replaces only an earlier one.
    markdown: Option<PathBuf>,
    /// How many flows run at once; by default one for each `flow_endpoint`.
    jobs: Option<usize>,
    /// Only this part of the flows and cases, such as `2/4`.
    shard: Option<Shard>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Proved {
    #[serde(flatten)]
    proof: Proof,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shard: Option<Shard>,
    #[serde(default, skip_serializing_if = "is_default")]
    reports: Vec<PathBuf>,
}

impl Operation for Prove {
    const SPEC: Spec = Spec::acts("prove", Group::Flows)
        .needed_for("coverage diff change done finished pull request untested")
        .example(r#"{"base":"main"}"#);
    type Output = Proved;

    fn check(&self, cx: &Context) -> Result<()> {
        cx.check_command("reset", self.reset.as_ref())?;
        check_range("min_coverage", self.min_coverage, 0.0, 100.0)?;
        check_range("wait_seconds", self.wait_seconds, 0, 3600)?;
        check_range("jobs", self.jobs, 1, MOST_JOBS)
    }

    async fn run(self, cx: &Context) -> Result<Proved> {
        let asked = [(Report::Junit, self.junit), (Report::Lcov, self.lcov), (Report::Markdown, self.markdown)];
        let files = cx.client.files();
        let asked: Vec<_> =
            asked.into_iter().filter_map(|(report, path)| Some((report, files.resolved(&path?)))).collect();
        for (report, path) in &asked {
            report.check(cx, path)?;
        }
        let Self {
            path,
            base,
            base_url,
            variables,
            min_coverage,
            sweep,
            affected,
            if_changed,
            live,
            reset,
            jobs,
            shard,
            ..
        } = self;
        let proving = Proving {
            options: Options { base_url, variables, reset, ..Options::default() },
            wait: self.wait_seconds.map(|seconds| Duration::from_secs(seconds.into())),
            reports: asked.iter().map(|(_, path)| path.clone()).collect(),
            path,
            base,
            live,
            min_coverage,
            sweep,
            affected,
            if_changed,
            jobs,
            shard,
        };
        let proof = cx.without_news(proving.run(&cx.steps()?)).await?;
        let mut reports = Vec::new();
        for (report, path) in asked.iter().filter(|_| !proof.skipped) {
            reports.push(report.write(cx, path, &crate::pipeline::masked(cx, &proof)?)?);
        }
        let proved = Proved { proof, shard, reports };
        if !proved.proof.skipped {
            super::results::keep(
                cx,
                Self::SPEC.name,
                tapline_model::name_of(&proved.proof.verdict),
                &proved,
                &proved.proof.changed,
            )?;
        }
        Ok(proved)
    }
}
