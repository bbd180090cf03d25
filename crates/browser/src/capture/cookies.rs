//! A cookie that the browser refuses, in plain words. The app then breaks, and nothing else says why.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use tapline_model::text::inline;
use tapline_model::{ConsoleEntry, Level, LogOrigin, RequestId, Resource};

use super::Feed;

const REQUEST_TOLD_WITHIN: Duration = Duration::from_secs(1);
/// By a part of the browser's name for each, which differs between its two reports.
const REASONS: [(&str, &str); 12] = [
    ("SameSiteNoneInsecure", "SameSite=None needs Secure"),
    ("SecureOnly", "it is Secure, and the connection is not"),
    ("InvalidDomain", "its Domain is not this host's"),
    ("InvalidPrefix", "its __Host- or __Secure- name needs Secure, and __Host- also Path=/ and no Domain"),
    ("OverwriteSecure", "a Secure cookie has that name"),
    ("SameSiteUnspecified", "the request is cross-site, which needs SameSite=None; Secure"),
    ("SameSite", "its SameSite forbids a cross-site request"),
    ("ThirdParty", "third-party cookies are blocked"),
    ("UserPreferences", "the browser's settings block it"),
    ("Size", "it is over 4,096 bytes"),
    ("Syntax", "it is not well formed"),
    ("Character", "it has a character that no cookie may"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Blocked {
    blocked_reasons: Vec<String>,
    cookie_line: String,
}

fn refusal(name: &str, what: &str, reason: &str) -> String {
    let why = REASONS.iter().find(|(part, _)| reason.contains(part)).map_or(reason, |(_, words)| words);
    format!("the browser refused to {what} the cookie {}, since {why}", inline(name, 80))
}

impl Feed {
    /// For a response's `Set-Cookie`. An image or a script is often a tracker's, whose cookies the app can do without.
    pub(super) fn cookies_blocked(self: &Arc<Self>, blocked: Vec<Blocked>, id: String) {
        let feed = self.clone();
        self.capture.chore(async move {
            // The network process may tell of a response before the page has told of its request.
            let request = || feed.capture.requests.lock().hop(&id).map(|hop| (hop.exchange.id, hop.exchange.resource));
            let began = Instant::now();
            while request().is_none() && began.elapsed() < REQUEST_TOLD_WITHIN {
                tokio::time::sleep(REQUEST_TOLD_WITHIN / 100).await;
            }
            feed.tell_blocked(&blocked, request());
        });
    }

    fn tell_blocked(self: &Arc<Self>, blocked: &[Blocked], request: Option<(RequestId, Resource)>) {
        let is_apps = request.is_none_or(|(_, resource)| resource.is_api() || resource == Resource::Document);
        for Blocked { blocked_reasons, cookie_line } in blocked.iter().take(5) {
            // With no `=`, all of the line is its value.
            let name = cookie_line.split(';').next().and_then(|pair| pair.split_once('=')).map_or("", |(name, _)| name);
            let text = refusal(name.trim(), "keep", blocked_reasons.first().map_or("", String::as_str));
            self.log_refusal(text + &request.map(|(id, _)| format!(" (set by {id})")).unwrap_or_default(), is_apps);
        }
    }

    /// For an issue of the Issues panel. False if it is of no refused cookie.
    pub(super) fn cookie_excluded(self: &Arc<Self>, details: &Value) -> bool {
        let Some(reason) = details["cookieExclusionReasons"][0].as_str() else { return false };
        let (name, request) =
            (details["cookie"]["name"].as_str().unwrap_or_default(), details["request"]["requestId"].as_str());
        let resource = request.and_then(|id| Some(self.capture.requests.lock().hop(id)?.exchange.resource));
        match (details["operation"] == "SetCookie", request) {
            // Its response tells that.
            (true, Some(_)) => {}
            (true, None) => self.log_refusal(refusal(name, "keep", reason), true),
            (false, _) => self.log_refusal(refusal(name, "send", reason), resource.is_some_and(Resource::is_api)),
        }
        true
    }

    fn log_refusal(self: &Arc<Self>, text: String, alarm: bool) {
        let entry =
            ConsoleEntry { level: Level::Warn, origin: LogOrigin::Issue, text, alarm, ..ConsoleEntry::default() };
        self.log(entry, self.capture.owner.now(), &[]);
    }
}
