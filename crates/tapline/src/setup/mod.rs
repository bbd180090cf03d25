//! `tapline setup`: registering the MCP server in a client's own config.

mod clients;
mod edit;

use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::json;
use tapline_engine::Identity;
use tapline_model::{Code, Context, Error, Result};

use self::clients::CLIENTS;
use crate::cli::print;

const BOM: &str = "\u{feff}";

pub fn command(command: Command) -> Command {
    let names = CLIENTS.each_ref().map(|client| match client.name {
        "claude-code" => PossibleValue::new(client.name).alias("claude"),
        "vscode" => PossibleValue::new(client.name).aliases(["vs-code", "code"]),
        "gemini" => PossibleValue::new(client.name).alias("gemini-cli"),
        name => PossibleValue::new(name),
    });
    let client = Arg::new("client").value_name("CLIENT").required(true).ignore_case(true);
    let project = Arg::new("project").long("project").action(ArgAction::SetTrue);
    let hook = Arg::new("prove-on-stop").long("prove-on-stop").action(ArgAction::SetTrue);
    command
        .arg(client.value_parser(PossibleValuesParser::new(names)))
        .arg(project.help("In the project's config, which names the program as it is on PATH, in place of your own"))
        .arg(hook.help("For Claude Code: also run `tapline prove` when the agent stops, if code has changed"))
        .arg(
            Arg::new("flags")
                .value_name("FLAG")
                .num_args(0..)
                .last(true)
                .help("Settings for `tapline mcp`, such as --approve"),
        )
}

pub fn user_home(user: &Identity) -> Result<&Path> {
    user.user_home.as_deref().ok_or_else(|| Error::new(Code::NotFound, "there is no home folder"))
}

pub fn run(user: &Identity, given: &ArgMatches, json: bool) -> Result<()> {
    let named = given.get_one::<String>("client").expect("it is required").to_lowercase();
    let named = match named.as_str() {
        "claude" => "claude-code",
        "vs-code" | "code" => "vscode",
        name => name.trim_end_matches("-cli"),
    };
    let client = CLIENTS.iter().find(|client| client.name == named).expect("the parser knows the same names");
    let (of_project, flags) = (given.get_flag("project"), given.get_many::<String>("flags").into_iter().flatten());
    let args: Vec<_> = ["mcp".to_owned()].into_iter().chain(flags.cloned()).collect();
    let words: Vec<_> = ["tapline"].into_iter().chain(args.iter().map(String::as_str)).map(Into::into).collect();
    let tried = crate::cli::command(&words).try_get_matches_from(&words);
    tried.map_err(|error| Error::invalid(format!("`tapline mcp` would not start: {}", crate::cli::cause(&error))))?;
    // A desktop client does not have the shell's PATH, and a project's file is for other machines too.
    let own = || std::env::current_exe().or_code(Code::NotFound, "cannot tell where this program is");
    let command = if of_project { "tapline".to_owned() } else { own()?.display().to_string() };
    let entry = edit::Entry { command, keeps_args: args.len() == 1, args, project_dir: client.project_dir(user) };
    let hook_file = given.get_flag("prove-on-stop").then(|| client.hooks(user, of_project)).transpose()?;

    let path = user.files().resolved(&client.config(user, of_project)?);
    let edit = if path.extension().is_some_and(|it| it == "toml") { edit::toml } else { edit::json };
    let changed = change(&path, |text| edit(text, client, &entry))?;
    let mut result = json!({ "client": client.name, "path": path, "changed": changed });
    let mut said = match changed {
        true => format!("registered tapline in {}; restart {} to load it", path.display(), client.name),
        false => format!("tapline is registered in {} already", path.display()),
    };
    match (client.name, &entry.project_dir) {
        ("claude-desktop", Some(folder)) => {
            said += &format!("\nits project is {folder}; run this in another to change that")
        }
        ("claude-desktop", None) => said += "\n! it has no project: run this again in your project's folder",
        _ => {}
    }
    if let Some(path) = hook_file.map(|path| user.files().resolved(&path)) {
        let changed = change(&path, |text| edit::stop_hook(text, &entry.command))?;
        result["hook"] = json!({ "path": path, "changed": changed });
        said += &format!("\nthe Stop hook in {} runs `tapline prove`", path.display());
    }
    print(&if json { result.to_string() } else { said });
    Ok(())
}

/// Whether the edit made a difference.
fn change(path: &Path, edit: impl FnOnce(&str) -> Result<String>) -> Result<bool> {
    let before = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.or_code(Code::Storage, format_args!("cannot read {}", path.display()))?,
    };
    let (mark, text) = before.split_at(if before.starts_with(BOM) { BOM.len() } else { 0 });
    let after = edit(text).map_err(|error| error.within(format_args!("{} is left as it is", path.display())))?;
    if after != text {
        replace(path, &[mark, &after].concat())
            .or_code(Code::Storage, format_args!("cannot write {}", path.display()))?;
    }
    Ok(after != text)
}

/// Whole or not at all, and no more readable than it was: these files hold other servers' keys.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    path.metadata().into_iter().try_for_each(|there| draft.as_file().set_permissions(there.permissions()))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}
