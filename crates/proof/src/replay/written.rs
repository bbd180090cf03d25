//! From a curl command or a `.http` file, and overrides, to the request that would be sent.

use tapline_formats::written::Written;
use tapline_model::text::quote;
use tapline_model::{Address, Error, Header, Redactor, Result};

use super::outgoing::{STALE, TRANSPORT};
use super::{Outgoing, Overrides};

impl Overrides {
    /// All that is written is sent, credentials too, since the caller gave it. Adds to `ignored` what cannot be.
    pub fn apply_to_written(
        &self,
        written: &Written,
        redactor: &Redactor,
        ignored: &mut Vec<String>,
    ) -> Result<Outgoing> {
        let request = written.exchange()?;
        if self.url.is_some() {
            return Err(Error::invalid("url goes with id").hint("change the URL where it is written"));
        }
        if self.merge.is_some() && request.request_body.json().is_none() {
            return Err(Error::invalid("merge needs a JSON body, which the request lacks").hint("give body"));
        }
        ignored.clone_from(&written.ignored);
        let mut overrides = Self { credentials: true, ..self.clone() };
        for Header { name, value, .. } in request.request_headers.iter() {
            let lower = name.to_ascii_lowercase();
            if !Header::can_be_sent(name, value) {
                return Err(Error::invalid(format!(
                    "the header {} has a character that HTTP forbids",
                    quote(name, 60)
                )));
            }
            let is_implied = match lower.as_str() {
                "host" => Address::of(&request.url).origin().ends_with(&format!("//{value}")),
                name => ["connection", "content-length", "te", "keep-alive"].contains(&name),
            };
            if TRANSPORT.contains(&&*lower) && !is_implied {
                ignored.push(format!("the header {name}"));
            }
            if STALE.contains(&&*lower) && !self.sets(name) && !self.drops(name) {
                overrides.headers.insert(name.clone(), value.clone());
            }
        }
        if request.request_headers.get("content-type").is_none() && self.body.is_none() {
            overrides.without.push("content-type".into());
        }
        Ok(Outgoing { original: None, ..overrides.apply(&request, redactor)? })
    }
}
