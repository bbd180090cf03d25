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
    /// In a folder of tests. It counts only if the app runs it.
    Test(Language),
    /// A page or a template, which may have scripts in it.
    Markup,
    Deleted,
    /// A program in a language whose lines cannot be counted.
    Foreign,
    Unreadable,
    /// Styles, data and documents.
    #[default]
    Other,
    /// Tests, types, flows and packages.
    Uncounted,
}

static UNCOUNTED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(^|/)(__tests__|__mocks__|cypress|node_modules|site-packages|__pycache__)/",
        r"^tapline/|\.(test|spec|cy|stories)\.\w+$|\.d\.[cm]?ts$|\.pyi$",
        r"(^|/)(test_[^/]*|tests|conftest)\.py$|_(test|spec)\.(py|go|rb|exs)$",
    ])
});
static IN_TESTS: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"(^|/)(tests?|specs?|e2e)/"]));
/// Where folders are named after an app's pages.
static ROUTED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[r"(^|/)(pages|routes|views)/(.*/)?(tests?|specs?)/|(^|/)app/.*/(page|route|layout)\.\w+$"])
});
static MARKUP: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"\.(html?|ejs|erb|hbs|njk|jinja2?|j2|twig|tmpl|cshtml)$"]));
static TOOLING: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"\.config\.\w+$|(^|/)\.|(^|/)(setup|manage)\.py$"]));
static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[r"\.(go|rb|php|java|kt|scala|clj|cs|fs|razor|rs|exs?|erl|c|cc|cpp|swift|dart|elm|lua|pl|coffee|astro)$"])
});

fn any_of(choices: &[&str]) -> Regex {
    tapline_model::text::regex(&format!("(?i){}", choices.join("|")))
}

impl Kind {
    pub fn of(path: &str) -> Self {
        match Language::of(path) {
            _ if UNCOUNTED.is_match(path) => Self::Uncounted,
            language if IN_TESTS.is_match(path) && !ROUTED.is_match(path) => {
                language.map_or(Self::Uncounted, Self::Test)
            }
            None if MARKUP.is_match(path) => Self::Markup,
            Some(language) if TOOLING.is_match(path) => Self::Tooling(language),
            Some(language) => Self::Code(language),
            None if FOREIGN.is_match(path) => Self::Foreign,
            None => Self::Other,
        }
    }
}
