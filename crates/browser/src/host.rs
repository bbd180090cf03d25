//! What the browser needs from whoever owns a set of tabs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tapline_model::{Category, ConsoleId, Entry, Event, Millis, RequestId, Result, Seq, TabId};
use tapline_net::hold::Holds;
use tapline_rules::{Answer, Plan, Request};
use tapline_sources::Project;
use tapline_sources::coverage::CheckedLines;

use crate::PageProbe;

/// Its methods run on the task that reads the browser's events, so none may block.
pub trait TabHost: Send + Sync {
    fn next_tab(&self) -> TabId;
    fn next_request(&self) -> RequestId;
    fn next_console(&self) -> ConsoleId;
    /// The last ref given out in any of the owner's tabs.
    fn refs(&self) -> Arc<AtomicU64>;

    fn now(&self) -> Millis;
    fn captures(&self, category: Category) -> bool;
    /// Adds to the timeline, unless capture of that category is off.
    fn record(&self, tab: Option<TabId>, at: Millis, entry: Entry) -> Option<Seq>;
    /// Replaces a recorded event. Bodies left empty keep what was recorded.
    fn revise(&self, event: Event);
    /// Moves a finished download to its place. `name` is what the page suggests.
    fn keep_download(&self, file: &Path, name: &str) -> Result<PathBuf>;

    fn project(&self) -> Arc<Project>;
    fn probes(&self) -> Arc<[PageProbe]>;
    /// Whether what runs in the tab is to be counted.
    fn covers(&self, tab: TabId) -> bool;
    fn checked_lines(&self, tab: TabId) -> Arc<CheckedLines>;
    /// Whether the exceptions that the page swallows on those lines must be seen too.
    fn needs_throws_at_checkpoints(&self, tab: TabId) -> bool;

    /// URL patterns that cover every request a rule could answer, or `admits` refuse. Nothing else is intercepted.
    fn globs(&self) -> Vec<String>;
    /// The same for WebSockets, which a script in the page asks about.
    fn socket_globs(&self) -> Vec<String>;
    /// Whether an intercepted request may go ahead at all.
    fn admits(&self, tab: Option<TabId>, url: &str) -> bool;
    fn plan(&self, tab: Option<TabId>, request: &Request) -> Option<Plan>;
    /// The rule that was meant for a request that no rule has acted on.
    fn passed_over(&self, tab: Option<TabId>, request: &Request, started: Millis) -> Option<tapline_model::RuleId>;
    /// Whether requests are to carry a trace, for a proxy to know their effects by.
    fn traces(&self) -> bool;
    fn holds(&self) -> &Holds;
    /// A loopback URL that gives this answer, once.
    fn relay(&self, answer: Answer) -> Result<String>;
}
