//! The fields of a mapping, and the defaults and precedences that make one normal.

use serde_json::{Map, Value, json};

use super::shape::Shape::{self, *};
use super::shape::new_id;
use super::{Flaw, fields, items};

const DEFAULT_PRIORITY: i64 = 5;
/// Of each list, the first that is given counts.
const URLS: [&str; 5] = ["url", "urlPattern", "urlPath", "urlPathPattern", "urlPathTemplate"];
const BODIES: [&str; 3] = ["body", "jsonBody", "base64Body"];

pub(crate) const ONE_VALUE: Shape = Operator(&["hasExactly", "includes", "binaryEqualTo"]);
const MANY_VALUES: Shape = Named(&Operator(&["binaryEqualTo"]));
const CONTENT: Shape = List(&Operator(&["hasExactly", "includes"]));
const CREDENTIALS: Shape = Record(&[("username", Text), ("password", Text)]);
pub(crate) const DISTRIBUTION: Shape = Custom(distribution);

const PART: Shape = Record(&[
    ("name", Text),
    ("fileName", Text),
    ("matchingType", Choice(&["ALL", "ANY"])),
    ("headers", MANY_VALUES),
    ("bodyPatterns", CONTENT),
]);

const REQUEST: Shape = Record(&[
    ("scheme", Text),
    ("host", ONE_VALUE),
    ("port", Int),
    ("clientIp", ONE_VALUE),
    ("url", Text),
    ("urlPattern", Text),
    ("urlPath", Text),
    ("urlPathPattern", Text),
    ("urlPathTemplate", Text),
    ("method", Text),
    ("headers", MANY_VALUES),
    ("pathParameters", Named(&ONE_VALUE)),
    ("queryParameters", MANY_VALUES),
    ("formParameters", MANY_VALUES),
    ("cookies", Named(&ONE_VALUE)),
    ("bodyPatterns", CONTENT),
    ("multipartPatterns", List(&PART)),
    ("basicAuthCredentials", CREDENTIALS),
    ("basicAuth", CREDENTIALS),
    ("customMatcher", Record(&[("name", Text), ("parameters", Parameters)])),
]);

const RESPONSE: Shape = Record(&[
    ("status", Int),
    ("statusMessage", Text),
    ("body", Text),
    ("jsonBody", Any),
    ("base64Body", Base64),
    ("bodyFileName", Text),
    ("headers", Headers),
    ("additionalProxyRequestHeaders", Headers),
    ("removeProxyRequestHeaders", List(&Text)),
    ("fixedDelayMilliseconds", Int),
    ("delayDistribution", DISTRIBUTION),
    ("chunkedDribbleDelay", Record(&[("numberOfChunks", Int), ("totalDuration", Int)])),
    ("proxyBaseUrl", Text),
    ("proxyUrlPrefixToRemove", Text),
    (
        "fault",
        Choice(&["CONNECTION_RESET_BY_PEER", "EMPTY_RESPONSE", "MALFORMED_RESPONSE_CHUNK", "RANDOM_DATA_THEN_CLOSE"]),
    ),
    ("transformers", List(&Text)),
    ("transformerParameters", Parameters),
    ("fromConfiguredStub", Flag),
]);

const LISTENERS: Shape = List(&Record(&[
    ("name", Text),
    ("requestPhases", List(&Choice(&["BEFORE_MATCH", "AFTER_MATCH", "BEFORE_RESPONSE_SENT", "AFTER_COMPLETE"]))),
    ("parameters", Parameters),
]));

const MAPPING: Shape = Record(&[
    ("id", Id),
    ("name", Text),
    ("request", Custom(normal_request)),
    ("response", Custom(response)),
    ("uuid", Id),
    ("persistent", Flag),
    ("priority", Int),
    ("scenarioName", Text),
    ("requiredScenarioState", Text),
    ("newScenarioState", Text),
    ("metadata", Parameters),
    ("postServeActions", Custom(actions)),
    ("serveEventListeners", LISTENERS),
    ("insertionIndex", Any),
    ("$schema", Any),
]);

/// A mapping with no id is given one.
pub(crate) fn normal(mapping: &Value) -> Result<Value, Flaw> {
    let read = MAPPING.read(mapping)?;
    let written = fields(mapping).filter(|(name, id)| matches!(name.as_str(), "id" | "uuid") && !id.is_null()).last();
    let id = written.map_or_else(|| new_id().to_string().into(), |(name, _)| read[name].clone());
    let mut rest = without(read, &["id", "uuid", "insertionIndex", "$schema"]);
    let mut normal = Map::with_capacity(rest.len() + 4);
    normal.insert("id".into(), id.clone());
    normal.extend(rest.shift_remove_entry("name"));
    normal.insert("request".into(), rest.shift_remove("request").unwrap_or_else(|| json!({ "method": "ANY" })));
    normal.insert("response".into(), rest.shift_remove("response").unwrap_or_else(|| json!({ "status": 200 })));
    normal.insert("uuid".into(), id);
    normal.extend(rest);
    Ok(normal.into())
}

pub(crate) fn normal_request(request: &Value) -> Result<Value, Flaw> {
    let mut read = REQUEST.read(request)?;
    if let Some(credentials) = read.get("basicAuth").cloned() {
        read["basicAuthCredentials"] = credentials;
    }
    if read.get("method").is_none() {
        read["method"] = "ANY".into();
    }
    let unused: Vec<_> =
        URLS.into_iter().filter(|name| read.get(name).is_some()).skip(1).chain(["basicAuth"]).collect();
    Ok(without(read, &unused).into())
}

pub(crate) fn priority(normal: &Value) -> i64 {
    normal["priority"].as_i64().unwrap_or(DEFAULT_PRIORITY)
}

fn response(response: &Value) -> Result<Value, Flaw> {
    let read = RESPONSE.read(response)?;
    let mut unused: Vec<_> = BODIES.into_iter().filter(|name| read.get(name).is_some()).skip(1).collect();
    unused.extend(read["status"].as_i64().filter(|status| *status <= 0).map(|_| "status"));
    unused.extend(items(&read["transformers"]).is_empty().then_some("transformers"));
    unused.extend(fields(&read["transformerParameters"]).next().is_none().then_some("transformerParameters"));
    unused.extend((read["fromConfiguredStub"] == true).then_some("fromConfiguredStub"));
    let mut normal = without(read, &unused);
    if !normal.contains_key("status") {
        normal.shift_insert(0, "status".into(), 200.into());
    }
    Ok(normal.into())
}

fn without(record: Value, unused: &[&str]) -> Map<String, Value> {
    let Value::Object(mut fields) = record else { return Map::new() };
    fields.retain(|name, _| !unused.contains(&name.as_str()));
    fields
}

fn distribution(value: &Value) -> Result<Value, Flaw> {
    let shape = match value["type"].as_str() {
        Some("fixed") => Record(&[("type", Text), ("milliseconds", Int)]),
        Some("uniform") => Record(&[("type", Text), ("lower", Int), ("upper", Int)]),
        Some("lognormal") => Record(&[("type", Text), ("median", Float), ("sigma", Float), ("maxValue", Float)]),
        _ => return Err(Flaw::new("The type must be fixed, uniform or lognormal")),
    };
    shape.read(value)
}

/// The older form names each action by its key.
fn actions(value: &Value) -> Result<Value, Flaw> {
    let listed =
        |named: &Map<_, _>| named.iter().map(|(name, with)| json!({ "name": name, "parameters": with })).collect();
    LISTENERS.read(&value.as_object().map_or_else(|| value.clone(), listed))
}
