//! Formats that are recognised and not imported, each with what to do instead.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;
use tapline_model::Error;

const AS_HAR: &str = "export it as HAR";
const AS_OPENAPI: &str = "convert it to OpenAPI";
const AS_RULES: &str = "record its server's answers through the proxy, and import those with filter";

/// A regex for how the file starts, what it then is, and the hint.
const STARTS: [(&str, &str, &str); 11] = [
    (r"#%RAML", "a RAML description", AS_OPENAPI),
    (r"FORMAT: *1A", "an API Blueprint", AS_OPENAPI),
    (r"(?i)<!doctype html|<html", "a web page", "give the document that it shows, such as its openapi.json"),
    (r"<[^\x00]*<\w+:soapui-project", "a SoapUI project", AS_RULES),
    (r"<(?:[^\x00]*<)?(?:\w+:)?definitions\b", "a WSDL description", AS_RULES),
    (r"<[^\x00]*<items burpVersion", "a Burp Suite export", AS_HAR),
    (r"[0-9]+:[0-9]+:[a-z_]+;", "a mitmproxy flow file", "export it as HAR, with mitmdump's hardump option"),
    (r"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x0d\x0d\x0a.{4}\x4d\x3c\x2b\x1a", "a packet capture", AS_HAR),
    (r"\x1f\x8b", "packed with gzip", "unpack it first"),
    (r"curl(?:\.exe)? ", "a curl command", "replay sends it, and with mock makes a rule of the answer"),
    (
        r"(?:(?:#|//|@\w+ *=)[^\n]*\s+)*(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) +(?:https?://|\{\{|/)\S+(?: HTTP/\S+)?\r?(?:\n|$)",
        "a .http file",
        "replay sends its requests, and with mock makes a rule of the answer",
    ),
];

/// A pointer that the document has, what it then is, and the hint.
const FIELDS: [(&str, &str, &str); 22] = [
    ("/_postman_variable_scope", "a Postman environment", "import the collection"),
    ("/requests/0/collectionId", "a Postman collection of version 1", "export it as version 2.1"),
    ("/collections/0/requests", "a Postman data dump", "export each collection as version 2.1"),
    ("/swaggerVersion", "a Swagger 1 description", AS_OPENAPI),
    ("/asyncapi", "an AsyncAPI description", "write a socket or a stream rule"),
    ("/discoveryVersion", "a Google Discovery document", AS_OPENAPI),
    ("/data/__schema", "a GraphQL schema", AS_RULES),
    ("/__schema", "a GraphQL schema", AS_RULES),
    ("/consumer/name", "a Pact contract", AS_RULES),
    ("/data/pairs", "a Hoverfly simulation", AS_RULES),
    ("/httpRequest", "a MockServer expectation", AS_RULES),
    ("/0/httpRequest", "a list of MockServer expectations", AS_RULES),
    ("/imposters", "a Mountebank configuration", AS_RULES),
    ("/stubs/0/responses", "a Mountebank imposter", AS_RULES),
    ("/http_interactions", "a VCR cassette", AS_RULES),
    ("/interactions", "a VCR cassette", AS_RULES),
    ("/0/scope", "a Nock recording", AS_RULES),
    ("/0/folders", "a Hoppscotch collection", AS_RULES),
    ("/collectionName", "a Thunder Client collection", "export it in Postman's format"),
    ("/constants/logEventTypes", "a Chrome NetLog", "save a HAR from the Network panel"),
    ("/0/clientAddress", "a Charles session", AS_HAR),
    ("/steps", "a flow", "flow_verify runs it"),
];

static START: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let anchored = |start| Regex::new(&format!(r"(?s-u)^(?:\xef\xbb\xbf)?\s*(?:{start})")).expect("a valid regex");
    STARTS.iter().map(|(start, ..)| anchored(start)).collect()
});

fn refusal(what: &str, hint: &str) -> Error {
    Error::invalid(format!("it is {what}, which tapline does not import")).hint(hint)
}

pub(crate) fn of_start(bytes: &[u8]) -> Option<Error> {
    let start = &bytes[..bytes.len().min(2000)];
    if start.starts_with(b"{") {
        return None;
    }
    let (_, what, hint) = STARTS[START.iter().position(|regex| regex.is_match(start))?];
    Some(refusal(what, hint))
}

pub(crate) fn of_document(document: &Value) -> Option<Error> {
    if document["type"] == "collection" && document.get("name").is_some() {
        return Some(refusal("the bruno.json of a collection", "give its folder"));
    }
    let (_, what, hint) = FIELDS.iter().find(|(pointer, ..)| document.pointer(pointer).is_some())?;
    Some(refusal(what, hint))
}

/// `names` are those at the top of a ZIP archive.
pub(crate) fn of_archive(names: &[String]) -> Option<Error> {
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    if has("_index.htm") {
        return Some(refusal("a Fiddler archive", AS_HAR));
    }
    if has("report.jsonl") || has("index.html") {
        return Some(refusal("a test report", "unpack it, and give one of the traces in it"));
    }
    (has("bruno.json") || has("opencollection.yml"))
        .then(|| refusal("a packed Bruno collection", "unpack it, and give its folder"))
}

#[cfg(test)]
mod tests {
    use crate::{Format, Input};

    #[test]
    fn a_refusal_names_the_format() {
        for (text, name) in [
            ("#%RAML 1.0\ntitle: A", "RAML"),
            ("<?xml version=\"1.0\"?>\n<wsdl:definitions>", "WSDL"),
            ("<!DOCTYPE html>", "web page"),
            ("@a = 1\n### One\nGET {{a}}/b\n", ".http"),
            ("curl http://a.test", "curl"),
            ("asyncapi: 3.0.0", "AsyncAPI"),
            (r#"{"consumer":{"name":"a"},"interactions":[]}"#, "Pact"),
            (r#"[{"httpRequest":{}}]"#, "MockServer"),
        ] {
            let format = Input::inline(text.as_bytes(), &|path| Ok(path.into())).and_then(|input| Format::of(&input));
            assert!(format.unwrap_err().message.contains(name), "{name}");
        }
    }
}
