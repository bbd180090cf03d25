//! The audit log, summed up.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Audited, Begun, CallEnd, WriteOptions, now};
use tapline_model::text::{count, size};
use tapline_model::{Code, Context as _, Millis, Result, is_default};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::pipeline::masked;
use crate::text::{Text, ago};
use crate::{Effect, Group, Spec};

/// Count and time the calls so far, by operation and by client.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Stats {
    /// Also write the sums and every counted call to an artifact, as JSON.
    #[serde(default)]
    export: bool,
    /// Export to this file instead.
    path: Option<PathBuf>,
    /// Replace that file if it exists.
    #[serde(default)]
    overwrite: bool,
    /// Then start counting again. The audit log keeps every call.
    #[serde(default)]
    reset: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Sums {
    /// The latest reset, or else the first call.
    since: Millis,
    calls: usize,
    failed: usize,
    /// The most called first.
    tools: Vec<Sum>,
    clients: Vec<Sum>,
    #[serde(default, skip_serializing_if = "is_default")]
    exported: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "is_default")]
    reset: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Sum {
    name: String,
    /// What tells it from others of that name.
    identity: String,
    /// When the first of its calls began.
    first: Millis,
    calls: usize,
    /// Denied ones too.
    failed: usize,
    total_ms: u64,
    median_ms: u64,
    slowest_ms: u64,
    /// Of the replies' text.
    bytes: u64,
}

impl Operation for Stats {
    const SPEC: Spec = Spec::destroys("stats", Group::Control).positional(0).example(r#"{"export":true}"#);
    type Output = Sums;

    fn effect(&self) -> Effect {
        if self.overwrite {
            Effect::Destroys
        } else if self.reset || self.path.is_some() {
            Effect::Acts
        } else {
            Effect::Reads
        }
    }

    async fn run(self, cx: &Context) -> Result<Sums> {
        let (log, cx) = (super::calls::log(cx)?, cx.clone());
        let sum = move || {
            let (calls, reset_at) = log.counted(&cx.client)?;
            let mut sums = Sums::of(&calls, reset_at);
            if self.export || self.path.is_some() {
                sums.exported =
                    Some(self.export(&cx, &masked(&cx, &json!({ "stats": sums, "calls": calls }))?.to_string())?);
            }
            if self.reset {
                log.reset(&cx.client)?;
            }
            Ok(Sums { reset: self.reset, ..sums })
        };
        tokio::task::spawn_blocking(sum).await.or_code(Code::Internal, "summing up")?
    }
}

impl Stats {
    fn export(&self, cx: &Context, text: &str) -> Result<PathBuf> {
        let Some(path) = &self.path else {
            return Ok(cx.namespace()?.artifacts.save("stats", "json", text.as_bytes())?.path);
        };
        cx.client.files().write(path, text.as_bytes(), WriteOptions { overwrite: self.overwrite, private: false })
    }
}

impl Sums {
    fn of(calls: &[Audited], reset_at: Option<Millis>) -> Self {
        let by = |identity_and_name: fn(&Begun) -> (&str, &str)| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            calls.iter().for_each(|call| groups.entry(identity_and_name(&call.begun)).or_default().push(call));
            let mut sums: Vec<_> =
                groups.into_iter().map(|((identity, name), calls)| Sum::of(identity, name, calls)).collect();
            sums.sort_by_key(|sum| std::cmp::Reverse(sum.calls));
            sums
        };
        let (tools, clients) = (by(|call| (&call.tool, &call.tool)), by(|call| (call.identity(), &call.client)));
        let since = reset_at.or(calls.first().map(|call| call.begun.at)).unwrap_or_else(now);
        let failed = tools.iter().map(|sum| sum.failed).sum();
        Self { since, calls: calls.len(), failed, tools, clients, exported: None, reset: false }
    }
}

impl Sum {
    /// There is at least one call.
    fn of(identity: &str, name: &str, mut calls: Vec<&Audited>) -> Self {
        calls.sort_by_key(|call| call.ms);
        Self {
            name: name.to_owned(),
            identity: identity.to_owned(),
            first: calls.iter().map(|call| call.begun.at).min().unwrap_or_default(),
            calls: calls.len(),
            failed: calls.iter().filter(|call| matches!(call.outcome, CallEnd::Failed | CallEnd::Denied)).count(),
            total_ms: calls.iter().map(|call| call.ms).sum(),
            median_ms: calls[(calls.len() - 1) / 2].ms.midpoint(calls[calls.len() / 2].ms),
            slowest_ms: calls[calls.len() - 1].ms,
            bytes: calls.iter().map(|call| call.bytes).sum(),
        }
    }
}

impl Output for Sums {
    fn render(&self, out: &mut Text) {
        let since = ago(self.since, now()).map_or("in the last minute".into(), |ago| format!("since {ago}"));
        say!(out, "{} {since}, {} failed", count(self.calls, "call"), self.failed);
        for (heading, sums) in [("by operation:", &self.tools), ("by client:", &self.clients)] {
            if !sums.is_empty() {
                out.line(heading);
            }
            for Sum { name, calls, failed, median_ms, slowest_ms, bytes, .. } in sums {
                let failed = if *failed > 0 { format!(" ({failed} failed)") } else { String::new() };
                say!(
                    out,
                    "  {name} ×{calls}{failed}, median {median_ms} ms, slowest {slowest_ms} ms, {}",
                    size(*bytes)
                );
            }
        }
        self.exported.iter().for_each(|path| say!(out, "exported to {}", path.display()));
        if self.reset {
            out.line("counting starts again");
        }
    }
}
