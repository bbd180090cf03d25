//! Steps as a Playwright test. The same steps always give the same text.
//!
//! The test is at the top of the file. Below it are those of the functions in `js/` that it calls.

mod actions;
mod assertions;
mod locator;
mod routes;
mod script;
mod table;

use std::collections::BTreeSet;

use serde_json::Value;
use tapline_model::text::inline;
use tapline_rules::Rule;

use self::actions::{ACTIONS, action};
use self::script::{string, value};
pub use self::table::{Row, write_table};
use crate::Note;
use crate::flow::Flow;

/// The line that says which variables a test reads.
const DECLARATION: &str = "// Variables: ";
pub const BASE_URL: &str = "BASE_URL";

/// Each comes before those that it calls.
const FUNCTIONS: &[(&str, &str)] = &[
    ("=> values(", include_str!("../../js/values.mjs")),
    ("await send(", include_str!("../../js/send.mjs")),
    ("changes(first, answer", include_str!("../../js/changes.mjs")),
    ("watch(context", include_str!("../../js/watch.mjs")),
    ("await mock(", include_str!("../../js/mock.mjs")),
    ("fits(r", include_str!("../../js/fits.mjs")),
    ("await set(", include_str!("../../js/set.mjs")),
    ("await upload(", include_str!("../../js/upload.mjs")),
    ("=> shows(", include_str!("../../js/shows.mjs")),
    ("variable(\"", include_str!("../../js/variable.mjs")),
];

pub enum Step {
    /// An operation with all its arguments by name, and its variables still in them.
    Call {
        tool: String,
        args: Value,
    },
    Mock(Box<Rule>),
    /// No error with this text may have been logged.
    NoError(String),
    /// No request may have matched this filter.
    NoRequest(String),
    /// Something that a test cannot check, and why.
    Lost(String),
    Nothing,
}

pub struct Exported {
    pub text: String,
    pub warnings: Vec<Note>,
}

/// Each step comes with where it is from, for warnings.
pub fn write(flow: &Flow, steps: &[(String, Step)]) -> Exported {
    let is_framed = |(_, step): &(String, Step)| {
        let Step::Call { args, .. } = step else { return false };
        actions::target(args).ok().flatten().is_some_and(|target| target.steps().iter().any(locator::is_frame))
    };
    let mut body = Body { framed: steps.iter().any(is_framed), ..Body::default() };
    let mut is_partial = false;
    for (place, step) in steps {
        let mut lost = Vec::new();
        if let Err(why) = body.add(step, &mut lost) {
            body.lines.push(format!("// Not translated: {}", inline(&why, 300)));
            lost.push(why);
            is_partial |= matches!(step, Step::Call { tool, .. } if tool == "expect");
        }
        body.warnings.extend(lost.into_iter().map(|why| Note::new(place, why)));
    }
    // It can still fail, but it cannot pass.
    body.lines.extend(is_partial.then(|| r#"test.fixme(true, "An expectation was not translated.");"#.to_owned()));
    let lines = ["const app = watch(context);".to_owned()].into_iter().chain(body.lines);
    let text = file(flow.base_url.as_deref(), flow.variables(), &test(&flow.name, "context, page", lines));
    Exported { text, warnings: body.warnings }
}

#[derive(Default)]
struct Body {
    lines: Vec<String>,
    warnings: Vec<Note>,
    framed: bool,
    /// Where the answer to a dialog goes: before the action that opens it.
    before_action: usize,
}

impl Body {
    fn add(&mut self, step: &Step, lost: &mut Vec<String>) -> Result<(), String> {
        let line = match step {
            Step::Call { tool, args } => return self.call(tool, args),
            Step::Mock(rule) => routes::mock(rule, lost)?,
            Step::NoError(text) => format!("expect(app.errors.join(\"\\n\")).not.toContain({});", string(text)),
            Step::NoRequest(filter) => format!("expect({}).toEqual([]);", assertions::calls(filter, true)?),
            Step::Lost(why) => return Err(why.clone()),
            Step::Nothing => return Ok(()),
        };
        self.lines.push(line);
        Ok(())
    }

    fn call(&mut self, tool: &str, args: &Value) -> Result<(), String> {
        let tab = args["tab"].as_str().and_then(|tab| tab.parse::<tapline_model::TabId>().ok());
        self.lines.extend(tab.map(|tab| format!("page = await app.tab({});", tab.0)));
        match tool {
            "expect" | "wait" => self.lines.extend(assertions::assertions(tool, args, self.framed)?),
            "dialog" => {
                let mut answer = serde_json::json!({ "accept": args["accept"] != false });
                ["text", "standing"]
                    .iter()
                    .filter(|name| !args[name].is_null())
                    .for_each(|name| answer[name] = args[name].clone());
                let at = if args["standing"] == true { self.lines.len() } else { self.before_action };
                self.lines.insert(at, format!("app.answers.push({});", value(&answer)));
                self.before_action = at + 1;
            }
            "tab_close" => self.lines.push("await page.close();".into()),
            _ if ACTIONS.contains(&tool) => {
                self.before_action = self.lines.len();
                self.lines.extend(action(tool, args)?);
                let least = args["settle_ms"].as_u64().filter(|ms| *ms > 0).map(|ms| ms.to_string());
                self.lines.push(format!("await app.settled({});", least.unwrap_or_default()));
            }
            _ => return Err(format!("{tool} has no counterpart")),
        }
        Ok(())
    }
}

fn test(name: &str, fixtures: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("  {}\n", line.replace('\n', "\n  "))).collect();
    format!("test({}, async ({{ {fixtures} }}) => {{\n{lines}}});\n", string(name))
}

fn file(base_url: Option<&str>, mut variables: BTreeSet<String>, tests: &str) -> String {
    variables.insert(BASE_URL.into());
    let base = match base_url {
        Some(url) => format!("test.use({{ baseURL: process.env.{BASE_URL} ?? {} }});", string(url)),
        None => format!("if (process.env.{BASE_URL}) test.use({{ baseURL: process.env.{BASE_URL} }});"),
    };
    let variables = Vec::from_iter(variables).join(", ");
    let mut text = format!(
        "// Exported by tapline.\n{DECLARATION}{variables}\nimport {{ expect, test }} from \"@playwright/test\";\n\n{base}\n\n{tests}"
    );
    for (call, source) in FUNCTIONS {
        if text.contains(call) {
            let own = source.lines().filter(|line| !line.starts_with("import ") && !line.starts_with("/** @import "));
            text += &own.fold("\n".to_owned(), |all, line| all + line.trim_start_matches("export ") + "\n");
        }
    }
    text
}

/// The variables that a test's first lines declare.
pub fn declared(test: &str) -> Vec<&str> {
    let line = test.lines().take(10).find_map(|line| line.trim_start_matches('\u{feff}').strip_prefix(DECLARATION));
    line.into_iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty()).collect()
}
