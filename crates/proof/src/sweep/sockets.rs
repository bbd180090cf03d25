//! Standing in for the WebSockets that the first run wrote to, so that later runs send the server nothing.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tapline_model::{Event, Exchange, Message, Millis, Resource};
use tapline_rules::{Condition, OneOrMany, Outcome, Reaction, Rule, Socket, SocketStep, When};

use super::calls::when;

/// A rule for each address, which answers each connection as the first run's was answered. `events` has the sockets and
/// their messages.
pub(super) fn guards(events: &[Event]) -> Vec<Rule> {
    let mut addresses: Vec<(When, Vec<Socket>)> = Vec::new();
    for socket in events.iter().filter_map(Event::exchange).filter(|exchange| is_apps_socket(exchange)) {
        let Some(when) = when(socket, "") else { continue };
        let script = script(socket, events);
        match addresses.iter_mut().find(|(known, _)| *known == when) {
            Some((_, scripts)) => scripts.push(script),
            None => addresses.push((when, vec![script])),
        }
    }
    addresses.retain(|(_, scripts)| scripts.iter().any(|script| !script.on_message.is_empty()));
    let rule = |(when, scripts): (When, Vec<Socket>)| {
        Rule::new(when, Outcome::Sequence(scripts.into_iter().map(Outcome::Socket).collect()))
    };
    addresses.into_iter().map(rule).collect()
}

/// Whether a run sent a message that the first did not, and that no stand-in could answer therefore.
pub(super) fn has_new_message(first: &[Event], later: &[Event]) -> bool {
    let known: Vec<_> = sent(first).map(|message| &message.data).collect();
    !known.is_empty() && sent(later).any(|message| !known.contains(&&message.data))
}

fn sent(events: &[Event]) -> impl Iterator<Item = &Message> {
    events.iter().filter_map(Event::message).filter(|message| message.sent && !message.dev_server)
}

/// As a rule's condition reads it.
fn text_of(message: &Message) -> String {
    match message.binary {
        true => String::from_utf8_lossy(&BASE64_STANDARD.decode(&message.data).unwrap_or_default()).into_owned(),
        false => message.data.clone(),
    }
}

fn is_apps_socket(exchange: &Exchange) -> bool {
    exchange.resource == Resource::WebSocket && !exchange.is_dev_servers() && exchange.rule.is_none()
}

/// What the server sent between two of the page's messages counts as its answer to the first.
fn script(socket: &Exchange, events: &[Event]) -> Socket {
    let protocol = socket.response.as_ref().and_then(|response| response.headers.get("sec-websocket-protocol"));
    let mut script = Socket { protocol: protocol.map(str::to_owned), ..Socket::default() };
    let mut last: Millis = socket.started;
    for event in events {
        let Some(message) = event.message().filter(|message| message.request == socket.id) else { continue };
        let after_ms = (event.at - last).max(0) as u64;
        last = event.at;
        if message.sent {
            let text = Some(Condition::equal_to(&text_of(message)));
            script.on_message.push(Reaction { text, json: None, then: OneOrMany::default() });
            continue;
        }
        let step = match message.binary {
            true => SocketStep { after_ms, base64: Some(message.data.clone()), ..SocketStep::default() },
            false => SocketStep { after_ms, send: Some(message.data.clone().into()), ..SocketStep::default() },
        };
        match script.on_message.last_mut() {
            Some(reaction) => reaction.then.0.push(step),
            None => script.on_open.0.push(step),
        }
    }
    script
}
