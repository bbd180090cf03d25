//! Following a development server through its hot-reload socket.

use std::collections::VecDeque;
use std::sync::Arc;

use tapline_model::{BuildError, Exchange, Millis, Resource};
use tapline_sources::hot_reload::{Signal, is_greeting, signal};
use tapline_sources::is_local_url;

use crate::capture::Feed;

const LEAVING: Millis = 30;
const SIGNS_KEPT: usize = 200;

#[derive(Clone, Default)]
pub struct DevServer {
    /// The page has its socket open.
    pub is_connected: bool,
    /// Each time that it showed it had seen an edit, the latest last.
    pub signs: VecDeque<Millis>,
    /// Since when it has been building.
    pub building: Option<Millis>,
    /// When it closed the socket. The page loads again once it is back.
    pub lost_at: Option<Millis>,
    /// With when it was told. Its file is as the server names it.
    pub error: Option<(BuildError, Millis)>,
    /// The error that was last given as news.
    pub(super) taken: Option<BuildError>,
    /// A script that it failed to give before the socket was open.
    failed_script: Option<String>,
}

impl DevServer {
    pub(super) fn forget_document(&mut self, now: Millis) {
        // A page that leaves closes its socket too, but at the same moment.
        self.signs.extend(self.lost_at.filter(|at| now - at > LEAVING));
        *self = Self { signs: std::mem::take(&mut self.signs), ..Self::default() };
    }
}

impl Feed {
    /// For each message that a socket receives. Marks a socket that turns out to be the server's.
    pub(in crate::capture) fn socket_heard(self: &Arc<Self>, socket: &mut Exchange, message: &str) {
        socket.dev_server |= is_greeting(message);
        if !socket.is_dev_servers() {
            return;
        }
        let (now, mut server) = (self.capture.owner.now(), self.dev_server.lock());
        (server.is_connected, server.lost_at) = (true, None);
        let Some(signal) = signal(message) else { return self.ask_why_script_failed(&mut server) };
        if signal != Signal::Built {
            server.signs.push_back(now);
        }
        if server.signs.len() > SIGNS_KEPT {
            server.signs.pop_front();
        }
        match signal {
            Signal::Building => server.building = Some(now),
            Signal::Built => (server.building, server.error, server.taken) = (None, None, None),
            Signal::Failed(error) => (server.building, server.error) = (None, Some((error, now))),
            // Vite never says that an error has gone, and an update of another file leaves it standing.
            Signal::Changed => drop(server.error.take_if(|(error, _)| {
                let name = error.file.as_deref().and_then(|file| file.rsplit(['/', '\\']).next());
                name.is_none_or(|name| message.contains(name))
            })),
        }
    }

    pub(in crate::capture) fn socket_closed(&self, socket: &Exchange) {
        if socket.is_dev_servers() {
            let mut server = self.dev_server.lock();
            server.lost_at = server.lost_at.or(server.is_connected.then(|| self.capture.owner.now()));
            (server.is_connected, server.building) = (false, None);
        }
    }

    pub(in crate::capture) fn response_heard(&self, exchange: &Exchange) {
        let mut server = self.dev_server.lock();
        let has_failed = exchange.resource == Resource::Script && exchange.status() == Some(500);
        if has_failed && !server.is_connected && is_local_url(&exchange.url) {
            server.failed_script = Some(exchange.url.clone());
        }
    }

    /// Vite tells of an error to the pages that are connected at that moment, and does so again if it is asked again.
    fn ask_why_script_failed(self: &Arc<Self>, server: &mut DevServer) {
        if let Some(url) = server.failed_script.take().filter(|_| server.error.is_none()) {
            let feed = self.clone();
            self.capture.chore(async move { drop(feed.download(&url).await) });
        }
    }
}
