//! The errors and warnings of React, Vue, Svelte and Angular, which run to a page each.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::regex;
use tapline_model::text::{head, quote};

static COMPONENT: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?:occurred in the|exceeded in component) <([\w$]+)>|render method of `([\w$]+)`|\n\s+at <([A-Z][\w$]*)")
});
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\s*(?:(?:See|Learn more:?|Find more at|Read more:) )?https://(?:react\.dev|reactjs\.org|svelte\.dev|(?:v\d+\.)?angular\.(?:dev|io))/\S+(?: for more information\.)?",
    )
});
static OPENING_TAG: LazyLock<Regex> = LazyLock::new(|| regex(r"^(\s*)<([A-Z][\w$]*)"));
/// Angular's codes from 900 on, and those of its images, are advice on speed.
static ANGULAR_BUG: LazyLock<Regex> = LazyLock::new(|| regex(r"^NG0(?:[1-8]\d\d|955)\b"));

const LOOPS: [&str; 6] = [
    "Maximum update depth exceeded",
    "Too many re-renders",
    "Maximum recursive updates exceeded",
    "effect_update_depth_exceeded",
    "NG0103",
    "infinite update loop",
];
const ONLY_POINTS_AT_ERROR: [&str; 5] = [
    "The above error occurred in",
    "An error occurred in the <",
    "[Vue warn]: Unhandled error during",
    "Warning: An error occurred during hydration",
    "updated at\n",
];

/// A warning by which a framework tells of a bug in the app.
pub fn is_bug_warning(text: &str) -> bool {
    let is_sveltes = text.starts_with("[svelte] ") && !text.starts_with("[svelte] console_log_state");
    text.starts_with("[Vue warn]") || is_sveltes || ANGULAR_BUG.is_match(text)
}

pub fn is_render_loop(text: &str) -> bool {
    let start = head(text, 200);
    LOOPS.iter().any(|sign| start.contains(sign))
}

/// It comes beside an error, and adds nothing but its component.
pub fn only_points_at_error(text: &str) -> bool {
    ONLY_POINTS_AT_ERROR.iter().any(|start| text.trim_start_matches("Error: ").starts_with(start))
}

pub fn component(text: &str) -> Option<&str> {
    let named = || Some(COMPONENT.captures(text)?.iter().skip(1).flatten().next()?.as_str());
    Mismatch::of(text).and_then(|mismatch| mismatch.component).or_else(named)
}

/// What matters of a framework's message. Any other is given back whole.
pub fn gist(text: &str) -> String {
    if let Some(Mismatch { component, server, client }) = Mismatch::of(text) {
        let within = component.map(|name| format!(" in <{name}>")).unwrap_or_default();
        let side =
            |lines: Vec<&str>| if lines.is_empty() { "nothing".to_owned() } else { quote(&lines.join(" "), 120) };
        return format!("Hydration mismatch{within}: the server has {}, and the client {}", side(server), side(client));
    }
    let component = component(text);
    if component.is_none() && !is_bug_warning(text) && !is_render_loop(text) && !LINK.is_match(text) {
        return text.strip_prefix("ERROR ").filter(|rest| rest.contains("Error: ")).unwrap_or(text).to_owned();
    }
    // Svelte gives a code, and then its message.
    let is_coded = text.lines().next().is_some_and(|first| first.contains('_') && first.split(' ').count() <= 3);
    let lines: Vec<_> = text.lines().take(if is_coded { 2 } else { 1 }).map(str::trim).collect();
    let line = LINK.replace_all(&lines.join(": "), "").into_owned();
    let line =
        line.split(" This can happen").next().unwrap_or_default().split(" React limits").next().unwrap_or_default();
    match component.filter(|name| !line.contains(name)) {
        Some(name) => format!("{}, in <{name}>", line.trim_end_matches('.')),
        None => line.to_owned(),
    }
}

/// From the tree that React prints, in which `+` marks the client's lines and `-` the server's.
struct Mismatch<'a> {
    component: Option<&'a str>,
    server: Vec<&'a str>,
    client: Vec<&'a str>,
}

impl<'a> Mismatch<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (_, tree) = text.split_once("react.dev/link/hydration-mismatch")?;
        let is_marked = |line: &&str| line.starts_with(['+', '-']);
        let marked: Vec<_> = tree.lines().skip_while(|line| !is_marked(line)).take_while(is_marked).take(6).collect();
        let mut depth = marked.first()?.len() - marked[0][1..].trim_start().len();
        let above: Vec<_> = tree.lines().take_while(|line| !is_marked(line)).collect();
        let component = above.iter().rev().find_map(|line| {
            let indent = tapline_model::text::indent_of(line);
            let is_ancestor = indent < depth && line.trim_start().starts_with('<');
            depth = if is_ancestor { indent } else { depth };
            Some(OPENING_TAG.captures(line).filter(|_| is_ancestor)?.get(2)?.as_str())
        });
        let side = |mark| marked.iter().filter_map(|line| Some(line.strip_prefix(mark)?.trim())).collect();
        Some(Self { component, server: side('-'), client: side('+') })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mismatch_comes_to_its_component_and_two_values() {
        let text = "Error: Hydration failed because\n\n- A branch\n\nhttps://react.dev/link/hydration-mismatch\n\n  \
            <Page>\n    <Greeting>\n      <Icon>\n      <p>\n+       friend\n-       guest\n";
        assert_eq!(gist(text), r#"Hydration mismatch in <Greeting>: the server has "guest", and the client "friend""#);
    }

    #[test]
    fn advice_and_links_go_and_the_component_stays() {
        let boundary = "TypeError: no\n\nThe above error occurred in the <Order> component.\n\nReact will try";
        assert_eq!(gist(boundary), "TypeError: no, in <Order>");
        assert_eq!(
            gist("[Vue warn]: Missing prop \n  at <Cart id=1 > \n  at <App>"),
            "[Vue warn]: Missing prop, in <Cart>"
        );
        assert_eq!(gist("[svelte] a_code\nIt is wrong\nhttps://svelte.dev/e/a_code"), "[svelte] a_code: It is wrong");
        assert_eq!(gist("ERROR TypeError: no"), "TypeError: no");
    }

    #[test]
    fn the_apps_own_messages_stay_whole() {
        for text in ["Could not save\nTry again at <time>", "ERROR in checkout", "see https://example.test/help"] {
            assert_eq!(gist(text), text);
            assert!(!is_bug_warning(text) && !is_render_loop(text));
        }
        assert!(!is_bug_warning("NG0913: An image is large"));
    }
}
