//! What could not be observed. Every verdict carries a list of these, and passes only if the list is empty.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::inline;
use crate::{Category, CodeEvent, Entry, Event, TabEvent, name_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unseen {
    pub kind: UnseenKind,
    /// A clause that names it, such as "capture is off for errors".
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UnseenKind {
    /// Events were lost, have expired, or were too many to read.
    Gap,
    CaptureOff,
    /// A frame did not answer.
    Frame,
    /// The page did not answer.
    Page,
    /// A request has no response yet.
    Response,
    /// A body was not kept whole.
    Body,
    /// The app, the browser or tapline's own storage could not be reached.
    Unreachable,
    /// A backend's calls did not go through the proxy, or it was not under `exec`.
    Backend,
    /// A mock answered in the place of what was to be judged.
    Mocked,
    /// No replay has shown the failure, or this one did not start as that one did.
    Reproduction,
    /// The code that ran is not the code on disk.
    StaleCode,
    /// Its events cannot be told from another run's.
    Shared,
    /// The run did not get as far as what it was to test, or had nothing to test.
    Untested,
}

impl Unseen {
    pub fn new(kind: UnseenKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }

    pub fn capture_off(category: Category) -> Self {
        Self::new(UnseenKind::CaptureOff, format!("capture is off for {}", name_of(&category)))
    }

    /// What the event says is missing from the timeline around it.
    pub fn at(event: &Event) -> Option<Self> {
        let text = match &event.entry {
            Entry::Gap(gap) => format!("capture has a gap: {}", inline(&gap.reason, 200)),
            Entry::Tab(TabEvent::Released { reason }) => format!("capture stopped: {}", inline(reason, 200)),
            Entry::Tab(TabEvent::BrowserLost) => "the browser went away".to_owned(),
            _ => return None,
        };
        Some(Self::new(UnseenKind::Gap, text))
    }

    /// Why the code that ran may not be the code on disk.
    pub fn of_code(news: &CodeEvent) -> Option<Self> {
        let text = match news {
            CodeEvent::Updated { .. } => return None,
            CodeEvent::Stale { .. } => format!("stale-code: {news}"),
            CodeEvent::BuildError(_) => format!("build-error: {news}"),
            CodeEvent::Unchecked => news.to_string(),
        };
        Some(Self::new(UnseenKind::StaleCode, text))
    }

    /// What old code did, well or badly, says nothing of the new.
    pub fn stale_code(events: &[Event]) -> Option<Self> {
        Self::of_code(events.iter().filter_map(Event::code).find(|news| news.is_stale())?)
    }

    /// Each once, as one clause.
    pub fn list(all: &[Self]) -> String {
        let mut texts: Vec<&str> = Vec::new();
        for unseen in all {
            if !texts.contains(&unseen.text.as_str()) {
                texts.push(&unseen.text);
            }
        }
        texts.join(", and ")
    }
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
