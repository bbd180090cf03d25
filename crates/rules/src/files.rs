//! Which local file a rule means for a request. The folder that the rule spells out is never left.

use std::path::{Path, PathBuf};

use crate::{Asked, When, World};

/// A path as the folder that it spells out and the rest, which alone may hold a template.
pub(crate) fn split(path: &str) -> (&Path, &str) {
    let literal = &path[..path.find("{{").unwrap_or(path.len())];
    let (folder, name) = path.split_at(literal.rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
    (Path::new(folder), name)
}

/// `path` itself if it is a file, or else what the URL names in it.
pub(crate) fn served(path: &str, when: &When, asked: &Asked, world: &dyn World) -> Option<PathBuf> {
    let (folder, name) = split(path);
    world.find(folder, name).or_else(|| {
        let whole = || asked.address.path().trim_start_matches('/').to_owned();
        let below = when.url.as_ref().map_or_else(whole, |url| url.below(asked.request.url));
        let index = format!("{below}/index.html");
        [&below, index.trim_start_matches('/')].iter().find_map(|name| world.find(Path::new(path), name))
    })
}

pub(crate) fn media_type(path: &Path) -> String {
    let guess = mime_guess::from_path(path).first_or_octet_stream();
    if guess.type_() == "text" { format!("{guess}; charset=utf-8") } else { guess.to_string() }
}
