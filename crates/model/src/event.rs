//! The timeline's entries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ActionRecord, CodeEvent, ConsoleEntry, EventCause, EventId, EventOrigin, Exchange, Message, Millis, PageChange,
    ProbeHit, ProcessEvent, RenderEvent, Seq, Statement, TabId, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Event {
    pub seq: Seq,
    /// When it happened; for a request, when it began.
    pub at: Millis,
    /// Absent for what belongs to no one tab, such as a service worker's request. What a process did for a tab's request
    /// has that tab.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tab: Option<TabId>,
    pub origin: EventOrigin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<EventCause>,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Action(Box<ActionRecord>),
    Request(Box<Exchange>),
    Message(Message),
    Console(ConsoleEntry),
    Navigation(Navigation),
    Dialog(Dialog),
    #[serde(rename = "tab_event")]
    Tab(TabEvent),
    Change(PageChange),
    Gap(Gap),
    Statement(Box<Statement>),
    Process(Box<ProcessEvent>),
    Probe(Box<ProbeHit>),
    Code(CodeEvent),
    Render(Box<RenderEvent>),
}

/// Which variant an [`Entry`] is. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Action = 1,
    Request = 2,
    Message = 3,
    Console = 4,
    Navigation = 5,
    Dialog = 6,
    Tab = 7,
    Change = 8,
    Gap = 9,
    Statement = 10,
    Process = 11,
    Probe = 12,
    Code = 13,
    Render = 14,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Navigation {
    pub url: String,
    /// The URL changed by `pushState`, `replaceState` or a fragment, and the document stayed.
    #[serde(skip_serializing_if = "is_default")]
    pub same_document: bool,
    /// It happened in a frame, not in the tab's own document.
    #[serde(skip_serializing_if = "is_default")]
    pub in_frame: bool,
    /// It started a download under this name, and the document stayed.
    #[serde(skip_serializing_if = "is_default")]
    pub download: Option<String>,
    /// What became of that download.
    #[serde(skip_serializing_if = "is_default")]
    pub downloaded: Option<crate::Download>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or `beforeunload`.
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    /// Absent while the dialog is open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum TabEvent {
    Opened {
        url: String,
        /// The tab whose page opened this one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opener: Option<TabId>,
    },
    Closed,
    /// The extension stopped relaying it. It is still open, and keeps its id if it is captured again.
    Released {
        reason: String,
    },
    Crashed,
    /// The whole browser exited or disconnected.
    BrowserLost,
}

/// Stands where events were not kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub reason: String,
    /// How many events are missing, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<u64>,
}

/// What can be switched off in capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Console,
    Errors,
    Issues,
    Requests,
    Bodies,
    Messages,
    Navigations,
    Dialogs,
    Changes,
    Statements,
}

impl Category {
    pub const ALL: [Self; 10] = [
        Self::Console,
        Self::Errors,
        Self::Issues,
        Self::Requests,
        Self::Bodies,
        Self::Messages,
        Self::Navigations,
        Self::Dialogs,
        Self::Changes,
        Self::Statements,
    ];
}

impl Entry {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Action(_) => Kind::Action,
            Self::Request(_) => Kind::Request,
            Self::Message(_) => Kind::Message,
            Self::Console(_) => Kind::Console,
            Self::Navigation(_) => Kind::Navigation,
            Self::Dialog(_) => Kind::Dialog,
            Self::Tab(_) => Kind::Tab,
            Self::Change(_) => Kind::Change,
            Self::Gap(_) => Kind::Gap,
            Self::Statement(_) => Kind::Statement,
            Self::Process(_) => Kind::Process,
            Self::Probe(_) => Kind::Probe,
            Self::Code(_) => Kind::Code,
            Self::Render(_) => Kind::Render,
        }
    }

    pub fn id(&self) -> Option<EventId> {
        match self {
            Self::Action(action) => Some(EventId::Action(action.id)),
            Self::Request(exchange) => Some(EventId::Request(exchange.id)),
            Self::Console(entry) => Some(EventId::Console(entry.id)),
            Self::Statement(statement) => Some(EventId::Statement(statement.id)),
            _ => None,
        }
    }

    /// The process that it came from.
    pub fn process(&self) -> Option<&crate::ProcessName> {
        match self {
            Self::Console(entry) => entry.process.as_ref(),
            Self::Statement(statement) => Some(&statement.process),
            Self::Process(event) => Some(&event.process),
            Self::Probe(hit) => hit.process.as_ref(),
            _ => None,
        }
    }

    /// The switch that governs this entry. Actions, tabs, processes, probes, news of code and gaps are always kept.
    pub fn category(&self) -> Option<Category> {
        use crate::LogOrigin::{Browser, Caught, Console, Exception, Issue, Limit, Output, Rejection, Span};
        Some(match self {
            Self::Request(_) => Category::Requests,
            Self::Message(_) => Category::Messages,
            Self::Console(entry) => match entry.origin {
                Console | Output | Span | Limit => Category::Console,
                Exception | Rejection | Caught => Category::Errors,
                Browser | Issue => Category::Issues,
            },
            Self::Navigation(_) => Category::Navigations,
            Self::Dialog(_) => Category::Dialogs,
            Self::Change(_) | Self::Render(_) => Category::Changes,
            Self::Statement(_) => Category::Statements,
            Self::Action(_) | Self::Tab(_) | Self::Gap(_) | Self::Process(_) | Self::Probe(_) | Self::Code(_) => {
                return None;
            }
        })
    }
}

impl Event {
    pub fn action(&self) -> Option<&ActionRecord> {
        if let Entry::Action(record) = &self.entry { Some(record) } else { None }
    }

    pub fn exchange(&self) -> Option<&Exchange> {
        if let Entry::Request(exchange) = &self.entry { Some(exchange) } else { None }
    }

    pub fn console(&self) -> Option<&ConsoleEntry> {
        if let Entry::Console(entry) = &self.entry { Some(entry) } else { None }
    }

    /// A console entry that is a page's or a worker's, and not a process's.
    pub fn page_console(&self) -> Option<&ConsoleEntry> {
        self.console().filter(|entry| entry.process.is_none())
    }

    pub fn statement(&self) -> Option<&Statement> {
        if let Entry::Statement(statement) = &self.entry { Some(statement) } else { None }
    }

    /// For an event that is no request: a tab's, unless it came from a process.
    pub fn source(&self) -> crate::Source {
        match self.exchange() {
            Some(exchange) => exchange.source,
            None if self.origin == EventOrigin::Process => crate::Source::Process,
            None => crate::Source::Tab,
        }
    }

    pub fn message(&self) -> Option<&Message> {
        if let Entry::Message(message) = &self.entry { Some(message) } else { None }
    }

    pub fn code(&self) -> Option<&CodeEvent> {
        if let Entry::Code(news) = &self.entry { Some(news) } else { None }
    }

    pub fn render(&self) -> Option<&RenderEvent> {
        if let Entry::Render(news) = &self.entry { Some(news) } else { None }
    }

    pub fn change(&self) -> Option<&PageChange> {
        if let Entry::Change(change) = &self.entry { Some(change) } else { None }
    }
}
