//! `build-error` and `stale-code`: what ran is not what is on disk.

use tapline_model::{CodeEvent, Event, EventId};

use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let ids: Vec<_> = stretch.action().map(|action| EventId::Action(action.id)).into_iter().collect();
    of_code(stretch.events).into_iter().map(|finding| Finding { ids: ids.clone(), ..finding }).collect()
}

/// Each once.
pub fn of_code(events: &[Event]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for news in events.iter().filter_map(Event::code) {
        let kind = match news {
            CodeEvent::Updated { .. } | CodeEvent::Unchecked => continue,
            CodeEvent::Stale { .. } => FindingKind::StaleCode,
            CodeEvent::BuildError(_) => FindingKind::BuildError,
        };
        let finding = Finding { kind, ids: Vec::new(), text: news.to_string() };
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn after(news: CodeEvent) -> Scene {
        Scene::click().change(1, How::Added, "Hi").with(2, Entry::Code(news))
    }

    #[test]
    fn old_code_and_a_broken_build_are_named_and_an_update_is_no_finding() {
        let files = vec!["src/a.ts".to_owned()];
        after(CodeEvent::Stale { files: files.clone(), process: Some("node api.js".into()) })
            .says("stale-code node api.js runs code that differs from src/a.ts on disk; restart it");
        let error = BuildError { file: Some("src/a.ts".into()), line: Some(3), message: "Expected )".into() };
        after(CodeEvent::BuildError(error)).says("build-error src/a.ts:3 Expected )");
        after(CodeEvent::Updated { files }).is_silent();
    }
}
