//! Bruno's own language, to the JSON that its export has.
//!
//! A file is blocks such as `headers { … }`. A block ends with a brace as far in as its name, and holds pairs, text, or
//! in an example further blocks.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tapline_model::text::{quote, regex};
use tapline_model::{Error, Result};

const METHODS: [&str; 9] = ["get", "post", "put", "delete", "patch", "options", "head", "connect", "trace"];
const QUOTES: &str = "'''";

static OPENING: LazyLock<Regex> = LazyLock::new(|| regex(r"^([\w:-]+?):?\s*([{\[])\s*$"));
static PAIR: LazyLock<Regex> = LazyLock::new(|| regex(r#"^(~?)(?:"((?:\\"|[^"])*)"|([^:]*?))\s*:\s*(.*)$"#));

pub(crate) fn is_bru(text: &str) -> bool {
    let first = text.trim_start().lines().next().and_then(|line| line.trim_end().strip_suffix('{'));
    first.map(str::trim_end).is_some_and(|name| ["meta", "http"].contains(&name) || METHODS.contains(&name))
}

/// A block's lines, without its indentation.
#[derive(Default)]
struct Block<'a> {
    name: &'a str,
    lines: Vec<&'a str>,
}

/// A request, a folder's settings or an environment.
pub(crate) fn item(text: &str) -> Result<Value> {
    let file = Block { name: "", lines: text.lines().collect() };
    let blocks = file.blocks()?;
    let meta = find(&blocks, "meta");
    let call = blocks.iter().find(|block| METHODS.contains(&block.name) || block.name == "http");
    let mut request = call.map_or(json!({}), |call| request(call, &blocks, &call.field("body")));
    request["vars"] = json!({ "req": find(&blocks, "vars:pre-request").pairs() });
    let examples = blocks.iter().filter(|block| block.name == "example").map(example).collect::<Result<Value>>()?;
    Ok(json!({
        "name": meta.field("name"),
        "type": meta.field("type"),
        "seq": meta.field("seq"),
        "request": request,
        "examples": examples,
        "variables": find(&blocks, "vars").pairs(),
    }))
}

fn request(call: &Block, blocks: &[Block], mode: &str) -> Value {
    let method = if METHODS.contains(&call.name) { call.name.to_owned() } else { call.field("method") };
    let text = |name: &str| find(blocks, name).lines.join("\n");
    let content = match mode {
        "formUrlEncoded" | "form-urlencoded" => find(blocks, "body:form-urlencoded").pairs().into(),
        "multipartForm" | "multipart-form" => find(blocks, "body:multipart-form").pairs().into(),
        "graphql" => json!({ "query": text("body:graphql"), "variables": text("body:graphql:vars") }),
        _ => text(&format!("body:{mode}")).into(),
    };
    let mut parameters = find(blocks, "params:path").pairs();
    parameters.iter_mut().for_each(|parameter| parameter["type"] = "path".into());
    json!({
        "method": method,
        "url": call.field("url"),
        "params": parameters,
        "headers": find(blocks, "headers").pairs(),
        "body": { "mode": mode, "data": content },
    })
}

fn example(block: &Block) -> Result<Value> {
    let blocks = block.blocks()?;
    let call = find(&blocks, "request");
    let response = find(&blocks, "response").blocks()?;
    Ok(json!({
        "name": block.field("name"),
        "request": request(call, &call.blocks()?, &call.field("mode")),
        "response": {
            "status": find(&response, "status").field("code"),
            "statusText": find(&response, "status").field("text"),
            "headers": find(&response, "headers").pairs(),
            "body": { "content": find(&response, "body").field("content") },
        },
    }))
}

fn find<'b, 'a>(blocks: &'b [Block<'a>], name: &str) -> &'b Block<'a> {
    static NONE: Block = Block { name: "", lines: Vec::new() };
    blocks.iter().find(|block| block.name == name).unwrap_or(&NONE)
}

/// Without the indentation of the first that is not blank.
fn outdented(lines: Vec<&str>, most: usize) -> Vec<&str> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let first = lines.iter().find(|line| !line.trim().is_empty()).map_or(0, |line| indent(line)).min(most);
    lines.into_iter().map(|line| &line[indent(line).min(first)..]).collect()
}

impl<'a> Block<'a> {
    fn blocks(&self) -> Result<Vec<Self>> {
        let mut blocks = Vec::new();
        let mut lines = self.lines.iter().copied().enumerate();
        while let Some((index, line)) = lines.next() {
            let Some(opening) = OPENING.captures(line) else { continue };
            let name = opening.get(1).expect("the regex has it").as_str();
            let closing = if &opening[2] == "{" { "}" } else { "]" };
            let Some((end, _)) = lines.find(|(_, line)| line.trim_end() == closing) else {
                let place =
                    if self.name.is_empty() { format!("at line {}", index + 1) } else { format!("in {}", self.name) };
                return Err(Error::invalid(format!("the block {} {place} is never closed", quote(name, 60))));
            };
            blocks.push(Self { name, lines: outdented(self.lines[index + 1..end].to_vec(), usize::MAX) });
        }
        Ok(blocks)
    }

    /// As `{name, value, enabled}`. Those of inner blocks come too, in their places.
    fn pairs(&self) -> Vec<Value> {
        let mut pairs = Vec::new();
        let mut lines = self.lines.iter().copied();
        while let Some(line) = lines.next() {
            let Some(pair) = PAIR.captures(line.trim()).filter(|_| !line.trim_start().starts_with('@')) else {
                continue;
            };
            let name = pair.get(2).or(pair.get(3)).map_or("", |name| name.as_str()).replace("\\\"", "\"");
            let mut value = pair[4].to_owned();
            if value == QUOTES {
                let inside = lines.by_ref().take_while(|line| !line.starts_with(QUOTES) && line.trim() != QUOTES);
                value = outdented(inside.collect(), 2).join("\n");
            }
            let kind = if value.starts_with("@file(") { "file" } else { "text" };
            pairs.push(json!({ "name": name, "value": value, "enabled": pair[1].is_empty(), "type": kind }));
        }
        pairs
    }

    fn field(&self, name: &str) -> String {
        self.pairs()
            .iter()
            .find(|pair| pair["name"] == name)
            .map(|pair| super::text(&pair["value"]))
            .unwrap_or_default()
    }
}
