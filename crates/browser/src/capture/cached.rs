//! The bodies of assets that a page may take from its cache again. Asking the browser for one stops the page for about
//! 35 ms a megabyte, and a development server's bundles are that large.

use std::collections::VecDeque;

use bytes::Bytes;
use tapline_model::{Exchange, ServedFrom, TabId};

const MOST_BYTES: usize = 32 << 20;
/// A smaller one is as quickly asked for.
const LEAST_BYTES: usize = 16 << 10;

/// The latest to be used last.
#[derive(Default)]
pub(super) struct CachedBodies(VecDeque<Cached>);

struct Cached {
    tab: Option<TabId>,
    url: String,
    version: String,
    bytes: Bytes,
}

/// What tells one response for a URL from another.
fn version(asset: &Exchange) -> Option<String> {
    let headers = &asset.response.as_ref()?.headers;
    let validator = headers.get("etag").or(headers.get("last-modified")).or(headers.get("date"))?;
    (asset.resource.is_asset() && asset.rule.is_none()).then(|| validator.to_owned())
}

impl CachedBodies {
    /// The copy from before, if the browser took this response from its cache.
    pub(super) fn get(&self, tab: Option<TabId>, asset: &Exchange) -> Option<Bytes> {
        let version = version(asset).filter(|_| {
            asset.response.as_ref().is_some_and(|response| response.served_from == Some(ServedFrom::Cache))
        })?;
        let cached = self.0.iter().find(|it| it.tab == tab && it.url == asset.url && it.version == version)?;
        Some(cached.bytes.clone())
    }

    pub(super) fn keep(&mut self, tab: Option<TabId>, asset: &Exchange, bytes: &Bytes) {
        self.0.retain(|it| it.url != asset.url);
        let is_worth_it = tab.is_some() && (LEAST_BYTES..=MOST_BYTES).contains(&bytes.len());
        let Some(version) = version(asset).filter(|_| is_worth_it) else { return };
        self.0.push_back(Cached { tab, url: asset.url.clone(), version, bytes: bytes.clone() });
        while self.0.iter().map(|it| it.bytes.len()).sum::<usize>() > MOST_BYTES {
            self.0.pop_front();
        }
    }

    pub(super) fn forget(&mut self, tab: TabId) {
        self.0.retain(|it| it.tab != Some(tab));
    }
}

#[cfg(test)]
mod tests {
    use tapline_model::{Headers, Resource, Response};

    use super::*;

    fn script(etag: &str, served_from: Option<ServedFrom>) -> Exchange {
        let response = Response { headers: Headers::from_iter([("etag", etag)]), served_from, ..Response::default() };
        Exchange { url: "/a.js".into(), resource: Resource::Script, response: Some(response), ..Exchange::default() }
    }

    #[test]
    fn a_copy_serves_only_for_the_same_version_from_the_cache() {
        let (mut bodies, tab, bytes) = (CachedBodies::default(), Some(TabId(1)), Bytes::from(vec![1; LEAST_BYTES]));
        bodies.keep(tab, &script("1", None), &bytes);
        assert_eq!(bodies.get(tab, &script("1", Some(ServedFrom::Cache))), Some(bytes));
        assert_eq!(bodies.get(tab, &script("1", None)), None);
        assert_eq!(bodies.get(tab, &script("2", Some(ServedFrom::Cache))), None);
        bodies.keep(tab, &script("1", None), &Bytes::from_static(b"small"));
        assert_eq!(bodies.get(tab, &script("1", Some(ServedFrom::Cache))), None);
    }
}
