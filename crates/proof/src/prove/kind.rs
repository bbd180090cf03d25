//! What a changed file is to a proof, by its name.

use std::sync::LazyLock;

use regex::Regex;
use tapline_sources::coverage::Language;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// Its lines can be counted.
    Code(Language),
    /// A build tool's settings, which count only if the app runs them.
    Tooling(Language),
    /// A program in a language whose lines cannot be counted.
    Foreign,
    Unreadable,
    /// Styles, markup, data and documents.
    #[default]
    Other,
    /// Tests, types, flows and packages.
    Uncounted,
}

static UNCOUNTED: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"(^|/)(tests?|__tests__|__mocks__|specs?|e2e|cypress|node_modules|site-packages|__pycache__)/",
        r"^tapline/|\.(test|spec|cy|stories)\.\w+$|\.d\.[cm]?ts$|\.pyi$",
        r"(^|/)(test_[^/]*|tests|conftest)\.py$|_(test|spec)\.(py|go|rb|exs)$",
    ])
});
static TOOLING: LazyLock<Regex> = LazyLock::new(|| regex(&[r"\.config\.\w+$|(^|/)\.|(^|/)(setup|manage)\.py$"]));
static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[r"\.(go|rb|php|java|kt|scala|clj|cs|fs|razor|rs|exs?|erl|c|cc|cpp|swift|dart|elm|lua|pl|coffee|astro)$"])
});

fn regex(choices: &[&str]) -> Regex {
    Regex::new(&format!("(?i){}", choices.join("|"))).expect("a valid regex")
}

impl Kind {
    pub fn of(path: &str) -> Self {
        match Language::of(path) {
            _ if UNCOUNTED.is_match(path) => Self::Uncounted,
            Some(language) if TOOLING.is_match(path) => Self::Tooling(language),
            Some(language) => Self::Code(language),
            None if FOREIGN.is_match(path) => Self::Foreign,
            None => Self::Other,
        }
    }
}
