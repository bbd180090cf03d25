//! Running an exported test.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_engine::{TestFile, TestOutput};
use tapline_model::text::{count, quote};
use tapline_model::{Error, Result, Unseen, UnseenKind, is_default};
use tapline_proof::Verdict;
use tapline_proof::playwright::{BASE_URL, declared};
use tapline_proof::step::{Outcome, Variables};

use crate::arguments::check_ms;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

const TIMEOUT_MS: u64 = 120_000;
const MOST_FAILURES: usize = 5;
const LINES_OF_EACH: usize = 20;

static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[A-Za-z]").expect("a valid regex"));

/// Run one test file under the project's own Playwright.
///
/// The file must be inside `--allow-test-run-root`. It gets only the variables that its `// Variables:` line names.
/// A long run goes on as a job, which `job_cancel` ends. At most two run at once.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TestRun {
    /// The test file.
    path: PathBuf,
    /// Its SHA-256, as `flow_export` gave it.
    hash: String,
    /// The value of `BASE_URL`.
    base_url: Option<String>,
    /// Values for its variables, beside the environment's.
    #[serde(default)]
    variables: BTreeMap<String, String>,
    /// End it after this long (120000).
    timeout_ms: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct TestResult {
    /// Inconclusive if no test ran, or one was skipped or passed only when it was tried again.
    verdict: Verdict,
    #[serde(default, skip_serializing_if = "is_default")]
    unseen: Vec<Unseen>,
    passed: u64,
    failed: u64,
    took_ms: u64,
    /// The first failures, or why nothing ran.
    #[serde(default, skip_serializing_if = "is_default")]
    errors: Vec<String>,
}

impl TestRun {
    fn environment(&self, cx: &Context, file: &TestFile) -> Result<BTreeMap<String, String>> {
        let names = declared(&file.text);
        if let Some(name) = self.variables.keys().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::invalid(format!("the test does not declare {}", quote(name, 60)))
                .hint("its // Variables: line names those it gets"));
        }
        let base_url =
            self.base_url.clone().or(cx.client.settings.base_url.clone()).map(|url| (BASE_URL.to_owned(), url));
        let given = base_url.into_iter().chain(self.variables.clone()).collect();
        let variables = Variables { given: &given, client: &cx.client, namespace: cx.namespace()? };
        let value = |name: &str| match variables.value(name) {
            Err(_) if name == BASE_URL => None,
            value => Some(value.map(|value| (name.to_owned(), value))),
        };
        names.into_iter().filter_map(value).collect()
    }
}

/// The errors of a report's tests that did not pass in the end.
fn failures(suite: &Value) -> Vec<String> {
    let each = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let failure = |spec: &Value| {
        let result = each(&spec["tests"])
            .iter()
            .flat_map(|test| each(&test["results"]))
            .rfind(|result| result["error"].is_object())?;
        let line =
            result["error"]["location"]["line"].as_u64().map(|line| format!(", at line {line}")).unwrap_or_default();
        Some(format!("{}{line}\n{}", spec["title"], result["error"]["message"].as_str()?))
    };
    let own = each(&suite["specs"]).into_iter().filter(|spec| spec["ok"] == false).filter_map(|spec| failure(&spec));
    own.chain(each(&suite["suites"]).iter().flat_map(failures)).collect()
}

impl Operation for TestRun {
    const SPEC: Spec =
        Spec::destroys("test_run", Group::Flows).example(r#"{"path":"tapline/renew.spec.js","hash":"9f86d081…"}"#);
    type Output = TestResult;

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)
    }

    async fn run(self, cx: &Context) -> Result<TestResult> {
        let (file, began) = (TestFile::open(&cx.client, &self.path, &self.hash)?, Instant::now());
        let limit = Duration::from_millis(self.timeout_ms.unwrap_or(TIMEOUT_MS));
        let TestOutput { succeeded, report, printed } =
            file.run(&cx.client, self.environment(cx, &file)?, limit).await?;
        let tally = |name: &str| report["stats"][name].as_u64().unwrap_or_default();
        let (passed, failed, mut errors) = (tally("expected"), tally("unexpected"), failures(&report));
        errors.extend(
            report["errors"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|error| Some(error["message"].as_str()?.to_owned())),
        );
        let mut unseen = Vec::new();
        for (name, fate) in [("skipped", "did not run to the end"), ("flaky", "failed before passing")] {
            if tally(name) > 0 {
                unseen
                    .push(Unseen::new(UnseenKind::Untested, format!("{} {fate}", count(tally(name) as usize, "test"))));
            }
        }
        if unseen.is_empty() && failed == 0 && (passed == 0 || !succeeded) {
            unseen.push(Unseen::new(UnseenKind::Untested, "Playwright did not report a whole run"));
        }
        let verdict = Verdict::of(failed > 0, &unseen);
        if verdict != Verdict::Passed && errors.is_empty() && tally("skipped") + tally("flaky") == 0 {
            errors.push(printed);
        }
        let plain = |error: &String| {
            let error = COLOUR.replace_all(error, "");
            error.lines().filter(|line| !line.trim().is_empty()).take(LINES_OF_EACH).collect::<Vec<_>>().join("\n")
        };
        let errors = errors.iter().take(MOST_FAILURES).map(plain).collect();
        Ok(TestResult { verdict, unseen, passed, failed, took_ms: began.elapsed().as_millis() as u64, errors })
    }
}

impl Output for TestResult {
    fn render(&self, out: &mut Text) {
        let ran = count((self.passed + self.failed) as usize, "test");
        let unseen: String = self.unseen.iter().map(|unseen| format!("; {unseen}")).collect();
        say!(out, "{}: {} of {ran} passed in {} ms{unseen}", self.verdict, self.passed, self.took_ms);
        for error in &self.errors {
            out.block(error);
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.verdict, &self.unseen)
    }
}
