//! What was done in a tab, as steps that can be done again.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};
use tapline_engine::{KeptStep, Namespace, Query};
use tapline_model::{
    Action, ActionRecord, Entry, Error, Event, Kind, Result, Seq, Source, TabEvent, TabId, Target, split_origin,
};
use tapline_rules::Rule;

use super::variables::Variables;
use crate::context::Context;
use crate::registry::Produced;
use crate::rules::Mock;
use crate::session::steps;

/// What a script has if it may change something that no event shows.
static WRITING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\w\]]\.\w+\s*[-+]?=[^=>]|\]\s*=[^=>]|\.(?:set\w+|remove\w*|clear|click|focus|submit|dispatch\w*|scroll\w*|put|add)\(").expect("a valid regex")
});

/// What these set up outlasts the page, so a flow needs them even from before its first action.
const LASTING: [&str; 5] = ["emulate", "preload", "webauthn", "downloads", "state_load"];

#[derive(Default)]
pub(crate) struct Recording {
    pub steps: Vec<Value>,
    /// The origin of the first page.
    pub base_url: Option<String>,
    pub variables: Variables,
    /// What was left out or put in.
    pub notes: Vec<String>,
    /// The tabs in the order that a run would open them, and the one that the steps are in.
    tabs: Vec<TabId>,
    current: Option<TabId>,
}

/// Runs a call, and notes it for `flow_save` if it succeeds.
pub(crate) async fn keeping(
    cx: Context,
    tool: &'static str,
    mut args: Map<String, Value>,
    call: impl Future<Output = Result<Produced>>,
) -> Result<Produced> {
    let target = args.get("target").and_then(|target| target.as_str()?.parse().ok()).filter(Target::has_ref);
    if let Some((target, tab)) = target.zip(cx.tab().ok())
        && let Ok(Some(durable)) = tab.durable(&target).await
    {
        args["target"] = json!(durable);
    }
    let produced = call.await?;
    if let Some(tab) = cx.tab().ok().filter(|_| !produced.failed) {
        cx.namespace()?.kept_steps.add(KeptStep { after: cx.namespace()?.timeline.head(), tab: tab.id(), tool, args });
    }
    Ok(produced)
}

/// It goes to a URL, and so owes nothing to the page before.
pub(crate) fn opens_page(record: &ActionRecord) -> bool {
    matches!(&record.action, Action::Navigate(navigate) if navigate.url.contains(':')) && record.error.is_none()
}

/// Those of `query` that are in these tabs, unmasked.
pub(crate) async fn actions_in(namespace: &Namespace, tabs: &[TabId], query: Query) -> Result<Vec<Event>> {
    let mut actions = namespace.timeline.read_unmasked(Query { kind: Some(Kind::Action), ..query }).await?.events;
    actions.retain(|event| event.tab.is_some_and(|tab| tabs.contains(&tab)));
    Ok(actions)
}

impl Recording {
    /// `actions` is not empty. For a `case`, the last is kept even if it was refused, and no check after it is.
    pub(crate) async fn of(namespace: &Namespace, tabs: &[TabId], actions: &[Event], case: bool) -> Result<Self> {
        let mut recording =
            Self { tabs: actions[0].tab.into_iter().collect(), current: actions[0].tab, ..Self::default() };
        let kept = namespace.kept_steps.list();
        let earlier = kept.iter().filter(|step| step.after < actions[0].seq && Some(step.tab) == actions[0].tab);
        for step in earlier.filter(|step| LASTING.contains(&step.tool)) {
            recording.push(namespace, None, step.tool, step.args.clone().into());
        }
        if !actions[0].action().is_some_and(opens_page) {
            recording.open_page_before(namespace, &actions[0]).await?;
        }
        let all = actions_in(namespace, tabs, Query { after: actions[0].seq, ..Query::default() }).await?;
        let (book, mut mocked) = (namespace.rules.book(), HashSet::new());
        for (index, event) in actions.iter().enumerate() {
            let (Some(record), is_last) = (event.action(), index + 1 == actions.len()) else { continue };
            let until: Seq =
                all.iter().find(|next| next.seq > event.seq).map_or(namespace.timeline.head(), |next| next.seq - 1);
            let mut effects = namespace
                .timeline
                .read(Query { after: event.seq, until: Some(until), ..Query::default() })
                .await?
                .events;
            effects.retain(|effect| effect.tab.is_none_or(|tab| tabs.contains(&tab)));
            let calls = || effects.iter().filter_map(Event::exchange);
            for id in calls().filter_map(|call| call.rule.or(call.delayed_by)).filter(|id| mocked.insert(*id)) {
                let is_backends =
                    calls().all(|call| call.rule.or(call.delayed_by) != Some(id) || call.source == Source::Proxy);
                let placed = |mut rule: Rule| {
                    if is_backends {
                        rule.when.source.0 = vec![Source::Proxy];
                    }
                    rule
                };
                match book.get(id).map(|ranked| Mock::call_for(&placed(ranked.live.rule.clone()))) {
                    Ok(call) => recording.push(namespace, None, &call.tool, call.args),
                    Err(_) => recording
                        .notes
                        .push(format!("{} answered a request, and is no longer there to be saved", id.label())),
                }
            }
            let only_looks = matches!(&record.action, Action::Evaluate(script) if script.pure || (effects.is_empty() && !WRITING.is_match(&script.expression)));
            if record.error.is_some() && !(case && is_last) {
                recording.notes.push(format!("{} is left out: it failed", record.id));
            } else if only_looks && !(case && is_last) {
                recording.notes.push(format!("{} is left out: its script only reads", record.id));
            } else {
                let (tool, args) = recording.call(namespace, record)?;
                recording.push(namespace, event.tab, &tool, args);
            }
            let popups = effects.iter().filter(|effect| matches!(effect.entry, Entry::Tab(TabEvent::Opened { .. })));
            recording.tabs.extend(popups.filter_map(|popup| popup.tab));
            for step in kept.iter().filter(|step| (event.seq..=until).contains(&step.after) && tabs.contains(&step.tab))
            {
                if !(case && (step.tool == "expect" || (is_last && step.tool == "wait"))) {
                    recording.push(namespace, Some(step.tab), step.tool, step.args.clone().into());
                }
            }
        }
        Ok(recording)
    }

    async fn open_page_before(&mut self, namespace: &Namespace, first: &Event) -> Result<()> {
        let url = |event: &Event| match &event.entry {
            Entry::Navigation(navigation) if !navigation.in_frame && navigation.download.is_none() => {
                Some(navigation.url.clone())
            }
            Entry::Tab(TabEvent::Opened { url, .. }) => Some(url.clone()),
            _ => None,
        };
        let query = Query { until: Some(first.seq), tab: first.tab, limit: Some(1), latest: true, ..Query::default() };
        let found = namespace
            .timeline
            .read_unmasked(Query { keep: Some(Box::new(move |event| url(event).is_some())), ..query })
            .await?;
        let url = found.events.first().and_then(url);
        let url = url.ok_or_else(|| {
            Error::invalid("the page that the first action was in is not known").hint("start from a navigate")
        })?;
        let args = json!({ "url": self.relative(&url) });
        self.push(namespace, None, "navigate", args);
        self.notes.push(
            "it starts by opening the page that the first action was in, which may have been in another state".into(),
        );
        Ok(())
    }

    fn relative(&mut self, url: &str) -> String {
        match split_origin(url) {
            (origin, path)
                if origin.starts_with("http")
                    && !path.starts_with("//")
                    && self.base_url.get_or_insert(origin.into()) == origin =>
            {
                path.into()
            }
            _ => url.into(),
        }
    }

    fn call(&mut self, namespace: &Namespace, record: &ActionRecord) -> Result<(String, Value)> {
        let target = |input: usize| {
            let refused = record.refused_for.as_ref().filter(|_| input == record.touched.len());
            let durable = record.touched.get(input).and_then(|touched| touched.durable.as_ref());
            match durable.or(refused).or(record.action.target(input)) {
                Some(target) if target.has_ref() => {
                    Err(Error::invalid(format!("{} has a ref, for which no lasting name was found", record.id))
                        .hint("do it again with a target by role and name, or css="))
                }
                target => Ok(json!(target)),
            }
        };
        let secret = |input: usize, typed: &str| {
            record.touched.get(input)?.element.as_ref().filter(|it| namespace.redactor().is_typed_secret(it, typed))
        };
        let mut args = json!(record.action);
        let tool = args["do"].take().as_str().unwrap_or_default().to_owned();
        match &record.action {
            Action::Navigate(navigate) => args["url"] = self.relative(&navigate.url).into(),
            Action::Fill { fields } => {
                for (input, field) in fields.iter().enumerate() {
                    let written = &mut args["fields"][input];
                    written["target"] = target(input)?;
                    written.as_object_mut().into_iter().for_each(|field| field.retain(|_, value| !value.is_null()));
                    if input >= record.touched.len() {
                        // The value of a fill that was refused is not kept.
                        written["value"] = self
                            .variables
                            .typed(namespace.redactor(), &format!("value {}", written["target"]), None)
                            .into();
                    } else if let Some(control) = secret(input, &field.value).filter(|_| !field.value.is_empty()) {
                        written["value"] =
                            self.variables.typed(namespace.redactor(), &control.name, Some(&field.value)).into();
                    }
                }
                if fields.len() == 1 {
                    args = args["fields"][0].take();
                }
                if let Some(Value::Object(place)) = args.get_mut("insert").map(Value::take) {
                    place.into_iter().for_each(|(name, value)| args[name] = value);
                    return Ok(("text_edit".into(), args));
                }
            }
            Action::Dialog(_) => {}
            Action::Drag(_) => (args["target"], args["to"]) = (target(0)?, target(1)?),
            Action::Edit(edit) => {
                let edits = edit.edits.iter().map(|it| json!({ "start": it.start, "end": it.end(), "text": it.text }));
                let args = json!({ "hash": edit.hash, "edits": edits.collect::<Value>(), "target": target(0)? });
                return Ok(("editor_edit".into(), args));
            }
            action => {
                args["target"] = target(0)?;
                if let Action::Click(tapline_model::Click { point: Some(point), .. }) = action {
                    (args["point"], args["x"], args["y"]) = (Value::Null, point.x.into(), point.y.into());
                } else if let (Action::Press(press), Some(control)) = (action, secret(0, ""))
                    && press.key.chars().count() == 1
                {
                    args["key"] = self.variables.typed(namespace.redactor(), &control.name, Some(&press.key)).into();
                }
            }
        }
        Ok((tool, args))
    }

    pub(crate) fn push(&mut self, namespace: &Namespace, tab: Option<TabId>, tool: &str, args: Value) {
        let mut args = self.variables.hide(namespace.redactor(), args);
        if tab.is_some() && tab != self.current {
            let nth = self.tabs.iter().position(|known| Some(*known) == tab).unwrap_or_default() + 1;
            (args["tab"], self.current) = (json!(TabId(nth as u64)), tab);
        }
        self.steps.push(steps::write(tool, args));
    }
}
