//! Conditions to wait for, each with what was seen instead.

use serde::Deserialize;
use serde_json::json;
use tapline_model::text::quote;
use tapline_model::{Code, ElementState, Error, Result, Shown, Target};

use crate::line::State;
use crate::resolve::care_for;
use crate::survey::Care;
use crate::{Page, despite_navigation};

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub holds: bool,
    /// What is there, in one short line.
    pub seen: String,
}

#[derive(Deserialize)]
struct Sighting {
    holds: bool,
    /// The text that holds it, or else the likest.
    text: String,
    likeness: f64,
}

#[derive(Deserialize)]
struct Verdict {
    holds: bool,
    remarks: Vec<State>,
}

impl Page {
    /// Whether `text` is visible, in any frame or shadow root.
    pub async fn check_text(&self, text: &str, within: Option<&Target>) -> Result<Check> {
        if text.trim().is_empty() {
            return Err(Error::invalid("the text to look for is empty").hint("give some of the words that should show"));
        }
        despite_navigation(|| async {
            let view = self.survey(care_for(within)).await?;
            let scope = match self.scope(&view, within).await {
                Err(error) if is_absence(&error) => return Ok(Check { holds: false, seen: one_line(&error) }),
                scope => scope?,
            };
            let answers =
                view.ask::<Sighting>("checkText", |frame| scope.around(frame, json!({ "text": text }))).await?;
            let sightings = answers.into_iter().rev().map(|(_, sighting)| sighting);
            let best = sightings.max_by(|a, b| a.holds.cmp(&b.holds).then(a.likeness.total_cmp(&b.likeness)));
            Ok(match best.filter(|best| !best.text.is_empty()) {
                Some(Sighting { holds, text, likeness }) => {
                    let lead = if holds || likeness == 0.0 { "the text" } else { "the nearest text" };
                    Check { holds, seen: format!("{lead} is {}", quote(&text, 200)) }
                }
                None => Check { holds: false, seen: "there is no visible text".into() },
            })
        })
        .await
    }

    /// What every frame shows, a line at a time.
    pub async fn glance(&self) -> Result<Vec<Shown>> {
        despite_navigation(|| async {
            let frames = self.survey(Care::Fresh).await?.ask::<Vec<Shown>>("glance", |_| Some(json!({}))).await?;
            Ok(frames.into_iter().flat_map(|(_, lines)| lines).collect())
        })
        .await
    }

    /// Whether the element is in `state`, and has `value` if one is given.
    pub async fn check_element(&self, target: &Target, state: ElementState, value: Option<&str>) -> Result<Check> {
        despite_navigation(|| self.judge(target, state, value)).await
    }

    async fn judge(&self, target: &Target, state: ElementState, value: Option<&str>) -> Result<Check> {
        let gone = state == ElementState::Gone;
        let view = self.survey(care_for(Some(target))).await?;
        let matches = match self.matches(&view, target).await {
            Err(error) if gone && error.code == Code::StaleRef => {
                return Ok(Check { holds: true, seen: one_line(&error) });
            }
            matches => matches?,
        };
        // Whether any is visible has one answer however many match.
        let about_presence = value.is_none() && (gone || state == ElementState::Visible);
        let found = match matches[..] {
            [] if gone => return Ok(Check { holds: true, seen: "nothing matches".into() }),
            [] => return Ok(Check { holds: false, seen: one_line(&self.not_found(&view, target).await) }),
            [_, _, ..] if !about_presence => return Err(self.ambiguous(&view, target, &matches).await),
            [found, ..] => found,
        };
        let query = json!({ "id": found.node, "state": state, "value": value });
        let verdict: Verdict = view.frames[found.frame].world.call("checkElement", query).await?;
        let mut node = self.line_of(&view, found, false).await?;
        for remark in verdict.remarks.iter().map(State::spell) {
            node.states.retain(|state| !remark.starts_with(state.as_str()));
            node.states.push(remark);
        }
        Ok(Check { holds: verdict.holds, seen: node.to_string() })
    }
}

fn is_absence(error: &Error) -> bool {
    matches!(error.code, Code::NotFound | Code::NotActionable)
}

fn one_line(error: &Error) -> String {
    error.message.lines().take(2).map(str::trim).collect::<Vec<_>>().join(" ")
}
