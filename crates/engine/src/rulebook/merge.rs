//! Putting imported rules among those that are there.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::{Result, RuleId};
use tapline_rules::{Group, Rule};

use super::{Draft, RankedRule};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ImportMode {
    #[default]
    Merge,
    Append,
    Replace,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct ImportCounts {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub deleted: usize,
}

impl Draft {
    /// Gives the ids of `rules`, which end up being tried in their own order. `only_group` confines a replacement.
    pub fn import(
        &mut self,
        groups: Vec<Group>,
        mut rules: Vec<Rule>,
        mode: ImportMode,
        only_group: Option<&str>,
    ) -> Result<(ImportCounts, Vec<RuleId>)> {
        let mut counts = ImportCounts::default();
        // Reversed, so that `pop` gives the first in order.
        let mut existing = HashMap::<String, Vec<RankedRule>>::new();
        match mode {
            ImportMode::Append => {}
            ImportMode::Replace => counts.deleted = delete_all(self, only_group)?,
            ImportMode::Merge => {
                for ranked in self.ordered().into_iter().rev() {
                    existing.entry(identity(&ranked.live.rule)).or_default().push(ranked.clone());
                }
            }
        }
        for group in groups {
            self.add_group(group)?;
        }
        let mut ids = Vec::new();
        // From the end of the list, whose room is then given back as the namespace grows.
        rules.reverse();
        while let Some(rule) = rules.pop() {
            if rules.len() < rules.capacity() / 4 * 3 {
                rules.shrink_to_fit();
            }
            let earlier = existing.get_mut(&identity(&rule)).and_then(Vec::pop);
            ids.push(add_or_update(self, rule, earlier, &mut counts)?);
        }
        put_in_order(self, &ids)?;
        Ok((counts, ids))
    }
}

/// The rules of the project's file stay. Gives how many were deleted.
fn delete_all(book: &mut Draft, only_group: Option<&str>) -> Result<usize> {
    let only_group = only_group.map(|name| name.trim().to_lowercase());
    let mut ids = Vec::new();
    for ranked in book.ordered().into_iter().rev() {
        let group = ranked.live.rule.group.as_deref().unwrap_or_default().to_lowercase();
        if !ranked.is_from_file() && only_group.as_ref().is_none_or(|only| *only == group) {
            ids.push(ranked.live.rule.id);
        }
    }
    for id in &ids {
        book.remove(*id)?;
    }
    Ok(ids.len())
}

fn add_or_update(
    book: &mut Draft,
    rule: Rule,
    earlier: Option<RankedRule>,
    counts: &mut ImportCounts,
) -> Result<RuleId> {
    if let Some(earlier) = earlier {
        let old = &earlier.live.rule;
        let revised = Rule { id: old.id, group: rule.group.clone().or(old.group.clone()), ..rule.clone() };
        if revised == *old {
            counts.unchanged += 1;
            return Ok(old.id);
        }
        // A rule of the project's file cannot be changed here, so a new one goes ahead of it.
        if !earlier.is_from_file() {
            book.replace(revised)?;
            // Storing it may have undone the difference, such as in the spelling of its group.
            if book.get(old.id)?.live.rule == *old {
                counts.unchanged += 1;
            } else {
                counts.updated += 1;
            }
            return Ok(old.id);
        }
    }
    counts.added += 1;
    book.add(rule, false)
}

/// Two rules are the same if they match the same requests, in the same scenario state, under the same name.
fn identity(rule: &Rule) -> String {
    let mut identity =
        json!([rule.when, rule.name, rule.scenario.as_ref().map(|scenario| (&scenario.name, &scenario.state))]);
    identity.sort_all_objects();
    identity.to_string()
}

/// In a group where they are out of order, they all go to its top. Elsewhere they keep their places.
fn put_in_order(book: &mut Draft, ids: &[RuleId]) -> Result<()> {
    let places: HashMap<RuleId, usize> = book.ordered().iter().map(|ranked| ranked.live.rule.id).zip(0..).collect();
    let mut by_group = HashMap::<Option<String>, Vec<RuleId>>::new();
    for ranked in ids.iter().flat_map(|id| book.get(*id)).filter(|ranked| !ranked.is_from_file()) {
        by_group.entry(ranked.live.rule.group.clone()).or_default().push(ranked.live.rule.id);
    }
    for (group, ids) in by_group {
        if ids.is_sorted_by_key(|id| places[id]) {
            continue;
        }
        for id in ids.into_iter().rev() {
            book.move_to(id, group.clone(), false)?;
        }
    }
    Ok(())
}
