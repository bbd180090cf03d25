//! Where a case starts: the actions that led to its failure, and the cookies and storage that they found.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tapline_engine::Namespace;
use tapline_model::{ActionId, Address, BrowserState, Cookie, Event, split_origin};

use crate::record::opens_page;

/// What the browser is given just before a step.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Start {
    /// Counted from 0.
    pub step: usize,
    pub state: BrowserState,
}

pub(super) struct Lead {
    pub actions: Vec<Event>,
    /// Each with the action that it goes before. Empty if nothing is known.
    pub states: Vec<(ActionId, BrowserState)>,
}

impl Lead {
    /// `all` are the actions of some tabs up to the failure. It takes them from `since`, or else from the last page
    /// that was opened, after the visit in which a password was typed. Signing in again outlasts a session's cookie.
    pub(super) fn of(namespace: &Namespace, all: &[Event], since: Option<ActionId>) -> Self {
        let state_at = |index: usize| -> Option<Arc<BrowserState>> {
            let event = &all[index];
            let previous = all[..index].iter().rfind(|earlier| earlier.tab == event.tab);
            namespace.history.state_at(event.tab?, previous.map_or(0, |earlier| earlier.seq), event.seq)
        };
        let before = |index: usize, state: BrowserState| all.get(index)?.action().map(|record| (record.id, state));
        let visit_of = |index: usize| (0..=index).rfind(|at| all.get(*at).is_some_and(starts_visit)).unwrap_or(0);
        let from = |first: usize| {
            let state = (first < all.len()).then(|| state_at(visit_of(first))).flatten();
            let states = state.and_then(|state| before(first, (*state).clone()));
            Self { actions: all[first..].to_vec(), states: states.into_iter().collect() }
        };
        if let Some(since) = since {
            return from(all.partition_point(|event| event.action().is_some_and(|record| record.id < since)));
        }
        let last_visit = visit_of(all.len());
        let Some(typed) = all.iter().rposition(types_secret).filter(|typed| *typed < last_visit) else {
            return from(last_visit);
        };
        let sign_in = visit_of(typed);
        let next_visit = (typed + 1..last_visit).find(|at| starts_visit(&all[*at])).unwrap_or(last_visit);
        let mut lead = Self { actions: [&all[sign_in..next_visit], &all[last_visit..]].concat(), states: Vec::new() };
        if let (Some(signed_out), Some(signed_in), Some(last)) =
            (state_at(sign_in), state_at(next_visit), state_at(last_visit))
        {
            if is_undone(&added(&signed_out, &signed_in), &last) {
                return from(last_visit);
            }
            lead.states.extend(before(sign_in, (*signed_out).clone()));
            lead.states.extend(before(last_visit, added(&signed_in, &last)));
        }
        lead
    }
}

fn starts_visit(event: &Event) -> bool {
    event.action().is_some_and(opens_page)
}

fn types_secret(event: &Event) -> bool {
    let mut inputs = event.action().into_iter().flat_map(|record| &record.touched);
    inputs.any(|input| input.element.as_ref().is_some_and(|element| element.sensitive))
}

fn is_same_cookie(a: &Cookie, b: &Cookie) -> bool {
    (&a.name, &a.domain, &a.path) == (&b.name, &b.domain, &b.path)
}

/// What is new or different in `later`.
fn added(earlier: &BrowserState, later: &BrowserState) -> BrowserState {
    let mut added = later.clone();
    added
        .cookies
        .retain(|cookie| !earlier.cookies.iter().any(|old| is_same_cookie(old, cookie) && old.value == cookie.value));
    if earlier.origin == later.origin {
        added.local.retain(|item| !earlier.local.contains(item));
        added.session.retain(|item| !earlier.session.contains(item));
    }
    added
}

/// All that the sign-in gave has been taken away, as by signing out.
fn is_undone(gained: &BrowserState, last: &BrowserState) -> bool {
    let lost_cookies =
        gained.cookies.iter().map(|cookie| !last.cookies.iter().any(|kept| is_same_cookie(kept, cookie)));
    let is_kept = |name: &str| last.local.iter().chain(&last.session).any(|kept| kept.name == name);
    let items = gained.local.iter().chain(&gained.session).filter(|_| gained.origin == last.origin);
    let lost: Vec<bool> = lost_cookies.chain(items.map(|item| !is_kept(&item.name))).collect();
    !lost.is_empty() && lost.iter().all(|is_lost| *is_lost)
}

/// Drops the cookies of hosts that the run did not call: in someone's own browser, those are all their sign-ins.
pub(super) fn narrow(state: &mut BrowserState, run: &[Event]) {
    let urls = run.iter().filter_map(Event::exchange).map(|call| call.url.as_str()).chain([state.origin.as_str()]);
    let hosts: std::collections::HashSet<String> = urls.map(|url| Address::of(url).host.to_owned()).collect();
    state.cookies.retain(|cookie| match cookie.domain.strip_prefix('.') {
        Some(domain) => hosts.iter().any(|host| host == domain || host.ends_with(&cookie.domain)),
        None => hosts.contains(&cookie.domain),
    });
}

impl Start {
    pub(crate) fn is_empty(&self) -> bool {
        self.state.cookies.is_empty() && self.state.local.is_empty() && self.state.session.is_empty()
    }

    /// For the same app on another port.
    pub(super) fn move_origin(&mut self, from: &str, to: &str) {
        if self.state.origin == split_origin(from).0 {
            self.state.origin = split_origin(to).0.to_owned();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(cookies: &[(&str, &str)]) -> BrowserState {
        let cookies: Vec<_> = cookies
            .iter()
            .map(|(name, domain)| json!({ "name": name, "value": "1", "domain": domain, "path": "/" }))
            .collect();
        serde_json::from_value(json!({ "origin": "http://app.a.test", "cookies": cookies })).unwrap()
    }

    #[test]
    fn a_sign_in_is_undone_once_all_that_it_gave_has_gone() {
        let (theme, session) = (("theme", "app.a.test"), ("session", "app.a.test"));
        let gained = added(&state(&[theme]), &state(&[theme, session]));
        assert!(is_undone(&gained, &state(&[theme])));
        assert!(!is_undone(&gained, &state(&[session])));
        assert!(!is_undone(&state(&[]), &state(&[])));
    }

    #[test]
    fn the_cookies_of_other_sites_are_not_kept() {
        let mut all =
            state(&[("own", "app.a.test"), ("parent", ".a.test"), ("mail", ".b.test"), ("sibling", "x.a.test")]);
        narrow(&mut all, &[]);
        assert_eq!(all, state(&[("own", "app.a.test"), ("parent", ".a.test")]));
    }
}
