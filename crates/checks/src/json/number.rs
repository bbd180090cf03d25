//! Numbers that a `Value` cannot keep as they were written, such as `1.10` or an id of 25 digits.
//!
//! Such a number is *held*: it is a string of a noncharacter and the number's spelling. A writer makes it a
//! number again. serde_json's `arbitrary_precision` would do the same for the whole program, but it breaks every
//! flattened or tagged type that has a float.

use std::cmp::Ordering;

use serde_json::{Number, Value};

pub const MARK: char = '\u{fdd0}';

/// The number that JSON or YAML spells so, which is held if need be.
pub fn number(spelling: &str) -> Option<Value> {
    if let Some(plain) = plain(spelling) {
        return Some(plain.into());
    }
    in_json(spelling).map(|_| format!("{MARK}{spelling}").into())
}

/// `None` unless it is written back the same.
pub fn plain(spelling: &str) -> Option<Number> {
    if !spelling.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
        return None;
    }
    spelling.parse::<Number>().ok().filter(|number| number.to_string() == spelling)
}

/// How a held number was spelled.
pub fn held(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix(MARK).filter(|spelling| in_json(spelling).is_some())
}

/// JSON's spelling of a number, which in YAML may also be like `+1`, `.5`, `1_000` or `0x1F`.
pub fn in_json(spelling: &str) -> Option<String> {
    let unsigned = spelling.strip_prefix(['+', '-']).unwrap_or(spelling);
    if !unsigned.starts_with(|c: char| c == '.' || c.is_ascii_digit()) {
        return None;
    }
    if unsigned.ends_with('_') || unsigned.contains("__") {
        return None;
    }
    let sign = if spelling.starts_with('-') { "-" } else { "" };
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some(digits) = unsigned.strip_prefix(prefix).filter(|digits| !digits.starts_with(['_', '+'])) {
            return u128::from_str_radix(&digits.replace('_', ""), radix).ok().map(|whole| format!("{sign}{whole}"));
        }
    }
    let is_whole = !unsigned.contains(['.', 'e', 'E']);
    let unsigned = if is_whole { unsigned.replace('_', "") } else { unsigned.to_owned() };
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let power = exponent.get(1..).map(|power| power.strip_prefix(['+', '-']).unwrap_or(power));
    // A leading zero makes it a postcode or the like.
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    if digits == "." || is_padded || !are_digits(whole) || !are_digits(fraction) {
        return None;
    }
    if power.is_some_and(|power| power.is_empty() || !are_digits(power)) {
        return None;
    }
    let before = if whole.is_empty() { "0" } else { "" };
    let after = if digits.ends_with('.') { "0" } else { "" };
    Some(format!("{sign}{before}{digits}{after}{exponent}"))
}

/// The nearest plain number to a held one.
pub fn nearest(value: &Value) -> Option<Number> {
    let spelling = in_json(held(value)?)?;
    let bounded = || Number::from_f64(spelling.parse::<f64>().ok()?.clamp(f64::MIN, f64::MAX));
    spelling.parse().ok().or_else(bounded)
}

/// A count, even if it is written as `200.0` or `1e3`.
pub fn whole(value: &Value) -> Option<u64> {
    let number = nearest(value).or_else(|| value.as_number().cloned())?;
    let is_whole = |float: &f64| float.fract() == 0.0 && (0.0..1e15).contains(float);
    number.as_u64().or(number.as_f64().filter(is_whole).map(|float| float as u64))
}

/// With the nearest plain number in place of each held one.
pub fn rounded(mut value: Value) -> Value {
    replace_held(&mut value, &mut |held| nearest(held).into());
    value
}

/// For comparing: only the numbers whose value a double would change stay held.
pub fn exact(mut value: Value) -> Value {
    replace_held(&mut value, &mut |held| {
        let plain = nearest(held).into();
        if is_same_number(held, &plain) { plain } else { respelled(held.clone()) }
    });
    value
}

/// With each held number in JSON's spelling.
pub fn respelled(mut value: Value) -> Value {
    replace_held(&mut value, &mut |one| held(one).and_then(in_json).and_then(|it| number(&it)).into());
    value
}

pub fn replace_held(value: &mut Value, with: &mut impl FnMut(&Value) -> Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| replace_held(item, with)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace_held(field, with)),
        _ if held(value).is_some() => *value = with(value),
        _ => {}
    }
}

pub fn has_held(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_held),
        Value::Object(fields) => fields.values().any(has_held),
        other => held(other).is_some(),
    }
}

pub fn is_number(value: &Value) -> bool {
    value.is_number() || held(value).is_some()
}

/// Whether both are numbers, and exactly the same one, however they are spelled.
pub fn is_same_number(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() == b.is_f64() => a == b,
        _ => Decimal::of(a).is_some_and(|a| Some(a) == Decimal::of(b)),
    }
}

/// By their exact values. `None` unless both are numbers.
pub fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    let (a, b) = (Decimal::of(a)?, Decimal::of(b)?);
    let by_size = a.size().cmp(&b.size());
    Some(a.sign().cmp(&b.sign()).then(if a.is_negative { by_size.reverse() } else { by_size }))
}

/// The nearest double to a number, held or not.
pub fn as_f64(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| nearest(value)?.as_f64())
}

#[derive(Default, PartialEq)]
struct Decimal {
    is_negative: bool,
    /// With no zero at either end.
    digits: String,
    exponent: i128,
}

impl Decimal {
    fn sign(&self) -> i8 {
        if self.is_negative { -1 } else { i8::from(!self.digits.is_empty()) }
    }

    /// The place of its first digit, and then its digits.
    fn size(&self) -> (i128, &str) {
        (self.exponent.saturating_add(self.digits.len() as i128), &self.digits)
    }

    fn of(value: &Value) -> Option<Self> {
        let spelling = match value {
            Value::Number(number) => number.to_string(),
            other => in_json(held(other)?)?,
        };
        let (digits, exponent) = spelling.split_once(['e', 'E']).unwrap_or((&spelling, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all = format!("{whole}{fraction}");
        let from_first = all.trim_start_matches(['-', '0']);
        let digits = from_first.trim_end_matches('0');
        if digits.is_empty() {
            return Some(Self::default());
        }
        let shift = (from_first.len() - digits.len()) as i128 - fraction.len() as i128;
        let exponent = exponent.parse::<i128>().ok()?.checked_add(shift)?;
        Some(Self { is_negative: spelling.starts_with('-'), digits: digits.to_owned(), exponent })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_spellings_become_json_and_other_text_is_no_number() {
        for (yaml, json) in [("+1", "1"), (".5", "0.5"), ("-5.", "-5.0"), ("1_000", "1000"), ("0x1F", "31")] {
            assert_eq!(in_json(yaml).as_deref(), Some(json));
        }
        for text in ["", "-", ".", "01", "1.2.3", "1e", "e1", ".e1", "1_", "12:30", "0x", "1a", "inf"] {
            assert_eq!(number(text), None, "{text}");
        }
    }

    #[test]
    fn numbers_are_ordered_exactly() {
        let rising = [
            "-1e400",
            "-10",
            "-9.5",
            "0",
            "0.1",
            "0.10000000000000000001",
            "2",
            "18446744073709551615",
            "18446744073709551616",
        ];
        let rising = rising.map(|spelling| number(spelling).unwrap());
        for (i, a) in rising.iter().enumerate() {
            for (j, b) in rising.iter().enumerate() {
                assert_eq!(compare(a, b), Some(i.cmp(&j)), "{a} {b}");
            }
        }
    }

    #[test]
    fn numbers_are_compared_exactly() {
        let same = |a, b| is_same_number(&number(a).unwrap(), &number(b).unwrap());
        assert!(same("1.10", "1.1") && same("1e3", "1000") && same("-0", "0.00") && same("10e399", "1e400"));
        assert!(!same("18446744073709551616", "18446744073709551617"));
        assert!(!same("0.1", "0.10000000000000000001") && !same("-1.0", "1"));
    }
}
