//! A flow that has been checked from end to end, and can be run any number of times.

use std::collections::BTreeMap;
use std::path::Path;

use tapline_engine::{Author, Coverage};
use tapline_model::text::inline;
use tapline_model::{Error, Result, address_bar};

use super::Flow;
use crate::Operations;
use crate::step::{Meaning, Parsed, Step, Variables};

/// How the caller wants it run.
#[derive(Clone, Default)]
pub struct Options {
    /// It goes before the setting, and that before the flow's own.
    pub base_url: Option<String>,
    pub variables: BTreeMap<String, String>,
    /// Its recorded pages may stand in for an app that cannot be reached.
    pub offline: bool,
    /// A command line to run before each run.
    pub reset: Option<String>,
    /// Where the code that its runs reach is counted.
    pub coverage: Option<Coverage>,
}

pub struct Script<'a> {
    pub flow: Flow,
    pub base_url: Option<String>,
    pub(crate) operations: &'a dyn Operations,
    pub(crate) options: Options,
    /// With their variables filled in.
    pub(crate) steps: Vec<(Step, Parsed)>,
}

impl<'a> Script<'a> {
    /// `file` is where the flow was read from.
    pub fn new(operations: &'a dyn Operations, flow: Flow, file: Option<&Path>, options: Options) -> Result<Self> {
        let mut script = Self { flow, base_url: None, operations, options, steps: Vec::new() };
        match (script.check(file.and_then(Path::parent)), file) {
            (Ok(()), _) => Ok(script),
            (Err(error), Some(file)) => Err(error.within(file.display())),
            (Err(error), None) => Err(error),
        }
    }

    pub fn is_action(&self, index: usize) -> bool {
        self.steps[index].1.is_action
    }

    pub fn next_action(&self, index: usize) -> Option<usize> {
        (index + 1..self.steps.len()).find(|next| self.is_action(*next))
    }

    fn check(&mut self, folder: Option<&Path>) -> Result<()> {
        let client = self.operations.client();
        let given =
            self.options.base_url.as_ref().or(client.settings.base_url.as_ref()).or(self.flow.base_url.as_ref());
        if let Some(url) = given {
            self.base_url = Some(address_bar::resolve(url, None).map_err(|error| error.within("base_url"))?.into());
        }
        let author = Author::of(client);
        for (name, rules) in [("traffic", &mut self.flow.traffic), ("pages", &mut self.flow.pages)] {
            for (index, rule) in rules.iter_mut().enumerate() {
                let admitted = author.admit(rule.clone(), folder, None);
                *rule = admitted.map_err(|error| error.within(format_args!("/{name}/{index}")))?;
            }
        }
        let variables = Variables { given: &self.options.variables, client, namespace: self.operations.namespace() };
        check_variables(&self.flow, &variables)?;

        let mut has_page = self.base_url.is_some();
        for (index, step) in self.flow.steps.iter().enumerate() {
            let within = |error: Error| error.within(self.flow.place(index));
            let step = step.filled(|name| variables.value(name)).map_err(within)?;
            let parsed = self.operations.check(&step).map_err(within)?;
            check_lasting(&parsed.meaning).map_err(within)?;
            if let Meaning::Open { url: Some(url), .. } = &parsed.meaning {
                if url.starts_with('/') && !has_page {
                    let error = Error::invalid(format!("{} is a path, and there is no base URL", inline(url, 100)));
                    return Err(within(error.hint("give base_url")));
                }
                has_page = true;
            }
            self.steps.push((step, parsed));
        }
        Ok(())
    }
}

pub(crate) fn check_lasting(meaning: &Meaning) -> Result<()> {
    if meaning.targets().iter().any(|target| target.has_ref()) {
        return Err(Error::invalid("a ref does not outlive its page").hint(r#"name the element, as in button "Save""#));
    }
    Ok(())
}

/// Names all that lack a value at once.
fn check_variables(flow: &Flow, variables: &Variables) -> Result<()> {
    let unread = |name: String| variables.value(&name).err().map(|error| (name, error));
    let (names, errors): (Vec<_>, Vec<_>) = flow.variables().into_iter().filter_map(unread).unzip();
    let Some(first) = errors.first() else { return Ok(()) };
    let index = flow.steps.iter().position(|step| step.variables().contains(&names[0])).unwrap_or_default();
    let listing = if variables.client.is_user() { "" } else { ", which the user must list with --allow-env" };
    let error = Error::new(first.code, format!("{}: no value for {}", flow.place(index), names.join(", ")));
    Err(error.hint(format!("give each in `variables`, or in the environment{listing}")))
}
