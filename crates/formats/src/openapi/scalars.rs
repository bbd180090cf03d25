//! Seeded numbers and strings within a schema's bounds, which look like what their format or name says.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

const LONGEST: usize = 10_000;
const WORDS: [&str; 12] =
    ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "harbor", "indigo", "juniper", "kestrel", "lagoon"];
const NAMES: [&str; 8] = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Gita", "Hugo"];

pub(super) fn number(schema: &Value, is_whole: bool, random: &mut Rng) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let mut step = bound("multipleOf").filter(|step| *step > 0.0).unwrap_or(if is_whole { 1.0 } else { 0.25 });
    let range = |step: f64| {
        let low =
            [bound("minimum").map(|n| (n / step).ceil()), bound("exclusiveMinimum").map(|n| (n / step).floor() + 1.0)];
        let high =
            [bound("maximum").map(|n| (n / step).floor()), bound("exclusiveMaximum").map(|n| (n / step).ceil() - 1.0)];
        (low.into_iter().flatten().fold(f64::MIN, f64::max), high.into_iter().flatten().fold(f64::MAX, f64::min))
    };
    // Halves stay exact in binary.
    while !is_whole && bound("multipleOf").is_none() && range(step).0 > range(step).1 && step > 1e-12 {
        step /= 2.0;
    }
    let (low, high) = range(step);
    let start = low.max(1.0_f64.min(high - 99.0).max(if high >= 1.0 { 1.0 } else { f64::MIN }));
    let number = (start + random.u64(0..=(high - start).clamp(0.0, 99.0) as u64) as f64) * step;
    let number = if bound("multipleOf").is_some() { (number * 1e9).round() / 1e9 } else { number };
    if number.fract() == 0.0 && number.abs() < 9e18 { (number as i64).into() } else { number.into() }
}

pub(super) fn string(schema: &Value, name: &str, random: &mut Rng) -> String {
    let bound = |key: &str| schema[key].as_u64().map(|bound| (bound as usize).min(LONGEST));
    let (least, most) = (bound("minLength").unwrap_or(0), bound("maxLength").unwrap_or(LONGEST));
    let plausible = plausible(schema["format"].as_str(), &name.to_ascii_lowercase(), random);
    let pattern = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok());
    let by_pattern = pattern.and_then(|pattern| {
        [3, 0, 1, least / 2, least, least.saturating_sub(1), 8].into_iter().find_map(|repeats| {
            let mut text = String::new();
            spell(&pattern, repeats, random, &mut text);
            (least..=most).contains(&text.chars().count()).then_some(text)
        })
    });
    by_pattern.unwrap_or_else(|| format!("{plausible:x<least$}").chars().take(most).collect())
}

pub(crate) fn plausible(format: Option<&str>, name: &str, random: &mut Rng) -> String {
    let (word, person, n) = (WORDS[random.usize(..WORDS.len())], NAMES[random.usize(..NAMES.len())], random.u8(1..=99));
    let date = format!("2025-{:02}-{:02}", random.u8(1..=12), random.u8(1..=28));
    let time = format!("{:02}:{:02}:00Z", random.u8(..24), random.u8(..60));
    let by_name = ["email", "url", "uuid", "date", "phone", "name", "id"].into_iter().find(|end| name.ends_with(end));
    match format.or(by_name).unwrap_or_default() {
        "date-time" => format!("{date}T{time}"),
        "date" => date,
        "time" => time,
        "duration" => format!("PT{n}M"),
        "email" | "idn-email" => format!("{}{n}@example.com", person.to_lowercase()),
        "uri" | "url" | "iri" | "uri-reference" | "uri-template" => format!("https://example.com/{word}"),
        "hostname" | "idn-hostname" => format!("{word}.example.com"),
        "ipv4" => format!("192.0.2.{n}"),
        "ipv6" => format!("2001:db8::{n}"),
        "uuid" => {
            let hex = format!("{:032x}", random.u128(..));
            format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
        }
        "byte" => "c2FtcGxl".into(),
        "int32" | "int64" | "decimal" | "id" => random.u32(1000..10_000).to_string(),
        "phone" => format!("+120255501{n:02}"),
        "name" => person.into(),
        _ => word.into(),
    }
}

/// Adds text that `pattern` matches, in which what may repeat does so about `repeats` times.
fn spell(pattern: &Hir, repeats: usize, random: &mut Rng, text: &mut String) {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |c: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(c));
            let plain: Vec<char> = ('0'..='z').filter(char::is_ascii_alphanumeric).filter(has).collect();
            text.extend(
                random.choice(plain).or((' '..='~').find(has)).or(class.ranges().first().map(|range| range.start())),
            );
        }
        HirKind::Repetition(repetition) => {
            for _ in 0..repeats.min(repetition.max.unwrap_or(u32::MAX) as usize).max(repetition.min as usize) {
                let before = text.len();
                spell(&repetition.sub, repeats, random, text);
                if text.len() == before || text.len() > LONGEST {
                    break;
                }
            }
        }
        HirKind::Capture(group) => spell(&group.sub, repeats, random, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| spell(part, repeats, random, text)),
        HirKind::Alternation(parts) => spell(&parts[random.usize(..parts.len())], repeats, random, text),
    }
}
