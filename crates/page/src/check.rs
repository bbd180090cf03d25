//! Conditions to wait for, each with what was seen instead.

use serde::Deserialize;
use serde_json::json;
use tapline_model::text::{inline, quote};
use tapline_model::{Code, ElementState, Error, Result, Shown, Target, Unseen, UnseenKind};

use crate::line::State;
use crate::resolve::{Found, Scope, care_for};
use crate::survey::{Care, View};
use crate::world::NodeId;
use crate::{Page, despite_navigation};

/// How many of a target's matches are looked at for one that is visible.
const MOST_LOOKED_AT: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Check {
    pub holds: bool,
    /// What is there, in one short line. Empty if that would only repeat the condition.
    pub seen: String,
    /// What could not be looked at. Empty for a check that holds.
    pub unseen: Vec<Unseen>,
}

/// Text to look for.
#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub text: String,
    pub within: Option<Target>,
    pub ignore_case: bool,
    /// It must be absent.
    pub gone: bool,
}

/// What one frame has of a phrase.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sighting {
    /// It is drawn, though perhaps where nobody can see it.
    pub present: bool,
    pub shown: bool,
    /// Why what is present is not shown.
    pub obstruction: String,
    /// It is there only in another letter case.
    pub other_case: bool,
    pub in_field: bool,
    /// The line that holds it, or else the likest.
    pub text: String,
    pub likeness: f64,
}

/// What the frames that answered show, a line at a time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Glance {
    pub lines: Vec<Shown>,
    pub unseen: Vec<Unseen>,
}

#[derive(Deserialize)]
struct ElementCheck {
    holds: bool,
    remarks: Vec<State>,
}

impl Check {
    pub fn new(holds: bool, seen: impl Into<String>) -> Self {
        Self { holds, seen: seen.into(), unseen: Vec::new() }
    }

    /// It cannot be told, and so does not hold.
    pub fn unknown(unseen: Vec<Unseen>) -> Self {
        Self { holds: false, seen: String::new(), unseen }
    }
}

impl Phrase {
    /// Finding it needs one frame that shows it. Its absence needs an answer from every frame.
    pub fn judge(&self, sightings: Vec<Sighting>, unread: Vec<Unseen>) -> Check {
        let rank = |it: &Sighting| (it.shown, it.present, it.other_case);
        let best =
            sightings.into_iter().rev().max_by(|a, b| rank(a).cmp(&rank(b)).then(a.likeness.total_cmp(&b.likeness)));
        let best = best.unwrap_or_default();
        let line = match (best.in_field, best.text.as_str()) {
            (true, "") => "a secret field's value".to_owned(),
            (true, text) => format!("{} in a field", quote(text, 200)),
            (false, text) => quote(text, 200),
        };
        if self.gone {
            return if best.present {
                Check::new(false, format!("it is still there: {line}"))
            } else if !unread.is_empty() {
                Check::unknown(unread)
            } else if best.other_case {
                Check::new(true, format!("only {line}, in another letter case"))
            } else {
                Check::new(true, "")
            };
        }
        if best.shown {
            let is_all = !best.in_field && best.text == self.text.trim();
            return Check::new(true, if is_all { String::new() } else { line });
        }
        let seen = if best.present {
            format!("it is in the page, but nobody can see it: {}", inline(&best.obstruction, 120))
        } else if best.other_case {
            format!("the text is {line}, which only ignore_case would take")
        } else if best.text.is_empty() {
            "there is no visible text".to_owned()
        } else if best.likeness == 0.0 {
            format!("the text is {line}")
        } else {
            format!("the nearest text is {line}")
        };
        Check { holds: false, seen, unseen: unread }
    }
}

impl Page {
    /// Looks in every frame and shadow root.
    pub async fn check_text(&self, phrase: &Phrase) -> Result<Check> {
        if phrase.text.trim().is_empty() {
            return Err(Error::invalid("the text to look for is empty").hint("give some of the words that should show"));
        }
        despite_navigation(|| async {
            let view = self.survey(care_for(phrase.within.as_ref())).await?;
            let scope = match self.scope(&view, phrase.within.as_ref()).await {
                Err(error) if is_absence(&error) => return Ok(self.absent(&view, phrase.gone, one_line(&error)).await),
                scope => scope?,
            };
            let query = json!({ "text": phrase.text, "ignoreCase": phrase.ignore_case });
            let answers = view.ask::<Sighting>("checkText", |frame| scope.around(frame, query.clone())).await?;
            let unread = self.name_unread(&view, unread_within(&view, &scope).await?).await;
            Ok(phrase.judge(answers.into_iter().map(|(_, sighting)| sighting).collect(), unread))
        })
        .await
    }

    /// Returns once the page has done all that it was doing when it was asked.
    pub async fn ping(&self) -> Result<()> {
        self.session.call::<tapline_cdp::Ignored>("Runtime.evaluate", json!({ "expression": "0" })).await?;
        Ok(())
    }

    pub async fn glance(&self) -> Result<Glance> {
        despite_navigation(|| async {
            let view = self.survey(Care::Fresh).await?;
            let frames = view.ask::<Vec<Shown>>("glance", |_| Some(json!({}))).await?;
            let lines = frames.into_iter().flat_map(|(_, lines)| lines).collect();
            Ok(Glance { lines, unseen: self.name_unread(&view, view.unread()).await })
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
                return Ok(self.absent(&view, true, String::new()).await);
            }
            matches => matches?,
        };
        // Whether any is visible has one answer however many match.
        let about_presence = value.is_none() && (gone || state == ElementState::Visible);
        let first = match matches[..] {
            [] if gone => return Ok(self.absent(&view, true, String::new()).await),
            [] => return Ok(self.absent(&view, false, one_line(&self.not_found(&view, target).await)).await),
            [_, _, ..] if !about_presence => return Err(self.ambiguous(&view, target, &matches).await),
            [first, ..] => first,
        };
        let check = self.check_one(&view, first, state, value).await?;
        if gone && check.holds {
            return Ok(self.absent(&view, true, check.seen).await);
        }
        if !gone && !check.holds {
            for other in matches.into_iter().take(MOST_LOOKED_AT).skip(1) {
                let other = self.check_one(&view, other, state, value).await?;
                if other.holds {
                    return Ok(other);
                }
            }
        }
        Ok(check)
    }

    async fn check_one(&self, view: &View, found: Found, state: ElementState, value: Option<&str>) -> Result<Check> {
        let query = json!({ "id": found.node, "state": state, "value": value });
        let checked: ElementCheck = view.frames[found.frame].world.call("checkElement", query).await?;
        let mut node = self.line_of(view, found, false).await?;
        for remark in checked.remarks.iter().map(State::spell) {
            node.states.retain(|state| !remark.starts_with(state.as_str()));
            node.states.push(remark);
        }
        Ok(Check::new(checked.holds, node.to_string()))
    }

    /// No frame that answered has what was asked about. One that did not answer may.
    async fn absent(&self, view: &View, is_wanted: bool, seen: String) -> Check {
        let unseen = self.name_unread(view, view.unread()).await;
        Check { holds: is_wanted && unseen.is_empty(), seen, unseen }
    }

    pub(crate) async fn name_unread(&self, view: &View, holders: Vec<Found>) -> Vec<Unseen> {
        let mut unseen = Vec::new();
        for holder in holders {
            let name =
                self.line_of(view, holder, false).await.map_or("a frame".into(), |node| node.element.to_string());
            let frame = Unseen::new(UnseenKind::Frame, format!("{name} could not be read"));
            if !unseen.contains(&frame) {
                unseen.push(frame);
            }
        }
        unseen
    }
}

async fn unread_within(view: &View, scope: &Scope) -> Result<Vec<Found>> {
    if view.unread().is_empty() {
        return Ok(Vec::new());
    }
    let inside = view.ask::<Vec<NodeId>>("framesWithin", |frame| scope.around(frame, json!({}))).await?;
    let is_inside =
        |holder: &Found| inside.iter().any(|(frame, nodes)| *frame == holder.frame && nodes.contains(&holder.node));
    // A frame that was surveyed, and fell silent later, is in the scope by itself.
    let was_asked = |holder: &Found| {
        view.held_by(holder.frame, holder.node).is_some_and(|frame| scope.around(frame, json!({})).is_some())
    };
    Ok(view.unread().into_iter().filter(|holder| is_inside(holder) || was_asked(holder)).collect())
}

fn is_absence(error: &Error) -> bool {
    matches!(error.code, Code::NotFound | Code::NotActionable)
}

fn one_line(error: &Error) -> String {
    error.message.lines().take(2).map(str::trim).collect::<Vec<_>>().join(" ")
}
