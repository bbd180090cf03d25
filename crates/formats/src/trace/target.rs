//! Playwright's selectors as targets.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::{head, regex};
use tapline_model::{Target, TargetStep, role_named};

static STEP: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:"(?:[^"\\]|\\.)*"|>?[^>])+"#));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#""(?:[^"\\]|\\.)*""#));

/// What has no equal among targets is kept as Playwright wrote it. With `is_typing`, a label names a text field.
pub(super) fn target(selector: &str, is_typing: bool) -> Option<Target> {
    let steps: Vec<TargetStep> =
        STEP.find_iter(selector).map(|part| step(part.as_str().trim_start_matches('>').trim(), is_typing)).collect();
    Target::of(steps)
        .or_else(|| Target::of(vec![TargetStep::Css(head(selector, 1000).replace(">>", "›").trim().to_owned())]))
}

fn step(part: &str, is_typing: bool) -> TargetStep {
    let (engine, body) = part.split_once('=').unwrap_or(("", part));
    let quoted = |text: &str| serde_json::from_str::<String>(QUOTED.find(text)?.as_str()).ok();
    let named = match engine.trim_start_matches("internal:") {
        "role" => role_named(body.split('[').next().unwrap_or(body)).map(|role| TargetStep::Role {
            role: role.to_owned(),
            name: body
                .split_once("[name=")
                .filter(|(_, name)| name.starts_with('"'))
                .and_then(|(_, name)| quoted(name)),
        }),
        "label" if is_typing => quoted(body).map(|name| TargetStep::Role { role: "textbox".into(), name: Some(name) }),
        "label" | "text" | "has-text" => Some(TargetStep::Text(quoted(body).unwrap_or(body.to_owned()))),
        "testid" | "attr" => Some(TargetStep::Css(body.replace("\"s]", "\"]").replace("\"i]", "\" i]"))),
        "nth" => body.parse::<usize>().ok().map(|from_zero| TargetStep::Nth(from_zero.saturating_add(1))),
        "css" => Some(TargetStep::Css(body.to_owned())),
        _ => None,
    };
    named.unwrap_or_else(|| TargetStep::Css(part.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_spelled_as_a_target() {
        for (selector, wanted) in [
            (
                r#"internal:role=row[name="A >> B"i] >> internal:role=button >> nth=0"#,
                r#"row "A >> B" >> button >> nth=1"#,
            ),
            (r#"internal:label="Name"i"#, r#"textbox "Name""#),
            (r#"internal:testid=[data-testid="pay"s]"#, r#"css=[data-testid="pay"]"#),
            ("ul > li >> nth=-1", "css=ul > li >> css=nth=-1"),
        ] {
            assert_eq!(target(selector, true).unwrap().to_string(), wanted);
        }
    }
}
