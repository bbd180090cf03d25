//! Waiting for the page or its traffic.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Condition, Load};
use tapline_model::{ElementState, Error, Filter, Result, Source, Target, UrlPattern};

use crate::arguments::{check_ms, check_range};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::Happened;
use crate::text::Text;
use crate::{Group, Needs, Spec};

const TIMEOUT_MS: u64 = 10_000;

/// Wait until all given conditions hold. A time-out says what was seen instead.
///
/// Requests, messages and errors count from the start of the tab's latest action, so none is missed between the two
/// calls. With no tab, requests and messages count from the start of the proxy, and the same wait again is for the next.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Wait {
    /// Visible text; with `target`, inside that element.
    text: Option<String>,
    /// An element.
    #[schemars(extend("obvious" = true))]
    target: Option<Target>,
    /// The state of the target (visible). Text can be `gone` too.
    state: Option<ElementState>,
    /// The target's value.
    #[schemars(extend("obvious" = true))]
    value: Option<String>,
    /// A URL pattern that the tab must be at.
    #[schemars(extend("obvious" = true))]
    url: Option<UrlPattern>,
    /// How far the document must have loaded; `networkidle` is half a second with no request waiting.
    #[schemars(extend("obvious" = true))]
    load: Option<LoadState>,
    /// A filter, e.g. POST /api/*.
    request: Option<Filter>,
    /// Text in a stream message.
    message: Option<String>,
    /// How many requests or messages (1).
    #[schemars(extend("obvious" = true))]
    count: Option<usize>,
    /// Text in a console error; `*` for any.
    error: Option<String>,
    /// Give up after this long (10000).
    timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum LoadState {
    Load,
    DomContentLoaded,
    NetworkIdle,
    Fcp,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Met {
    conditions: Vec<String>,
    took_ms: u64,
    /// The events that met the conditions, and what else happened during the wait.
    #[serde(flatten)]
    happened: Happened,
}

impl Wait {
    fn conditions(&self) -> Vec<Condition> {
        let (count, state) = (self.count.unwrap_or(1), self.state.unwrap_or_default());
        // A client that takes `error` for a switch sends `true`.
        let holding = |text: &String| if matches!(text.as_str(), "*" | "true") { String::new() } else { text.clone() };
        let conditions = [
            self.load.map(|load| match load {
                LoadState::Load => Condition::Load(Load::Loaded),
                LoadState::DomContentLoaded => Condition::Load(Load::DomContentLoaded),
                LoadState::NetworkIdle => Condition::Idle,
                LoadState::Fcp => Condition::Painted,
            }),
            self.url.clone().map(Condition::Url),
            self.request.clone().map(|filter| Condition::Requests { filter, count }),
            self.message.as_ref().map(|text| Condition::Messages { text: holding(text), count }),
            self.error.as_ref().map(|text| Condition::Error { text: holding(text) }),
        ];
        conditions
            .into_iter()
            .flatten()
            .chain(Condition::on_page(&self.text, &self.target, state, &self.value))
            .collect()
    }
}

impl Operation for Wait {
    const SPEC: Spec = Spec::reads("wait", Group::Page)
        .needs(Needs::Tab)
        .by_default()
        .kept()
        .example(r#"{"text":"Export complete","timeout_ms":30000}"#);
    type Output = Met;

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)?;
        check_range("count", self.count, 1, 1_000_000)?;
        let about_text = self.text.is_some() && matches!(self.state, Some(ElementState::Visible | ElementState::Gone));
        let problem = match () {
            () if self.target.is_none() && (self.value.is_some() || (self.state.is_some() && !about_text)) => {
                "state and value need a target"
            }
            () if self.count.is_some() && self.request.is_none() && self.message.is_none() => {
                "count needs request or message"
            }
            () if self.text.as_ref().is_some_and(|text| text.trim().is_empty()) => "text is empty",
            () if self.conditions().is_empty() => {
                "wait needs one of text, target, url, load, request, message or error"
            }
            () => return Ok(()),
        };
        Err(Error::invalid(problem))
    }

    async fn run(self, cx: &Context) -> Result<Met> {
        let (conditions, limit) = (self.conditions(), self.timeout_ms.unwrap_or(TIMEOUT_MS));
        let described: Vec<String> = conditions.iter().map(ToString::to_string).collect();
        let progress = |waited: Duration| cx.report(waited.as_millis() as u64, limit, "waiting".into());
        let namespace = cx.namespace()?;
        let listens = namespace.serves(Source::Proxy) || namespace.serves(Source::Server);
        let tab = match cx.tab() {
            Err(_) if listens && cx.named_tab().is_none() && !conditions.iter().any(Condition::needs_tab) => None,
            tab => Some(tab?),
        };
        let waited = namespace.waits.until(tab.as_deref(), &conditions, Duration::from_millis(limit), progress).await?;
        Ok(Met {
            conditions: described,
            took_ms: waited.took.as_millis() as u64,
            happened: Happened::of(cx, &waited.observed)?,
        })
    }
}

impl Output for Met {
    fn render(&self, out: &mut Text) {
        say!(out, "saw {} after {} ms", self.conditions.join(" and "), self.took_ms);
        self.happened.render(out, None);
    }
}
