//! Builds the stretches that tests look at.

pub use serde_json::json;
pub use tapline_model::*;

use crate::Stretch;

pub const ORIGIN: &str = "http://app.test";

#[derive(Clone)]
pub struct Scene {
    events: Vec<Event>,
    earlier: Vec<Event>,
    pub settled: bool,
    pub stirred: bool,
}

/// A fetch that begins at 0 and has its 200 at 10.
pub fn get(id: u64, path: &str, body: &str) -> Exchange {
    let body = Body::keep(body.to_owned());
    Exchange {
        id: RequestId(id),
        resource: Resource::Fetch,
        method: "GET".into(),
        url: format!("{ORIGIN}{path}"),
        response: Some(Response { status: 200, at: 10, body, ..Response::default() }),
        ended: Some(10),
        ..Exchange::default()
    }
}

pub fn sql(id: u64, text: &str) -> Statement {
    let stack = vec![Frame { url: "app.py".into(), line: 7, ..Frame::default() }];
    Statement { id: StatementId(id), text: text.into(), stack, ..Statement::default() }
}

/// Request 1, still open.
pub fn stream(format: StreamFormat) -> Exchange {
    Exchange { stream: Some(Stream::new(format)), ended: None, ..get(1, "/live", "") }
}

pub trait Vary: Sized {
    fn status_is(self, status: u16) -> Self;
    fn lasting(self, started: Millis, ended: Millis) -> Self;
    fn header(self, name: &str, value: &str) -> Self;
    fn posting(self, body: &str) -> Self;
    fn failing(self, cause: Cause) -> Self;
}

impl Vary for Exchange {
    fn status_is(self, status: u16) -> Self {
        Self { response: self.response.map(|response| Response { status, ..response }), ..self }
    }

    fn lasting(self, started: Millis, at: Millis) -> Self {
        Self { started, ended: Some(at), response: self.response.map(|response| Response { at, ..response }), ..self }
    }

    fn header(mut self, name: &str, value: &str) -> Self {
        self.request_headers.push(name, value);
        self
    }

    fn posting(self, body: &str) -> Self {
        Self { method: "POST".into(), request_body: Body::keep(body.to_owned()), ..self }
    }

    fn failing(self, cause: Cause) -> Self {
        Self { failure: Some(Failure { cause, text: "net::ERR_FAILED".into() }), ended: Some(10), ..self }
    }
}

impl Scene {
    pub fn of(mut action: serde_json::Value) -> Self {
        action["id"] = "a1".into();
        let scene = Self { events: Vec::new(), earlier: Vec::new(), settled: true, stirred: false };
        scene.with(0, Entry::Action(serde_json::from_value(action).unwrap()))
    }

    pub fn click() -> Self {
        Self::of(json!({"do": "click", "touched": [{"element": {"role": "button", "name": "Go"}}]}))
    }

    pub fn with(mut self, at: Millis, entry: Entry) -> Self {
        self.events.push(Event::new(self.events.len() as Seq, at, None, entry));
        self
    }

    pub fn request(self, exchange: Exchange) -> Self {
        self.with(exchange.started, Entry::Request(Box::new(exchange)))
    }

    /// Request 1 ran it.
    pub fn statement(self, statement: Statement) -> Self {
        let mut scene = self.with(5, Entry::Statement(statement.into()));
        scene.events.last_mut().unwrap().cause = Some(EventCause::Trace(EventId::Request(RequestId(1))));
        scene
    }

    pub fn after(mut self, exchange: Exchange) -> Self {
        self.earlier.push(Event::new(0, exchange.started, None, Entry::Request(Box::new(exchange))));
        self
    }

    /// Messages that request 1 received.
    pub fn messages(self, texts: &[&str]) -> Self {
        let message = |text: &str| Message { request: RequestId(1), data: text.into(), ..Message::default() };
        texts.iter().fold(self, |scene, text| scene.with(20, Entry::Message(message(text))))
    }

    pub fn error(self, at: Millis, origin: LogOrigin, text: &str) -> Self {
        let entry = ConsoleEntry { id: ConsoleId(1), level: Level::Error, origin, text: text.into(), ..<_>::default() };
        self.with(at, Entry::Console(entry))
    }

    pub fn change(self, at: Millis, how: How, text: &str) -> Self {
        let node = serde_json::from_value(json!({"role": "text", "name": text})).unwrap();
        self.with(at, Entry::Change(PageChange { how, node, loading: text.starts_with("Loading") }))
    }

    pub fn stretch(&self) -> Stretch<'_> {
        let Self { events, earlier, settled, stirred } = self;
        Stretch { events, earlier, precedents: earlier, origin: ORIGIN, settled: *settled, stirred: *stirred }
    }

    /// What all the findings together say.
    pub fn findings(&self) -> Vec<String> {
        let (Self { events, earlier, .. }, stretch) = (self, self.stretch());
        let mut own = OwnSites::default();
        own.add(ORIGIN);
        let leaving = crate::Outbound::among(events, earlier, &own).findings(events);
        crate::find(&stretch)
            .iter()
            .chain(&leaving)
            .map(|finding| format!("{} {}", finding.kind, finding.text))
            .collect()
    }

    #[track_caller]
    pub fn says(&self, line: &str) {
        assert_eq!(self.findings(), [line]);
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!(self.findings(), [""; 0]);
    }
}
