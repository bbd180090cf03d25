//! Which local paths a script's URL, or a source's name, may stand for. Nothing here reads a file.

use std::cmp::Reverse;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result, split_origin};
use url::{Host, Url};

pub struct Roots {
    /// A URL or a path with no slash at its end, and its folder. The longest comes first.
    mappings: Vec<(String, PathBuf)>,
    project: PathBuf,
}

/// A file, or a server on this machine.
pub fn is_local_url(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        _ if !url.scheme().starts_with("http") => url.scheme() == "file",
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

impl Roots {
    /// Each of `settings` is `URL=FOLDER` or `/PATH=FOLDER`.
    pub fn new(settings: &[String], project: &Path) -> Result<Self> {
        let mut mappings = Vec::new();
        for setting in settings {
            let Some((prefix, folder)) = split_setting(setting) else {
                let message = format!("runtime_source_root: {} is not URL=FOLDER", quote(setting, 200));
                return Err(Error::new(Code::InvalidSettings, message)
                    .hint("write it like http://localhost:5173/assets=dist/assets, or /assets=dist/assets"));
            };
            let normalized = Url::parse(prefix).map_or_else(|_| prefix.to_owned(), String::from);
            mappings.push((decoded(normalized.trim_end_matches('/')), project.join(folder)));
        }
        mappings.sort_by_key(|(prefix, _)| Reverse((split_origin(prefix).1.len(), prefix.len())));
        Ok(Self { mappings, project: project.to_owned() })
    }

    /// The files that the longest matching prefix gives: more than one if several folders share it.
    pub(crate) fn mapped(&self, url: &str) -> Vec<PathBuf> {
        let url = decoded(url.split(['?', '#']).next().unwrap_or_default());
        let mut fitting = self.mappings.iter().filter_map(|(prefix, folder)| {
            let whole = if prefix.contains("://") { &url } else { split_origin(&url).1 };
            Some((prefix, inside(folder, whole.strip_prefix(prefix.as_str())?.strip_prefix('/')?)?))
        });
        let Some((longest, first)) = fitting.next() else { return Vec::new() };
        [first].into_iter().chain(fitting.filter(|(prefix, _)| *prefix == longest).map(|(_, path)| path)).collect()
    }

    /// The path that a URL spells out, as `file:` and Vite's `/@fs/` do.
    pub(crate) fn literal(&self, place: &str) -> Option<PathBuf> {
        match split_origin(place) {
            ("", _) if !place.starts_with("node:") && !place.starts_with('<') => Some(self.project.join(place)),
            _ if place.starts_with("file:") => Url::parse(place).ok()?.to_file_path().ok(),
            (_, path) => Url::parse(&format!("file:///{}", path.strip_prefix("/@fs/")?)).ok()?.to_file_path().ok(),
        }
    }

    /// A development server, or a bundler's own scheme, names files from the project's folder. Another site does not.
    pub(crate) fn guessed(&self, url: &str) -> Option<PathBuf> {
        let is_own = is_local_url(url) || Url::parse(url).is_ok_and(|url| !url.scheme().starts_with("http"));
        let path = split_origin(url).1.split(['?', '#']).next().unwrap_or_default();
        inside(&self.project, &decoded(path)).filter(|_| is_own)
    }

    /// Where a source's name from the project's root may be: under each folder above `near`, then in the project.
    pub(crate) fn named(&self, name: &str, near: Option<&Path>) -> Vec<PathBuf> {
        let above = near.into_iter().flat_map(|near| near.ancestors().skip(1));
        let folders = above.take_while(|folder| folder.starts_with(&self.project)).chain([&*self.project]);
        folders.filter_map(|folder| inside(folder, name)).collect()
    }

    /// From the project's folder, if it is in there.
    pub(crate) fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.project).unwrap_or(path).display().to_string()
    }
}

fn split_setting(setting: &str) -> Option<(&str, &str)> {
    let (prefix, folder) = setting.split_once('=')?;
    let (prefix, folder) = (prefix.trim(), folder.trim());
    let is_prefix = prefix.contains("://") || prefix.starts_with('/');
    (is_prefix && !folder.is_empty()).then_some((prefix, folder))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// `None` if `rest` would climb out of the folder.
fn inside(folder: &Path, rest: &str) -> Option<PathBuf> {
    let rest = Path::new(rest.trim_start_matches('/'));
    rest.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir)).then(|| folder.join(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_wins_at_a_slash() {
        let settings = ["HTTP://A.test:80/=web", "/my%20js/=dist", "http://a.test/lib=x", "http://a.test/lib/=y"];
        let roots = Roots::new(&settings.map(String::from), Path::new("p")).unwrap();
        let mapped =
            |url| roots.mapped(url).iter().map(|path| roots.shown(path).replace('\\', "/")).collect::<Vec<_>>();
        assert_eq!(mapped("http://a.test/my%20js/a%20b.js?v=1#x"), ["dist/a b.js"]);
        assert_eq!(mapped("http://a.test/library/a.js"), ["web/library/a.js"]);
        assert_eq!(mapped("http://a.test/lib/a.js"), ["x/a.js", "y/a.js"]);
        assert!(mapped("http://a.test/%2e%2e/a.js").is_empty() && mapped("http://a.test.example/a.js").is_empty());
        assert_eq!(roots.guessed("https://cdn.test/index.js"), None);
    }
}
