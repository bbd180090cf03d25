//! tapline's own rules file.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};
use tapline_model::{Result, RuleId};
use tapline_rules::json::under;
use tapline_rules::{Group, Rule, RuleFile};

use crate::Imported;

/// A whole file, a bare list of rules, or one rule.
pub fn read(document: &Value) -> Result<Imported> {
    let rules = match document {
        Value::Array(rules) => {
            let read = |(at, rule)| Rule::read(rule).map_err(|error| under(format!("/{at}"), error));
            rules.iter().enumerate().map(read).collect::<Result<_>>()?
        }
        _ if document.get("when").or(document.get("then")).is_some() => vec![Rule::read(document)?],
        _ => {
            let RuleFile { groups, rules, .. } = RuleFile::read(document)?;
            return Ok(Imported { groups, rules, ..Imported::default() });
        }
    };
    Ok(Imported { rules, ..Imported::default() })
}

/// Paths are written from `folder`, so that the file can move with what it serves.
pub fn write(mut rules: Vec<Rule>, groups: &[Group], folder: &Path) -> Value {
    for rule in &mut rules {
        rule.id = RuleId::default();
        rule.then.paths_mut().into_iter().for_each(|path| *path = relative(Path::new(path), folder));
    }
    json!(RuleFile { schema: None, version: Some(RuleFile::VERSION), groups: referenced(groups, &rules), rules })
}

pub(crate) fn referenced(groups: &[Group], rules: &[Rule]) -> Vec<Group> {
    groups.iter().filter(|group| rules.iter().any(|rule| rule.group.as_ref() == Some(&group.name))).cloned().collect()
}

fn relative(path: &Path, folder: &Path) -> String {
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = if shared == 0 { path.into() } else { up.chain(path.components().skip(shared)).collect() };
    Some(way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        .filter(|way| !way.is_empty())
        .unwrap_or(".".into())
}
