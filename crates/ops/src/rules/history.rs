//! Listing and undoing changes to rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Author, RuleChange, now};
use tapline_model::Result;
use tapline_model::text::count;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::{Text, ago};
use crate::{Group, Spec};

const ROWS: usize = 20;

/// List changes to rules and groups, latest first, with who made each.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleHistory {
    /// The most to show (20).
    limit: Option<usize>,
}

/// Undo a change to rules or groups, unless what it changed has changed again.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleUndo {
    /// Its number in the history (the latest that stands).
    change: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct History {
    changes: Vec<RuleChange>,
    /// How many earlier ones there are.
    more: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Undone {
    undone: RuleChange,
}

impl Operation for RuleHistory {
    const SPEC: Spec = Spec::reads("rule_history", Group::Rules);
    type Output = History;

    async fn run(self, cx: &Context) -> Result<History> {
        cx.allow_long_if(self.limit.is_some());
        let mut changes = cx.namespace()?.rules.history().await?;
        let more = changes.drain(changes.len().min(self.limit.unwrap_or(ROWS))..).count();
        Ok(History { changes, more })
    }
}

impl Output for History {
    fn render(&self, out: &mut Text) {
        for RuleChange { id, at, by, what, undoes, undone } in &self.changes {
            let remarks =
                [ago(*at, now()), undoes.map(|change| format!("undoing {change}")), undone.then(|| "undone".into())];
            out.line(
                remarks
                    .into_iter()
                    .flatten()
                    .fold(format!("{id} {by} {what}"), |line, remark| format!("{line}, {remark}")),
            );
        }
        if self.more > 0 {
            let all = json!({ "limit": self.changes.len() + self.more });
            say!(out, "… {}: {}", count(self.more, "earlier change"), out.call("rule_history", all));
        } else if self.changes.is_empty() {
            out.line("no rule has been changed");
        }
    }
}

impl Operation for RuleUndo {
    const SPEC: Spec = Spec::acts("rule_undo", Group::Rules);
    type Output = Undone;

    async fn run(self, cx: &Context) -> Result<Undone> {
        Ok(Undone { undone: cx.namespace()?.rules.undo(Author::of(&cx.client), self.change).await? })
    }
}

impl Output for Undone {
    fn render(&self, out: &mut Text) {
        say!(out, "undid {}, in which {} {}", self.undone.id, self.undone.by, self.undone.what);
    }
}
