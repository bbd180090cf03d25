//! Estimating a line's o200k tokens without the vocabulary, erring on the high side.

/// Follows how the tokenizer cuts text before it merges: words, up to three digits, and runs of punctuation.
pub fn estimate(text: &str) -> usize {
    let mut tenths = 0;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let run =
            |from: usize, keep: fn(char) -> bool| rest[from..].find(|c| !keep(c)).map_or(rest.len(), |n| from + n);
        let (length, cost) = match first {
            'a'..='z' | 'A'..='Z' => {
                let length = run(run(0, |c| c.is_ascii_uppercase()), |c| c.is_ascii_lowercase());
                (length, word(&rest[..length]))
            }
            '0'..='9' => {
                let length = run(0, |c| c.is_ascii_digit());
                (length, 10 * length.div_ceil(3))
            }
            ' ' => {
                // A single space joins the word or punctuation after it, but never a number.
                let length = run(0, |c| c == ' ');
                let before_digit = rest[length..].starts_with(|c: char| c.is_ascii_digit());
                (length, 10 * (usize::from(length > 1) + usize::from(before_digit)))
            }
            c if c.is_ascii_punctuation() => {
                let length = run(0, |c| c.is_ascii_punctuation());
                (length, 3 + 7 * length)
            }
            c => (c.len_utf8(), beyond_ascii(c)),
        };
        tenths += cost;
        rest = &rest[length..];
    }
    tenths.div_ceil(10)
}

/// A word that can be pronounced is one token or a few. Hashes and codes take one for every other letter.
fn word(letters: &str) -> usize {
    let is_vowel = |c: char| "aeiouyAEIOUY".contains(c);
    let consonants = letters.split(is_vowel).map(str::len).max().unwrap_or(0);
    let rare = letters.chars().filter(|c| "jqxzJQXZ".contains(*c)).count();
    let capitals = letters.chars().filter(char::is_ascii_uppercase).count();
    match letters.len() {
        1 => 10,
        _ if letters == "text" || tapline_model::role_named(letters).is_some() => 10 + 10 * (letters.len() / 8),
        length if consonants > 3 || consonants == length || rare > 1 || capitals > 1 || length > 14 => 4 + 6 * length,
        length => (3 * length + 4 * rare + 3 * capitals).max(11),
    }
}

fn beyond_ascii(c: char) -> usize {
    match c {
        '\0'..='\u{7f}' | '…' | '’' | '–' | '—' => 10,
        '\u{400}'..='\u{45f}' => 6,
        '\u{80}'..='\u{17f}' | '\u{370}'..='\u{3ff}' | '\u{5d0}'..='\u{6ff}' | '\u{900}'..='\u{e7f}' => 10,
        '\u{3000}'..='\u{30ff}' => 11,
        '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => 15,
        c => 10 * c.len_utf8(),
    }
}
