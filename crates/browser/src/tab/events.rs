//! Following a tab: its frames and workers, navigations, dialogs and crashes.

use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Event;
use tapline_model::{Dialog, Entry, Navigation};
use tapline_net::dashboard;

use super::{End, Load, OpenDialog, Popup, Tab, TabState};
use crate::browser::{Attached, Detached};
use crate::capture::Feed;

/// The fields of the Page domain's events that matter here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageEvent {
    frame_id: String,
    frame: Frame,
    url: String,
    #[serde(rename = "type")]
    kind: String,
    disposition: String,
    message: String,
    default_prompt: String,
    result: bool,
    suggested_filename: String,
    guid: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Frame {
    id: String,
    loader_id: String,
    url: String,
    url_fragment: String,
    unreachable_url: Option<String>,
}

impl Tab {
    /// `feed` is the tab's own session, or that of one of its out-of-process frames.
    pub(super) fn handle(self: &Arc<Self>, feed: &Arc<Feed>, event: &Event) {
        let method = event.method.as_str();
        if feed.session.id() == self.session.id() {
            self.taps.offer(event);
        }
        if [
            "Page.",
            "Input.",
            "CSS.",
            "Runtime.executionContext",
            "Runtime.bindingCalled",
            "Debugger.paused",
            "Debugger.resumed",
        ]
        .iter()
        .any(|start| method.starts_with(start))
        {
            self.page.handle(event);
        }
        if matches!(method, "Network.requestWillBeSent" | "Network.webSocketFrameSent") {
            self.page.has_sent();
        }
        match method {
            "Target.attachedToTarget" => event.parse().into_iter().for_each(|child| self.child_attached(feed, &child)),
            "Target.detachedFromTarget" => event.parse().into_iter().for_each(|Detached { session_id }| {
                self.page.frame_detached(&session_id);
                self.capture.stop(&session_id);
            }),
            "Inspector.targetCrashed" if feed.session.id() == self.session.id() => self.end(End::Crashed),
            "Inspector.targetReloadedAfterCrash" if feed.session.id() == self.session.id() => {
                self.state.send_modify(|state| state.end = None);
            }
            "Page.downloadProgress" => {
                event.parse().iter().for_each(|progress| self.capture.download_progressed(progress))
            }
            _ if method.starts_with("Page.") => {
                event.parse().into_iter().for_each(|page| self.page_event(method, page))
            }
            _ => feed.handle(event),
        }
    }

    fn child_attached(self: &Arc<Self>, parent: &Feed, Attached { session_id, target_info }: &Attached) {
        let session = self.session.connection().session(session_id.clone());
        if target_info.kind != "iframe" {
            return self.capture.start_worker(&parent.session, session, target_info, Some(parent));
        }
        let feed = self.capture.feed(session.clone(), target_info, Some(self.id), None);
        let (tab, listening) = (Arc::downgrade(self), feed.clone());
        session.listen(move |event| tab.upgrade().into_iter().for_each(|tab| tab.handle(&listening, &event)));
        feed.enable();
        self.page.frame_attached(&target_info.target_id, session.clone(), parent.session.id());
        self.set_up_frame(&session);
        feed.resume();
    }

    fn page_event(&self, method: &str, event: PageEvent) {
        // A tab's main frame has the tab's own id.
        let in_frame = event.frame_id != self.target && event.frame.id != self.target;
        match method {
            "Page.frameStartedNavigating" if !in_frame => self.state.send_modify(|state| state.has_navigated = true),
            "Page.frameStartedLoading" if !in_frame => self.state.send_modify(|state| state.loading = true),
            "Page.frameStoppedLoading" if !in_frame => self.state.send_modify(|state| state.loading = false),
            "Page.domContentEventFired" => self.reached(Load::DomContentLoaded),
            "Page.loadEventFired" => self.reached(Load::Loaded),
            "Page.frameNavigated" => self.committed(event, in_frame),
            // Routers call replaceState to store scroll positions, with the URL unchanged.
            "Page.navigatedWithinDocument" if in_frame || event.url != self.state.borrow().url => {
                self.navigated(Navigation { url: event.url, same_document: true, in_frame, ..Navigation::default() });
            }
            "Page.downloadWillBegin" => {
                self.capture.download_began(self, event.guid, &event.url, event.suggested_filename)
            }
            "Page.windowOpen" | "Page.frameRequestedNavigation"
                if matches!(event.disposition.as_str(), "" | "newTab" | "newWindow") =>
            {
                *self.popup.lock() = Some(Popup { url: event.url, asked: Instant::now() })
            }
            "Page.javascriptDialogOpening" => self.dialog_opened(event),
            "Page.javascriptDialogClosed" => self.dialog_closed(Some(event.result)),
            _ => {}
        }
    }

    /// For a tab whose first navigation may have ended, with a page or with none, before anyone listened. One that is
    /// still under way is announced before this is answered.
    pub(crate) async fn catch_up(self: Arc<Self>) {
        let ask = json!({ "expression": "[location.href, document.readyState]", "returnByValue": true });
        let Ok(answer) = self.session.call::<Value>("Runtime.evaluate", ask).await else { return };
        let Ok((url, ready)) = <(String, String)>::deserialize(&answer["result"]["value"]) else { return };
        let TabState { documents, has_navigated, .. } = self.state();
        if documents > 0 || has_navigated {
            return;
        }
        if url != "about:blank" {
            self.visited(&url);
            self.navigated(Navigation { url, ..Navigation::default() });
            // The events that followed this answer may have been handled before it.
            self.state.send_modify(|state| (state.documents, state.load) = (1, state.heard.unwrap_or(Load::Committed)));
        }
        match ready.as_str() {
            "complete" => self.state.send_modify(|state| (state.load, state.loading) = (Load::Loaded, false)),
            "interactive" => self.reached(Load::DomContentLoaded),
            _ => {}
        }
    }

    fn reached(&self, load: Load) {
        self.state.send_modify(|state| (state.load, state.heard) = (state.load.max(load), Some(load)));
    }

    fn committed(&self, PageEvent { frame, kind, .. }: PageEvent, in_frame: bool) {
        // Interception refuses it, unless it was on its way when the tab was claimed, or is another process's.
        if dashboard::is_at(&frame.url) {
            let root = self.session.connection().root();
            return root.send("Target.closeTarget", json!({ "targetId": self.target }));
        }
        self.capture.abandon_document(self.id, in_frame.then_some(&frame.id), &frame.loader_id);
        if !in_frame {
            self.visited(&frame.url);
            let load = if kind == "BackForwardCacheRestore" { Load::Loaded } else { Load::Committed };
            let is_error_page = frame.unreachable_url.is_some();
            self.state.send_modify(|state| {
                (state.load, state.documents, state.is_error_page) = (load, state.documents + 1, is_error_page)
            });
        }
        let mut url = frame.unreachable_url.unwrap_or(frame.url + &frame.url_fragment);
        if dashboard::is_at(&url) {
            url.truncate(url.find('#').unwrap_or(url.len()));
        }
        self.navigated(Navigation { url, in_frame, ..Navigation::default() });
    }

    fn navigated(&self, navigation: Navigation) {
        if !navigation.in_frame {
            self.state.send_modify(|state| state.url.clone_from(&navigation.url));
        }
        if !(navigation.in_frame && navigation.url.starts_with("about:")) {
            self.record(Entry::Navigation(navigation));
        }
    }

    fn dialog_opened(&self, event: PageEvent) {
        let dialog = Dialog { kind: event.kind, message: event.message, accepted: None };
        let (seq, at) = (self.record(Entry::Dialog(dialog.clone())), self.capture.owner.now());
        *self.dialog.lock() = Some(OpenDialog { seq, at, dialog: dialog.clone(), proposed: event.default_prompt });
        match self.state().standing_answer {
            Some(answer) => self.session.send("Page.handleJavaScriptDialog", self.reply_to_dialog(&answer)),
            None => {
                self.state.send_modify(|state| state.dialog = Some(dialog.clone()));
                self.block_relatives(&dialog);
            }
        }
    }
}
