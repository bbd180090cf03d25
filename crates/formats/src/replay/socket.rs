//! A captured WebSocket as a script.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tapline_model::{Message, Millis, ReadAs, Response};
use tapline_rules::{BodyCondition, Named, Outcome, Reaction, Socket, SocketClose, SocketStep};

use super::Replay;
use super::response::wait;
use crate::Captured;

impl Replay<'_> {
    /// What the server sent is taken as the answer to the client's message before it.
    pub(super) fn socket(&self, captured: &Captured, response: &Response, warnings: &mut Vec<&'static str>) -> Outcome {
        let (mut turns, mut last) = (vec![Reaction::default()], response.at);
        for (at, message) in &captured.messages {
            let after_ms = wait(&mut last, *at);
            let step = match message {
                Message { sent: true, .. } => {
                    turns.push(self.reaction(message, *at));
                    continue;
                }
                Message { binary: true, data, .. } => {
                    let bytes = self.credentials.bytes(&BASE64_STANDARD.decode(data).unwrap_or_default());
                    SocketStep { base64: Some(BASE64_STANDARD.encode(bytes)), ..SocketStep::default() }
                }
                Message { data, .. } => {
                    SocketStep { send: Some(self.credentials.text(data, ReadAs::Data).into()), ..SocketStep::default() }
                }
            };
            turns.last_mut().expect("it begins with one").then.0.push(SocketStep { after_ms, ..step });
        }
        // The other codes are as likely to be the page's own leaving.
        let close = captured.exchange.stream.iter().flat_map(|stream| &stream.close);
        for close in close.filter(|close| matches!(close.code, 1007..=1013 | 3000..=4999)) {
            let after_ms = wait(&mut last, captured.exchange.ended.unwrap_or_default());
            let close =
                Some(SocketClose { code: close.code, reason: self.credentials.text(&close.reason, ReadAs::Data) });
            turns.last_mut().expect("it begins with one").then.0.push(SocketStep {
                after_ms,
                close,
                ..SocketStep::default()
            });
        }
        let (on_open, mut reactions) = (turns.remove(0).then, Named::new());
        turns.retain(|turn| !turn.then.is_empty());
        let answered = turns.len();
        turns
            .into_iter()
            .for_each(|turn| _ = reactions.entry(json!([turn.text, turn.json]).to_string()).or_insert(turn));
        warnings.extend((reactions.len() < answered).then_some("a message that was sent again gets its first answer"));
        let mut on_message: Vec<Reaction> = reactions.into_values().collect();
        on_message.sort_by_cached_key(|turn| {
            std::cmp::Reverse(super::leaves(&json!([turn.json, turn.text.iter().collect::<Vec<_>>()])))
        });
        let protocol =
            response.headers.get("sec-websocket-protocol").filter(|name| !self.credentials.is_secret("", name));
        Outcome::Socket(Socket { protocol: protocol.map(str::to_owned), on_open, on_message, template: false })
    }

    fn reaction(&self, message: &Message, at: Millis) -> Reaction {
        let (text, json) = match serde_json::from_str::<Value>(&message.data) {
            _ if message.binary => {
                let bytes = BASE64_STANDARD.decode(&message.data).unwrap_or_default();
                let is_harmless = !self.credentials.is_in(&bytes);
                (BodyCondition::new(&json!({ "binaryEqualTo": message.data })).ok().filter(|_| is_harmless), None)
            }
            Ok(json) if json.is_object() || json.is_array() => (None, self.steady(&json, "", at).map(Into::into)),
            _ => (self.text(&message.data), None),
        };
        Reaction { text, json, ..Reaction::default() }
    }
}
