//! Who changes rules, and what they may make them do.

use std::path::{Path, PathBuf};

use tapline_model::text::quote;
use tapline_model::{Code, Error, Result, UrlPattern};
use tapline_rules::{Forward, Outcome, Rule};

use super::Draft;
use crate::{Client, Files};

#[derive(Clone)]
pub struct Author {
    pub(super) name: String,
    /// Each list must cover a rule by itself.
    pub(super) confined: Vec<Vec<UrlPattern>>,
    pub(super) files: Files,
}

impl Author {
    pub fn of(client: &Client) -> Self {
        let confined = Some(client.settings.allow_pattern.clone()).filter(|patterns| !patterns.is_empty());
        Self { name: client.name(), confined: confined.into_iter().collect(), files: client.files() }
    }

    /// Checks a rule that is being written, and makes its paths absolute from `folder`, or else from the client's own.
    /// A path that `earlier` has was allowed then.
    pub fn admit(&self, mut rule: Rule, folder: Option<&Path>, earlier: Option<&Rule>) -> Result<Rule> {
        rule.check()?;
        self.check_place(&rule)?;
        let mut known = earlier.map(|earlier| earlier.then.clone());
        let known = known.as_mut().map(Outcome::paths_mut).unwrap_or_default();
        for path in rule.then.paths_mut().into_iter().filter(|path| !known.contains(path)) {
            // Only the folder of a templated name can be checked now. No request will lead out of it.
            let cut =
                path.find("{{").map(|hole| path[..hole].rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
            let (literal, name) = path.split_at(cut.unwrap_or(path.len()));
            let full = self.files.readable(&folder.map_or(PathBuf::new(), Path::to_owned).join(literal))?;
            *path = if name.is_empty() { full } else { full.join(name) }.to_string_lossy().into_owned();
        }
        Ok(rule)
    }

    /// Deleting, moving and switching are held to the same patterns as writing.
    pub(super) fn check_change(&self, before: &Draft, after: &Draft) -> Result<()> {
        let names = |draft: &Draft| draft.groups().iter().map(|group| group.name.clone()).collect::<Vec<_>>();
        let moves_all = before.is_off() != after.is_off() || !names(after).starts_with(&names(before));
        let all = [before, after].into_iter().flat_map(|draft| &draft.rules);
        let mut changed = all.filter(|(id, _)| !self.confined.is_empty() && (moves_all || after.touched.contains(id)));
        changed.try_for_each(|(id, ranked)| self.check_place(&ranked.live.rule).map_err(|error| error.within(id)))
    }

    pub fn check_place(&self, rule: &Rule) -> Result<()> {
        if self.confined.is_empty() {
            return Ok(());
        }
        let targets = rule.then.steps().iter().filter_map(|step| match step {
            Outcome::Forward(Forward { to: Some(to), .. }) if to.contains("{{") => Some("*".to_owned()),
            Outcome::Forward(Forward { to: Some(to), .. }) => {
                Some(format!("{}{}", to.trim_end_matches('/'), path_of(rule)))
            }
            _ => None,
        });
        for place in [rule.when.reach()].into_iter().chain(targets) {
            let covers = |allowed: &UrlPattern| place.parse().is_ok_and(|place| allowed.covers(&place));
            if let Some(allowed) = self.confined.iter().find(|allowed| !allowed.iter().any(covers)) {
                let allowed: Vec<_> = allowed.iter().map(UrlPattern::as_str).collect();
                let message = format!("{} is not within {}", quote(&place, 200), allowed.join(" or "));
                return Err(Error::new(Code::Denied, message).hint("only the user can widen --allow-pattern"));
            }
        }
        Ok(())
    }
}

/// The paths that a rule's requests are forwarded with.
fn path_of(rule: &Rule) -> String {
    let strips =
        rule.then.steps().iter().any(|step| matches!(step, Outcome::Forward(Forward { strip_prefix: Some(_), .. })));
    let start =
        rule.when.url.as_ref().filter(|_| !strips).map(|url| url.path_start().0).filter(|start| !start.is_empty());
    format!("{}*", start.unwrap_or("/"))
}
