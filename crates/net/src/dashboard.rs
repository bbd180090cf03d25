//! Knowing a dashboard by its address. It acts as the user, so no tab that tapline drives may load it, no rule may
//! answer for it, and no proxy may record it.

use parking_lot::RwLock;
use tapline_model::Address;

/// Every route is under this path, by which other processes know a dashboard too.
pub const PATH: &str = "/__tapline/";

/// Ports belong to the process, not to a namespace. The whole origin counts, since a document or a service worker
/// planted anywhere on it could reach the token.
static PORTS: RwLock<Vec<String>> = RwLock::new(Vec::new());
const HOSTS: [&str; 2] = ["127.0.0.1", "localhost"];

/// For as long as the process lives.
pub fn reserve(port: u16) {
    PORTS.write().push(port.to_string());
}

pub fn is_at(url: &str) -> bool {
    let address = Address::of(url);
    HOSTS.iter().any(|host| host.eq_ignore_ascii_case(address.host))
        && (address.raw_path.starts_with(PATH) || PORTS.read().iter().any(|port| port == address.port()))
}

/// What a tab must intercept. A URL may have a user name before its host.
pub fn globs() -> Vec<String> {
    PORTS.read().iter().flat_map(|port| HOSTS.map(|host| format!("http://*{host}:{port}/*"))).collect()
}
