//! Local storage of origins that no tab is at. Only a document of an origin can reach it, so a page that belongs to
//! nobody visits each, and is given an empty document in place of the server's.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tapline_cdp::{Ignored, Session};
use tapline_model::text::inline;
use tapline_model::{Code, Error, OriginState, Result, StoredItem};

use crate::{Tab, Tabs};

/// The address by which such a page is known as it opens.
pub(crate) const BACKSTAGE: &str = "about:blank#tapline-backstage";

const READ: &str = "Object.keys(localStorage).sort().map((name) => ({ name, value: localStorage.getItem(name) }))";

struct Backstage {
    session: Session,
    target: String,
}

impl Tabs {
    /// Of each origin that a tab of this one's context has been at, if it holds any.
    pub async fn read_local_storage(&self, tab: &Tab) -> Result<Vec<OriginState>> {
        let origins = self.capture.visited.lock().get(&tab.context).cloned().unwrap_or_default();
        let (page, mut states) = (self.backstage(tab).await?, Vec::new());
        for origin in origins {
            let local_storage: Vec<StoredItem> = page.at(&origin, READ).await?;
            states.extend((!local_storage.is_empty()).then_some(OriginState {
                origin,
                local_storage,
                indexed_db: Vec::new(),
            }));
        }
        Ok(states)
    }

    pub(crate) async fn local_storage_of(&self, tab: &Tab, origin: &str) -> Result<Vec<StoredItem>> {
        self.backstage(tab).await?.at(origin, READ).await
    }

    pub async fn write_local_storage(&self, tab: &Tab, states: &[OriginState]) -> Result<()> {
        let page = self.backstage(tab).await?;
        for OriginState { origin, local_storage, .. } in states {
            let write = format!(
                "{}.map(({{ name, value }}) => localStorage.setItem(name, value)).length",
                json!(local_storage)
            );
            page.at::<usize>(origin, &write).await?;
            tab.visited(origin);
        }
        Ok(())
    }

    async fn backstage(&self, tab: &Tab) -> Result<Backstage> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            target_id: String,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Paused {
            request_id: String,
        }
        let root = &self.browser().root;
        let params = tab.in_context(json!({ "url": BACKSTAGE, "background": true }));
        let Created { target_id } = root.call("Target.createTarget", params).await?;
        let attached = self.browser().unclaimed.lock().remove(&target_id);
        let attached =
            attached.ok_or_else(|| Error::new(Code::Browser, "the browser gave no page to reach storage with"))?;
        let page = Backstage { session: root.connection().session(attached.session_id), target: target_id };
        let session = page.session.clone();
        page.session.listen(move |event| {
            if event.method == "Fetch.requestPaused"
                && let Some(Paused { request_id }) = event.parse()
            {
                let headers = json!([{ "name": "content-type", "value": "text/html" }]);
                let empty =
                    json!({ "requestId": request_id, "responseCode": 200, "responseHeaders": headers, "body": "" });
                session.send("Fetch.fulfillRequest", empty);
            }
        });
        page.session.send("Network.enable", json!({}));
        page.session.send("Network.setBypassServiceWorker", json!({ "bypass": true }));
        page.session.call::<Ignored>("Fetch.enable", json!({})).await?;
        Ok(page)
    }
}

impl Backstage {
    async fn at<T: DeserializeOwned>(&self, origin: &str, expression: &str) -> Result<T> {
        self.session.call::<Ignored>("Page.navigate", json!({ "url": format!("{origin}/") })).await?;
        let expression =
            format!("if (origin !== {}) throw 'the browser would not open it'; {expression}", json!(origin));
        let script = json!({ "expression": expression, "returnByValue": true });
        let mut outcome: serde_json::Value = self.session.call("Runtime.evaluate", script).await?;
        let result = outcome["result"].take();
        T::deserialize(&result["value"]).map_err(|_| {
            let cause = result["description"].as_str().or(result["value"].as_str()).unwrap_or_default();
            let cause = inline(cause.lines().next().unwrap_or_default(), 200);
            Error::new(Code::Browser, format!("the local storage of {} cannot be used: {cause}", inline(origin, 200)))
        })
    }
}

impl Drop for Backstage {
    fn drop(&mut self) {
        self.session.connection().root().send("Target.closeTarget", json!({ "targetId": self.target }));
    }
}
