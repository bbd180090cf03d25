//! Requests that are worth no line.

use tapline_model::{Exchange, Resource, split_origin};

/// Something that loaded, or that only the browser cares about: a preflight that passed, the icon that it asks for.
pub fn is_routine(exchange: &Exchange) -> bool {
    let is_icon = exchange.resource == Resource::Other && split_origin(&exchange.url).1 == "/favicon.ico";
    let loads =
        exchange.resource.is_asset() && exchange.method == "GET" && exchange.rule.or(exchange.delayed_by).is_none();
    is_icon || (!exchange.is_failed() && (loads || exchange.resource == Resource::Preflight))
}
