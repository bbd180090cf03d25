//! The routes. One table finds a request's handler, and makes the API's own documentation.

use serde_json::{Value, json};
use tapline_rules::Response;

use super::{Answer, Ask, mappings, ok, recordings, requests, scenarios, system};
use crate::WIREMOCK_VERSION;

type Handle = fn(&Ask) -> Answer;

/// The first that fits is taken. `{path}` may hold slashes.
const ROUTES: &[(&str, &str, Handle)] = &[
    ("GET /", "List the mappings", mappings::list),
    ("GET /mappings", "List the mappings; takes limit and offset", mappings::list),
    ("POST /mappings", "Add a mapping", mappings::add),
    ("DELETE /mappings", "Delete all mappings, and their files", mappings::delete_all),
    ("GET /mappings/unmatched", "List the mappings that no request in the journal matched", mappings::unmatched),
    ("DELETE /mappings/unmatched", "Delete those mappings", mappings::delete_unmatched),
    ("POST /mappings/edit", "Replace the mapping with the body's id", mappings::edit),
    ("POST /mappings/save", "Write all mappings to disk", mappings::save),
    ("POST /mappings/reset", "Go back to the mappings on disk", system::reset),
    ("POST /mappings/remove", "Delete the mapping with the body's id or request", mappings::remove),
    ("POST /mappings/import", "Add or replace many mappings", mappings::import),
    ("POST /mappings/find-by-metadata", "List the mappings whose metadata matches", mappings::find_by_metadata),
    ("POST /mappings/remove-by-metadata", "Delete those mappings", mappings::remove_by_metadata),
    ("GET /mappings/{id}", "Get a mapping", mappings::get),
    ("PUT /mappings/{id}", "Replace a mapping", mappings::put),
    ("DELETE /mappings/{id}", "Delete a mapping", mappings::delete),
    ("GET /requests", "List the journal; takes limit, since, unmatched and matchingStub", requests::list),
    ("DELETE /requests", "Empty the journal", requests::delete_all),
    ("POST /requests/count", "Count the requests that match a pattern", requests::count),
    ("POST /requests/find", "List those requests", requests::find),
    ("POST /requests/remove", "Delete those requests", requests::remove),
    ("POST /requests/remove-by-metadata", "Delete requests by their mapping's metadata", requests::remove_by_metadata),
    ("GET /requests/unmatched", "List the requests that no mapping matched", requests::unmatched),
    ("GET /requests/unmatched/near-misses", "List the mappings nearest to those", requests::near_unmatched),
    ("GET /requests/{id}", "Get an entry of the journal", requests::get),
    ("DELETE /requests/{id}", "Delete an entry of the journal", requests::delete),
    ("POST /near-misses/request", "List the mappings nearest to a request", requests::near_request),
    ("POST /near-misses/request-pattern", "List the requests nearest to a pattern", requests::near_pattern),
    ("GET /scenarios", "List the scenarios", scenarios::list),
    ("POST /scenarios/reset", "Take all scenarios back to their start", scenarios::reset),
    ("PUT /scenarios/{name}/state", "Set a scenario's state, or with no body reset it", scenarios::set_state),
    ("GET /files", "List the body files", system::files),
    ("GET /files/{path}", "Get a body file", system::file),
    ("PUT /files/{path}", "Write a body file", system::write_file),
    ("DELETE /files/{path}", "Delete a body file", system::delete_file),
    ("POST /recordings/start", "Start recording", recordings::start),
    ("POST /recordings/stop", "Stop recording, and make the mappings", recordings::stop),
    ("POST /recordings/snapshot", "Make mappings of the proxied requests in the journal", recordings::snapshot),
    ("GET /recordings/status", "Tell whether a recording is running", recordings::status),
    ("GET /settings", "Get the global settings", system::settings),
    ("PUT /settings", "Replace the global settings", system::set_settings),
    ("POST /settings", "Replace the global settings", system::set_settings),
    ("PATCH /settings/extended", "Add to the extended settings", system::extend_settings),
    ("POST /reset", "Go back to the mappings on disk, and empty the journal", system::reset),
    ("POST /shutdown", "Stop the server", system::shutdown),
    ("GET /health", "Tell that the server is up", system::health),
    ("GET /version", "Tell which WireMock it behaves as", system::version),
    ("GET /certs/wiremock-ca.crt", "Get the certificate of tapline's authority", system::authority),
    ("GET /docs", "List these routes", docs),
    ("GET /docs/swagger", "List these routes as OpenAPI", openapi),
    ("GET /recorder", "List these routes; there is no recorder page", docs),
];

/// `path` is what follows `/__admin`. Also gives what the route's `{…}` stood for.
pub(super) fn find<'a>(method: &str, path: &'a str) -> Option<(Handle, &'a str)> {
    ROUTES.iter().find_map(|(route, _, handle)| {
        let template = route.strip_prefix(method)?.strip_prefix(' ')?;
        let Some((before, rest)) = template.split_once('{') else {
            return (template == path || (template, path) == ("/", "")).then_some((*handle, ""));
        };
        let (hole, after) = rest.split_once('}')?;
        let name = path.strip_prefix(before)?.strip_suffix(after)?;
        (!name.is_empty() && (hole == "path" || !name.contains('/'))).then_some((*handle, name))
    })
}

fn docs(_: &Ask) -> Answer {
    let line =
        |(route, about, _): &(&str, &str, Handle)| format!("{:48}{about}\n", route.replacen(' ', " /__admin", 1));
    Ok(Response::text(200, ROUTES.iter().map(line).collect::<String>()))
}

fn openapi(_: &Ask) -> Answer {
    let mut paths = Value::Null;
    for (method, path, about) in
        ROUTES.iter().filter_map(|(route, about, _)| route.split_once(' ').map(|(method, path)| (method, path, about)))
    {
        let hole = path.split(['{', '}']).nth(1);
        let parameters: Vec<_> = hole
            .iter()
            .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }))
            .collect();
        let responses = json!({ "default": { "description": "As WireMock answers" } });
        paths[format!("/__admin{path}")][method.to_ascii_lowercase()] =
            json!({ "summary": about, "parameters": parameters, "responses": responses });
    }
    let info = json!({ "title": "tapline's WireMock admin API", "version": WIREMOCK_VERSION });
    ok(json!({ "openapi": "3.0.0", "info": info, "paths": paths }))
}
