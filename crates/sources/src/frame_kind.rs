//! Whose code a frame is in.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::Frame;

/// Folders that hold other people's code.
const DEPENDENCY_FOLDERS: [&str; 4] = ["node_modules", "bower_components", ".yarn", "@vite"];
/// URL schemes of the runtime's own code.
const INTERNAL_SCHEMES: [&str; 6] = ["node", "chrome", "chrome-extension", "moz-extension", "devtools", "tapline"];

/// In the syntax that JavaScript shares, since the browser is given it too. Turbopack cuts a long name at its start.
pub const LIBRARY_URLS: &str = concat!(
    r"^(?:tapline|chrome|chrome-extension|devtools):|node_modules|bower_components|/@vite/|/@react-refresh|vite/deps/|",
    r"/_next/static/chunks/(?:\w*_modules_|turbopack-|%5Bturbopack|webpack\.js|main-app\.js|polyfills)"
);

static LIBRARY_URL: LazyLock<Regex> = LazyLock::new(|| Regex::new(LIBRARY_URLS).expect("a valid regex"));

/// A call that hands a request, or any arguments, to whatever comes next.
static PASSES_ON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:get_response|call_next)\(|(?:^|[\s(])next\(\)|\((?:environ, start_response|scope, receive, send)\w*\)|\w\((?:\w+, )?\*args, \*\*kwargs\)")
        .expect("a valid regex")
});

/// In the order of their rank.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FrameKind {
    App,
    /// No local file was found for it.
    #[default]
    Unresolved,
    Dependency,
    /// The browser's, an extension's or Node's.
    Internal,
}

/// The frame that a developer would open first: the innermost that is not in a dependency, or else the innermost.
pub fn main_frame(stack: &[Frame]) -> Option<&Frame> {
    stack.get(main_frame_index(stack))
}

/// The index of [`main_frame`], or 0 for an empty stack.
pub fn main_frame_index(stack: &[Frame]) -> usize {
    // A middleware or a decorator is on the way to every exception, and the cause of none.
    let only_passes_on =
        |frame: &Frame| stack[0].library && frame.code.as_ref().is_some_and(|code| PASSES_ON.is_match(code));
    stack.iter().position(|frame| !is_in_dependency(frame) && !only_passes_on(frame)).unwrap_or(0)
}

pub fn is_in_dependency(frame: &Frame) -> bool {
    frame.library || is_dependency(frame.original.as_ref().map_or(&frame.url, |original| &original.file))
}

/// Whether a script's URL alone shows that none of it is the app's.
pub fn is_library_url(url: &str) -> bool {
    LIBRARY_URL.is_match(url)
}

/// `file` is a path or a URL.
pub(crate) fn is_dependency(file: &str) -> bool {
    file.split(['/', '\\']).any(|name| DEPENDENCY_FOLDERS.contains(&name))
}

pub(crate) fn is_internal(url: &str) -> bool {
    let has_internal_scheme = url.split_once(':').is_some_and(|(scheme, _)| INTERNAL_SCHEMES.contains(&scheme));
    url.is_empty() || url.starts_with('<') || has_internal_scheme
}

#[cfg(test)]
mod tests {
    use tapline_model::Original;

    use super::*;

    fn at(url: &str) -> Frame {
        Frame { url: url.into(), ..Frame::default() }
    }

    #[test]
    fn the_main_frame_is_the_innermost_outside_dependencies() {
        let dependencies = ["http://a.test/@vite/client", r"C:\app\node_modules\a.js", "/app/.yarn/cache/b.js"].map(at);
        let stack = [&dependencies[..], &[at("/app/my_node_modules/c.js"), at("/app/d.js")]].concat();
        assert_eq!(main_frame_index(&stack), 3);
        assert_eq!(main_frame(&dependencies), dependencies.first());
        assert_eq!(main_frame(&[]), None);
    }

    #[test]
    fn a_middleware_is_not_where_a_package_failed() {
        let stack =
            |code: &str| [Frame { library: true, ..at("text.py") }, Frame { code: Some(code.into()), ..at("app.py") }];
        assert_eq!(main_frame_index(&stack("return self.get_response(request)")), 0);
        assert_eq!(main_frame_index(&stack("await next();")), 0);
        assert_eq!(main_frame_index(&stack("return rows.next().value")), 1);
        assert_eq!(main_frame_index(&stack("return unescape(request.GET)")), 1);
    }

    #[test]
    fn a_bundled_frame_is_judged_by_its_original_file() {
        let original = Original { file: "node_modules/lib/index.js".into(), line: 1, column: 1 };
        let bundled = Frame { original: Some(original), ..at("http://a.test/bundle.js") };
        assert_eq!(main_frame_index(&[bundled, at("http://a.test/bundle.js")]), 1);
    }
}
