//! Editing a part of a field's text, an element, or a style rule.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::{Action, CssEdit, DomEdit, Error, Field, Insertion, Result, Target};
use tapline_proof::step::Meaning;

use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Group, Needs, Spec};

/// Append to a field or editable content, insert in it, or replace a range of it. Reports effects.
///
/// With no place given it appends. Offsets are UTF-16 units from 0; in editable content they count its text nodes.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TextEdit {
    /// The field; by default the focused one.
    target: Option<Target>,
    /// The text to put in; empty to delete the range.
    value: String,
    /// Insert at this offset.
    start: Option<u32>,
    /// Replace from `start` up to this offset.
    end: Option<u32>,
    /// Insert at the caret, in place of what is selected.
    #[serde(default)]
    at_caret: bool,
}

impl Operation for TextEdit {
    const SPEC: Spec = Spec::acts("text_edit", Group::Input)
        .needs(Needs::Action)
        .positional(2)
        .example(r#"{"target":"textbox \"Title\"","value":"Final","start":0,"end":5}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        match (self.start, self.end) {
            (None, Some(_)) => Err(Error::invalid("end needs start")),
            (Some(_), _) if self.at_caret => Err(Error::invalid("give either start or at_caret")),
            (Some(start), Some(end)) if end < start => Err(Error::invalid("end is before start")),
            _ => Ok(()),
        }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(self.action())
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(self.action()).await
    }
}

impl TextEdit {
    fn action(&self) -> Action {
        let insert = Some(Insertion { start: self.start, end: self.end, at_caret: self.at_caret });
        Action::Fill {
            fields: vec![Field { target: self.target.clone(), value: self.value.clone(), insert, per_key: false }],
        }
    }
}

impl Operation for DomEdit {
    const SPEC: Spec =
        Spec::acts("dom_edit", Group::Input).needs(Needs::Action).example(r#"{"target":"css=#banner","remove":true}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        let contents = [self.text.is_some(), self.html.is_some(), self.remove].into_iter().filter(|given| *given);
        match contents.count() {
            0 if self.attributes.is_empty() && self.remove_attributes.is_empty() => {
                Err(Error::invalid("dom_edit needs text, html, attributes, remove_attributes or remove"))
            }
            2.. => Err(Error::invalid("give only one of text, html and remove")),
            _ => Ok(()),
        }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::DomEdit(self.clone()))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(Action::DomEdit(self)).await
    }
}

impl Operation for CssEdit {
    const SPEC: Spec = Spec::acts("css_edit", Group::Input)
        .needs(Needs::Action)
        .positional(2)
        .example(r#"{"selector":".backdrop","properties":{"z-index":"1"}}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        if self.properties.is_empty() { Err(Error::invalid("properties is empty")) } else { Ok(()) }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::CssEdit(self.clone()))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(Action::CssEdit(self)).await
    }
}
