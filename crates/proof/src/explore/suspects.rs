//! Which of the things that went wrong after a move are bugs, and the check that fails for as long as each is there.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tapline_engine::RunLog;
use tapline_findings::{FindingKind, Symptom, SymptomKind, path_template, symptoms};
use tapline_model::text::{head, inline};
use tapline_model::{
    Cause, ConsoleEntry, Entry, Event, EventId, Exchange, How, LogOrigin, Resource, Source, split_origin,
};
use tapline_page::{Control, LastingText};

use super::sight::{any_case, describe};
use crate::step::Step;

static SUCCESS: LazyLock<Regex> =
    LazyLock::new(|| any_case(r"\b(?:saved|success\w*|created|updated|thank you|done)\b"));
static TROUBLE: LazyLock<Regex> =
    LazyLock::new(|| any_case(r"\b(?:not|no|error|fail\w*|invalid|must|required|already|unable|wrong|\w+n['’]t)\b"));
/// A button that rightly does nothing at times.
static IDLE: LazyLock<Regex> = LazyLock::new(|| {
    let resets = "clear|reset|cancel|close|dismiss|refresh|reload|undo|redo|stop|remove|delete|discard";
    let moves = "back|prev\\w*|next|first|last|top|up|down|left|right|scroll|zoom|fit|home|today|focus|skip|all|none";
    any_case(&format!(
        r"\b(?:{resets}|{moves}|copy|cut|paste|print|share|select|collapse|expand|apply|filter|search|sort|upload|browse|choose)\b"
    ))
});
/// Logged as an error, and yet about a busy machine or a later version.
static ADVICE: LazyLock<Regex> = LazyLock::new(|| any_case(r"\d\s*ms\b|deprecat"));
/// The parts of a message that another run may have otherwise.
static VARYING: LazyLock<Regex> = LazyLock::new(|| any_case(r"\S*(?:\d|://|\[masked)\S*"));
/// Where a parser's message quotes its input, so that each value typed would make another bug of it.
static ECHOED: LazyLock<Regex> = LazyLock::new(|| any_case(r#"(?:token|character) '.', .*"#));

#[derive(Clone, Debug)]
pub struct Suspect {
    pub fingerprint: String,
    pub text: String,
    /// `None` where the last step fails by itself.
    pub check: Option<Step>,
    /// It is a bug only for as long as the page says nothing of it.
    pub needs_silence: bool,
    /// It is a crash, an exception or a 5xx, and no sign that could be misread.
    pub is_certain: bool,
    /// What else went wrong in the same move: each one's fingerprint and text.
    pub also: Vec<(String, String)>,
}

/// One move, with all that it caused.
pub struct Scene<'a> {
    pub log: &'a RunLog,
    pub origin: &'a str,
    pub route: &'a str,
    pub control: Option<&'a Control>,
    /// What the page showed before.
    pub before: &'a [LastingText],
    /// It typed what the app may well refuse.
    pub is_awkward: bool,
    pub is_double: bool,
}

impl Suspect {
    pub fn new(fingerprint: String, text: String, expect: Option<Value>) -> Self {
        Self {
            fingerprint,
            text,
            check: expect.map(|args| Step::new("expect", args)),
            needs_silence: false,
            is_certain: false,
            also: Vec::new(),
        }
    }

    pub fn is_error(&self) -> bool {
        self.check.as_ref().is_some_and(|check| check.args.get("no_error").is_some())
    }

    pub fn is_dead_control(&self) -> bool {
        self.fingerprint.starts_with("no-effect")
    }
}

/// The first stands for those that came with it, since one fault has many signs. An asset stands alone.
pub fn lead(suspects: Vec<Suspect>) -> Vec<Suspect> {
    let (assets, mut others): (Vec<_>, Vec<_>) =
        suspects.into_iter().partition(|it| it.fingerprint.starts_with("asset "));
    let rest = others.split_off(others.len().min(1));
    if let Some(first) = others.first_mut() {
        first.also = rest.into_iter().map(|other| (other.fingerprint, other.text)).collect();
    }
    others.into_iter().chain(assets).collect()
}

impl Scene<'_> {
    /// The most telling first.
    pub fn suspects(&self) -> Vec<Suspect> {
        let mut all = symptoms(&self.log.events, &self.log.findings);
        let entries = self.log.events.iter().filter_map(Event::page_console);
        all.extend(entries.filter(|entry| entry.origin == LogOrigin::Caught && is_slip(entry)).map(Symptom::of_entry));
        let mut ranked: Vec<_> = all.iter().filter_map(|symptom| self.judge(symptom)).collect();
        if self.log.events.iter().any(|event| event.entry == Entry::Tab(tapline_model::TabEvent::Crashed)) {
            let check = json!({ "no_errors": true });
            ranked.push((0, Suspect::new(format!("crash {}", self.route), "the tab crashed".into(), Some(check))));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut suspects: Vec<Suspect> = Vec::new();
        for (rank, mut suspect) in ranked {
            suspect.is_certain |= rank == 0;
            if suspects.iter().all(|known| known.fingerprint != suspect.fingerprint) {
                suspects.push(suspect);
            }
        }
        suspects
    }

    fn calls(&self) -> impl Iterator<Item = &Exchange> {
        self.log.events.iter().filter_map(Event::exchange).filter(|call| call.source == Source::Tab)
    }

    fn event(&self, id: EventId) -> Option<&Event> {
        self.log.events.iter().find(|event| event.entry.id() == Some(id))
    }

    fn is_own(&self, call: &Exchange) -> bool {
        split_origin(&call.url).0 == self.origin
    }

    /// A request was refused or could not be made, so the page has a reason to complain.
    fn has_excuse(&self) -> bool {
        let is_refused = |call: &Exchange| call.status().is_some_and(|status| (400..500).contains(&status));
        self.calls()
            .any(|call| (is_refused(call) && !call.resource.is_asset()) || (is_cut_off(call) && !self.is_own(call)))
    }

    fn judge(&self, symptom: &Symptom) -> Option<(u8, Suspect)> {
        // A script inside a page has the name of whichever page it is in.
        let in_page = symptom
            .fingerprint
            .rsplit_once(" in ")
            .filter(|(_, file)| symptom.kind == SymptomKind::Error && !file.contains('.'));
        let fingerprint = in_page.map_or(&*symptom.fingerprint, |(message, _)| message);
        let fingerprint = match symptom.kind {
            SymptomKind::Error | SymptomKind::Backend => ECHOED.replace_all(fingerprint, "…"),
            _ => fingerprint.into(),
        };
        let suspect = |expect| Suspect::new(fingerprint.to_string(), symptom.text.clone(), Some(expect));
        match symptom.kind {
            SymptomKind::Error | SymptomKind::Backend => {
                let entry = self.event(symptom.id)?.console()?;
                let is_in_backend = entry.process.is_some().then_some(true);
                Some((
                    self.rank_error(entry)?,
                    suspect(json!({ "no_error": steady_part(&entry.text)?, "backend": is_in_backend })),
                ))
            }
            SymptomKind::Request => {
                let call = self.event(symptom.id)?.exchange().filter(|call| self.is_bug(call))?;
                let how = call
                    .status()
                    .filter(|status| *status >= 400)
                    .map_or("is:failed".into(), |it| format!("status:{it}"));
                let filter = format!("{} url:{} {how}", call.method, json!(path_template(&call.url)));
                let mut suspect = suspect(json!({ "request": filter, "count": 0, "whole": true }));
                suspect.needs_silence = call.resource.is_api() && call.status().is_some_and(|status| status < 500);
                suspect.is_certain = call.status().is_some_and(|status| status >= 500);
                if call.resource.is_asset() {
                    suspect.fingerprint.insert_str(0, "asset ");
                }
                Some((2, suspect))
            }
            SymptomKind::Finding => {
                let kind = symptom.finding.filter(|kind| self.counts(*kind))?;
                let mut suspect = suspect(json!({ "no_finding": kind }));
                if !suspect.fingerprint.contains(' ') {
                    let control = self.control.filter(|_| kind == FindingKind::NoEffect).map(describe);
                    if let Some(control) = &control {
                        suspect.text = format!("{control} does nothing: {}", symptom.text);
                    }
                    suspect.fingerprint += &format!(" {} {}", self.route, control.unwrap_or_default());
                }
                Some((if kind == FindingKind::NoEffect { 5 } else { 1 }, suspect))
            }
            _ => None,
        }
    }

    fn rank_error(&self, entry: &ConsoleEntry) -> Option<u8> {
        let is_of_network = ["Failed to fetch", "NetworkError", "AbortError", "ResizeObserver loop"]
            .iter()
            .any(|it| entry.text.contains(it));
        if is_of_network || matches!(entry.origin, LogOrigin::Browser | LogOrigin::Issue) {
            return None;
        }
        let has_excuse = self.has_excuse();
        if entry.process.is_some() {
            return (!has_excuse).then_some(3);
        }
        let is_crash = entry.is_crash() || entry.origin == LogOrigin::Caught;
        if is_crash && (is_slip(entry) || !has_excuse) {
            let lacks_script =
                self.calls().any(|call| call.resource == Resource::Script && is_cut_off(call) && !self.is_own(call));
            return (!lacks_script).then_some(0);
        }
        (!has_excuse && !self.is_awkward && !ADVICE.is_match(&entry.text)).then_some(4)
    }

    fn is_bug(&self, call: &Exchange) -> bool {
        let is_ours = self.is_own(call) || (call.resource.is_api() && tapline_sources::is_local_url(&call.url));
        let is_cors = matches!(call.failure.as_ref().map(|failure| &failure.cause), Some(Cause::Cors { .. }));
        match (call.status(), call.resource) {
            _ if call.rule.is_some() || call.is_dev_servers() || call.resource == Resource::Ping => false,
            _ if is_cors => call.resource.is_api(),
            _ if !is_ours => false,
            (Some(500..), _) => true,
            (Some(404 | 410), Resource::Document) => {
                call.method == "GET" && self.control.is_some_and(|it| it.href.is_some())
            }
            (Some(404), resource) if resource.is_asset() => !self.is_awkward,
            (Some(429), _) => false,
            (Some(400..), Resource::Fetch | Resource::Xhr) => {
                self.control.is_some() && !self.is_double && !is_explained(&self.log.events, self.before)
            }
            _ => false,
        }
    }

    fn says_trouble(&self) -> bool {
        let changes = self.log.events.iter().filter_map(Event::change).filter(|change| change.how != How::Removed);
        changes
            .into_iter()
            .any(|change| change.node.element.role.starts_with("alert") || TROUBLE.is_match(&change.node.to_string()))
    }

    fn counts(&self, kind: FindingKind) -> bool {
        match kind {
            FindingKind::NotTaken | FindingKind::StaleCode | FindingKind::ShapeChanged => false,
            FindingKind::NoEffect => self.control.is_some_and(|control| self.is_dead(control)),
            FindingKind::FailureIn2xx => !self.says_trouble(),
            FindingKind::DuplicateSubmit => !self.is_double,
            FindingKind::Overflow | FindingKind::GarbledText => !self.is_awkward,
            FindingKind::StillLoading => !self.calls().any(|call| is_cut_off(call) && !self.is_own(call)),
            _ => true,
        }
    }

    fn is_dead(&self, control: &Control) -> bool {
        let ran_handler = self.log.events.iter().filter_map(Event::action).any(|record| !record.handlers.is_empty());
        let is_plain = control.role == "button" && control.is_named && !control.is_current;
        let may_be_idle = ran_handler && IDLE.is_match(&control.name);
        is_plain && !self.is_awkward && !self.is_double && !may_be_idle
    }
}

/// The page said something new, and that was not that all is well; or it shows the status from the time before.
pub fn is_explained(events: &[Event], before: &[LastingText]) -> bool {
    let statuses =
        events.iter().filter_map(Event::exchange).filter_map(Exchange::status).filter(|status| *status >= 400);
    let is_shown =
        |status: u16| before.iter().any(|shown| shown.text.split(' ').any(|word| word == status.to_string()));
    statuses.into_iter().any(is_shown)
        || events.iter().any(|event| match &event.entry {
            Entry::Dialog(_) | Entry::Navigation(_) => true,
            Entry::Change(change) if change.how != How::Removed && !change.loading => {
                let (node, words) = (&change.node, change.node.to_string());
                let is_old = before.iter().any(|shown| shown.text == node.element.name);
                let is_control = node.value.is_some() || node.element.role == "button";
                TROUBLE.is_match(&words) || !(is_old || is_control || SUCCESS.is_match(&words))
            }
            _ => false,
        })
}

/// The language's own error, which no app throws to refuse something.
fn is_slip(entry: &ConsoleEntry) -> bool {
    ["TypeError", "ReferenceError", "RangeError"].iter().any(|name| entry.text.contains(name))
}

/// It had no answer, and the page did not give it up.
fn is_cut_off(call: &Exchange) -> bool {
    call.is_failed()
        && call.status().is_none()
        && !matches!(call.failure.as_ref().map(|it| &it.cause), Some(Cause::Cors { .. }))
}

/// The longest part of an error's first line that another run will have too.
fn steady_part(text: &str) -> Option<String> {
    let line = head(text.lines().find(|line| !line.trim().is_empty())?, 200);
    let longest = VARYING.split(line).map(str::trim).max_by_key(|part| part.len())?;
    let part = if longest.len() < 8 { line } else { longest };
    (inline(part, 200) == part).then(|| part.to_owned()).or_else(|| part.split_whitespace().next().map(str::to_owned))
}
