//! Resources. Each is a listing that an operation gives, and is watched by asking for it again.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde::Deserialize;
use serde_json::json;
use tapline_engine::Progress;
use tapline_model::TabId;
use tapline_ops::{Outcome, Reply, Request};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::session::Session;

const RULES: &str = "tapline://rules";
const TABS: &str = "tapline://tabs/";
/// The last word of its URI, its operation, and that operation's filter.
const OF_A_TAB: [(&str, &str, &str); 3] =
    [("console", "logs", ""), ("requests", "requests", ""), ("messages", "timeline", "type:message")];
const TEXT: &str = "text/plain";
const PACE: Duration = Duration::from_millis(500);
const MOST_WATCHED: usize = 100;

pub(super) async fn list(session: &Session) -> Vec<Resource> {
    #[derive(Deserialize)]
    struct Status {
        tabs: Vec<Tab>,
    }
    #[derive(Deserialize)]
    struct Tab {
        id: TabId,
    }
    let status = ask(session, Request { quiet: true, ..Request::new("status", json!({}), true) }).await;
    let tabs = serde_json::from_str::<Status>(&status.text).map(|status| status.tabs).unwrap_or_default();
    let of_tabs = tabs.into_iter().flat_map(|Tab { id: tab }| {
        OF_A_TAB.map(|(name, ..)| Resource::new(format!("{TABS}{tab}/{name}"), format!("{tab} {name}")))
    });
    [Resource::new(RULES, "rules")].into_iter().chain(of_tabs).map(|resource| resource.with_mime_type(TEXT)).collect()
}

pub(super) fn templates() -> Vec<ResourceTemplate> {
    let template = |name| ResourceTemplate::new(format!("{TABS}{{tab}}/{name}"), format!("a tab's {name}"));
    OF_A_TAB.iter().map(|(name, ..)| template(name).with_mime_type(TEXT)).collect()
}

pub(super) async fn read(session: &Session, uri: String) -> Result<ReadResourceResult, ErrorData> {
    match ask(session, request(&uri, false)?).await {
        reply if reply.outcome == Outcome::Done => {
            Ok(ReadResourceResult::new(vec![ResourceContents::text(reply.whole_text(), uri).with_mime_type(TEXT)]))
        }
        failed => Err(ErrorData::internal_error(failed.text, None)),
    }
}

pub(super) fn keep_watchable(uris: &mut Vec<String>) {
    uris.retain(|uri| request(uri, true).is_ok());
    uris.truncate(MOST_WATCHED);
}

/// The JSON of a listing changes only when what it lists does, where its text also tells the time.
fn request(uri: &str, to_compare: bool) -> Result<Request, ErrorData> {
    let of_a_tab = || {
        let (tab, name) = uri.strip_prefix(TABS)?.split_once('/')?;
        let (_, tool, filter) = OF_A_TAB.iter().find(|(known, ..)| *known == name)?;
        Some((*tool, json!({ "filter": format!("tab:{} {filter}", tab.parse::<TabId>().ok()?) })))
    };
    let hint =
        format!("there is no such resource; there are {RULES}, and {TABS}t1/ with console, requests or messages");
    let found = if uri == RULES { Some(("rules", json!({}))) } else { of_a_tab() };
    let (tool, args) = found.ok_or_else(|| ErrorData::resource_not_found(hint, Some(json!({ "uri": uri }))))?;
    Ok(Request { quiet: to_compare, ..Request::new(tool, args, to_compare) })
}

async fn ask(session: &Session, request: Request) -> Reply {
    session.call(request, watch::Sender::new(Progress::default())).await
}

/// Each resource, with what it last was.
pub(super) struct Watch(Vec<(String, Request, String)>);

impl Watch {
    pub async fn begin(session: &Session, uris: Vec<String>) -> Result<Self, ErrorData> {
        let mut watched = Vec::new();
        for uri in uris {
            let request = request(&uri, true)?;
            watched.push((uri, request.clone(), ask(session, request).await.text));
        }
        Ok(Self(watched))
    }

    /// Those that change within a short while.
    pub async fn changes(&mut self, session: &Session) -> Vec<String> {
        tokio::time::sleep(PACE).await;
        let mut changed = Vec::new();
        // A daemon that the user has stopped is not started again for this.
        for (uri, request, last) in self.0.iter_mut().filter(|_| session.is_reached()) {
            let now = ask(session, request.clone()).await.text;
            changed.extend((now != *last).then(|| uri.clone()));
            *last = now;
        }
        changed
    }
}

/// A connection's subscriptions, which end with it.
#[derive(Default)]
pub(super) struct Watching(Mutex<HashMap<String, AbortOnDropHandle<()>>>);

impl Watching {
    pub fn add(&self, uri: String, watching: impl Future<Output = ()> + Send + 'static) -> Result<(), ErrorData> {
        let mut all = self.0.lock();
        if all.len() >= MOST_WATCHED && !all.contains_key(&uri) {
            return Err(ErrorData::invalid_request(format!("a client has at most {MOST_WATCHED} subscriptions"), None));
        }
        all.insert(uri, AbortOnDropHandle::new(tokio::spawn(watching)));
        Ok(())
    }

    pub fn remove(&self, uri: &str) {
        self.0.lock().remove(uri);
    }
}
