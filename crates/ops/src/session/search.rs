//! Finding operations for a need in plain words. A word counts for more where few operations have it, and for most in
//! a name or in what an operation is needed for.

use std::collections::HashSet;

use crate::{Definition, OPERATIONS};

const MOST_WORDS: usize = 20;
const MOST_FOUND: usize = 4;
/// The share of the best score that another operation needs to be listed.
const NEAR: f64 = 0.6;
const FILLERS: &str = "a an and are be by can could did do does for from get how i if in is it its me my of on or see should show \
    that the this to was what when where which why will with";

/// The best first.
pub(super) fn search(topic: &str) -> Vec<&'static Definition> {
    let fillers = stems(FILLERS);
    let texts: Vec<_> = OPERATIONS.iter().map(weighted_words).collect();
    let mut scores = vec![0.0; texts.len()];
    for word in stems(topic).difference(&fillers).take(MOST_WORDS) {
        let weight =
            |texts: &[(f64, HashSet<String>)]| texts.iter().find(|(_, words)| words.contains(word)).map(|it| it.0);
        let weights: Vec<_> = texts.iter().map(|texts| weight(texts)).collect();
        let rarity = (texts.len() as f64 / weights.iter().flatten().count().max(1) as f64).ln();
        for (score, weight) in scores.iter_mut().zip(weights) {
            *score += weight.unwrap_or(0.0) * rarity;
        }
    }
    let best = scores.iter().copied().fold(0.0, f64::max);
    let mut found: Vec<_> = OPERATIONS.iter().zip(scores).filter(|(_, score)| *score > best * NEAR).collect();
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found.into_iter().take(MOST_FOUND).map(|(operation, _)| operation).collect()
}

/// The heaviest first.
fn weighted_words(operation: &Definition) -> [(f64, HashSet<String>); 4] {
    let arguments = operation.arguments().iter().flat_map(|argument| [argument.name.as_str(), &argument.description]);
    let rest: Vec<_> = arguments.chain([operation.description()]).collect();
    [
        (4.0, stems(operation.spec.needed_for)),
        (3.5, stems(operation.spec.name)),
        (2.0, stems(operation.summary())),
        (1.0, stems(&rest.join(" "))),
    ]
}

/// The same for `click`, `clicks`, `clicked` and `clicking`.
fn stems(text: &str) -> HashSet<String> {
    let stem = |word: &str| {
        let mut stem = word.to_owned();
        for ending in ["s", "ing", "ed", "e", "y", "i"] {
            if stem.len() > ending.len() + 2 && stem.ends_with(ending) {
                stem.truncate(stem.len() - ending.len());
            }
        }
        // As in `logged` and `dragging`.
        let mut letters: Vec<_> = stem.chars().collect();
        letters.dedup_by(|a, b| a == b && a.is_alphabetic());
        letters.into_iter().collect()
    };
    text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(stem).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_need_in_plain_words_finds_its_operation_first() {
        for (need, operation) in [
            ("backend exception", "logs"),
            ("why did the server return 500", "logs"),
            ("button does nothing", "element_explain"),
            ("which SQL ran", "queries"),
            ("too many database queries", "queries"),
            ("what is the value of a variable at this line", "probe_add"),
            ("is my server still running", "processes"),
            ("fake an API response", "mock"),
            ("my mock is not matching", "rule_explain"),
            ("page is slow", "vitals"),
            ("memory leak", "heap_snapshot"),
            ("stay logged in", "state_save"),
            ("test on a phone", "emulate"),
            ("did my fix work", "case_verify"),
            ("type into a field", "fill"),
        ] {
            assert_eq!(super::search(need).first().map(|found| found.spec.name), Some(operation), "{need}");
        }
        assert!(super::search("what is the zebra").is_empty());
    }
}
