//! What a reply counts and does not show: what the project has muted, and requests to a host whose refusal has been told.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_findings::Finding;
use tapline_model::text::count;
use tapline_model::{Address, Cause, Event, Level, Resource, Result, Seq};

use crate::context::Context;
use crate::text::Text;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Noise {
    /// Failed requests, errors and findings that the `mute` setting covers.
    pub muted_problems: usize,
    /// Calls to hosts that the host list refuses, as an earlier reply has told.
    pub refused_again: usize,
}

impl Noise {
    /// Also gives the places of the events to leave out, and takes the findings about those away.
    pub(super) fn among(cx: &Context, events: &[Event], findings: &mut Vec<Finding>) -> Result<(Self, HashSet<Seq>)> {
        let (settings, tabs) = (&cx.client.settings, &cx.namespace()?.tabs);
        let (mut noise, mut places, mut ids) = (Self::default(), HashSet::new(), HashSet::new());
        for event in events.iter().filter(|event| event.action().is_none()) {
            let is_muted = settings.mute.iter().any(|filter| !filter.is_empty() && filter.matches(event));
            let refused = event.exchange().filter(|call| {
                let is_blocked = call.failure.as_ref().is_some_and(|failure| failure.cause == Cause::Blocked);
                is_blocked && call.resource != Resource::Document && settings.hosts.check(&call.url).is_err()
            });
            if is_muted {
                let is_error = event.console().is_some_and(|entry| entry.level == Level::Error && !entry.about_request);
                noise.muted_problems += usize::from(is_error || event.exchange().is_some_and(|call| call.is_failed()));
            } else if let Some(call) =
                refused.filter(|call| !tabs.is_new_refusal(&cx.client, Address::of(&call.url).host))
            {
                noise.refused_again += usize::from(call.resource.is_api());
            } else {
                continue;
            }
            places.insert(event.seq);
            ids.extend(event.entry.id());
        }
        let all = findings.len();
        findings.retain(|finding| finding.ids.first().is_none_or(|id| !ids.contains(id)));
        noise.muted_problems += all - findings.len();
        Ok((noise, places))
    }

    pub(super) fn render(&self, out: &mut Text) {
        if self.muted_problems > 0 {
            out.line(count(self.muted_problems, "muted problem"));
        }
        if self.refused_again > 0 {
            say!(out, "{} to a refused host", count(self.refused_again, "more call"));
        }
    }
}
