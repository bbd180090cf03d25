//! A rule's conditions as WireMock request patterns.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use regex::Regex;
use serde_json::{Map, Value, json};
use tapline_model::{Piece, Pieces, Source, UrlPattern};
use tapline_rules::{Condition, Fields, JsonText, PartMatch, Rule, When};

use super::{fields, present};

/// What no client sends in a path as it is.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');

static COLON_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new("/:([A-Za-z_][A-Za-z0-9_]*)").expect("a valid regex"));

/// One for each method, since a pattern names only one.
pub(super) fn requests(rule: &Rule, lost: &mut Vec<String>) -> Vec<Value> {
    let when = &rule.when;
    if !when.source.is_empty() && !when.source.contains(&Source::Server) {
        lost.push("it is meant for other sources than a mock server, and will apply there too".into());
    }
    let mut request = json!({
        "method": null,
        "scheme": when.scheme,
        "host": when.host.as_ref().map(operator),
        "port": when.port,
        "clientIp": when.client_ip.as_ref().map(operator),
        "headers": named(&when.headers),
        "queryParameters": named(&when.query),
        "formParameters": named(&when.form),
        "cookies": named(&when.cookies),
        "bodyPatterns": some(body(when)),
        "multipartPatterns": some(when.multipart.iter().map(part).collect()),
    });
    let mut places: Vec<_> = when.url.iter().filter_map(|url| by_url(url, &mut request, lost)).collect();
    places.extend(when.path_template.iter().map(|template| ("urlPathTemplate", template.to_string())));
    for (condition, names) in
        [(&when.path, ["urlPath", "urlPathPattern"]), (&when.path_and_query, ["url", "urlPattern"])]
    {
        let Some(check) = condition.as_ref().map(Condition::check) else { continue };
        match (check.exact_text(), check.regex()) {
            (Some(text), _) => places.push((names[0], text.to_owned())),
            (_, Some(regex)) => places.push((names[1], regex.to_owned())),
            _ => lost.push(format!("WireMock cannot test a path with {}", check.operator())),
        }
    }
    lost.extend((places.len() > 1).then(|| "a mapping has one condition on the URL, so only the first is kept".into()));
    if let Some((name, place)) = places.into_iter().next() {
        request[name] = place.into();
    }
    match named(&when.captures) {
        Some(captures) if request.get("urlPathTemplate").is_some() => request["pathParameters"] = captures,
        Some(_) => lost.push("conditions on captures need a path with no wildcard, and are left out".into()),
        None => {}
    }
    let mut methods: Vec<_> = when.method.iter().map(|method| method.to_ascii_uppercase()).collect();
    if methods.is_empty() || methods == ["GET", "HEAD"] {
        methods = vec![if methods.is_empty() { "ANY" } else { "GET_OR_HEAD" }.to_owned()];
    }
    let with = |method: String| {
        request["method"] = method.into();
        present(request.clone())
    };
    methods.into_iter().map(with).collect()
}

/// Puts the pattern's query into `request`, and gives the field for its path.
fn by_url(url: &UrlPattern, request: &mut Value, lost: &mut Vec<String>) -> Option<(&'static str, String)> {
    let (host, path, query) = match url.pieces() {
        Pieces::Regex(regex) => {
            lost.extend(
                regex.contains("://").then(|| "WireMock shows a regex the path and the query, but no origin".into()),
            );
            return Some(("urlPattern", format!(".*(?:{}).*", regex.replace("(?P<", "(?<"))));
        }
        Pieces::Parts { host, path, query } => (host, path, query),
    };
    for (name, value) in query {
        let wanted = value.as_ref().map_or_else(|| json!({ "matches": ".*" }), piece);
        let slot = &mut request["queryParameters"][name];
        *slot = if slot.is_null() { wanted } else { json!({ "includes": [slot, wanted] }) };
    }
    match (&host, &path) {
        (Some(host), Some(_)) => {
            lost.push(format!("the host {} is left out, since WireMock answers on its own", host.text))
        }
        (Some(host), None) => request["host"] = piece(host),
        _ => {}
    }
    let escaped = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
    Some(match path? {
        Piece { text, regex: None } => ("urlPath", escaped(text)),
        Piece { text, .. } if !text.contains('*') => {
            ("urlPathTemplate", escaped(&COLON_NAME.replace_all(text, "/{$1}")))
        }
        Piece { regex: Some(regex), .. } => ("urlPathPattern", escaped(regex)),
    })
}

fn piece(piece: &Piece) -> Value {
    piece.regex.map_or_else(|| json!({ "equalTo": piece.text }), |regex| json!({ "matches": regex }))
}

fn body(when: &When) -> Vec<Value> {
    let subset = |json: &JsonText| json!({ "equalToJson": json.written(), "ignoreExtraElements": true });
    let mut patterns: Vec<_> = when.body.iter().map(operator).chain(when.json.as_ref().map(subset)).collect();
    patterns.extend(when.variables.iter().map(|variables| subset(&json!({ "variables": variables }).into())));
    patterns.extend(when.graphql.iter().map(|name| {
        let at = |path: &str, wanted: Value| {
            let mut pattern = Map::from_iter([("expression".to_owned(), path.into())]);
            pattern.extend(fields(&wanted).map(|(name, value)| (name.clone(), value.clone())));
            json!({ "matchesJsonPath": pattern })
        };
        let by_field = at("$.operationName", operator(name));
        // A client may name the operation in its text alone.
        let Some(name) = name.check().exact_text() else { return by_field };
        let in_text = json!({ "matches": format!(r".*\b(?:query|mutation|subscription)\s+{}\b.*", regex::escape(name)) });
        json!({ "or": [by_field, { "and": [at("$.operationName", json!({ "absent": true })), at("$.query", in_text)] }] })
    }));
    patterns
}

fn part(part: &PartMatch) -> Value {
    let mut headers = named(&part.headers);
    let names = [("name", &part.name), ("filename", &part.file_name)];
    let mut wanted: Vec<_> = (names.into_iter())
        .filter_map(|(key, name)| {
            let name = name.as_ref()?.check();
            let regex = name.exact_text().map(regex::escape).or(name.regex().map(str::to_owned));
            Some(json!({ "matches": format!(r#".*[; ]{key}="?(?:{})"?(?:;.*)?"#, regex.as_deref().unwrap_or(".*")) }))
        })
        .collect();
    if !wanted.is_empty() {
        let all = if wanted.len() == 1 { wanted.remove(0) } else { json!({ "and": wanted }) };
        headers.get_or_insert_default()["Content-Disposition"] = all;
    }
    present(json!({
        "matchingType": if part.every { "ALL" } else { "ANY" },
        "headers": headers,
        "bodyPatterns": some(part.value.iter().map(operator).collect()),
    }))
}

fn operator<const ANYWHERE: bool>(condition: &Condition<ANYWHERE>) -> Value {
    condition.check().echo()
}

fn named(conditions: &Fields<Condition>) -> Option<Value> {
    (!conditions.is_empty()).then(|| conditions.iter().map(|(name, condition)| (name, operator(condition))).collect())
}

fn some(list: Vec<Value>) -> Option<Vec<Value>> {
    Some(list).filter(|list| !list.is_empty())
}
