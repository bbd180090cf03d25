//! Probes: values to report whenever a line runs.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::ProbeStatus;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Error, ProbeId, Result};
use tapline_process::{ProbeState, ProbeValue};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

const MOST_VALUES: usize = 20;
const MOST_SOURCE_BYTES: u64 = 16 << 20;

/// Report values whenever a line of a page, or of a Node or Python backend, is about to run, with no edit and no pause.
///
/// They show in the reply of the action that reaches the line. The probe lasts across reloads, hot updates and restarts,
/// until it is deleted or the daemon stops. It reads variables, attributes and indexes, and runs no code.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProbeAdd {
    /// A file and a line, such as `server/billing.js:9`.
    at: String,
    /// Such as `total` and `order.items[0].price`. With none, it only says that the line ran.
    #[serde(default)]
    values: Vec<String>,
}

/// List the probes, and whether each is set.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Probes {}

/// Delete a probe, or all of them.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProbeDelete {
    /// The probe, such as `p1`.
    id: Option<ProbeId>,
    /// Every probe of the namespace.
    #[serde(default)]
    all: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ProbeListed {
    id: ProbeId,
    at: String,
    values: Vec<String>,
    /// Absent with no tab, and no running process that has a preload.
    state: Option<ProbeState>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ProbeList {
    probes: Vec<ProbeListed>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ProbesDeleted {
    deleted: Vec<ProbeId>,
}

impl ProbeAdd {
    fn place(&self) -> Result<(&Path, u32)> {
        let number = |text: &str| text.parse().ok().filter(|line: &u32| *line > 0);
        let split = |text| str::rsplit_once(text, ':').and_then(|(file, line)| Some((file, number(line)?)));
        // A place that was copied from a stack has a column too.
        let place = split(self.at.trim()).map(|(file, line)| split(file).unwrap_or((file, line)));
        let wrong = || Error::invalid(format!("{} is not a place such as server/billing.js:9", quote(&self.at, 120)));
        place.map(|(file, line)| (Path::new(file), line)).ok_or_else(wrong)
    }

    fn values(&self) -> Result<Vec<ProbeValue>> {
        if self.values.len() > MOST_VALUES {
            return Err(Error::new(Code::TooLarge, format!("a probe takes {MOST_VALUES} values")));
        }
        self.values.iter().map(|text| text.parse()).collect()
    }

    /// Replies give places from the project's root, which need not be the working directory.
    async fn file(&self, cx: &Context) -> Result<PathBuf> {
        let (file, line) = self.place()?;
        let in_project = cx.client.project.join(file);
        let file = if cx.client.working_directory.join(file).exists() { file } else { &in_project };
        let (path, text) = cx.read_text(file, MOST_SOURCE_BYTES).await?;
        match text.lines().count() {
            lines if lines < line as usize => {
                Err(Error::invalid(format!("{} has only {}", path.display(), count(lines, "line"))))
            }
            _ => Ok(path),
        }
    }
}

impl Operation for ProbeAdd {
    const SPEC: Spec = Spec::acts("probe_add", Group::Processes)
        .needed_for("variable value line debug debugger breakpoint logpoint print inspect")
        .positional(2)
        .example(r#"{"at":"server/billing.js:9","values":["receipt.outcome"]}"#);
    type Output = ProbeListed;

    fn check(&self, _: &Context) -> Result<()> {
        self.place().and(self.values()).map(drop)
    }

    async fn run(self, cx: &Context) -> Result<ProbeListed> {
        let added = cx.namespace()?.probes.add(self.file(cx).await?, self.place()?.1, self.values()?).await?;
        Ok(ProbeListed::of(cx, added))
    }
}

impl Operation for Probes {
    const SPEC: Spec = Spec::reads("probes", Group::Processes).positional(0);
    type Output = ProbeList;

    async fn run(self, cx: &Context) -> Result<ProbeList> {
        let probes = cx.namespace()?.probes.list();
        Ok(ProbeList { probes: probes.into_iter().map(|status| ProbeListed::of(cx, status)).collect() })
    }
}

impl Operation for ProbeDelete {
    const SPEC: Spec = Spec::acts("probe_delete", Group::Processes).example(r#"{"id":"p1"}"#);
    type Output = ProbesDeleted;

    fn check(&self, _: &Context) -> Result<()> {
        if self.id.is_some() == self.all { Err(Error::invalid("probe_delete takes either id or all")) } else { Ok(()) }
    }

    async fn run(self, cx: &Context) -> Result<ProbesDeleted> {
        let deleted = cx.namespace()?.probes.delete(self.id).await;
        match self.id.filter(|_| deleted.is_empty()) {
            Some(id) => Err(Error::new(Code::NotFound, format!("there is no probe {id}")).next(
                "list them",
                "probes",
                json!({}),
            )),
            None => Ok(ProbesDeleted { deleted }),
        }
    }
}

impl ProbeListed {
    fn of(cx: &Context, ProbeStatus { probe, state }: ProbeStatus) -> Self {
        let file = probe.file.strip_prefix(&cx.client.project).unwrap_or(&probe.file);
        let values = probe.values.into_iter().map(|value| value.text).collect();
        Self { id: probe.id, at: format!("{}:{}", file.display(), probe.line), values, state }
    }
}

impl Output for ProbeListed {
    fn render(&self, out: &mut Text) {
        let (alarm, state) = match self.state {
            Some(ProbeState::Set) => ("", "is set"),
            Some(ProbeState::NotLoaded) => ("", "waits: no page or process has loaded that file yet"),
            Some(ProbeState::NoCode) => ("! ", "cannot report: that line has no code"),
            None => ("", "waits: no tab is open, and no Node or Python program is running under `tapline exec`"),
        };
        let values =
            if self.values.is_empty() { String::new() } else { format!(" ({})", inline(&self.values.join(", "), 400)) };
        say!(out, "{alarm}{} {}{values} {state}", self.id, inline(&self.at, 200));
    }
}

impl Output for ProbeList {
    fn render(&self, out: &mut Text) {
        self.probes.iter().for_each(|probe| probe.render(out));
        if self.probes.is_empty() {
            say!(out, "there is no probe: {}", out.call("probe_add", json!({ "at": "FILE:LINE", "values": ["NAME"] })));
        }
    }
}

impl Output for ProbesDeleted {
    fn render(&self, out: &mut Text) {
        let ids: Vec<_> = self.deleted.iter().map(ToString::to_string).collect();
        out.line(if ids.is_empty() { "there was no probe".into() } else { format!("deleted {}", ids.join(", ")) });
    }
}
