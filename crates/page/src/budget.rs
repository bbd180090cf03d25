//! Choosing which lines of an outline fit a token budget, and what to say about the rest.

use std::ops::Range;

use tapline_model::Ref;

use crate::line::Line;
use crate::{landmarks, tokens};

/// What a remark such as `… 1,970 more rows after e61` costs.
const GAP: usize = 16;
/// With these floors, the default budget also keeps a reply within its 250 lines and 8 KB.
const LEAST_FOR_A_LINE: usize = 8;
const BYTES_FOR_A_TOKEN: usize = 4;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Line(usize),
    /// Neighbouring lines that are left out.
    Gap(Range<usize>),
}

/// `widest` is a ref at least as long as any that the line will get.
pub fn cost(line: &Line, widest: Ref) -> usize {
    let text = format!("{}{}\n", " ".repeat(line.depth as usize), line.node(&mut |_| widest));
    // A mask is longer than a short password.
    let masks = 10 * std::iter::once(line).chain(&line.inline).filter(|line| line.sensitive).count();
    let merged_newline = usize::from(text.ends_with("\"\n"));
    (tokens::estimate(&text) + masks - merged_newline).max(LEAST_FOR_A_LINE).max(text.len() / BYTES_FOR_A_TOKEN)
}

/// Keeps what is in the viewport, then what is not a repeat, then the rest, and only then any of a sidebar; or else, `in_order`, as many of the first
/// lines as fit. A kept line keeps its ancestors.
pub fn fit(lines: &[&Line], cost: impl Fn(&Line) -> usize, budget: usize, in_order: bool) -> Vec<Piece> {
    let mut choice = Choice::new(lines, budget);
    let aside = landmarks::in_sidebar(lines);
    let start = (0..lines.len()).rfind(|&index| lines[index].near && !aside[index]).filter(|_| !in_order).unwrap_or(0);
    let onwards = || (start..lines.len()).chain((0..start).rev());
    if in_order {
        choice.take((0..lines.len()).take_while(|&index| index == 0 || lines[index].folded == 0), &cost);
    } else {
        for is_aside in [false, true] {
            let all = || (0..lines.len()).filter(|&index| aside[index] == is_aside);
            let onwards = || onwards().filter(|&index| aside[index] == is_aside);
            choice.take(all().filter(|&index| lines[index].near && !lines[index].repeat), &cost);
            choice.take(all().filter(|&index| lines[index].near), &cost);
            choice.take(onwards().filter(|&index| !lines[index].repeat), &cost);
            choice.take(onwards(), &cost);
        }
    }
    let mut pieces = Vec::new();
    for (index, &kept) in choice.kept.iter().enumerate() {
        match pieces.last_mut() {
            _ if kept => pieces.push(Piece::Line(index)),
            Some(Piece::Gap(gap)) => gap.end += 1,
            _ => pieces.push(Piece::Gap(index..index + 1)),
        }
    }
    pieces
}

struct Choice<'a> {
    lines: &'a [&'a Line],
    parents: Vec<Option<usize>>,
    kept: Vec<bool>,
    left: isize,
    empty: bool,
}

impl<'a> Choice<'a> {
    fn new(lines: &'a [&'a Line], budget: usize) -> Self {
        let mut open: Vec<usize> = Vec::new();
        let mut parents = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            open.truncate(open.iter().take_while(|&&above| lines[above].depth < line.depth).count());
            parents.push(open.last().copied());
            open.push(index);
        }
        let left = isize::try_from(budget).unwrap_or(isize::MAX) - GAP as isize;
        Self { lines, parents, kept: vec![false; lines.len()], left, empty: true }
    }

    /// Keeps lines until one does not fit. The very first always does, so that paging cannot stall.
    fn take(&mut self, wanted: impl Iterator<Item = usize>, cost: &impl Fn(&Line) -> usize) {
        for index in wanted.filter(|&index| self.lines[index].folded == 0 && !self.lines[index].is_spare) {
            let chain = std::iter::successors(Some(index), |&index| self.parents[index]);
            let missing: Vec<usize> = chain.take_while(|&index| !self.kept[index]).collect();
            let mut price = 0;
            for &index in missing.iter().rev() {
                let is_gap = |neighbour: Option<usize>| neighbour.and_then(|at| self.kept.get(at)) == Some(&false);
                let new_gaps = isize::from(is_gap(index.checked_sub(1))) + isize::from(is_gap(Some(index + 1))) - 1;
                price += cost(self.lines[index]) as isize + new_gaps * GAP as isize;
                self.kept[index] = true;
            }
            if price > self.left && !self.empty {
                return missing.into_iter().for_each(|index| self.kept[index] = false);
            }
            self.left -= price;
            self.empty = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a line: its depth, then `v` if in the viewport, `r` if a repeat, `f` if folded. A line costs 20.
    fn kept(outline: &str, lines: usize, gaps: usize, in_order: bool) -> String {
        let line = |word: &str| Line {
            depth: word[..1].parse().unwrap(),
            near: word.contains('v'),
            repeat: word.contains('r'),
            folded: usize::from(word.contains('f')),
            ..Line::default()
        };
        let all: Vec<Line> = outline.split(' ').map(line).collect();
        let pieces = fit(&all.iter().collect::<Vec<_>>(), |_| 20, 20 * lines + GAP * gaps, in_order);
        let spell = |piece: &Piece| match piece {
            Piece::Line(index) => index.to_string(),
            Piece::Gap(gap) => format!("({})", gap.len()),
        };
        pieces.iter().map(spell).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_viewport_comes_first_with_its_ancestors() {
        assert_eq!(kept("0 0 1 1 1v 1v 1 0", 3, 3, false), "(1) 1 (2) 4 5 (2)");
    }

    #[test]
    fn what_follows_a_list_comes_before_its_repeats() {
        assert_eq!(kept("0v 1v 1r 1r 1r 1r 0 0", 4, 2, false), "0 1 (4) 6 7");
    }

    #[test]
    fn paging_keeps_to_the_order_and_stops_at_a_fold() {
        assert_eq!(kept("0 0r 0r 0v", 2, 1, true), "0 1 (2)");
        assert_eq!(kept("0 0f 0", 9, 9, true), "0 (2)");
    }

    #[test]
    fn any_budget_shows_one_line() {
        assert_eq!(kept("0 0 0", 0, 0, true), "0 (2)");
    }
}
