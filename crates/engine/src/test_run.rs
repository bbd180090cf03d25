//! Running one test file under the project's own Playwright.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tapline_formats::document;
use tapline_model::{Code, Error, Result};
use tokio::sync::Semaphore;

use crate::program::run_logged;
use crate::scratch::Scratch;
use crate::{Identity, sha256};

const AT_ONCE: usize = 2;
const RUNNER: &str = "node_modules/@playwright/test/cli.js";

/// A test that may be run, and that is as its caller last saw it.
pub struct TestFile {
    pub path: PathBuf,
    pub text: String,
}

pub struct TestOutput {
    pub succeeded: bool,
    /// What Playwright's JSON reporter wrote, if it got that far.
    pub report: Value,
    /// The end of what it printed.
    pub printed: String,
}

impl TestFile {
    pub fn open(client: &Identity, path: &Path, hash: &str) -> Result<Self> {
        let path = client.files().runnable(path, &client.settings.allow_test_run_root)?;
        let bytes = document::read(&path)?;
        if !sha256(&bytes).eq_ignore_ascii_case(hash.trim()) {
            let error = Error::new(Code::Conflict, format!("{} does not have that hash", path.display()));
            return Err(error.hint("it has changed; read it, and give its SHA-256, or export it again"));
        }
        Ok(Self { path, text: String::from_utf8_lossy(&bytes).into_owned() })
    }

    pub async fn run(
        &self,
        client: &Identity,
        variables: BTreeMap<String, String>,
        limit: Duration,
    ) -> Result<TestOutput> {
        static RUNS: Semaphore = Semaphore::const_new(AT_ONCE);
        let busy = |_| {
            Error::new(Code::Conflict, format!("{AT_ONCE} tests are running already"))
                .hint("wait for one, or cancel it")
        };
        let _turn = RUNS.try_acquire().map_err(busy)?;
        let package = self.path.ancestors().find(|folder| folder.join(RUNNER).is_file()).ok_or_else(|| {
            Error::new(Code::NotFound, format!("no folder above {} has @playwright/test", self.path.display()))
                .hint("install it in the project: npm install --save-dev @playwright/test")
        })?;
        let is_configured = |folder: &&Path| {
            ["ts", "js", "mts", "mjs", "cts", "cjs"]
                .iter()
                .any(|kind| folder.join(format!("playwright.config.{kind}")).is_file())
        };
        let folder = self.path.ancestors().take_while(|folder| folder.starts_with(package)).find(is_configured);

        let scratch = Scratch::new()?;
        let [report, log, results] = ["report.json", "output.log", "results"].map(|name| scratch.path().join(name));
        let mut command = client.command("node");
        // Playwright takes a file's name as a regex.
        let only = format!("^{}$", regex::escape(&self.path.to_string_lossy()));
        command.arg(package.join(RUNNER)).args(["test", &only, "--reporter=json", "--output"]).arg(results);
        command.current_dir(folder.unwrap_or(package)).envs(variables);
        command.env("PLAYWRIGHT_JSON_OUTPUT_NAME", &report).env("FORCE_COLOR", "0");
        let late = |_| {
            Error::new(Code::Timeout, format!("the test was ended after {} ms", limit.as_millis()))
                .hint("if it only needs longer, raise timeout_ms")
        };
        let (succeeded, printed) =
            tokio::time::timeout(limit, run_logged(&mut command, &log)).await.map_err(late)??;
        Ok(TestOutput { succeeded, report: document::load(&report).unwrap_or_default(), printed })
    }
}
