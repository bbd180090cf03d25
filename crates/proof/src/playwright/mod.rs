//! Steps as a Playwright test. The same steps always give the same text.
//!
//! The test is at the top of the file. Below it are those of the functions in `js/` that it calls. A test that lacks
//! any step that acts or checks can still fail, but it cannot pass.

mod actions;
mod assertions;
mod case;
mod locator;
mod routes;
mod rows;
mod script;
mod table;

use std::collections::BTreeSet;

use serde_json::json;
use tapline_formats::Note;
use tapline_model::text::inline;
use tapline_model::{Answer, Result};

pub use self::case::export_case;
pub use self::rows::export_table;
use self::script::{string, value};
use crate::Operations;
use crate::flow::Flow;
use crate::step::{Meaning, Parsed};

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
    ("await restore(", include_str!("../../js/restore.mjs")),
    ("=> sighting(", include_str!("../../js/sighting.mjs")),
    ("=> isSeen(", include_str!("../../js/seen.mjs")),
    ("variable(\"", include_str!("../../js/variable.mjs")),
];

pub struct Exported {
    pub text: String,
    pub warnings: Vec<Note>,
}

/// Lines of code, or why there are none.
type Translation = Result<Vec<String>, String>;

pub fn export_flow(operations: &dyn Operations, flow: &Flow) -> Result<Exported> {
    let mut body = Body::default();
    for rule in flow.traffic.iter().rev() {
        body.add_mock("traffic", rule);
    }
    for index in 0..flow.steps.len() {
        body.add_step(operations, flow, index)?;
    }
    Ok(body.finish(flow))
}

#[derive(Default)]
struct Body {
    lines: Vec<String>,
    warnings: Vec<Note>,
    /// Those beside the flow's own.
    variables: BTreeSet<String>,
    is_partial: bool,
    /// Where the answer to a dialog goes: before the action that opens it.
    before_action: usize,
}

impl Body {
    /// It is checked as a run would check it, but keeps its variables.
    fn add_step(&mut self, operations: &dyn Operations, flow: &Flow, index: usize) -> Result<()> {
        let (step, place) = (&flow.steps[index], flow.place(index));
        operations.check(&step.filled(|_| Ok("1".into()))?).map_err(|error| error.within(&place))?;
        let Ok(Parsed { meaning, tab, settle_ms, .. }) = operations.parse(step) else {
            self.add(&place, Err(format!("only the texts of {} can be variables", step.operation)));
            return Ok(());
        };
        self.lines.extend(tab.map(|tab| format!("page = await app.tab({});", tab.0)));
        match &meaning {
            Meaning::Open { url, new_tab, isolated } => {
                self.add_action(&place, actions::open(url.as_deref(), *new_tab, *isolated), settle_ms);
            }
            Meaning::Input(action) => {
                let translation =
                    actions::action(action).unwrap_or(Err(format!("{} has no counterpart", step.operation)));
                self.add_action(&place, translation, settle_ms);
            }
            Meaning::Dialog { answer, standing } => self.add_dialog(answer.as_ref(), *standing),
            Meaning::CloseTab => self.lines.push("await page.close();".into()),
            Meaning::Mock(rule) => self.add_mock(&place, rule),
            Meaning::Expect(expect) => self.add(&place, assertions::expect(expect)),
            Meaning::Wait(wait) => self.add(&place, assertions::wait(wait)),
            Meaning::Reads => {
                self.warnings.push(Note::new(&place, format!("{} only reads, and is left out", step.operation)))
            }
            Meaning::Setting(_) | Meaning::Other => {
                self.add(&place, Err(format!("{} has no counterpart", step.operation)))
            }
        }
        Ok(())
    }

    fn add(&mut self, place: &str, translation: Translation) {
        match translation {
            Ok(lines) => self.lines.extend(lines),
            Err(why) => {
                self.lines.push(format!("// Not translated: {}", inline(&why, 300)));
                self.warnings.push(Note::new(place, why));
                self.is_partial = true;
            }
        }
    }

    fn add_action(&mut self, place: &str, translation: Translation, settle_ms: Option<u64>) {
        let least = settle_ms.filter(|ms| *ms > 0).map(|ms| ms.to_string()).unwrap_or_default();
        self.before_action = self.lines.len();
        self.add(place, translation.map(|lines| [lines, vec![format!("await app.settled({least});")]].concat()));
    }

    fn add_mock(&mut self, place: &str, rule: &tapline_rules::Rule) {
        let mut approximated = Vec::new();
        self.add(place, routes::mock(rule, &mut approximated).map(|line| vec![line]));
        self.warnings.extend(approximated.into_iter().map(|why| Note::new(place, why)));
    }

    fn add_dialog(&mut self, answer: Option<&Answer>, standing: Option<bool>) {
        if standing == Some(false) {
            self.lines.push("app.answers.length = 0;".into());
        }
        let Some(answer) = answer else { return };
        let mut answer = json!(answer);
        let mut at = self.before_action;
        if standing == Some(true) {
            answer["standing"] = true.into();
            at = self.lines.len();
        }
        self.lines.insert(at, format!("app.answers.push({});", value(&answer)));
        self.before_action = at + 1;
    }

    fn finish(mut self, flow: &Flow) -> Exported {
        self.lines.insert(0, "const app = watch(context);".into());
        if self.is_partial {
            self.lines.push(r#"test.fixme(true, "A step was not translated.");"#.into());
            self.warnings
                .push(Note::new("the test", "it ends in test.fixme, and cannot pass until what it lacks is written"));
        }
        self.variables.extend(flow.variables());
        let text = file(flow.base_url.as_deref(), self.variables, &test(&flow.name, "context, page", self.lines));
        Exported { text, warnings: self.warnings }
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
    for (call, source) in FUNCTIONS.iter().chain(&tapline_page::JUDGING_FUNCTIONS) {
        if text.contains(call) {
            text.push('\n');
            let is_import = |line: &str| line.starts_with("import ") || line.starts_with("/** @import ");
            for line in source
                .lines()
                .skip_while(|line| line.starts_with("//") || line.is_empty())
                .filter(|line| !is_import(line))
            {
                text += line.trim_start_matches("export ");
                text.push('\n');
            }
        }
    }
    text
}

/// The variables that a test's first lines declare.
pub fn declared(test: &str) -> Vec<&str> {
    let line = test.lines().take(10).find_map(|line| line.trim_start_matches('\u{feff}').strip_prefix(DECLARATION));
    line.into_iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty()).collect()
}
