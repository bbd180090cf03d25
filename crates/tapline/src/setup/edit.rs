//! Setting one server in a client's config. Everything else keeps its text, comments and order included.

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use tapline_model::{Code, Context, Error, Result};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::clients::Client;

const NAME: &str = "tapline";

pub struct Entry {
    pub command: String,
    pub args: Vec<String>,
    /// Arguments that are there already stay, since they may be the user's limits.
    pub keeps_args: bool,
    pub project_dir: Option<String>,
}

/// Codex passes a server only the variables that its entry names.
const FOR_CODEX: [&str; 11] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "TAPLINE_HOME",
    "TAPLINE_BROWSER",
    "TAPLINE_HEADLESS",
    "TAPLINE_NAMESPACE",
    "TAPLINE_PROJECT_DIR",
];

impl Entry {
    /// `there` is what the file has now. A folder that the user has named stays, where ours would be only a variable.
    fn args_after(&self, there: Vec<String>) -> Vec<String> {
        let keeps = self.keeps_args && there.first().is_some_and(|first| first == "mcp");
        let mut args = if keeps { there } else { self.args.clone() };
        let named = args.iter().position(|arg| arg.starts_with("--project-dir"));
        match (&self.project_dir, named) {
            (Some(folder), None) => args.extend(["--project-dir".into(), folder.clone()]),
            (Some(folder), Some(at)) if keeps && !folder.starts_with('$') && args[at] == "--project-dir" => {
                if let Some(old) = args.get_mut(at + 1) {
                    old.clone_from(folder);
                }
            }
            _ => {}
        }
        args
    }
}

fn not_a_table(key: &str) -> Error {
    Error::new(Code::InvalidSettings, format!("{key} holds something other than named entries"))
}

pub fn json(text: &str, client: &Client, entry: &Entry) -> Result<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).or_code(Code::InvalidSettings, "it is not JSON")?;
    let top = root.object_value_or_create().ok_or_else(|| not_a_table("it"))?;
    let servers = top.object_value_or_create(client.key).ok_or_else(|| not_a_table(client.key))?;
    let server = servers.object_value_or_create(NAME).ok_or_else(|| not_a_table(NAME))?;
    if ["url", "httpUrl"].iter().any(|key| server.get(key).is_some()) {
        return Err(over_http());
    }
    let set = |key: &str, value: CstInputValue| match server.get(key) {
        Some(there) => there.set_value(value),
        None => drop(server.append(key, value)),
    };
    if client.typed {
        set("type", "stdio".into());
    }
    set("command", entry.command.as_str().into());
    let args = server.array_value("args").map(|args| args.elements()).unwrap_or_default();
    let there: Vec<_> = args.iter().filter_map(|arg| arg.as_string_lit()?.decoded_value().ok()).collect();
    let wanted = entry.args_after(there.clone());
    if wanted != there {
        set("args", wanted.into());
    }
    Ok(root.to_string())
}

/// Adds a Stop hook to Claude Code's settings, unless they have one of ours, which may have the user's own flags.
pub fn stop_hook(text: &str, program: &str) -> Result<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).or_code(Code::InvalidSettings, "it is not JSON")?;
    let top = root.object_value_or_create().ok_or_else(|| not_a_table("it"))?;
    let hooks = top.object_value_or_create("hooks").ok_or_else(|| not_a_table("hooks"))?;
    let stop =
        hooks.array_value_or_create("Stop").ok_or_else(|| Error::new(Code::InvalidSettings, "Stop is no list"))?;
    if !stop.to_string().contains("--stop-hook") {
        // A POSIX shell runs it, on Windows too.
        let is_plain = program.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it));
        let program = if is_plain { program.to_owned() } else { format!("'{}'", program.replace('\'', r"'\''")) };
        let command = format!("{program} prove --affected --stop-hook");
        stop.append(json!({ "hooks": [{ "type": "command", "command": command, "timeout": 600 }] }));
    }
    Ok(root.to_string())
}

pub fn toml(text: &str, client: &Client, entry: &Entry) -> Result<String> {
    let mut document: DocumentMut = text.parse().or_code(Code::InvalidSettings, "it is not TOML")?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(client.key).or_insert(Item::Table(implicit));
    let new = if servers.is_inline_table() { value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
    let server = servers.as_table_like_mut().ok_or_else(|| not_a_table(client.key))?.entry(NAME).or_insert(new);
    let server = server.as_table_like_mut().ok_or_else(|| not_a_table(NAME))?;
    if server.contains_key("url") {
        return Err(over_http());
    }
    server.insert("command", value(&entry.command));
    let first = server.get("args").and_then(|args| args.as_array()?.get(0)?.as_str());
    if !entry.keeps_args || first != Some("mcp") {
        server.insert("args", value(Array::from_iter(&entry.args)));
    }
    if !server.contains_key("env_vars") {
        server.insert("env_vars", value(Array::from_iter(FOR_CODEX)));
    }
    // The parser reads both line endings, and the writer knows one.
    let written = document.to_string();
    Ok(if text.contains("\r\n") { written.replace("\r\n", "\n").replace('\n', "\r\n") } else { written })
}

fn over_http() -> Error {
    Error::new(Code::Conflict, "it has tapline already, over HTTP").hint("remove that entry first")
}
