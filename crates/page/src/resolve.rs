//! From a target to the elements it names, step by step and across frames.

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_model::text::{inline, quote};
use tapline_model::{Code, Error, Node, Ref, Result, Target, TargetStep};

use crate::Page;
use crate::line::{Line, without_secrets};
use crate::survey::{Care, View};
use crate::world::NodeId;

/// How many of an ambiguous target's matches its error lists.
const LISTED: usize = 6;

/// An element, and its frame in the [`View`] that it was found in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    pub frame: usize,
    pub node: NodeId,
}

/// Where in each frame of a [`View`] to search.
pub struct Scope(Vec<Option<Value>>);

#[derive(Deserialize)]
struct Matches {
    /// How good these are; lower is better. Worse ones are not sent.
    rank: u32,
    /// Each with its position in the document.
    nodes: Vec<(NodeId, u32)>,
    #[serde(default)]
    malformed: bool,
}

impl Scope {
    /// `argument` with a `within` for the frame, or nothing when the frame is out of scope.
    pub fn around(&self, frame: usize, mut argument: Value) -> Option<Value> {
        argument["within"] = self.0[frame].clone()?;
        Some(argument)
    }
}

impl View {
    pub fn everywhere(&self) -> Scope {
        Scope(vec![Some(Value::Null); self.frames.len()])
    }

    /// The inside of these elements, and all of every frame among them.
    pub async fn inside(&self, elements: &[Found]) -> Result<Scope> {
        let of_frame = |frame| {
            let nodes: Vec<_> = elements.iter().filter(|found| found.frame == frame).map(|found| found.node).collect();
            (!nodes.is_empty()).then(|| json!(nodes))
        };
        let mut scope = Scope((0..self.frames.len()).map(of_frame).collect());
        if self.frames.len() > 1 {
            let owners = self.ask::<Vec<NodeId>>("framesWithin", |frame| scope.around(frame, json!({}))).await?;
            for (parent, owners) in owners {
                for held in owners.into_iter().filter_map(|owner| self.held_by(parent, owner)) {
                    let below = |frame: &usize| self.frames[*frame].path.starts_with(&self.frames[held].path);
                    (0..self.frames.len()).filter(below).for_each(|frame| scope.0[frame] = Some(Value::Null));
                }
            }
        }
        Ok(scope)
    }
}

/// Listeners decide only what counts as `clickable`, and finding them takes a moment.
pub fn care_for(target: Option<&Target>) -> Care {
    let clickable = |step: &TargetStep| matches!(step, TargetStep::Role { role, .. } if role == "clickable");
    if target.is_some_and(|target| target.steps().iter().any(clickable)) { Care::Listeners } else { Care::Fresh }
}

impl Page {
    /// The one element that `target` names.
    pub(crate) async fn resolve(&self, view: &View, target: &Target) -> Result<Found> {
        match self.matches(view, target).await?[..] {
            [] => Err(self.not_found(view, target).await),
            [found] => Ok(found),
            ref several => Err(self.ambiguous(view, target, several).await),
        }
    }

    pub(crate) async fn scope(&self, view: &View, within: Option<&Target>) -> Result<Scope> {
        match within {
            Some(target) => view.inside(&[self.resolve(view, target).await?]).await,
            None => Ok(view.everywhere()),
        }
    }

    /// The equally best matches, in page order.
    pub(crate) async fn matches(&self, view: &View, target: &Target) -> Result<Vec<Found>> {
        self.follow(view, target.steps()).await
    }

    async fn follow(&self, view: &View, steps: &[TargetStep]) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let query = match step {
                TargetStep::Nth(position) => {
                    found = found.get(position - 1).copied().into_iter().collect();
                    continue;
                }
                TargetStep::Ref(reference) => {
                    found = vec![self.living(view, *reference).await?];
                    continue;
                }
                TargetStep::Role { role, name } => json!({ "role": role, "name": name }),
                TargetStep::Text(text) => json!({ "text": text }),
                TargetStep::Css(selector) => json!({ "css": selector }),
            };
            let scope = if index == 0 { view.everywhere() } else { view.inside(&found).await? };
            let answers = view.ask::<Matches>("match", |frame| scope.around(frame, query.clone())).await?;
            if answers.iter().any(|(_, matches)| matches.malformed) {
                let message = format!("{} is not a valid CSS selector", inline(&step.to_string(), 200));
                return Err(Error::invalid(message).hint(r#"to match by text, add a step: css=li >> text "Ada""#));
            }
            found = best(view, answers);
        }
        Ok(found)
    }

    pub(crate) async fn living(&self, view: &View, reference: Ref) -> Result<Found> {
        let (known, last) = {
            let refs = self.refs.lock();
            let mut frames = view.frames.iter().enumerate();
            (frames.find_map(|(frame, of)| Some(Found { frame, node: refs.node(&of.world, reference)? })), refs.last())
        };
        if let Some(found) = known
            && view.frames[found.frame].world.call("alive", json!(found.node)).await?
        {
            return Ok(found);
        }
        if let Some(found) = known
            && let Some(error) = self.shows_another(view, found, reference).await?
        {
            return Err(error);
        }
        let error = match known {
            Some(_) => Error::new(Code::StaleRef, format!("{reference} is stale: its element has left the page")),
            None if reference > last || reference.0 == 0 => {
                Error::new(Code::NotFound, format!("no element has the ref {reference}"))
            }
            None => Error::new(
                Code::StaleRef,
                format!("{reference} is stale: it belongs to an earlier page, a frame that is gone, or another tab"),
            ),
        };
        Err(error.next("take a new snapshot, or name the element by role and name", "snapshot", json!({})))
    }

    /// The refusal for a ref whose node a list has given to another item.
    async fn shows_another(&self, view: &View, found: Found, reference: Ref) -> Result<Option<Error>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Replacement {
            node: Line,
            /// A part of the row has stayed, and a part has changed places with another's.
            is_split: bool,
            item: Option<Line>,
        }
        let world = &view.frames[found.frame].world;
        let Some(Replacement { node, item, is_split }) = world.call("replacement", json!(found.node)).await? else {
            return Ok(None);
        };
        let show = |line| without_secrets(self.show(world, line));
        let now = if is_split { "may show another item now" } else { "now shows another item" };
        let message = format!("{reference} is stale: its place in the list {now}, {}", show(&node));
        let hint = match &item {
            _ if is_split => "if that is the one you mean, use its new ref".into(),
            Some(item) => format!("the item that it stood for is now {}", show(item)),
            None => "the item that it stood for is not in the list now; name it by its text, or take a snapshot".into(),
        };
        Ok(Some(Error::new(Code::StaleRef, message).hint(hint)))
    }

    /// An element as one line with a ref, and with where it is if `placed`.
    pub(crate) async fn line_of(&self, view: &View, found: Found, placed: bool) -> Result<Node> {
        let world = &view.frames[found.frame].world;
        let line: Line = world.call("describe", json!({ "id": found.node, "placed": placed })).await?;
        Ok(without_secrets(self.show(world, &line)))
    }

    pub(crate) async fn ambiguous(&self, view: &View, target: &Target, matches: &[Found]) -> Error {
        let mut message = format!("{} matches {} elements:", brief(target), matches.len());
        for &found in matches.iter().take(LISTED) {
            match self.line_of(view, found, true).await {
                Ok(node) => message += &format!("\n  {node}"),
                Err(error) => return error,
            }
        }
        if matches.len() > LISTED {
            message += &format!("\n  and {} more", matches.len() - LISTED);
        }
        Error::new(Code::Ambiguous, message).hint("use one's ref, put its container and >> in front, or add >> nth=1")
    }

    /// Says which step found nothing, and what came nearest.
    pub(crate) async fn not_found(&self, view: &View, target: &Target) -> Error {
        self.explain_absence(view, target).await.unwrap_or_else(|error| error)
    }

    async fn explain_absence(&self, view: &View, target: &Target) -> Result<Error> {
        let steps = target.steps();
        let (mut failed, mut before) = (0, Vec::new());
        while failed + 1 < steps.len() {
            let found = self.follow(view, &steps[..=failed]).await?;
            if found.is_empty() {
                break;
            }
            (failed, before) = (failed + 1, found);
        }
        let scope = if failed == 0 { view.everywhere() } else { view.inside(&before).await? };
        let mut message = format!("nothing matches {}", brief(target));
        let (role, name) = match &steps[failed] {
            TargetStep::Role { role, name } => (role.as_str(), name.as_deref().unwrap_or_default()),
            TargetStep::Text(text) => ("", text.as_str()),
            TargetStep::Nth(_) => {
                message += &format!(": the step before nth= finds only {}", before.len());
                ("", "")
            }
            TargetStep::Css(_) | TargetStep::Ref(_) => ("", ""),
        };
        if steps.len() > 1 && !matches!(steps[failed], TargetStep::Nth(_)) {
            message += &format!(": step {} finds nothing", failed + 1);
        }
        if !name.is_empty() {
            let query = json!({ "role": role, "name": name });
            let hidden = view.ask::<Option<String>>("hiddenMatch", |frame| scope.around(frame, query.clone())).await?;
            if let Some(by) = hidden.into_iter().find_map(|(_, by)| by) {
                let message = format!("{} is in the page but hidden, by {}", brief(target), inline(&by, 80));
                return Ok(Error::new(Code::NotActionable, message).next("open what holds it", "snapshot", json!({})));
            }
        }
        let mut nearest = self.rank(view, &scope, &format!("{name} {role}"), 4).await?;
        if nearest.is_empty() && !role.is_empty() {
            nearest = self.rank(view, &scope, role, 4).await?;
        }
        if !nearest.is_empty() {
            message += "; nearest:";
            nearest.into_iter().for_each(|node| message += &format!("\n  {}", without_secrets(node)));
        }
        Ok(Error::new(Code::NotFound, message).next("see what the page has", "snapshot", json!({})))
    }
}

fn best(view: &View, answers: Vec<(usize, Matches)>) -> Vec<Found> {
    let rank = answers.iter().filter(|(_, matches)| !matches.nodes.is_empty()).map(|(_, matches)| matches.rank).min();
    let mut found = Vec::new();
    for (frame, matches) in answers.into_iter().filter(|(_, matches)| Some(matches.rank) == rank) {
        let path = &view.frames[frame].path;
        found.extend(matches.nodes.into_iter().map(|(node, at)| ([&path[..], &[at]].concat(), Found { frame, node })));
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found.into_iter().map(|(_, found)| found).collect()
}

/// A target, short enough for a message.
pub fn brief(target: &Target) -> String {
    inline(&target.to_string(), 200)
}

/// Several texts for a message: `"a", "b" and 3 more`.
pub fn listed(texts: &[String], most: usize) -> String {
    let shown: Vec<_> = texts.iter().take(most).map(|text| quote(text, 60)).collect();
    let more = texts.len().saturating_sub(most);
    shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}
