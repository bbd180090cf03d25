//! Holding a request against a rule's conditions. One walk serves both to decide and to say what failed.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_checks::Subject;
use tapline_model::text::head;
use tapline_model::{Comparison, Millis, Side, is_secret_name, name_of};

use crate::{Asked, BodyCondition, Condition, Fields, JsonText, Part, PartMatch, When, json};

/// A field in which a request and a rule differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Miss {
    /// Such as `method`, `path`, `header accept`, `json /user/name` or `times`.
    pub field: String,
    pub wanted: String,
    pub got: String,
}

/// Each step gives `None` to end the walk, which it does at the first miss unless misses are being gathered.
struct Trial<'a, 'r> {
    asked: &'a Asked<'r>,
    now: Millis,
    misses: Option<Vec<Miss>>,
}

impl Miss {
    pub(crate) fn new(field: impl Into<String>, wanted: impl Into<String>, got: impl Into<String>) -> Self {
        Self { field: field.into(), wanted: wanted.into(), got: got.into() }
    }

    /// Out of its place, a secret could no longer be recognised and masked, so neither side's is told.
    fn of_value(field: String, secret: bool, wanted: impl Into<String>, got: Option<String>) -> Self {
        match (secret, got) {
            (true, Some(_)) => Self::new(field, "another value", "set"),
            (true, None) => Self::new(field, "a value", "absent"),
            (false, got) => Self::new(field, wanted, got.unwrap_or_else(|| "absent".into())),
        }
    }
}

impl When {
    /// With `exact`, a form is only ever URL-encoded, and a method's letter case counts.
    pub fn matches(&self, asked: &Asked, exact: bool, now: Millis) -> bool {
        Trial { asked, now, misses: None }.all(self, exact).is_some()
    }

    pub fn misses(&self, asked: &Asked, exact: bool, now: Millis) -> Vec<Miss> {
        let mut trial = Trial { asked, now, misses: Some(Vec::new()) };
        trial.all(self, exact);
        trial.misses.unwrap_or_default()
    }

    /// Whether the request goes where the rule looks, which is all that a preflight or a request's head can tell.
    pub(crate) fn is_place_of(&self, asked: &Asked, now: Millis) -> bool {
        Trial { asked, now, misses: None }.place(self).is_some()
    }

    /// What each `{name}` stood for.
    pub fn captured(&self, asked: &Asked) -> Vec<(String, String)> {
        let by_url = self.url.as_ref().and_then(|url| url.captures(asked.request.url));
        let by_template = self.path_template.as_ref().and_then(|path| path.0.captures(asked.address.raw_path));
        by_url.into_iter().chain(by_template).flatten().collect()
    }
}

impl<'a> Trial<'a, '_> {
    fn all(&mut self, when: &When, exact: bool) -> Option<()> {
        let request = self.asked.request;
        let is_spelled_so =
            !exact || when.method.is_empty() || when.method.iter().any(|wanted| wanted == request.method);
        self.field(when.takes_method(request.method) && is_spelled_so, || {
            Miss::new("method", when.method.join(" or ").to_ascii_uppercase(), request.method)
        })?;
        self.place(when)?;
        self.named("header", &when.headers, |name| request.headers.all(name).map(Cow::from).collect())?;
        let asked = self.asked;
        self.named("cookie", &when.cookies, |name| under(name, asked.cookies()))?;
        if !when.reads_body() {
            return Some(());
        }
        self.field(request.body.is_some(), || Miss::new("body", "to read it", "not at hand"))?;
        request.body.map_or(Some(()), |_| self.body(when, exact))
    }

    fn place(&mut self, when: &When) -> Option<()> {
        let Asked { request, address, .. } = self.asked;
        if let Some(url) = when.url.as_ref().filter(|url| !url.matches_at(request.url, address)) {
            let misses = self.misses.as_mut()?;
            match url.compare(request.url) {
                Some(Comparison { origin, path, query }) => {
                    let sides = [("origin", origin), ("path", path), ("query", query)].into_iter();
                    let miss =
                        |(field, side): (_, Option<Side>)| side.map(|side| Miss::new(field, side.wanted, side.got));
                    misses.extend(sides.filter_map(miss));
                }
                None => misses.push(Miss::new("url", url.as_str(), request.url)),
            }
        }
        self.value("path", &when.path, address.raw_path)?;
        self.value("path", &when.path_and_query, address.target)?;
        if let Some(template) = &when.path_template {
            let fits = template.0.captures(address.raw_path).is_some();
            self.field(fits, || Miss::new("path", template.to_string(), address.raw_path))?;
        }
        if !when.captures.is_empty() {
            let captured = when.captured(self.asked);
            self.named("capture", &when.captures, |name| {
                under(name, captured.iter().map(|(name, value)| (name, value)))
            })?;
        }
        if let Some(scheme) = &when.scheme {
            self.field(scheme.eq_ignore_ascii_case(address.scheme), || Miss::new("scheme", scheme, address.scheme))?;
        }
        self.value("host", &when.host, address.host)?;
        if let Some(port) = when.port {
            self.field(address.port().parse() == Ok(port), || Miss::new("port", port.to_string(), address.port()))?;
        }
        self.value("client_ip", &when.client_ip, request.client_ip)?;
        self.field(when.source.is_empty() || when.source.contains(&request.source), || {
            let wanted: Vec<_> = when.source.iter().map(name_of).collect();
            Miss::new("source", wanted.join(" or "), name_of(&request.source))
        })?;
        let asked = self.asked;
        self.named("query", &when.query, |name| under(name, asked.query().iter().map(|(name, value)| (name, &**value))))
    }

    fn body(&mut self, when: &When, exact: bool) -> Option<()> {
        let (asked, now) = (self.asked, self.now);
        self.named("form", &when.form, |name| {
            let parts = asked.parts().iter().filter(|part| !exact && part.name.as_deref() == Some(name));
            under(name, asked.form()).into_iter().chain(parts.map(|part| part.headers.decode(part.body))).collect()
        })?;
        for wanted in &when.multipart {
            let (parts, fits) = (asked.parts(), |part| wanted.fits(part, now));
            let holds = if wanted.every { !parts.is_empty() && parts.iter().all(fits) } else { parts.iter().any(fits) };
            self.field(holds, || {
                let names: Vec<_> = parts.iter().filter_map(|part| part.name.as_deref()).collect();
                let got = if parts.is_empty() { "absent".into() } else { format!("parts named {}", names.join(", ")) };
                // Its values are left out, since any of them may be a secret.
                let named = wanted.name.as_ref().map_or(String::new(), |name| format!(" named {}", name.wanted()));
                Miss::new("multipart", format!("a part{named} with the rule's headers and value"), got)
            })?;
        }
        for condition in when.body.iter() {
            self.field(condition.fits(&asked.body, now), || {
                let got = Some(head(asked.body.text(), 4000).to_owned()).filter(|text| !text.is_empty());
                Miss::of_value("body".into(), false, condition.wanted(), got)
            })?;
        }
        if let Some(wanted) = when.json.as_ref().map(JsonText::kept) {
            self.json("json", wanted, asked.body.exact_json())?;
        }
        if when.graphql.is_none() && when.variables.is_none() {
            return Some(());
        }
        let is_named = |name: Option<&str>| when.graphql.as_ref().is_none_or(|wanted| holds(wanted, name, now));
        let named: Vec<_> = asked.operations().iter().filter(|operation| is_named(operation.name.as_deref())).collect();
        self.field(!named.is_empty(), || {
            let got = asked.operations().first().map(|first| first.name.clone().unwrap_or_else(|| "unnamed".into()));
            let wanted = when.graphql.as_ref().map_or("an operation".into(), Condition::wanted);
            Miss::of_value("graphql".into(), false, wanted, got)
        })?;
        let Some((wanted, first)) = when.variables.as_ref().map(JsonText::kept).zip(named.first()) else {
            return Some(());
        };
        let fitting = named.iter().find(|operation| json::lacks(wanted, &operation.variables).is_none());
        self.json("variables", wanted, Some(&fitting.unwrap_or(first).variables))
    }

    fn field(&mut self, holds: bool, miss: impl FnOnce() -> Miss) -> Option<()> {
        if !holds {
            self.misses.as_mut()?.push(miss());
        }
        Some(())
    }

    fn value(&mut self, field: &str, condition: &Option<Condition>, got: &str) -> Option<()> {
        let Some(condition) = condition else { return Some(()) };
        self.field(holds(condition, Some(got), self.now), || Miss::new(field, condition.wanted(), got))
    }

    fn named<'v>(&mut self, kind: &str, all: &Fields<Condition>, of: impl Fn(&str) -> Vec<Cow<'v, str>>) -> Option<()> {
        all.iter().try_for_each(|(name, condition)| {
            let values = of(name);
            self.field(holds(condition, values.iter().map(|value| &**value), self.now), || {
                let (secret, got) =
                    (kind == "cookie" || is_secret_name(name), (!values.is_empty()).then(|| values.join(", ")));
                Miss::of_value(format!("{kind} {name}"), secret, condition.wanted(), got)
            })
        })
    }

    fn json(&mut self, field: &str, wanted: &Value, got: Option<&Value>) -> Option<()> {
        let Some(got) = got else { return self.field(false, || Miss::new("body", "JSON", "not JSON")) };
        let Some(pointer) = json::lacks(wanted, got) else { return Some(()) };
        self.field(false, || {
            let side = |value: &Value| value.pointer(&pointer).map(json::write);
            let (field, secret) = (format!("{field} {pointer}"), pointer.split('/').any(is_secret_name));
            Miss::of_value(field.trim_end().to_owned(), secret, side(wanted).unwrap_or_default(), side(got))
        })
    }
}

fn under<'v>(name: &str, pairs: impl Iterator<Item = (impl AsRef<str>, impl Into<Cow<'v, str>>)>) -> Vec<Cow<'v, str>> {
    pairs.filter(|(key, _)| key.as_ref() == name).map(|(_, value)| value.into()).collect()
}

fn holds<'v>(condition: &Condition, values: impl IntoIterator<Item = &'v str>, now: Millis) -> bool {
    let mut values = values.into_iter();
    if let Some(exact) = condition.check().exact_text() {
        return values.any(|value| value == exact);
    }
    let subjects: Vec<Subject> = values.map(|value| Subject::new(value.as_bytes())).collect();
    condition.check().holds(&subjects.iter().collect::<Vec<_>>(), now)
}

impl BodyCondition {
    /// An empty body is an absent one.
    pub fn fits(&self, body: &Subject, now: Millis) -> bool {
        self.check().holds(&[body][..usize::from(!body.bytes().is_empty())], now)
    }
}

impl PartMatch {
    pub fn fits(&self, part: &Part, now: Millis) -> bool {
        let text = |wanted: &Option<Condition>, got: &Option<String>| {
            wanted.as_ref().is_none_or(|wanted| holds(wanted, got.as_deref(), now))
        };
        let body = crate::request::subject(&part.headers, part.body);
        text(&self.name, &part.name)
            && text(&self.file_name, &part.file_name)
            && self.headers.iter().all(|(name, wanted)| holds(wanted, part.headers.all(name), now))
            && self.value.iter().all(|wanted| wanted.fits(&body, now))
    }
}
