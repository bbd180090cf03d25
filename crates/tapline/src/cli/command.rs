//! The command line's grammar, made from the registry and the table of settings.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command};
use tapline_engine::Front;
use tapline_model::name_of;
use tapline_ops::{Argument, Definition, Group, OPERATIONS, Shape, spell};

use super::chosen::{by_position, setting_id};
use crate::settings::{Kind, SETTINGS};

const ABOUT: &str = "Drive a web app, see everything each action caused, and mock any of it.";

/// The commands that are not operations. Those with no description are tapline's own business.
const PROGRAMS: [(&str, &str); 15] = [
    ("mcp", "Serve MCP on standard input and output, or over HTTP."),
    ("setup", "Register the MCP server with a client."),
    ("skill", "Install the skills for the recurring jobs."),
    ("dashboard", "Open the dashboard: the live timeline, rules, approvals and agents' activity."),
    ("serve", "Run a WireMock-compatible mock server in the foreground."),
    ("exec", "Run a backend, so that replies show its exceptions, output, SQL and upstream calls."),
    ("ca", "Print the path of the proxy's certificate authority, or install or remove it."),
    ("system-proxy", "Point the system's proxy setting at tapline, or restore it."),
    ("extension", "Unpack the Chrome extension, and tell how to load and pair it."),
    ("stop", "Stop the daemon, and the browsers that it launched."),
    ("demo", "Find and mock a bug in a small built-in app."),
    ("reference", "Print the reference of all operations and settings, as Markdown."),
    ("completions", "Print a shell's completion script."),
    ("man", "Write the man pages into a folder."),
    ("daemon", ""),
];

/// What a grammar is made for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Parsing,
    /// It has every command's arguments, one spelling of each command, and the settings only where they begin a line or
    /// a server: under every command they would be megabytes.
    Documenting,
}

/// The grammar for this line, whose first word is the program.
pub fn command(words: &[OsString]) -> Command {
    grammar(Purpose::Parsing, words)
}

pub(super) fn documented() -> Command {
    grammar(Purpose::Documenting, &[]).about(ABOUT)
}

fn grammar(purpose: Purpose, words: &[OsString]) -> Command {
    let is_parsing = purpose == Purpose::Parsing;
    // Only the command that is run needs its arguments, and reading them off their types takes time. The others are
    // there only to be suggested, so a line that starts with a command needs none of them.
    let is_first = |name: &str| {
        words.get(1).is_some_and(|word| word == name || Some(&**word) == name.split('_').next().map(OsStr::new))
    };
    let mut names =
        PROGRAMS.iter().map(|(name, _)| *name).chain(OPERATIONS.iter().map(|definition| definition.spec.name));
    let is_known = is_parsing && names.any(is_first);
    let is_needed = |name: &str| !is_known || is_first(name);
    // Nor does a line need the settings' flags where it has none.
    let has_flags = words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-"));
    let settled = |command: Command, own: &[Argument]| match is_parsing && has_flags {
        true => with_settings(command, own),
        false => command.arg(json_flag()),
    };
    let root = Command::new("tapline");
    let mut root = if is_known { root.arg(json_flag()) } else { with_settings(root, &[]) }
        .version(env!("CARGO_PKG_VERSION"))
        .help_template(format!("{ABOUT}\n\nUsage: tapline COMMAND [ARGUMENT] [--FLAG]...\n{}", catalogue()))
        .disable_help_subcommand(true)
        .subcommand_required(true)
        .arg_required_else_help(true);
    for (name, about) in
        PROGRAMS.into_iter().filter(|(name, about)| is_needed(name) && (is_parsing || !about.is_empty()))
    {
        let command = Command::new(name).about(about);
        root = root.subcommand(match name {
            "serve" => crate::serve::command(command.arg(json_flag())),
            "mcp" => {
                let help =
                    "Serve Streamable HTTP on this loopback port, or any free one, to clients that have the token";
                let http = Arg::new("http").long("http").value_name("PORT").num_args(0..=1).default_missing_value("0");
                with_settings(command.arg(http.value_parser(clap::value_parser!(u16)).help(help)), &[])
            }
            "setup" => crate::setup::command(command.arg(json_flag())),
            "skill" => crate::skills::command(command.arg(json_flag()).arg(verb(["install"]))),
            "exec" => crate::exec::command(settled(command, &[])),
            "extension" => crate::extension::command(settled(command, &[])),
            "dashboard" => crate::dashboard::command(settled(command, &[])),
            "ca" => {
                let help = "On Linux, change only the store of your own browsers";
                let only = Arg::new("browsers").long("only-browsers").action(ArgAction::SetTrue).help(help);
                settled(command, &[]).arg(verb(["path", "install", "remove"])).arg(only)
            }
            "completions" => {
                let shells = clap::value_parser!(clap_complete::Shell);
                command.arg(json_flag()).arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(shells))
            }
            "man" => {
                let folder = Arg::new("folder").value_name("FOLDER").value_parser(clap::value_parser!(PathBuf));
                command.arg(json_flag()).arg(folder.required(true).help("Such as ~/.local/share/man/man1"))
            }
            "system-proxy" => settled(command, &[]).arg(verb(["on", "off"])),
            _ => settled(command, &[]),
        });
    }
    for definition in OPERATIONS.iter().filter(|definition| is_needed(definition.spec.name)) {
        let name = definition.spec.name;
        let (noun, verb) =
            name.split_once('_').map_or((name, None), |(noun, verb)| (noun, Some(verb.replace('_', "-"))));
        let is_named = !is_parsing || words.iter().any(|word| word == noun || word == name);
        let leaf = |word: String| match is_named {
            true => settled(operation(Command::new(word), definition), definition.arguments()),
            false => Command::new(word),
        };
        if let Some(verb) = verb {
            if root.find_subcommand(noun).is_none() {
                root = root.subcommand(
                    Command::new(noun)
                        .about(verbs_of(noun))
                        .subcommand_required(true)
                        .arg_required_else_help(true)
                        .disable_help_subcommand(true),
                );
            }
            root = root.mut_subcommand(noun, |command| command.subcommand(leaf(verb)));
        }
        // With its underscore too, as MCP and the manual spell it.
        if is_parsing || noun == name {
            root = root.subcommand(leaf(name.to_owned()));
        }
    }
    root
}

fn verbs_of(noun: &str) -> String {
    let verbs = OPERATIONS.iter().filter_map(|definition| definition.spec.name.strip_prefix(noun)?.strip_prefix('_'));
    format!("One of: {}.", verbs.collect::<Vec<_>>().join(", ").replace('_', "-"))
}

fn verb<const N: usize>(choices: [&'static str; N]) -> Arg {
    Arg::new("verb").value_name("WHAT").required(true).value_parser(choices)
}

fn catalogue() -> String {
    let asks = std::env::args_os().len() == 1 || std::env::args_os().any(|word| word == "-h" || word == "--help");
    let mut text = String::new();
    let mut section = |heading: String, rows: Vec<(String, &str)>| {
        text += &format!("\n{heading}:\n");
        text.extend(rows.iter().map(|(name, about)| format!("  {name:<22} {about}\n")));
    };
    for &group in Group::ALL.iter().filter(|_| asks) {
        let members = OPERATIONS.iter().filter(|definition| definition.spec.group == group);
        section(
            name_of(&group),
            members.map(|definition| (definition.spec.name.replace('_', " "), definition.summary())).collect(),
        );
    }
    section(
        "programs".into(),
        PROGRAMS.iter().filter(|(_, about)| !about.is_empty()).map(|&(name, about)| (name.into(), about)).collect(),
    );
    text + "\n`tapline COMMAND --help` gives a command's arguments and the settings. `--json` prints JSON.\n"
}

fn operation(command: Command, definition: &Definition) -> Command {
    let mut command = command
        .about(definition.summary().to_owned())
        .long_about(definition.description().to_owned())
        .after_help(format!("Example: {}", spell(&Front::Cli, &definition.example())));
    for (index, argument) in definition.arguments().iter().enumerate() {
        command = command.arg(flag(argument));
        if index < definition.spec.positional {
            command = command.arg(positional(argument));
        }
    }
    if definition.spec.name == "prove" { crate::prove::command(command) } else { command }
}

fn flag(argument: &Argument) -> Arg {
    let choices = |shape: &Shape| {
        if let Shape::Choice(choices) = shape { format!(" [{}]", choices.join(", ")) } else { String::new() }
    };
    let choices = if let Shape::List(items) = &argument.shape { choices(items) } else { choices(&argument.shape) };
    let flag = Arg::new(argument.name.clone()).long(argument.name.replace('_', "-"));
    let flag =
        flag.help(format!("{}{choices}", argument.summary())).long_help(format!("{}{choices}", argument.description));
    match argument.shape {
        Shape::Flag => switch(flag),
        Shape::List(_) => flag.action(ArgAction::Append),
        Shape::Map(_) | Shape::Record(_) => flag.value_name("JSON"),
        _ => flag.allow_hyphen_values(true),
    }
}

fn positional(argument: &Argument) -> Arg {
    // A filter may start with a hyphen, but a mistyped flag must not pass for one.
    let no_flag = |word: &str| if word.starts_with("--") { Err("there is no such flag") } else { Ok(word.to_owned()) };
    let positional = Arg::new(by_position(&argument.name))
        .value_name(argument.name.to_uppercase())
        .help(format!("The same as --{}", argument.name.replace('_', "-")));
    match argument.shape {
        Shape::List(_) => positional.action(ArgAction::Append),
        _ => positional.allow_hyphen_values(true).value_parser(no_flag),
    }
    .conflicts_with(argument.name.clone())
}

/// `--name`, or `--name=false`.
fn switch(flag: Arg) -> Arg {
    flag.num_args(0..=1).require_equals(true).default_missing_value("true").value_name("BOOL")
}

/// An operation's own argument takes the flag from a setting of the same name.
fn with_settings(command: Command, own: &[Argument]) -> Command {
    let settings =
        SETTINGS.iter().filter(|setting| own.iter().all(|argument| argument.name != setting.name)).map(|setting| {
            let flag =
                Arg::new(setting_id(setting.name)).long(setting.flag()).help(setting.help).action(ArgAction::Append);
            match setting.kind {
                Kind::Switch => switch(flag),
                Kind::Number(..) => flag.value_name("N"),
                Kind::Path | Kind::Paths => flag.value_name("PATH"),
                Kind::Text | Kind::Words | Kind::Lines => flag.value_name("TEXT"),
                Kind::Arguments => flag.value_name("FLAG").allow_hyphen_values(true),
            }
        });
    let config = Arg::new(setting_id("config"))
        .long("config")
        .value_name("PATH")
        .help("The config file to read in place of the user's own");
    let project = Arg::new(setting_id("project-dir"))
        .long("project-dir")
        .value_name("PATH")
        .help("The project's folder, for a client that starts tapline in another");
    command
        .arg(json_flag())
        .args(settings.chain([config, project]).map(|flag| flag.help_heading("Settings").hide_short_help(true)))
}

fn json_flag() -> Arg {
    Arg::new(setting_id("json")).long("json").action(ArgAction::SetTrue).help("Print JSON in place of text")
}
