//! A request with its response and its messages, from a HAR or from the timeline.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tapline_model::{Body, Entry, Event, Exchange, Message, Millis, Redactor, Resource};
use tapline_rules::{Respond, json};

use crate::Note;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Captured {
    pub exchange: Exchange,
    /// Each with its time.
    pub messages: Vec<(Millis, Message)>,
}

impl Captured {
    /// The requests among `events`, each with the messages that follow it there.
    pub fn gather(events: impl IntoIterator<Item = Event>) -> Vec<Self> {
        let (mut all, mut places) = (Vec::new(), HashMap::new());
        for event in events {
            match event.entry {
                Entry::Request(exchange) => {
                    places.insert(exchange.id, all.len());
                    all.push(Self { exchange: *exchange, messages: Vec::new() });
                }
                Entry::Message(message) => {
                    if let Some(&place) = places.get(&message.request) {
                        all[place].messages.push((event.at, message));
                    }
                }
                _ => {}
            }
        }
        all
    }

    /// Masks all of them, and says which of their answers changed, since an export may be served again.
    pub fn all_masked(all: Vec<Self>, redactor: &Redactor) -> (Vec<Self>, Vec<Note>) {
        let mut notes = Vec::new();
        let mut mask = |captured: Self| {
            let masked = captured.clone().masked(redactor);
            let names = captured.masked_in_answer(&masked, redactor);
            notes.extend(Note::naming(captured.exchange.id, "its answer has a mask in place of", names));
            masked
        };
        (all.into_iter().map(&mut mask).collect(), notes)
    }

    fn masked_in_answer(&self, masked: &Self, redactor: &Redactor) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        if let (Some(response), Some(masked)) = (&self.exchange.response, &masked.exchange.response) {
            for (header, _) in response.headers.iter().zip(masked.headers.iter()).filter(|(was, is)| was != is) {
                names.extend(redactor.secret_names(&header.name, &header.value));
            }
            if response.body.bytes != masked.body.bytes {
                names.extend(redactor.secret_names("", &String::from_utf8_lossy(&response.body.bytes)));
            }
        }
        for ((_, message), (_, masked)) in self.messages.iter().zip(&masked.messages) {
            if !message.sent && message.data != masked.data {
                match message.binary {
                    true => names.extend(["a secret in a binary message".to_owned()]),
                    false => names.extend(redactor.secret_names("", &message.data)),
                }
            }
        }
        names
    }

    /// Masks it for an export, in which binary content leaves too. Such content cannot take a mask without
    /// breaking, so it is withheld if it holds a secret.
    pub fn masked(mut self, redactor: &Redactor) -> Self {
        let has_secret = |bytes: &[u8]| {
            matches!(redactor.text(&String::from_utf8_lossy(bytes)), Cow::Owned(_))
                || matches!(redactor.overwritten(bytes), Cow::Owned(_))
        };
        for (_, message) in self.messages.iter_mut().filter(|(_, message)| message.binary) {
            let bytes = BASE64_STANDARD.decode(&message.data).unwrap_or_default();
            match std::str::from_utf8(&bytes) {
                Ok(text) => message.data = BASE64_STANDARD.encode(&*redactor.text(text)),
                Err(_) if has_secret(&bytes) => (message.data, message.truncated) = (String::new(), true),
                Err(_) => {}
            }
        }

        let event = |at, entry| Event::new(0, at, None, entry);
        let messages = self.messages.into_iter().map(|(at, message)| event(at, Entry::Message(message)));
        let mut events: Vec<_> = [event(0, Entry::Request(self.exchange.into()))].into_iter().chain(messages).collect();
        events.iter_mut().for_each(|event| redactor.event(event));
        let mut masked = Self::gather(events).remove(0);

        let Exchange { request_body, response, resource, .. } = &mut masked.exchange;
        let is_media = matches!(resource, Resource::Image | Resource::Font | Resource::Media);
        let bodies = response.iter_mut().filter(|_| !is_media).map(|response| &mut response.body).chain([request_body]);
        for body in bodies.filter(|body| body.text().is_none() && has_secret(&body.bytes)) {
            *body = Body { size: body.size, ..Body::missing("it is binary and holds a secret") };
        }
        masked
    }
}

/// Whether HTTP lets this response have no body, whatever its headers say.
pub(crate) fn is_bodiless(method: &str, status: u16) -> bool {
    method.eq_ignore_ascii_case("HEAD") || matches!(status, 100..=199 | 204 | 205 | 304)
}

/// A status that another tool wrote as a number or as text, or left out for 200.
pub(crate) fn status(written: &Value) -> Option<u16> {
    match written.as_str().map(str::trim) {
        _ if written.is_null() => Some(200),
        Some("") => Some(200),
        text => json::whole(written).and_then(|status| status.try_into().ok()).or_else(|| text?.parse().ok()),
    }
}

/// As text, unless it is binary.
pub(crate) fn set_body(respond: &mut Respond, bytes: &[u8]) {
    match plain_text(bytes) {
        Some("") => {}
        Some(text) => respond.body = Some(text.to_owned()),
        None => respond.base64 = Some(BASE64_STANDARD.encode(bytes)),
    }
}

/// `bytes` as text that a person could read and edit.
pub(crate) fn plain_text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok().filter(|text| !text.bytes().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x1a)))
}
