//! What can be waited for, and how it reads.

use tapline_browser::Load;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Category, ElementState, Filter, Target, UrlPattern, name_of};
use tapline_page::Phrase;

/// Conditions on the timeline count from the start of the tab's latest action, so one that was met while that action
/// settled is met at once.
pub enum Condition {
    Text(Phrase),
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
            Self::Text(Phrase { text, gone, .. }) => {
                write!(f, "text {}{}", quote(text, 80), if *gone { " gone" } else { "" })
            }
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

    /// What must be captured for it to be told.
    pub(crate) fn needs(&self) -> &'static [Category] {
        match self {
            Self::Requests { .. } | Self::Idle => &[Category::Requests],
            Self::Messages { .. } => &[Category::Requests, Category::Messages],
            Self::Error { .. } => &[Category::Console, Category::Errors],
            _ => &[],
        }
    }

    /// The browser's own page for an address that did not load would meet it, and say nothing about the app.
    pub(crate) fn needs_the_app(&self) -> bool {
        !matches!(self, Self::Requests { .. } | Self::Messages { .. } | Self::Error { .. })
    }
}

pub(crate) fn describe_load(load: Load) -> &'static str {
    match load {
        Load::Committed => "the document arriving",
        Load::DomContentLoaded => "the document parsed",
        Load::Loaded => "the page loaded",
    }
}
