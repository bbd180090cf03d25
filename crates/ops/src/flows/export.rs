//! A flow, a case or a replay table as a Playwright test.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_engine::sha256;
use tapline_formats::Note;
use tapline_formats::flow::Flow;
use tapline_formats::playwright::{self, Exported, Step};
use tapline_model::{CaseId, Code, Error, Result, is_default};
use tapline_rules::Rule;

use super::{export_table, load};
use crate::browser::address;
use crate::cases::Case;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::replay::ReplayRow;
use crate::rules::Mock;
use crate::session::steps;
use crate::text::Text;
use crate::{Effect, Group, Spec, arguments};

/// Write a flow, a case or a replay table as a Playwright test, or print it.
///
/// The test reads `BASE_URL` and each secret from the environment. What cannot be translated is a warning.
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

/// Checks each step as a run would, but leaves its variables in it.
fn steps_of(cx: &Context, flow: &Flow) -> Result<Vec<(String, Step)>> {
    let mut checking = cx.inner();
    (checking.readonly, checking.in_flow) = (false, true);
    checking.variables = std::sync::Arc::new(flow.variables().into_iter().map(|name| (name, "1".to_owned())).collect());
    let translate = |step: &Value| {
        steps::prepare(&checking, step)?;
        let (definition, args) = steps::read(step)?;
        let tool = definition.spec.name;
        let Ok(mut args) = arguments::coerce(tool, definition.arguments(), args) else {
            return Ok(Step::Lost(format!("only the texts of {tool} can be variables")));
        };
        if let Some(key) = args.get_mut("key").filter(|_| tool == "press") {
            *key = tapline_page::spell_chord(key.as_str().unwrap_or_default()).map_or(key.take(), Value::from);
        }
        Ok(match tool {
            "mock" => Step::Mock(arguments::parse::<Mock>(args)?.rule()?.into()),
            "rule_add" => Step::Mock(Rule::read(&args["rule"])?.into()),
            _ => Step::Call { tool: tool.to_owned(), args: args.into() },
        })
    };
    let recorded = flow.traffic.iter().rev().map(|rule| Ok(("traffic".to_owned(), Step::Mock(rule.clone().into()))));
    let own = flow.steps.iter().enumerate().map(|(index, step)| {
        translate(step).map(|step| (flow.place(index), step)).map_err(|error: Error| error.within(flow.place(index)))
    });
    recorded.chain(own).collect()
}

impl FlowExport {
    async fn translate(&self, cx: &Context) -> Result<Exported> {
        let base_url = self.base_url.as_deref().map(|url| address::resolve(url, None).map(String::from)).transpose()?;
        let (mut flow, absence) = match (&self.path, self.case, &self.table[..]) {
            (None, None, [_, ..]) => return export_table::export(cx.namespace()?, &self.table, base_url).await,
            (Some(path), None, []) => (load(cx, path)?.0, None),
            (None, Some(id), []) => {
                let case: Case = cx.namespace()?.cases.get(id).await?;
                (case.flow(), Some((id.to_string(), case.absence())))
            }
            _ => return Err(Error::invalid("flow_export needs one of path, case and table")),
        };
        (flow.base_url, flow.name) = (base_url.or(flow.base_url), self.name.clone().unwrap_or(flow.name));
        let steps = steps_of(cx, &flow)
            .map_err(|error| self.path.iter().fold(error, |error, path| error.within(path.display())))?;
        Ok(playwright::write(&flow, &steps.into_iter().chain(absence).collect::<Vec<_>>()))
    }
}

impl Operation for FlowExport {
    const SPEC: Spec = Spec::destroys("flow_export", Group::Flows)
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
