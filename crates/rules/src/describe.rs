//! A rule in one line: `POST /api/renew → 200 {"ok":true} after 300 ms`.

use tapline_model::text::{count, head, inline, quote};
use tapline_model::{Redactor, name_of};

use crate::{Condition, End, Forward, Jitter, Outcome, Respond, Rule, Socket, When};

const BODY_CHARS: usize = 80;
/// How much of a text is masked before it is cut, which leaves room for any secret that starts in the part shown.
const MASKED_CHARS: usize = 4000;
const STEPS_SHOWN: usize = 4;

impl Rule {
    /// Without its id. It is masked here, since a text that has been cut no longer can be.
    pub fn summary(&self, redactor: &Redactor) -> String {
        let cut = |text: &str, most: usize| {
            let masked = redactor.text(head(text, MASKED_CHARS));
            inline(&masked.split_whitespace().collect::<Vec<_>>().join(" "), most)
        };
        let mut line = format!("{} → {}", when(&self.when, &cut), then(&self.then, &cut, BODY_CHARS));
        line += &match (self.delay_ms, self.jitter) {
            (0, None) => String::new(),
            (fixed, None) => format!(" after {fixed} ms"),
            (fixed, Some(Jitter::Uniform { min_ms, max_ms })) => {
                format!(" after {}–{} ms", fixed + min_ms, fixed + max_ms)
            }
            (fixed, Some(Jitter::Lognormal { median_ms, .. })) => {
                format!(" after about {} ms", fixed + median_ms as u64)
            }
        };
        let scenario = self.scenario.as_ref().map(|scenario| {
            let state = scenario.state.as_ref().map(|state| format!(" in {}", inline(state, 40))).unwrap_or_default();
            let next = scenario.next.as_ref().map(|next| format!(" to {}", inline(next, 40))).unwrap_or_default();
            format!("scenario {}{state}{next}", quote(&scenario.name, 40))
        });
        let remarks = [
            self.times.map(|times| count(times as usize, "time")),
            self.probability.map(|chance| format!("{}% of the time", (chance * 1000.0).round() / 10.0)),
            scenario,
            (!self.cors && !self.exact).then(|| "without CORS".into()),
        ];
        remarks.into_iter().flatten().fold(line, |line, remark| format!("{line}, {remark}"))
    }
}

type Cut<'a> = &'a dyn Fn(&str, usize) -> String;

fn when(when: &When, cut: Cut) -> String {
    let exact = when.path.as_ref().or(when.path_and_query.as_ref()).map(|path| match path.check().regex() {
        Some(regex) => format!("re:{regex}"),
        None => path.wanted().into_owned(),
    });
    let place =
        when.url.as_ref().map(ToString::to_string).or(exact).or(when.path_template.as_ref().map(ToString::to_string));
    let mut words =
        Vec::from_iter((!when.method.is_empty()).then(|| inline(&when.method.join(",").to_uppercase(), 40)));
    words.push(cut(place.as_deref().unwrap_or("*"), 200));

    let mut asks: Vec<String> =
        when.graphql.iter().map(|name| format!("GraphQL {}", cut(&name.wanted(), 60))).collect();
    asks.extend(when.query.iter().map(|(name, wanted)| cut(&format!("{name}={}", Condition::wanted(wanted)), 40)));
    for (kind, named) in
        [("header", &when.headers), ("cookie", &when.cookies), ("form", &when.form), ("capture", &when.captures)]
    {
        asks.extend(named.keys().map(|name| format!("{kind} {}", inline(name, 40))));
    }
    asks.extend([&when.json, &when.variables].into_iter().flatten().map(|json| cut(&json.written(), 60)));
    let given = [
        ("body", !when.body.is_empty()),
        ("parts", !when.multipart.is_empty()),
        ("origin", when.scheme.is_some() || when.host.is_some() || when.port.is_some()),
        ("client", when.client_ip.is_some()),
    ];
    asks.extend(given.iter().filter(|(_, given)| *given).map(|(name, _)| (*name).to_owned()));
    words.extend((!asks.is_empty()).then(|| format!("with {}", inline(&asks.join(", "), 200))));
    let sources: Vec<_> = when.source.iter().map(name_of).collect();
    words.extend((!sources.is_empty()).then(|| format!("from {}", sources.join(" or "))));
    words.join(" ")
}

fn then(outcome: &Outcome, cut: Cut, body_chars: usize) -> String {
    match outcome {
        Outcome::Respond(Respond { status, body, json, base64, body_file, .. }) => {
            let text = body
                .as_ref()
                .map(|body| cut(body, body_chars))
                .or(json.as_ref().map(|json| cut(&json.written(), body_chars)));
            let other = body_file
                .as_ref()
                .map(|path| format!("file {}", inline(path, 200)))
                .or(base64.as_ref().map(|_| "binary".into()));
            format!("{status} {}", text.or(other).unwrap_or_default()).trim_end().to_owned()
        }
        Outcome::Sequence(steps) => {
            let mut shown: Vec<_> =
                steps.iter().take(STEPS_SHOWN).map(|step| then(step, cut, BODY_CHARS / 3)).collect();
            shown.extend((steps.len() > STEPS_SHOWN).then(|| format!("{} more", steps.len() - STEPS_SHOWN)));
            shown.join(", then ")
        }
        Outcome::File(path) => format!("file {}", inline(path, 200)),
        Outcome::Forward(Forward { to, request_headers, status, headers, merge, .. }) => {
            let edits = [
                (!request_headers.is_empty()).then(|| "request headers".to_owned()),
                status.map(|status| format!("status {status}")),
                (!headers.is_empty()).then(|| "headers".to_owned()),
                merge.as_ref().map(|patch| cut(&crate::json::write(patch), body_chars)),
            ];
            let edits: Vec<_> = edits.into_iter().flatten().collect();
            let place = to.as_ref().map_or("the server".into(), |to| cut(to, 200));
            if edits.is_empty() { place } else { format!("{place}, setting {}", edits.join(", ")) }
        }
        Outcome::Fail(fault) => format!("fails ({})", name_of(fault)),
        Outcome::Stream(stream) => {
            let end = match stream.end {
                End::Close => "",
                End::Cut => ", cut",
                End::Open => ", left open",
            };
            format!("{} stream of {}{end}", name_of(&stream.format), count(stream.events.len(), "event"))
        }
        Outcome::Socket(Socket { on_open, on_message, .. }) => {
            format!("WebSocket with {} on open and {}", count(on_open.len(), "step"), count(on_message.len(), "answer"))
        }
        Outcome::Hold(hold) => format!("holds the {}", name_of(&hold.at)),
        Outcome::Collection(collection) => format!("collection {}", quote(&collection.name, 40)),
    }
}
