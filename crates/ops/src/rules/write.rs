//! Adding and changing a rule, and saying what it will do to the requests that have been seen.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_engine::{Author, Draft, Namespace, Query};
use tapline_formats::Note;
use tapline_model::text::inline;
use tapline_model::{Code, Error, Event, Kind, Redactor, RequestId, Result, RuleId, Secrets, has_mask, is_default};
use tapline_net::Machine;
use tapline_proof::step::Meaning;
use tapline_rules::{Live, NearMiss, Request, Rule, RuleSet};

use super::remarks::remarks;
use super::row::{RuleRow, revision_of};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// How many captured requests a rule is tried on.
const TRIED_ON: usize = 200;
const BODIES: [&str; 4] = ["body", "json", "base64", "body_file"];
/// The objects that a patch goes into. Any other value, such as a body or a condition, is replaced whole.
const PATCHED: [&str; 14] = [
    "when",
    "then",
    "scenario",
    "respond",
    "forward",
    "stream",
    "socket",
    "collection",
    "headers",
    "request_headers",
    "query",
    "cookies",
    "form",
    "captures",
];

/// Add a rule of any kind: more matchers, sequences, files, edits, streams, WebSockets, scenarios.
///
/// It goes to the top of its group. `help rule_format` gives the format.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleAdd {
    /// The rule, with `when` and `then`.
    rule: Map<String, Value>,
    /// For a rule from `rule_draft`: its request, whose secrets the masks stand for. Only the user can give it.
    draft_of: Option<RequestId>,
}

/// Change a rule. A mask that is sent back keeps the secret that it stands for.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleUpdate {
    /// The rule, such as `m2`.
    id: RuleId,
    /// The fields to change; `null` removes one. A body or a condition is replaced whole.
    patch: Option<Map<String, Value>>,
    /// Or all of the rule anew.
    rule: Option<Map<String, Value>>,
    /// Refuse if the rule has changed since it had this revision, which its JSON gives.
    if_revision: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WrittenRule")]
pub(crate) struct Written {
    #[serde(flatten)]
    row: RuleRow,
    /// The latest captured request that it would have matched.
    #[serde(default, skip_serializing_if = "is_default")]
    fits: Option<RequestId>,
    /// The rule that would get that request first.
    #[serde(default, skip_serializing_if = "is_default")]
    behind: Option<RuleId>,
    /// Failing that, the latest that it nearly would have.
    #[serde(default, skip_serializing_if = "is_default")]
    nearly_fits: Option<(RequestId, NearMiss)>,
    /// What stands in its way, or differs by source.
    #[serde(default, skip_serializing_if = "is_default")]
    remarks: Vec<String>,
}

/// What the masks in the namespace's rules stand for.
pub(crate) fn secrets(book: &Draft, redactor: &Redactor) -> Secrets {
    let mut secrets = Secrets::default();
    book.ordered().iter().for_each(|ranked| secrets.learn(redactor, &json!(ranked.live.rule)));
    secrets
}

/// A condition on a mask would never hold.
pub(crate) fn refuse_masks(rule: &Rule) -> Result<()> {
    let hint = "give the value itself, or * for any";
    let error = || Error::invalid("/when: holds a mask that stands for nothing in a stored rule").hint(hint);
    if has_mask(&json!(rule.when).to_string()) { Err(error()) } else { Ok(()) }
}

fn unmasked(mut value: Value, book: &Draft, redactor: &Redactor, earlier: Option<&Rule>) -> Result<Rule> {
    if has_mask(&value.to_string()) {
        let mut secrets = secrets(book, redactor);
        earlier.iter().for_each(|rule| secrets.learn(redactor, &json!(rule)));
        secrets.restore(&mut value);
    }
    let rule = Rule::read(&value).map_err(|error| match error.hint {
        Some(_) => error,
        None => error.next("see the format", "help", json!({ "topic": "rule_format" })),
    })?;
    refuse_masks(&rule).map(|()| rule)
}

pub(crate) async fn add(cx: &Context, value: Value) -> Result<Written> {
    let (namespace, author) = (cx.namespace()?, Author::of(&cx.client));
    let rule = author.admit(unmasked(value, &namespace.rules.book(), namespace.redactor(), None)?, None, None)?;
    if namespace.rules.add_for_trial(&cx.client, vec![rule.clone()]).await.is_some() {
        return Ok(Written {
            row: RuleRow::of_flow(&rule, namespace),
            fits: Default::default(),
            behind: Default::default(),
            nearly_fits: Default::default(),
            remarks: Default::default(),
        });
    }
    Written::of(namespace.rules.change(author, |book| book.add(rule, false)).await?, namespace).await
}

fn patch(target: &mut Map<String, Value>, changes: Map<String, Value>, within: &str) {
    let gives_body = within == "respond" && BODIES.iter().any(|key| changes.contains_key(*key));
    target
        .retain(|key, _| changes.contains_key(key) || !(within == "then" || (gives_body && BODIES.contains(&&**key))));
    for (key, change) in changes {
        match (target.get_mut(&key), change) {
            (_, Value::Null) if within != "then" => drop(target.shift_remove(&key)),
            (Some(Value::Object(inner)), Value::Object(change)) if PATCHED.contains(&&*key) => {
                patch(inner, change, &key)
            }
            (_, change) => drop(target.insert(key, change)),
        }
    }
}

impl Operation for RuleAdd {
    const SPEC: Spec = Spec::acts("rule_add", Group::Rules).in_flows().example(
        r#"{"rule":{"when":{"url":"/api/job"},"then":{"sequence":[{"fail":"reset"},{"respond":{"json":{"done":true}}}]}}}"#,
    );
    type Output = Written;

    fn meaning(&self) -> Meaning {
        Rule::read(&self.rule.clone().into()).map_or(Meaning::Other, |rule| Meaning::Mock(rule.into()))
    }

    async fn run(self, cx: &Context) -> Result<Written> {
        let mut rule = self.rule.into();
        if let Some(request) = self.draft_of {
            let mut secrets = Secrets::default();
            secrets.learn(cx.namespace()?.redactor(), &super::draft::of(cx, request).await?.rule);
            secrets.restore(&mut rule);
        }
        add(cx, rule).await
    }
}

impl Operation for RuleUpdate {
    const SPEC: Spec = Spec::acts("rule_update", Group::Rules)
        .positional(2)
        .example(r#"{"id":"m2","patch":{"then":{"respond":{"status":404}}}}"#);
    type Output = Written;

    fn check(&self, _: &Context) -> Result<()> {
        if self.patch.is_some() != self.rule.is_some() {
            Ok(())
        } else {
            Err(Error::invalid("give either patch or rule"))
        }
    }

    async fn run(self, cx: &Context) -> Result<Written> {
        let (namespace, author, id) = (cx.namespace()?, Author::of(&cx.client), self.id);
        let (own, writer) = (namespace.clone(), author.clone());
        let update = move |book: &mut Draft| {
            let earlier = &book.get(id)?.live.clone().rule;
            if self.if_revision.is_some_and(|known| known != revision_of(earlier, &own)) {
                let error = Error::new(Code::Conflict, format!("{id} has been changed meanwhile"));
                return Err(error.next("read it again", "rule_get", json!({ "id": id })));
            }
            let mut value = self.rule.unwrap_or_else(|| json!(earlier).as_object().cloned().unwrap_or_default());
            patch(&mut value, self.patch.unwrap_or_default(), "");
            let rule = unmasked(value.into(), book, own.redactor(), Some(earlier))?;
            book.replace(writer.admit(Rule { id, ..rule }, None, Some(earlier))?)
        };
        namespace.rules.change(author, update).await?;
        Written::of(id, namespace).await
    }
}

impl Written {
    /// Also says how the rule differs from the traffic that it was made of.
    pub(crate) fn noting(mut self, notes: Vec<Note>) -> Self {
        self.remarks.extend(notes.into_iter().map(|note| format!("! it {}", inline(&note.why, 300))));
        self
    }

    async fn of(id: RuleId, namespace: &Namespace) -> Result<Self> {
        let (book, set) = (namespace.rules.book(), namespace.rules.set());
        let rule = &book.get(id)?.live.rule;
        let query = Query { kind: Some(Kind::Request), limit: Some(TRIED_ON), latest: true, ..Query::default() };
        let recent = namespace.timeline.read_unmasked(Query { bodies: rule.when.reads_body(), ..query }).await?.events;
        let tried = || recent.iter().rev().filter_map(Event::exchange).map(|seen| (seen.id, Request::of(seen)));

        let bare = Rule { times: None, scenario: None, enabled: true, ..rule.clone() };
        let alone = RuleSet::default().replaced(vec![Live::new(bare, 0, 0)], false);
        let fits = tried().find(|(_, request)| !alone.explain(request, &Machine).matching.is_empty());
        let nearly_fits =
            tried().filter(|_| fits.is_none()).find_map(|(id, request)| Some((id, alone.near_miss(&request, 0)?)));
        let matching = fits.map(|(_, request)| set.explain(&request, &Machine).matching).unwrap_or_default();
        Ok(Self {
            row: RuleRow::stored(id, namespace)?,
            fits: fits.map(|(id, _)| id),
            behind: matching.first().copied().filter(|first| *first != id && matching.contains(&id)),
            nearly_fits,
            remarks: remarks(rule, namespace),
        })
    }
}

impl Output for Written {
    fn render(&self, out: &mut Text) {
        out.line(&self.row);
        self.remarks.iter().for_each(|remark| out.line(remark));
        match (self.fits, self.behind) {
            (Some(seen), Some(first)) => {
                let step = out.call("rule_move", json!({ "id": self.row.id, "before": first }));
                say!(out, "! {first} comes first for requests like {seen}: {step}");
            }
            (Some(seen), None) => say!(out, "it matches requests like {seen}"),
            _ => {}
        }
        self.nearly_fits
            .iter()
            .for_each(|(id, miss)| say!(out, "no captured request fits it; for {id}, {}", miss.miss));
    }
}
