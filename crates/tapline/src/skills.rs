//! The skills in `plugin/skills/`: one file for each recurring job, which is also its MCP prompt.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command};
use serde_json::json;
use tapline_engine::Identity;
use tapline_model::text::count;
use tapline_model::{Code, Error, Result};

use crate::cli::print;

pub struct Skill {
    pub name: &'static str,
    file: &'static str,
}

macro_rules! skills {
    ($($name:literal),*) => {
        [$(Skill { name: $name, file: include_str!(concat!("../../../plugin/skills/", $name, "/SKILL.md")) }),*]
    };
}

pub static SKILLS: [Skill; 9] = skills!(
    "tapline-broken-flow",
    "tapline-walkthrough",
    "tapline-reproduce",
    "tapline-slow-page",
    "tapline-page-audit",
    "tapline-mock-api",
    "tapline-prove-fix",
    "tapline-prove-change",
    "tapline-explore"
);

impl Skill {
    pub fn description(&self) -> &'static str {
        self.file.lines().find_map(|line| line.strip_prefix("description: ")).unwrap_or_default()
    }

    /// What follows the front matter.
    pub fn body(&self) -> &'static str {
        self.file.splitn(3, "---").last().unwrap_or_default().trim()
    }
}

pub fn command(command: Command) -> Command {
    let switch =
        |name: &'static str, help: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    command
        .arg(switch("user", "In ~/.claude/skills (the default)"))
        .arg(switch("project", "In the project's .claude/skills"))
        .arg(
            Arg::new("dir")
                .long("dir")
                .value_name("FOLDER")
                .value_parser(clap::value_parser!(PathBuf))
                .help("In this folder"),
        )
        .group(ArgGroup::new("place").args(["user", "project", "dir"]))
        .arg(switch("force", "Replace skills that differ"))
}

/// Writes all of them or none.
pub fn install(user: &Identity, given: &ArgMatches, json: bool) -> Result<()> {
    let files = user.files();
    let folder = files.resolved(&match given.get_one::<PathBuf>("dir") {
        Some(folder) => folder.clone(),
        None if given.get_flag("project") => user.project.join(".claude/skills"),
        None => crate::setup::user_home(user)?.join(".claude/skills"),
    });
    let place = |skill: &Skill| folder.join(skill.name).join("SKILL.md");
    let differs = |skill: &&Skill| std::fs::read(place(skill)).is_ok_and(|there| there != skill.file.as_bytes());
    if let Some(skill) = SKILLS.iter().find(differs).filter(|_| !given.get_flag("force")) {
        let error =
            Error::new(Code::Exists, format!("{} exists and differs, so nothing was written", place(skill).display()));
        return Err(error.hint("pass --force to replace it"));
    }
    let write = |skill: &Skill| files.write_whole(&place(skill), skill.file.as_bytes(), |_| true);
    let paths = SKILLS.iter().map(write).collect::<Result<Vec<_>>>()?;
    print(&match json {
        true => json!({ "folder": folder, "paths": paths }).to_string(),
        false => format!("installed {} in {}", count(paths.len(), "skill"), folder.display()),
    });
    Ok(())
}
