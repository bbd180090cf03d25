//! The `assembled` view of a request: a language model's streamed answer, joined and then masked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Error, Event, Exchange, Redactor, RequestId, Result, name_of};
use tapline_views::answer::{Answer, Outline, Part, PartKind};

use crate::context::Context;
use crate::rows::Excerpt;
use crate::text::Text;

/// A streamed answer, joined.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Assembled {
    #[serde(flatten)]
    outline: Outline,
    /// Its text, reasoning and tool calls, each under a heading in brackets unless there is only text.
    excerpt: Excerpt,
}

impl Assembled {
    /// `exchange` and its `stored` messages are unmasked, since a secret can be split between events.
    pub(super) fn of(
        cx: &Context,
        exchange: &Exchange,
        stored: &[Event],
        offset: usize,
        limit: Option<usize>,
    ) -> Result<Self> {
        let Some(Answer { mut outline, parts, .. }) = Answer::of(exchange, stored.iter().filter_map(Event::message))
        else {
            let (why, view) = match exchange.stream {
                Some(_) => ("has no event in OpenAI's or Anthropic's style", "events"),
                None => ("is not a stream", "body"),
            };
            let error = Error::invalid(format!("{} {why}", exchange.id));
            return Err(error.next("read it", "request", json!({ "id": exchange.id, "view": view })));
        };
        let redactor = cx.namespace()?.redactor();
        outline.error = outline.error.map(|error| redactor.text(&error).into_owned());
        Ok(Self { outline, excerpt: Excerpt::of(cx, &joined(&parts, redactor), offset, limit)? })
    }

    pub(super) fn render(&self, out: &mut Text, id: RequestId) {
        let Outline { style, model, stop_reason, usage, error, finished, missing } = &self.outline;
        let mut facts: Vec<_> = style.iter().map(name_of).chain(model.iter().map(|model| inline(model, 60))).collect();
        facts.extend(stop_reason.iter().map(|reason| format!("stopped for {}", inline(reason, 40))));
        facts.extend((!finished).then(|| "unfinished".into()));
        facts.extend((*missing > 0).then(|| format!("{} missing", count(*missing as usize, "event"))));
        let counts = usage.iter().filter(|(_, number)| number.is_number()).take(6);
        facts.extend(counts.map(|(name, number)| format!("{number} {}", inline(name, 40))));
        say!(out, "answer: {}", facts.join(", "));
        error.iter().for_each(|error| say!(out, "! it has an error: {}", quote(error, 300)));
        self.excerpt.render(out, "request", json!({ "id": id, "view": "assembled" }));
    }
}

fn joined(parts: &[Part], redactor: &Redactor) -> String {
    let several_choices = parts.iter().any(|part| part.choice > 0);
    let section = |part: &Part| {
        let text = redactor.text(&part.text);
        if parts.len() == 1 && part.kind == PartKind::Text {
            return text.into_owned();
        }
        let choice = if several_choices { format!("choice {}:", part.choice) } else { String::new() };
        let words = [&choice, &name_of(&part.kind).replace('_', " "), &part.tool, &part.call_id];
        let heading: Vec<_> =
            words.into_iter().filter(|word| !word.is_empty()).map(|word| redactor.text(word)).collect();
        format!("[{}]\n{text}", heading.join(" "))
    };
    parts.iter().map(section).collect::<Vec<_>>().join("\n")
}
