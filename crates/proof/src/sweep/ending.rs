//! What a user would have met under a fault, told by holding the page against a run without it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_findings::{ACCIDENTS, has_word};
use tapline_model::text::quote;
use tapline_model::{Shown, Unseen};

static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
    words(
        "saved|success\\w*|complete|completed|done|thanks?|sent|placed|created|updated|deleted|removed|added|subscribed|submitted|confirmed|paid",
    )
});
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    words(
        "not|cannot|\\w+n['’]t|no|error|fail\\w*|unable|wrong|invalid|sorry|oops|retry|again|expired|unauthori[sz]ed|offline|problem|unavailable",
    )
});

/// `null` as a value in JSON's own syntax.
static JSON_NULL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""\s*:\s*null\b|\[\s*null\b(?:\s*,\s*null\b)*|(?:,\s*null\b)+\s*\]"#).expect("a valid regex")
});

fn words(alternatives: &str) -> Regex {
    Regex::new(&format!(r"(?i)\b(?:{alternatives})\b")).expect("a valid regex")
}

#[derive(Default)]
pub struct Comparison<'a> {
    /// The page before the step, after it in the run with no fault, and after it under the fault.
    pub before: &'a [Shown],
    pub healthy: &'a [Shown],
    pub after: &'a [Shown],
    /// The first crash that the run with no fault did not have.
    pub crash: Option<&'a str>,
    /// A request that changes something was made to fail.
    pub write_failed: bool,
    /// With replies out of order: the one that was superseded, and the newest.
    pub replies: Option<(&'a Value, &'a Value)>,
    /// What is missing from these pages, or from the run's events.
    pub unseen: &'a [Unseen],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// None of the others was seen.
    Handled,
    UncaughtError,
    BlankPage,
    EndlessSpinner,
    SuccessClaimedFalsely,
    /// The page printed `undefined` or the like.
    GarbledText,
    /// The page shows a reply that a newer one had replaced.
    StaleData,
    /// The run did not get as far as the fault, or not all that came of it could be seen.
    Inconclusive,
}

impl Ending {
    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Handled | Self::Inconclusive)
    }
}

impl<'a> Comparison<'a> {
    /// A loading indicator that the healthy page does not have.
    pub fn spinner(&self) -> Option<&'a Shown> {
        self.after.iter().find(|line| line.loading && !self.healthy.contains(line))
    }

    /// The page lacks what the healthy one gained, and shows nothing in its place.
    pub fn is_silent(&self) -> bool {
        let is_new = |line: &&Shown| !self.before.contains(line);
        self.after != self.healthy && !self.after.is_empty() && !less(self.after, self.healthy).iter().any(is_new)
    }

    /// Next to nothing is left of the healthy page, though something else may stand in its place.
    pub fn is_replaced(&self) -> bool {
        less(self.healthy, self.after).len() * 5 > self.healthy.len() * 4
    }

    /// With its evidence.
    pub fn ending(&self) -> (Ending, String) {
        if !self.unseen.is_empty() {
            return match self.crash {
                Some(crash) => (Ending::UncaughtError, crash.to_owned()),
                None => (Ending::Inconclusive, Unseen::list(self.unseen)),
            };
        }
        let (gained, due) = (less(self.after, self.before), less(self.healthy, self.before));
        let unusual = less(self.after, self.healthy);
        let shows = |line: &Shown| match line.text.as_str() {
            "" => format!("shows a {}", line.role),
            text => format!("shows {}", quote(text, 80)),
        };
        let is_wiped = self.crash.is_some() && gained.is_empty() && self.after.len() * 5 < self.healthy.len();
        if (self.after.is_empty() && !self.healthy.is_empty()) || is_wiped {
            (Ending::BlankPage, self.crash.unwrap_or("nothing shows").to_owned())
        } else if let Some(crash) = self.crash {
            (Ending::UncaughtError, crash.to_owned())
        } else if let Some(line) = self.spinner() {
            (Ending::EndlessSpinner, shows(line))
        } else if let Some(line) = self.false_claim(&gained, &due) {
            (Ending::SuccessClaimedFalsely, shows(line))
        } else if self.write_failed && self.after == self.healthy && self.after != self.before {
            (Ending::SuccessClaimedFalsely, "the page looks as it did on success".into())
        } else if let Some(line) = unusual.iter().find(|line| gained.contains(line) && self.is_garbled(line)) {
            (Ending::GarbledText, shows(line))
        } else if let Some(line) = unusual.iter().find(|line| self.is_stale(line)) {
            (Ending::StaleData, shows(line))
        } else if self.after == self.healthy && !due.is_empty() {
            (Ending::Handled, "as without the fault".into())
        } else {
            let told = unusual.iter().find(|line| gained.contains(line));
            (Ending::Handled, told.map_or("with no message".into(), |line| shows(line)))
        }
    }

    fn false_claim(&self, gained: &[&'a Shown], due: &[&'a Shown]) -> Option<&'a Shown> {
        // A time or an order's number differs from run to run.
        let words = |line: &Shown| line.text.replace(|c: char| c.is_ascii_digit(), "");
        let is_due = |line: &Shown| due.iter().any(|due| words(due) == words(line));
        let admits = |line: &&Shown| {
            !is_due(line) && (line.role == "alert" && !SUCCESS.is_match(&line.text) || FAILURE.is_match(&line.text))
        };
        if !self.write_failed || gained.iter().any(admits) {
            return None;
        }
        let is_claim = |line: &&Shown| SUCCESS.is_match(&line.text) && (is_due(line) || !FAILURE.is_match(&line.text));
        gained.iter().copied().find(is_claim).or(gained.first().copied().filter(|_| gained == due))
    }

    /// A page that shows data as JSON, or shows `null` when all is well, means its `null`.
    fn is_garbled(&self, line: &Shown) -> bool {
        if ACCIDENTS.iter().any(|word| has_word(&line.text, word)) {
            return true;
        }
        let position = self.after.iter().position(|other| std::ptr::eq(other, line));
        let previous = position.and_then(|at| self.after[..at].last()).map_or("", |previous| &previous.text);
        let key = if previous.ends_with("\":") { previous } else { "" };
        let is_meant = self.healthy.iter().any(|line| has_word(&line.text, "null"));
        !is_meant && has_word(&JSON_NULL.replace_all(&format!("{key} {}", line.text), ""), "null")
    }

    fn is_stale(&self, line: &Shown) -> bool {
        let Some((stale, newest)) = self.replies else { return false };
        let newest: HashSet<_> = texts(newest).into_iter().collect();
        texts(stale).into_iter().any(|text| text.len() > 2 && !newest.contains(text) && has_word(&line.text, text))
    }
}

fn less<'a>(these: &'a [Shown], those: &[Shown]) -> Vec<&'a Shown> {
    let those: HashSet<_> = those.iter().collect();
    these.iter().filter(|line| !those.contains(line)).collect()
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn page(lines: &str) -> Vec<Shown> {
        let line = |text: &str| Shown { role: "text".into(), text: text.into(), loading: text == "Loading…" };
        lines.split('|').filter(|text| !text.is_empty()).map(line).collect()
    }

    fn ending(healthy: &str, after: &str, comparison: Comparison) -> Ending {
        Comparison { before: &page("Shop"), healthy: &page(healthy), after: &page(after), ..comparison }.ending().0
    }

    #[test]
    fn the_worst_that_a_user_meets_is_named() {
        let crashed = || Comparison { crash: Some("TypeError"), ..Comparison::default() };
        assert_eq!(ending("Shop|Lamp", "", crashed()), Ending::BlankPage);
        assert_eq!(ending("Shop|Lamp", "Shop|Loading…", crashed()), Ending::UncaughtError);
        assert_eq!(ending("Shop|Lamp", "Shop|Loading…", Comparison::default()), Ending::EndlessSpinner);
        assert_eq!(ending("Shop|Lamp", "Shop|Total: NaN", Comparison::default()), Ending::GarbledText);
    }

    #[test]
    fn what_the_healthy_page_shows_too_is_no_fault() {
        assert_eq!(ending("Shop|Loading…|NaN", "Shop|Loading…|NaN|Try again", Comparison::default()), Ending::Handled);
    }

    #[test]
    fn a_null_that_is_shown_on_purpose_is_not_garbled() {
        let of = |healthy, after| ending(healthy, after, Comparison::default());
        assert_eq!(of(r#"Shop|{"name": "Ada"}"#, r#"Shop|{"name": null, "tags": [null, null]}"#), Ending::Handled);
        assert_eq!(of(r#"Shop|"name":|"Ada""#, r#"Shop|"name":|null"#), Ending::Handled);
        assert_eq!(of("Shop|Ada|Manager: null", "Shop|Name: null|Manager: null"), Ending::Handled);
        assert_eq!(of("Shop|Name: Ada", "Shop|Name: null"), Ending::GarbledText);
        assert_eq!(of("Shop|Name:|Ada", "Shop|Name:|null"), Ending::GarbledText);
    }

    #[test]
    fn success_is_false_only_if_a_write_failed_and_the_page_does_not_say_so() {
        let failed = || Comparison { write_failed: true, ..Comparison::default() };
        assert_eq!(
            ending("Shop|Order 7 placed", "Shop|Order undefined placed", failed()),
            Ending::SuccessClaimedFalsely
        );
        assert_eq!(ending("Shop|Gespeichert", "Shop|Gespeichert", failed()), Ending::SuccessClaimedFalsely);
        for after in ["Shop|Not saved", "Shop|Saved|Sync failed", "Shop", "Shop|Fehler"] {
            assert_eq!(ending("Shop|Saved", after, failed()), Ending::Handled, "{after}");
        }
        assert_eq!(ending("Shop|Saved", "Shop|Saved", Comparison::default()), Ending::Handled);
        assert_eq!(
            ending("Shop|Sent at 1. No more to do", "Shop|Sent at 2. No more to do", failed()),
            Ending::SuccessClaimedFalsely
        );
        assert_eq!(ending("Shop", "Shop", failed()), Ending::Handled);
    }

    #[test]
    fn data_is_stale_if_only_the_older_reply_has_it() {
        let (stale, newest) = (json!(["Lamp", "Ladder"]), json!(["Lamp"]));
        let raced = || Comparison { replies: Some((&stale, &newest)), ..Comparison::default() };
        assert_eq!(ending("Shop|Lamp", "Shop|Lamp|Ladder", raced()), Ending::StaleData);
        assert_eq!(ending("Shop|Lamp", "Shop|Lamp|12:01", raced()), Ending::Handled);
    }
}
