//! `cors`: the browser withheld a response, and which header, method or origin it objected to.

use tapline_model::text::{inline, quote};
use tapline_model::{Cause, Exchange, Resource};

use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    // A preflight that fails takes its request with it, and the two are one fault.
    let requests = stretch.requests().filter(|exchange| exchange.resource != Resource::Preflight);
    requests.filter_map(|exchange| judge(stretch, exchange)).collect()
}

fn judge(stretch: &Stretch, blocked: &Exchange) -> Option<Finding> {
    let Cause::Cors { reason, parameter } = &blocked.failure.as_ref()?.cause else { return None };
    let in_preflight = reason.contains("Preflight");
    let is_its_preflight = |other: &&Exchange| other.resource == Resource::Preflight && other.url == blocked.url;
    let preflights = stretch.requests().filter(|_| in_preflight).filter(is_its_preflight);
    let preflight = preflights.min_by_key(|preflight| preflight.id.0.abs_diff(blocked.id.0));
    let judged = if in_preflight { preflight } else { Some(blocked) };
    let subject = match preflight {
        Some(preflight) => format!("its preflight {}", preflight.id),
        None => if in_preflight { "its preflight" } else { "the response" }.to_owned(),
    };
    let sent_origin = [preflight, Some(blocked)].into_iter().flatten().find_map(|e| e.request_headers.get("origin"));
    let origin = sent_origin.map_or_else(|| "the page's origin".to_owned(), |origin| inline(origin, 80));
    let fault = objection(reason, parameter, &subject, &origin, judged);
    let ids = [blocked.id].into_iter().chain(preflight.map(|preflight| preflight.id));
    Some(Finding::about(FindingKind::Cors, ids, format!("{} was blocked: {fault}", blocked.id)))
}

/// Words each of the DevTools protocol's `Network.CorsError` values.
fn objection(reason: &str, parameter: &str, subject: &str, origin: &str, judged: Option<&Exchange>) -> String {
    let response = judged.and_then(|exchange| exchange.response.as_ref());
    let value = quote(parameter, 80);
    let listing = |name: &str| match response.map(|response| response.headers.get(name)) {
        Some(Some(list)) => format!("{name} is {}", quote(list, 120)),
        Some(None) => format!("it has no {name}"),
        None => format!("see {name}"),
    };
    // Error pages seldom carry CORS headers, and then the status is the real fault.
    let status = response.filter(|response| response.status >= 300).map(|response| response.status);
    let status = status.map(|status| format!(" (its status is {status})")).unwrap_or_default();
    let fault = match reason.strip_prefix("Preflight").unwrap_or(reason) {
        "HeaderDisallowedByPreflightResponse" => {
            format!("does not allow the header {value}; {}", listing("Access-Control-Allow-Headers"))
        }
        "MethodDisallowedByPreflightResponse" => {
            format!("does not allow the method {value}; {}", listing("Access-Control-Allow-Methods"))
        }
        "MissingAllowOriginHeader" => format!("has no Access-Control-Allow-Origin for {origin}{status}"),
        "AllowOriginMismatch" => format!("allows the origin {value}, not {origin}"),
        "WildcardOriginNotAllowed" => format!("allows the origin *, but a request with credentials needs {origin}"),
        "MultipleAllowOriginValues" => format!("has more than one Access-Control-Allow-Origin: {value}"),
        "InvalidAllowOriginValue" => format!("has an Access-Control-Allow-Origin that is no origin: {value}"),
        "InvalidAllowCredentials" => "lacks Access-Control-Allow-Credentials: true, and credentials were sent".into(),
        "InvalidStatus" => format!("did not get a 2xx{status}"),
        "DisallowedRedirect" => "was redirected, which a preflight may not be".into(),
        "InvalidAllowMethodsPreflightResponse" => "has a malformed Access-Control-Allow-Methods".into(),
        "InvalidAllowHeadersPreflightResponse" => "has a malformed Access-Control-Allow-Headers".into(),
        "MissingAllowExternal" | "InvalidAllowExternal" => "lacks Access-Control-Allow-External: true".into(),
        "MissingAllowPrivateNetwork" | "InvalidAllowPrivateNetwork" => {
            "lacks Access-Control-Allow-Private-Network: true".into()
        }
        "InvalidResponse" => "is not a valid response".into(),
        _ => return request_fault(reason),
    };
    format!("{subject} {fault}")
}

fn request_fault(reason: &str) -> String {
    let fault = match reason {
        "DisallowedByMode" => "its mode is same-origin, and it went to another origin",
        "CorsDisabledScheme" => "its URL's scheme cannot be fetched from another origin",
        "RedirectContainsCredentials" => "it was redirected to a URL with a user name or password",
        "NoCorsRedirectModeNotFollow" => "its mode is no-cors, which needs redirect: \"follow\"",
        "InsecurePrivateNetwork" | "InsecureLocalNetwork" => "an insecure page may not call a more private network",
        _ if reason.contains("PermissionDenied") => "the page has no permission to call the local network",
        _ if reason.contains("NetworkAccess") => "the local network's access check failed",
        _ => return format!("the browser's reason is {}", quote(reason, 80)),
    };
    fault.to_owned()
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn blocked(reason: &str, parameter: &str) -> Exchange {
        get(1, "/x", "")
            .header("Origin", ORIGIN)
            .failing(Cause::Cors { reason: reason.into(), parameter: parameter.into() })
    }

    #[test]
    fn a_header_that_the_preflight_does_not_allow() {
        let request = blocked("HeaderDisallowedByPreflightResponse", "x-team");
        let mut preflight = Exchange { id: RequestId(2), resource: Resource::Preflight, ..request.clone() };
        preflight.response.as_mut().unwrap().headers.push("access-control-allow-headers", "accept");
        Scene::click().request(request).request(preflight).says(
            "cors r1 was blocked: its preflight r2 does not allow the header \"x-team\"; \
             Access-Control-Allow-Headers is \"accept\"",
        );
    }

    #[test]
    fn other_objections() {
        for (reason, fault) in [
            (
                "MissingAllowOriginHeader",
                "the response has no Access-Control-Allow-Origin for http://app.test (its status is 502)",
            ),
            ("PreflightAllowOriginMismatch", "its preflight allows the origin \"http://b\", not http://app.test"),
            ("SomethingNew", "the browser's reason is \"SomethingNew\""),
        ] {
            Scene::click()
                .request(blocked(reason, "http://b").status_is(502))
                .says(&format!("cors r1 was blocked: {fault}"));
        }
    }

    #[test]
    fn silent_for_a_server_that_is_down() {
        Scene::click().request(get(1, "/x", "").failing(Cause::Network)).is_silent();
    }
}
