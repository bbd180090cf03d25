//! A proof: the project's flows and cases, run and held against its git change.

mod affected;
mod app;
mod change;
mod kind;
mod lines;
mod mocks;

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Counted, Coverage, fingerprint};
use tapline_model::{CaseId, Code, Error, Event, Filter, Result, Seq, Unseen, UnseenKind, is_default};

use self::affected::{Index, Ran};
pub use self::change::{Change, ChangedFile};
pub use self::lines::{FileLines, Lines, Unmeasured};
use crate::case::{Attempted, Case, Verification};
use crate::flow::spread::{Shard, share};
use crate::flow::{Flow, FlowRun, Options, Script, load, verify};
use crate::sweep::{Sweep, Swept};
use crate::{Operations, Verdict};

const FLOWS: &str = "tapline";
const LAST_CHANGE: &str = "proved";

pub struct Proving {
    /// The flows, if they are not in the project's own folder for them.
    pub path: Option<PathBuf>,
    pub base: Option<String>,
    pub options: Options,
    pub live: bool,
    pub min_coverage: Option<f64>,
    pub sweep: bool,
    pub affected: bool,
    pub if_changed: bool,
    pub jobs: Option<usize>,
    pub shard: Option<Shard>,
    pub wait: Option<Duration>,
    /// The files that its reports will go to, which are no part of the change.
    pub reports: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProofVerdict {
    Proved,
    /// All passed, but changed lines never ran, or nothing could be measured.
    Partly,
    Failed,
    #[default]
    Inconclusive,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub verdict: ProofVerdict,
    /// What the change is counted from.
    pub base: String,
    /// Nothing has changed since then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchanged: bool,
    /// For `if_changed`: nothing was run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: bool,
    #[serde(flatten)]
    pub lines: Lines,
    pub flows: Vec<FlowRun>,
    pub cases: Vec<Attempted>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sweeps: Vec<Swept>,
    /// How many flows and cases `affected` left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unaffected: usize,
    /// What could not be observed, apart from what each run says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unseen: Vec<Unseen>,
    /// Why they ran one at a time in spite of `jobs`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_at_a_time: Option<String>,
    #[serde(skip)]
    pub changed: Vec<ChangedFile>,
}

/// A flow or a case.
struct Check {
    /// What the index knows it by.
    key: String,
    flow: Flow,
    source: Source,
}

enum Source {
    File(PathBuf),
    Case(CaseId),
}

impl Proving {
    pub async fn run(self, operations: &dyn Operations) -> Result<Proof> {
        let (client, namespace) = (operations.client(), operations.namespace());
        let change = Change::read(client, self.base.as_deref(), &self.reports).await?;
        let mut proof = Proof { base: change.base.clone(), unchanged: change.is_empty, ..Proof::default() };
        let mut checks = self.checks(operations).await?;
        if self.if_changed {
            let keys: Vec<_> = checks.iter().map(|check| &check.key).collect();
            let state = change.digest().map(|digest| json!([digest, keys]));
            if state.is_none() || state == namespace.memos.recall(LAST_CHANGE) {
                return Ok(Proof { skipped: true, ..proof });
            }
            namespace.memos.keep(LAST_CHANGE, &state);
        }
        let mut index: Index = namespace.memos.recall(affected::MEMO).unwrap_or_default();
        index.0.retain(|key, _| checks.iter().any(|check| check.key == *key));
        // Shards must agree on who has which flow, whatever each remembers.
        checks = share(self.shard, checks);
        if self.affected {
            proof.unaffected = checks.extract_if(.., |check| !index.affects(&check.key, &change.files)).count();
        }
        if let Some(patience) = self.wait {
            let given = self.options.base_url.as_ref().or(client.settings.base_url.as_ref());
            let urls = checks.iter().filter_map(|check| given.or(check.flow.base_url.as_ref()));
            let urls: Vec<_> =
                urls.filter_map(|url| tapline_model::address_bar::resolve(url, None).ok()).map(String::from).collect();
            app::wait_for(namespace, &urls, patience).await?;
        }

        let began = namespace.timeline.head();
        let coverage = Coverage::of_all(namespace, &change.paths(), change.checked_lines()).await;
        let mut counted = coverage.take();
        let passed = self.run_checks(operations, &checks, &coverage, &mut proof).await?;
        for (check, (has_passed, own)) in checks.iter().zip(&passed) {
            match has_passed {
                true => index.0.insert(check.key.clone(), Ran::of(own)),
                false => index.0.remove(&check.key),
            };
            counted.merge(own);
        }
        namespace.memos.keep(affected::MEMO, &index);
        if self.sweep {
            let touches = |check: &&Check| index.0.contains_key(&check.key) && index.affects(&check.key, &change.files);
            for check in checks.iter().filter(touches) {
                proof.sweeps.extend(self.sweep(operations, check, &coverage).await?);
            }
            counted.merge(&coverage.take());
        }
        let mut lines = Lines::of(&change.files, &counted);
        if lines.needs_restart {
            coverage.check_from_start();
        }
        name_mocks(operations, &change, &counted, began, &mut lines).await?;

        if Change::read(client, self.base.as_deref(), &self.reports).await?.digest() != change.digest() {
            proof
                .unseen
                .push(Unseen::new(UnseenKind::StaleCode, "stale-code: the code was edited while the flows ran"));
        }
        (proof.lines, proof.changed) = (lines, change.files);
        proof.verdict = proof.judge(self.min_coverage);
        Ok(proof)
    }

    /// The flows come first.
    async fn checks(&self, operations: &dyn Operations) -> Result<Vec<Check>> {
        let client = operations.client();
        let flows = match load::all(&client.files(), self.path.as_deref().unwrap_or(&client.project.join(FLOWS))) {
            Err(error) if error.code == Code::NotFound && self.path.is_none() => Vec::new(),
            folder => folder?.flows,
        };
        let cases = operations.namespace().cases.list::<Case>().await?;
        let flows = flows.into_iter().map(|(flow, path)| (flow, Source::File(path)));
        let all = flows.chain(cases.into_iter().map(|(id, case)| (case.flow(), Source::Case(id))));
        let checks: Vec<_> =
            all.map(|(flow, source)| Check { key: fingerprint(&json!(flow).to_string()), flow, source }).collect();
        if checks.is_empty() {
            let error =
                Error::new(Code::NotFound, format!("there are no flows in {FLOWS}/, and no cases, to prove it with"));
            let path = Path::new(FLOWS).join("NAME.yaml");
            return Err(error.next(
                "use the app, check it with expect, and save that",
                "flow_save",
                json!({ "path": path }),
            ));
        }
        Ok(checks)
    }

    fn script<'a>(
        &self,
        operations: &'a dyn Operations,
        check: &Check,
        path: &Path,
        coverage: &Coverage,
    ) -> Result<Script<'a>> {
        let mut flow = check.flow.clone();
        if self.live {
            flow.traffic.clear();
        }
        Script::new(operations, flow, Some(path), Options { coverage: Some(coverage.clone()), ..self.options.clone() })
    }

    /// For each: whether it passed, and what it ran.
    async fn run_checks(
        &self,
        operations: &dyn Operations,
        checks: &[Check],
        coverage: &Coverage,
        proof: &mut Proof,
    ) -> Result<Vec<(bool, Counted)>> {
        let own: Vec<_> = checks.iter().map(|_| coverage.fresh()).collect();
        let (mut scripts, mut cases) = (Vec::new(), Vec::new());
        for (check, coverage) in checks.iter().zip(&own) {
            match &check.source {
                Source::File(path) => scripts.push((self.script(operations, check, path, coverage)?, path.clone())),
                Source::Case(id) => {
                    cases.push((*id, Options { coverage: Some(coverage.clone()), ..self.options.clone() }))
                }
            }
        }
        let verified = verify(&scripts, self.jobs).await?;
        (proof.flows, proof.one_at_a_time) = (verified.flows, verified.one_at_a_time);
        for (id, options) in cases {
            proof.cases.push(Verification { options, ..Verification::default() }.run(operations, id).await?);
        }
        Ok(proof.verdicts().zip(&own).map(|(verdict, own)| (verdict == Verdict::Passed, own.take())).collect())
    }

    /// `None` for a case, and for a flow that makes no call.
    async fn sweep(&self, operations: &dyn Operations, check: &Check, coverage: &Coverage) -> Result<Option<Swept>> {
        let Source::File(path) = &check.source else { return Ok(None) };
        let sweep =
            Sweep { request: Filter::default(), faults: Vec::new(), live_writes: false, jobs: self.jobs, shard: None };
        let swept = sweep.run(&self.script(operations, check, path, coverage)?).await?;
        Ok((!swept.calls.is_empty() || swept.stop.is_some()).then_some(swept))
    }
}

async fn name_mocks(
    operations: &dyn Operations,
    change: &Change,
    counted: &Counted,
    began: Seq,
    lines: &mut Lines,
) -> Result<()> {
    if lines.files.iter().all(|file| file.ran.len() == file.total()) {
        return Ok(());
    }
    let timeline = &operations.namespace().timeline;
    let span = tapline_engine::Span { after: began, until: None, tabs: Some(counted.tabs.clone()) };
    let is_call =
        |event: &Event| event.exchange().is_some_and(|call| !call.resource.is_asset() && call.initiator.is_some());
    let events = timeline.read(span.query(tapline_model::Kind::Request, is_call)).await?.events;
    let calls: Vec<_> = events.iter().filter_map(Event::exchange).collect();
    for file in &mut lines.files {
        let Some(changed) = change.files.iter().find(|changed| changed.path == file.path) else { continue };
        let mut unrun = [&file.not_run[..], &file.partly].concat();
        unrun.sort_unstable();
        file.mocks = mocks::reaching(&changed.text, &unrun, &mocks::made_in(&file.path, &calls));
    }
    Ok(())
}

impl Proof {
    /// Of its flows, then its cases, then its sweeps.
    pub fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        let cases = self.cases.iter().map(|case| case.attempt.verdict.into());
        self.flows.iter().map(|run| run.verdict).chain(cases).chain(self.sweeps.iter().map(|swept| swept.verdict))
    }

    fn judge(&self, min_coverage: Option<f64>) -> ProofVerdict {
        let is_enough = !self.unchanged && self.lines.reaches(min_coverage.unwrap_or(100.0));
        match self.verdicts().max() {
            _ if !self.unseen.is_empty() => ProofVerdict::Inconclusive,
            Some(Verdict::Failed) => ProofVerdict::Failed,
            Some(Verdict::Inconclusive) => ProofVerdict::Inconclusive,
            _ if is_enough => ProofVerdict::Proved,
            _ => ProofVerdict::Partly,
        }
    }
}
