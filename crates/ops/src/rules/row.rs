//! A rule in a reply, and choosing rules by group, tag or text.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_engine::{Draft, Namespace, RULES_FILE, RankedRule};
use tapline_model::text::{count, inline, quote};
use tapline_model::{Result, RuleId, is_default};
use tapline_rules::Rule;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RuleRow {
    pub id: RuleId,
    /// What it matches and does, in one line.
    pub summary: String,
    pub hits: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub used_up: bool,
    /// It comes from the project's `tapline/rules.yaml`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from_file: bool,
    /// It changes whenever the rule does.
    pub revision: String,
    /// As `rule_schema` describes it.
    // Not the type itself, since a mask may stand where the type wants a number, a date or a regex.
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub rule: Value,
}

/// All that is given must hold.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    pub ids: Vec<RuleId>,
    pub group: Option<String>,
    pub tag: Option<String>,
    pub text: Option<String>,
}

impl RuleRow {
    pub(crate) fn of(ranked: &RankedRule, namespace: &Namespace) -> Self {
        let live = &ranked.live;
        Self {
            id: live.rule.id,
            summary: live.rule.summary(namespace.redactor()),
            hits: live.hits(),
            used_up: live.is_used_up(),
            from_file: ranked.is_from_file(),
            revision: revision_of(&live.rule, namespace),
            rule: json!(live.rule),
        }
    }

    pub(crate) fn of_flow(rule: &Rule, namespace: &Namespace) -> Self {
        let summary = rule.summary(namespace.redactor());
        let revision = revision_of(rule, namespace);
        Self { id: RuleId::OF_FLOW, summary, hits: 0, used_up: false, from_file: false, revision, rule: json!(rule) }
    }

    pub(crate) fn stored(id: RuleId, namespace: &Namespace) -> Result<Self> {
        Ok(Self::of(namespace.rules.book().get(id)?, namespace))
    }

    pub(crate) fn group(&self) -> Option<&str> {
        self.rule["group"].as_str()
    }

    /// With its tags, hits and state.
    pub(crate) fn listed(&self) -> String {
        let tags = self.rule["tags"].as_array().map_or(std::slice::from_ref(&self.rule["tags"]), Vec::as_slice);
        let tags: String = tags.iter().filter_map(Value::as_str).map(|tag| format!(" #{}", inline(tag, 40))).collect();
        let states = [(self.used_up, "used up"), (self.rule["enabled"] == false, "off"), (self.from_file, RULES_FILE)];
        let states: String = states.iter().filter(|(holds, _)| *holds).map(|(_, state)| format!(", {state}")).collect();
        format!("{self}{tags} ({}{states})", count(self.hits as usize, "hit"))
    }
}

impl fmt::Display for RuleRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.rule["name"].as_str().map(|name| quote(name, 80) + " ").unwrap_or_default();
        write!(f, "{} {name}{}", self.id, self.summary)
    }
}

impl Selection {
    pub(crate) fn is_all(&self) -> bool {
        self.ids.is_empty() && self.group.is_none() && self.tag.is_none() && self.text.is_none()
    }

    /// In the order they are tried. An unknown id or group is an error, and the group `""` is the ungrouped rules.
    pub(crate) fn of<'a>(&self, book: &'a Draft) -> Result<Vec<&'a RankedRule>> {
        self.ids.iter().try_for_each(|id| book.get(*id).map(drop))?;
        let group = match self.group.as_deref().map(str::trim) {
            Some("") => Some(None),
            Some(name) => Some(Some(&book.groups()[book.find_group(name)?].name)),
            None => None,
        };
        let [tag, text] = [&self.tag, &self.text].map(|word| word.as_ref().map(|word| word.trim().to_lowercase()));
        let holds = |rule: &Rule| {
            let mentions = |text: &String| {
                let own =
                    [rule.id.to_string(), rule.name.clone(), rule.when.reach()].into_iter().chain(rule.group.clone());
                own.chain(rule.tags.iter().cloned()).any(|word| word.to_lowercase().contains(text))
            };
            (self.ids.is_empty() || self.ids.contains(&rule.id))
                && group.is_none_or(|group| rule.group.as_ref() == group)
                && tag.as_ref().is_none_or(|tag| rule.tags.iter().any(|own| own.to_lowercase() == *tag))
                && text.as_ref().is_none_or(mentions)
        };
        Ok(book.ordered().into_iter().filter(|ranked| holds(&ranked.live.rule)).collect())
    }

    pub(crate) fn ids(&self, book: &Draft) -> Result<Vec<RuleId>> {
        Ok(self.of(book)?.iter().map(|ranked| ranked.live.rule.id).collect())
    }
}

/// Made with the namespace's key, so that it gives away no secret in the rule.
pub(crate) fn revision_of(rule: &Rule, namespace: &Namespace) -> String {
    namespace.redactor().mask(&json!(rule).to_string()).replace("[masked:", "").replace(']', "")
}

/// `m1, m2`, or how many if they are many.
pub(crate) fn name_all(ids: &[RuleId]) -> String {
    match ids.len() {
        1..=5 => ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        many => count(many, "rule"),
    }
}
