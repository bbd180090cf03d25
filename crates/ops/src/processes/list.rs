//! What runs under `exec`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::Result;
use tapline_model::text::{count, inline};
use tapline_process::ProcessStatus;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

const COMMAND_CHARS: usize = 120;

/// List the programs under `tapline exec` and their children, with their ports and state.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListProcesses {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ProcessList {
    processes: Vec<ProcessStatus>,
}

impl Operation for ListProcesses {
    const SPEC: Spec = Spec::reads("processes", Group::Processes)
        .needed_for("server running port crashed restarted alive pid")
        .positional(0);
    type Output = ProcessList;

    async fn run(self, cx: &Context) -> Result<ProcessList> {
        Ok(ProcessList { processes: cx.namespace()?.processes.list().await })
    }
}

impl Output for ProcessList {
    fn render(&self, out: &mut Text) {
        for process in &self.processes {
            let line = describe(process);
            let is_child = process.parent.is_some() && !line.starts_with('!');
            say!(out, "{}{line}", if is_child { "  " } else { "" });
        }
        if self.processes.is_empty() {
            out.line("nothing runs under exec: start the backend with `tapline exec -- COMMAND`");
        }
    }
}

/// `41 node server.js: running, on port 3000, with the preload in node 22.1.0`
pub(crate) fn describe(process: &ProcessStatus) -> String {
    let mut parts = vec![process.exit.as_ref().map_or("running".into(), ToString::to_string)];
    if !process.ports.is_empty() {
        let ports: Vec<_> = process.ports.iter().map(u16::to_string).collect();
        let tense = if process.exit.is_some() { "was on" } else { "on" };
        parts.push(format!("{tense} port{} {}", if ports.len() > 1 { "s" } else { "" }, ports.join(" ")));
    }
    parts.extend((process.restarts > 0).then(|| format!("restarted {}", count(process.restarts as usize, "time"))));
    let preload = process.preload.as_ref().filter(|_| process.exit.is_none());
    parts.extend(preload.map(|runtime| format!("preloaded in {}", inline(runtime, 40))));
    let alarm = if process.exit.as_ref().is_some_and(|exit| exit.crashed) { "! " } else { "" };
    format!("{alarm}{} {}: {}", process.pid, inline(&process.command, COMMAND_CHARS), parts.join(", "))
}
