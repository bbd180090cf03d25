//! Masking that follows types, so that no field's name matters.
//!
//! Some secrets have no look of their own, and no name beside them: a password field's value is one only because its
//! element is sensitive. A type that holds such a value implements [`HoldsSecrets`], and then masks itself whenever
//! [`Redactor::output`] serializes it, at any depth and under any field. Everywhere else, as in the store, it is
//! serialized as it is.

use std::borrow::Cow;
use std::cell::RefCell;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Redactor;
use crate::{ActionRecord, Header, Node, Target, Touched};

thread_local! {
    /// Set while [`Redactor::output`] runs. serde gives a `Serialize` no other way to be told something.
    static OUTPUT_REDACTOR: RefCell<Option<Redactor>> = const { RefCell::new(None) };
}

/// A type that knows which of its parts are secret. See [`masked_in_output`](crate::masked_in_output).
pub trait HoldsSecrets: Clone {
    /// Masking twice must give what masking once does.
    fn mask(&mut self, redactor: &Redactor);

    /// What to serialize: a masked copy within [`Redactor::output`], or else the value itself.
    fn for_serializing(&self) -> Cow<'_, Self> {
        let mut value = Cow::Borrowed(self);
        OUTPUT_REDACTOR.with_borrow(|redactor| {
            if let Some(redactor) = redactor {
                value.to_mut().mask(redactor);
            }
        });
        value
    }
}

/// Makes a struct's `Serialize` go through its [`HoldsSecrets`]. The struct derives `Serialize` and `Deserialize` with
/// `#[serde(remote = "ItsOwnName")]`, which leaves the traits themselves to this macro.
#[macro_export]
macro_rules! masked_in_output {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                $name::serialize(&$crate::HoldsSecrets::for_serializing(self), serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                $name::deserialize(deserializer)
            }
        }
    };
}

/// JSON that the app made, such as a script's result. Every key in it is the app's, so the secret names that the user
/// has added count too.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(transparent)]
pub struct AppJson(pub Value);

impl Redactor {
    /// `value` as JSON, with what its types know to be secret masked. [`Redactor::json`] finds the other secrets.
    pub fn output(&self, value: &impl Serialize) -> serde_json::Result<Value> {
        /// Also after a panic.
        struct Restore(Option<Redactor>);
        impl Drop for Restore {
            fn drop(&mut self) {
                OUTPUT_REDACTOR.set(self.0.take());
            }
        }
        let _restore = Restore(OUTPUT_REDACTOR.replace(Some(self.clone())));
        serde_json::to_value(value)
    }
}

impl HoldsSecrets for AppJson {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.app_json(&mut self.0);
    }
}

impl Serialize for AppJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.for_serializing().0.serialize(serializer)
    }
}

impl HoldsSecrets for Header {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.named_value(&self.name, &mut self.value);
    }
}
masked_in_output!(Header);

impl HoldsSecrets for Node {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.control_value(&self.element, &mut self.value);
    }
}
masked_in_output!(Node);

impl HoldsSecrets for Touched {
    fn mask(&mut self, redactor: &Redactor) {
        if let Some(element) = &self.element {
            redactor.control_value(element, &mut self.value);
        }
    }
}
masked_in_output!(Touched);

impl HoldsSecrets for ActionRecord {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.action(self);
    }
}
masked_in_output!(ActionRecord);

/// Masked as text, a target might no longer parse.
impl HoldsSecrets for Target {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.target([self]);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Element, Masking};

    const SECRET: &str = "plain";

    fn sensitive() -> Element {
        Element { role: "textbox".into(), name: "Code".into(), sensitive: true, ..Element::default() }
    }

    #[test]
    fn a_secret_is_masked_under_any_field_name() {
        #[derive(Serialize)]
        struct Renamed {
            a: Vec<Node>,
            #[serde(flatten)]
            b: Touched,
            c: Option<Header>,
            d: ActionRecord,
            e: AppJson,
            f: Target,
            id: &'static str,
        }
        let fill = json!({ "id": "a1", "do": "fill", "fields": [{ "value": SECRET }], "touched": [{ "element": sensitive() }] });
        let node = Node { element: sensitive(), value: Some(SECRET.into()), ..Node::default() };
        let renamed = Renamed {
            a: vec![Node { inline: vec![node], ..Node::default() }],
            b: Touched { element: Some(sensitive()), value: Some(SECRET.into()), ..Touched::default() },
            c: Some(Header::new("Cookie", format!("sid={SECRET}"))),
            d: serde_json::from_value(fill).unwrap(),
            e: AppJson(json!({ "id": SECRET })),
            f: format!("link \"/a?password={SECRET}\"").parse().unwrap(),
            id: "r1",
        };
        let redactor = Redactor::new([7; 32]).with(Masking { names: vec!["id".into()], ..Masking::default() });

        let output = redactor.output(&renamed).unwrap();
        assert!(!output.to_string().contains(SECRET), "{output}");
        assert_eq!(output["id"], "r1", "a name that the user added does not count among our own fields");
        assert!(output["f"].as_str().unwrap().parse::<Target>().is_ok());
        assert_eq!(json!(renamed).to_string().matches(SECRET).count(), 6, "only an output is masked");
    }

    #[test]
    fn a_secret_stays_masked_when_its_own_type_renames_its_fields() {
        #[derive(Clone, Serialize, serde::Deserialize)]
        #[serde(remote = "Control")]
        struct Control {
            #[serde(rename = "x")]
            element: Element,
            #[serde(rename = "y")]
            value: Option<String>,
        }
        impl HoldsSecrets for Control {
            fn mask(&mut self, redactor: &Redactor) {
                redactor.control_value(&self.element, &mut self.value);
            }
        }
        masked_in_output!(Control);

        let redactor = Redactor::new([7; 32]);
        let output = redactor.output(&Control { element: sensitive(), value: Some(SECRET.into()) }).unwrap();
        assert_eq!(output["y"], redactor.mask(SECRET));
    }
}
