//! Debugging a form: its live state, its accessibility, and the events that it fires.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Error, Result, Target};
use tapline_page::{ControlState, TracedEvent};

use crate::bulk::Bulk;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::pipeline::masked;
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// The live value, constraints and validity of each control, hidden inputs too. It fires no event.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FormState {
    /// A form, a control, a frame or any container; by default the page.
    target: Option<Target>,
}

impl Operation for FormState {
    const SPEC: Spec = Spec::reads("form_state", Group::Inspect).needs(Needs::Tab);
    type Output = tapline_page::FormState;

    async fn run(self, cx: &Context) -> Result<Self::Output> {
        let tab = cx.tab()?;
        tab.guard(tab.page().form_state(self.target.as_ref())).await
    }
}

impl Output for tapline_page::FormState {
    fn render(&self, out: &mut Text) {
        let invalid = self.controls.iter().filter(|control| !control.faults.is_empty()).count();
        say!(out, "{}, {invalid} invalid", count(self.total, "control"));
        for ControlState { element, name, kind, value, changed, disabled, constraints, selection, faults, message } in
            &self.controls
        {
            let facts = [
                Some(inline(kind, 30)),
                name.as_ref().map(|name| format!("name {}", quote(name, 60))),
                changed.then(|| "changed".into()),
                disabled.then(|| "disabled".into()),
                selection.as_ref().map(|range| format!("selection {range:?}")),
            ];
            let facts: Vec<_> =
                facts.into_iter().flatten().chain(constraints.iter().map(|it| inline(it, 80))).collect();
            let value = value.as_ref().map(|value| format!(" = {}", quote(value, 120))).unwrap_or_default();
            let message = message.as_ref().map(|message| format!(" {}", quote(message, 200))).unwrap_or_default();
            match &faults[..] {
                [] => say!(out, "{element}{value} ({})", facts.join(", ")),
                _ => say!(out, "! {element}{value} ({}): {}{message}", facts.join(", "), faults.join(", ")),
            }
        }
        if self.total > self.controls.len() {
            say!(out, "… {} more; give a target", self.total - self.controls.len());
        }
        count_frames(out, self.frames);
    }
}

fn count_frames(out: &mut Text, frames: usize) {
    if frames > 0 {
        let list = out.call("frames", json!({}));
        say!(out, "… not looked in: {}; give one as the target: {list}", count(frames, "frame"));
    }
}

/// Check visible controls for missing names, broken ARIA references, duplicate ids, unlinked errors and bad autocomplete.
///
/// It reads no values. It is a check for these faults only, and no WCAG audit.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FormAudit {
    /// A form, a control, a frame or any container; by default the page.
    target: Option<Target>,
}

impl Operation for FormAudit {
    const SPEC: Spec = Spec::reads("form_audit", Group::Inspect).needs(Needs::Tab);
    type Output = tapline_page::FormAudit;

    async fn run(self, cx: &Context) -> Result<Self::Output> {
        let tab = cx.tab()?;
        tab.guard(tab.page().audit_form(self.target.as_ref())).await
    }
}

impl Output for tapline_page::FormAudit {
    fn render(&self, out: &mut Text) {
        say!(out, "{} in {}", count(self.faults.len(), "fault"), count(self.checked, "control"));
        for fault in &self.faults {
            say!(
                out,
                "! {} {} {}: {}",
                fault.kind,
                inline(&fault.selector, 80),
                fault.element,
                inline(&fault.detail, 200)
            );
        }
        if self.total > self.checked {
            say!(out, "… {} more were not checked; give a target", self.total - self.checked);
        }
        count_frames(out, self.frames);
    }
}

/// Start noting focus, key, input and form events; then `stop` gives them in order.
///
/// Each says whether a script made it, prevented its default or stopped it. A new document ends the trace.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct InputTrace {
    /// Only events in this element or frame.
    target: Option<Target>,
    /// End the trace, and give its events.
    #[serde(default)]
    stop: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct InputEvents {
    /// One event a line. Absent when the trace has just started.
    events: Option<Bulk>,
    count: usize,
    /// Events past the limit.
    dropped: usize,
}

impl Operation for InputTrace {
    const SPEC: Spec =
        Spec::acts("input_trace", Group::Inspect).in_flows().needs(Needs::Tab).example(r#"{"target":"css=#signup"}"#);
    type Output = InputEvents;

    fn check(&self, _: &Context) -> Result<()> {
        if self.stop && self.target.is_some() { Err(Error::invalid("stop takes no target")) } else { Ok(()) }
    }

    async fn run(self, cx: &Context) -> Result<InputEvents> {
        let tab = cx.tab()?;
        if !self.stop {
            tab.guard(tab.page().start_input_trace(self.target.as_ref())).await?;
            return Ok(InputEvents { events: None, count: 0, dropped: 0 });
        }
        let trace =
            tab.guard(tab.page().stop_input_trace()).await?.ok_or_else(|| {
                Error::new(Code::NotFound, "no input trace is running: none was started, or its document has gone")
                    .next("start one", "input_trace", json!({}))
            })?;
        let lines: Vec<_> = masked(cx, &trace.events)?.iter().map(describe).collect();
        let events = Some(Bulk::of(cx, "input-trace.txt", lines.join("\n"))?);
        Ok(InputEvents { events, count: lines.len(), dropped: trace.dropped })
    }
}

fn describe(TracedEvent { ms, kind, element, detail, value, synthetic, prevented, stopped }: &TracedEvent) -> String {
    let detail = detail.as_ref().map(|detail| format!(" {}", quote(detail, 40))).unwrap_or_default();
    let value = value.as_ref().map(|value| format!(" = {}", quote(value, 60))).unwrap_or_default();
    let remarks = [(synthetic, ", from a script"), (prevented, ", prevented"), (stopped, ", stopped")];
    let remarks: String = remarks.into_iter().filter(|(holds, _)| **holds).map(|(_, words)| words).collect();
    format!("{ms} ms {kind}{detail} on {element}{value}{remarks}")
}

impl Output for InputEvents {
    fn render(&self, out: &mut Text) {
        let Some(events) = &self.events else {
            return say!(out, "tracing; act, then: {}", out.call("input_trace", json!({ "stop": true })));
        };
        let dropped =
            if self.dropped > 0 { format!(", and {} more that were not kept", self.dropped) } else { String::new() };
        say!(out, "{}{dropped}", count(self.count, "event"));
        events.render(out);
    }
}
