//! Lines of code, made fit to show.

use tapline_model::Redactor;

/// The most characters shown of a line among its neighbours, and of a line by itself.
const LISTING_WIDTH: usize = 200;
const EXCERPT_WIDTH: usize = 140;

/// As many lines as were given. If masking joins some, all from the first that it touched to the last are withheld.
pub fn masked(lines: &[&str], redactor: &Redactor) -> Vec<String> {
    let whole = lines.join("\n");
    let masked: Vec<_> = redactor.text(&whole).split('\n').map(str::to_owned).collect();
    if masked.len() == lines.len() {
        return masked;
    }
    let same_before = lines.iter().zip(&masked).take_while(|(line, masked)| *line == masked).count();
    let same_after = lines.iter().rev().zip(masked.iter().rev()).take_while(|(line, masked)| *line == masked).count();
    let withheld = same_before..lines.len() - same_after;
    let show = |(index, line): (usize, &&str)| {
        if withheld.contains(&index) { redactor.mask(line) } else { (*line).to_owned() }
    };
    lines.iter().enumerate().map(show).collect()
}

/// A line for a listing, with its indentation. Of a long line, the stretch around `column`.
pub fn cut(line: &str, column: usize) -> String {
    let length = line.chars().count();
    let start = column.saturating_sub(LISTING_WIDTH / 2).min(length.saturating_sub(LISTING_WIDTH));
    let shown: String = line.chars().skip(start).take(LISTING_WIDTH).collect();
    format!("{}{shown}{}", ellipsis(start > 0), ellipsis(start + LISTING_WIDTH < length))
}

/// A line to quote under an error, without its indentation. Of a long line, the stretch around `column`.
pub fn excerpt(line: &str, column: u32) -> String {
    if line.trim().len() <= EXCERPT_WIDTH {
        return line.trim().to_owned();
    }
    let start = (column as usize).saturating_sub(1 + EXCERPT_WIDTH / 2);
    let shown: String = line.chars().skip(start).take(EXCERPT_WIDTH).collect();
    format!("{}{}{}", ellipsis(start > 0), shown.trim(), ellipsis(start + EXCERPT_WIDTH < line.chars().count()))
}

fn ellipsis(is_cut: bool) -> &'static str {
    if is_cut { "…" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minified_line_is_shown_around_the_column() {
        let line = format!("{}boom{}", "a".repeat(500), "z".repeat(500));
        assert_eq!(excerpt(&line, 501), format!("…{}boom{}…", "a".repeat(70), "z".repeat(66)));
        assert_eq!(excerpt("    return x;", 5), "return x;");
    }
}
