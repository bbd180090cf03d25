//! What one client's settings add to masking, and take from it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::names::{Class, classify};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Masking {
    /// More headers, keys and fields whose values are secret, in any letter case.
    pub names: Vec<String>,
    pub national_ids: bool,
    pub off: BTreeSet<SecretKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretKind {
    All,
    Authorization,
    Cookies,
    /// Values under the name of a secret: in a header, JSON, a form or a query.
    Keys,
    /// JWTs and well-known kinds of key, known by their look.
    Tokens,
    Cards,
    /// What password fields hold, and what was typed into them.
    Passwords,
    /// A captured secret where it shows again with no name.
    Echoes,
    /// Optional, and so switched by a setting of its own.
    #[serde(skip)]
    NationalIds,
}

impl Masking {
    pub fn none() -> Self {
        Self { off: [SecretKind::All].into(), ..Self::default() }
    }

    pub fn hides(&self, kind: SecretKind) -> bool {
        !self.off.contains(&kind) && !self.off.contains(&SecretKind::All)
    }

    pub(super) fn hides_number(&self, class: Class, number: &str) -> bool {
        self.hides(class.kind()) && super::values::is_secret_number(class, number)
    }

    pub(super) fn classify(&self, name: &str) -> Option<Class> {
        match classify(name) {
            class @ Some(Class::Authorization | Class::Cookie | Class::SetCookie) => class,
            _ if self.names.iter().any(|own| own.eq_ignore_ascii_case(name)) => Some(Class::Secret),
            class => class,
        }
    }
}

impl Class {
    pub(super) fn kind(self) -> SecretKind {
        match self {
            Self::Secret | Self::Token | Self::Hinted | Self::Doubtful => SecretKind::Keys,
            Self::Authorization | Self::Protocols => SecretKind::Authorization,
            Self::Cookie | Self::SetCookie => SecretKind::Cookies,
        }
    }
}
