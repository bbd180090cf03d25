//! Bruno's collections: a folder of `.bru` or YAML files, its JSON export, or one OpenCollection file.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tapline_model::{Code, Context, Error, Result};
use tapline_rules::json::at;

use super::{Collection, NOT_HTTP, Scope, answer_name, bru, items, text};
use crate::captured::status;
use crate::replay::SavedAnswer;
use crate::{Allow, Input, document};

const DEEPEST: usize = 32;
const ENVIRONMENTS: &str = "environments";

pub fn is_folder(folder: &Path) -> bool {
    ["bruno.json", "opencollection.yml"].iter().any(|name| folder.join(name).is_file())
}

pub fn read(document: &Value) -> Result<Collection> {
    let mut collection = Collection::default();
    if document.get("http").is_some() {
        add_request(document, &Scope::default(), &mut collection);
        return Ok(collection);
    }
    if !document["items"].is_array() {
        return Err(
            at("/items", "expected the list of a Bruno collection's requests").hint("give the collection's folder")
        );
    }
    let mut scope = Scope::default();
    scope.define(&document["environments"][0]["variables"]);
    scope.define(&document["config"]["environments"][0]["variables"]);
    add_folder(document, scope, &mut collection);
    Ok(collection)
}

/// The folder as its export would have it.
pub fn open_folder<'a>(folder: &Path, allow: Allow<'a>) -> Result<Input<'a>> {
    let mut input = Input::of_value(Value::Null, allow);
    let mut document = read_folder(folder, &input, 0)?;
    if folder.join(ENVIRONMENTS).is_dir() {
        let environments = listed(&folder.join(ENVIRONMENTS), &input)?;
        if let Some(first) = environments.iter().find_map(|path| read_file(path, &input).transpose()) {
            document["environments"] = json!([first?]);
        }
    }
    input.value = document;
    Ok(input)
}

fn listed(folder: &Path, input: &Input) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir((input.allow)(folder)?)
        .or_code(Code::Storage, format_args!("cannot read {}", folder.display()))?;
    let is_shown = |entry: &std::fs::DirEntry| {
        let is_linked_folder = entry.path().is_symlink() && entry.path().is_dir();
        !is_linked_folder
            && entry.file_name() != "node_modules"
            && !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut paths: Vec<_> = entries.flatten().filter(is_shown).map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

fn read_folder(folder: &Path, input: &Input, depth: usize) -> Result<Value> {
    if depth > DEEPEST {
        return Err(Error::new(Code::TooLarge, format!("{} is more than {DEEPEST} folders deep", folder.display())));
    }
    let mut own = json!({ "name": folder.file_name().unwrap_or_default().to_string_lossy() });
    let mut children = Vec::new();
    for path in listed(folder, input)? {
        if path.is_dir() {
            if depth > 0 || !path.ends_with(ENVIRONMENTS) {
                children.push(read_folder(&path, input, depth + 1)?);
            }
        } else if let Some(file) = read_file(&path, input)? {
            match path.file_stem().and_then(|stem| stem.to_str()) {
                Some("folder" | "collection" | "opencollection") => own["request"] = file["request"].clone(),
                _ => children.push(file),
            }
        }
    }
    children.sort_by_key(|child| text(child.get("seq").unwrap_or(&child["info"]["seq"])).parse::<u64>().ok());
    own["items"] = children.into();
    Ok(own)
}

/// `None` for a file of another kind.
fn read_file(path: &Path, input: &Input) -> Result<Option<Value>> {
    let ending = path.extension().unwrap_or_default();
    if ending != "bru" && ending != "yml" {
        return Ok(None);
    }
    let bytes = input.read(&(input.allow)(path)?)?;
    let read = document::text(&bytes)
        .and_then(|text| if ending == "bru" { bru::item(&text) } else { input.parse_to_keep(&text) });
    let file = read.map_err(|error| error.within(path.display()))?;
    Ok((ending == "bru" || file.get("info").or(file.get("variables")).is_some()).then_some(file))
}

fn name(item: &Value) -> String {
    text(item.get("name").unwrap_or(&item["info"]["name"]))
}

fn define(scope: &mut Scope, holder: &Value) {
    for pointer in ["/root/request/vars/req", "/request/vars/req", "/request/variables", "/runtime/variables"] {
        scope.define(holder.pointer(pointer).unwrap_or(&Value::Null));
    }
    for pointer in ["/root/request/auth", "/request/auth", "/http/auth", "/runtime/auth"] {
        scope.authenticate(holder.pointer(pointer).unwrap_or(&Value::Null));
    }
}

fn add_folder(folder: &Value, mut scope: Scope, collection: &mut Collection) {
    define(&mut scope, folder);
    for item in items(&folder["items"]) {
        let mut inner = scope.clone();
        if item["items"].is_array() || item["type"] == "folder" || item["info"]["type"] == "folder" {
            inner.folders.push(name(item));
            add_folder(item, inner, collection);
        } else {
            define(&mut inner, item);
            add_request(item, &inner, collection);
        }
    }
}

fn add_request(item: &Value, scope: &Scope, collection: &mut Collection) {
    let kind = text(item.get("type").unwrap_or(&item["info"]["type"]));
    if !["", "http", "graphql"].contains(&kind.trim_end_matches("-request")) {
        return collection.leave_out(&name(item), NOT_HTTP);
    }
    let written = ["http", "graphql", "request"].into_iter().find_map(|key| item.get(key)).unwrap_or(&Value::Null);
    let own = request(&name(item), written, scope);
    if own.url.is_empty() {
        return collection.leave_out(&own.name, "it has no URL");
    }
    if items(&item["examples"]).next().is_none() {
        return collection.answers.push(own);
    }
    for example in items(&item["examples"]) {
        let (name, response) = (answer_name(&own.name, &example["name"]), &example["response"]);
        let original = Some(request(&name, &example["request"], scope)).filter(|it| !it.url.is_empty());
        let mut answer = original.unwrap_or_else(|| SavedAnswer { name, ..own.clone() });
        answer.headers = scope.headers(&response["headers"]);
        answer.body = text(response["body"].get("content").unwrap_or(&response["body"]["data"]));
        // Some versions swapped these two when they converted from Postman.
        let is_swapped = status(&response["status"]).is_none() && !text(&response["statusText"]).is_empty();
        collection.add(answer, &response[if is_swapped { "statusText" } else { "status" }]);
    }
}

/// Bruno's own JSON has a body under its mode, and OpenCollection under `data`.
fn request(name: &str, written: &Value, scope: &Scope) -> SavedAnswer {
    let mut request = scope.request(name, &written["method"], scope.fill(&written["url"]));
    let of_path: Value = items(&written["params"]).filter(|parameter| parameter["type"] == "path").cloned().collect();
    request.path_values = scope.filled_pairs(&of_path);
    request.send_headers(scope.headers(&written["headers"]));
    let body = &written["body"];
    let mode = text(body.get("mode").unwrap_or(&body["type"]));
    let content = body.get("data").unwrap_or(&body[&mode]);
    match mode.as_str() {
        "graphql" => request.sent = scope.graphql(content),
        "" if body.get("query").is_some() => request.sent = scope.graphql(body),
        "file" => {}
        _ if content.is_array() => request.send_form(scope.form(content)),
        _ => request.sent = scope.fill(content),
    }
    request
}
