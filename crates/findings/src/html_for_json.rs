//! `html-for-json`: the page wanted JSON and got HTML, as from a fallback route or a redirect to the login page.

use tapline_model::Exchange;

use crate::stretch::{CLOCK_SLACK, endpoint, is_2xx, is_call};
use crate::telling::{is_document, is_shell};
use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    stretch.requests().filter(|exchange| is_call(exchange)).filter_map(|exchange| judge(stretch, exchange)).collect()
}

fn judge(stretch: &Stretch, exchange: &Exchange) -> Option<Finding> {
    let response = exchange.response.as_ref()?;
    let text = response.body.text().filter(|text| text.trim_start().starts_with('<'))?;
    let hop = exchange.redirected_from.and_then(|id| stretch.all_requests().find(|hop| hop.id == id));
    let later = stretch.events.iter().filter(|event| event.at + CLOCK_SLACK >= response.at);
    let is_parse_error = |text: &str| text.contains("Unexpected token '<'") && text.contains("JSON");
    let error = later.filter_map(|event| event.page_console()).find(|entry| is_parse_error(&entry.text));
    // Without the error, only a whole page under a 2xx is news: fragments are fetched on purpose, and an error
    // status has its own line.
    let is_news =
        is_2xx(exchange) && is_document(&text) && (wants_json(hop.unwrap_or(exchange)) || is_fallback(exchange, &text));
    let is_html = response.mime.contains("html") || is_document(&text);
    let asked_for_html = exchange.request_headers.get("accept").is_some_and(|accept| accept.contains("html"));
    if asked_for_html || !(is_news || (error.is_some() && is_html)) {
        return None;
    }
    let via = hop.map(|hop| format!(", after a redirect from {} {}", hop.id, stretch.url(hop))).unwrap_or_default();
    let consequence = error.map(|error| format!("; {} failed to parse HTML as JSON", error.id)).unwrap_or_default();
    let text = format!("{} was answered with HTML, not JSON{via}{consequence}", exchange.id);
    Some(Finding::about(FindingKind::HtmlForJson, [exchange.id].into_iter().chain(hop.map(|hop| hop.id)), text))
}

/// An app's empty shell, which a development server gives for any path that it does not know. A page that looks for a new
/// version of itself asks by the shell's own name.
fn is_fallback(exchange: &Exchange, html: &str) -> bool {
    let path = tapline_model::split_origin(endpoint(exchange)).1;
    !path.ends_with('/') && !path.ends_with(".html") && exchange.method == "GET" && is_shell(html)
}

fn wants_json(exchange: &Exchange) -> bool {
    let path = tapline_model::split_origin(endpoint(exchange)).1;
    let says_json = |name| exchange.request_headers.get(name).is_some_and(|value| value.contains("json"));
    let is_api = path.starts_with("/api/") || path.ends_with(".json") || path.ends_with("/graphql");
    !path.ends_with(".html") && (says_json("accept") || is_api)
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    const PAGE: &str = "<!doctype html><title>App</title>";

    #[test]
    fn a_fallback_page_for_an_api_call() {
        Scene::click().request(get(1, "/api/me", PAGE)).says("html-for-json r1 was answered with HTML, not JSON");
        let error = "SyntaxError: Unexpected token '<', \"<!doctype \"... is not valid JSON";
        (Scene::click().request(get(1, "/me", PAGE)).error(12, LogOrigin::Rejection, error))
            .says("html-for-json r1 was answered with HTML, not JSON; c1 failed to parse HTML as JSON");
    }

    #[test]
    fn the_shell_of_a_development_server_for_a_path_that_it_does_not_know() {
        let shell = "<!doctype html><title>App</title><script src=/@vite/client></script><div id=app></div>";
        Scene::click()
            .request(get(1, "/undefined/sales", shell))
            .says("html-for-json r1 was answered with HTML, not JSON");
        Scene::click().request(get(1, "/?fresh=1", shell)).is_silent();
        Scene::click().request(get(1, "/about", &format!("{shell}<h1>About</h1>"))).is_silent();
    }

    #[test]
    fn a_redirect_to_the_login_page() {
        let login = Exchange { redirected_from: Some(RequestId(1)), ..get(2, "/login", PAGE) };
        (Scene::click().request(get(1, "/me", "").status_is(302).header("Accept", "application/json")).request(login))
            .says("html-for-json r2 was answered with HTML, not JSON, after a redirect from r1 /me");
    }

    #[test]
    fn silent_for_html_that_was_wanted() {
        Scene::click().request(get(1, "/docs/api/intro", PAGE)).is_silent();
        Scene::click().request(get(1, "/api/row", "<tr></tr>")).is_silent();
        Scene::click().request(get(1, "/api/preview", PAGE).header("Accept", "text/html")).is_silent();
        Scene::click().request(get(1, "/api/me", PAGE).status_is(502)).is_silent();
    }
}
