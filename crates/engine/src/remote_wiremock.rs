//! Choosing a remote WireMock server. Only the user's settings say where one is, and with which credentials.

use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};
use tapline_net::tls::Trust;
use tapline_wiremock::remote::{Admin, OwnerTag};

use crate::WiremockSettings;

const DEFAULT_URL: &str = "http://localhost:8080";

impl WiremockSettings {
    /// The admin API of the named instance, or of the default one.
    pub fn admin(&self, instance: Option<&str>) -> Result<Admin> {
        let (url, authorization) = match instance.map(str::trim).filter(|name| !name.is_empty()) {
            None => (self.wiremock_url.as_deref().unwrap_or(DEFAULT_URL), self.wiremock_authorization.as_deref()),
            Some(name) => {
                let url = value_of(&self.wiremock_instance, name).ok_or_else(|| self.no_such_instance(name))?;
                (url, value_of(&self.wiremock_instance_authorization, name))
            }
        };
        let mut trust = Trust::default();
        if let Some(path) = &self.wiremock_ca {
            trust.add_authorities(path)?;
        }
        let owner = OwnerTag::new(self.wiremock_namespace.as_deref(), self.wiremock_allow_global_destructive)?;
        Admin::new(url, authorization, trust, owner)
    }

    pub fn instance_names(&self) -> Vec<String> {
        self.wiremock_instance.iter().map(|entry| split(entry).0.to_owned()).collect()
    }

    fn no_such_instance(&self, name: &str) -> Error {
        let error = Error::new(Code::NotFound, format!("no instance is named {}", quote(name, 60)));
        if self.wiremock_instance.is_empty() {
            return error.hint("the user names one with --wiremock-instance NAME=URL");
        }
        error.hint(format!("there are {}", self.instance_names().join(", ")))
    }
}

fn value_of<'a>(entries: &'a [String], name: &str) -> Option<&'a str> {
    entries.iter().map(|entry| split(entry)).find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// `NAME=VALUE`
fn split(entry: &str) -> (&str, &str) {
    let (name, value) = entry.split_once('=').unwrap_or((entry, ""));
    (name.trim(), value.trim())
}
