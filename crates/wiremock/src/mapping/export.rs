//! Any rule as WireMock mappings, with a note of each thing that WireMock cannot do.

use serde_json::{Value, json};
use tapline_model::{Headers, name_of};
use tapline_rules::{
    Answer, Content, End, Fault, Fields, Forward, Imagined, Jitter, JsonText, Live, OneOrMany, Outcome, Request,
    Respond, Rule, RuleSet, Scalar, Scenario, Stream, When,
};

use super::compile::FAULTS;
use super::export_request::requests;
use super::present;
use super::shape::{gathered, new_id};

/// Each use of a counted rule takes a mapping of its own.
const MOST_STATES: usize = 100;
const TIMEOUT_MS: u64 = 30_000;

/// The mappings, and what could not be expressed. They have no id and no priority, and no two of them match at once.
///
/// A `bodyFileName` is the rule's own path: the caller copies the file into `__files` and renames it.
pub fn from_rule(rule: &Rule) -> (Vec<Value>, Vec<String>) {
    let mut lost = Vec::new();
    if !rule.enabled {
        return (Vec::new(), vec!["it is switched off, which a mapping cannot be".into()]);
    }
    if rule.probability.is_some_and(|probability| probability < 1.0) {
        lost.push("WireMock has no probability, so it always applies".into());
    }
    let requests = requests(rule, &mut lost);
    let mut mappings = Vec::new();
    for (outcome, scenario) in turns(rule, &mut lost) {
        let Some(response) = response(rule, outcome, &mut lost) else { continue };
        mappings.extend(requests.iter().zip(std::iter::repeat_n(response, requests.len())).map(
            |(request, response)| {
                let mut mapping = json!({
                    "name": Some(&rule.name).filter(|name| !name.is_empty()),
                    "request": request,
                    "response": {},
                    "scenarioName": scenario.as_ref().map(|scenario| &scenario.name),
                    "requiredScenarioState": scenario.as_ref().map(|scenario| &scenario.state),
                    "newScenarioState": scenario.as_ref().map(|scenario| &scenario.next),
                });
                mapping["response"] = response;
                present(mapping)
            },
        ));
    }
    lost.dedup();
    (mappings, lost)
}

/// A sequence and a use count become a scenario that counts.
fn turns<'a>(rule: &'a Rule, lost: &mut Vec<String>) -> Vec<(&'a Outcome, Option<Scenario>)> {
    let steps = rule.then.steps();
    let mut times = rule.times.map(|times| times as usize);
    if times.take_if(|times| *times > MOST_STATES.max(steps.len())).is_some() {
        lost.push(format!("a use count above {MOST_STATES} is left out"));
    }
    let Some(last) = steps.last() else { return Vec::new() };
    if rule.scenario.is_some() || (times.is_none() && steps.len() == 1) {
        if times.is_some() || steps.len() > 1 {
            lost.push(
                "a mapping has one scenario, so it cannot count its uses too: it always gives its first answer".into(),
            );
        }
        return vec![(&steps[0], rule.scenario.as_deref().cloned())];
    }
    let name = format!("tapline-{}", new_id());
    let state = |turn: usize| if turn == 0 { Scenario::START.to_owned() } else { format!("after {turn}") };
    let turn = |turn: usize| {
        let next = (times.is_some() || turn + 1 < steps.len()).then(|| state(turn + 1));
        (steps.get(turn).unwrap_or(last), Some(Scenario { name: name.clone(), state: Some(state(turn)), next }))
    };
    (0..times.unwrap_or(steps.len())).map(turn).collect()
}

fn response(rule: &Rule, outcome: &Outcome, lost: &mut Vec<String>) -> Option<Value> {
    let mut delay_ms = rule.delay_ms;
    let mut response = match outcome {
        Outcome::Respond(respond) => responding(respond, rule.exact),
        Outcome::Forward(forward) => forwarding(forward, lost)?,
        Outcome::Stream(stream) => streaming(stream, lost)?,
        Outcome::File(path) if !path.ends_with(std::path::is_separator) && !std::path::Path::new(path).is_dir() => {
            responding(&Respond { body_file: Some(path.clone()), ..Respond::default() }, rule.exact)
        }
        Outcome::Fail(Fault::Timeout) => {
            delay_ms = if delay_ms == 0 { TIMEOUT_MS } else { delay_ms };
            json!({ "fault": "EMPTY_RESPONSE" })
        }
        Outcome::Fail(fault) => {
            let known = FAULTS.iter().find(|(_, known)| known == fault);
            lost.extend(known.is_none().then(|| format!("the failure {} becomes a reset", name_of(fault))));
            json!({ "fault": known.unwrap_or(&FAULTS[0]).0 })
        }
        Outcome::File(_) => return without("serve a folder", lost),
        Outcome::Hold(_) => return without("hold a request", lost),
        Outcome::Socket(_) => return without("script a WebSocket", lost),
        Outcome::Collection(_) => return without("keep a collection", lost),
        Outcome::Sequence(_) => return without("nest sequences", lost),
    };
    response["fixedDelayMilliseconds"] = Some(delay_ms).filter(|ms| *ms > 0).into();
    response["delayDistribution"] = json!(rule.jitter.map(|jitter| match jitter {
        Jitter::Uniform { min_ms, max_ms } => json!({ "type": "uniform", "lower": min_ms, "upper": max_ms }),
        Jitter::Lognormal { median_ms, sigma, max_ms } => {
            present(json!({ "type": "lognormal", "median": median_ms, "sigma": sigma, "maxValue": max_ms }))
        }
    }));
    Some(present(response))
}

fn without(ability: &str, lost: &mut Vec<String>) -> Option<Value> {
    lost.push(format!("WireMock cannot {ability}"));
    None
}

fn responding(respond: &Respond, exact: bool) -> Value {
    let mut headers = listed(&respond.headers);
    if !exact {
        Headers::FRAMING.iter().for_each(|name| headers.remove(name));
        media_type(respond).into_iter().for_each(|kind| headers.fill("Content-Type", kind));
    }
    let mut parameters = respond.parameters.clone();
    if respond.raw_file && respond.template {
        parameters.get_or_insert_default()["disableBodyFileTemplating"] = true.into();
    }
    // `jsonBody: null` would be no body.
    let null = respond.json.as_ref().map(JsonText::written).filter(|json| json == "null");
    json!({
        "status": respond.status,
        "statusMessage": respond.reason,
        "body": respond.body.clone().or(null),
        "jsonBody": respond.json,
        "base64Body": respond.base64,
        "bodyFileName": respond.body_file,
        "headers": spelled(&headers),
        "chunkedDribbleDelay": respond.dribble.map(|dribble| dribbling(dribble.chunks as usize, dribble.total_ms)),
        "transformers": respond.template.then_some(["response-template"]),
        "transformerParameters": parameters,
    })
}

/// The one that tapline would add, and that WireMock must be told.
fn media_type(respond: &Respond) -> Option<String> {
    if let Some(path) = &respond.body_file {
        return Some(mime_guess::from_path(path).first_or_octet_stream().to_string());
    }
    // The type does not depend on what the JSON says, which may be large.
    let json = respond.json.as_ref().map(|_| Value::Null.into());
    served(Outcome::Respond(Respond { json, ..respond.clone() }))
        .filter(|served| served.status == respond.status)?
        .headers
        .get("content-type")
        .map(str::to_owned)
}

/// What an outcome answers to a bare request.
fn served(outcome: Outcome) -> Option<tapline_rules::Response> {
    let set = RuleSet::default().replaced(vec![Live::new(Rule::new(When::default(), outcome), 0, 0)], false);
    match set.plan(&Request::new("GET", "http://localhost/", &Headers::default()), &Imagined(0))?.answer {
        Answer::Respond(response) => Some(response),
        _ => None,
    }
}

fn forwarding(forward: &Forward, lost: &mut Vec<String>) -> Option<Value> {
    let Some(to) = &forward.to else { return without("forward a request unless it is told where to", lost) };
    if forward.status.is_some()
        || forward.merge.is_some()
        || forward.headers.iter().any(|(_, values)| values.is_empty())
    {
        lost.push("WireMock cannot change a forwarded response's status or body, or remove its headers".into());
    }
    // WireMock adds a header beside the client's own, and removes one only by its name in lower case.
    let removed: Vec<_> = forward.request_headers.keys().map(|name| name.to_ascii_lowercase()).collect();
    Some(json!({
        "proxyBaseUrl": to.trim_end_matches('/'),
        "proxyUrlPrefixToRemove": forward.strip_prefix.as_ref().map(|prefix| prefix.trim_end_matches('/')),
        "additionalProxyRequestHeaders": spelled(&listed(&forward.request_headers)),
        "removeProxyRequestHeaders": Some(removed).filter(|names| !names.is_empty()),
        "headers": spelled(&listed(&forward.headers)),
        "transformers": forward.template.then_some(["response-template"]),
        "transformerParameters": forward.parameters,
    }))
}

fn streaming(stream: &Stream, lost: &mut Vec<String>) -> Option<Value> {
    let response = served(Outcome::Stream(Stream { template: false, ..stream.clone() }))?;
    let Content::Timed(timed) = response.content else { return Some(json!({ "status": stream.status })) };
    lost.push("a stream is sent in equal chunks, and not event by event".into());
    lost.extend((stream.end != End::Close).then(|| "a stream always ends normally".into()));
    let total_ms = timed.chunks.iter().map(|(wait, _)| wait.as_millis() as u64).sum();
    Some(json!({
        "status": stream.status,
        "body": timed.chunks.iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect::<String>(),
        "headers": spelled(&response.headers),
        "chunkedDribbleDelay": (total_ms > 0).then(|| dribbling(timed.chunks.len(), total_ms)),
        "transformers": stream.template.then_some(["response-template"]),
    }))
}

fn dribbling(chunks: usize, total_ms: u64) -> Value {
    json!({ "numberOfChunks": chunks, "totalDuration": total_ms })
}

fn listed(named: &Fields<OneOrMany<Scalar>>) -> Headers {
    named.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, &value.0))).collect()
}

fn spelled(headers: &Headers) -> Option<Value> {
    let pairs = headers.iter().map(|header| (header.name.as_str(), header.value.as_str()));
    (!headers.is_empty()).then(|| gathered(pairs, str::eq_ignore_ascii_case))
}
