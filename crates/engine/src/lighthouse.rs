//! Running the official Lighthouse against a browser that nothing has used.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tapline_browser::Launch;
use tapline_formats::document;
use tapline_model::{Code, Error, Result};
use tokio::sync::Mutex;

use crate::Identity;
use crate::program::run_logged;
use crate::scratch::Scratch;

const INSTALL: &str = "npm install --global lighthouse (on Node 20: lighthouse@12), or name it with --lighthouse";

pub struct Lighthouse(PathBuf);

pub struct Audit {
    pub report: Value,
    pub html: Vec<u8>,
}

impl Lighthouse {
    pub fn find(client: &Identity) -> Result<Self> {
        if client.find_program("node", None).is_none() {
            let error = Error::new(Code::NotFound, "Lighthouse needs Node, which is not on PATH");
            return Err(error.hint(format!("install Node 22 or later, then: {INSTALL}")));
        }
        let found = client.find_program("lighthouse", client.settings.lighthouse.as_deref());
        found.map(Self).ok_or_else(|| {
            Error::new(Code::NotFound, "Lighthouse was not found").hint(format!("install it: {INSTALL}"))
        })
    }

    /// `url` is http or https. `flags` are Lighthouse's own.
    pub async fn audit(&self, client: &Identity, url: &str, flags: &[String], limit: Duration) -> Result<Audit> {
        // Two at once would slow each other, and both scores would be wrong.
        static ALONE: Mutex<()> = Mutex::const_new(());
        let (_alone, scratch) = (ALONE.lock().await, Scratch::new()?);
        let [profile, log, html, json] =
            ["profile", "log", "run.report.html", "run.report.json"].map(|name| scratch.path().join(name));
        let (launch, _gate) = client.gated(Launch { headless: true, ..client.launch()? })?;
        let browser = launch.lend(&profile).await?;
        let mut command = client.command(&self.0);
        command.arg(url).args(flags).arg(format!("--port={}", browser.port)).current_dir(scratch.path());
        command.args(["--output=json", "--output=html", "--output-path=run", "--quiet", "--no-enable-error-reporting"]);
        let ran = tokio::time::timeout(limit, run_logged(&mut command, &log)).await;
        browser.close().await;
        let late = |_| {
            Error::new(Code::Timeout, format!("Lighthouse was ended after {} ms", limit.as_millis()))
                .hint("raise timeout_ms")
        };
        let (_, printed) = ran.map_err(late)??;
        let Some((report, html)) = document::load(&json).ok().zip(std::fs::read(html).ok()) else {
            let error = Error::new(Code::ScriptFailed, format!("Lighthouse wrote no report\n{}", printed.trim()));
            return Err(error.hint("Lighthouse 13 needs Node 22; 12 runs on Node 20"));
        };
        match report["runtimeError"]["message"].as_str() {
            Some(why) => Err(Error::new(Code::Unreachable, format!("Lighthouse could not audit the page\n{why}"))),
            None => Ok(Audit { report, html }),
        }
    }
}
