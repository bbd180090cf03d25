//! A case as one file to attach to a bug.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Query, now};
use tapline_formats::report::{self, Report, Section};
use tapline_model::text::{count, size};
use tapline_model::{CaseId, Event, Kind, Result, is_default};
use tapline_proof::case::{Case, Evidence};
use tapline_proof::step::Step;

use super::list::{date, heading, render_attempts, render_steps};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::pipeline::masked;
use crate::rows::LogRow;
use crate::text::Text;
use crate::timeline::line;
use crate::transfer::{effect, masked_har};
use crate::{Effect, Group, Spec};

/// Write a case as one HTML file: steps, attempts, screenshots, the timeline and a masked HAR.
///
/// It has the run that the case was opened on, and the latest attempt. Screenshots are not masked.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CaseReport {
    /// The case, such as `k1`.
    id: CaseId,
    /// The file to write; an artifact when absent.
    path: Option<PathBuf>,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reported {
    path: PathBuf,
    size: u64,
    screenshots: usize,
    /// Runs whose events are no longer on the timeline.
    #[serde(default, skip_serializing_if = "is_default")]
    expired: Vec<String>,
}

async fn run_section(
    cx: &Context,
    heading: String,
    name: String,
    evidence: &Evidence,
    origin: &str,
) -> Result<Section> {
    let (namespace, Evidence { tabs, after, until, .. }) = (cx.namespace()?, evidence);
    let log = namespace.timeline.run_log(tabs, *after, *until).await?;
    let findings =
        log.findings.iter().map(|(action, finding)| format!("! {action} {}: {}", finding.kind, finding.text));
    let whole = |event: &Event| {
        let mut out = Text::new(&cx.client.front);
        out.line(line(event, origin));
        event.console().iter().for_each(|entry| LogRow::of(event, entry).render_details(&mut out));
        out.finish()
    };
    let lines: Vec<_> = log.events.iter().map(whole).chain(findings).collect();
    let query =
        Query { after: *after, until: Some(*until), kind: Some(Kind::Request), bodies: true, ..Query::default() };
    let mut requests = namespace.timeline.read_unmasked(query).await?.events;
    requests.retain(|request: &Event| log.events.binary_search_by_key(&request.seq, |event| event.seq).is_ok());
    let captured = namespace.timeline.with_messages(requests).await?;
    let read = |(caption, path): &(String, PathBuf)| Some((caption.clone(), std::fs::read(path).ok()?));
    Ok(Section {
        heading,
        text: if lines.is_empty() {
            "Its events are no longer on the timeline.".into()
        } else {
            masked(cx, &lines)?.join("\n")
        },
        screenshots: evidence.screenshots.iter().filter_map(read).collect(),
        har: (!captured.is_empty()).then(|| (name, masked_har(captured, &cx.client, namespace).to_string())),
    })
}

impl Operation for CaseReport {
    const SPEC: Spec = Spec::destroys("case_report", Group::Cases)
        .in_flows()
        .positional(2)
        .example(r#"{"id":"k1","path":"tapline/renew.html"}"#);
    type Output = Reported;

    fn effect(&self) -> Effect {
        effect(self.path.is_some(), self.overwrite)
    }

    async fn run(self, cx: &Context) -> Result<Reported> {
        let (namespace, id) = (cx.namespace()?, self.id);
        let case: Case = masked(cx, &namespace.cases.get(id).await?)?;
        let section = |heading: &str, render: &dyn Fn(&mut Text)| {
            let mut out = Text::new(&cx.client.front);
            render(&mut out);
            Some(Section { heading: heading.into(), text: out.finish(), ..Section::default() })
                .filter(|section| !section.text.is_empty())
        };
        let origin = case.base_url.as_deref().unwrap_or_default();
        let steps = section(format!("Steps {origin}").trim(), &|out| render_steps(&case, out, Step::in_words));
        let mut sections: Vec<_> =
            steps.into_iter().chain(section("Attempts", &|out| render_attempts(&case, out, now(), true))).collect();
        let told = sections.len();
        sections.push(
            run_section(cx, "When it was opened".into(), format!("{id}-opened.har"), &case.opened, origin).await?,
        );
        if let Some(last) = case.attempts.last() {
            let (number, origin) =
                (case.attempts.len(), last.base_url.as_deref().unwrap_or(origin).trim_end_matches('/'));
            let heading = format!("Attempt {number}: {}", last.verdict);
            sections
                .push(run_section(cx, heading, format!("{id}-attempt-{number}.har"), &last.evidence, origin).await?);
        }
        let expired = sections[told..].iter().filter(|run| run.har.is_none()).map(|run| run.heading.clone()).collect();
        let screenshots = sections.iter().map(|section| section.screenshots.len()).sum();
        let about = format!("Opened {}. This report is from {}.", date(case.opened.at), date(now()));
        let page = report::write(&Report { title: heading(id, &case), about, sections });
        let path = match &self.path {
            Some(path) => cx.client.files().write_whole(path, page.as_bytes(), |_| self.overwrite)?,
            None => namespace.artifacts.save(&format!("case-{id}"), "html", page.as_bytes())?.path,
        };
        Ok(Reported { path, size: page.len() as u64, screenshots, expired })
    }
}

impl Output for Reported {
    fn render(&self, out: &mut Text) {
        say!(
            out,
            "wrote {} ({}); its text is masked, but not its {}",
            self.path.display(),
            size(self.size),
            count(self.screenshots, "screenshot")
        );
        self.expired.iter().for_each(|run| say!(out, "the timeline no longer has the traffic of: {run}"));
    }
}
