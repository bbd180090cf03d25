//! A stored action as the step that does it again.

use serde_json::{Value, json};
use tapline_model::{Action, ActionRecord, Field, Redactor, Target};

use super::Recording;
use crate::step::Step;

/// Refs become lasting targets, and what was typed into a secret control becomes its mask. A fill that broke off has
/// only the fields that it reached, unless it is `whole`.
pub(super) fn step_of(record: &ActionRecord, whole: bool, recording: &mut Recording, redactor: &Redactor) -> Step {
    let target = |input| lasting_target(record, input);
    let secret_control = |input: usize, typed: &str| {
        let element = record.touched.get(input)?.element.as_ref()?;
        redactor.is_typed_secret(element, typed).then_some(element)
    };
    let aimed = |operation: &str, mut args: Value| {
        args["target"] = json!(target(0));
        Step::new(operation, args)
    };
    match &record.action {
        Action::Navigate(navigate) => {
            let url = recording.relative(&navigate.url);
            Step::new("navigate", json!(tapline_model::Navigate { url, hard: navigate.hard }))
        }
        Action::Click(click) => {
            let mut args = json!(tapline_model::Click { point: None, ..click.clone() });
            if let Some(point) = click.point {
                (args["x"], args["y"]) = (point.x.into(), point.y.into());
            }
            aimed("click", args)
        }
        Action::Press(press) => {
            let mut key = press.key.clone();
            if let Some(control) = secret_control(0, "").filter(|_| key.chars().count() == 1) {
                key = recording.secrets.typed(redactor, &control.name, Some(&key));
            }
            aimed("press", json!({ "key": key }))
        }
        Action::Fill { fields } => {
            let reached = if whole { fields.len() } else { record.touched.len() };
            let mut written = Vec::new();
            for (input, field) in fields.iter().enumerate().take(reached) {
                let mut field = Field { target: target(input), ..field.clone() };
                if input >= record.touched.len() {
                    // The value of a fill that was refused is not kept.
                    field.value = recording.secrets.typed(redactor, &format!("value {}", json!(field.target)), None);
                } else if let Some(control) = secret_control(input, &field.value).filter(|_| !field.value.is_empty()) {
                    field.value = recording.secrets.typed(redactor, &control.name, Some(&field.value));
                }
                written.push(field);
            }
            fill(&written)
        }
        Action::Drag(drag) => {
            Step::new("drag", json!(tapline_model::Drag { target: target(0), to: target(1), ..*drag }))
        }
        Action::Edit(edit) => {
            let edits = edit.edits.iter().map(|it| json!({ "start": it.start, "end": it.end(), "text": it.text }));
            aimed("editor_edit", json!({ "hash": edit.hash, "edits": edits.collect::<Value>() }))
        }
        Action::Evaluate(script) => {
            aimed("evaluate", json!(tapline_model::Script { only_reads: false, ..script.clone() }))
        }
        Action::Dialog(answer) => Step::new("dialog", json!(answer)),
        Action::Hover { .. } => aimed("hover", json!({})),
        Action::Scroll(scroll) => aimed("scroll", json!(scroll)),
        Action::Touch(touch) => aimed("touch", json!(touch)),
        Action::Exhaust(exhaust) => aimed("exhaust", json!(exhaust)),
        Action::Upload(upload) => aimed("upload", json!(upload)),
        Action::DomEdit(edit) => aimed("dom_edit", json!(edit)),
        Action::CssEdit(edit) => aimed("css_edit", json!(edit)),
    }
}

fn lasting_target(record: &ActionRecord, input: usize) -> Option<Target> {
    let durable = record.touched.get(input).and_then(|touched| touched.durable.as_ref());
    let refused = record.refused_for.as_ref().filter(|_| input == record.touched.len());
    durable.or(refused).or(record.action.target(input)).cloned()
}

fn fill(fields: &[Field]) -> Step {
    match fields {
        [Field { target, value, insert: Some(place), .. }] => {
            let at_caret = place.at_caret.then_some(true);
            let args = json!({ "target": target, "value": value, "start": place.start, "end": place.end, "at_caret": at_caret });
            Step::new("text_edit", args)
        }
        [field] => Step::new("fill", json!(field)),
        _ => Step::new("fill", json!({ "fields": fields })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(record: Value, whole: bool) -> Value {
        let record = serde_json::from_value(record).unwrap();
        step_of(&record, whole, &mut Recording::default(), &Redactor::new([0; 32])).into()
    }

    #[test]
    fn a_ref_gives_way_to_the_lasting_target() {
        let click = json!({ "id": "a1", "do": "click", "target": "e4", "point": { "x": 1.0, "y": 2.0 }, "touched": [{ "durable": "button \"Pay\"" }] });
        assert_eq!(written(click, false), json!({ "click": { "target": "button \"Pay\"", "x": 1.0, "y": 2.0 } }));
    }

    #[test]
    fn a_fill_that_broke_off_keeps_the_fields_that_it_reached() {
        let fields = json!([{ "target": "css=#a", "value": "1" }, { "target": "css=#b", "value": "2" }]);
        let fill = json!({ "id": "a1", "do": "fill", "fields": fields, "touched": [{}] });
        assert_eq!(written(fill, false), json!({ "fill": { "target": "css=#a", "value": "1" } }));
    }
}
