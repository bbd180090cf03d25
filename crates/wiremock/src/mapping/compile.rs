//! A normal mapping as a rule.

use std::path::Path;

use serde_json::Value;
use tapline_model::Headers;
use tapline_rules::{Dribble, Fault, Fields, Forward, Jitter, OneOrMany, Outcome, Respond, Rule, Scalar, Scenario};

use super::{Flaw, extensions, fields, items, when};

const MOST_CHUNKS: u64 = 100_000;

pub(crate) fn compile(mapping: &Value, files: &Path) -> Result<Rule, Flaw> {
    let response = &mapping["response"];
    let when = when(&mapping["request"]).map_err(|flaw| flaw.under("request"))?;
    let then = match extensions::transformer(mapping) {
        Some(why) => Outcome::Respond(Respond { status: 500, body: Some(why), ..Respond::default() }),
        None => outcome(response, files),
    };
    let (drawn_ms, jitter) = delay_of(&response["delayDistribution"]);
    let rule = Rule {
        name: mapping["name"].as_str().unwrap_or_default().chars().take(500).collect(),
        delay_ms: (wait(&response["fixedDelayMilliseconds"]) + drawn_ms).min(Rule::MAX_DELAY_MS),
        jitter,
        scenario: string(&mapping["scenarioName"]).map(|name| {
            Box::new(Scenario {
                name,
                state: string(&mapping["requiredScenarioState"]),
                next: string(&mapping["newScenarioState"]),
            })
        }),
        enabled: mapping["request"].get("customMatcher").is_none(),
        cors: false,
        exact: true,
        ..Rule::new(when, then)
    };
    // What remains are tapline's own limits, whose pointers lead into the rule and not into the mapping.
    let in_mapping = |message: &str| {
        let (pointer, detail) = message.split_once(": ").unwrap_or(("", message));
        let side = if pointer.starts_with("/when") { "request" } else { "response" };
        Flaw::new(format!("{}: {detail}", pointer.rsplit('/').next().unwrap_or(side))).under(side)
    };
    rule.check().map_err(|error| in_mapping(&error.message))?;
    Ok(rule)
}

/// A delay distribution's fixed part, and its drawn part.
pub(crate) fn delay_of(distribution: &Value) -> (u64, Option<Jitter>) {
    let number = |name: &str| distribution[name].as_f64().map(|number| number.clamp(0.0, Rule::MAX_DELAY_MS as f64));
    let jitter = match distribution["type"].as_str() {
        Some("uniform") => {
            Some(Jitter::Uniform { min_ms: wait(&distribution["lower"]), max_ms: wait(&distribution["upper"]) })
        }
        Some("lognormal") => Some(Jitter::Lognormal {
            median_ms: number("median").unwrap_or(0.0),
            sigma: number("sigma").unwrap_or(0.0),
            max_ms: number("maxValue"),
        }),
        _ => None,
    };
    (wait(&distribution["milliseconds"]), jitter)
}

/// Each value of each name.
pub(crate) fn headers_of(named: &Value) -> Headers {
    let values = |values| if let &Value::Array(_) = values { items(values) } else { std::slice::from_ref(values) };
    let pairs = fields(named).flat_map(|(name, all)| values(all).iter().map(move |value| (name, value)));
    let one_line =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| text.replace(['\r', '\n'], " "));
    pairs.map(|(name, value)| (name, one_line(value))).collect()
}

fn outcome(response: &Value, files: &Path) -> Outcome {
    let (template, parameters) =
        (response.get("transformers").is_some(), response.get("transformerParameters").cloned().map(Box::new));
    if let Some(to) = string(&response["proxyBaseUrl"]) {
        let removed = items(&response["removeProxyRequestHeaders"]).iter().filter_map(string);
        let mut request_headers: Fields<OneOrMany<Scalar>> = removed.map(|name| (name, OneOrMany::default())).collect();
        for (name, values) in Respond::named(&headers_of(&response["additionalProxyRequestHeaders"])).iter() {
            request_headers.insert(name.clone(), values.clone());
        }
        let mut headers = Respond::named(&headers_of(&response["headers"]));
        for named in [&mut request_headers, &mut headers] {
            named.retain(|name, _| !Headers::FRAMING.iter().any(|framing| framing.eq_ignore_ascii_case(name)));
        }
        let (to, strip_prefix) = (Some(to), string(&response["proxyUrlPrefixToRemove"]));
        return Outcome::Forward(Forward {
            to,
            strip_prefix,
            request_headers,
            headers,
            template,
            parameters,
            ..Forward::default()
        });
    }
    if let Some((_, fault)) = FAULTS.iter().find(|(name, _)| response["fault"] == *name) {
        return Outcome::Fail(*fault);
    }
    let mut respond = Respond {
        status: response["status"].as_i64().and_then(|status| status.try_into().ok()).unwrap_or(u16::MAX),
        reason: string(&response["statusMessage"]),
        headers: Respond::named(&headers_of(&response["headers"])),
        body: string(&response["body"]),
        base64: string(&response["base64Body"]),
        raw_file: response["transformerParameters"]["disableBodyFileTemplating"] == true,
        dribble: response.get("chunkedDribbleDelay").map(|dribble| Dribble {
            chunks: wait(&dribble["numberOfChunks"]).clamp(1, MOST_CHUNKS) as u32,
            total_ms: wait(&dribble["totalDuration"]),
        }),
        template,
        parameters,
        ..Respond::default()
    };
    if let Some(json) = response.get("jsonBody") {
        // WireMock fills the JSON's text as one template, keys included. Only text keeps `10.50` as it is.
        respond.body = Some(tapline_rules::json::write(json));
    } else if let Some(name) =
        response["bodyFileName"].as_str().filter(|_| respond.body.is_none() && respond.base64.is_none())
    {
        respond.body_file = Some(format!("{}/{}", files.display(), name.trim_start_matches('/')));
    }
    Outcome::Respond(respond)
}

pub(super) const FAULTS: [(&str, Fault); 4] = [
    ("CONNECTION_RESET_BY_PEER", Fault::Reset),
    ("EMPTY_RESPONSE", Fault::Empty),
    ("MALFORMED_RESPONSE_CHUNK", Fault::Malformed),
    ("RANDOM_DATA_THEN_CLOSE", Fault::Garbage),
];

/// A huge delay is how people say "never", so it is shortened and not refused.
fn wait(ms: &Value) -> u64 {
    ms.as_u64().unwrap_or(0).min(Rule::MAX_DELAY_MS)
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
