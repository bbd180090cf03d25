//! WireMock's admin API under `/__admin`: who may use it, how a request finds its route, and how one is refused.

mod mappings;
mod recordings;
mod requests;
mod routes;
mod scenarios;
mod system;

use std::net::IpAddr;
use std::sync::Arc;

use base64::Engine;
use bytes::Bytes;
use serde_json::{Value, json};
use tapline_checks::json::pretty;
use tapline_model::{Address, Code, Error, Headers, split_origin};
use tapline_net::{Call, Record, Reply, respond};
use tapline_rules::Response;
use uuid::Uuid;

use super::Server;
use super::disk::decoded;
use crate::mapping::shape::{self, BASE64, Shape};
use crate::mapping::{Flaw, present, text};

/// A request to one route.
struct Ask {
    server: Arc<Server>,
    url: String,
    /// What the route's `{…}` stood for, decoded.
    name: String,
    body: Bytes,
}

struct Refusal(Response);

type Answer = Result<Response, Refusal>;

pub(super) async fn serve(server: Arc<Server>, call: Call) -> Reply {
    let answer = async {
        admit(&server, &call)?;
        let path = &Address::of(&call.url).raw_path["/__admin".len()..];
        let (handle, name) = routes::find(&call.method, path).ok_or_else(Refusal::not_found)?;
        let ask =
            Ask { server, url: call.url.clone(), name: decoded(name), body: call.body().cloned().unwrap_or_default() };
        // Routes read and write files, and walk the whole journal.
        let answered = tokio::task::spawn_blocking(move || handle(&ask)).await;
        answered.unwrap_or_else(|failure| Err(Error::new(Code::Internal, failure.to_string()).into()))
    };
    let response = answer.await.unwrap_or_else(|Refusal(response)| response);
    respond(&call, response, Record::default()).await
}

/// A web page must not drive the server, neither across origins nor through a name that it has pointed at loopback.
fn admit(server: &Server, call: &Call) -> Result<(), Refusal> {
    let (host, options) = (Address::of(&call.url).host.to_ascii_lowercase(), &server.options);
    let is_local = host == "localhost"
        || host.ends_with(".localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified());
    if options.address.is_loopback() && !is_local {
        return Err(Refusal::new(
            403,
            10,
            format!("The admin API does not answer to the name {host}; use localhost, or bind another address"),
        ));
    }
    if call.headers.get("origin").is_some_and(|origin| !origin.eq_ignore_ascii_case(split_origin(&call.url).0)) {
        return Err(Refusal::new(403, 10, "The admin API does not answer pages of another origin"));
    }
    if options.admin_needs_https && !call.peer.secure {
        return Err(Refusal::new(403, 10, "HTTPS is required for accessing the admin API"));
    }
    let given = || {
        let (_, token) = call
            .headers
            .get("authorization")?
            .split_once(' ')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
        String::from_utf8(BASE64.decode(token).ok()?).ok()
    };
    if options.admin_credentials.is_some() && given() != options.admin_credentials {
        return Err(Refusal(Response::new(401, Headers::from_iter([("WWW-Authenticate", "Basic")]), "")));
    }
    Ok(())
}

impl Ask {
    fn json(&self) -> Result<Value, Flaw> {
        text::parse(&self.body).map_err(|error| Flaw::new(error.message))
    }

    fn read(&self, shape: &Shape) -> Result<Value, Flaw> {
        shape.read(&self.json()?)
    }

    fn id(&self) -> Result<Uuid, Refusal> {
        shape::id(&self.name).ok_or_else(|| Refusal::new(400, 10, format!("{} is not a valid UUID", self.name)))
    }

    fn query(&self, name: &str) -> Option<String> {
        Address::of(&self.url).values(name).next()
    }

    fn count(&self, name: &str) -> Result<Option<usize>, Refusal> {
        let read = |text: String| {
            text.parse().map_err(|_| Refusal::new(400, 10, format!("{name} must be a number from 0, not {text}")))
        };
        self.query(name).map(read).transpose()
    }
}

fn with_status(status: u16, body: &Value) -> Response {
    Response::new(status, Headers::from_iter([("Content-Type", "application/json")]), pretty(body))
}

fn ok(body: Value) -> Answer {
    Ok(with_status(200, &body))
}

fn done() -> Answer {
    Ok(Response::new(200, Headers::default(), ""))
}

/// `rest` with a list before its other fields. Each item is written as it comes, so a long list is never a tree.
fn listing(name: &str, items: impl Iterator<Item = Value>, rest: Value) -> Answer {
    let mut body = format!("{{\n  \"{name}\" : [");
    for (at, item) in items.enumerate() {
        body.extend([if at == 0 { " " } else { ", " }, &pretty(&item).replace('\n', "\n  ")]);
    }
    let rest = pretty(&rest);
    body.extend(if rest.contains('\n') { [" ],", &rest[1..]] } else { [" ]", "\n}"] });
    Ok(Response::new(200, Headers::from_iter([("Content-Type", "application/json")]), body))
}

impl Refusal {
    fn new(status: u16, code: u16, title: impl Into<String>) -> Self {
        Self::of(status, json!({ "code": code, "title": title.into() }))
    }

    fn of(status: u16, error: Value) -> Self {
        Self(with_status(status, &json!({ "errors": [present(error)] })))
    }

    fn not_found() -> Self {
        Self(Response::new(404, Headers::default(), ""))
    }
}

impl From<Flaw> for Refusal {
    fn from(Flaw { pointer, detail }: Flaw) -> Self {
        let source = json!({ "pointer": if pointer.is_empty() { "/" } else { &pointer } });
        Self::of(422, json!({ "code": 10, "source": source, "title": "Error parsing JSON", "detail": detail }))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.code {
            Code::Denied => 403,
            Code::InvalidArgument => 422,
            _ => 500,
        };
        Self::new(status, status, error.to_string())
    }
}
