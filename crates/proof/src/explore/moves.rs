//! The steps that use a control in one way.

use serde_json::{Value, json};
use tapline_model::split_origin;
use tapline_page::{Control, Hindrance, LastingText};

use super::frontier::Way;
use super::sight::{Sight, any_case, target_of};
use super::values::{Values, value_for};
use super::walk::Walk;
use crate::step::Step;

const MOST_FIELDS: usize = 20;

static SEARCHES: std::sync::LazyLock<regex::Regex> =
    std::sync::LazyLock::new(|| any_case(r"search|filter|find|query|\bq\b"));

/// How a move ended.
pub enum Moved {
    Done,
    /// The control could not be used, for a reason that is no bug.
    Not,
    /// Something is in its way that should not be. The step is the click that would fail.
    Hindered(Step),
}

pub fn navigate(url: &str) -> Step {
    Step::new("navigate", json!(split_origin(url).1))
}

impl Walk<'_> {
    pub async fn use_control(
        &mut self,
        sight: &Sight,
        control: &Control,
        way: Way,
        marker: &str,
        texts: &[LastingText],
    ) -> Moved {
        let is_ready = match way {
            Way::Enter(values) => return self.enter(control, values, marker, texts).await,
            Way::Submit(values) => self.fill_form(sight, control, values, marker).await,
            Way::SubmitTwice => self.fill_form(sight, control, Values::Plausible, marker).await,
            _ => true,
        };
        let Some(target) = self.name(control).await.filter(|_| is_ready) else { return Moved::Not };
        let step = match &control.href {
            Some(href) if control.opens_tab && self.run.namespace().redactor().text(href) == *href => navigate(href),
            _ if control.opens_tab => return Moved::Not,
            _ if way == Way::SubmitTwice => Step::new("click", json!({ "target": target, "double": true })),
            _ => Step::new("click", target),
        };
        match self.hindrance(control).await {
            Some(Hindrance::None) if self.act(&step).await || self.tab.state().end.is_some() => Moved::Done,
            Some(Hindrance::Fault) if !control.opens_tab => Moved::Hindered(step),
            _ => Moved::Not,
        }
    }

    async fn hindrance(&self, control: &Control) -> Option<Hindrance> {
        self.tab.guard(self.tab.page().hindrance(&target_of(control)?)).await.ok()
    }

    /// As a later run finds it.
    async fn name(&self, control: &Control) -> Option<Value> {
        Some(json!(self.tab.durable(&target_of(control)?).await.ok()??))
    }

    async fn fill_form(&mut self, sight: &Sight, button: &Control, values: Values, marker: &str) -> bool {
        let (mut fields, mut has_radio) = (Vec::new(), false);
        for field in sight.fields_beside(button).take(MOST_FIELDS) {
            let is_radio = field.role == "radio";
            let is_chosen = || {
                sight
                    .fields_beside(button)
                    .any(|it| it.role == "radio" && it.field.as_ref().is_some_and(|it| it.is_set))
            };
            if is_radio && (std::mem::replace(&mut has_radio, true) || is_chosen()) {
                continue;
            }
            let Some(value) = value_for(field, values, marker) else { continue };
            if self.hindrance(field).await == Some(Hindrance::None) {
                fields.extend(self.name(field).await.map(|target| json!({ "target": target, "value": value })));
            }
        }
        match &fields[..] {
            [] => true,
            [only] => self.act(&Step::new("fill", only.clone())).await,
            _ => self.act(&Step::new("fill", json!({ "fields": fields }))).await,
        }
    }

    async fn enter(&mut self, control: &Control, values: Values, marker: &str, texts: &[LastingText]) -> Moved {
        let (Some(field), Some(target)) = (&control.field, self.name(control).await) else { return Moved::Not };
        let is_search = SEARCHES.is_match(&format!("{} {} {}", field.kind, control.name, field.clues));
        let value = match &*field.kind {
            "toggle" => Some((!field.is_set || control.role == "radio").to_string()),
            "select" => field.other_option.as_ref().map(|label| format!("label={label}")),
            _ if is_search && values == Values::Plausible => Some(self.word_to_find(&target, texts).await),
            _ => value_for(control, values, marker),
        };
        let Some(value) = value else { return Moved::Not };
        // Key by key, answers can overtake each other.
        let per_key = (is_search && values == Values::Plausible).then_some(true);
        let fill = Step::new("fill", json!({ "target": target, "value": value, "per_key": per_key }));
        if self.hindrance(control).await != Some(Hindrance::None) || !self.act(&fill).await {
            return Moved::Not;
        }
        let is_line = matches!(&*field.kind, "text" | "search" | "email" | "url" | "number");
        if is_line && (!is_search || control.form.is_some()) {
            self.act(&Step::new("press", json!("Enter"))).await;
        }
        Moved::Done
    }

    /// One that the app's own data has. A page that shows none is first searched for one letter.
    async fn word_to_find(&mut self, field: &Value, texts: &[LastingText]) -> String {
        if let Some(word) = listed_word(texts) {
            return word;
        }
        self.act(&Step::new("fill", json!({ "target": field, "value": "a" }))).await;
        listed_word(&self.texts().await).unwrap_or("test".into())
    }
}

fn listed_word(texts: &[LastingText]) -> Option<String> {
    let words = texts.iter().filter(|shown| shown.is_in_list).flat_map(|shown| shown.text.split(' '));
    let mut words =
        words.filter(|word| (4..9).contains(&word.len()) && word.chars().all(|it| it.is_ascii_alphabetic()));
    words.next_back().map(str::to_lowercase)
}
