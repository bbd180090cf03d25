//! Letting one request's secrets past the mask.
//!
//! Such an output may sit within another, as a step's does. So it is set aside, a stand-in goes through the last
//! masking in its place, and it is put back only for the client that it was granted to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};
use tapline_engine::{Client, Consent, Questions};
use tapline_model::{Code, Context as _, Exchange, Hosts, Masking, Result};

use super::Question;
use crate::context::Context;

const GRANT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone)]
pub(crate) struct Unmasked {
    stand_in: Value,
    output: Value,
    /// What any other client gets.
    masked: Value,
    /// Its client is known by these.
    owner: Questions,
}

impl Context {
    /// Whether the user has listed the request's host as one to show as it is.
    pub(crate) fn lists_unmasked(&self, exchange: &Exchange) -> bool {
        let listed = Hosts { allow_host: self.client.settings.unmask_host.clone(), ..Hosts::default() };
        !listed.is_open() && exchange.url.starts_with(['h', 'w']) && listed.check(&exchange.url).is_ok()
    }

    /// A context in which nothing is masked, if the user allows it for this request.
    pub(crate) async fn unmasking(&self, exchange: &Exchange, args: Value) -> Result<Self> {
        let is_granted = self.client.unmasked_until.lock().is_some_and(|until| Instant::now() < until);
        if !self.client.is_user() && !is_granted && !self.lists_unmasked(exchange) {
            let Exchange { id, method, url, .. } = exchange;
            let wish = format!("see the secrets in {id}, {method} {url}");
            if self.ask("request", &args, Question { wish, lasting: true }).await? == Consent::For15Minutes {
                *self.client.unmasked_until.lock() = Some(Instant::now() + GRANT);
            }
        }
        // What a reply cannot hold would go to a file.
        self.allow_long_if(true);
        Ok(self.in_namespace(self.namespace()?.masked_by(Masking::none())))
    }

    /// Gives the stand-in.
    pub(crate) fn set_aside(&self, output: &impl Serialize) -> Result<Value> {
        let masked = self.output_json(output)?;
        let output = serde_json::to_value(output).or_code(Code::Internal, "writing the output")?;
        let stand_in = json!({ "unmasked output": fastrand::u32(..) });
        let owner = self.client.questions.clone();
        self.extras.lock().unmasked.push(Unmasked { stand_in: stand_in.clone(), output, masked, owner });
        Ok(stand_in)
    }
}

impl Unmasked {
    pub(crate) fn is_for(&self, client: &Client) -> bool {
        Arc::ptr_eq(&self.owner, &client.questions)
    }

    pub(crate) fn put_back(&self, value: &mut Value, reader: &Client) {
        match value {
            value if *value == self.stand_in => {
                value.clone_from(if self.is_for(reader) { &self.output } else { &self.masked });
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.put_back(item, reader)),
            Value::Object(object) => object.values_mut().for_each(|item| self.put_back(item, reader)),
            _ => {}
        }
    }
}
