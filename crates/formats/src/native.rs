//! tapline's own rules file.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};
use tapline_model::{Result, RuleId};
use tapline_rules::{Group, Rule, RuleFile};

use crate::{Imported, Put};

/// A whole file, a bare list of rules, or one rule.
pub fn read(document: Value) -> Result<Imported> {
    let rules = match document {
        Value::Array(rules) => Rule::read_all(rules)?,
        _ if document.get("when").or(document.get("then")).is_some() => vec![Rule::read(&document)?],
        _ => {
            let RuleFile { groups, rules, .. } = RuleFile::read(document)?;
            return Ok(Imported { groups, rules, ..Imported::default() });
        }
    };
    Ok(Imported { rules, ..Imported::default() })
}

/// Gives each rule to `put`, and then the file without them. Paths are written from `folder`, so that the file can move
/// with what it serves.
pub fn write(rules: &[&Rule], groups: &[Group], folder: &Path, put: Put) -> Result<Value> {
    for rule in rules {
        let mut rule = Rule { id: RuleId::default(), ..Rule::clone(rule) };
        rule.then.paths_mut().into_iter().for_each(|path| *path = relative(Path::new(path), folder));
        put(json!(rule))?;
    }
    Ok(json!(RuleFile { version: Some(RuleFile::VERSION), groups: referenced(groups, rules), ..RuleFile::default() }))
}

pub(crate) fn referenced(groups: &[Group], rules: &[&Rule]) -> Vec<Group> {
    let names: HashSet<&String> = rules.iter().filter_map(|rule| rule.group.as_ref()).collect();
    groups.iter().filter(|group| names.contains(&group.name)).cloned().collect()
}

fn relative(path: &Path, folder: &Path) -> String {
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = if shared == 0 { path.into() } else { up.chain(path.components().skip(shared)).collect() };
    Some(way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        .filter(|way| !way.is_empty())
        .unwrap_or(".".into())
}
