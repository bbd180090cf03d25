//! Putting imported rules among those that are there.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Draft, RankedRule};
use tapline_model::{Result, RuleId};
use tapline_rules::{Group, Rule};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    #[default]
    Merge,
    Append,
    Replace,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Counts {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub deleted: usize,
}

/// Gives the ids of `rules`, which end up being tried in their own order. `only` confines a replacement to a group.
pub(super) fn merge(
    book: &mut Draft,
    groups: Vec<Group>,
    rules: Vec<Rule>,
    mode: Mode,
    only: Option<&str>,
) -> Result<(Counts, Vec<RuleId>)> {
    let (mut counts, mut known) = (Counts::default(), HashMap::<String, Vec<RankedRule>>::new());
    let only = only.map(|name| name.trim().to_lowercase());
    for ranked in book.ordered().into_iter().rev().cloned().collect::<Vec<_>>() {
        let rule = &ranked.live.rule;
        let is_meant =
            only.as_ref().is_none_or(|only| rule.group.as_deref().unwrap_or_default().to_lowercase() == *only);
        match mode {
            Mode::Merge => known.entry(identity(rule)).or_default().push(ranked),
            Mode::Replace if is_meant && !ranked.is_from_file() => {
                book.remove(rule.id).map(|()| counts.deleted += 1)?
            }
            _ => {}
        }
    }
    groups.into_iter().try_for_each(|group| book.add_group(group).map(drop))?;
    let mut ids = Vec::new();
    for rule in rules {
        let earlier = known.get_mut(&identity(&rule)).and_then(Vec::pop);
        let revised = earlier.as_ref().map(|earlier| {
            let old = &earlier.live.rule;
            (earlier, Rule { id: old.id, group: rule.group.clone().or(old.group.clone()), ..rule.clone() })
        });
        // A rule of the project's file cannot be changed here, so another goes ahead of it.
        ids.push(match revised.filter(|(earlier, revised)| !earlier.is_from_file() || earlier.live.rule == *revised) {
            Some((earlier, revised)) => {
                let old = &earlier.live.rule;
                if revised != *old {
                    book.replace(revised)?;
                }
                *(if book.get(old.id)?.live.rule == *old { &mut counts.unchanged } else { &mut counts.updated }) += 1;
                old.id
            }
            None => book.add(rule, false).inspect(|_| counts.added += 1)?,
        });
    }
    put_in_order(book, &ids).map(|()| (counts, ids))
}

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
    for (group, ids) in by_group.into_iter().filter(|(_, ids)| !ids.is_sorted_by_key(|id| places[id])) {
        ids.into_iter().rev().try_for_each(|id| book.move_to(id, group.clone(), false))?;
    }
    Ok(())
}
