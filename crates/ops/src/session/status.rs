//! What works, what does not, and the next step. It waits on no page and starts no browser.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{BrowserStatus, End, ExtensionStatus, JobState};
use tapline_model::text::{count, inline, size};
use tapline_model::{Category, Code, Error, JobId, Result, is_default, name_of};
use tapline_process::ProcessStatus;
use tapline_proof::step::Outcome;

use crate::browser::TabRow;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::server::ServerRow;
use crate::text::Text;
use crate::{Group, Needs, Spec};

const MOST_TABS: usize = 10;

/// What works, what does not, and the next step.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Status {
    /// Fail if anything needs fixing.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    check: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Report {
    version: String,
    /// The daemon's process id; absent when the client runs the engine itself, or did not reach it.
    daemon: Option<u32>,
    /// A daemon may be running, with tabs and rules that this report knows nothing of.
    #[serde(default, skip_serializing_if = "is_default")]
    daemon_unreached: bool,
    home: PathBuf,
    project: PathBuf,
    namespace: Option<String>,
    readonly: bool,
    /// The client's other limits, and what its settings take off masking.
    policy: Vec<String>,
    /// It was a check, and there are problems.
    failed: bool,
    problems: Vec<Error>,
    browser: Option<BrowserStatus>,
    /// Only for a client that uses it, and while it is connected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extension: Option<ExtensionStatus>,
    tabs: Vec<TabRow>,
    servers: Vec<ServerRow>,
    proxies: Vec<tapline_engine::ProxyStatus>,
    /// Each program under `exec`, and those of its children that listen or have crashed.
    processes: Vec<ProcessStatus>,
    held: Vec<tapline_model::RequestId>,
    /// Absent, like `timeline_bytes`, if it could not be read.
    rules: Option<usize>,
    /// The switch for all rules is off.
    rules_off: bool,
    timeline_bytes: Option<u64>,
    capture_off: Vec<Category>,
    running_jobs: Vec<JobId>,
}

impl Operation for Status {
    const SPEC: Spec = Spec::reads("status", Group::Session).positional(0).needs(Needs::Anything).by_default();
    type Output = Report;

    async fn run(self, cx: &Context) -> Result<Report> {
        let client = &cx.client;
        let mut report = Report {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            daemon: (!cx.engine.is_private()).then(std::process::id),
            daemon_unreached: cx.namespace().is_err_and(|error| error.code == Code::Daemon),
            home: cx.engine.home().path().to_owned(),
            project: client.project.clone(),
            namespace: client.settings.namespace.clone(),
            readonly: client.settings.readonly,
            policy: policy(&client.settings),
            ..Report::default()
        };
        let stored = report.read_namespace(cx).await;
        // A front end that answers in place of the daemon must leave the port to it.
        if client.settings.browser.uses_extension() && cx.namespace().is_ok() {
            let extension = cx.engine.extension(client).await;
            report.problems.extend(extension.as_ref().map_or_else(|error| Some(error.clone()), |it| it.problem()));
            report.extension = extension.ok();
        }
        let browser =
            cx.namespace().map_or_else(|_| client.planned_browser(), |namespace| namespace.tabs.browser_status(client));
        if let (Ok(namespace), Ok(_)) = (cx.namespace(), &browser) {
            report.problems.extend(namespace.tabs.check_browser(client).await.err());
        }
        let problems = stored
            .err()
            .into_iter()
            .chain(browser.clone().err())
            .chain(client.lack_of_project())
            .chain(report.problems);
        report.problems = problems.map(|error| cx.spelled(error)).collect();
        report.browser = browser.ok().filter(|_| !report.daemon_unreached);
        report.failed = self.check && !report.problems.is_empty();
        Ok(report)
    }
}

fn policy(settings: &tapline_engine::Settings) -> Vec<String> {
    let off: Vec<_> = settings.mask_off.iter().map(name_of).collect();
    let lines = [
        settings.approve.then(|| "the user is asked before anything that acts".to_owned()),
        (!settings.hosts.is_open()).then(|| format!("hosts: {}", settings.hosts)),
        (!off.is_empty()).then(|| format!("masking is off for {}", off.join(", "))),
    ];
    lines.into_iter().flatten().collect()
}

impl Report {
    async fn read_namespace(&mut self, cx: &Context) -> Result<()> {
        let namespace = cx.namespace()?;
        namespace.rules.read_file(Some(&cx.client)).await;
        let current = namespace.tabs.current(&cx.client);
        self.tabs = namespace.tabs.in_use().iter().map(|tab| TabRow::of(tab, current)).collect();
        self.problems.extend(namespace.tabs.check_hosts(&cx.client).err().filter(|_| !self.tabs.is_empty()));
        for tab in namespace.tabs.in_use().iter().filter(|tab| tab.state().end == Some(End::Crashed)) {
            let crashed = Error::new(Code::Crashed, format!("tab {} has crashed", tab.id()));
            self.problems.push(crashed.next("load it again", "navigate", json!({ "url": "reload", "tab": tab.id() })));
        }
        self.servers = namespace.servers.list().iter().map(|server| ServerRow::of(server)).collect();
        self.proxies = namespace.proxies.list();
        self.processes = namespace.processes.known();
        self.processes.retain(|process| match &process.exit {
            Some(exit) => exit.crashed && process.parent.is_some() && namespace.processes.any_running(),
            None => process.parent.is_none() || !process.ports.is_empty(),
        });
        self.held = namespace.holds().list().iter().map(|held| held.id).collect();
        self.rules = Some(namespace.rules.set().rules().len());
        self.rules_off = namespace.rules.set().off;
        self.problems.extend(cx.engine.losses(false).into_iter().chain(namespace.rules.file_problem(false)));
        self.capture_off = namespace.capture.off().into_iter().collect();
        self.running_jobs =
            namespace.jobs.list().iter().filter(|job| job.state == JobState::Running).map(|job| job.id).collect();
        self.problems.extend(cx.engine.check_disk().await.err());
        self.timeline_bytes = Some(namespace.timeline.bytes().await?);
        Ok(())
    }
}

impl Output for Report {
    fn outcome(&self) -> Outcome {
        Outcome::failed_if(self.failed)
    }

    fn render(&self, out: &mut Text) {
        self.problems.iter().for_each(|problem| out.error(problem));
        let daemon = match self.daemon {
            Some(id) => format!("daemon {id}"),
            None if self.daemon_unreached => "daemon not reached".to_owned(),
            None => "no daemon".to_owned(),
        };
        say!(out, "tapline {}, {daemon}{}", self.version, if self.readonly { ", read-only" } else { "" });
        say!(
            out,
            "namespace: {}{}",
            self.namespace.as_ref().map(|name| inline(name, 80) + " in ").unwrap_or_default(),
            self.project.display()
        );
        self.policy.iter().for_each(|line| out.line(line));
        self.browser.iter().for_each(|browser| say!(out, "browser: {browser}"));
        self.extension.iter().for_each(|extension| say!(out, "extension: {extension}"));
        self.tabs.iter().take(MOST_TABS).for_each(|tab| out.line(tab));
        if self.tabs.len() > MOST_TABS {
            say!(out, "… {}: {}", count(self.tabs.len() - MOST_TABS, "more tab"), out.call("tabs", json!({})));
        }
        self.servers.iter().for_each(|server| out.line(server));
        self.proxies.iter().for_each(|proxy| crate::proxy::describe(out, proxy, !self.processes.is_empty()));
        for process in &self.processes {
            out.line(crate::processes::describe(process).replacen(
                &process.pid.to_string(),
                &format!("process {}", process.pid),
                1,
            ));
        }
        if self.processes.is_empty() && self.proxies.is_empty() && self.rules.is_some() {
            out.line("backend: not seen; start it with `tapline exec -- COMMAND` for its exceptions, output and SQL");
        }
        if !self.held.is_empty() {
            say!(out, "{} held: {}", count(self.held.len(), "request"), out.call("holds", json!({})));
        }
        let off = if self.rules_off { " (all switched off)" } else { "" };
        match (self.rules, self.timeline_bytes) {
            (Some(rules), Some(bytes)) => say!(out, "{}{off}, {} of timeline", count(rules, "rule"), size(bytes)),
            (Some(rules), None) => say!(out, "{}{off}; the timeline could not be read", count(rules, "rule")),
            (None, _) => out.line("tabs, rules and the timeline could not be read"),
        }
        if !self.capture_off.is_empty() {
            say!(out, "capture is off for {}", self.capture_off.iter().map(name_of).collect::<Vec<_>>().join(", "));
        }
        self.running_jobs
            .iter()
            .for_each(|id| say!(out, "{id} is running: {}", out.call("job_result", json!({ "id": id }))));
        if !self.problems.is_empty() {
            return;
        }
        let next = if !self.tabs.is_empty() {
            out.call("snapshot", json!({}))
        } else if self.readonly || self.browser.as_ref().is_some_and(|browser| browser.attached) {
            out.call("tabs", json!({}))
        } else {
            out.call("navigate", json!({ "url": "URL" }))
        };
        say!(out, "next: {next}");
    }
}
