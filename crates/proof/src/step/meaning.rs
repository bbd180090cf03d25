//! What a step does, in the terms that recording, running and exporting need. Each operation says it of its own input.

use tapline_model::{Action, Answer, TabId, Target};
use tapline_rules::Rule;

use crate::expect::{Expect, Wait};

/// A step whose arguments have been read.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub meaning: Meaning,
    /// In a flow, `t2` is the second tab of the run.
    pub tab: Option<TabId>,
    pub settle_ms: Option<u64>,
    /// It goes on the timeline as an action, and what follows is its effect.
    pub is_action: bool,
}

#[derive(Clone, Debug)]
pub enum Meaning {
    Open {
        url: Option<String>,
        new_tab: bool,
        isolated: bool,
    },
    Input(Action),
    Dialog {
        answer: Option<Answer>,
        standing: Option<bool>,
    },
    CloseTab,
    Mock(Box<Rule>),
    Expect(Box<Expect>),
    Wait(Box<Wait>),
    Setting(Setting),
    /// It changes nothing and checks nothing, as a snapshot.
    Reads,
    Other,
}

/// A change to the browser that stays until something changes it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub subject: Subject,
    pub change: Change,
    /// An element in the frame that it is about.
    pub frame: Option<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Emulation,
    Preloads,
    Authenticator,
    Downloads,
    /// Cookies and local storage from a file.
    SavedState,
    Cookies,
    Storage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Gives new values to the named parts.
    Set(Vec<String>),
    /// Puts everything back as it was at first, and then sets the named parts.
    Reset(Vec<String>),
    /// Adds an item, which gets the next number.
    Add,
    Remove(u32),
    /// Something that cannot be compared with another change.
    Other,
}

impl Meaning {
    pub fn setting(subject: Subject, change: Change) -> Self {
        Self::Setting(Setting { subject, change, frame: None })
    }

    pub fn is_check(&self) -> bool {
        matches!(self, Self::Expect(_) | Self::Wait(_))
    }

    /// The timeline will not tell a recording of it.
    pub fn belongs_in_history(&self) -> bool {
        !matches!(self, Self::Reads | Self::Dialog { standing: None, .. })
    }

    pub fn targets(&self) -> Vec<&Target> {
        match self {
            Self::Input(action) => {
                let inputs = match action {
                    Action::Fill { fields } => fields.len(),
                    Action::Drag(_) => 2,
                    _ => 1,
                };
                (0..inputs).filter_map(|input| action.target(input)).collect()
            }
            Self::Expect(expect) => expect.target.iter().collect(),
            Self::Wait(wait) => wait.target.iter().collect(),
            Self::Setting(setting) => setting.frame.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Subject {
    /// It needs no page and outlasts one, so a flow needs it even from before its first action.
    pub fn outlasts_the_page(self) -> bool {
        !matches!(self, Self::Cookies | Self::Storage)
    }
}
