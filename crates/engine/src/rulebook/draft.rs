//! A namespace's rules and groups, and the edits that can be made to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Millis, Result, RuleId, is_default};
use tapline_rules::{Group, Live, Rule, RuleSet};

use super::RULES_FILE;

const RULE_LIMIT: usize = 100_000;
const GROUP_LIMIT: usize = 1000;

#[derive(Clone, Default)]
pub struct Draft {
    pub(super) rules: BTreeMap<RuleId, RankedRule>,
    pub(super) layout: Layout,
    pub(super) touched: BTreeSet<RuleId>,
    pub(super) undoes: Option<u64>,
    /// No rank is above the first or below the second.
    ranks: (f64, f64),
}

#[derive(Clone)]
pub struct RankedRule {
    pub live: Arc<Live>,
    /// Within a group, the highest is tried first.
    pub(super) rank: f64,
    /// For a rule of the project's file, a fingerprint of how it is written there.
    pub(super) file: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Layout {
    pub groups: Vec<Group>,
    pub off: bool,
    pub last_rule: u64,
    /// By group, for one that was switched off as a whole: its rules that were off already.
    #[serde(skip_serializing_if = "is_default")]
    pub off_before: BTreeMap<String, Vec<RuleId>>,
}

/// A [`RankedRule`] rule on disk.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored<R = Rule> {
    pub rule: R,
    pub rank: f64,
    pub since: Millis,
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<String>,
}

impl From<&RankedRule> for Stored {
    fn from(RankedRule { live, rank, file }: &RankedRule) -> Self {
        Self { rule: live.rule.clone(), rank: *rank, since: live.since, file: file.clone() }
    }
}

impl RankedRule {
    pub(super) fn borrowed(&self) -> Stored<&Rule> {
        Stored { rule: &self.live.rule, rank: self.rank, since: self.live.since, file: self.file.clone() }
    }

    pub(super) fn new(Stored { rule, rank, since, file }: Stored, hits: u64) -> Self {
        Self { live: Live::new(rule, since, hits), rank, file }
    }

    pub fn is_from_file(&self) -> bool {
        self.file.is_some()
    }
}

impl Draft {
    pub(super) fn new(rules: Vec<(Stored, u64)>, layout: Layout) -> Self {
        let mut draft = Self { layout, ..Self::default() };
        rules.into_iter().for_each(|(stored, hits)| draft.put(RankedRule::new(stored, hits)));
        Self { touched: BTreeSet::new(), ..draft }
    }

    pub(super) fn set_after(&self, earlier: &RuleSet) -> RuleSet {
        earlier.replaced(self.ordered().into_iter().map(|ranked| ranked.live.clone()).collect(), self.layout.off)
    }

    /// As they are tried. In each group, the project's file comes after what was added here.
    pub fn ordered(&self) -> Vec<&RankedRule> {
        let places: HashMap<&str, usize> = self.groups().iter().map(|group| &*group.name).zip(0..).collect();
        let section = |ranked: &RankedRule| {
            let group = ranked.live.rule.group.as_deref().and_then(|name| places.get(name));
            (group.copied().unwrap_or(usize::MAX), ranked.is_from_file())
        };
        let mut rules: Vec<_> = self.rules.values().rev().map(|ranked| (section(ranked), ranked)).collect();
        rules.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.rank.total_cmp(&a.1.rank)));
        rules.into_iter().map(|(_, ranked)| ranked).collect()
    }

    pub fn get(&self, id: RuleId) -> Result<&RankedRule> {
        let unknown =
            || Error::new(Code::NotFound, format!("there is no rule {id}")).next("list them", "rules", json!({}));
        self.rules.get(&id).ok_or_else(unknown)
    }

    /// Refuses a rule that only its file may change.
    fn own(&self, id: RuleId) -> Result<RankedRule> {
        match self.get(id)? {
            ranked if ranked.is_from_file() => Err(Error::new(Code::Conflict, format!("{id} comes from {RULES_FILE}"))
                .next("edit that file, or switch the rule off", "rule_toggle", json!({ "id": id, "enabled": false }))),
            ranked => Ok(ranked.clone()),
        }
    }

    /// At the top of its group, or with `last` at the bottom. Its files have been through [`super::Author::admit`].
    pub fn add(&mut self, rule: Rule, last: bool) -> Result<RuleId> {
        self.insert(rule, if last { self.ranks.1 - 1.0 } else { self.ranks.0 + 1.0 }, None)
    }

    pub(super) fn insert(&mut self, mut rule: Rule, rank: f64, file: Option<String>) -> Result<RuleId> {
        if self.rules.len() >= RULE_LIMIT {
            return Err(Error::new(Code::TooLarge, format!("a namespace holds at most {RULE_LIMIT} rules")));
        }
        self.join_group(&mut rule)?;
        self.layout.last_rule += 1;
        rule.id = RuleId(self.layout.last_rule);
        self.put(RankedRule::new(Stored { rule, rank, since: crate::now(), file }, 0));
        Ok(RuleId(self.layout.last_rule))
    }

    /// In place of the rule with its id.
    pub fn replace(&mut self, rule: Rule) -> Result<()> {
        self.own(rule.id)?;
        self.revise(rule.id, |stored| *stored = rule)
    }

    pub fn toggle(&mut self, id: RuleId, enabled: bool) -> Result<()> {
        self.revise(id, |rule| rule.enabled = enabled)
    }

    /// Switches the `members` of a group, and gives those that are then as asked. Off and on again leaves each as it was.
    pub fn toggle_group(&mut self, name: &str, members: Vec<RuleId>, enabled: bool) -> Result<Vec<RuleId>> {
        let is_off = |id: &RuleId| self.rules.get(id).is_some_and(|ranked| !ranked.live.rule.enabled);
        let off: Vec<_> = members.iter().copied().filter(is_off).collect();
        let (name, are_all_off) = (name.trim().to_lowercase(), off.len() == members.len());
        let mut switched = members;
        if enabled {
            let spared = self.layout.off_before.remove(&name).filter(|_| are_all_off).unwrap_or_default();
            if switched.iter().any(|id| !spared.contains(id)) {
                switched.retain(|id| !spared.contains(id));
            }
        } else if !are_all_off {
            self.layout.off_before.insert(name, off);
            self.layout.off_before.retain(|_, off| !off.is_empty());
        }
        switched.iter().try_for_each(|id| self.toggle(*id, enabled)).map(|()| switched)
    }

    /// Its hits start again if it now does something else, and it goes to the top of a group that it joins.
    pub(super) fn revise(&mut self, id: RuleId, edit: impl FnOnce(&mut Rule)) -> Result<()> {
        let RankedRule { live, rank, file } = self.get(id)?.clone();
        let (old, mut rule) = (&live.rule, live.rule.clone());
        edit(&mut rule);
        self.join_group(&mut rule)?;
        if rule != *old {
            let is_same = (&rule.when, &rule.then, rule.times) == (&old.when, &old.then, old.times);
            let rank = if rule.group == old.group || file.is_some() { rank } else { self.ranks.0 + 1.0 };
            self.put(RankedRule::new(
                Stored { rule, rank, since: crate::now(), file },
                if is_same { live.hits() } else { 0 },
            ));
        }
        Ok(())
    }

    pub fn remove(&mut self, id: RuleId) -> Result<()> {
        self.own(id).map(|_| self.discard(id))
    }

    pub(super) fn discard(&mut self, id: RuleId) {
        self.touched.extend(self.rules.remove(&id).map(|_| id));
    }

    pub(super) fn put(&mut self, ranked: RankedRule) {
        self.ranks = (self.ranks.0.max(ranked.rank), self.ranks.1.min(ranked.rank));
        self.touched.insert(ranked.live.rule.id);
        self.rules.insert(ranked.live.rule.id, ranked);
    }

    /// To the top or, with `last`, the bottom of a group.
    pub fn move_to(&mut self, id: RuleId, group: Option<String>, last: bool) -> Result<()> {
        self.own(id)?;
        self.revise(id, |rule| rule.group = group)?;
        let rank = if last { self.ranks.1 - 1.0 } else { self.ranks.0 + 1.0 };
        self.own(id).map(|ranked| self.put(RankedRule { rank, ..ranked }))
    }

    /// Right ahead of `other`, in its group.
    pub fn move_before(&mut self, id: RuleId, other: RuleId) -> Result<()> {
        let RankedRule { live, rank: below, file } = self.get(other)?.clone();
        if id == other {
            return Err(Error::invalid("a rule cannot go before itself"));
        }
        self.move_to(id, live.rule.group.clone(), true)?;
        let above = self.rules.values().map(|ranked| ranked.rank).filter(|rank| *rank > below).min_by(f64::total_cmp);
        // Ranks stay whole numbers when halving has run out of room.
        let rank = above.map(|above| below.midpoint(above)).filter(|rank| *rank - below > 1e-6).unwrap_or_else(|| {
            let higher: Vec<_> =
                self.rules.values().filter(|ranked| ranked.rank > below && !ranked.is_from_file()).cloned().collect();
            higher.into_iter().for_each(|ranked| self.put(RankedRule { rank: ranked.rank + 2.0, ..ranked }));
            below + 1.0
        });
        self.own(id)
            .map(|ranked| self.put(RankedRule { rank: if file.is_some() { ranked.rank } else { rank }, ..ranked }))
    }

    pub fn is_off(&self) -> bool {
        self.layout.off
    }

    pub fn set_off(&mut self, off: bool) {
        self.layout.off = off;
    }

    pub fn groups(&self) -> &[Group] {
        &self.layout.groups
    }

    /// Its place in the order. A name has any letter case.
    pub fn find_group(&self, name: &str) -> Result<usize> {
        self.groups().iter().position(|group| group.name.to_lowercase() == name.trim().to_lowercase()).ok_or_else(
            || {
                Error::new(Code::NotFound, format!("no group is named {}", quote(name, 100))).next(
                    "list them",
                    "groups",
                    json!({}),
                )
            },
        )
    }

    /// Last in the order. If it is there already, it only takes the colour that it lacks.
    pub fn add_group(&mut self, group: Group) -> Result<usize> {
        group.check()?;
        if let Ok(place) = self.find_group(&group.name) {
            self.layout.groups[place].color = self.layout.groups[place].color.take().or(group.color);
            return Ok(place);
        }
        if self.groups().len() >= GROUP_LIMIT {
            return Err(Error::new(Code::TooLarge, format!("a namespace holds at most {GROUP_LIMIT} groups")));
        }
        self.layout.groups.push(Group { name: group.name.trim().to_owned(), ..group });
        Ok(self.groups().len() - 1)
    }

    /// Puts `group` at `to` in place of the one at `from`, whose rules it takes over. With `None` they are ungrouped.
    pub fn replace_group(&mut self, from: usize, group: Option<Group>, to: usize) -> Result<()> {
        let (old, new) =
            (self.layout.groups.remove(from).name, group.as_ref().map(|group| group.name.trim().to_owned()));
        if let Some(group) = group {
            if self.find_group(&group.name).is_ok() {
                return Err(Error::new(Code::Exists, format!("a group is named {} already", quote(&group.name, 100))));
            }
            let last = self.add_group(group)?;
            self.layout.groups[to.min(last)..].rotate_right(1);
        }
        let is_member =
            |ranked: &&RankedRule| ranked.live.rule.group.as_ref() == Some(&old) && new.as_ref() != Some(&old);
        let members: Vec<_> =
            self.ordered().into_iter().rev().filter(is_member).map(|ranked| ranked.live.rule.id).collect();
        members
            .into_iter()
            .try_for_each(|id| self.own(id).and_then(|_| self.revise(id, |rule| rule.group = new.clone())))
    }

    pub(super) fn join_group(&mut self, rule: &mut Rule) -> Result<()> {
        if let Some(name) = &mut rule.group {
            let place = self.add_group(Group { name: name.clone(), color: None })?;
            name.clone_from(&self.groups()[place].name);
        }
        Ok(())
    }
}
