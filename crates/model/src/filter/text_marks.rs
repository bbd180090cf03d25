//! A summary of the text in many events, from which a search can tell that a phrase is in none of them.
//!
//! It is a Bloom filter over each three and each five characters in a row, as large as the text's variety calls for. It
//! is stored, so the place of each mark is part of the timeline's format.

use super::condition::any_text;
use crate::Event;

const MOST_BYTES: usize = 32 << 10;
const FEWEST_BYTES: usize = 1 << 10;
const CHARACTER_BITS: usize = 12;

/// Its length is a power of two. The default is empty, and rules nothing out.
#[derive(Default)]
pub struct TextMarks(pub Vec<u8>);

impl TextMarks {
    pub fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut bytes = vec![0u8; MOST_BYTES];
        for event in events {
            any_text(&event.entry, |text| {
                fragments(&String::from_utf8_lossy(text), |bit| bytes[bit / 8] |= 1 << (bit % 8));
                false
            });
        }
        let set: usize = bytes.iter().map(|byte| byte.count_ones() as usize).sum();
        if set > MOST_BYTES * 8 * 3 / 4 {
            return Self::default();
        }
        // Four to eight bits for each fragment: one that is absent then passes about a sixth of the time.
        let mut folded = vec![0; (set / 2).next_power_of_two().clamp(FEWEST_BYTES, MOST_BYTES)];
        for part in bytes.chunks(folded.len()) {
            folded.iter_mut().zip(part).for_each(|(folded, byte)| *folded |= byte);
        }
        Self(folded)
    }

    pub(super) fn has(&self, bit: usize) -> bool {
        self.0.is_empty() || self.0[bit / 8 % self.0.len()] & 1 << (bit % 8) != 0
    }
}

/// Gives the bit of each fragment. What is not text ends a row, so that a binary body sets few.
pub(super) fn fragments(text: &str, mut each: impl FnMut(usize)) {
    let (mut window, mut length) = (0u64, 0);
    for character in text.chars() {
        window = window << CHARACTER_BITS | u64::from(caseless(character)) & ((1 << CHARACTER_BITS) - 1);
        length = if character.is_control() || character == char::REPLACEMENT_CHARACTER { 0 } else { length + 1 };
        for size in [3, 5] {
            if length >= size {
                each(spread(window & ((1 << (CHARACTER_BITS * size)) - 1)));
            }
        }
    }
}

/// The same for any two characters that a search takes as one letter, such as `s` and `ſ`, or `ß` and `ẞ`.
fn caseless(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_uppercase();
    }
    character.to_lowercase().flat_map(char::to_uppercase).next().unwrap_or(character)
}

/// Fibonacci hashing, with the high bits mixed in first since folding drops them.
fn spread(fragment: u64) -> usize {
    ((fragment ^ fragment >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - (MOST_BYTES * 8).ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use regex::RegexBuilder;

    use super::*;

    #[test]
    fn letters_that_match_each_other_have_one_mark() {
        let has_case = |letter: &char| !letter.to_lowercase().eq(letter.to_uppercase());
        let letters: String = ('A'..'\u{1F000}').filter(has_case).collect();
        for letter in letters.chars() {
            let search = RegexBuilder::new(&letter.to_string()).case_insensitive(true).build().unwrap();
            for other in search.find_iter(&letters).flat_map(|found| found.as_str().chars()) {
                assert_eq!(caseless(letter), caseless(other), "{letter} and {other}");
            }
        }
    }
}
