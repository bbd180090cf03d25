//! The mapping that would answer one journalled request as it was answered.

use base64::Engine;
use serde_json::{Map, Value, json};
use tapline_model::{Address, Headers};

use super::disk::safe_name;
use super::journal::Entry;
use super::logged::{Logged, headers_json};
use crate::mapping::shape::{BASE64, new_id};
use crate::mapping::{fields, present};

/// With no body yet. A response that was not seen whole makes no mapping.
pub(super) fn draft<'a>(entry: &'a Entry, spec: &Value) -> Option<(Value, &'a Entry)> {
    let (served, request) = (entry.served.get().filter(|served| !served.is_partial)?, entry.request());
    let ([], mut headers) = served.headers.unpack();
    Headers::FRAMING.iter().for_each(|name| headers.remove(name));
    let response = json!({ "status": served.status, "headers": (!headers.is_empty()).then(|| headers_json(&headers)) });
    let (id, pattern) = (new_id().to_string(), pattern(&request, spec));
    let name = safe_name(&segments(Address::of(&request.url).raw_path).join("_"));
    Some((json!({ "id": id, "name": name, "request": pattern, "response": present(response) }), entry))
}

fn pattern(request: &Logged, spec: &Value) -> Value {
    let asked = request.asked();
    let mut query = Map::new();
    for (name, value) in asked.query() {
        let wanted = query.entry(&**name).or_insert_with(|| json!({ "hasExactly": [] }));
        wanted["hasExactly"].as_array_mut().into_iter().for_each(|all| all.push(json!({ "equalTo": value })));
    }
    let header = |(name, how): (&String, &Value)| {
        Some((
            name.clone(),
            present(json!({ "equalTo": request.headers.get(name)?, "caseInsensitive": how["caseInsensitive"] })),
        ))
    };
    let headers: Map<_, _> = fields(&spec["captureHeaders"]).filter_map(header).collect();
    let how = spec.get("requestBodyPattern").or(spec.get("requestBodyPatternFactory"));
    let (kind, url) =
        if query.is_empty() { ("url", asked.address.target) } else { ("urlPath", asked.address.raw_path) };
    present(json!({
        kind: url,
        "method": request.method,
        "headers": Some(headers).filter(|headers| !headers.is_empty()),
        "queryParameters": Some(query).filter(|query| !query.is_empty()),
        "bodyPatterns": (!request.body.is_empty()).then(|| [body_pattern(request, how)]),
    }))
}

fn body_pattern(request: &Logged, how: Option<&Value>) -> Value {
    let defaults = json!({ "ignoreArrayOrder": true, "ignoreExtraElements": true, "caseInsensitive": false });
    let (how, mime, text) = (how.unwrap_or(&defaults), request.headers.mime(), std::str::from_utf8(&request.body).ok());
    let is = |matcher: &str, kind: &str| {
        how["matcher"].as_str().filter(|given| *given != "auto").map_or(mime.contains(kind), |given| given == matcher)
    };
    present(match text {
        _ if is("", "multipart") => json!({ "anything": "anything" }),
        Some(text) if is("equalToJson", "json") && tapline_checks::json::parse(text).is_ok() => {
            let (any_order, extra) = (&how["ignoreArrayOrder"], &how["ignoreExtraElements"]);
            json!({ "equalToJson": text, "ignoreArrayOrder": any_order, "ignoreExtraElements": extra })
        }
        Some(text) if is("equalToXml", "xml") && tapline_checks::xml::Document::parse(text).is_ok() => {
            json!({ "equalToXml": text })
        }
        Some(text) if how["matcher"] == "equalTo" || mime.is_empty() || is_text(&mime) => {
            json!({ "equalTo": text, "caseInsensitive": how["caseInsensitive"] })
        }
        _ => json!({ "binaryEqualTo": BASE64.encode(&request.body) }),
    })
}

pub(super) fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

pub(super) fn is_text(mime: &str) -> bool {
    mime.is_empty()
        || ["text", "json", "xml", "html", "yaml", "csv", "javascript", "urlencoded"]
            .iter()
            .any(|word| mime.contains(word))
}
