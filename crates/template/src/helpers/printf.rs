//! `stringFormat`: the common conversions of Java's `String.format`.

use tapline_checks::Scanner;

use super::math::Decimal;
use super::number_format::grouped;
use super::{Call, Outcome, Table};
use crate::render::check_size;
use crate::value::Value;

pub const HELPERS: Table = &[("stringFormat", string_format)];

fn string_format(call: &mut Call) -> Outcome {
    let format = call.argument(0);
    let format = format.text();
    let (mut scanner, mut out, mut next) = (Scanner::new(&format), String::new(), 1..);
    while let Some(before) = scanner.until("%") {
        out.push_str(before);
        let mut ahead = scanner;
        let index = ahead.take_while(|c| c.is_ascii_digit()).parse::<usize>().ok().filter(|_| ahead.eat("$"));
        if index.is_some() {
            scanner = ahead;
        }
        let flags = scanner.take_while(|c| "-+ 0,#".contains(c));
        let width = check_size(scanner.take_while(|c| c.is_ascii_digit()).parse().unwrap_or(0))?;
        let precision =
            scanner.eat(".").then(|| scanner.take_while(|c| c.is_ascii_digit()).parse::<u8>()).transpose()?;
        let text = match scanner.bump() {
            Some('%') => Some("%".into()),
            Some('n') => Some("\n".into()),
            letter => letter.and_then(|letter| {
                let text = convert(letter, call.arguments.get(index.or_else(|| next.next())?)?, flags, precision)?;
                Some(if letter.is_uppercase() { text.to_uppercase() } else { text })
            }),
        };
        let text = text.ok_or_else(|| call.fault("has a conversion that does not fit its argument"))?;
        let room = width.saturating_sub(text.chars().count());
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        match (flags.contains('-'), flags.contains('0')) {
            (true, _) => out.extend([&text, " ".repeat(room).as_str()]),
            (_, true) => out.extend([sign, &"0".repeat(room), digits]),
            _ => out.extend([" ".repeat(room), text]),
        }
        check_size(out.len())?;
    }
    Ok((out + scanner.rest()).into())
}

fn convert(letter: char, value: &Value, flags: &str, precision: Option<u8>) -> Option<String> {
    let places = usize::from(precision.unwrap_or(6));
    let digits = match (letter.to_ascii_lowercase(), value) {
        ('b', _) => return Some((!matches!(value, Value::Null | Value::Bool(false))).to_string()),
        ('s', _) | (_, Value::Null) => {
            return Some(value.java_text().chars().take(precision.map_or(usize::MAX, usize::from)).collect());
        }
        ('f' | 'e', Value::Exact(_)) => return convert(letter, &Value::Float(value.number()?), flags, precision),
        ('c', Value::Int(code)) => return char::from_u32(*code as u32).map(String::from),
        ('x', Value::Int(number)) => {
            return Some(i32::try_from(*number).map_or(format!("{number:x}"), |small| format!("{small:x}")));
        }
        ('o', Value::Int(number)) => return Some(format!("{number:o}")),
        ('d', Value::Int(number)) => number.unsigned_abs().to_string(),
        ('f', Value::Float(number)) => format!("{:.places$}", past_half(number.abs(), places)),
        ('e', Value::Float(number)) => {
            let text = format!("{:.places$e}", number.abs());
            let (digits, exponent) = text.split_once('e')?;
            format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?)
        }
        _ => return None,
    };
    let sign =
        if value.number()? < 0.0 { "-" } else { ["+", " "].into_iter().find(|s| flags.contains(s)).unwrap_or("") };
    let (whole, rest) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    Some(format!("{sign}{}{rest}", grouped(whole, if flags.contains(',') { 3 } else { 0 }, ",")))
}

/// Java rounds the shortest decimal form half up, so 1.005 gives 1.01 though the double is just below it.
fn past_half(number: f64, places: usize) -> f64 {
    let is_half =
        Decimal::parse(&number.to_string()).is_some_and(|d| d.scale as usize == places + 1 && d.digits % 10 == 5);
    if is_half { number.next_up().next_up() } else { number }
}
