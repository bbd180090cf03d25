//! Whether an edit is still on its way into the page or a server. It reads no clock and no file.

use tapline_model::Millis;

use crate::processes::Restart;

/// How long after an edit each may take to show that it has seen it. Angular says nothing until it has built, Django's
/// reloader looks once a second, and nodemon waits as long.
const PAGE_NOTICES_WITHIN: Millis = 5000;
const RELOADER_NOTICES_WITHIN: Millis = 2500;
/// The same for a file that nothing is known to run, which may be a server's component or may be a test.
const ANY_NOTICES_WITHIN: Millis = 1000;
/// The longest wait for a build or a start that is under way.
pub(super) const LONGEST: Millis = 30_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Running {
    #[default]
    NotLoaded,
    Old,
    New,
}

/// What is known of one edit.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub age: Millis,
    pub is_of_data: bool,
    pub in_page: Running,
    pub in_server: Running,
    /// Of the page's development server, if it has one.
    pub build: Option<Build>,
    pub restart: Restart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Build {
    /// It has said nothing since the edit.
    Silent,
    Building,
    /// It has closed its socket, as it does for an edit of its configuration.
    Restarting,
    Done,
    Failed,
}

/// Whether a development server that gave these signs has seen an edit.
pub(super) fn has_noticed<'a>(signs: impl IntoIterator<Item = &'a Millis>, edited_at: Millis) -> bool {
    signs.into_iter().any(|sign| (edited_at..edited_at + PAGE_NOTICES_WITHIN).contains(sign))
}

impl Progress {
    pub(super) fn is_on_its_way(&self) -> bool {
        self.age < self.page_limit().max(self.server_limit())
    }

    fn page_limit(&self) -> Millis {
        match (self.build, self.in_page) {
            (Some(Build::Building), _) => LONGEST,
            (Some(Build::Restarting), _) => 2 * PAGE_NOTICES_WITHIN,
            (Some(Build::Silent | Build::Done), Running::Old) => PAGE_NOTICES_WITHIN,
            (Some(Build::Silent), Running::NotLoaded) if self.in_server == Running::NotLoaded => ANY_NOTICES_WITHIN,
            _ => 0,
        }
    }

    fn server_limit(&self) -> Millis {
        let Restart { is_down, is_starting, has_crashed, may_be_watched, has_parent, .. } = self.restart;
        let is_pages = self.in_page != Running::NotLoaded && self.in_server == Running::NotLoaded;
        match self.in_server {
            _ if is_down && is_starting => LONGEST,
            _ if is_pages || has_crashed => 0,
            Running::Old => RELOADER_NOTICES_WITHIN,
            _ if is_down => RELOADER_NOTICES_WITHIN,
            Running::NotLoaded if self.is_of_data && has_parent => ANY_NOTICES_WITHIN / 2,
            Running::NotLoaded if may_be_watched && !self.is_of_data => RELOADER_NOTICES_WITHIN,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The age at which the wait ends.
    fn limit(progress: Progress) -> Millis {
        (0..).step_by(100).find(|age| !Progress { age: *age, ..progress }.is_on_its_way()).unwrap()
    }

    #[test]
    fn a_page_is_waited_for_only_while_its_server_may_yet_update_it() {
        let page = |build, in_page| limit(Progress { build, in_page, ..Progress::default() });
        assert_eq!(page(None, Running::Old), 0);
        assert_eq!(page(Some(Build::Silent), Running::Old), 5000);
        assert_eq!(page(Some(Build::Silent), Running::NotLoaded), 1000);
        assert_eq!(page(Some(Build::Building), Running::NotLoaded), 30_000);
        assert_eq!(page(Some(Build::Failed), Running::Old), 0);
        assert_eq!(page(Some(Build::Done), Running::New), 0);
    }

    #[test]
    fn a_server_is_waited_for_until_it_listens_again_or_crashes() {
        let server = |in_server, restart| limit(Progress { in_server, restart, ..Progress::default() });
        let down = Restart { is_down: true, ..Restart::default() };
        assert_eq!(server(Running::Old, Restart::default()), 2500);
        assert_eq!(server(Running::NotLoaded, down), 2500);
        assert_eq!(server(Running::New, Restart { is_starting: true, ..down }), 30_000);
        assert_eq!(server(Running::NotLoaded, Restart { has_crashed: true, ..down }), 0);
        assert_eq!(server(Running::New, Restart::default()), 0);
        assert_eq!(server(Running::NotLoaded, Restart::default()), 0);
    }
}
