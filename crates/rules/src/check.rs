//! Refusing a rule that could not be served, before it is stored. Each error points at its field.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tapline_model::text::{quote, size};
use tapline_model::{Code, Error, Header, Headers, Result, Source, is_token, line_deeper_than};
use tapline_template::Template;

use crate::collection::MOST_ITEMS;
use crate::json::{self, at, under};
use crate::{
    Fields, Forward, Group, Jitter, OneOrMany, Outcome, Respond, Rule, RuleFile, Scalar, Socket, SocketStep, Stream,
    When, forms,
};

impl Rule {
    pub const MAX_DELAY_MS: u64 = 600_000;
    /// What holds a stored rule nests it further, and JSON is read to 127 levels.
    pub const MAX_DEPTH: i32 = 110;
    pub const MAX_BODY_BYTES: usize = 20_000_000;
    /// For all of a response's header names and values together.
    pub const MAX_HEADER_BYTES: usize = 64_000;

    pub fn check(&self) -> Result<()> {
        self.check_depth()?;
        label("/name", &self.name, 500)?;
        self.group.iter().try_for_each(|name| Group::check_name(name).map_err(|error| under("/group", error)))?;
        self.tags.iter().try_for_each(|tag| label("/tags", tag, 100))?;
        self.check_when().map_err(|error| under("/when", error))?;
        if self.times == Some(0) {
            return Err(at("/times", "must be at least 1").hint("leave it out for a rule with no limit"));
        }
        require(
            self.probability.is_none_or(|chance| (0.0..=1.0).contains(&chance)),
            "/probability",
            "must be from 0 to 1",
        )?;
        wait("/delay_ms", self.delay_ms)?;
        match self.jitter {
            Some(Jitter::Uniform { min_ms, max_ms }) => {
                require(min_ms <= max_ms, "/jitter/uniform", "min_ms is above max_ms")?;
                wait("/jitter/uniform/max_ms", max_ms)?;
            }
            Some(Jitter::Lognormal { median_ms, sigma, max_ms }) => {
                require(median_ms >= 0.0 && sigma >= 0.0, "/jitter/lognormal", "takes no negative number")?;
                wait("/jitter/lognormal", max_ms.unwrap_or(median_ms) as u64)?;
            }
            None => {}
        }
        self.check_then(&self.then, false).map_err(|error| under("/then", error))
    }

    fn check_depth(&self) -> Result<()> {
        let json = serde_json::to_string(self).map_err(|error| Error::invalid(error.to_string()))?;
        match line_deeper_than(Self::MAX_DEPTH, &json) {
            Some(_) => Err(Error::new(Code::TooLarge, format!("a rule may nest {} levels deep", Self::MAX_DEPTH))
                .hint("give such JSON as the text of a body")),
            None => Ok(()),
        }
    }

    fn check_when(&self) -> Result<()> {
        let When { method, .. } = &*self.when;
        // HTTP's grammar would let `*`, `ANY` and `GET|POST` be methods that never match.
        let is_method = |method: &str| match self.exact {
            true => is_token(method),
            false => {
                let is_word = method.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
                is_token(method) && is_word && !["any", "all"].contains(&&*method.to_ascii_lowercase())
            }
        };
        if let Some(method) = method.iter().find(|method| !is_method(method)) {
            let hint = "give a method such as GET, or a list, or leave it out to match all";
            return Err(at("/method", format!("{} is not an HTTP method", quote(method, 40))).hint(hint));
        }
        if self.when.source.contains(&Source::Process) {
            return Err(
                at("/source", "no rule sees what a process serves").hint("a backend's calls have the source proxy")
            );
        }
        Ok(())
    }

    fn check_then(&self, outcome: &Outcome, in_sequence: bool) -> Result<()> {
        let texts = Texts { strict: outcome.is_templated() && !self.exact };
        let (name, checked) = match outcome {
            Outcome::Respond(respond) => ("/respond", texts.respond(respond, self.exact)),
            Outcome::Forward(forward) => ("/forward", texts.forward(forward)),
            Outcome::Stream(stream) => ("/stream", texts.stream(stream)),
            Outcome::Socket(socket) => ("/socket", texts.socket(socket)),
            Outcome::File(path) => ("/file", require(!path.trim().is_empty(), "", "needs a path")),
            Outcome::Hold(hold) => ("/hold", wait("/timeout_ms", hold.timeout_ms)),
            Outcome::Fail(_) => return Ok(()),
            Outcome::Collection(collection) => {
                let items = require(collection.items.iter().all(Value::is_object), "/items", "each must be an object");
                let few =
                    require(collection.items.len() <= MOST_ITEMS, "/items", &format!("takes at most {MOST_ITEMS}"));
                ("/collection", few.and(items).and(collection.status.map_or(Ok(()), status)))
            }
            Outcome::Sequence(steps) => {
                require(!in_sequence, "/sequence", "a sequence cannot hold another")?;
                require(!steps.is_empty(), "/sequence", "needs at least one outcome")?;
                let step =
                    |(index, step)| self.check_then(step, true).map_err(|error| under(format!("/{index}"), error));
                ("/sequence", steps.iter().enumerate().try_for_each(step))
            }
        };
        let fits_socket =
            !matches!(outcome, Outcome::Stream(_) | Outcome::File(_) | Outcome::Collection(_) | Outcome::Hold(_));
        require(fits_socket || !self.is_for_sockets(), name, "cannot answer a WebSocket; use socket")?;
        checked.map_err(|error| under(name, error))
    }
}

/// Checks the parts of an outcome. With `strict`, its texts must be sound templates.
struct Texts {
    strict: bool,
}

impl Texts {
    fn respond(&self, respond: &Respond, exact: bool) -> Result<()> {
        if !(exact && (200..=999).contains(&respond.status)) {
            status(respond.status)?;
        }
        let Respond { body, json, base64, body_file, .. } = respond;
        let given = [body.is_some(), json.is_some(), base64.is_some(), body_file.is_some()];
        require(
            given.iter().filter(|given| **given).count() <= 1,
            "",
            "give only one of body, json, base64 and body_file",
        )?;
        require(!respond.reason.iter().any(|reason| has_control(reason)), "/reason", "has a control character")?;
        self.headers("/headers", &respond.headers)?;
        body.iter().try_for_each(|body| self.text("/body", body))?;
        body_file.iter().try_for_each(|path| self.text("/body_file", path))?;
        json.iter().try_for_each(|json| self.json("/json", &json.read().map_err(|error| under("/json", error))?))?;
        base64.iter().try_for_each(|text| binary("/base64", text))?;
        respond.dribble.iter().try_for_each(|dribble| {
            require((1..=100_000).contains(&dribble.chunks), "/dribble/chunks", "must be from 1 to 100000")?;
            wait("/dribble/total_ms", dribble.total_ms)
        })
    }

    fn forward(&self, forward: &Forward) -> Result<()> {
        if let Some(to) = &forward.to {
            let is_web = |url: url::Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
            let sound = url::Url::parse(to).is_ok_and(is_web) || (forward.template && to.contains("{{"));
            require(sound, "/to", "must be an origin such as http://localhost:4000, with a path if need be")?;
            self.text("/to", to)?;
        }
        forward.status.map_or(Ok(()), status)?;
        for (pointer, named) in [("/request_headers", &forward.request_headers), ("/headers", &forward.headers)] {
            if let Some(name) = named.keys().find(|name| Headers::FRAMING.contains(&&*name.to_ascii_lowercase())) {
                return Err(at(pointer, format!("{name} says how the body is sent, and cannot be changed")));
            }
            self.headers(pointer, named)?;
        }
        Ok(())
    }

    fn stream(&self, stream: &Stream) -> Result<()> {
        status(stream.status)?;
        self.headers("/headers", &stream.headers)?;
        wait("/every_ms", stream.every_ms)?;
        stream.events.iter().enumerate().try_for_each(|(index, event)| {
            let pointer = format!("/events/{index}");
            let mut labels = event.event.iter().chain(event.id.iter().map(|id| &id.0));
            require(!labels.any(|label| has_control(label)), &pointer, "event and id take no line break")?;
            wait(&pointer, event.after_ms.unwrap_or(0))?;
            self.json(&pointer, &event.data)
        })
    }

    fn socket(&self, socket: &Socket) -> Result<()> {
        require(socket.protocol.as_deref().is_none_or(is_token), "/protocol", "must be one word")?;
        socket.on_open.iter().try_for_each(|step| self.step("/on_open", step))?;
        socket.on_message.iter().enumerate().try_for_each(|(index, reaction)| {
            reaction.then.iter().try_for_each(|step| self.step(&format!("/on_message/{index}/then"), step))
        })
    }

    fn step(&self, pointer: &str, step: &SocketStep) -> Result<()> {
        wait(pointer, step.after_ms)?;
        step.send.iter().try_for_each(|value| self.json(pointer, value))?;
        step.base64.iter().try_for_each(|text| binary(pointer, text))?;
        step.close.iter().try_for_each(|close| {
            let is_code = matches!(close.code, 1000..=1003 | 1006..=1013 | 3000..=4999);
            require(is_code, pointer, "a close code is 1000 to 1003, 1006 to 1013, or 3000 to 4999")?;
            require(close.reason.len() <= 123, pointer, "a close reason takes at most 123 bytes")
        })
    }

    fn headers(&self, pointer: &str, named: &Fields<OneOrMany<Scalar>>) -> Result<()> {
        let headers = forms::headers(named);
        limit(
            pointer,
            headers.iter().map(|header| header.name.len() + header.value.len()).sum(),
            Rule::MAX_HEADER_BYTES,
        )?;
        if let Some(name) = named.keys().find(|name| !is_token(name)) {
            return Err(at(pointer, format!("{} is not a header name", quote(name, 40))));
        }
        headers.iter().try_for_each(|Header { name, value, .. }| {
            let pointer = format!("{pointer}/{}", json::escape(name));
            require(!has_control(value), &pointer, "has a line break or control character")?;
            self.text(&pointer, value)
        })
    }

    fn json(&self, pointer: &str, value: &Value) -> Result<()> {
        limit(pointer, value.to_string().len(), Rule::MAX_BODY_BYTES)?;
        json::strings(value).iter().try_for_each(|text| self.text(pointer, text))
    }

    fn text(&self, pointer: &str, text: &str) -> Result<()> {
        limit(pointer, text.len(), Rule::MAX_BODY_BYTES)?;
        let template = (self.strict && text.contains("{{")).then(|| Template::new(text));
        template.as_ref().and_then(Template::problem).map_or(Ok(()), |problem| Err(at(pointer, problem)))
    }
}

impl Group {
    pub fn check(&self) -> Result<()> {
        Self::check_name(&self.name).map_err(|error| under("/name", error))?;
        let is_hex =
            |digits: &str| matches!(digits.len(), 3 | 6) && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        require(
            self.color.iter().all(|color| color.strip_prefix('#').is_some_and(is_hex)),
            "/color",
            "must be like #8b5cf6",
        )
    }

    fn check_name(name: &str) -> Result<()> {
        require(!name.trim().is_empty(), "", "a group needs a name").and(label("", name, 100))
    }
}

impl RuleFile {
    pub const VERSION: u32 = 1;

    /// Reads and checks a file's content. An error names the field by its JSON pointer.
    pub fn read(mut value: Value) -> Result<Self> {
        if let Some(version) = value.get("version").filter(|version| version.as_f64() > Some(Self::VERSION.into())) {
            let error = at("/version", format!("this tapline reads version {}, not {version}", Self::VERSION));
            return Err(error.hint("upgrade tapline"));
        }
        let listed = value.get_mut("rules").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        let file: Self = if value.is_null() { Self::default() } else { json::read(&value)? };
        for (index, group) in file.groups.iter().enumerate() {
            group.check().map_err(|error| under(format!("/groups/{index}"), error))?;
        }
        Ok(Self { rules: Rule::read_all(listed).map_err(|error| under("/rules", error))?, ..file })
    }
}

fn require(holds: bool, pointer: &str, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(at(pointer, message)) }
}

fn status(status: u16) -> Result<()> {
    let error = || at("/status", format!("must be from 200 to 599, not {status}"));
    match status {
        200..=599 => Ok(()),
        0 => Err(error().hint("use fail for a request that gets no response")),
        _ => Err(error()),
    }
}

fn wait(pointer: &str, ms: u64) -> Result<()> {
    require(ms <= Rule::MAX_DELAY_MS, pointer, "a wait is at most 600000 ms (ten minutes)")
}

fn label(pointer: &str, text: &str, most: usize) -> Result<()> {
    require(text.chars().count() <= most, pointer, &format!("takes at most {most} characters"))
}

fn binary(pointer: &str, text: &str) -> Result<()> {
    let bytes = BASE64_STANDARD.decode(text).map_err(|error| at(pointer, format!("is not Base64: {error}")))?;
    limit(pointer, bytes.len(), Rule::MAX_BODY_BYTES)
}

fn limit(pointer: &str, bytes: usize, most: usize) -> Result<()> {
    let error =
        || under(pointer, Error::new(Code::TooLarge, format!("may take {}, not {bytes} bytes", size(most as u64))));
    if bytes <= most { Ok(()) } else { Err(error()) }
}

fn has_control(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_control() && c != '\t')
}
