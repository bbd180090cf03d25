//! The words that every other crate speaks: events, exchanges, actions, targets, errors, filters and
//! redaction. No I/O.

mod action;
pub mod address_bar;
mod code;
mod console;
mod cookies;
mod decode;
mod dev_server;
mod devices;
mod download;
mod edit;
mod emulation;
mod error;
mod event;
mod exchange;
mod filter;
pub mod framing;
mod gesture;
mod headers;
mod hosts;
mod ids;
mod image;
mod nesting;
mod outline;
mod pattern;
mod process;
mod provenance;
mod redact;
mod render;
pub mod rpc;
mod signed_in;
mod site;
mod sql;
mod stream;
mod target;
pub mod text;
mod trace;
mod unseen;
mod variable;

pub use action::*;
pub use code::{BuildError, CodeEvent};
pub use console::*;
pub use cookies::CookiePair;
pub use decode::Decoder;
pub use download::*;
pub use edit::*;
pub use emulation::*;
pub use error::*;
pub use event::*;
pub use exchange::*;
pub use filter::{Filter, Marks, RequestTerm, RequestTest, Sieve, TextMarks};
pub use gesture::*;
pub use headers::*;
pub use hosts::{HostName, Hosts};
pub use ids::*;
pub use image::ImageFormat;
pub use nesting::{line_deeper_than, too_deep};
pub use outline::*;
pub use pattern::{Address, Comparison, Piece, Pieces, Side, UrlPattern, form_pairs};
pub use process::*;
pub use provenance::{EventCause, EventOrigin};
pub use redact::{
    AppJson, HoldsSecrets, Masking, ReadAs, Redactor, STAND_IN, SecretKind, Secrets, has_mask, is_secret_field,
    is_secret_name, is_slug, mask_emails, secret_spellings,
};
pub use render::RenderEvent;
pub use signed_in::*;
pub use site::{OwnSites, ip_of, site_of};
pub use sql::{Statement, StatementKind};
pub use stream::*;
pub use target::*;
pub use trace::Trace;
pub use unseen::{Unseen, UnseenKind};
pub use variable::Variable;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// For `skip_serializing_if`: leaves a field out while it has its default value.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The name that a unit enum variant has in JSON, which is also its name in replies and filters.
pub fn name_of(variant: &impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}

/// Gives a type that has `Display` and `FromStr` the same form in JSON: a plain string.
#[macro_export]
macro_rules! serde_as_string {
    ($name:ident) => {
        $crate::serde_as_string!($name, std::convert::identity);
    };
    // `$written` gives what to write in the value's place.
    ($name:ident, $written:path) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(&$written(self))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" })
            }
        }
    };
}
