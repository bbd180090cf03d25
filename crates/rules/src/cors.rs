//! The headers that let a page on another origin use a mock.
//!
//! Everything is echoed by name, since `*` is no wildcard for a request that carries credentials.

use tapline_model::Headers;

use crate::{Answer, Outcome, Request, Response, forms};

/// Response headers that a page can read anyway, or never.
const NEVER_EXPOSED: [&str; 7] =
    ["cache-control", "content-language", "content-type", "expires", "last-modified", "pragma", "set-cookie"];

/// The method that a preflight asks about, or `None` for any other request.
pub(crate) fn asked_method<'a>(request: &Request<'a>) -> Option<&'a str> {
    request.headers.get("access-control-request-method").filter(|_| request.method.eq_ignore_ascii_case("OPTIONS"))
}

/// Adds what `headers` lacks. A header that the rule gives is never replaced or doubled.
pub(crate) fn allow(request: &Request, headers: &mut Headers) {
    let Some(origin) = request.headers.get("origin") else { return };
    if let Some(method) = asked_method(request) {
        headers.fill("access-control-allow-methods", method);
        if let Some(names) = request.headers.get("access-control-request-headers") {
            headers.fill("access-control-allow-headers", names);
        }
        if request.headers.get("access-control-request-private-network").is_some() {
            headers.fill("access-control-allow-private-network", "true");
        }
        // A cached permission would hide the real server's CORS once the rule is gone.
        headers.fill("access-control-max-age", "0");
    } else {
        let mut names: Vec<_> = headers.iter().map(|header| header.name.to_ascii_lowercase()).collect();
        names.retain(|name| !is_cors(name) && !NEVER_EXPOSED.contains(&name.as_str()));
        names.sort();
        names.dedup();
        if !names.is_empty() {
            headers.fill("access-control-expose-headers", names.join(", "));
        }
    }
    headers.fill("access-control-allow-origin", origin);
    if headers.get("access-control-allow-origin") != Some("*") {
        headers.fill("access-control-allow-credentials", "true");
    }
}

/// Lets the real request through to the rule, whatever the rule will then do to it.
pub(crate) fn preflight(request: &Request, outcome: &Outcome) -> Answer {
    let mut headers = Headers::default();
    if let Outcome::Respond(respond) = outcome {
        headers.0.extend(forms::headers(&respond.headers).0.into_iter().filter(|header| is_cors(&header.name)));
    }
    allow(request, &mut headers);
    Answer::Respond(Response::new(204, headers, ""))
}

fn is_cors(name: &str) -> bool {
    name.to_ascii_lowercase().starts_with("access-control-")
}
