//! A flow, a case or a replay table as a Playwright test.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::sha256;
use tapline_formats::Note;
use tapline_model::{CaseId, Code, Error, Result, address_bar, is_default};
use tapline_proof::case::Case;
use tapline_proof::flow::{Flow, load};
use tapline_proof::playwright::{self, Exported};
use tapline_proof::replay::ReplayRow;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// Write a flow, a case or a replay table as a Playwright test, or print it.
///
/// The test reads `BASE_URL` and each secret from the environment. What cannot be translated is a warning, and
/// keeps the test from passing.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FlowExport {
    /// A flow file.
    path: Option<PathBuf>,
    /// Or a case, such as `k1`.
    case: Option<CaseId>,
    /// Or rows, as `compare` takes them.
    #[serde(default)]
    table: Vec<ReplayRow>,
    /// What to call the test; by default as the flow or the case is called.
    name: Option<String>,
    /// The base URL for when `BASE_URL` is not set; by default the recorded one.
    base_url: Option<String>,
    /// The file to write, such as tests/renew.spec.js.
    output: Option<PathBuf>,
    /// To replace that file: its current SHA-256, as the last export gave it.
    hash: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ExportedTest {
    /// The test, if it was not written to a file.
    #[serde(default, skip_serializing_if = "is_default")]
    test: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    path: Option<PathBuf>,
    /// Its SHA-256.
    hash: String,
    /// What it reads from the environment.
    variables: Vec<String>,
    warnings: Vec<Note>,
}

impl FlowExport {
    async fn translate(&self, cx: &Context) -> Result<Exported> {
        let base_url =
            self.base_url.as_deref().map(|url| address_bar::resolve(url, None).map(String::from)).transpose()?;
        let steps = cx.steps()?.never_run();
        let as_asked = |flow: Flow| Flow {
            base_url: base_url.clone().or(flow.base_url),
            name: self.name.clone().unwrap_or(flow.name),
            ..flow
        };
        match (&self.path, self.case, &self.table[..]) {
            (None, None, [_, ..]) => playwright::export_table(cx.namespace()?, &self.table, base_url).await,
            (Some(path), None, []) => {
                let flow = as_asked(load::one(&cx.client.files(), path)?.0);
                playwright::export_flow(&steps, &flow).map_err(|error| error.within(path.display()))
            }
            (None, Some(id), []) => {
                let case: Case = cx.namespace()?.cases.get(id).await?;
                playwright::export_case(&steps, &case, &as_asked(case.flow()))
            }
            _ => Err(Error::invalid("flow_export needs one of path, case and table")),
        }
    }
}

impl Operation for FlowExport {
    const SPEC: Spec = Spec::destroys("flow_export", Group::Flows)
        .in_flows()
        .example(r#"{"path":"tapline/renew.yaml","output":"tapline/renew.spec.js"}"#);
    type Output = ExportedTest;

    fn effect(&self) -> Effect {
        crate::transfer::effect(self.output.is_some(), self.hash.is_some())
    }

    async fn run(self, cx: &Context) -> Result<ExportedTest> {
        let Exported { text, warnings } = self.translate(cx).await?;
        let (hash, variables) =
            (sha256(text.as_bytes()), playwright::declared(&text).into_iter().map(String::from).collect());
        let Some(output) = &self.output else {
            cx.allow_long_if(true);
            return Ok(ExportedTest { test: Some(text), path: None, hash, variables, warnings });
        };
        let is_current =
            |old: &[u8]| self.hash.as_ref().is_some_and(|given| given.trim().eq_ignore_ascii_case(&sha256(old)));
        let path = cx.client.files().write_whole(output, text.as_bytes(), is_current).map_err(|error| {
            match (error.code, &self.hash) {
                (Code::Exists, None) => error.hint("to replace it, give its current SHA-256 as hash"),
                (Code::Exists, Some(_)) => {
                    Error::new(Code::Conflict, format!("{} does not have that hash", output.display()))
                        .hint("it has changed; read it before you replace it")
                }
                _ => error,
            }
        })?;
        Ok(ExportedTest { test: None, path: Some(path), hash, variables, warnings })
    }
}

impl Output for ExportedTest {
    fn render(&self, out: &mut Text) {
        self.test.iter().for_each(|test| out.line(test.trim_end()));
        if let Some(path) = &self.path {
            say!(out, "wrote {}, which reads {}", path.display(), self.variables.join(", "));
            say!(
                out,
                "run it with Playwright, or: {}",
                out.call("test_run", json!({ "path": path, "hash": self.hash }))
            );
        }
        // What is printed stays a program.
        let lead = if self.test.is_some() { "//" } else { "!" };
        let lines = crate::transfer::notes::Notes::of(self.warnings.clone()).lines();
        lines.iter().for_each(|warning| say!(out, "{lead} warning: {warning}"));
    }
}
