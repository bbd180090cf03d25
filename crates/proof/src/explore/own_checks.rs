//! The explorer's own checks: a reload after a write, a double submit, and going back.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::json;
use tapline_engine::RunLog;
use tapline_findings::{FindingKind, endpoint, is_command};
use tapline_model::text::quote;
use tapline_model::{Event, Exchange, Resource, Source};
use tapline_page::{Control, LastingText};

use super::sight::{Sight, any_case};
use super::suspects::Suspect;
use super::walk::Walk;
use crate::expect::times_shown;
use crate::step::Step;

/// A page may take this long to show what it saved, as when it polls.
const SHOWS_WITHIN: Duration = Duration::from_millis(1500);

static SAVES: LazyLock<Regex> = LazyLock::new(|| any_case(r"\b(?:save|update|rename|create|add|publish)\b"));

/// A move that typed the marker.
pub struct Typed<'a> {
    pub marker: &'a str,
    pub control: &'a Control,
    pub log: &'a RunLog,
    /// What the page showed before it.
    pub before: &'a [LastingText],
    pub is_double: bool,
}

impl Typed<'_> {
    /// Those that carried the marker, and that the server took.
    fn writes(&self) -> impl Iterator<Item = &Exchange> {
        let calls = self.log.events.iter().filter_map(Event::exchange).filter(|call| call.source == Source::Tab);
        calls.filter(|call| {
            let carries = String::from_utf8_lossy(&call.request_body.bytes).contains(self.marker);
            carries && is_command(call) && call.status().is_some_and(|status| status < 400)
        })
    }

    pub fn has_saved(&self) -> bool {
        let mut pages =
            self.log.events.iter().filter_map(Event::exchange).filter(|call| call.resource == Resource::Document);
        // Reloading the answer to a form would send the form again.
        self.writes().next().is_some() && pages.next_back().is_none_or(|page| page.method == "GET")
    }
}

impl Walk<'_> {
    /// It leaves the page reloaded.
    pub async fn check_saved(&mut self, typed: &Typed<'_>, sight: &Sight) -> Option<Suspect> {
        let (marker, write) = (typed.marker, typed.writes().next()?);
        let mut shown = self.texts().await;
        let earlier = times_shown(typed.before, marker);
        if times_shown(&shown, marker) == earlier {
            tokio::time::sleep(SHOWS_WITHIN).await;
            shown = self.texts().await;
        }
        if !self.act(&Step::new("navigate", json!("reload"))).await {
            return None;
        }
        let (reloaded, after) = (self.texts().await, self.look().await?);
        let (then, now) = (times_shown(&shown, marker), times_shown(&reloaded, marker));
        if typed.is_double {
            return duplicate(typed, &reloaded, write);
        }
        // A reload may also close a panel, or go to another page.
        let kept = sight.controls.iter().filter(|known| after.controls.iter().any(|other| other.group == known.group));
        let lost = sight.controls.len() - kept.count();
        let is_same_view = sight.url == after.url && lost <= 2.max(sight.controls.len() / 10);
        if !is_same_view {
            return None;
        }
        let is_listed = shown.iter().any(|text| text.is_in_list && text.text.to_lowercase().contains(marker));
        let is_saving = write.method != "POST" || write.status() == Some(201) || SAVES.is_match(&typed.control.name);
        let should_last = is_listed || write.method != "POST" || typed.control.name.to_lowercase().contains("save");
        let (kind, what) = if then > earlier && now <= earlier && should_last {
            ("lost-on-reload", "is gone after a reload")
        } else if then == earlier && now > earlier && (is_saving || is_listed) {
            ("only-after-reload", "shows only after a reload")
        } else {
            return None;
        };
        let text = format!("{kind}: what {} saved {what}", endpoint(write));
        Some(Suspect::new(
            format!("{kind} {}", endpoint(write)),
            text,
            Some(json!({ "text": marker, "same_after_reload": true })),
        ))
    }

    /// After a link has led from the page that showed `before`.
    pub async fn check_back(&mut self, from: &Sight, before: &[LastingText]) -> Option<Suspect> {
        let (there, url) = (self.texts().await, self.tab.state().url);
        if url == from.url || !self.act(&Step::new("navigate", json!("back"))).await || self.tab.state().url != from.url
        {
            return None;
        }
        let is_own = |text: &&LastingText| (4..80).contains(&text.text.len()) && times_shown(&there, &text.text) == 0;
        let own: Vec<_> = before.iter().filter(is_own).collect();
        let now = self.texts().await;
        let is_back = own.iter().any(|text| now.contains(text));
        // A fragment or a query may only have opened something, which going back need not close.
        let is_other_page = tapline_model::Address::of(&url).raw_path != tapline_model::Address::of(&from.url).raw_path;
        let missing = &own.first().filter(|_| !is_back && is_other_page && (now == there || now.is_empty()))?.text;
        let shows = if now.is_empty() { "nothing" } else { "the page that was left" };
        let text = format!("back: going back shows {shows}, without {}", quote(missing, 60));
        Some(Suspect::new(format!("back shows {shows}"), text, Some(json!({ "text": missing }))))
    }
}

/// Sending a write twice is a bug only where two things came of it.
fn duplicate(typed: &Typed, reloaded: &[LastingText], write: &Exchange) -> Option<Suspect> {
    typed.log.findings.iter().find(|(_, finding)| finding.kind == FindingKind::DuplicateSubmit)?;
    let mut rows: Vec<_> =
        reloaded.iter().filter(|it| it.is_in_list && it.text.to_lowercase().contains(typed.marker)).collect();
    rows.sort_by_key(|row| &row.text);
    let is_listed_twice = rows.windows(2).any(|pair| pair[0] == pair[1]);
    let ids: Vec<_> = typed.writes().filter_map(|call| call.response_body()?.json()?.get("id").cloned()).collect();
    let text = format!("double-submit: a double click sent {} twice, and both were saved", endpoint(write));
    let check = Some(json!({ "no_finding": FindingKind::DuplicateSubmit }));
    (is_listed_twice || ids.windows(2).any(|pair| pair[0] != pair[1]))
        .then(|| Suspect::new(format!("duplicate-submit {}", endpoint(write)), text, check))
}
