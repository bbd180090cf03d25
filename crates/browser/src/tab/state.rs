//! The cookies and storage that a page of one origin starts from: reading them, and giving them to another tab.

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::{BrowserState, OriginState, Result, StoredItem, split_origin};

use crate::{Tab, Tabs};

/// Fills a tab's session storage as its next documents start, until it is removed.
pub struct SessionSeed(String);

impl Tabs {
    /// `None` if the origin's storage could be read only by opening a page in a browser that someone else uses.
    pub async fn state_for(&self, tab: &Tab, origin: &str) -> Result<Option<BrowserState>> {
        let mut state = BrowserState { origin: origin.to_owned(), cookies: tab.cookies().await?, ..Default::default() };
        let page = tab.state();
        if split_origin(&page.url).0 == origin && !page.is_error_page {
            (state.local, state.session) = tokio::try_join!(tab.items(origin, true), tab.items(origin, false))?;
        } else if !tab.is_private() {
            return Ok(None);
        } else if tab.origins().iter().any(|visited| visited == origin) {
            state.local = self.local_storage_of(tab, origin).await?;
        }
        Ok(Some(state))
    }

    /// Session storage belongs to a tab's own documents, so it arrives with the next one.
    pub async fn restore(&self, tab: &Tab, state: &BrowserState) -> Result<Option<SessionSeed>> {
        #[derive(Deserialize)]
        struct Added {
            identifier: String,
        }
        tab.set_cookies(&state.cookies).await?;
        if !state.local.is_empty() {
            let local = OriginState {
                origin: state.origin.clone(),
                local_storage: state.local.clone(),
                indexed_db: Vec::new(),
            };
            self.write_local_storage(tab, &[local]).await?;
        }
        if state.session.is_empty() {
            return Ok(None);
        }
        let source = format!(
            "if (origin === {}) for (const {{ name, value }} of {}) if (sessionStorage.getItem(name) === null) sessionStorage.setItem(name, value)",
            json!(state.origin),
            json!(state.session)
        );
        let script = json!({ "source": source, "worldName": "tapline-session" });
        let Added { identifier } = tab.session.call("Page.addScriptToEvaluateOnNewDocument", script).await?;
        Ok(Some(SessionSeed(identifier)))
    }
}

impl Tab {
    pub async fn remove_seed(&self, SessionSeed(identifier): SessionSeed) -> Result<()> {
        let script = json!({ "identifier": identifier });
        self.session.call::<Ignored>("Page.removeScriptToEvaluateOnNewDocument", script).await?;
        Ok(())
    }

    async fn items(&self, origin: &str, is_local: bool) -> Result<Vec<StoredItem>> {
        #[derive(Deserialize)]
        struct Items {
            entries: Vec<(String, String)>,
        }
        let area = json!({ "storageId": { "securityOrigin": origin, "isLocalStorage": is_local } });
        let Items { mut entries } = self.session.call("DOMStorage.getDOMStorageItems", area).await?;
        entries.sort();
        Ok(entries.into_iter().map(|(name, value)| StoredItem { name, value }).collect())
    }
}
