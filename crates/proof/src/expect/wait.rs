//! What `wait` is asked.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_engine::{Condition, Load};
use tapline_model::{ElementState, Error, Filter, Result, Target, UrlPattern};

use super::OnPage;

/// Wait until all given conditions hold. A time-out says what was seen instead.
///
/// Requests, messages and errors count from the start of the tab's latest action, so none is missed between the two
/// calls. With no tab, requests and messages count from the start of the proxy, and the same wait again is for the next.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Wait {
    /// Visible text; with `target`, inside that element.
    pub text: Option<String>,
    /// Take the text in any letter case.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    pub ignore_case: bool,
    /// An element.
    #[schemars(extend("obvious" = true))]
    pub target: Option<Target>,
    /// The state of the target (visible). Text can be `gone` too.
    pub state: Option<ElementState>,
    /// The target's value.
    #[schemars(extend("obvious" = true))]
    pub value: Option<String>,
    /// A URL pattern that the tab must be at.
    #[schemars(extend("obvious" = true))]
    pub url: Option<UrlPattern>,
    /// How far the document must have loaded; `networkidle` is half a second with no request waiting.
    #[schemars(extend("obvious" = true))]
    pub load: Option<LoadState>,
    /// A filter, e.g. POST /api/*.
    pub request: Option<Filter>,
    /// Text in a stream message.
    pub message: Option<String>,
    /// How many requests or messages (1).
    #[schemars(extend("obvious" = true))]
    pub count: Option<usize>,
    /// Text in a console error; `*` for any.
    pub error: Option<String>,
    /// Give up after this long (10000).
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LoadState {
    Load,
    DomContentLoaded,
    NetworkIdle,
    Fcp,
}

impl Wait {
    /// Refuses arguments that do not go together.
    pub fn check(&self) -> Result<()> {
        self.on_page().check()?;
        if self.count.is_some() && self.request.is_none() && self.message.is_none() {
            return Err(Error::invalid("count needs request or message"));
        }
        if self.conditions().is_empty() {
            return Err(Error::invalid("wait needs one of text, target, url, load, request, message or error"));
        }
        Ok(())
    }

    pub fn limit_ms(&self) -> u64 {
        self.timeout_ms.unwrap_or(10_000)
    }

    fn on_page(&self) -> OnPage<'_> {
        OnPage {
            text: self.text.as_deref(),
            ignore_case: self.ignore_case,
            target: self.target.as_ref(),
            state: self.state,
            value: self.value.as_deref(),
        }
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let count = self.count.unwrap_or(1);
        let or_any = |text: &String| if text == "*" { String::new() } else { text.clone() };
        let conditions = [
            self.load.map(|load| match load {
                LoadState::Load => Condition::Load(Load::Loaded),
                LoadState::DomContentLoaded => Condition::Load(Load::DomContentLoaded),
                LoadState::NetworkIdle => Condition::Idle,
                LoadState::Fcp => Condition::Painted,
            }),
            self.url.clone().map(Condition::Url),
            self.request.clone().map(|filter| Condition::Requests { filter, count }),
            self.message.as_ref().map(|text| Condition::Messages { text: or_any(text), count }),
            self.error.as_ref().map(|text| Condition::Error { text: or_any(text) }),
        ];
        conditions.into_iter().flatten().chain(self.on_page().conditions()).collect()
    }
}
