//! Requests that are worth no line.

use tapline_model::{Cause, Exchange, Resource, split_origin};

/// Something that loaded, or that only the browser cares about: a preflight that passed, the icon that it asks for.
pub fn is_routine(exchange: &Exchange) -> bool {
    let is_icon = exchange.resource == Resource::Other && split_origin(&exchange.url).1 == "/favicon.ico";
    let loads =
        exchange.resource.is_asset() && exchange.method == "GET" && exchange.rule.or(exchange.delayed_by).is_none();
    is_icon || is_hop(exchange) || (!exchange.is_failed() && (loads || exchange.resource == Resource::Preflight))
}

/// A tab's request on its way from a development server to the API, where nothing happened to it that the tab's own
/// row does not show.
pub fn is_hop(exchange: &Exchange) -> bool {
    let broke = exchange.failure.as_ref().is_some_and(|failure| matches!(failure.cause, Cause::Broke { .. }));
    exchange.passed_on && !broke && exchange.rule.or(exchange.delayed_by).is_none()
}
