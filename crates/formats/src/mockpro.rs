//! MockPro's `mockpro-rules` version 2, and its older bare arrays. Only part of the format is published, so any
//! other field is named and not guessed at.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tapline_model::{Result, UrlPattern, split_origin};
use tapline_rules::json::{self, at, escape, under};
use tapline_rules::{Fields, Group, JsonText, OneOrMany, Outcome, Respond, Rule, Scalar, When};

use crate::{Imported, Note, Put, native};

const FORMAT: &str = "mockpro-rules";
const VERSION: u32 = 2;
/// Known, and of no use to a rule.
const BOOKKEEPING: [&str; 5] = ["id", "priority", "createdAt", "updatedAt", "exportedAt"];

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    groups: Vec<TheirGroup>,
    rules: Vec<TheirRule>,
}

#[derive(Deserialize)]
struct TheirGroup {
    id: Scalar,
    name: String,
    color: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TheirRule {
    name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    method: Option<String>,
    url_pattern: UrlPattern,
    group_id: Option<Scalar>,
    #[serde(default)]
    tags: OneOrMany<String>,
    enabled: Option<bool>,
    response: Option<TheirResponse>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct TheirResponse {
    status: Option<u16>,
    headers: Option<Fields<OneOrMany<Scalar>>>,
    body: Option<Value>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

pub fn read(document: &Value) -> Result<Imported> {
    if let Some(version) =
        document.get("version").filter(|version| json::rounded((*version).clone()).as_f64() > Some(VERSION.into()))
    {
        return Err(at("/version", format!("tapline reads MockPro's version {VERSION}, not {version}")));
    }
    let (file, list) = match document.is_array() {
        true => (File { groups: Vec::new(), rules: json::read(document)? }, ""),
        false => (json::read(document)?, "/rules"),
    };
    let mut imported = Imported::default();
    let top = document.as_object().into_iter().flatten().map(|(key, _)| key);
    let top = top.filter(|key| !["format", "version", "groups", "rules"].contains(&key.as_str()));
    imported.warnings.extend(unknown("", top));
    for (index, TheirGroup { name, color, other, .. }) in file.groups.iter().enumerate() {
        let (group, pointer) = (Group { name: name.clone(), color: color.clone() }, format!("/groups/{index}"));
        group.check().map_err(|error| under(&pointer, error))?;
        imported.warnings.extend(unknown(&pointer, other.keys()));
        imported.groups.push(group);
    }
    for (index, theirs) in file.rules.into_iter().enumerate() {
        let pointer = format!("{list}/{index}");
        if let Some(kind) = theirs.kind.filter(|kind| !kind.trim().eq_ignore_ascii_case("rest")) {
            imported.left_out.push(Note::new(pointer, format!("the type {} is not understood", json!(kind))));
            continue;
        }
        let response = theirs.response.ok_or_else(|| at(&pointer, "missing field `response`"))?;
        imported.warnings.extend(unknown(&pointer, theirs.other.keys()));
        imported.warnings.extend(unknown(&format!("{pointer}/response"), response.other.keys()));
        let group = file.groups.iter().find(|group| Some(&group.id) == theirs.group_id.as_ref());
        if group.is_none() && theirs.group_id.is_some() {
            imported.warnings.push(Note::new(&pointer, "its group is not in the file, so it has none"));
        }
        let is_one = |method: &String| !["", "*", "ANY", "ALL"].contains(&&*method.to_ascii_uppercase());
        let when = When { method: theirs.method.into_iter().filter(is_one).collect(), ..When::url(theirs.url_pattern) };
        let respond = Respond {
            status: response.status.unwrap_or(200),
            headers: response.headers.unwrap_or_default(),
            body: response.body.map(|body| json::text(&body)),
            ..Respond::default()
        };
        let rule = Rule {
            name: theirs.name.unwrap_or_default(),
            group: group.map(|group| group.name.clone()),
            tags: theirs.tags,
            enabled: theirs.enabled.unwrap_or(true),
            ..Rule::new(when, Outcome::Respond(respond))
        };
        let theirs = |ours: &str| ours.replacen("/then/respond", "/response", 1).replacen("/when", "", 1);
        rule.check().map_err(|error| under(&pointer, error.repointed(theirs)))?;
        imported.rules.push(rule);
    }
    Ok(imported)
}

fn unknown<'a>(pointer: &str, keys: impl Iterator<Item = &'a String>) -> Vec<Note> {
    let note = |key: &String| {
        Note::new(format!("{pointer}/{}", escape(key)), format!("the field {} is not understood", json!(key)))
    };
    keys.filter(|key| !BOOKKEEPING.contains(&key.as_str())).map(note).collect()
}

/// Gives each rule to `put`, and then the document without them, what it could not express, and the rules left out.
pub fn write(rules: &[&Rule], groups: &[Group], put: Put) -> Result<(Value, Vec<Note>, Vec<tapline_model::RuleId>)> {
    let (mut kept, mut lost, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
    for &rule in rules {
        match theirs(rule, &mut lost) {
            Ok(theirs) => {
                theirs.into_iter().try_for_each(&mut *put)?;
                kept.push(rule);
            }
            Err(why) => {
                lost.push(Note::new(rule.id, format!("left out, since MockPro's format {why}")));
                left_out.push(rule.id);
            }
        }
    }
    let group = |group: Group| without_nulls(json!({ "id": group.name, "name": group.name, "color": group.color }));
    let groups: Vec<_> = native::referenced(groups, &kept).into_iter().map(group).collect();
    Ok((json!({ "format": FORMAT, "version": VERSION, "groups": groups, "rules": [] }), lost, left_out))
}

/// One for each method. A rule that would match more than it does here is refused.
fn theirs(rule: &Rule, lost: &mut Vec<Note>) -> Result<Vec<Value>, &'static str> {
    let When { method, url, .. } = &*rule.when;
    let url = url.as_ref().map_or("*", UrlPattern::as_str);
    if *rule.when != (When { method: method.clone(), url: rule.when.url.clone(), ..When::default() })
        || url.starts_with("re:")
    {
        return Err("matches only on a method and a URL with wildcards");
    }
    let Outcome::Respond(respond @ Respond { base64: None, body_file: None, template: false, .. }) = &rule.then else {
        return Err("has only fixed text responses");
    };
    if rule.scenario.is_some() {
        return Err("has no scenarios");
    }
    let segment = |part: &str| if part.starts_with([':', '{']) { "*".to_owned() } else { part.to_owned() };
    let (origin, path) = split_origin(url);
    let wild = path.split('/').map(segment).collect::<Vec<_>>().join("/");
    let extras = [
        (wild != path, "a capture becomes *, which also matches slashes"),
        (rule.delay_ms > 0 || rule.jitter.is_some() || respond.dribble.is_some(), "its delay is dropped"),
        (rule.times.is_some() || rule.probability.is_some(), "it always applies: its use count or chance is dropped"),
    ];
    lost.extend(extras.iter().filter(|(holds, _)| *holds).map(|(_, why)| Note::new(rule.id, why)));
    let joined = |values: &[Scalar]| values.iter().map(|value| &*value.0).collect::<Vec<_>>().join(", ");
    let headers: Map<_, _> =
        respond.headers.iter().map(|(name, values)| (name.clone(), joined(values).into())).collect();
    let one = |method: Option<&String>| {
        without_nulls(json!({
            "name": if rule.name.is_empty() { url } else { &rule.name },
            "type": "rest",
            "method": method.map(|method| method.to_ascii_uppercase()),
            "urlPattern": format!("{}{wild}", if url.starts_with('/') { "*" } else { origin }),
            "groupId": rule.group,
            "tags": rule.tags.0,
            "enabled": rule.enabled,
            "response": without_nulls(json!({
                "status": respond.status,
                "headers": Some(&headers).filter(|headers| !headers.is_empty()),
                "body": respond.body.clone().or(respond.json.as_ref().map(JsonText::written)).unwrap_or_default(),
            })),
        }))
    };
    Ok(if method.is_empty() { vec![one(None)] } else { method.iter().map(Some).map(one).collect() })
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
