//! The report of a miss as a table of two columns.

use super::lines::Line;

const WIDTH: usize = 119;
const LEFT: usize = 59;
const COLUMN: usize = 57;
/// Where a remark starts, from the start of the right column.
const REMARK: usize = 52;
/// A row is broken at a space only if that leaves it this long.
const SHORTEST_ROW: usize = 8;

pub(super) fn draw(lines: &[Line]) -> String {
    let (title, rule) = ("Request was not matched", "-".repeat(WIDTH));
    let indent = " ".repeat(LEFT - 1 - title.len() / 2);
    let mut text = format!("\n{indent}{title}\n{indent}{}\n\n{rule}\n", "=".repeat(title.len()));
    text += &format!("| {:COLUMN$}| {:COLUMN$}|\n{rule}\n", "Closest stub", "Request");
    for line in [&Line::default()].into_iter().chain(lines).chain([&Line::default()]) {
        let (left, right) = (wrapped(&line.wanted), wrapped(&line.got));
        for row in 0..left.len().max(right.len()).max(1) {
            let cell = |column: &[String]| column.get(row).cloned().unwrap_or_default();
            let right = match (line.remark.as_ref().filter(|_| row == 0), cell(&right)) {
                (Some(remark), got) => format!(" {got:REMARK$}<<<<< {remark}"),
                (None, got) if got.is_empty() => got,
                (None, got) => format!(" {got}"),
            };
            text += &format!("{:LEFT$}|{right}\n", cell(&left));
        }
    }
    text + &rule + "\n"
}

fn wrapped(text: &str) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.trim_end_matches('\n').split('\n') {
        let characters: Vec<char> = line.chars().collect();
        let mut rest = &characters[..];
        while rest.len() > COLUMN {
            let space = rest[..=COLUMN].iter().rposition(|c| *c == ' ').filter(|at| *at >= SHORTEST_ROW);
            rows.push(rest[..space.unwrap_or(COLUMN)].iter().collect());
            rest = &rest[space.map_or(COLUMN, |at| at + 1)..];
        }
        rows.push(rest.iter().collect());
    }
    rows
}
