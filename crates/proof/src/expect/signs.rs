//! The absence of errors, of one error, or of one kind of finding.

use tapline_engine::SqlSight;
use tapline_findings::FindingKind;
use tapline_model::{Event, Level, LogOrigin, Result, Unseen, UnseenKind};

use super::Judged;
use super::look::Look;
use super::queries::unseen_servers;

impl Look<'_> {
    pub(super) async fn signs(&self) -> Result<Judged> {
        let (expect, timeline) = (self.expect, &self.namespace.timeline);
        let mut errors = self.errors().await?;
        if !expect.no_errors {
            errors.total = 0;
        }
        if expect.no_error.is_none() && expect.no_finding.is_none() && !expect.backend {
            return Ok(errors.judge());
        }
        let tabs = self.run.tabs.as_deref().unwrap_or_default();
        // The span begins with the action that opened the page, whose findings count too.
        let log = timeline.run_log(tabs, self.run.after.saturating_sub(1), timeline.head()).await?;
        let is_named = |event: &&Event| {
            let entry =
                event.console().filter(|entry| entry.level == Level::Error || entry.origin == LogOrigin::Caught);
            entry.zip(expect.no_error.as_ref()).is_some_and(|(entry, text)| entry.text.contains(text))
        };
        if let Some(event) = log.events.iter().find(is_named) {
            return Ok(Judged::failed("there was:", vec![event.clone()]));
        }
        if let Some((action, found)) = log.findings.iter().find(|(_, found)| Some(found.kind) == expect.no_finding) {
            return Ok(Judged::failed(format!("after {action}, {}: {}", found.kind, found.text), Vec::new()));
        }
        errors.unseen.extend(log.unseen);
        let sight = |port| self.namespace.processes.sql_sight(port);
        if matches!(expect.no_finding, Some(FindingKind::NPlusOne | FindingKind::Uncommitted)) {
            errors.unseen.extend(unseen_servers(&log.events, sight));
        }
        if expect.backend && sight(None) == SqlSight::None {
            errors.unseen.push(Unseen::new(UnseenKind::Backend, "no backend runs under exec"));
        }
        Ok(errors.judge())
    }
}
