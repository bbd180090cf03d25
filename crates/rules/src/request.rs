//! A request as rules see it, whichever way it came.

use std::borrow::Cow;
use std::cell::OnceCell;

use tapline_checks::Subject;
use tapline_model::{Address, Exchange, Headers, Source, form_pairs};

use crate::graphql::{self, Operation};
use crate::multipart::{self, Part};

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub method: &'a str,
    /// Absolute. A WebSocket's has the scheme `ws` or `wss`.
    pub url: &'a str,
    pub headers: &'a Headers,
    /// Decoded. `None` when it is not at hand, and then no condition on it holds.
    pub body: Option<&'a [u8]>,
    pub source: Source,
    /// It comes to a listener from one of the namespace's own tabs, where the rules for tabs have had their turn.
    pub was_in_tab: bool,
    /// A server passes it on for a tab, where this rule has acted on it.
    pub spent: Option<tapline_model::RuleId>,
    pub client_ip: &'a str,
    /// What a template calls `request.id`.
    pub id: &'a str,
}

type Pairs<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

/// A request with its parts read on first use, so that each is read once for all rules.
pub struct Asked<'a> {
    pub request: Request<'a>,
    pub address: Address<'a>,
    pub body: Subject<'a>,
    query: OnceCell<Pairs<'a>>,
    parts: OnceCell<Vec<Part<'a>>>,
    operations: OnceCell<Vec<Operation>>,
}

impl<'a> Request<'a> {
    /// From a tab, with no body.
    pub fn new(method: &'a str, url: &'a str, headers: &'a Headers) -> Self {
        Self {
            method,
            url,
            headers,
            body: Some(&[]),
            source: Source::Tab,
            was_in_tab: false,
            spent: None,
            client_ip: "127.0.0.1",
            id: "",
        }
    }

    pub fn of(exchange: &'a Exchange) -> Self {
        let body = &exchange.request_body;
        let is_whole = body.missing.is_none() && !body.truncated && body.bytes.is_empty() == (body.size == 0);
        // An imported request was some browser's.
        let source =
            if matches!(exchange.source, Source::Har | Source::Replay) { Source::Tab } else { exchange.source };
        let request = Self::new(&exchange.method, &exchange.url, &exchange.request_headers);
        Self { body: is_whole.then_some(&body.bytes), source, ..request }
    }

    pub fn is_socket(&self) -> bool {
        self.url.starts_with("ws")
    }
}

impl<'a> Asked<'a> {
    pub fn new(request: Request<'a>) -> Self {
        let (address, body) = (Address::of(request.url), subject(request.headers, request.body.unwrap_or_default()));
        Self {
            request,
            address,
            body,
            query: Default::default(),
            parts: Default::default(),
            operations: Default::default(),
        }
    }

    pub fn query(&self) -> &[(Cow<'a, str>, Cow<'a, str>)] {
        self.query.get_or_init(|| form_pairs(self.address.query).collect())
    }

    pub fn cookies(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.request.headers.cookies_sent().map(|cookie| (cookie.name, cookie.unquoted()))
    }

    /// The fields of a URL-encoded body.
    pub fn form(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        let is_form = self.request.headers.mime() == "application/x-www-form-urlencoded";
        form_pairs(if is_form { self.body.text() } else { "" })
    }

    pub fn parts(&self) -> &[Part<'a>] {
        self.parts.get_or_init(|| multipart::parts(self.request.headers, self.request.body.unwrap_or_default()))
    }

    pub fn template_parts(&self) -> Vec<tapline_template::Part<'_>> {
        let parts = self.parts().iter().map(|part| tapline_template::Part {
            name: part.name.as_deref().unwrap_or_default(),
            headers: &part.headers.0,
            body: part.body,
        });
        parts.collect()
    }

    /// The names and variables of its GraphQL operations, of which a batch has several.
    pub fn operations(&self) -> &[Operation] {
        self.operations.get_or_init(|| graphql::operations(self))
    }
}

/// A body is read in the charset that it names.
pub(crate) fn subject<'a>(headers: &Headers, body: &'a [u8]) -> Subject<'a> {
    if body.is_empty() || headers.charset().name() == "UTF-8" {
        return Subject::new(body);
    }
    Subject::with_text(body, headers.decode(body))
}
