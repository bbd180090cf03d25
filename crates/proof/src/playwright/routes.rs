//! Rules and request filters as the data that an exported test's `mock` and `calls` take.

use serde_json::{Value, json};
use tapline_model::{Piece, Pieces, Source, UrlPattern};
use tapline_rules::{Fault, Forward, JsonText, Outcome, Respond, Rule, When};

use super::script::{list, object, regex, string, text, value};

pub(super) type Fields = Vec<(&'static str, String)>;

/// The call of `mock`. What the rule does beyond it goes to `lost`.
pub(super) fn mock(rule: &Rule, lost: &mut Vec<String>) -> Result<String, String> {
    if !rule.when.source.0.is_empty() && !rule.when.source.0.contains(&Source::Tab) {
        return Err("Playwright cannot mock a call that the browser does not make".into());
    }
    let mut fields = wanted(&rule.when, lost);
    fields.extend(rule.times.map(|times| ("times", times.to_string())));
    fields.extend((rule.delay_ms > 0).then(|| ("delay", rule.delay_ms.to_string())));
    if rule.scenario.is_some() || rule.probability.is_some() || rule.jitter.is_some() {
        lost.push("a mock's scenario, probability and jitter are left out".into());
    }
    let replies = rule
        .then
        .steps()
        .iter()
        .map(|step| Ok(format!("  {},\n", reply(step)?)))
        .collect::<Result<String, String>>()?;
    let fields: String = fields.iter().map(|(name, code)| format!("{name}: {code}, ")).collect();
    Ok(format!("await mock(context, {{ {fields}replies: [\n{replies}] }});"))
}

fn wanted(when: &When, lost: &mut Vec<String>) -> Fields {
    let mut query = Vec::new();
    for (name, condition) in when.query.iter() {
        match condition.check().exact_text() {
            Some(exact) => query.push((name.as_str(), text(exact))),
            None if json!(condition)["absent"] == true => query.push((name, "null".into())),
            None => lost.push("a mock's query condition that is not an exact value is left out".into()),
        }
    }
    let methods: Vec<_> = when.method.iter().map(|method| method.to_uppercase()).collect();
    let mut fields = place(&methods, when.url.as_ref(), query);
    let mut body = when.json.as_ref().map(JsonText::value);
    if let Some(name) = when.graphql.as_ref().and_then(|name| name.check().exact_text()) {
        body = Some(
            json!({ "operationName": name, "variables": when.variables.as_ref().map_or(json!({}), JsonText::value) }),
        );
    }
    fields.extend(body.map(|body| ("json", value(&body))));
    let known = ["method", "url", "query", "json", "graphql", "variables", "source"];
    let others = json!(when).as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect::<Vec<_>>();
    let others = others.into_iter().filter(|name| !known.contains(&name.as_str()));
    lost.extend(others.map(|name| format!("a mock's condition on {name} is left out")));
    fields
}

pub(super) fn place<'a>(methods: &[String], url: Option<&'a UrlPattern>, mut query: Vec<(&'a str, String)>) -> Fields {
    let piece = |piece: Piece| piece.regex.map_or_else(|| text(piece.text), regex);
    let mut fields =
        Vec::from_iter((!methods.is_empty()).then(|| ("method", list(methods.iter().map(|name| string(name))))));
    match url.map(UrlPattern::pieces) {
        Some(Pieces::Regex(source)) => fields.push(("url", regex(source))),
        Some(Pieces::Parts { host, path, query: own }) => {
            fields.extend(
                host.map(|host| ("host", piece(host))).into_iter().chain(path.map(|path| ("path", piece(path)))),
            );
            query.extend(own.into_iter().map(|(name, wanted)| (name, wanted.map_or("/^/".into(), piece))));
        }
        None => {}
    }
    fields.extend((!query.is_empty()).then(|| ("query", object(query))));
    fields
}

fn reply(outcome: &Outcome) -> Result<String, String> {
    let fields = match outcome {
        Outcome::Respond(respond) if !respond.template && respond.body_file.is_none() => response(respond),
        Outcome::Forward(forward) if *forward == Forward::default() => json!({ "forward": true }),
        Outcome::Fail(Fault::Timeout) => json!({ "abort": "timedout" }),
        Outcome::Fail(Fault::Refused) => json!({ "abort": "connectionrefused" }),
        Outcome::Fail(Fault::Blocked) => json!({ "abort": "blockedbyclient" }),
        Outcome::Fail(_) => json!({ "abort": "connectionreset" }),
        _ => return Err("only a mock that gives a fixed response, fails or delays can be exported".into()),
    };
    Ok(value(&fields))
}

fn response(respond: &Respond) -> Value {
    let body = respond.json.as_ref().map(JsonText::written).or(respond.body.clone());
    let joined =
        |values: &[tapline_rules::Scalar]| values.iter().map(|value| value.0.as_str()).collect::<Vec<_>>().join("\n");
    let mut headers: Value =
        respond.headers.iter().map(|(name, values)| (name.to_lowercase(), joined(values))).collect();
    if headers["content-type"].is_null()
        && body.as_ref().is_some_and(|body| serde_json::from_str::<Value>(body).is_ok())
    {
        headers["content-type"] = "application/json".into();
    }
    let fields = [
        ("status", json!(respond.status)),
        ("headers", headers),
        ("body", json!(body)),
        ("base64", json!(respond.base64)),
    ];
    fields.into_iter().filter(|(_, field)| !field.is_null() && *field != json!({})).collect()
}
