//! A normal request pattern as a rule's conditions.

use base64::Engine;
use serde_json::{Value, json};
use tapline_rules::{Condition, Fields, OneOrMany, PartMatch, When};

use super::shape::BASE64;
use super::{Flaw, fields, items};

pub(crate) fn when(request: &Value) -> Result<When, Flaw> {
    let one = |name: &str| request.get(name).map(condition).transpose();
    let url = |exact: &str, regex: &str| {
        let by_text = request.get(exact).map(|text| json!({ "equalTo": text }));
        by_text.or(request.get(regex).map(|regex| json!({ "matches": regex }))).as_ref().map(condition).transpose()
    };
    let methods = match request["method"].as_str() {
        None | Some("ANY") => vec![],
        Some("GET_OR_HEAD") => vec!["GET", "HEAD"],
        Some(method) => vec![method],
    };
    let mut headers = named(&request["headers"])?;
    if let Some(token) = basic_token(request) {
        let scheme_in_any_case = json!({ "matches": format!("(?i:basic) {}", token.replace('+', "\\+")) });
        let others =
            headers.iter().filter(|(name, _)| *name != "Authorization").map(|(name, it)| (name.clone(), it.clone()));
        headers = [("Authorization".into(), condition(&scheme_in_any_case)?)].into_iter().chain(others).collect();
    }
    let path_template = request["urlPathTemplate"].as_str().map(str::parse).transpose().map_err(Flaw::new)?;
    Ok(When {
        method: methods.into_iter().map(str::to_owned).collect(),
        path_and_query: url("url", "urlPattern")?,
        path: url("urlPath", "urlPathPattern")?,
        captures: named(if path_template.is_some() { &request["pathParameters"] } else { &Value::Null })?,
        path_template,
        scheme: request["scheme"].as_str().map(str::to_owned),
        host: one("host")?,
        port: request["port"].as_i64().map(|port| port.try_into().unwrap_or(0)),
        client_ip: one("clientIp")?,
        headers,
        query: named(&request["queryParameters"])?,
        form: named(&request["formParameters"])?,
        cookies: named(&request["cookies"])?,
        body: listed(&request["bodyPatterns"])?,
        multipart: items(&request["multipartPatterns"]).iter().map(part).collect::<Result<_, _>>()?,
        ..When::default()
    })
}

/// What follows `Basic` in the header that the pattern's credentials ask for.
pub(crate) fn basic_token(request: &Value) -> Option<String> {
    let credentials = request.get("basicAuthCredentials")?;
    let text = |name: &str| credentials[name].as_str().unwrap_or("null");
    Some(BASE64.encode(format!("{}:{}", text("username"), text("password"))))
}

/// WireMock takes a part's `name` for a label, and looks at its `fileName` only beside headers or a body.
fn part(pattern: &Value) -> Result<PartMatch, Flaw> {
    let is_examined = pattern.get("headers").or(pattern.get("bodyPatterns")).is_some();
    Ok(PartMatch {
        name: None,
        file_name: pattern["fileName"].as_str().filter(|_| is_examined).map(Condition::equal_to),
        headers: named(&pattern["headers"])?,
        value: listed(&pattern["bodyPatterns"])?,
        every: pattern["matchingType"] == "ALL",
    })
}

fn condition<const ANYWHERE: bool>(operator: &Value) -> Result<Condition<ANYWHERE>, Flaw> {
    Condition::new(operator).map_err(Flaw::new)
}

fn named(operators: &Value) -> Result<Fields<Condition>, Flaw> {
    fields(operators).map(|(name, operator)| Ok((name.clone(), condition(operator)?))).collect()
}

fn listed(operators: &Value) -> Result<OneOrMany<Condition<true>>, Flaw> {
    items(operators).iter().map(condition).collect()
}
