//! One browser context in which steps are taken, within the exploration's bounds.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tapline_engine::{Leash, Restrained, RunLog, Tab};
use tapline_model::{Address, Code, Error, Event, Exchange, Resource, Result, RuleId, Seq, Source};
use tapline_page::LastingText;
use tapline_rules::{Fault, OneOrMany, Outcome, Rule, When};

use super::Explorer;
use super::sight::Sight;
use crate::expect::lasting_texts;
use crate::flow::Run;
use crate::step::{Step, StepResult};

const STEP_WITHIN: Duration = Duration::from_secs(30);
const LOOK_WITHIN: Duration = Duration::from_secs(10);
const SIGN_OUTS: [&str; 6] = ["logout", "logout/", "signout", "sign_out", "sign-out", "log-out"];
const MOST_DIALOGS: usize = 3;

pub struct Walk<'a> {
    explorer: &'a Explorer<'a>,
    pub run: Run<'a>,
    pub tab: Arc<Tab>,
    /// Every step since the context was made, but for the start's own.
    pub history: Vec<Step>,
    /// Where the tab was before each of those.
    pub addresses: Vec<String>,
    is_leashed: bool,
    /// Where on the timeline the events begin that have not been judged.
    judged: Seq,
}

/// What happened since the last time.
pub struct News {
    pub log: RunLog,
    /// The writes that were held back.
    pub withheld: Vec<String>,
    /// The page was kept from doing something, so what it did next says nothing of the app.
    pub was_restrained: bool,
}

impl<'a> Walk<'a> {
    /// It has taken the steps that sign in, and no other.
    pub async fn begin(explorer: &'a Explorer<'a>) -> Result<Self> {
        let script = &explorer.script;
        let mut run = script.start(Vec::new(), Some(&explorer.pool)).await?;
        if let Some(stop) = run.until(script.steps.len(), |_| {}).await {
            let why = stop.result.error.as_ref().map(|error| format!(": {}", error.message)).unwrap_or_default();
            let error =
                Error::new(Code::Inconclusive, format!("the start did not get through, at {}{why}", stop.place()));
            return Err(error.hint("check that the app is running, and that the flow or the state still works"));
        }
        let tab = run.namespace().tabs.to_navigate(&run.trial.client, None).await?;
        let judged = run.namespace().timeline.head();
        Ok(Self { explorer, run, tab, history: Vec::new(), addresses: Vec::new(), is_leashed: false, judged })
    }

    async fn leash(&mut self) {
        let Some(bounds) = self.explorer.bounds.get().filter(|_| !self.is_leashed) else { return };
        self.is_leashed = true;
        self.tab.leash(Leash { origin: bounds.origin.clone(), holds_messages: !bounds.writes }).await;
        // A control's name does not always say that it signs out.
        let ending = |path: &str| {
            let when = When {
                url: format!("**/{path}").parse().ok(),
                source: OneOrMany(vec![Source::Tab]),
                ..When::default()
            };
            Rule::new(when, Outcome::Fail(Fault::Blocked))
        };
        let mut rules = SIGN_OUTS.map(ending).to_vec();
        if !bounds.writes {
            let method = ["POST", "PUT", "PATCH", "DELETE"].map(str::to_owned).to_vec();
            let when = When { method: OneOrMany(method), source: OneOrMany(vec![Source::Tab]), ..When::default() };
            rules.push(Rule::new(when, Outcome::Fail(Fault::Blocked)));
        }
        self.run.namespace().rules.add_for_trial(&self.run.trial.client, rules).await;
    }

    pub fn is_at_opening(&self) -> bool {
        self.history.last() == self.explorer.opening.as_ref()
    }

    /// Just this step, as a replay takes it.
    pub async fn take(&mut self, step: &Step) -> StepResult {
        // Opening the page that the user named is no action of the explorer's own.
        if !self.history.is_empty() || Some(step) != self.explorer.opening.as_ref() {
            self.leash().await;
        }
        self.history.push(step.clone());
        self.addresses.push(self.tab.state().url);
        self.explorer.count_action();
        let running = self.explorer.script.operations.run(&self.run.trial.client, step, None);
        tokio::time::timeout(STEP_WITHIN, running).await.unwrap_or_else(|_| {
            StepResult::of_error(&step.operation, Error::new(Code::Inconclusive, "the page did not answer"))
        })
    }

    /// The step, and then an answer to each dialog. Gives whether all went through.
    pub async fn act(&mut self, step: &Step) -> bool {
        let has_failed = self.take(step).await.failed;
        self.answer_dialogs().await && !has_failed
    }

    /// Gives whether the page can be used then.
    pub async fn answer_dialogs(&mut self) -> bool {
        let mut has_failed = false;
        for _ in 0..MOST_DIALOGS {
            let Some(dialog) = self.tab.state().dialog else { break };
            let accept = !self.explorer.bounds.get().is_some_and(|bounds| bounds.forbids(&dialog.message));
            let text = (dialog.kind == "prompt" && accept).then_some("sample");
            has_failed |= self.take(&Step::new("dialog", json!({ "accept": accept, "text": text }))).await.failed;
        }
        !has_failed && self.tab.obstacle().is_none()
    }

    /// Steps that hold their own answers to dialogs, though the app may not ask what it did before.
    pub async fn follow(&mut self, steps: &[Step]) -> bool {
        for (at, step) in steps.iter().enumerate() {
            let is_answer = |step: &Step| step.operation == "dialog";
            let has_passed = match steps.get(at + 1).is_some_and(is_answer) {
                true => !self.take(step).await.failed,
                false => self.act(step).await,
            };
            if !has_passed {
                return false;
            }
        }
        true
    }

    pub async fn news(&mut self) -> Result<News> {
        let timeline = &self.run.namespace().timeline;
        timeline.hear_from_backends().await;
        let head = timeline.head();
        let log = timeline.run_log(&self.run.trial.tabs(), self.judged, head).await?;
        self.judged = head;
        let is_held = |call: &&Exchange| {
            call.rule == Some(RuleId::OF_FLOW) && call.failure.is_some() && call.resource != Resource::Ping
        };
        let held: Vec<_> = log.events.iter().filter_map(Event::exchange).filter(is_held).collect();
        let is_write =
            |call: &&&Exchange| !SIGN_OUTS.iter().any(|path| Address::of(&call.url).raw_path.ends_with(path));
        let mut withheld: Vec<_> = held.iter().filter(is_write).map(|call| tapline_findings::endpoint(call)).collect();
        let restrained = self.tab.take_restrained();
        withheld.extend(restrained.contains(&Restrained::Message).then(|| "a socket message".to_owned()));
        let has_left = self.explorer.bounds.get().is_some_and(|bounds| !bounds.holds(&self.tab.state().url));
        Ok(News { was_restrained: has_left || !held.is_empty() || !restrained.is_empty(), withheld, log })
    }

    /// `None` if the page cannot be gone on from.
    pub async fn look(&self) -> Option<Sight> {
        let (bounds, state) = (self.explorer.bounds.get()?, self.tab.state());
        if state.is_error_page || !bounds.holds(&state.url) {
            return None;
        }
        let listing = self.tab.guard(self.tab.page().controls(&bounds.targets));
        let mut controls = tokio::time::timeout(LOOK_WITHIN, listing).await.ok()?.ok()?;
        // A step goes into a flow as it is.
        let redactor = self.run.namespace().redactor();
        controls.controls.retain(|control| redactor.text(&control.name) == control.name);
        Some(Sight::of(&self.tab.state().url, controls, bounds))
    }

    pub async fn texts(&self) -> Vec<LastingText> {
        let texts = tokio::time::timeout(LOOK_WITHIN, lasting_texts(&self.tab)).await;
        texts.ok().and_then(Result::ok).map(|(texts, _)| texts).unwrap_or_default()
    }

    /// Gives the addresses that they were at.
    pub async fn close_popups(&self) -> Vec<String> {
        let (tabs, mut urls) = (&self.run.namespace().tabs, Vec::new());
        let own = self.run.trial.tabs();
        for popup in tabs.in_use().iter().filter(|tab| tab.id() > self.tab.id() && own.contains(&tab.id())) {
            urls.push(popup.state().url);
            if let Ok(browser) = tabs.in_browser_of(popup.id()) {
                let _ = browser.close(popup).await;
            }
        }
        urls
    }
}
