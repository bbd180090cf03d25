//! Masking secrets on the way out.
//!
//! A secret is known in one of four ways: by the type that holds it (`typed` and `events`), by the name that it sits
//! under (`names`, found by `document`, and in text by `pairs`, `markup` and `json_text`), by its own look (`shapes` and
//! `keys`), or by having been seen before (`memory`). Its mask carries a keyed fingerprint, so a reader can tell "the
//! same token" from "another token" without seeing either.

mod document;
mod events;
mod inside;
mod json_text;
mod keys;
mod markup;
mod masking;
mod memory;
mod names;
mod national;
mod overwrite;
mod pairs;
mod pass;
mod restore;
mod shapes;
mod stand_in;
#[cfg(test)]
mod tests;
mod typed;
mod values;

use std::borrow::Cow;
use std::sync::Arc;

use hmac::{Hmac, Mac};
use parking_lot::RwLock;
use sha2::Sha256;

pub use self::document::mask_emails;
pub use self::masking::{Masking, SecretKind};
use self::memory::Memory;
pub use self::memory::spellings as secret_spellings;
pub use self::names::is_secret_name;
use self::names::{Class, classify};
use self::pass::{Pass, Span, is_mask};
pub use self::restore::{Secrets, has_mask};
pub use self::stand_in::{ReadAs, STAND_IN};
pub use self::typed::{AppJson, HoldsSecrets};
pub use self::values::{is_secret_field, is_slug};
use crate::{Body, Element, Entry, Exchange, Headers};

/// How much of each body or message is searched for secrets to remember.
const LEARN_BYTES: usize = 32 * 1024;
/// A bound that keeps masking linear in time. Ordinary text needs none.
const EXTRA_PASSES: usize = 3;

#[derive(Clone)]
pub struct Redactor {
    keyed: Hmac<Sha256>,
    memory: Arc<RwLock<Memory>>,
    masking: Masking,
}

impl Redactor {
    pub fn new(key: [u8; 32]) -> Self {
        let keyed = Hmac::new_from_slice(&key).expect("HMAC takes a key of any length");
        Self { keyed, memory: Arc::default(), masking: Masking::default() }
    }

    /// The same key and the same memory, under one client's settings.
    pub fn with(&self, masking: Masking) -> Self {
        Self { keyed: self.keyed.clone(), memory: self.memory.clone(), masking }
    }

    pub fn hides(&self, kind: SecretKind) -> bool {
        self.masking.hides(kind)
    }

    /// Masks `secret` wherever it shows from now on. False if it is known already, or could be an ordinary word.
    pub fn remember(&self, secret: &str) -> bool {
        self.memory.write().add(secret, memory::Shelf::Told)
    }

    /// Remembers the credentials that an exchange, a message, a variable or a statement carries, and returns those that are new.
    pub fn learn(&self, entry: &Entry) -> Vec<String> {
        let (sent, received) = match entry {
            Entry::Request(exchange) => {
                (secrets_in(|pass| scan_request(exchange, pass)), secrets_in(|pass| scan_response(exchange, pass)))
            }
            Entry::Message(message) if !message.binary => {
                let start = &message.data[..message.data.floor_char_boundary(LEARN_BYTES)];
                (Vec::new(), secrets_in(|pass| drop(pass.text(start))))
            }
            Entry::Console(entry) if entry.stack.iter().any(|frame| !frame.variables.is_empty()) => {
                (inside::secrets_of_frames(&entry.stack), Vec::new())
            }
            Entry::Statement(statement) => (inside::secrets_of_statement(statement), Vec::new()),
            Entry::Probe(hit) => (inside::secrets_of_frames(std::slice::from_ref(&hit.frame)), Vec::new()),
            _ => return Vec::new(),
        };
        // Servers also send labels and translations under names such as `password`.
        let received = received.into_iter().filter(|secret| values::is_generated(secret));
        let mut found: Vec<String> = sent.into_iter().chain(received).take(memory::SHELF / 8).collect();
        found.retain(|secret| self.memory.read().wants(secret) && self.memory.write().add(secret, memory::Shelf::Seen));
        found
    }

    /// `[masked:3fa91c]`: the same for the same secret.
    pub fn mask(&self, secret: &str) -> String {
        if is_mask(secret) {
            return secret.to_owned();
        }
        let digest = self.keyed.clone().chain_update(secret).finalize().into_bytes();
        format!("[masked:{:02x}{:02x}{:02x}]", digest[0], digest[1], digest[2])
    }

    /// Any text with its secrets masked. Valid JSON stays valid, and masked text stays as it is.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.under(None, text)
    }

    /// Whether what was typed into a control is a secret, by the control's kind or by its label.
    pub fn is_typed_secret(&self, control: &Element, typed: &str) -> bool {
        let is_search = ["search", "filter"].iter().any(|word| control.name.to_lowercase().contains(word));
        control.sensitive
            || (control.role == "textbox" && !is_search && is_mask(&self.under(classify(&control.name), typed)))
    }

    /// Like [`Self::text`], for a value whose name may say that it is secret.
    fn under<'a>(&self, class: Option<Class>, text: &'a str) -> Cow<'a, str> {
        if !self.hides(SecretKind::All) {
            return text.into();
        }
        let memory = self.memory.read();
        let mut mask = |span: &Span| format!("{0}{1}{0}", span.quote, self.mask(&span.secret));
        let mut pass = Pass::new(Some(&memory), &self.masking, &mut mask);
        let Cow::Owned(mut masked) = pass.value(class, text) else { return text.into() };
        // A mask changes how its neighbours read, which can bare another secret.
        for _ in 0..EXTRA_PASSES {
            let Cow::Owned(again) = pass.value(class, &masked) else { break };
            masked = again;
        }
        masked.into()
    }
}

fn secrets_in(scan: impl FnOnce(&mut Pass)) -> Vec<String> {
    let mut found = Vec::new();
    let mut note = |span: &Span| {
        found.extend(span.memorable.then(|| span.secret.clone()));
        "[masked:000000]".to_owned()
    };
    scan(&mut Pass::new(None, &Masking::default(), &mut note));
    found
}

fn scan_request(exchange: &Exchange, pass: &mut Pass) {
    pass.text(&exchange.url[..exchange.url.floor_char_boundary(LEARN_BYTES)]);
    scan_headers(&exchange.request_headers, pass);
    scan_body(&exchange.request_body, pass);
}

fn scan_response(exchange: &Exchange, pass: &mut Pass) {
    let Some(response) = &exchange.response else { return };
    scan_headers(&response.headers, pass);
    // Scripts and pages are full of `token:` and `password=` that are code.
    if exchange.resource.is_api() || response.mime.ends_with("json") {
        scan_body(&response.body, pass);
    }
}

fn scan_headers(headers: &Headers, pass: &mut Pass) {
    for header in headers.iter() {
        if let Some(class) = classify(&header.name) {
            pass.value(Some(class), &header.value);
        }
    }
}

fn scan_body(body: &Body, pass: &mut Pass) {
    let start = Body { bytes: body.bytes.slice(..body.bytes.len().min(LEARN_BYTES)), ..Body::default() };
    if let Some(text) = start.text() {
        pass.text(&text);
    }
}
