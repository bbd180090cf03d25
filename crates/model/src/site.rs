//! Sites, as the public suffix list draws them, and which of them are the app's own.

use std::collections::BTreeSet;
use std::net::IpAddr;

use crate::Address;

const LOOPBACK: &str = "localhost";

/// The first party. Loopback and private networks always belong to it.
#[derive(Clone, Debug, Default)]
pub struct OwnSites(BTreeSet<String>);

impl OwnSites {
    /// Takes a URL or a host.
    pub fn add(&mut self, place: &str) {
        let url = if place.contains("://") { place.to_owned() } else { format!("http://{place}") };
        self.0.insert(site_of(Address::of(&url).host.trim_start_matches("*.")));
    }

    pub fn has(&self, host: &str) -> bool {
        let site = site_of(host);
        is_private(&site) || self.0.contains(&site)
    }
}

/// A name with no dot is `localhost`, or a neighbour such as another container.
fn is_private(site: &str) -> bool {
    match ip_of(site) {
        Some(IpAddr::V4(ip)) => ip.is_private() || ip.is_link_local(),
        Some(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_unicast_link_local(),
        None => site.rsplit_once('.').is_none_or(|(_, ending)| matches!(ending, "local" | "internal" | "svc")),
    }
}

/// The registrable domain: `shop.co.uk` for `api.shop.co.uk`. An address is a site by itself.
pub fn site_of(host: &str) -> String {
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    match ip_of(&host) {
        Some(ip) if ip.is_loopback() || ip.is_unspecified() => LOOPBACK.into(),
        Some(_) => host,
        None if host.rsplit('.').next() == Some(LOOPBACK) => LOOPBACK.into(),
        None => psl::domain_str(&host).unwrap_or(&host).to_owned(),
    }
}

/// The host's address, if it is written as one.
pub fn ip_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok().map(|ip: IpAddr| ip.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_takes_in_its_subdomains_but_not_its_neighbours_under_a_public_suffix() {
        let mut own = OwnSites::default();
        ["https://www.shop.co.uk:8443/a", "me.github.io", "*.cdn.test"].into_iter().for_each(|place| own.add(place));
        for host in [
            "API.shop.co.uk.",
            "me.github.io",
            "a.cdn.test",
            "127.0.0.2",
            "[::1]",
            "app.localhost",
            "10.0.0.1",
            "db",
            "a.b.internal",
        ] {
            assert!(own.has(host), "{host}");
        }
        for host in ["other.co.uk", "you.github.io", "203.0.113.9", "localhost.test"] {
            assert!(!own.has(host), "{host}");
        }
    }
}
