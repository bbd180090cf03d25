//! What each change to the rules was and who made it, and going back on one.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use tapline_model::text::{count, quote};
use tapline_model::{Code, Error, Millis, Result, RuleId, is_default};
use tapline_rules::{Group, Rule};

use super::draft::Stored;
use super::{Author, Draft, RULES_FILE, RankedRule, Rulebook, Rules};

const IDS_NAMED: usize = 5;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct RuleChange {
    pub id: u64,
    pub at: Millis,
    pub by: String,
    pub what: String,
    /// The change that this one went back on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undoes: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub undone: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    at: Millis,
    by: String,
    /// Empty if nothing changed.
    pub what: String,
}

/// What was there before, with a fingerprint of what came after: a change is undone only where it still stands.
#[derive(Serialize, Deserialize)]
pub(super) struct Undo {
    rules: Vec<(RuleId, Option<Box<Stored>>, String)>,
    groups: Option<(Vec<Group>, String)>,
    off: Option<bool>,
    /// Of the rules whose count the change ended.
    #[serde(default, skip_serializing_if = "is_default")]
    hits: BTreeMap<RuleId, u64>,
}

pub(super) fn print(value: &impl Serialize) -> String {
    Sha256::digest(serde_json::to_vec(value).unwrap_or_default())
        .iter()
        .take(12)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn print_of(ranked: Option<&RankedRule>) -> String {
    print(&ranked.map(|ranked| &ranked.live.rule))
}

impl Entry {
    pub(super) fn between(before: &Draft, after: &Draft, author: &Author) -> Self {
        let verb = |id: &RuleId| {
            Some(match [before, after].map(|draft| draft.rules.get(id).map(|ranked| &ranked.live.rule)) {
                [None, None] => return None,
                [None, _] => "added",
                [_, None] => "deleted",
                [Some(old), Some(new)] if *old == (Rule { group: old.group.clone(), ..new.clone() }) => "moved",
                [Some(old), Some(new)] if *old != (Rule { enabled: old.enabled, ..new.clone() }) => "changed",
                [_, Some(new)] => ["switched off", "switched on"][usize::from(new.enabled)],
            })
        };
        let verbs: Vec<_> = after.touched.iter().filter_map(|id| Some((verb(id)?, id))).collect();
        let mut what = Vec::new();
        for verb in ["added", "changed", "moved", "switched on", "switched off", "deleted"] {
            match &verbs.iter().filter(|(own, _)| *own == verb).map(|(_, id)| id).collect::<Vec<_>>()[..] {
                [] => {}
                ids if ids.len() > IDS_NAMED => what.push(format!("{verb} {}", count(ids.len(), "rule"))),
                ids => {
                    what.push(format!("{verb} {}", ids.iter().map(|id| id.to_string()).collect::<Vec<_>>().join(", ")))
                }
            }
        }
        match after.groups().strip_prefix(before.groups()) {
            Some([]) => {}
            Some([one]) => what.push(format!("added the group {}", quote(&one.name, 100))),
            Some(many) => what.push(format!("added {}", count(many.len(), "group"))),
            None => what.push("changed the groups".into()),
        }
        what.extend(
            (before.is_off() != after.is_off())
                .then(|| format!("switched all {}", if after.is_off() { "off" } else { "on" })),
        );
        Self { at: crate::now(), by: author.name.clone(), what: what.join("; ") }
    }
}

impl Undo {
    pub(super) fn between(before: &Draft, after: &Draft) -> Self {
        let rule =
            |id: &RuleId| (*id, before.rules.get(id).map(|it| Box::new(it.into())), print_of(after.rules.get(id)));
        let hits = |draft: &Draft, id| draft.rules.get(id).map_or(0, |ranked| ranked.live.hits());
        let ended = after.touched.iter().filter(|id| hits(after, id) < hits(before, id));
        Self {
            hits: ended.map(|id| (*id, hits(before, id))).collect(),
            rules: after.touched.iter().map(rule).collect(),
            groups: (before.groups() != after.groups()).then(|| (before.groups().to_vec(), print(&after.groups()))),
            off: (before.is_off() != after.is_off()).then(|| before.is_off()),
        }
    }

    fn apply(self, draft: &mut Draft) -> Result<()> {
        let conflict = |what: String| {
            Error::new(Code::Conflict, format!("{what} changed again since")).next(
                "undo the later change first",
                "rule_history",
                json!({}),
            )
        };
        match self.groups {
            Some((groups, after)) if print(&draft.groups()) == after => draft.layout.groups = groups,
            Some(_) if self.rules.is_empty() => return Err(conflict("the groups have".into())),
            _ => {}
        }
        for (id, before, after) in self.rules {
            let now = draft.rules.get(&id);
            if print_of(now) != after {
                return Err(conflict(format!("{id} has")));
            }
            let hits = now.filter(|now| before.as_ref().is_some_and(|before| before.rule.then == now.live.rule.then));
            match (before, self.hits.get(&id).copied().or(hits.map(|now| now.live.hits())).unwrap_or(0)) {
                (Some(stored), hits) => draft.put(RankedRule::new(Stored { since: crate::now(), ..*stored }, hits)),
                (None, _) => draft.discard(id),
            }
        }
        draft.layout.off = self.off.unwrap_or(draft.layout.off);
        // A group that has gained a rule since stays.
        let needed: HashSet<String> =
            draft.rules.values().filter_map(|ranked| ranked.live.rule.group.clone()).collect();
        needed.into_iter().try_for_each(|name| draft.add_group(Group { name, color: None }).map(drop))
    }
}

impl Rulebook {
    fn history(&self) -> Result<Vec<RuleChange>> {
        let mut undone = HashSet::new();
        let changes = self.state.changes::<Entry>(&self.namespace)?.into_iter().map(|logged| {
            let (Entry { at, by, what }, is_undone) = (logged.change, undone.contains(&logged.id));
            undone.extend(logged.undoes.filter(|_| !is_undone));
            RuleChange { id: logged.id, at, by, what, undoes: logged.undoes, undone: is_undone }
        });
        Ok(changes.collect())
    }

    fn undo(&self, author: &Author, id: Option<u64>) -> Result<RuleChange> {
        let is_meant = |change: &RuleChange| match id {
            Some(id) => change.id == id,
            None => !change.undone && change.undoes.is_none() && change.by != RULES_FILE,
        };
        let missing =
            id.map_or("there is no change to undo".to_owned(), |id| format!("change {id} is not in the history"));
        let change = self.history()?.into_iter().find(is_meant);
        let change =
            change.ok_or_else(|| Error::new(Code::NotFound, missing).next("see it", "rule_history", json!({})))?;
        if change.undone || change.by == RULES_FILE {
            let why = if change.undone { "is undone already".into() } else { format!("came from {RULES_FILE}") };
            return Err(Error::new(Code::Conflict, format!("change {} {why}", change.id)));
        }
        let undo: Undo = self.state.undo(&self.namespace, change.id)?;
        self.commit(author, |draft| {
            draft.undoes = Some(change.id);
            undo.apply(draft)
        })?;
        Ok(change)
    }
}

impl Rules {
    /// The latest first.
    pub async fn history(&self) -> Result<Vec<RuleChange>> {
        self.recorder.rules.alone(Rulebook::history).await
    }

    /// Goes back on a change, by default the latest that stands, and gives it.
    pub async fn undo(&self, author: Author, id: Option<u64>) -> Result<RuleChange> {
        let change = self.recorder.rules.alone(move |book| book.undo(&author, id)).await?;
        self.tabs.intercept_again().await;
        Ok(change)
    }
}
