//! A signed-in state as a file, in the format of Playwright's `storageState`.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Tab, WriteOptions};
use tapline_model::text::{count, quote};
use tapline_model::{Code, Context as _, Error, Result, SameSite, StorageState};
use tapline_page::{StorageArea, StoragePlace};
use tapline_proof::step::{Change, Meaning, Subject};
use url::Url;

use super::cookies::is_for;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

const MOST_BYTES: u64 = 64 << 20;
const MOST_ORIGINS: usize = 200;
const LOOK_WITHIN: Duration = Duration::from_secs(2);

/// Save the cookies and local storage of the tab's browser context, as Playwright's storageState.
///
/// The file holds credentials, unmasked, so it is added to the `.gitignore` of its folder. From a profile or an attached browser, only
/// the cookies of hosts that tapline's tabs have been at are saved.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct StateSave {
    /// The file to write.
    path: PathBuf,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct StateMoved {
    path: PathBuf,
    /// It went from the file to the browser.
    loaded: bool,
    /// The `.gitignore` of its folder lists it.
    #[serde(default, skip_serializing_if = "tapline_model::is_default")]
    ignored: bool,
    cookie_count: usize,
    /// Those with local storage.
    origins: Vec<String>,
    /// What the one has and the other did not take.
    left_out: Vec<String>,
}

impl Operation for StateSave {
    const SPEC: Spec = Spec::destroys("state_save", Group::State)
        .needed_for("stay logged in, signed in, login, session, reuse")
        .in_flows()
        .needs(Needs::Tab)
        .example(r#"{"path":"tapline/signed-in.json"}"#);
    type Output = StateMoved;

    fn effect(&self) -> Effect {
        if self.overwrite { Effect::Destroys } else { Effect::Acts }
    }

    fn check(&self, cx: &Context) -> Result<()> {
        cx.client.files().check_write(&self.path)
    }

    async fn run(self, cx: &Context) -> Result<StateMoved> {
        let tab = cx.tab()?;
        let mut cookies = tab.cookies().await?;
        if !tab.is_private() {
            let hosts: Vec<_> = tab
                .origins()
                .iter()
                .filter_map(|origin| Url::parse(origin).ok()?.host_str().map(str::to_owned))
                .collect();
            cookies.retain(|cookie| hosts.iter().any(|host| is_for(cookie, host)));
        }
        // Playwright requires one, and this is how Chromium treats a cookie without.
        cookies.iter_mut().for_each(|cookie| cookie.same_site = cookie.same_site.or(Some(SameSite::Lax)));
        let state = StorageState {
            cookies,
            origins: cx.namespace()?.tabs.in_browser_of(tab.id())?.read_local_storage(&tab).await?,
        };
        let text = serde_json::to_vec_pretty(&state).or_code(Code::Internal, "writing the state")?;
        let files = cx.client.files();
        // A file that is not going to be replaced may be anything, and must not come to be ignored.
        let is_written = self.overwrite || !files.resolved(&self.path).exists();
        let ignored = is_written && cx.client.keep_out_of_git(&self.path).await?;
        let path = files.write(&self.path, &text, WriteOptions { overwrite: self.overwrite, private: true })?;
        let origins = state.origins.into_iter().map(|it| it.origin).collect();
        Ok(StateMoved {
            path,
            loaded: false,
            ignored,
            cookie_count: state.cookies.len(),
            origins,
            left_out: unsaved(&tab).await,
        })
    }
}

/// What the page keeps that the file has no place for. Some apps keep their sign-in there.
async fn unsaved(tab: &Tab) -> Vec<String> {
    let mut unsaved = Vec::new();
    if !tab.state().url.starts_with("http") {
        return unsaved;
    }
    for (area, name) in [(StorageArea::Session, "session storage"), (StorageArea::Indexeddb, "IndexedDB")] {
        let place = StoragePlace { frame: None, area, key: None };
        match tokio::time::timeout(LOOK_WITHIN, tab.guard(tab.page().read_storage(&place, None, 1))).await {
            Ok(Ok(stored)) if stored.total == 0 => {}
            Ok(Ok(stored)) => unsaved.push(format!("the {name} of {}", stored.origin)),
            _ => unsaved.push(format!("any {name} of the page, which could not be read")),
        }
    }
    unsaved
}

/// Load cookies and local storage from a storageState file into the tab's browser context.
///
/// They join what is there. No request is sent, and no page is reloaded. With no tab it opens one.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct StateLoad {
    /// A file from `state_save`, or from Playwright.
    path: PathBuf,
}

impl Operation for StateLoad {
    const SPEC: Spec =
        Spec::acts("state_load", Group::State).needs(Needs::Tab).kept().example(r#"{"path":"tapline/signed-in.json"}"#);
    type Output = StateMoved;

    fn meaning(&self) -> Meaning {
        Meaning::setting(Subject::SavedState, Change::Other)
    }

    async fn run(self, cx: &Context) -> Result<StateMoved> {
        let (path, text) = cx.read_text(&self.path, MOST_BYTES).await?;
        let state = parse(&text).map_err(|error| error.within(path.display()))?;
        let tab = cx.tab_opened_if(true).await?;
        let refused = tab.set_cookies(&state.cookies).await?;
        if !state.origins.is_empty() {
            cx.namespace()?.tabs.in_browser_of(tab.id())?.write_local_storage(&tab, &state.origins).await?;
        }
        let databases = state.origins.iter().filter(|it| !it.indexed_db.is_empty());
        let left_out = refused
            .iter()
            .map(|cookie| format!("the cookie {}, which has expired or is malformed", quote(&cookie.name, 80)))
            .chain(databases.map(|it| format!("the IndexedDB of {}", it.origin)))
            .collect();
        let origins = state.origins.iter().map(|it| it.origin.clone()).collect();
        Ok(StateMoved {
            path,
            loaded: true,
            ignored: false,
            cookie_count: state.cookies.len() - refused.len(),
            origins,
            left_out,
        })
    }
}

fn parse(text: &str) -> Result<StorageState> {
    // serde's own message would quote the value, which may be a credential.
    let mut state: StorageState = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
        .map_err(|error| {
            let place = Some(error.path().to_string()).filter(|path| path != ".").map(|path| format!("see {path}"));
            let place = place.unwrap_or_else(|| "it lacks a list of cookies, or is not JSON,".into());
            Error::invalid(format!("it is no storageState file: {place} at line {}", error.inner().line()))
                .hint("it is JSON with cookies, each with name, value, domain and path, and origins")
        })?;
    if state.origins.len() > MOST_ORIGINS {
        return Err(Error::new(Code::TooLarge, format!("it has more than {MOST_ORIGINS} origins")));
    }
    for it in &mut state.origins {
        let url = Url::parse(&it.origin).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| Error::invalid(format!("{} is no http or https origin", quote(&it.origin, 200))))?;
        it.origin = url.origin().ascii_serialization();
    }
    Ok(state)
}

impl Output for StateMoved {
    fn render(&self, out: &mut Text) {
        let what = format!(
            "{} and the local storage of {}",
            count(self.cookie_count, "cookie"),
            count(self.origins.len(), "origin")
        );
        match self.loaded {
            true => say!(out, "loaded {what}; a page that is open may need a reload"),
            false => {
                let care =
                    if self.ignored { "the .gitignore beside it lists it" } else { "keep it out of version control" };
                say!(out, "saved {what}: {}\nit holds credentials, so {care}", self.path.display());
            }
        }
        self.left_out.iter().for_each(|what| say!(out, "! left out {what}"));
    }
}
