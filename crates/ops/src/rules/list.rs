//! Listing and deleting rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::count;
use tapline_model::{Code, Error, Result, RuleId};
use tapline_rules::Rule;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// List mock rules in order, with hit counts.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Rules {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RuleList {
    rules: Vec<Counted>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Counted {
    #[serde(flatten)]
    rule: Rule,
    hits: u64,
}

impl Operation for Rules {
    const SPEC: Spec = Spec::reads("rules", Group::Rules).by_default();
    type Output = RuleList;

    async fn run(self, cx: &Context) -> Result<RuleList> {
        Ok(RuleList {
            rules: cx.namespace()?.rules().iter().map(|(rule, hits)| Counted { rule: rule.clone(), hits }).collect(),
        })
    }
}

impl Output for RuleList {
    fn render(&self, out: &mut Text) {
        for Counted { rule, hits } in &self.rules {
            say!(
                out,
                "{} {rule} ({}{})",
                rule.id,
                count(*hits as usize, "hit"),
                if rule.is_used_up(*hits) { ", used up" } else { "" }
            );
        }
        match self.rules.first() {
            Some(first) => say!(out, "to delete one: {}", out.call("rule_delete", json!({ "id": first.rule.id }))),
            None => out.line("no rules; mock adds one"),
        }
    }
}

/// Delete rules.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleDelete {
    /// One rule or several, such as `m2`.
    #[serde(default)]
    id: Vec<RuleId>,
    /// Delete every rule of the namespace.
    #[serde(default)]
    all: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DeletedRules {
    deleted: Vec<RuleId>,
    remaining: usize,
}

impl Operation for RuleDelete {
    const SPEC: Spec = Spec::destroys("rule_delete", Group::Rules).example(r#"{"id":"m2"}"#);
    type Output = DeletedRules;

    fn check(&self, _: &Context) -> Result<()> {
        if self.id.is_empty() == self.all { Ok(()) } else { Err(Error::invalid("give either id or all")) }
    }

    async fn run(self, cx: &Context) -> Result<DeletedRules> {
        let namespace = cx.namespace()?;
        let known: Vec<RuleId> = namespace.rules().iter().map(|(rule, _)| rule.id).collect();
        if let Some(unknown) = self.id.iter().find(|id| !known.contains(id)) {
            return Err(Error::new(Code::NotFound, format!("there is no rule {unknown}, so nothing was deleted"))
                .next("list them", "rules", json!({})));
        }
        let deleted: Vec<RuleId> = known.into_iter().filter(|id| self.all || self.id.contains(id)).collect();
        namespace.delete_rules(deleted.clone()).await?;
        Ok(DeletedRules { deleted, remaining: namespace.rules().iter().count() })
    }
}

impl Output for DeletedRules {
    fn render(&self, out: &mut Text) {
        match &self.deleted[..] {
            [one] => say!(out, "deleted {one}; {} left", self.remaining),
            many => say!(out, "deleted {}; {} left", count(many.len(), "rule"), self.remaining),
        }
    }
}
