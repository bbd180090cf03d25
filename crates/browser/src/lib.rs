//! Browsers and their tabs: finding, launching and attaching, capturing what pages do, and applying rules to it.
//!
//! A [`Browser`] is one process. Each namespace holds [`Tabs`] in it, and hears of everything through its [`TabHost`].
//! Events are handled in arrival order on the task that reads the connection. No handler waits for the browser:
//! whatever needs another round trip, such as a body, is a chore that revises the record when it is done.

mod attach;
mod browser;
mod capture;
mod extension;
mod host;
mod launch;
mod navigate;
mod stream;
mod tab;
mod tabs;

pub use attach::{Access, Endpoint, Wishes, without_secrets};
pub use browser::{Attachments, Browser};
pub use capture::{
    DevServer, Leash, LoadedFile, PageProbe, PageRuns, Pending, ProbeSight, QUIET, Restrained, Swallowed,
};
pub use host::TabHost;
pub use launch::{Launch, Lent, find_executable};
pub use tab::{End, Load, Passkey, SessionSeed, Tab, TabState};
pub use tab::{Filming, Instrument, Measurement, Profiling, ScreenFrame, Sound};
pub use tabs::{TabInfo, Tabs};

/// The function that a module in `js/` exports, as an expression.
fn exported(module: &str) -> String {
    module.replacen("export default ", "", 1)
}
