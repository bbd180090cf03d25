//! The fields of `opentelemetry.proto` that an exporter of spans needs. Its generated crate would bring the SDK along.

use prost::{Message, Oneof};
use tapline_model::{Millis, Trace};

#[derive(Message)]
struct ExportRequest {
    #[prost(message, repeated, tag = "1")]
    resource_spans: Vec<ResourceSpans>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, optional, tag = "1")]
    resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    scope_spans: Vec<ScopeSpans>,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, optional, tag = "1")]
    scope: Option<Scope>,
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
}

#[derive(Message)]
struct Scope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Span {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(super) span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    pub(super) parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")]
    pub(super) name: String,
    #[prost(int32, tag = "6")]
    pub(super) kind: i32,
    #[prost(fixed64, tag = "7")]
    pub(super) start: u64,
    #[prost(fixed64, tag = "8")]
    pub(super) end: u64,
    #[prost(message, repeated, tag = "9")]
    pub(super) attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = "11")]
    pub(super) events: Vec<SpanEvent>,
    #[prost(message, repeated, tag = "13")]
    pub(super) links: Vec<Link>,
    #[prost(message, optional, tag = "15")]
    pub(super) status: Option<Status>,
}

pub(super) const INTERNAL: i32 = 1;
pub(super) const SERVER: i32 = 2;
pub(super) const CLIENT: i32 = 3;

#[derive(Clone, PartialEq, Message)]
pub(super) struct SpanEvent {
    #[prost(fixed64, tag = "1")]
    pub time: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "3")]
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Link {
    #[prost(bytes = "vec", tag = "1")]
    pub trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub span_id: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Status {
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(int32, tag = "3")]
    code: i32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(message, required, tag = "2")]
    pub value: AnyValue,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct AnyValue {
    #[prost(oneof = "Scalar", tags = "1, 3")]
    pub scalar: Option<Scalar>,
}

#[derive(Clone, PartialEq, Oneof)]
pub(super) enum Scalar {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(int64, tag = "3")]
    Number(i64),
}

#[derive(Message)]
struct ExportResponse {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<Refused>,
}

/// What a collector dropped of a request that it took. With no spans, the message is a warning.
#[derive(Message)]
pub struct Refused {
    #[prost(int64, tag = "1")]
    pub spans: i64,
    #[prost(string, tag = "2")]
    pub message: String,
}

/// `google.rpc.Status`
#[derive(Message)]
struct Failure {
    #[prost(string, tag = "2")]
    message: String,
}

/// The body of a POST to `/v1/traces`.
pub fn request<'a>(resource: impl IntoIterator<Item = (&'a str, &'a str)>, spans: &[Span]) -> Vec<u8> {
    let attributes = resource.into_iter().map(|(key, value)| Attribute::text(key, value)).collect();
    let scope = Scope { name: "tapline".into(), version: env!("CARGO_PKG_VERSION").into() };
    let scope_spans = vec![ScopeSpans { scope: Some(scope), spans: spans.to_vec() }];
    let resource_spans = vec![ResourceSpans { resource: Some(Resource { attributes }), scope_spans }];
    ExportRequest { resource_spans }.encode_to_vec()
}

/// `None` if it is not a collector's answer.
pub fn read_success(body: &[u8]) -> Option<Refused> {
    Some(ExportResponse::decode(body).ok()?.partial_success.unwrap_or_default())
}

pub fn read_failure(body: &[u8]) -> Option<String> {
    Some(Failure::decode(body).ok()?.message).filter(|message| !message.is_empty())
}

/// A HAR can hold any time at all.
pub(super) fn nanos(at: Millis) -> u64 {
    u64::try_from(at).unwrap_or(0).saturating_mul(1_000_000)
}

impl Span {
    pub(super) fn place(&mut self, own: Trace, parent: Option<u64>) {
        let Link { trace_id, span_id } = own.into();
        (self.trace_id, self.span_id) = (trace_id, span_id);
        self.parent_span_id = parent.map(|parent| parent.to_be_bytes().into()).unwrap_or_default();
    }

    /// Every text in it that came from the timeline.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let attributes = self.attributes.iter_mut().chain(self.events.iter_mut().flat_map(|it| &mut it.attributes));
        let values = attributes.filter_map(|attribute| match &mut attribute.value.scalar {
            Some(Scalar::Text(text)) => Some(text),
            _ => None,
        });
        values.chain([&mut self.name]).chain(self.status.iter_mut().map(|status| &mut status.message))
    }
}

impl From<Trace> for Link {
    fn from(Trace { id, span }: Trace) -> Self {
        Self { trace_id: id.to_be_bytes().into(), span_id: span.to_be_bytes().into() }
    }
}

impl Status {
    pub(super) fn error(message: &str) -> Self {
        Self { message: message.into(), code: 2 }
    }
}

impl Attribute {
    pub(super) fn text(key: &str, value: impl ToString) -> Self {
        Self { key: key.into(), value: AnyValue { scalar: Some(Scalar::Text(value.to_string())) } }
    }

    pub(super) fn number(key: &str, value: impl Into<i64>) -> Self {
        Self { key: key.into(), value: AnyValue { scalar: Some(Scalar::Number(value.into())) } }
    }
}
