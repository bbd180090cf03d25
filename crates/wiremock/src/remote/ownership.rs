//! Whose a mapping is. The tag and the rules are wiremock-mcp's, so that the two can share a server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};

const TAG: &str = "wiremockMcp";

pub struct OwnerTag {
    pub namespace: Option<String>,
    pub allows_global: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Ownership {
    Owned,
    /// Another namespace's.
    Foreign,
    /// It has no valid tag.
    Unmanaged,
    /// This client has no namespace, and may change anything.
    Unscoped,
}

impl OwnerTag {
    pub fn new(namespace: Option<&str>, allow_global_destructive: bool) -> Result<Self> {
        let namespace = namespace.map(str::trim).filter(|name| !name.is_empty());
        let is_valid = |name: &&str| {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
            is_plain && name.len() <= 128 && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        };
        if let Some(name) = namespace.filter(|name| !is_valid(name)) {
            let hint = "use up to 128 letters, digits, dots, underscores and hyphens, with a letter or digit first";
            return Err(
                Error::new(Code::InvalidSettings, format!("{} is no WireMock namespace", quote(name, 60))).hint(hint)
            );
        }
        let allows_global = namespace.is_none() || allow_global_destructive;
        Ok(Self { namespace: namespace.map(str::to_owned), allows_global })
    }

    pub fn ownership(&self, mapping: &Value) -> Ownership {
        let tag = &mapping["metadata"][TAG];
        match (&self.namespace, tag["namespace"].as_str().filter(|_| tag["managed"] == true)) {
            (None, _) => Ownership::Unscoped,
            (_, None) => Ownership::Unmanaged,
            (Some(own), Some(other)) if own == other => Ownership::Owned,
            _ => Ownership::Foreign,
        }
    }

    /// Makes the mapping this namespace's, if there is one. Its other metadata stays.
    pub fn tag(&self, mapping: &mut Value) {
        if let Some(namespace) = &self.namespace {
            if !mapping["metadata"].is_object() {
                mapping["metadata"] = json!({});
            }
            mapping["metadata"][TAG] = json!({ "managed": true, "namespace": namespace });
        }
    }

    pub fn untag(mapping: &mut Value) {
        let Some(mapping) = mapping.as_object_mut() else { return };
        let Some(Value::Object(metadata)) = mapping.get_mut("metadata") else { return };
        if metadata.shift_remove(TAG).is_some() && metadata.is_empty() {
            mapping.shift_remove("metadata");
        }
    }

    pub fn check_write(&self, mapping: &Value, allow_unmanaged: bool) -> Result<Ownership> {
        match self.ownership(mapping) {
            Ownership::Foreign => {
                let other = mapping["metadata"][TAG]["namespace"].as_str().unwrap_or_default();
                Err(Error::new(Code::Denied, format!("the mapping belongs to the namespace {}", quote(other, 128))))
            }
            Ownership::Unmanaged if !allow_unmanaged => Err(Error::new(
                Code::Denied,
                "the mapping belongs to no namespace",
            )
            .next("set allow_unmanaged, or adopt it", "wiremock_adopt", json!({ "id": mapping["id"] }))),
            ownership => Ok(ownership),
        }
    }

    pub fn check_global(&self, instead: &str) -> Result<()> {
        let hint = format!("{instead}; or the user can set WIREMOCK_MCP_ALLOW_GLOBAL_DESTRUCTIVE=true");
        if self.allows_global {
            Ok(())
        } else {
            Err(Error::new(Code::Denied, "that would affect every namespace").hint(hint))
        }
    }

    pub fn check_scoped(&self) -> Result<()> {
        if self.namespace.is_none() {
            let error = Error::invalid("this client has no namespace");
            return Err(error.hint("the user sets one with WIREMOCK_MCP_NAMESPACE"));
        }
        Ok(())
    }
}
