//! The catalogue of operations, one of them in full, or a page of the manual.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result, name_of};

use crate::context::Context;
use crate::manual::TOPICS;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Definition, Effect, Group, Needs, OPERATIONS, Spec, definition, spell};

/// List all operations, search them, or explain one.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Help {
    /// An operation, a group, a need in plain words, or: backend, targets, filters, mocking, rule_format, conditions, templates, replies.
    topic: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Manual {
    operations: Vec<Described>,
    /// The topic whose page of the manual is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Described {
    name: String,
    group: Group,
    effect: Effect,
    summary: String,
    /// Present when it was asked for by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    input_schema: Option<Map<String, Value>>,
}

impl Operation for Help {
    const SPEC: Spec =
        Spec::reads("help", Group::Session).needs(Needs::Nothing).by_default().example(r#"{"topic":"scroll"}"#);
    type Output = Manual;

    async fn run(self, _: &Context) -> Result<Manual> {
        let topic = self.topic.unwrap_or_default().trim().to_lowercase();
        if let Ok(named) = definition(&topic) {
            return Ok(Manual {
                operations: vec![Described { input_schema: Some(named.input_schema()), ..Described::of(named) }],
                page: None,
            });
        }
        if let Some((name, _)) =
            TOPICS.iter().find(|(name, _)| name.trim_end_matches('s') == topic.trim_end_matches('s'))
        {
            return Ok(Manual { page: Some((*name).to_owned()), ..Manual::default() });
        }
        let group = Group::ALL.iter().copied().find(|group| name_of(group) == topic);
        let found: Vec<_> = match group {
            None if !topic.is_empty() => super::search::search(&topic),
            _ => {
                OPERATIONS.iter().filter(|operation| group.is_none_or(|group| operation.spec.group == group)).collect()
            }
        };
        if found.is_empty() {
            return Err(Error::new(Code::NotFound, format!("no operation is about {}", quote(&topic, 80))).next(
                "list them all",
                "help",
                json!({}),
            ));
        }
        Ok(Manual { operations: found.into_iter().map(Described::of).collect(), page: None })
    }
}

impl Described {
    fn of(definition: &Definition) -> Self {
        let Spec { name, group, effect, .. } = definition.spec;
        Self { name: name.to_owned(), group, effect, summary: definition.summary().to_owned(), input_schema: None }
    }
}

impl Output for Manual {
    fn render(&self, out: &mut Text) {
        TOPICS.iter().filter(|(name, _)| self.page.as_deref() == Some(name)).for_each(|(_, page)| out.line(page));
        if let [one] = &self.operations[..]
            && let Ok(definition) = definition(&one.name)
        {
            return render_in_full(out, definition);
        }
        let is_catalogue = self.operations.len() == OPERATIONS.len();
        for group in self.operations.chunk_by(|a, b| a.group == b.group) {
            // Every summary would not fit in a reply, so a group with no default tool gives only its names.
            if is_catalogue && !OPERATIONS.iter().any(|it| it.spec.default && it.spec.group == group[0].group) {
                let names: Vec<_> = group.iter().map(|operation| operation.name.as_str()).collect();
                say!(out, "{}: {}", name_of(&group[0].group), names.join(", "));
                continue;
            }
            say!(out, "{}:", name_of(&group[0].group));
            group.iter().for_each(|operation| say!(out, "  {}: {}", operation.name, operation.summary));
        }
        if !self.operations.is_empty() {
            say!(out, "for one's arguments, or a group's summaries: {}", out.call("help", json!({ "topic": "NAME" })));
        }
    }
}

fn render_in_full(out: &mut Text, definition: &Definition) {
    say!(
        out,
        "{} ({}): {}",
        definition.spec.name,
        name_of(&definition.spec.effect),
        definition.description().replace("\n\n", " ")
    );
    for argument in definition.arguments() {
        let required = if argument.required { ", required" } else { "" };
        say!(out, "  {} ({}{required}): {}", argument.name, argument.shape, argument.description.replace("\n\n", " "));
    }
    say!(out, "example: {}", spell(out.front(), &definition.example()));
}
