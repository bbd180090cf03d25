//! Playwright's calls as actions.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use tapline_model::{Action, Click, Direction, Drag, Field, Navigate, Point, Press, Script, Scroll, Upload};
use tapline_rules::json::text;

use super::target::target;

/// `None` for a call that does nothing to a page, such as an assertion or a wait.
pub(super) fn action(method: &str, arguments: &Value) -> Option<Action> {
    let is_typing = matches!(method, "fill" | "type");
    let at = |key: &str| arguments[key].as_str().and_then(|selector| target(selector, is_typing));
    let target = at("selector");
    let navigate = |url: String| Action::Navigate(Navigate { url, hard: false });
    let fill = |value: String, per_key| Action::Fill {
        fields: vec![Field { target: at("selector"), value, per_key, insert: None }],
    };
    let list = |key: &str| arguments[key].as_array().into_iter().flatten();
    Some(match method {
        "goto" => navigate(text(&arguments["url"])),
        "reload" => navigate("reload".into()),
        "goBack" => navigate("back".into()),
        "goForward" => navigate("forward".into()),
        "click" | "dblclick" | "tap" | "mouseClick" | "touchscreenTap" => Action::Click(Click {
            target,
            point: Point::deserialize(arguments.get("position").unwrap_or(arguments)).ok(),
            button: Deserialize::deserialize(&arguments["button"]).unwrap_or_default(),
            double: method == "dblclick" || arguments["clickCount"] == 2,
            modifiers: list("modifiers").filter_map(|name| Deserialize::deserialize(name).ok()).collect(),
        }),
        "hover" => Action::Hover { target: target? },
        "fill" => fill(text(&arguments["value"]), false),
        "type" | "keyboardType" => fill(text(&arguments["text"]), true),
        "keyboardInsertText" => fill(text(&arguments["text"]), false),
        "check" | "uncheck" => fill((method == "check").to_string(), false),
        "selectOption" => {
            let chosen = list("options").filter_map(|option| option.as_object()?.values().next());
            fill(chosen.map(text).collect::<Vec<_>>().join(", "), false)
        }
        "press" | "keyboardPress" => Action::Press(Press { key: text(&arguments["key"]), target }),
        "dragAndDrop" => Action::Drag(Drag { target: at("source"), to: at("target"), ..Drag::default() }),
        "scrollIntoViewIfNeeded" => Action::Scroll(Scroll { target, ..Scroll::default() }),
        "mouseWheel" => {
            let pixels = arguments["deltaY"].as_f64().unwrap_or_default();
            let direction = if pixels < 0.0 { Direction::Up } else { Direction::Down };
            Action::Scroll(Scroll { target, direction: Some(direction), pixels: Some(pixels.abs() as u32) })
        }
        "setInputFiles" => {
            let names = list("localPaths").chain(list("payloads").map(|file| &file["name"]));
            let paths: Vec<PathBuf> = names.map(|name| text(name).into()).collect();
            Action::Upload(Upload::deserialize(serde_json::json!({ "paths": paths, "target": target })).ok()?)
        }
        "evaluateExpression" | "evaluateExpressionHandle" | "evalOnSelector" => {
            Action::Evaluate(Script { expression: text(&arguments["expression"]), target, ..Script::default() })
        }
        _ => return None,
    })
}
