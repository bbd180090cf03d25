//! `numberFormat`: Java's `DecimalFormat`, in the common locales.

use super::{Call, Outcome, Table};
use crate::value::Value;

pub const HELPERS: Table = &[("numberFormat", number_format)];

/// Java stops at 309 whole digits and 340 decimals.
const MAX_DIGITS: usize = 340;

struct Locale {
    group: &'static str,
    point: &'static str,
    currency: &'static str,
    currency_pattern: &'static str,
    percent_pattern: &'static str,
}

fn locale(name: &str) -> Locale {
    let (language, country) = name.split_once(['_', '-']).unwrap_or((name, ""));
    let (group, point) = match language {
        "de" | "es" | "it" | "nl" | "pt" => (".", ","),
        "fr" => ("\u{202f}", ","),
        _ => (",", "."),
    };
    let currency = match country {
        "US" | "CA" | "AU" | "NZ" => "$",
        "GB" => "£",
        "DE" | "FR" | "ES" | "IT" | "NL" | "IE" | "PT" => "€",
        "JP" => "￥",
        "IN" => "₹",
        "BR" => "R$",
        _ => "¤",
    };
    let currency_pattern = match language {
        "de" | "fr" | "es" | "it" => "#,##0.00\u{a0}¤",
        "nl" | "pt" => "¤\u{a0}#,##0.00",
        "ja" => "¤#,##0",
        _ => "¤#,##0.00",
    };
    let percent_pattern = if matches!(language, "de" | "fr" | "es") { "#,##0\u{a0}%" } else { "#,##0%" };
    Locale { group, point, currency, currency_pattern, percent_pattern }
}

/// The text before the digits, the digits, and the text after them.
fn split(pattern: &str) -> (&str, &str, &str) {
    let (prefix, rest) = pattern.split_at(pattern.find(['#', '0', ',', '.']).unwrap_or(pattern.len()));
    let (digits, suffix) = rest.split_at(rest.find(|c| !"#0,.E".contains(c)).unwrap_or(rest.len()));
    (prefix, digits, suffix)
}

pub fn grouped(digits: &str, size: usize, separator: &str) -> String {
    let mut out = String::new();
    for (index, digit) in digits.chars().enumerate() {
        out.push_str(if index > 0 && size > 0 && (digits.len() - index).is_multiple_of(size) { separator } else { "" });
        out.push(digit);
    }
    out
}

fn number_format(call: &mut Call) -> Outcome {
    let Some(number) = call.argument(0).number() else { return Ok(Value::Null) };
    let (locale, style) = (locale(&call.argument(2).text()), call.argument(1));
    let pattern = match style.as_str() {
        None => "#,##0.###",
        Some("integer") => "#,##0",
        Some("percent") => locale.percent_pattern,
        Some("currency") => locale.currency_pattern,
        Some(pattern) => pattern,
    };
    let (positive, negative) = pattern.split_once(';').unwrap_or((pattern, ""));
    let (mut prefix, digits, mut suffix) = split(positive);
    if number < 0.0 && !negative.is_empty() {
        (prefix, _, suffix) = split(negative);
    }
    let sign = if number < 0.0 && negative.is_empty() { "-" } else { "" };
    let size = number.abs() * if positive.contains('%') { 100.0 } else { 1.0 };
    let text = match digits.split_once('E') {
        Some((digits, places)) => {
            let exponent = if size == 0.0 { 0 } else { size.log10().floor() as i32 };
            let mantissa = format_digits(call, size / 10f64.powi(exponent), false, digits, &locale);
            let width = places.len().min(MAX_DIGITS);
            format!("{mantissa}E{}{:0width$}", if exponent < 0 { "-" } else { "" }, exponent.abs())
        }
        None => format_digits(call, size, number < 0.0, digits, &locale),
    };
    let currency = call.text_option("currency").unwrap_or(locale.currency.into());
    let [prefix, suffix] = [prefix, suffix].map(|affix| affix.replace('\'', "").replacen('¤', &currency, 1));
    Ok(format!("{sign}{prefix}{text}{suffix}").into())
}

fn format_digits(call: &Call, size: f64, is_negative: bool, pattern: &str, locale: &Locale) -> String {
    let (whole_pattern, fraction_pattern) = pattern.split_once('.').unwrap_or((pattern, ""));
    let given = |name| call.option(name).and_then(Value::integer).map(|count| count.max(0) as usize);
    let setting = |name, usual: usize| given(name).unwrap_or(usual).min(MAX_DIGITS);
    let most = setting("maximumFractionDigits", fraction_pattern.len());
    let least = setting("minimumFractionDigits", fraction_pattern.matches('0').count().min(most));
    let most = most.max(least);

    let scale = 10f64.powi(most.min(22) as i32);
    let (down, up) = ((size * scale).floor() / scale, (size * scale).ceil() / scale);
    let rounded = match (call.text_option("roundingMode").unwrap_or_default().to_lowercase().as_str(), is_negative) {
        ("up", _) | ("ceiling", false) | ("floor", true) => up,
        ("down" | "ceiling" | "floor", _) => down,
        ("half_up", _) if size - down == up - size => up,
        ("half_down", _) if size - down == up - size => down,
        _ => size,
    };
    let shortest = rounded.to_string();
    let is_short = shortest.split_once('.').is_none_or(|(_, fraction)| fraction.len() <= most);
    let text = if is_short { shortest } else { format!("{rounded:.most$}") };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));

    let fraction = format!("{:0<least$}", fraction.trim_end_matches('0'));
    let usual_width = whole_pattern.matches('0').count().max(usize::from(!pattern.contains('0')));
    let width = setting("minimumIntegerDigits", usual_width).max(usize::from(fraction.is_empty()));
    let whole = format!("{:0>width$}", whole.trim_start_matches('0'));
    let whole = &whole[whole.len().saturating_sub(setting("maximumIntegerDigits", MAX_DIGITS))..];
    let group = whole_pattern.rsplit_once(',').filter(|_| call.flag("groupingUsed") != Some(false));
    let whole = grouped(whole, group.map_or(0, |(_, last)| last.len()), locale.group);
    if fraction.is_empty() { whole } else { [&whole, locale.point, &fraction].concat() }
}
