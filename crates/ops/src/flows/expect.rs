//! Checking the page, its requests and its console against what should be.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::{Result, Unseen, is_default, split_origin};
use tapline_proof::Verdict;
use tapline_proof::expect::{Expect, Judged};
use tapline_proof::step::{Meaning, Outcome};

use crate::arguments::check_ms;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::timeline::line;
use crate::{Effect, Group, Needs, Spec};

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Checked {
    verdict: Verdict,
    expected: Vec<String>,
    /// For a pass: what met it, where that is more than was asked.
    #[serde(default, skip_serializing_if = "is_default")]
    matched: Vec<String>,
    /// What was there instead, or why it cannot be told.
    #[serde(default, skip_serializing_if = "is_default")]
    seen: Option<String>,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    unseen: Vec<Unseen>,
}

impl Operation for Expect {
    const SPEC: Spec = Spec::acts("expect", Group::Flows)
        .confinable()
        .needed_for("assert check verify")
        .needs(Needs::Tab)
        .kept()
        .example(r#"{"request":"POST /api/renew","status":200,"json_at":{"/plan":"team"}}"#);
    type Output = Checked;

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)?;
        Expect::check(self)
    }

    fn effect(&self) -> Effect {
        if self.same_after_reload { Effect::Acts } else { Effect::Reads }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Expect(self.clone().into())
    }

    async fn run(self, cx: &Context) -> Result<Checked> {
        let tab = cx.tab()?;
        let mut judged = self.judge(cx.namespace()?, &cx.client, &tab).await?;
        if self.same_after_reload && judged.verdict == Verdict::Passed {
            judged = self.judge_reload(&tab, crate::browser::reload(cx)).await?;
        }
        let Judged { verdict, mut seen, events, unseen } = judged;
        let mut checked = Checked { verdict, expected: self.describe(), matched: Vec::new(), seen: None, unseen };
        if verdict == Verdict::Passed {
            seen.extend(events.iter().filter_map(|event| event.entry.id()).map(|id| id.to_string()));
            checked.matched = seen;
        } else {
            let url = tab.state().url;
            seen.extend(events.iter().map(|event| line(event, split_origin(&url).0)));
            checked.seen = Some(seen.join("\n"));
        }
        Ok(checked)
    }
}

impl Output for Checked {
    fn render(&self, out: &mut Text) {
        let expected = self.expected.join(" and ");
        match &self.seen {
            None if self.matched.is_empty() => say!(out, "passed: {expected}"),
            None => say!(out, "passed: {expected}; saw {}", self.matched.join(", and ")),
            Some(seen) => {
                say!(out, "{}: expected {expected}", self.verdict);
                out.block(seen);
            }
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.verdict, &self.unseen)
    }
}
