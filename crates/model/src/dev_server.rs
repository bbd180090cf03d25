//! Telling a development server's own traffic and chatter from the app's. It stays on the timeline, and out of replies.

use crate::{ConsoleEntry, Entry, Exchange, Level, Resource, split_origin};

/// How the paths of hot-reload sockets and of the frameworks' own requests start.
const PATHS: [&str; 11] = [
    "/_next/hmr",
    "/_next/webpack-hmr",
    "/_next/static/development/_",
    "/__nextjs_",
    "/-/package/next/dist-tags",
    "/__vite_ping",
    "/__open-in-editor",
    "/@ng/component",
    "/__webpack_hmr",
    "/__nuxt_devtools__",
    "/__reload__/events",
];
/// Next prints the page's console in its own output, after `[browser]`.
const PREFIXES: [&str; 6] = ["[vite] ", "[HMR] ", "[Fast Refresh] ", "[webpack-dev-server] ", "[WDS] ", "[browser] "];
/// How development builds greet the console on every load.
const BANNERS: [&str; 5] = [
    "Download the React DevTools",
    "Download the Vue Devtools",
    "You are running Vue in development mode",
    "You are running a development build of Vue",
    "Angular is running in development mode",
];

impl Exchange {
    pub fn is_dev_servers(&self) -> bool {
        let path = split_origin(&self.url).1;
        let is_vites = || {
            let protocol = self.request_headers.get("sec-websocket-protocol");
            matches!(protocol, Some("vite-hmr" | "vite-ping"))
        };
        self.dev_server
            || PATHS.iter().any(|start| path.starts_with(start))
            || path.contains(".hot-update.")
            || (self.resource == Resource::WebSocket && is_vites())
    }
}

impl ConsoleEntry {
    pub fn is_dev_servers(&self) -> bool {
        let is_banner = self.level < Level::Warn && BANNERS.iter().any(|start| self.text.starts_with(start));
        is_banner || PREFIXES.iter().any(|start| self.text.starts_with(start))
    }
}

impl Entry {
    pub fn is_dev_servers(&self) -> bool {
        match self {
            Self::Request(exchange) => exchange.is_dev_servers(),
            Self::Message(message) => message.dev_server,
            Self::Console(entry) => entry.is_dev_servers(),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_apps_own_requests_are_never_the_servers() {
        let is = |path: &str| Exchange { url: format!("http://a.test{path}"), ..Exchange::default() }.is_dev_servers();
        assert!(is("/_next/hmr?id=1") && is("/__nextjs_original-stack-frames") && is("/main.68ac.hot-update.json"));
        assert!(!is("/_next/image?url=a") && !is("/_next/data/1/a.json") && !is("/ws") && !is("/api/__nextjs_"));
    }
}
