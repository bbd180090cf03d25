//! Random values, all drawn from the render's seed.

use super::{Call, Outcome, Table};
use crate::render::check_size;
use crate::value::{Style, Value};

pub const HELPERS: Table =
    &[("randomValue", value), ("pickRandom", pick), ("randomInt", integer), ("randomDecimal", decimal)];

fn value(call: &mut Call) -> Outcome {
    let length = call.option("length").and_then(Value::integer).unwrap_or(36);
    let length = check_size(usize::try_from(length).map_err(|_| call.fault("needs a length of 0 or more"))?)?;
    let kind = call.text_option("type").unwrap_or("ALPHANUMERIC".into()).into_owned();
    let random = &mut call.renderer.random;
    let alphabet: Vec<char> = match kind.as_str() {
        "ALPHANUMERIC" => ('a'..='z').chain('0'..='9').collect(),
        "ALPHABETIC" => ('a'..='z').collect(),
        "NUMERIC" => ('0'..='9').collect(),
        "HEXADECIMAL" => ('a'..='f').chain('0'..='9').collect(),
        _ => ('!'..='~').filter(|c| !c.is_ascii_uppercase()).collect(),
    };
    let text = if kind == "UUID" {
        let version_and_variant = 0x4 << 76 | 0x2 << 62;
        let hex = format!("{:032x}", random.u128(..) & !(0xf << 76 | 0x3 << 62) | version_and_variant);
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    } else {
        (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
    };
    Ok(if call.flag("uppercase") == Some(true) { text.to_uppercase() } else { text }.into())
}

fn pick(call: &mut Call) -> Outcome {
    let mut choices = call.argument(0).items().map_or_else(|| call.arguments.clone(), |items| items.into_owned());
    call.renderer.random.shuffle(&mut choices);
    match call.option("count").and_then(Value::integer) {
        Some(count) => Ok(Value::list(Style::Java, choices.into_iter().take(count.max(0) as usize))),
        None => choices.pop().ok_or_else(|| call.fault("has nothing to pick from")),
    }
}

fn integer(call: &mut Call) -> Outcome {
    let bound = |name, usual: i32| call.option(name).and_then(Value::integer).unwrap_or(usual.into());
    let range = bound("lower", i32::MIN)..bound("upper", i32::MAX);
    if range.is_empty() {
        return Err(call.fault("needs upper to be greater than lower"));
    }
    Ok(Value::Int(call.renderer.random.i64(range)))
}

fn decimal(call: &mut Call) -> Outcome {
    let bound = |name, usual: f64| call.text_option(name).and_then(|text| text.parse().ok()).unwrap_or(usual);
    let (lower, upper) = (bound("lower", f64::MIN_POSITIVE), bound("upper", f64::MAX));
    if lower >= upper {
        return Err(call.fault("needs upper to be greater than lower"));
    }
    let share = call.renderer.random.f64();
    Ok(Value::Float(lower * (1.0 - share) + upper * share))
}
