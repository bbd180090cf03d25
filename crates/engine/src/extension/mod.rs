//! The daemon's side of the Chrome extension.
//!
//! A [`Door`] is a loopback port at which the extension knocks. Once each side has proved that it knows the token, the
//! socket is a [`Link`](link::Link), over which each namespace has a DevTools connection of its own.

mod door;
mod link;
mod pairing;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_browser::Browser;
use tapline_model::text::count;
use tapline_model::{Code, Error, Result};
use tapline_net::{Listener, Serving};

use self::door::Door;
pub use self::link::PopupCall;
use crate::{Browsing, Client, Engine, Home, Identity};

/// Chrome derives it from the manifest's `key`. A store gives its build another.
pub const EXTENSION_ID: &str = "icfbjifcfbgdlkbgihnlnogdpmlgichc";

/// An extension that has stopped answering must not hold up a call that needs no tab.
const JOINING: Duration = Duration::from_secs(8);

/// Runs an operation for the popup, and gives its JSON. The engine itself knows no operations.
pub type Operate = Box<dyn Fn(Client, PopupCall) -> Pin<Box<dyn Future<Output = String> + Send>> + Send + Sync>;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExtensionStatus {
    pub version: String,
    /// How many tabs are enabled, whichever namespace has them.
    pub enabled_tabs: usize,
    /// Its user lets agents open tabs.
    pub opens_tabs: bool,
}

pub(crate) struct Doors {
    home: Home,
    operate: Arc<OnceLock<Operate>>,
    by_port: Mutex<HashMap<u16, (Arc<Door>, Serving)>>,
}

impl Doors {
    pub(crate) fn new(home: Home) -> Self {
        Self { home, operate: Arc::default(), by_port: Mutex::default() }
    }

    /// It stays open for as long as the engine runs.
    fn open(&self, client: &Identity) -> Result<Arc<Door>> {
        let (port, mut by_port) = (client.settings.extension_port, self.by_port.lock());
        let door = match by_port.get(&port) {
            Some((door, _)) => door.clone(),
            None => {
                let listener = Listener::bind(Ipv4Addr::LOCALHOST.into(), port).map_err(|error| {
                    let hint = "choose another --extension-port, and pair again with `tapline extension`";
                    error.within("cannot listen for the extension").hint(hint)
                })?;
                let door = Arc::new(Door::new(self.home.clone(), port, self.operate.clone()));
                by_port.insert(port, (door.clone(), listener.serve(door.clone(), None)));
                door
            }
        };
        door.admit(&client.settings.extension_id)?;
        Ok(door)
    }

    pub(crate) async fn browser(&self, client: &Identity) -> Result<Arc<Browser>> {
        let connection = self.open(client)?.link().await?.connect(client);
        Browser::relayed(connection.clone()).await.inspect_err(|_| connection.close())
    }

    pub(crate) fn close_all(&self) {
        self.by_port.lock().clear();
    }
}

impl Engine {
    /// The first that is given stands.
    pub fn operate_for_extension(&self, operate: impl FnOnce() -> Operate) {
        self.browsers.doors.operate.get_or_init(operate);
    }

    /// Listens for the extension, and tells of the one that is connected, or why none is.
    pub async fn extension(&self, client: &Identity) -> Result<ExtensionStatus> {
        Ok(self.browsers.doors.open(client)?.link().await?.status())
    }
}

impl Browsing {
    /// Shows the namespace to the extension, so that a tab which the user enables is captured and mocked from then on.
    /// What stands in the way is told by `status`, and by whatever needs a tab.
    pub async fn join_extension(self: &Arc<Self>, client: &Arc<Client>) {
        if self.own().is_none() {
            let (browsing, client) = (self.clone(), client.clone());
            let joining = tokio::spawn(async move { browsing.browser_for(&client).await.map(drop) });
            let _ = tokio::time::timeout(JOINING, joining).await;
        }
    }
}

impl ExtensionStatus {
    pub fn problem(&self) -> Option<Error> {
        (self.enabled_tabs == 0 && !self.opens_tabs).then(|| {
            Error::new(Code::NoTab, "no tab is enabled in the extension")
                .hint("the user can enable one in its popup, or let agents open tabs in its options")
        })
    }
}

impl std::fmt::Display for ExtensionStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let may = if self.opens_tabs { "may" } else { "may not" };
        write!(f, "{}, connected, {} enabled; agents {may} open tabs", self.version, count(self.enabled_tabs, "tab"))
    }
}
