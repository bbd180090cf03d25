//! The short ids that replies print: a letter for the kind, and a number that a namespace never reuses.

use std::fmt;
use std::str::FromStr;

use crate::{Error, serde_as_string, text::quote};

/// An event's place in its namespace's timeline.
pub type Seq = u64;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $letter:literal, $noun:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $letter, self.0)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                number_after($letter, text).map(Self).ok_or_else(|| {
                    Error::invalid(format!("{} is not {}, which looks like {}7", quote(text, 40), $noun, $letter))
                })
            }
        }

        serde_as_string!($name);
    };
}

/// SQLite's integers are signed, so a number past that range is no id.
fn number_after(letter: char, text: &str) -> Option<u64> {
    let digits = text.trim().strip_prefix([letter, letter.to_ascii_uppercase()])?;
    let number: i64 = digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())??;
    u64::try_from(number).ok()
}

id!(/** An action, `a4`. */ ActionId, 'a', "an action id");
id!(/** A request, `r12`. */ RequestId, 'r', "a request id");
id!(/** A console entry, `c3`. */ ConsoleId, 'c', "a console entry id");
id!(/** An SQL statement, `s7`. */ StatementId, 's', "a statement id");
id!(/** A probe, `p1`. */ ProbeId, 'p', "a probe id");
id!(/** A rule, `m2`. */ RuleId, 'm', "a rule id");
id!(/** A tab, `t1`. */ TabId, 't', "a tab id");
id!(/** A job, `j1`. */ JobId, 'j', "a job id");
id!(/** An edit of a code editor, `p4`, which has its action's number. */ PatchId, 'p', "a patch id");
id!(/** A case, `k1`. */ CaseId, 'k', "a case id");
id!(/** A question to the user, `q1`. */ ApprovalId, 'q', "an approval id");
id!(/** A node of a page, `e7`. */ Ref, 'e', "a ref");

impl RuleId {
    /// What a flow's own rules go by. They last for one run, and no stored rule has it.
    pub const OF_FLOW: Self = Self(0);

    /// As it stands after "mocked by".
    pub fn label(self) -> String {
        if self == Self::OF_FLOW { "the flow".into() } else { self.to_string() }
    }
}

/// The id of anything that has a place on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventId {
    Action(ActionId),
    Request(RequestId),
    Console(ConsoleId),
    Statement(StatementId),
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Action(id) => id.fmt(f),
            Self::Request(id) => id.fmt(f),
            Self::Console(id) => id.fmt(f),
            Self::Statement(id) => id.fmt(f),
        }
    }
}

impl FromStr for EventId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        (text.parse().map(Self::Action))
            .or_else(|_| text.parse().map(Self::Request))
            .or_else(|_| text.parse().map(Self::Console))
            .or_else(|_| text.parse().map(Self::Statement))
            .map_err(|_| Error::invalid(format!("{} is not an id such as a4, r12, c3 or s7", quote(text, 40))))
    }
}

serde_as_string!(EventId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_parse_as_people_type_them() {
        assert_eq!(" R12 ".parse::<RequestId>().unwrap(), RequestId(12));
        assert_eq!("c3".parse::<EventId>().unwrap(), EventId::Console(ConsoleId(3)));
        for bad in ["12", "r", "r+1", "c3", "r18446744073709551615"] {
            assert!(bad.parse::<RequestId>().is_err(), "{bad}");
        }
    }
}
