//! What to put in a field: first what its label and its constraints ask for, then what tends to break things.

use std::sync::LazyLock;

use regex::Regex;
use tapline_page::{Control, Field};

use super::sight::any_case;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Values {
    Plausible,
    Empty,
    /// Quotes, markup and other scripts; numbers below zero.
    Odd,
    Long,
}

const PASSWORD: &str = "Quiet-Harbor-47!";
const LONG: usize = 300;
/// By words in a field's label or attributes. `{}` stands for the marker.
const BY_CLUE: [(&str, &str); 15] = [
    ("e-?mail", "{}@example.test"),
    (r"\b(url|website|homepage|link)\b", "https://example.test/{}"),
    ("phone|mobile|\\btel\\b", "2025550143"),
    ("zip|postal|post ?code", "10115"),
    ("card ?n|cc-number", "4242424242424242"),
    ("cvc|cvv|cc-csc", "123"),
    ("expir|cc-exp", "12/34"),
    (r"\byear\b", "2024"),
    (r"\b(date|birthday|deadline)\b", "2024-05-14"),
    (r"price|amount|cost|\bage\b|total|decimal", "30"),
    (r"quantity|\bqty\b|\bcount\b|numeric", "2"),
    ("colou?r", "#3366ff"),
    ("country", "Germany"),
    ("street|address", "12 {} Street"),
    ("description|comment|message|notes?\\b|body", "A few words about {}."),
];
static CLUES: LazyLock<Vec<(Regex, &str)>> =
    LazyLock::new(|| BY_CLUE.iter().map(|(words, value)| (any_case(words), *value)).collect());

/// A word that no page has, so that what was typed can be found again.
pub fn marker(random: &mut fastrand::Rng) -> String {
    let mut pick = |letters: &str| random.choice(letters.chars().collect::<Vec<_>>()).unwrap_or('a');
    (0..4).flat_map(|_| [pick("bdgklmnprtvz"), pick("aeiou")]).collect()
}

/// `None` leaves the field as it is.
pub fn value_for(control: &Control, values: Values, marker: &str) -> Option<String> {
    let field = control.field.as_ref()?;
    let is_text = matches!(&*field.kind, "text" | "textarea" | "search");
    let value = match (&*field.kind, values) {
        ("toggle", _) => {
            return (!field.is_set && (field.is_required || control.role == "radio")).then(|| "true".into());
        }
        ("select", _) => {
            return field.other_option.as_ref().filter(|_| !field.is_set).map(|label| format!("label={label}"));
        }
        ("range" | "color", _) => return None,
        (_, Values::Empty) => return field.is_set.then(String::new),
        ("number", Values::Odd) => field.min.clone().unwrap_or("-1".into()),
        ("number", Values::Long) => field.max.clone().unwrap_or("99999999999".into()),
        (_, Values::Odd) if is_text => format!("O'{marker} \"<b>é</b>\" & 100% 日本 😀"),
        (_, Values::Long) if is_text => format!("{marker} ").repeat(LONG / (marker.len() + 1)),
        _ => {
            let value = plausible(control, field, marker);
            // What the app has put there is more plausible still, unless this would show whether it is saved.
            if field.is_set && !value.contains(marker) {
                return None;
            }
            value
        }
    };
    Some(value.chars().take(field.longest.unwrap_or(usize::MAX)).collect())
}

fn plausible(control: &Control, field: &Field, marker: &str) -> String {
    let number = |text: &Option<String>| text.as_ref().and_then(|text| text.parse::<f64>().ok());
    let words = format!("{} {} {}", field.kind, control.name, field.clues);
    let clued = CLUES.iter().find(|(clue, _)| clue.is_match(&words)).map(|(_, value)| *value);
    let fixed = |example: &str| field.min.clone().or(field.max.clone()).unwrap_or(example.to_owned());
    match &*field.kind {
        "number" => {
            let wanted = clued.and_then(|value| value.parse().ok()).unwrap_or(2.0_f64);
            wanted.min(number(&field.max).unwrap_or(f64::MAX)).max(number(&field.min).unwrap_or(f64::MIN)).to_string()
        }
        "password" => PASSWORD.to_owned(),
        "date" => fixed("2024-05-14"),
        "time" => fixed("14:30"),
        "datetime-local" => fixed("2024-05-14T14:30"),
        "month" => fixed("2024-05"),
        "week" => fixed("2024-W20"),
        _ => {
            let mut text = clued.unwrap_or("{}").replace("{}", marker);
            text.extend(std::iter::repeat_n('a', field.shortest.saturating_sub(text.len())));
            let pattern = field.pattern.as_ref().and_then(|pattern| Regex::new(&format!("^(?:{pattern})$")).ok());
            let digits = (1..=16).map(|length| "1234567890123456"[..length].to_owned());
            let mut others = field.example.clone().into_iter().chain([marker.to_uppercase()]).chain(digits);
            match pattern.filter(|pattern| !pattern.is_match(&text)) {
                Some(pattern) => others.find(|other| pattern.is_match(other)).unwrap_or(text),
                None => text,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(name: &str, field: Field, values: Values) -> Option<String> {
        value_for(&Control { name: name.into(), field: Some(field), ..Control::default() }, values, "kivomu")
    }

    #[test]
    fn a_value_fits_the_label_and_the_constraints() {
        let of = |kind: &str| Field { kind: kind.into(), ..Field::default() };
        let plausible = |name, field| value(name, field, Values::Plausible).unwrap();
        assert_eq!(plausible("Work e-mail", of("text")), "kivomu@example.test");
        assert_eq!(plausible("Price", Field { max: Some("10".into()), ..of("number") }), "10");
        assert_eq!(plausible("Code", Field { pattern: Some(r"\d{4}".into()), ..of("text") }), "1234");
        assert_eq!(plausible("Title", Field { shortest: 8, ..of("text") }), "kivomuaa");
        assert_eq!(value("Postcode", Field { is_set: true, ..of("text") }, Values::Plausible), None);
        assert_eq!(value("Title", Field { longest: Some(20), ..of("text") }, Values::Long).unwrap().len(), 20);
    }
}
