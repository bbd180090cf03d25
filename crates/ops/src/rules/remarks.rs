//! What the writer of a rule should know: that nothing would serve it, or that a source cannot do all that it asks.

use std::path::Path;

use serde_json::json;
use tapline_engine::Namespace;
use tapline_model::text::inline;
use tapline_model::{Source, has_mask, name_of};
use tapline_rules::{Fault, Forward, Outcome, Respond, Rule, Stream};

pub(crate) fn remarks(rule: &Rule, namespace: &Namespace) -> Vec<String> {
    let is_for = |source| rule.is_for(source);
    let serves = |source| is_for(source) && namespace.serves(source);
    let on_connection = serves(Source::Server) || serves(Source::Proxy);
    let mut remarks = Vec::new();
    let mut remark = |holds: bool, text: &str| remarks.extend(holds.then(|| text.to_owned()));

    remark(namespace.rules.set().off, "all rules are switched off");
    remark(!rule.enabled, "it is switched off");
    let awaited = [(Source::Tab, "a tab"), (Source::Server, "server_start"), (Source::Proxy, "proxy_start")];
    let awaited: Vec<_> = awaited.iter().filter(|(source, _)| is_for(*source)).map(|(_, what)| *what).collect();
    remark(
        !serves(Source::Tab) && !on_connection,
        &format!("nothing serves it yet: it waits for {}", awaited.join(" or ")),
    );
    remark(has_mask(&json!(rule.then).to_string()), "it holds a mask, which is served as it is written");

    let tab_socket = is_for(Source::Tab) && rule.is_for_sockets();
    let is_known = |name: &String| ["origin", "sec-websocket-protocol"].contains(&&*name.to_ascii_lowercase());
    let asks_more = !rule.when.cookies.is_empty() || !rule.when.headers.keys().all(is_known);
    remark(
        tab_socket && asks_more,
        "a tab's WebSocket shows only its origin and subprotocols, so it will not match there",
    );
    for step in rule.then.steps() {
        match step {
            Outcome::Fail(fault @ (Fault::Refused | Fault::Blocked)) => {
                remark(on_connection, &format!("outside a tab, {} is a reset", name_of(fault)));
            }
            Outcome::Hold(_) => remark(serves(Source::Server), "the mock server holds nothing"),
            Outcome::Forward(forward) => {
                let has_none = serves(Source::Server) && forward.to.is_none();
                remark(has_none, "the mock server has no upstream, so there the request goes on to its mappings");
                remark(tab_socket && *forward != Forward::default(), "a tab's WebSocket is forwarded with no edits");
            }
            Outcome::Stream(Stream { headers, .. }) | Outcome::Respond(Respond { headers, dribble: Some(_), .. }) => {
                let sets_cookie = headers.keys().any(|name| name.eq_ignore_ascii_case("set-cookie"));
                remark(is_for(Source::Tab) && sets_cookie, "in a tab, a stream sets no cookie");
            }
            Outcome::File(path) | Outcome::Respond(Respond { body_file: Some(path), .. }) => {
                remark(
                    !path.contains("{{") && !Path::new(path).exists(),
                    &format!("{} does not exist yet", inline(path, 300)),
                );
            }
            Outcome::Respond(Respond { body: Some(body), template: false, .. })
                if body.trim_start().starts_with(['{', '[']) =>
            {
                if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(body) {
                    remark(true, &format!("the body is not valid JSON: {error}"));
                }
            }
            _ => {}
        }
    }
    remarks.dedup();
    remarks
}
