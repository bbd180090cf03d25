//! Taking a tab to a URL, through its history, or round again.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::text::inline;
use tapline_model::{Answer, Code, Error, Navigate, Result};
use tokio::time::timeout;

use crate::{End, Load, Tab};

/// How long a server gets to start answering.
const COMMIT: Duration = Duration::from_secs(30);
/// A page that does not answer for this long is stuck in a script.
const STUCK: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Navigated {
    loader_id: Option<String>,
    error_text: Option<String>,
    #[serde(default)]
    is_download: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    current_index: usize,
    entries: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
struct HistoryEntry {
    id: i64,
}

impl Tab {
    /// Returns once the new document has begun to arrive. It is the way out of a crash, a dialog or a stuck script.
    pub async fn navigate(&self, navigate: &Navigate) -> Result<()> {
        self.free().await?;
        self.guard(async {
            let before = self.state();
            let changed = match navigate.url.as_str() {
                "back" => self.go(-1).await?,
                "forward" => self.go(1).await?,
                "reload" => {
                    self.session.call::<Ignored>("Page.reload", json!({ "ignoreCache": navigate.hard })).await?;
                    true
                }
                url => self.load(url, navigate.hard).await?,
            };
            // The browser answers before the page announces its new document. A history entry can also belong to
            // the same document, and a navigation can end without one, as when the user chooses to stay.
            let (mut states, mut began) = (self.state.subscribe(), false);
            let arrived = states.wait_for(|state| {
                began |= state.loading;
                !changed || state.documents > before.documents || (!state.loading && (began || state.url != before.url))
            });
            let _ = timeout(COMMIT, arrived).await.map(drop);
            // For these the browser's answer tells nothing of how it went.
            let (after, is_move) = (self.state(), matches!(navigate.url.as_str(), "back" | "forward" | "reload"));
            if is_move && after.is_error_page && after.documents > before.documents {
                let error = Error::new(Code::Unreachable, format!("{} did not load", inline(&after.url, 200)));
                return Err(error.next("see why", "requests", json!({ "filter": "is:failed type:document" })));
            }
            Ok(())
        })
        .await
    }

    async fn free(&self) -> Result<()> {
        let state = self.state();
        if state.end == Some(End::Crashed) {
            self.state.send_modify(|state| state.end = None);
        } else if state.dialog.is_some() {
            self.answer_dialog(&Answer::default()).await?;
        } else if state.end.is_none() && state.others_dialog.is_none() {
            if state.loading && state.load == Load::Loaded {
                // While a navigation waits for its server, the browser holds back commands for the page.
                self.session.send("Page.stopLoading", json!({}));
            }
            // A new tab is only slow to start, and until it has answered, capture would miss its first page.
            let patience = if state.documents == 0 && state.url == "about:blank" { COMMIT } else { STUCK };
            let probe = self.session.call_within::<Ignored>(patience, "Runtime.evaluate", json!({ "expression": "0" }));
            if let Err(tapline_cdp::Error::Timeout { .. }) = probe.await {
                self.session.send("Runtime.terminateExecution", json!({}));
            }
        }
        Ok(())
    }

    /// Whether a new document is coming.
    async fn load(&self, url: &str, hard: bool) -> Result<bool> {
        if hard {
            self.session.call::<Ignored>("Network.clearBrowserCache", json!({})).await?;
        }
        let shown = inline(url, 200);
        let documents = self.state().documents;
        let mut downloads = self.capture.downloads.subscribe();
        match self.session.call_within(COMMIT, "Page.navigate", json!({ "url": url })).await {
            Ok(Navigated { is_download: true, .. }) => {
                // The browser may announce the download only after this answer.
                let _ = timeout(STUCK, downloads.changed()).await;
                Ok(false)
            }
            // An error status with an empty body still gives a page, and its row tells the status.
            Ok(Navigated { error_text: Some(error), .. }) if error != "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => {
                // The browser's error page comes after this answer, and until then the old page seems to stand.
                if error != "net::ERR_ABORTED" {
                    let mut states = self.state.subscribe();
                    let _ = timeout(STUCK, states.wait_for(|state| state.documents > documents)).await.map(drop);
                }
                Err(Error::new(Code::Unreachable, format!("{shown} did not load: {error}")).hint(advice(&error)))
            }
            Ok(navigated) => Ok(navigated.loader_id.is_some()),
            Err(tapline_cdp::Error::Timeout { .. }) => {
                self.session.send("Page.stopLoading", json!({}));
                let message = format!("{shown} did not answer within {} s", COMMIT.as_secs());
                Err(Error::new(Code::Unreachable, message).hint("check that the server is not stuck"))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn go(&self, step: isize) -> Result<bool> {
        let history: History = self.session.call("Page.getNavigationHistory", json!({})).await?;
        let Some(entry) = history.current_index.checked_add_signed(step).and_then(|at| history.entries.get(at)) else {
            let way = if step < 0 { "back" } else { "forward" };
            return Err(Error::new(Code::NotFound, format!("the tab has no page to go {way} to")));
        };
        self.session.call::<Ignored>("Page.navigateToHistoryEntry", json!({ "entryId": entry.id })).await?;
        Ok(true)
    }
}

/// `error` is the name of one of Chromium's network error codes.
fn advice(error: &str) -> &'static str {
    match error.trim_start_matches("net::ERR_") {
        "CONNECTION_REFUSED" => "nothing listens on that port: start the app, or check the port",
        "NAME_NOT_RESOLVED" => "check the host name",
        "UNSAFE_PORT" => "browsers refuse that port: serve the app on another",
        "SSL_PROTOCOL_ERROR" => "the server may not speak TLS: try http://",
        "PROXY_CONNECTION_FAILED" | "TUNNEL_CONNECTION_FAILED" => "check the proxy setting",
        "SOCKS_CONNECTION_FAILED" => "the host list refuses where it led, or no server is there: requests tells which",
        "INTERNET_DISCONNECTED" => "the tab is offline: check the network, and emulate",
        "INVALID_AUTH_CREDENTIALS" => {
            "the server answered 401, and wants a sign-in: give emulate the right http_user and http_password"
        }
        "FILE_NOT_FOUND" => "check the path",
        "ABORTED" => "the server sent no page, or another navigation took over",
        code if code.starts_with("CERT_") => "for a development certificate, set --ignore-certificate-errors",
        _ => "check the URL, and that the server is running",
    }
}
