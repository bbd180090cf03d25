//! The parts of a page that frame its content: which lines are a sidebar, and which a client has seen on the page before.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::line::{Line, State};

const FRAMING: [&str; 4] = ["banner", "navigation", "complementary", "contentinfo"];
/// The lines of a header that has no landmark, at the start of `main`.
const IN_HEADER: [&str; 7] = ["link", "button", "clickable", "text", "img", "form", "navigation"];
const LONGEST_HEADER: usize = 16;
/// A header of up to this many lines is no sidebar.
const BAR: usize = 12;
/// Fewer lines than this are not worth folding.
const FOLD_FROM: usize = 3;
/// These differ from page to page in a header that is the same.
const PASSING: [&str; 3] = ["current", "focused", "selected"];

/// Each outermost header, footer and sidebar: its own line and those below it.
pub fn framing(lines: &[&Line]) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < lines.len() {
        let end = end_of(lines, at);
        let holds_main = lines[at..end].iter().any(|line| line.role == "main");
        match FRAMING.contains(&lines[at].role.as_str()) && !holds_main {
            true => found.push(std::mem::replace(&mut at, end)..end),
            false => at += 1,
        }
    }
    found
}

fn is_news(line: &Line) -> bool {
    matches!(line.role.as_str(), "alert" | "status" | "dialog" | "alertdialog")
}

fn end_of(lines: &[&Line], at: usize) -> usize {
    at + 1 + lines[at + 1..].iter().take_while(|line| line.depth > lines[at].depth).count()
}

/// For each line, whether it is in a sidebar: a long header or menu, or a long stretch outside `main`.
pub fn in_sidebar(lines: &[&Line]) -> Vec<bool> {
    let parts = framing(lines);
    let mut stretches: Vec<_> = parts.iter().map(|part| part.start + 1..part.end).collect();
    if let Some(main) = lines.iter().position(|line| line.role == "main") {
        stretches.extend([0..main, end_of(lines, main)..lines.len()]);
    }
    let mut aside = vec![false; lines.len()];
    for stretch in stretches.into_iter().filter(|stretch| stretch.len() > BAR) {
        aside[stretch].fill(true);
    }
    // Their own lines say what is left out, and a message or a dialog is never beside the point.
    for part in parts {
        aside[part.start] = false;
    }
    for at in (0..lines.len()).filter(|&at| is_news(lines[at])) {
        aside[at..end_of(lines, at)].fill(false);
    }
    aside
}

/// What a snapshot that nobody asked for counts and does not show: the rest of a long toolbar, and what is out of view in a
/// long menu that scrolls by itself.
pub fn spare(lines: &[&Line]) -> Vec<usize> {
    let mut spare = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if !matches!(line.role.as_str(), "toolbar" | "scrollable") {
            continue;
        }
        let inside = at + 1..end_of(lines, at);
        let is_choice = |at: usize| matches!(lines[at].role.as_str(), "button" | "clickable" | "link");
        if inside.len() > BAR && inside.clone().all(is_choice) {
            let is_toolbar = line.role == "toolbar";
            spare.extend(inside.skip(FOLD_FROM).filter(|&at| is_toolbar || !lines[at].near));
        }
    }
    spare
}

/// What may be the same as on the page before, and is no part of what the page is about. Parts may overlap, and those to
/// prefer come first.
pub fn repeatable(lines: &[&Line]) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    if let Some(main) = lines.iter().position(|line| line.role == "main") {
        let end = end_of(lines, main);
        let inside = &lines[main + 1..end];
        let header =
            inside.iter().take(LONGEST_HEADER).take_while(|line| IN_HEADER.contains(&line.role.as_str())).count();
        // It ends before a child of `main`, and leaves most of that.
        let ends =
            (1..=header.min(inside.len() / 2)).rev().filter(|&length| inside[length].depth == lines[main].depth + 1);
        let is_mostly_links =
            |length: &usize| inside[..*length].iter().filter(|line| line.role == "link").count() * 3 > *length;
        parts.extend(ends.filter(is_mostly_links).map(|length| main + 1..main + 1 + length));
        let is_footer = lines[end..].iter().any(|line| line.role == "contentinfo") && end_of(lines, end) == lines.len();
        parts.extend(is_footer.then_some(end..lines.len()));
    }
    let toolbars = (0..lines.len()).filter(|&at| lines[at].role == "toolbar").map(|at| at..end_of(lines, at));
    parts.into_iter().chain(framing(lines)).chain(toolbars).collect()
}

/// Equal for two that read the same. `None` for one that is too short to fold, is not all there, or has a message.
pub fn digest(part: &[&Line]) -> Option<u64> {
    fn add(line: &Line, is_footer: bool, hasher: &mut DefaultHasher) {
        // A footer often has the time that the page took.
        let name = line.name.replace(|c: char| is_footer && line.role == "text" && c.is_ascii_digit(), "");
        (&line.role, name, &line.value).hash(hasher);
        line.states
            .iter()
            .map(State::spell)
            .filter(|state| !PASSING.contains(&state.as_str()))
            .for_each(|it| it.hash(hasher));
        line.inline.iter().for_each(|line| add(line, is_footer, hasher));
    }
    let (mut hasher, is_footer) = (DefaultHasher::new(), part.iter().take(2).any(|line| line.role == "contentinfo"));
    part.iter().for_each(|line| add(line, is_footer, &mut hasher));
    (part.len() > FOLD_FROM && part.iter().all(|line| line.folded == 0 && !is_news(line))).then(|| hasher.finish())
}

/// One line for all of it: its own, if it has one.
pub fn folded(part: &[&Line]) -> Line {
    if end_of(part, 0) < part.len() {
        let states = vec![State::Quoting(vec![format!("{} nodes as before, from", part.len()), part[0].name.clone()])];
        return Line { role: "…".into(), depth: part[0].depth, near: part[0].near, states, ..Line::default() };
    }
    let mut line = Line { handle: true, ..part[0].clone() };
    line.states.push(State::Plain("as before".into()));
    let is_current =
        |line: &&&Line| line.states.iter().any(|state| matches!(state.spell().as_str(), "current" | "selected"));
    line.states.extend(part.iter().find(is_current).map(|it| State::Quoting(vec!["at".into(), it.name.clone()])));
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(depth: u32, role: &str, name: &str) -> Line {
        Line { depth, role: role.into(), name: name.into(), ..Line::default() }
    }

    fn menu(links: usize) -> Vec<Line> {
        [line(0, "navigation", "")].into_iter().chain((0..links).map(|n| line(1, "link", &n.to_string()))).collect()
    }

    #[test]
    fn a_long_menu_is_a_sidebar_and_a_short_one_is_not() {
        let aside = |links| {
            let page = [menu(links), vec![line(0, "main", ""), line(1, "text", "")]].concat();
            in_sidebar(&page.iter().collect::<Vec<_>>()).into_iter().filter(|is_aside| *is_aside).count()
        };
        assert_eq!([aside(5), aside(40)], [0, 40]);
    }

    #[test]
    fn a_menu_is_the_same_at_another_entry_and_not_with_another_count() {
        let of = |lines: &[Line]| digest(&lines.iter().collect::<Vec<_>>());
        let (mut moved, mut counted) = (menu(5), menu(5));
        moved[2].states.push(State::Plain("current".into()));
        counted[2].name += " 3";
        assert_eq!(of(&moved), of(&menu(5)));
        assert_ne!(of(&counted), of(&menu(5)));
        assert_eq!(of(&menu(2)), None);
    }
}
