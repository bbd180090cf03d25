//! Waiting for the page or its traffic.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Condition;
use tapline_model::{Result, Source, is_default};
pub(crate) use tapline_proof::expect::Wait;
use tapline_proof::step::Meaning;

use crate::arguments::{check_ms, check_range};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::Happened;
use crate::text::Text;
use crate::{Group, Needs, Spec};

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Met {
    conditions: Vec<String>,
    /// What met them, where that is more than they say.
    #[serde(default, skip_serializing_if = "is_default")]
    seen: Vec<String>,
    took_ms: u64,
    /// The events that met the conditions, and what else happened during the wait.
    #[serde(flatten)]
    happened: Happened,
}

impl Operation for Wait {
    const SPEC: Spec = Spec::reads("wait", Group::Page)
        .needed_for("until appears spinner loading")
        .needs(Needs::Tab)
        .by_default()
        .kept()
        .example(r#"{"text":"Export complete","timeout_ms":30000}"#);
    type Output = Met;

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)?;
        check_range("count", self.count, 1, 1_000_000)?;
        Wait::check(self)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Wait(self.clone().into())
    }

    async fn run(self, cx: &Context) -> Result<Met> {
        let (conditions, limit) = (self.conditions(), self.limit_ms());
        let described: Vec<String> = conditions.iter().map(ToString::to_string).collect();
        let progress = |waited: Duration| cx.report(waited.as_millis() as u64, limit, "waiting".into());
        let namespace = cx.namespace()?;
        let listens = namespace.serves(Source::Proxy) || namespace.serves(Source::Server);
        let tab = match cx.tab() {
            Err(_) if listens && cx.named_tab().is_none() && !conditions.iter().any(Condition::needs_tab) => None,
            tab => Some(tab?),
        };
        let waited = namespace.waits.until(tab.as_deref(), &conditions, Duration::from_millis(limit), progress).await?;
        let waited = waited.map_err(|unmet| unmet.error())?;
        Ok(Met {
            conditions: described,
            seen: conditions
                .iter()
                .zip(waited.seen)
                .filter(|(it, seen)| matches!(it, Condition::Text(_)) && !seen.is_empty())
                .map(|(_, seen)| seen)
                .collect(),
            took_ms: waited.took.as_millis() as u64,
            happened: Happened::of(cx, &waited.observed)?,
        })
    }
}

impl Output for Met {
    fn render(&self, out: &mut Text) {
        let seen: String = self.seen.iter().map(|seen| format!(": {seen}")).collect();
        say!(out, "saw {} after {} ms{seen}", self.conditions.join(" and "), self.took_ms);
        self.happened.clone().lean(false).render(out, None);
    }
}
