//! Finding bugs with no script, and leaving a flow for each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_engine::fingerprint;
use tapline_model::text::{count, inline};
use tapline_model::{Code, Error, Result, Target, Unseen};
use tapline_proof::Verdict;
use tapline_proof::explore::{Bug, Covered, Exploration, Exploring};
use tapline_proof::flow::spread::MOST_JOBS;
use tapline_proof::flow::{Options, load};
use tapline_proof::prove::Change;
use tapline_proof::step::Outcome;

use super::prove::{listed, render_lines};
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

const BUDGET_SECONDS: u32 = 60;
const MOST_BUGS: usize = 25;

/// Use the app as a curious user would, with no script, and leave a failing flow for each bug.
///
/// It stays on the app's origin, and sends no POST, PUT, PATCH, DELETE or socket message of its own without `writes`.
/// A long one goes on as a job.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Explore {
    /// The page to start at; by default where `flow` ends, or the `base_url` setting.
    url: Option<String>,
    /// Let it submit, change and delete things. Only for data that may be lost.
    #[serde(default)]
    writes: bool,
    /// The folder for the flows; by default the artifacts'.
    output: Option<PathBuf>,
    /// How long it may take (60).
    budget_seconds: Option<u32>,
    /// A file from `state_save`, to start signed in.
    state: Option<PathBuf>,
    /// A flow to run first in each context, such as one that signs in.
    flow: Option<PathBuf>,
    /// Values for that flow's `${NAME}`, beside the environment's.
    #[serde(default)]
    variables: BTreeMap<String, String>,
    /// Controls to keep away from: targets, or words of their names or addresses.
    #[serde(default)]
    avoid: Vec<String>,
    /// Prefer what runs the project's git change, and say which of its lines ran.
    #[serde(default)]
    changed: bool,
    /// For `changed`: the branch or commit that the change starts from (the main branch).
    base: Option<String>,
    /// Decides the values that it types, and the order of equal choices (0).
    #[serde(default)]
    seed: u64,
    /// How many contexts explore at once; by default one for each `flow_endpoint`.
    jobs: Option<usize>,
    /// Choose controls at random, under the same checks.
    #[serde(default)]
    random: bool,
}

impl Operation for Explore {
    const SPEC: Spec = Spec::acts("explore", Group::Flows)
        .needed_for("find bugs crawl monkey fuzz smoke test qa")
        .example(r#"{"url":"localhost:3000","writes":true,"output":"tapline/found"}"#);
    type Output = Exploration;

    fn check(&self, _: &Context) -> Result<()> {
        if self.base.is_some() && !self.changed {
            return Err(Error::invalid("base needs changed"));
        }
        for text in &self.avoid {
            if text.trim().is_empty() {
                return Err(Error::invalid("one of avoid is empty"));
            } else if text.contains('"') || text.starts_with("css=") {
                text.parse::<Target>().map_err(|error| error.within("avoid"))?;
            }
        }
        check_range("budget_seconds", self.budget_seconds, 1, 86_400)?;
        check_range("jobs", self.jobs, 1, MOST_JOBS)
    }

    async fn run(self, cx: &Context) -> Result<Exploration> {
        let files = cx.client.files();
        if let Some(folder) = &self.output {
            files.check_write(&folder.join("found.yaml"))?;
            if files.resolved(folder).is_file() {
                return Err(
                    Error::new(Code::Exists, format!("{} is a file", folder.display())).hint("give output a folder")
                );
            }
        }
        let exploring = Exploring {
            flow: self.flow.as_ref().map(|path| load::one(&files, path)).transpose()?,
            change: if self.changed { Some(Change::read(&cx.client, self.base.as_deref(), &[]).await?) } else { None },
            options: Options { variables: self.variables, ..Options::default() },
            budget: Duration::from_secs(self.budget_seconds.unwrap_or(BUDGET_SECONDS).into()),
            url: self.url,
            state: self.state,
            writes: self.writes,
            avoid: self.avoid,
            seed: self.seed,
            jobs: self.jobs,
            random: self.random,
        };
        let mut exploration = cx.without_news(exploring.run(&cx.steps()?)).await?;
        for bug in &mut exploration.bugs {
            bug.path = save(cx, bug, self.output.as_deref())?;
        }
        super::results::keep(cx, Self::SPEC.name, tapline_model::name_of(&exploration.verdict), &exploration, &[])?;
        Ok(exploration)
    }
}

/// Its name follows from its content, so a file that differs is never replaced.
fn save(cx: &Context, bug: &Bug, folder: Option<&Path>) -> Result<PathBuf> {
    let (yaml, fingerprint_in_words) = (bug.flow.to_yaml()?, bug.fingerprint.to_ascii_lowercase());
    let words =
        fingerprint_in_words.split(|it: char| !it.is_ascii_alphabetic()).filter(|word| (1..20).contains(&word.len()));
    let stem = words.take(6).chain([&fingerprint(&yaml)[..6]]).collect::<Vec<_>>().join("-");
    let Some(folder) = folder else { return Ok(cx.namespace()?.artifacts.save(&stem, "yaml", yaml.as_bytes())?.path) };
    let (files, mut path) = (cx.client.files(), folder.join(format!("{stem}.yaml")));
    for number in 2.. {
        match files.write_whole(&path, yaml.as_bytes(), |there| there == yaml.as_bytes()) {
            Err(error) if error.code == Code::Exists => path = folder.join(format!("{stem}-{number}.yaml")),
            written => return written,
        }
    }
    Ok(path)
}

impl Output for Exploration {
    fn render(&self, out: &mut Text) {
        let Covered { pages, states, controls, controls_used, actions, left, took_ms } = self.covered;
        let found = match (self.bugs.len(), self.verdict) {
            (0, Verdict::Passed) => "found no bug".to_owned(),
            (0, _) => "! inconclusive: found no bug".to_owned(),
            (bugs, _) => format!("! found {}", count(bugs, "bug")),
        };
        let ending = if left == 0 {
            "nothing is left to try".into()
        } else {
            format!("its time was up with {left} more to try")
        };
        say!(
            out,
            "{found} in {} s: {}, {}, {controls_used} of {controls} kinds of control, {}; {ending}",
            took_ms / 1000,
            count(pages, "page"),
            count(states, "state"),
            count(actions, "action")
        );
        if !self.unseen.is_empty() {
            say!(out, "! {}", Unseen::list(&self.unseen));
        }
        if let Some(why) = &self.one_at_a_time {
            say!(out, "one context at a time, since {why}");
        }
        for bug in self.bugs.iter().take(MOST_BUGS) {
            say!(out, "! {}", bug.text);
            bug.also.iter().take(3).for_each(|other| say!(out, "  with {other}"));
            let actions = bug.steps.iter().filter(|step| step.operation != "expect");
            let uncut = if bug.uncut { " (there was no time to cut this down)" } else { "" };
            say!(out, "  {}{uncut}", actions.map(ToString::to_string).collect::<Vec<_>>().join(", "));
            say!(out, "  {}", bug.path.display());
        }
        if self.bugs.len() > MOST_BUGS {
            say!(out, "and {} more, which the JSON has", self.bugs.len() - MOST_BUGS);
        }
        let withheld =
            self.withheld.iter().map(|(control, writes)| format!("{control} ({})", inline(&writes.join(", "), 100)));
        let lists = [
            ("went wrong once, and not in a replay", self.unconfirmed.iter().map(|text| inline(text, 160)).collect()),
            ("left unexplored without writes", withheld.collect()),
            ("left unexplored without a sign-in", self.sign_ins.iter().map(|route| inline(route, 100)).collect()),
            ("kept away from", self.avoided.clone()),
        ];
        for (heading, items) in lists.into_iter().filter(|(_, items): &(_, Vec<_>)| !items.is_empty()) {
            say!(out, "{heading}: {}", listed(items, 6));
        }
        if let Some(lines) = &self.lines {
            say!(out, "{} of {} ran", lines.ran(), count(lines.total(), "changed line"));
            render_lines(lines, out);
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.verdict, &self.unseen)
    }
}
