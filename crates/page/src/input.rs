//! Trusted mouse and keyboard events.

use serde_json::{Value, json};
use tapline_model::{Button, Click, Modifier, Point, Result};

use crate::Page;
use crate::delivery::Command;
use crate::keys::{Chord, Key, mask};

pub async fn hover(page: &Page, at: Point) -> Result<()> {
    deliver_moves_at_once(page);
    page.dispatch(vec![mouse("mouseMoved", at, json!({}))]).await
}

/// The browser keeps a move for the next frame, which in a background tab is up to a second away, unless the overlay is
/// enabled. It draws nothing until it is asked to.
pub fn deliver_moves_at_once(page: &Page) {
    page.session.send("DOM.enable", json!({}));
    page.session.send("Overlay.enable", json!({}));
}

/// Presses and releases at `at`, with the button, count and modifiers of `click`.
pub fn click(at: Point, click: &Click) -> Vec<Command> {
    let (button, held) = match click.button {
        Button::Left => ("left", 1),
        Button::Right => ("right", 2),
        Button::Middle => ("middle", 4),
    };
    let modifiers = mask(&click.modifiers);
    let mut events = Vec::new();
    for count in 1..=1 + u8::from(click.double) {
        for (kind, buttons, force) in [("mousePressed", held, 0.5), ("mouseReleased", 0, 0.0)] {
            let event = json!({
                "button": button, "buttons": buttons, "clickCount": count, "modifiers": modifiers, "force": force,
            });
            events.push(mouse(kind, at, event));
        }
    }
    holding(&click.modifiers, events)
}

pub async fn wheel(page: &Page, at: Point, by: Point) -> Result<()> {
    let turn = mouse("mouseWheel", at, json!({ "deltaX": by.x, "deltaY": by.y }));
    page.dispatch(vec![mouse("mouseMoved", at, json!({})), turn]).await
}

pub async fn press(page: &Page, chord: &Chord) -> Result<()> {
    let key = &chord.key;
    let modifiers = mask(&chord.modifiers) | if key.shifted { mask(&[Modifier::Shift]) } else { 0 };
    let mut down = keyboard(if key.text.is_empty() { "rawKeyDown" } else { "keyDown" }, key, modifiers);
    down.1["text"] = json!(key.text);
    down.1["unmodifiedText"] = json!(key.text);
    if let Some(command) = chord.mac_command().filter(|_| cfg!(target_os = "macos")) {
        down.1["commands"] = json!([command]);
    }
    page.dispatch(holding(&chord.modifiers, vec![down, keyboard("keyUp", key, modifiers)])).await
}

/// Enters text as an input method does: with `beforeinput` and `input`, and no key events.
pub async fn insert(page: &Page, text: &str) -> Result<()> {
    page.dispatch(vec![("Input.insertText", json!({ "text": text }))]).await
}

fn holding(modifiers: &[Modifier], events: Vec<Command>) -> Vec<Command> {
    let indices = 0..modifiers.len();
    let downs = indices.clone().map(|n| keyboard("rawKeyDown", &Key::of(modifiers[n]), mask(&modifiers[..=n])));
    let ups = indices.rev().map(|n| keyboard("keyUp", &Key::of(modifiers[n]), mask(&modifiers[..n])));
    downs.chain(events).chain(ups).collect()
}

fn mouse(kind: &str, at: Point, mut event: Value) -> Command {
    event["type"] = json!(kind);
    event["x"] = json!(at.x);
    event["y"] = json!(at.y);
    ("Input.dispatchMouseEvent", event)
}

fn keyboard(kind: &str, key: &Key, modifiers: u8) -> Command {
    let is_left_modifier = key.code.strip_suffix("Left") == Some(&key.name);
    let event = json!({
        "type": kind, "key": key.name, "code": key.code, "windowsVirtualKeyCode": key.number,
        "modifiers": modifiers, "location": u8::from(is_left_modifier),
    });
    ("Input.dispatchKeyEvent", event)
}
