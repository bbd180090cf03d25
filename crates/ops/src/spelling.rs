//! Writing a call the way that its reader would make it.

use serde_json::{Value, json};
use tapline_engine::Front;
use tapline_model::{Call, Error};

use crate::{Effect, definition};

pub fn spell(front: &Front, Call { tool, args }: &Call) -> String {
    let has_args = args.as_object().is_some_and(|args| !args.is_empty());
    match front {
        Front::Cli | Front::Dashboard => command_line(tool, args),
        Front::Mcp { listed } if listed.contains(tool) && has_args => format!("{tool} {args}"),
        Front::Mcp { listed } if listed.contains(tool) => tool.clone(),
        Front::Mcp { .. } => {
            let reads = definition(tool).is_ok_and(|definition| definition.spec.effect == Effect::Reads);
            let call = if has_args { json!({ "tool": tool, "args": args }) } else { json!({ "tool": tool }) };
            format!("{} {call}", if reads { "read" } else { "call" })
        }
    }
}

fn command_line(tool: &str, args: &Value) -> String {
    let mut line = format!("tapline {}", tool.replace('_', " "));
    let positional =
        definition(tool).into_iter().flat_map(|found| found.arguments().iter().take(found.spec.positional));
    let mut positional = positional.map(|argument| argument.name.as_str()).peekable();
    for (name, value) in args.as_object().into_iter().flatten() {
        let flag = format!(" --{}", name.replace('_', "-"));
        line += &match value {
            Value::Bool(true) => flag,
            Value::Bool(false) => flag + "=false",
            value if positional.next_if_eq(&name.as_str()).is_some() => format!(" {}", word(value)),
            value => format!("{flag} {}", word(value)),
        };
    }
    line
}

fn word(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| tapline_model::text::inline(text, usize::MAX));
    shlex::try_quote(&text).expect("control characters were escaped").into_owned()
}

/// Joins an error's next call to its hint. Someone at the dashboard has no use for a command.
pub(crate) fn spelled(front: &Front, mut error: Error) -> Error {
    if let Some(call) = error.next.take().filter(|_| !matches!(front, Front::Dashboard)) {
        error.hint = Some(format!("{}: {}", error.hint.unwrap_or_default(), spell(front, &call)));
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_spelled_for_its_reader() {
        let call = |tool: &str, args| Call { tool: tool.into(), args };
        let mcp = Front::Mcp { listed: vec!["click".into()] };
        let click = call("click", json!({ "target": "button \"Go\"", "double": true, "settle_ms": 0 }));
        assert_eq!(spell(&Front::Cli, &click), r#"tapline click 'button "Go"' --double --settle-ms 0"#);
        assert_eq!(spell(&mcp, &click), r#"click {"target":"button \"Go\"","double":true,"settle_ms":0}"#);
        assert_eq!(spell(&mcp, &call("jobs", json!({}))), r#"read {"tool":"jobs"}"#);
        assert_eq!(
            spell(&mcp, &call("rule_delete", json!({ "id": "m1" }))),
            r#"call {"tool":"rule_delete","args":{"id":"m1"}}"#
        );
    }
}
