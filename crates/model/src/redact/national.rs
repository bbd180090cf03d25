//! Finding national id numbers by their written form, and by their check digits where they have any.

use std::sync::LazyLock;

use regex::Regex;

use super::SecretKind;
use super::pass::Span;
use super::shapes::passes_luhn;
use crate::text::regex;

/// In this order: the United States' SSN, the United Kingdom's NINO, Canada's SIN, Brazil's CPF and Spain's DNI.
static FORMS: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?-u)\b(?:(\d{3}-\d{2}-\d{4})|([A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?: ?\d{2}){3} ?[A-D])",
        r"|(\d{3}[ -]\d{3}[ -]\d{3})|(\d{3}\.\d{3}\.\d{3}-\d{2})|(\d{8}-?[A-Z]))\b",
    ))
});

pub(super) fn find(text: &str) -> impl Iterator<Item = Span> {
    FORMS.captures_iter(text).filter_map(move |groups| {
        let found = groups.get_match();
        let digits: String = found.as_str().chars().filter(char::is_ascii_digit).collect();
        let holds = match (1..=5).find(|form| groups.get(*form).is_some())? {
            1 => !matches!(&digits[..3], "000" | "666") && &digits[3..5] != "00" && &digits[5..] != "0000",
            2 => true,
            3 => passes_luhn(&digits),
            4 => [9, 10].into_iter().all(|length| has_cpf_digit(digits.as_bytes(), length)),
            _ => found.as_str().ends_with(b"TRWAGMYFPDXBNJZSQVHLCKE"[digits.parse::<usize>().ok()? % 23] as char),
        };
        let is_part = text[..found.start()].ends_with('-') || text[found.end()..].starts_with('-');
        (holds && !is_part).then(|| Span::shape(text, found.range(), SecretKind::NationalIds, "a national id"))
    })
}

/// The digit after the first `length` is their check digit.
fn has_cpf_digit(digits: &[u8], length: usize) -> bool {
    let digit = |at: usize| usize::from(digits[at] - b'0');
    (0..length).map(|at| digit(at) * (length + 1 - at)).sum::<usize>() * 10 % 11 % 10 == digit(length)
}
