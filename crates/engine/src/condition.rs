//! What can be waited for, and how it reads.

use tapline_browser::Load;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Category, ElementState, Filter, Target, UrlPattern, name_of};

/// Conditions on the timeline count from the start of the tab's latest action, so one that was met while that action
/// settled is met at once.
pub enum Condition {
    Text {
        text: String,
        within: Option<Target>,
        gone: bool,
    },
    Element {
        target: Target,
        state: ElementState,
        value: Option<String>,
    },
    Url(UrlPattern),
    Load(Load),
    /// The page has loaded, and no request has been waiting for its response for half a second.
    Idle,
    /// Some content has been painted.
    Painted,
    /// That many matching requests have been answered or have failed.
    Requests {
        filter: Filter,
        count: usize,
    },
    /// That many stream messages hold the text.
    Messages {
        text: String,
        count: usize,
    },
    /// A console error or an uncaught one holds the text.
    Error {
        text: String,
    },
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let holding = |text: &str| if text.is_empty() { String::new() } else { format!(" with {}", quote(text, 80)) };
        match self {
            Self::Text { text, gone, .. } => write!(f, "text {}{}", quote(text, 80), if *gone { " gone" } else { "" }),
            // The value may be a password.
            Self::Element { target, value: Some(_), .. } => {
                write!(f, "{} with that value", inline(&target.to_string(), 120))
            }
            Self::Element { target, state, .. } => write!(f, "{} {}", inline(&target.to_string(), 120), name_of(state)),
            Self::Url(pattern) => write!(f, "URL {}", inline(&pattern.to_string(), 120)),
            Self::Load(load) => f.write_str(describe_load(*load)),
            Self::Idle => f.write_str("the network idle"),
            Self::Painted => f.write_str("the first content painted"),
            Self::Requests { filter, count: n } => {
                write!(f, "{} {}", count(*n, "request"), inline(&filter.to_string(), 120))
            }
            Self::Messages { text, count: n } => write!(f, "{}{}", count(*n, "message"), holding(text)),
            Self::Error { text } => write!(f, "an error{}", holding(text)),
        }
    }
}

impl Condition {
    /// With a text, a target only says where to look, unless more than its presence is asked of it.
    pub fn on_page(
        text: &Option<String>,
        target: &Option<Target>,
        state: ElementState,
        value: &Option<String>,
    ) -> Vec<Self> {
        let is_about_text =
            text.is_some() && value.is_none() && matches!(state, ElementState::Visible | ElementState::Gone);
        let element = target.clone().filter(|_| !is_about_text).map(|target| Self::Element {
            target,
            state,
            value: value.clone(),
        });
        let text =
            text.clone().map(|text| Self::Text { text, within: target.clone(), gone: state == ElementState::Gone });
        element.into_iter().chain(text).collect()
    }

    /// Whether only a tab can meet it.
    pub fn needs_tab(&self) -> bool {
        !matches!(self, Self::Requests { .. } | Self::Messages { .. })
    }

    /// The same whatever the count.
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Requests { filter, .. } => format!("request {filter}"),
            Self::Messages { text, .. } => format!("message {text}"),
            other => other.to_string(),
        }
    }

    pub(crate) fn needs(&self, category: Category) -> bool {
        matches!(
            (self, category),
            (Self::Requests { .. } | Self::Messages { .. }, Category::Requests)
                | (Self::Messages { .. }, Category::Messages)
                | (Self::Error { .. }, Category::Console | Category::Errors)
        )
    }
}

pub(crate) fn describe_load(load: Load) -> &'static str {
    match load {
        Load::Committed => "the document arriving",
        Load::DomContentLoaded => "the document parsed",
        Load::Loaded => "the page loaded",
    }
}
