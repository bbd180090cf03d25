//! Reading the audit log.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Audited, Begun, CallEnd, CallQuery, RunningCall, now};
use tapline_model::text::{count, inline};
use tapline_model::{Code, Error, Result, name_of};

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::{Text, ago};
use crate::{Group, Spec};

const ROWS: usize = 30;

/// The audit log: who called what, and how it went.
///
/// The user sees all of the project's calls, and an agent its namespace's. Arguments are masked, and what was typed
/// shows only as a mask.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Calls {
    /// Only calls of this operation.
    tool: Option<String>,
    /// Only those of clients whose name has this in it.
    client: Option<String>,
    /// Only those of one client, by the `identity` that `stats` gives it.
    identity: Option<String>,
    /// Only those after the call with this number.
    #[serde(default)]
    after: u64,
    /// The most calls to list (30), the latest.
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct CallList {
    /// Oldest first.
    calls: Vec<Audited>,
    running: Vec<RunningCall>,
    /// Earlier ones that the limit left out.
    more: usize,
}

pub(super) fn log(cx: &Context) -> Result<Arc<tapline_engine::Calls>> {
    cx.namespace()?;
    cx.engine.calls().cloned().ok_or_else(|| Error::new(Code::Internal, "the audit log is not open"))
}

impl Operation for Calls {
    const SPEC: Spec = Spec::reads("calls", Group::Control).example(r#"{"tool":"evaluate"}"#);
    type Output = CallList;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("limit", self.limit, 1, 10_000)
    }

    async fn run(self, cx: &Context) -> Result<CallList> {
        cx.allow_long_if(self.limit > Some(ROWS));
        let (log, Self { tool, client, identity, after, limit }) = (log(cx)?, self);
        let tool = tool.map(|tool| crate::definition(&tool).map_or(tool, |found| found.spec.name.to_owned()));
        let mut running = log.running(&cx.client);
        running.retain(|RunningCall { begun: call, .. }| {
            call.tool != Self::SPEC.name
                && tool.as_ref().is_none_or(|tool| *tool == call.tool)
                && client.as_ref().is_none_or(|client| call.client.contains(client))
                && identity.as_ref().is_none_or(|identity| call.identity() == identity)
        });
        let (calls, more) =
            log.ended(&cx.client, &CallQuery { after, client, identity, tool, limit: limit.or(Some(ROWS)) })?;
        Ok(CallList { calls, running, more })
    }
}

impl Output for CallList {
    fn render(&self, out: &mut Text) {
        if self.calls.is_empty() && self.running.is_empty() {
            out.line("no call matches");
        }
        if self.more > 0 {
            let limit = (self.calls.len() + self.more).min(10_000);
            say!(out, "… {}: {}", count(self.more, "earlier call"), out.call("calls", json!({ "limit": limit })));
        }
        let said = |call: &Begun| {
            format!("{}: {} {}", call.client, call.tool, inline(&tapline_rules::json::write(&call.args), 160))
        };
        for Audited { id, begun, outcome, code, ms, .. } in &self.calls {
            let mark = if matches!(outcome, CallEnd::Failed | CallEnd::Denied) { "! " } else { "" };
            let when = ago(begun.at, now()).map(|ago| format!(", {ago}")).unwrap_or_default();
            let end = code.map_or_else(|| name_of(outcome), |code| name_of(&code));
            say!(out, "{mark}{id} {} → {end}, {ms} ms{when}", said(begun));
        }
        for RunningCall { begun, .. } in &self.running {
            say!(out, "running for {} s, {}", (now() - begun.at) / 1000, said(begun));
        }
    }
}
