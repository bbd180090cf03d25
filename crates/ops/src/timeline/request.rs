//! One request in detail.

use std::path::PathBuf;

use regex::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_engine::{Found, Query};
use tapline_findings::shape;
use tapline_formats::Captured;
use tapline_formats::curl::Curl;
use tapline_model::rpc::RpcProtocol;
use tapline_model::text::{inline, quote};
use tapline_model::{Body, Code, Entry, Error, Event, EventId, Exchange, Headers, Kind, RequestId, Result, is_default};

use super::assembled::Assembled;
use super::detail::{Content, Detail, View};
use super::rpc::RpcMessages;
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::Operation;
use crate::rows::{Excerpt, MessageRow, RequestRow};
use crate::{Group, Spec};

/// Messages in a summary, and on a page of the `events` view.
const LATEST_MESSAGES: usize = 5;
const PAGE_MESSAGES: usize = 30;
const PAGE_HEADERS: usize = 100;
const AROUND_BYTES: usize = 120;

/// One request in detail.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Request {
    /// The request, such as `r12`.
    #[schemars(extend("obvious" = true))]
    id: RequestId,
    /// `body` is the response's; `assembled` joins an LLM's stream.
    ///
    /// A `summary` by default. Also both sides' `headers`, the body that was `sent`, an HTML body as `text`, a stream's `events`, the messages
    /// of a gRPC, gRPC-Web or Connect call (`rpc`), or `curl`.
    view: Option<View>,
    /// From a JSON body, e.g. items[0].id.
    ///
    /// A JSONPath (RFC 9535) or a JSON pointer.
    select: Option<String>,
    /// Only the lines of the body that have these words, in any case. An HTML body is searched as text.
    #[schemars(extend("obvious" = true))]
    search: Option<String>,
    /// A `.proto` file or a descriptor set to decode the `rpc` view by.
    #[schemars(extend("obvious" = true))]
    proto: Option<PathBuf>,
    /// How many characters of a text, or headers, events or messages, to skip.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    offset: usize,
    /// The most of those to show. With five events or messages or fewer, each is shown at greater length.
    #[schemars(extend("obvious" = true))]
    limit: Option<usize>,
    /// Asks the user to show its secrets.
    #[serde(default)]
    unmasked: bool,
}

impl Operation for Request {
    const SPEC: Spec = Spec::reads("request", Group::Timeline)
        .needed_for("response body headers payload")
        .by_default()
        .example(r#"{"id":"r12","select":"items[*].id"}"#);
    type Output = Detail;

    fn check(&self, cx: &Context) -> Result<()> {
        match (self.view, &self.select) {
            _ if self.unmasked && cx.in_flow => Err(Error::invalid("a flow's steps are never unmasked")),
            (Some(view), _) if self.proto.is_some() && !matches!(view, View::Rpc | View::Summary) => {
                Err(Error::invalid("proto decodes a call's messages, so view must be rpc"))
            }
            (Some(View::Headers | View::Events | View::Assembled | View::Rpc | View::Curl), _)
                if self.search.is_some() =>
            {
                Err(Error::invalid("search reads a body, so view must be text, body or sent"))
            }
            (_, Some(_)) if self.search.is_some() => Err(Error::invalid("request takes either select or search")),
            (_, Some(_)) if self.proto.is_some() => Err(Error::invalid("select reads a JSON body, and takes no proto")),
            (Some(View::Headers | View::Events | View::Assembled | View::Rpc | View::Curl | View::Text), Some(_)) => {
                Err(Error::invalid("select reads a body, so view must be body or sent"))
            }
            (Some(View::Headers | View::Events), _) => check_range("limit", self.limit, 1, 100_000),
            _ => Ok(()),
        }
    }

    async fn run(self, cx: &Context) -> Result<Detail> {
        if self.unmasked || !cx.client.settings.unmask_host.is_empty() {
            let event = cx.namespace()?.timeline.find(EventId::Request(self.id), false).await?;
            if let Some(exchange) =
                event.exchange().filter(|it| self.unmasked || (cx.lists_unmasked(it) && !cx.in_flow))
            {
                let detail = self.detail(&cx.unmasking(exchange, json!({ "id": self.id })).await?).await?;
                return Ok(Detail { unmasked: true, ..detail });
            }
        }
        self.detail(cx).await
    }
}

impl Request {
    async fn detail(&self, cx: &Context) -> Result<Detail> {
        let namespace = cx.namespace()?;
        let event = namespace.timeline.find(EventId::Request(self.id), true).await?;
        let exchange = event.exchange().expect("a request's id finds a request");
        let pages = self.select.is_some() || self.offset > 0 || self.limit.is_some();
        let paged = if exchange.stream.is_some() && self.select.is_none() { View::Events } else { View::Body };
        let (pages, paged) = if self.search.is_some() { (true, View::Text) } else { (pages, paged) };
        let view = self.view.filter(|view| *view != View::Summary).unwrap_or(if pages { paged } else { View::Summary });
        let view = if self.proto.is_some() { View::Rpc } else { view };
        let mut detail = Detail {
            view,
            request: RequestRow::of(&event, exchange, &namespace.rules.set()),
            select: self.select.clone(),
            search: self.search.clone(),
            ..Detail::default()
        };
        let response = exchange.response.as_ref();
        match view {
            View::Summary => summarise(cx, exchange, &mut detail).await?,
            View::Headers => self.headers(cx, exchange, &mut detail),
            View::Rpc => {
                check_range("limit", self.limit, 1, 100_000)?;
                cx.allow_long_if(self.limit.is_some());
                let limit = self.limit.unwrap_or(PAGE_MESSAGES);
                let page = (self.offset, limit, most_chars(limit));
                detail.rpc = Some(RpcMessages::of(cx, unmasked(cx, self.id).await?, self.proto.clone(), page).await?);
            }
            View::Assembled => {
                let stored = namespace.timeline.read_unmasked(messages(self.id)).await?.events;
                let exchange = unmasked(cx, self.id).await?;
                detail.assembled = Some(Assembled::of(cx, &exchange, &stored, self.offset, self.limit)?);
            }
            View::Sent => detail.sent = Some(self.page(cx, view, &exchange.request_body, &exchange.request_headers)?),
            View::Body | View::Text => {
                detail.body =
                    response.map(|response| self.page(cx, view, &response.body, &response.headers)).transpose()?
            }
            View::Events => self.events(cx, &mut detail).await?,
            View::Curl => {
                let captured = Captured { exchange: exchange.clone(), messages: Vec::new() };
                detail.curl = Some(Curl::of(&captured.masked(namespace.redactor()).exchange));
            }
        }
        Ok(detail)
    }

    /// The request's, the response's and its trailers are paged as one list.
    fn headers(&self, cx: &Context, exchange: &Exchange, detail: &mut Detail) {
        cx.allow_long_if(self.limit.is_some());
        let (wanted, mut passed) = (self.offset..self.offset.saturating_add(self.limit.unwrap_or(PAGE_HEADERS)), 0);
        let mut page = |headers: &Headers| {
            let shown = headers.iter().zip(passed..).filter(|(_, at)| wanted.contains(at));
            let shown = Headers(shown.map(|(header, _)| header.clone()).collect());
            passed += headers.0.len();
            (headers.is_empty() || !shown.is_empty()).then_some(shown)
        };
        detail.request_headers = page(&exchange.request_headers);
        if let Some(response) = &exchange.response {
            detail.response_headers = page(&response.headers);
            detail.trailers = page(&response.trailers).filter(|trailers| !trailers.is_empty());
        }
        detail.next_header = (wanted.end < passed).then_some(wanted.end);
    }

    fn page(&self, cx: &Context, view: View, body: &Body, headers: &Headers) -> Result<Content> {
        let text = match &self.select {
            Some(selector) => {
                Some(selected(&body.json().ok_or_else(|| self.not_json(body))?, selector)?.to_string().into())
            }
            // A secret may be whole only once its markup has gone.
            None if view == View::Text && headers.mime().contains("html") => {
                let redactor = cx.namespace()?.redactor();
                body.text_in(headers).map(|html| redactor.text(&tapline_views::html_text(&html)).into_owned().into())
            }
            None => body.text_in(headers),
        };
        let text = match &self.search {
            Some(words) => text.map(|text| lines_with(&text, words).into()),
            None => text,
        };
        let mut content =
            Content::of(body, headers, text.map(|text| Excerpt::of(cx, &text, self.offset, self.limit)).transpose()?);
        if content.excerpt.is_none() {
            let namespace = cx.namespace()?;
            let bytes = namespace.redactor().overwritten(&body.bytes);
            content.file_masked = *bytes != *body.bytes;
            content.file = Some(namespace.artifacts.save(&self.id.to_string(), "bin", &bytes)?);
        }
        Ok(content)
    }

    fn not_json(&self, body: &Body) -> Error {
        let why = body.missing.as_deref().unwrap_or(if body.truncated {
            "only its beginning was kept"
        } else {
            "it is not JSON"
        });
        Error::new(Code::NotFound, format!("cannot select from the body: {why}")).next(
            "read it",
            "request",
            json!({ "id": self.id, "view": "body" }),
        )
    }

    async fn events(&self, cx: &Context, detail: &mut Detail) -> Result<()> {
        let limit = self.limit.unwrap_or(PAGE_MESSAGES);
        cx.allow_long_if(self.limit.is_some());
        let found = cx
            .namespace()?
            .timeline
            .read(Query { limit: Some(self.offset.saturating_add(limit)), ..messages(self.id) })
            .await?;
        let latest = cx.namespace()?.timeline.read(Query { limit: Some(1), latest: true, ..messages(self.id) }).await?;
        let most_chars = most_chars(limit);
        detail.request.message_count = found.events.len() + found.more;
        detail.dropped_messages = dropped(&latest);
        detail.request.messages =
            found.events.iter().skip(self.offset).filter_map(|event| MessageRow::of(event, most_chars)).collect();
        detail.next_event = (found.more > 0).then_some(found.events.len());
        Ok(())
    }
}

/// Each with its number and the line after it, which often holds what it announces. A long line is cut around the words.
fn lines_with(text: &str, words: &str) -> String {
    let Ok(wanted) = RegexBuilder::new(&regex::escape(words)).case_insensitive(true).build() else {
        return String::new();
    };
    let (mut found, mut follows) = (Vec::new(), false);
    for (line, number) in text.lines().zip(1..) {
        let mut shown_to = 0;
        for hit in wanted.find_iter(line) {
            if hit.start() >= shown_to {
                let start = line.floor_char_boundary(hit.start().saturating_sub(AROUND_BYTES));
                shown_to = line.ceil_char_boundary(hit.end() + AROUND_BYTES);
                let (before, after) = (if start > 0 { "…" } else { "" }, if shown_to < line.len() { "…" } else { "" });
                found.push(format!("{number}: {before}{}{after}", &line[start..shown_to]));
            }
        }
        if follows && shown_to == 0 {
            found.push(format!("{number}- {}", inline(line, AROUND_BYTES)));
        }
        follows = shown_to > 0;
    }
    if found.is_empty() { format!("no line has {}", quote(words, 80)) } else { found.join("\n") }
}

fn most_chars(limit: usize) -> usize {
    if limit <= LATEST_MESSAGES { usize::MAX } else { MessageRow::BRIEF }
}

/// From a connection's latest messages, with the rest counted.
fn dropped(latest: &Found) -> u64 {
    let last = latest.events.last().and_then(Event::message).map_or(0, |message| message.number);
    last.saturating_sub((latest.events.len() + latest.more) as u64)
}

/// For views that decode or join first, and mask after.
async fn unmasked(cx: &Context, id: RequestId) -> Result<Exchange> {
    let query = Query { bodies: true, ..Query::id(EventId::Request(id)) };
    match cx.namespace()?.timeline.read_unmasked(query).await?.events.pop().map(|event| event.entry) {
        Some(Entry::Request(exchange)) => Ok(*exchange),
        _ => Err(Error::new(Code::NotFound, format!("{id} has expired"))),
    }
}

fn messages(id: RequestId) -> Query {
    Query { kind: Some(Kind::Message), number: Some(id.0), count: true, ..Query::default() }
}

async fn summarise(cx: &Context, exchange: &Exchange, detail: &mut Detail) -> Result<()> {
    let start = |body: &Body, headers, share| {
        Content::of(body, headers, body.text_in(headers).map(|text| Excerpt::start(&text, share)))
    };
    detail.sent =
        (!is_default(&exchange.request_body)).then(|| start(&exchange.request_body, &exchange.request_headers, 6));
    detail.body = exchange
        .response
        .as_ref()
        .filter(|_| exchange.stream.is_none())
        .map(|response| start(&response.body, &response.headers, 3));
    (detail.redirected_from, detail.timing) = (exchange.redirected_from, exchange.timing.clone());
    detail.initiator.clone_from(&exchange.initiator);
    if exchange.stream.is_some() {
        let found = cx
            .namespace()?
            .timeline
            .read(Query { limit: Some(LATEST_MESSAGES), latest: true, ..messages(exchange.id) })
            .await?;
        detail.request.message_count = found.events.len() + found.more;
        detail.request.messages =
            found.events.iter().filter_map(|event| MessageRow::of(event, MessageRow::BRIEF)).collect();
        detail.next_event = (found.more > 0).then_some(0);
        detail.dropped_messages = dropped(&found);
    }
    // A gateway's error page is no message, and is what the reader needs.
    let is_refused = exchange.rpc.is_none() && exchange.status().is_some_and(|status| status != 200);
    if RpcProtocol::of(exchange).is_some() && !is_refused {
        let page = (0, LATEST_MESSAGES, MessageRow::BRIEF);
        detail.rpc =
            Some(RpcMessages::of(cx, unmasked(cx, exchange.id).await?, None, page).await?).filter(RpcMessages::has_any);
    }
    Ok(())
}

fn selected(json: &Value, selector: &str) -> Result<Value> {
    tapline_views::select(json, selector)?.ok_or_else(|| {
        let message =
            format!("nothing is at {}; the body's shape is {}", quote(selector.trim(), 120), shape(json, 400));
        Error::new(Code::NotFound, message)
    })
}
