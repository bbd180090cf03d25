//! From a rule's outcome and a request to the answer: templates filled, files found, headers added.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use tapline_model::{Headers, split_origin};
use tapline_template::{Input, Template};

use crate::{
    Answer, Asked, Content, Edits, Fields, Forward, Live, OneOrMany, Outcome, Respond, Response, Rule, Scalar, World,
    cors, files, forms,
};

/// Fills the templates of one outcome, or passes its text through if it has none.
pub(crate) struct Filler<'a, 'r> {
    pub live: &'a Live,
    pub outcome: &'a Outcome,
    pub asked: &'a Asked<'r>,
    pub world: &'a dyn World,
    pub extra: Option<&'a Map<String, Value>>,
}

impl<'a, 'r> Filler<'a, 'r> {
    pub(crate) fn new(live: &'a Live, step: usize, asked: &'a Asked<'r>, world: &'a dyn World) -> Self {
        Self { live, outcome: &live.rule.then.steps()[step], asked, world, extra: None }
    }

    fn text<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, String> {
        match self.outcome.is_templated() && text.contains("{{") {
            true => self.render(&self.live.template(text)).map(Cow::Owned),
            false => Ok(text.into()),
        }
    }

    fn render(&self, template: &Template) -> Result<String, String> {
        let request = self.asked.request;
        let parameters = match self.outcome {
            Outcome::Respond(Respond { parameters, .. }) | Outcome::Forward(Forward { parameters, .. }) => parameters,
            _ => &None,
        };
        let world = self.world;
        template.render(&Input {
            id: request.id,
            method: request.method,
            url: request.url,
            headers: &request.headers.0,
            body: request.body.unwrap_or_default(),
            client_ip: request.client_ip,
            path_parameters: &self.live.rule.when.captured(self.asked),
            parts: &self.asked.template_parts(),
            parameters: parameters.as_deref(),
            extra: self.extra,
            now_ms: world.now(),
            seed: world.random(),
            hostname: world.hostname(),
            system_value: Some(&|kind, key| world.system_value(kind, key)),
            ..Input::default()
        })
    }

    /// Each string is filled by itself, so that what a request holds cannot break out of it.
    pub(crate) fn json(&self, value: &Value) -> Result<Value, String> {
        Ok(match value {
            Value::String(text) => self.text(text)?.into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect::<Result<_, _>>()?,
            Value::Object(object) => {
                object.iter().map(|(key, item)| Ok((key, self.json(item)?))).collect::<Result<_, String>>()?
            }
            other => other.clone(),
        })
    }

    pub(crate) fn headers(&self, named: &Fields<OneOrMany<Scalar>>) -> Result<Headers, String> {
        let mut headers = forms::headers(named);
        for header in &mut headers.0 {
            if let Cow::Owned(filled) = self.text(&header.value)? {
                header.value = filled.replace(|c: char| c.is_ascii_control(), " ");
            }
        }
        Ok(headers)
    }
}

impl Respond {
    /// Its answer is the same for every request.
    pub(crate) fn is_fixed(&self) -> bool {
        !self.template && self.body_file.is_none()
    }

    pub(crate) fn respond(&self, filler: &Filler) -> Result<Response, String> {
        let mut kind = None;
        let content = match self {
            Self { body_file: Some(path), .. } => {
                let (folder, name) = files::split(path);
                let name = filler.text(name)?;
                let file =
                    filler.world.find(folder, &name).ok_or_else(|| format!("the body file {name} is missing"))?;
                kind = Some(files::media_type(&file).into());
                let fills = self.template && !self.raw_file;
                match (fills || self.dribble.is_some()).then(|| filler.world.read(&file)).flatten() {
                    None => Content::File(file),
                    Some(bytes) => match std::str::from_utf8(&bytes).ok().filter(|text| fills && text.contains("{{")) {
                        Some(text) => Content::Whole(filler.render(&Template::new(text))?.into()),
                        None => Content::Whole(bytes),
                    },
                }
            }
            Self { base64: Some(text), .. } => {
                kind = Some("application/octet-stream".into());
                Content::Whole(BASE64_STANDARD.decode(text).map_err(|error| error.to_string())?.into())
            }
            Self { json: Some(value), .. } => {
                kind = Some("application/json".into());
                Content::Whole(crate::json::write(&filler.json(&value.value())?).into())
            }
            Self { body, .. } => {
                let text = filler.text(body.as_deref().unwrap_or_default())?.into_owned();
                if !text.is_empty() && !filler.live.rule.exact {
                    kind = Some(Cow::from(media_type(&text)));
                }
                Content::Whole(text.into())
            }
        };
        let mut headers = filler.headers(&self.headers)?;
        kind.filter(|_| !filler.live.rule.exact).into_iter().for_each(|kind| headers.fill("content-type", kind));
        let content = match (content, self.dribble) {
            (Content::Whole(body), Some(dribble)) => Content::Timed(dribble.cut(body)),
            (content, _) => content,
        };
        Ok(Response { status: self.status, reason: self.reason.clone(), headers, content })
    }
}

impl Forward {
    pub(crate) fn edits(&self, filler: &Filler) -> Result<Edits, String> {
        let (Asked { request, address, .. }, rule) = (filler.asked, &filler.live.rule);
        let mut edits = Edits { status: self.status, merge: self.merge.clone(), ..Edits::default() };
        if self.to.is_some() || self.strip_prefix.is_some() {
            let base = filler.text(self.to.as_deref().unwrap_or(split_origin(request.url).0))?;
            let rest = self.strip_prefix.as_ref().and_then(|prefix| address.target.strip_prefix(prefix));
            let rest = rest.unwrap_or(address.target);
            // Without the slash, the rest of a path could pass for the end of a host name.
            let slash = if rest.is_empty() || rest.starts_with(['/', '?']) { "" } else { "/" };
            let url = url::Url::parse(&format!("{}{slash}{rest}", base.trim_end_matches('/')));
            edits.url = Some(url.map_err(|error| format!("{base} is no URL to forward to: {error}"))?.into());
        }
        if !self.request_headers.is_empty() {
            let mut headers = request.headers.clone();
            self.request_headers.keys().for_each(|name| headers.remove(name));
            headers.0.extend(filler.headers(&self.request_headers)?.0);
            edits.request_headers = Some(headers);
        }
        (edits.remove, edits.add) = (self.headers.keys().cloned().collect(), filler.headers(&self.headers)?);
        let mut added = edits.add.clone();
        if rule.cors && self.to.is_some() {
            cors::allow(request, &mut added);
        }
        if !rule.exact && edits.changes_response() {
            added.fill("cache-control", "no-store");
        }
        edits.remove.extend(added.iter().map(|header| header.name.clone()));
        Ok(Edits { add: added, ..edits })
    }
}

/// What every response of a rule gets, whichever outcome made it.
pub(crate) fn finish(rule: &Rule, asked: &Asked, mut response: Response) -> Answer {
    if !rule.exact {
        // The body is sent as the rule has it, so headers copied from a real response must not say otherwise.
        Headers::FRAMING.iter().for_each(|name| response.headers.remove(name));
        // A cached mock would outlive its rule.
        response.headers.fill("cache-control", "no-store");
        if response.status == 200 && matches!(response.content, Content::File(_)) {
            response.headers.fill("accept-ranges", "bytes");
        }
    }
    if matches!(response.status, 204 | 205 | 304) {
        response.content = Content::Whole(Bytes::new());
    }
    if rule.cors {
        cors::allow(&asked.request, &mut response.headers);
    }
    Answer::Respond(response)
}

fn media_type(body: &str) -> &'static str {
    let start = body.trim_start();
    let is_tag = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '!');
    if serde_json::from_str::<IgnoredAny>(body).is_ok() {
        "application/json"
    } else if start.starts_with("<svg") {
        "image/svg+xml"
    } else if start.starts_with("<?xml") {
        "application/xml"
    } else if start.strip_prefix('<').is_some_and(is_tag) {
        "text/html; charset=utf-8"
    } else if ["data:", "event:"].iter().any(|field| start.starts_with(field)) && body.contains("\n\n") {
        "text/event-stream"
    } else {
        "text/plain; charset=utf-8"
    }
}
