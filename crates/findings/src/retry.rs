//! A 401 that the page got over. Refreshing a token and asking again is how a healthy app keeps a session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::{Event, Exchange, RequestId};

/// More refusals than this in one action are not a token running out.
const MOST: usize = 20;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    pub refused: RequestId,
    pub accepted: RequestId,
}

impl Retry {
    pub fn among(events: &[Event]) -> Vec<Self> {
        let requests = || events.iter().filter_map(Event::exchange);
        let retry = |refused: &Exchange| {
            let accepted = requests().find(|again| {
                (&again.method, &again.url) == (&refused.method, &refused.url)
                    && again.id > refused.id
                    && again.request_body.bytes == refused.request_body.bytes
                    && matches!(again.status(), Some(200..=299))
            })?;
            Some(Self { refused: refused.id, accepted: accepted.id })
        };
        requests().filter(|exchange| exchange.status() == Some(401)).take(MOST).filter_map(retry).collect()
    }
}
