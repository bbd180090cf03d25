//! Reading rules.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_model::text::{count, inline, quote};
use tapline_model::{Error, Result, RuleId, is_default};
use tapline_rules::RuleFile;

use super::row::{RuleRow, Selection};
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

const ROWS: usize = 40;

/// List mock rules in order, with hit counts.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Rules {
    /// Only rules with this in their id, name, URL, group or tags.
    #[schemars(extend("obvious" = true))]
    text: Option<String>,
    /// Only this group; `""` for the ungrouped rules.
    #[schemars(extend("obvious" = true))]
    group: Option<String>,
    /// Only rules with this tag.
    #[schemars(extend("obvious" = true))]
    tag: Option<String>,
    /// How many to skip.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    offset: usize,
    /// The most to show (40).
    #[schemars(extend("obvious" = true))]
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RuleList {
    rules: Vec<RuleRow>,
    /// How many rules the namespace has.
    total: usize,
    /// How many more match, with the arguments that list them.
    #[serde(default, skip_serializing_if = "is_default")]
    more: Option<(usize, Map<String, Value>)>,
    /// The switch for all rules is off.
    #[serde(default, skip_serializing_if = "is_default")]
    off: bool,
    /// The state of each scenario that these rules take part in.
    #[serde(default, skip_serializing_if = "is_default")]
    scenarios: BTreeMap<String, String>,
    /// What is wrong with `tapline/rules.yaml`.
    #[serde(default, skip_serializing_if = "is_default")]
    problem: Option<Error>,
}

impl Operation for Rules {
    const SPEC: Spec = Spec::reads("rules", Group::Rules).by_default();
    type Output = RuleList;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("limit", self.limit, 1, 100_000)
    }

    async fn run(self, cx: &Context) -> Result<RuleList> {
        let (namespace, Self { text, group, tag, offset, limit }) = (cx.namespace()?, self);
        cx.allow_long_if(limit.is_some());
        let (book, set, end) =
            (namespace.rules.book(), namespace.rules.set(), offset.saturating_add(limit.unwrap_or(ROWS)));
        let next = [("text", json!(text)), ("group", json!(group)), ("tag", json!(tag)), ("offset", json!(end))];
        let next = next.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value));
        let chosen = Selection { text, group, tag, ..Selection::default() }.of(&book)?;
        let shown = || chosen.iter().take(end).skip(offset);
        let scenarios = shown().filter_map(|ranked| ranked.live.rule.scenario.as_ref());
        Ok(RuleList {
            rules: shown().map(|ranked| RuleRow::of(ranked, namespace)).collect(),
            total: set.rules().len(),
            more: (chosen.len() > end).then(|| (chosen.len() - end, next.collect())),
            off: book.is_off(),
            scenarios: scenarios.map(|scenario| (scenario.name.clone(), set.state(&scenario.name))).collect(),
            problem: namespace.rules.file_problem(false).map(|error| cx.spelled(error)),
        })
    }
}

impl Output for RuleList {
    fn render(&self, out: &mut Text) {
        self.problem.iter().for_each(|problem| out.error(problem));
        if self.off {
            say!(
                out,
                "all rules are switched off: {}",
                out.call("rule_toggle", json!({ "all": true, "enabled": true }))
            );
        }
        let mut group = None;
        for row in &self.rules {
            if std::mem::replace(&mut group, row.group()) != row.group() {
                out.line(row.group().map_or("ungrouped:".into(), |name| format!("group {}:", quote(name, 100))));
            }
            out.line(row.listed());
        }
        for (name, state) in &self.scenarios {
            say!(out, "scenario {} is in {}", quote(name, 60), inline(state, 60));
        }
        match (&self.more, self.rules.first()) {
            (Some((more, args)), _) => say!(out, "… {}: {}", count(*more, "more rule"), out.call("rules", json!(args))),
            (_, Some(first)) if first.from_file => {}
            (_, Some(first)) => say!(out, "to delete one: {}", out.call("rule_delete", json!({ "id": first.id }))),
            _ if self.total > 0 => say!(out, "none of {} matches", count(self.total, "rule")),
            _ => out.line("no rules; mock adds one"),
        }
    }
}

/// One rule in full.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleGet {
    /// The rule, such as `m2`.
    id: RuleId,
}

impl Operation for RuleGet {
    const SPEC: Spec = Spec::reads("rule_get", Group::Rules).example(r#"{"id":"m2"}"#);
    type Output = RuleRow;

    async fn run(self, cx: &Context) -> Result<RuleRow> {
        RuleRow::stored(self.id, cx.namespace()?)
    }
}

impl Output for RuleRow {
    fn render(&self, out: &mut Text) {
        out.line(self.listed());
        out.line(inline(&tapline_rules::json::write(&self.rule), usize::MAX));
    }
}

/// The JSON Schema of `tapline/rules.yaml`, and so of a rule.
///
/// `help rule_format` says the same in fewer words.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleSchema {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Schema(Map<String, Value>);

impl Operation for RuleSchema {
    const SPEC: Spec = Spec::reads("rule_schema", Group::Rules).needs(Needs::Nothing);
    type Output = Schema;

    async fn run(self, cx: &Context) -> Result<Schema> {
        cx.allow_long_if(true);
        Ok(Schema(schemars::schema_for!(RuleFile).as_object().cloned().unwrap_or_default()))
    }
}

impl Output for Schema {
    fn render(&self, out: &mut Text) {
        say!(out, "{:#}", json!(self.0));
    }
}
