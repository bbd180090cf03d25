//! `auth-dropped`: a 401 or 403 for a request with no credential, where an earlier one to that origin had one or was
//! given one, or where a variable that was not set took its place.

use tapline_model::text::{inline, quote};
use tapline_model::{Exchange, Header, Resource, Source, is_secret_name, split_origin};

use crate::stretch::path_words;
use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let is_refused = |exchange: &&Exchange| {
        matches!(exchange.status(), Some(401 | 403)) && exchange.resource.is_api() && !is_sign_in(exchange)
    };
    stretch.requests().filter(is_refused).filter_map(|exchange| judge(stretch, exchange)).collect()
}

/// A backend's own call is wrong whatever its answer was, since a mock accepts anything.
pub(crate) fn find_in_backend(stretch: &Stretch) -> Vec<Finding> {
    let judge = |call: &Exchange| {
        let is_unset = |header: &&Header| {
            let last = header.value.split_whitespace().last().unwrap_or_default();
            let is_blank = matches!(last, "" | "Bearer") && matches!(call.status(), Some(401 | 403));
            is_credential(&header.name) && (is_blank || matches!(last, "undefined" | "null" | "None" | "nil"))
        };
        let header = call.request_headers.iter().find(is_unset)?;
        let text = format!("{} has {} {}", call.id, inline(&header.name, 40), quote(&header.value, 40));
        Some(Finding::about(FindingKind::AuthDropped, [call.id], text))
    };
    stretch.with_upstream().filter(|call| call.source == Source::Proxy && !call.passed_on).filter_map(judge).collect()
}

fn judge(stretch: &Stretch, refused: &Exchange) -> Option<Finding> {
    // With no headers at all they were not captured, which is not the same as not sent.
    if refused.request_headers.is_empty() || header(refused).is_some() {
        return None;
    }
    let origin = split_origin(&refused.url).0;
    let before: Vec<_> = stretch.all_requests().filter(|other| other.id < refused.id).collect();
    let signed_out = before.iter().filter(|other| is_sign_out(other)).map(|other| other.id).max();
    let accepted = before.iter().filter(|other| {
        Some(other.id) > signed_out
            && other.resource != Resource::Preflight
            && split_origin(&other.url).0 == origin
            && other.status().is_some_and(|status| status < 400)
    });
    let credential = |other: &Exchange| match header(other) {
        Some(header) => Some(format!("{} header", inline(&header.name, 40))),
        None => cookie(other).filter(|_| cookie(refused).is_none()).map(|name| format!("{} cookie", inline(name, 40))),
    };
    let had = accepted.clone().filter_map(|other| Some((other, credential(other)?))).max_by_key(|(had, _)| had.id);
    let Some((had, what)) = had else { return never_sent(stretch, refused, accepted.copied()) };
    let sent = match refused.request_headers.get("authorization") {
        Some(blank) => format!("has Authorization {}", quote(blank, 40)),
        None => format!("has no {what}"),
    };
    let text = format!("{} {sent}; {} {} carried one and was accepted", refused.id, had.id, stretch.url(had));
    Some(Finding::about(FindingKind::AuthDropped, [refused.id, had.id], text))
}

/// The first request after signing in has no earlier one to be compared with.
fn never_sent<'a>(
    stretch: &Stretch,
    refused: &Exchange,
    accepted: impl Iterator<Item = &'a Exchange>,
) -> Option<Finding> {
    if let Some(unset) = refused.request_headers.get("authorization").filter(|value| value.ends_with("undefined")) {
        let text = format!("{} has Authorization {}", refused.id, quote(unset, 40));
        return Some(Finding::about(FindingKind::AuthDropped, [refused.id], text));
    }
    // A cookie that is given on a plain read is an anonymous session's.
    let sign_ins = accepted.filter(|other| other.method == "POST" && cookie(refused).is_none());
    let (giver, name) =
        sign_ins.filter_map(|other| Some((other, given_cookie(other)?))).max_by_key(|(giver, _)| giver.id)?;
    let text =
        format!("{} has no {} cookie, which {} {} had set", refused.id, inline(name, 40), giver.id, stretch.url(giver));
    Some(Finding::about(FindingKind::AuthDropped, [refused.id, giver.id], text))
}

fn given_cookie(exchange: &Exchange) -> Option<&str> {
    let mut cookies = exchange.response.as_ref()?.headers.cookies_set();
    cookies.find(|cookie| is_credential(cookie.name) && !cookie.value.is_empty()).map(|cookie| cookie.name)
}

fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_secret_name(&name) && !["csrf", "xsrf", "cookie"].iter().any(|other| name.contains(other))
}

fn header(exchange: &Exchange) -> Option<&Header> {
    let is_blank =
        |value: &str| matches!(value.split_whitespace().last(), None | Some("Bearer" | "null" | "undefined"));
    exchange.request_headers.iter().find(|header| is_credential(&header.name) && !is_blank(&header.value))
}

fn cookie(exchange: &Exchange) -> Option<&str> {
    exchange.request_headers.cookies_sent().map(|cookie| cookie.name).find(|name| is_credential(name))
}

/// A refused sign-in is about what was typed.
fn is_sign_in(exchange: &Exchange) -> bool {
    let path = path_words(exchange).concat();
    path.ends_with("login")
        || path.ends_with("signin")
        || exchange.request_body.text().is_some_and(|body| body.contains("password"))
}

fn is_sign_out(exchange: &Exchange) -> bool {
    let path = path_words(exchange).concat();
    ["logout", "signout", "logoff", "revoke"].iter().any(|word| path.contains(word))
        || (exchange.method == "DELETE" && (path.contains("session") || path.contains("token")))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn signed_in() -> Scene {
        Scene::click().after(get(1, "/a", "").header("authorization", "Bearer [masked:3fa91c]"))
    }

    fn refused(path: &str) -> Exchange {
        get(3, path, "").status_is(401).header("accept", "*/*")
    }

    #[test]
    fn a_header_or_a_cookie_went_missing() {
        (signed_in().request(refused("/b")))
            .says("auth-dropped r3 has no authorization header; r1 /a carried one and was accepted");
        (signed_in().request(refused("/b").header("Authorization", "Bearer undefined")))
            .says(r#"auth-dropped r3 has Authorization "Bearer undefined"; r1 /a carried one and was accepted"#);
        (Scene::click().after(get(1, "/a", "").header("cookie", "theme=1; sid=2")).request(refused("/b")))
            .says("auth-dropped r3 has no sid cookie; r1 /a carried one and was accepted");
    }

    #[test]
    fn a_backend_sends_a_variable_that_was_not_set() {
        let call =
            |value| Exchange { source: Source::Proxy, ..get(2, "/v1/charges", "").header("Authorization", value) };
        Scene::click()
            .request(call("Bearer undefined"))
            .says(r#"auth-dropped r2 has Authorization "Bearer undefined""#);
        Scene::click().request(call("Bearer None")).says(r#"auth-dropped r2 has Authorization "Bearer None""#);
        Scene::click().request(call("Bearer [masked:3fa91c]").status_is(401)).is_silent();
        Scene::click().request(Exchange { passed_on: true, ..call("Bearer null") }).is_silent();
    }

    #[test]
    fn silent_where_nothing_was_dropped() {
        signed_in().request(refused("/b").header("Authorization", "Bearer expired")).is_silent();
        signed_in().request(Exchange { url: "http://other.test/b".into(), ..refused("/b") }).is_silent();
        signed_in().request(get(2, "/auth/sign-out", "")).request(refused("/me")).is_silent();
        signed_in().request(refused("/login")).is_silent();
        Scene::click().after(get(1, "/a", "").header("cookie", "theme=1")).request(refused("/b")).is_silent();
    }
}
