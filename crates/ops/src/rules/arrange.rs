//! Switching, moving, resetting and deleting rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Author, Draft};
use tapline_model::text::{inline, quote};
use tapline_model::{Code, Error, Result, RuleId};
use tapline_rules::Scenario;

use super::row::{Selection, name_all};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// Switch rules on or off, or all of them with one switch.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleToggle {
    /// One rule or several, such as `m2`.
    #[serde(default)]
    id: Vec<RuleId>,
    /// The rules of this group. Switching it off and on again leaves each as it was.
    group: Option<String>,
    /// The rules with this tag.
    tag: Option<String>,
    /// The switch for all rules, which leaves each rule's own as it is.
    #[serde(default)]
    all: bool,
    /// On or off. When absent, off if any of them is on.
    enabled: Option<bool>,
}

/// Move a rule within its group or to another.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleMove {
    /// The rule, such as `m2`.
    id: RuleId,
    /// Right ahead of this rule, in its group.
    before: Option<RuleId>,
    /// To the top of this group, which is made if need be; `""` for no group.
    group: Option<String>,
    /// To the bottom, and not the top.
    #[serde(default)]
    last: bool,
}

/// Start hits, sequences, use counts, scenarios and collections afresh, or set one scenario's state.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleReset {
    /// Only these rules.
    #[serde(default)]
    id: Vec<RuleId>,
    /// Only this scenario.
    scenario: Option<String>,
    /// The state to put it in (`Started`).
    state: Option<String>,
}

/// Delete rules.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleDelete {
    /// One rule or several, such as `m2`.
    #[serde(default)]
    id: Vec<RuleId>,
    /// The rules of this group.
    group: Option<String>,
    /// The rules with this tag.
    tag: Option<String>,
    /// Every rule of the namespace, but those of the project's file.
    #[serde(default)]
    all: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Toggled {
    /// Empty when it was the switch for all.
    rules: Vec<RuleId>,
    enabled: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Moved {
    id: RuleId,
    group: Option<String>,
    /// From 1, among all rules.
    position: usize,
    total: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reset {
    rules: Vec<RuleId>,
    /// The one scenario that was set, with its state.
    scenario: Option<(String, String)>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DeletedRules {
    deleted: Vec<RuleId>,
    remaining: usize,
}

fn selection(ids: &[RuleId], group: &Option<String>, tag: &Option<String>, all: bool) -> Result<Selection> {
    let selection = Selection { ids: ids.to_vec(), group: group.clone(), tag: tag.clone(), text: None };
    if selection.is_all() == all { Ok(selection) } else { Err(Error::invalid("give id, group or tag, or else all")) }
}

impl Operation for RuleToggle {
    const SPEC: Spec = Spec::acts("rule_toggle", Group::Rules).example(r#"{"id":"m2","enabled":false}"#);
    type Output = Toggled;

    async fn run(self, cx: &Context) -> Result<Toggled> {
        let selection = selection(&self.id, &self.group, &self.tag, self.all)?;
        let toggle = move |book: &mut Draft| {
            if self.all {
                book.set_off(!self.enabled.unwrap_or(book.is_off()));
                return Ok(Toggled { rules: Vec::new(), enabled: !book.is_off() });
            }
            let any_on = selection.of(book)?.iter().any(|ranked| ranked.live.rule.enabled);
            let (rules, enabled) = (selection.ids(book)?, self.enabled.unwrap_or(!any_on));
            if rules.is_empty() {
                return Err(Error::new(Code::NotFound, "no rule matches").next("list them", "rules", json!({})));
            }
            match self.group.filter(|_| self.id.is_empty() && self.tag.is_none()) {
                Some(group) => Ok(Toggled { rules: book.toggle_group(&group, rules, enabled)?, enabled }),
                None => rules.iter().try_for_each(|id| book.toggle(*id, enabled)).map(|()| Toggled { rules, enabled }),
            }
        };
        cx.namespace()?.rules.change(Author::of(&cx.client), toggle).await
    }
}

impl Output for Toggled {
    fn render(&self, out: &mut Text) {
        let which = if self.rules.is_empty() { "all rules".into() } else { name_all(&self.rules) };
        say!(out, "switched {} {which}", if self.enabled { "on" } else { "off" });
    }
}

impl Operation for RuleMove {
    const SPEC: Spec = Spec::acts("rule_move", Group::Rules).example(r#"{"id":"m2","before":"m5"}"#);
    type Output = Moved;

    fn check(&self, _: &Context) -> Result<()> {
        let clashes = self.before.is_some() && (self.group.is_some() || self.last);
        if clashes {
            Err(Error::invalid("before names a place by itself, so it takes no group or last"))
        } else {
            Ok(())
        }
    }

    async fn run(self, cx: &Context) -> Result<Moved> {
        let Self { id, before, group, last } = self;
        let place = move |book: &mut Draft| {
            let group = group.or(book.get(id)?.live.rule.group.clone()).filter(|name| !name.trim().is_empty());
            match before {
                Some(other) => book.move_before(id, other)?,
                None => book.move_to(id, group, last)?,
            }
            let (ordered, group) = (book.ordered(), book.get(id)?.live.rule.group.clone());
            let ahead = ordered.iter().take_while(|ranked| ranked.live.rule.id != id).count();
            Ok(Moved { id, group, position: ahead + 1, total: ordered.len() })
        };
        cx.namespace()?.rules.change(Author::of(&cx.client), place).await
    }
}

impl Output for Moved {
    fn render(&self, out: &mut Text) {
        let group = self.group.as_ref().map(|name| format!(", in group {}", quote(name, 100))).unwrap_or_default();
        say!(out, "{} is now {} of {}{group}", self.id, self.position, self.total);
    }
}

impl Operation for RuleReset {
    const SPEC: Spec = Spec::acts("rule_reset", Group::Rules).example(r#"{"scenario":"checkout","state":"Paid"}"#);
    type Output = Reset;

    fn check(&self, _: &Context) -> Result<()> {
        if self.state.is_some() && self.scenario.is_none() {
            Err(Error::invalid("state needs scenario"))
        } else {
            Ok(())
        }
    }

    async fn run(self, cx: &Context) -> Result<Reset> {
        let (namespace, author) = (cx.namespace()?, Author::of(&cx.client));
        let (book, set) = (namespace.rules.book(), namespace.rules.set());
        let is_whole = self.id.is_empty() && self.scenario.is_none();
        let mut rules = Selection { ids: self.id.clone(), ..Selection::default() }.of(&book)?;
        rules.retain(|_| is_whole || !self.id.is_empty());
        let scenario = self.scenario.map(|name| (name, self.state.unwrap_or(Scenario::START.into())));
        let members: Vec<_> = (set.rules().iter().map(|live| &live.rule))
            .filter(|rule| {
                rule.scenario.as_ref().zip(scenario.as_ref()).is_some_and(|(own, (name, _))| own.name == *name)
            })
            .collect();
        rules
            .iter()
            .map(|ranked| &ranked.live.rule)
            .chain(members.iter().copied())
            .try_for_each(|rule| author.check_place(rule))?;
        if let Some((name, state)) = &scenario {
            let states =
                members.iter().flat_map(|rule| &rule.scenario).flat_map(|own| [&own.state, &own.next]).flatten();
            if members.is_empty() || (state != Scenario::START && states.into_iter().all(|known| known != state)) {
                let message =
                    format!("no rule has the scenario {} with the state {}", quote(name, 60), quote(state, 60));
                return Err(Error::new(Code::NotFound, message).next("list them", "rules", json!({})));
            }
            set.set_state(name, state);
        }
        for ranked in &rules {
            ranked.live.clear_hits();
            set.forget_items(&ranked.live.rule);
        }
        if is_whole {
            set.restart();
        }
        namespace.rules.progressed().await;
        Ok(Reset { rules: rules.iter().map(|ranked| ranked.live.rule.id).collect(), scenario })
    }
}

impl Output for Reset {
    fn render(&self, out: &mut Text) {
        if !self.rules.is_empty() || self.scenario.is_none() {
            say!(out, "reset {}", name_all(&self.rules));
        }
        self.scenario
            .iter()
            .for_each(|(name, state)| say!(out, "scenario {} is in {}", quote(name, 60), inline(state, 60)));
    }
}

impl Operation for RuleDelete {
    const SPEC: Spec = Spec::destroys("rule_delete", Group::Rules).example(r#"{"id":"m2"}"#);
    type Output = DeletedRules;

    fn check(&self, _: &Context) -> Result<()> {
        selection(&self.id, &self.group, &self.tag, self.all).map(drop)
    }

    async fn run(self, cx: &Context) -> Result<DeletedRules> {
        let selection = selection(&self.id, &self.group, &self.tag, self.all)?;
        let delete = move |book: &mut Draft| {
            let mut chosen = selection.of(book).map_err(|error| error.within("nothing was deleted"))?;
            chosen.retain(|ranked| !ranked.is_from_file() || !self.id.is_empty());
            let deleted: Vec<_> = chosen.iter().map(|ranked| ranked.live.rule.id).collect();
            deleted.iter().try_for_each(|id| book.remove(*id))?;
            Ok(DeletedRules { deleted, remaining: book.ordered().len() })
        };
        cx.namespace()?.rules.change(Author::of(&cx.client), delete).await
    }
}

impl Output for DeletedRules {
    fn render(&self, out: &mut Text) {
        say!(out, "deleted {}; {} left", name_all(&self.deleted), self.remaining);
    }
}
