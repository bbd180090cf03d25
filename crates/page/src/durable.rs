//! Naming an element so that a later run, or another tool, finds it again.

use serde::Deserialize;
use serde_json::json;
use tapline_model::{Element, Result, Target, TargetStep};

use crate::Page;
use crate::resolve::{Found, care_for};
use crate::survey::View;

#[derive(Deserialize)]
pub(crate) struct Step {
    role: Option<String>,
    name: Option<String>,
    text: Option<String>,
    css: Option<String>,
    nth: Option<usize>,
}

impl Step {
    pub(crate) fn read(self) -> Option<TargetStep> {
        let by_role = self.role.map(|role| TargetStep::Role { role, name: self.name });
        let by_place = self.css.map(TargetStep::Css).or(self.nth.map(TargetStep::Nth));
        by_role.or(self.text.map(TargetStep::Text)).or(by_place)
    }
}

impl Page {
    /// A lasting name for the one element that `target` names now.
    pub async fn durable(&self, target: &Target) -> Option<Target> {
        let view = self.survey(care_for(Some(target))).await.ok()?;
        self.name(&view, self.resolve(&view, target).await.ok()?).await
    }

    /// `None` if the target that was given will do: it has no ref, leaves no frame unsaid, and has the name in full.
    pub(crate) async fn rename(&self, view: &View, found: Found, given: &Target, is: &Element) -> Option<Target> {
        let is_loose = match given.steps().last()? {
            TargetStep::Role { role, name } => {
                role == "clickable" || name.as_ref().is_some_and(|name| *name != is.name)
            }
            _ => false,
        };
        if given.has_ref() || found.frame > 0 || is_loose { self.name(view, found).await } else { None }
    }

    pub(crate) async fn name(&self, view: &View, found: Found) -> Option<Target> {
        let mut chain = vec![found];
        while let Some((parent, node)) = &view.frames[chain[0].frame].owner {
            chain.insert(0, Found { frame: view.index_of(parent)?, node: *node });
        }
        let mut steps = Vec::new();
        for link in chain {
            steps = self.lead_to(view, link, &steps).await.ok()??;
        }
        Target::of(steps)
    }

    /// `before`, followed by the best steps that find `found` alone.
    async fn lead_to(&self, view: &View, found: Found, before: &[TargetStep]) -> Result<Option<Vec<TargetStep>>> {
        let namings: Vec<Vec<Step>> =
            view.frames[found.frame].world.call("namings", json!({ "id": found.node })).await?;
        let mut counted = None;
        for naming in namings {
            let steps: Vec<_> = before.iter().cloned().chain(naming.into_iter().filter_map(Step::read)).collect();
            let Some(target) = Target::of(steps.clone()) else { continue };
            let matches = self.matches(view, &target).await?;
            if matches == [found] {
                return Ok(Some(steps));
            }
            let place = matches.iter().position(|other| *other == found);
            counted = place.map(|place| [steps, vec![TargetStep::Nth(place + 1)]].concat()).or(counted);
        }
        if counted.is_some() {
            return Ok(counted);
        }
        let selector: String = view.frames[found.frame].world.call("position", json!({ "id": found.node })).await?;
        let steps = [before, &[TargetStep::Css(selector)]].concat();
        let Some(target) = Target::of(steps.clone()) else { return Ok(None) };
        Ok(match &self.matches(view, &target).await?[..] {
            [only] if *only == found => Some(steps),
            matches => matches
                .iter()
                .position(|other| *other == found)
                .map(|at| [steps, vec![TargetStep::Nth(at + 1)]].concat()),
        })
    }
}
