//! Handlebars.java's string helpers.

use super::{Call, Outcome, Table};
use crate::Fault;
use crate::render::check_size;
use crate::value::Value;

pub const HELPERS: Table = &[
    ("upper", |call| change(call, |_, text| Ok(text.to_uppercase()))),
    ("lower", |call| change(call, |_, text| Ok(text.to_lowercase()))),
    ("capitalizeFirst", |call| change(call, |_, text| Ok(capitalized(text)))),
    ("capitalize", |call| {
        change(call, |call, text| {
            let text = if call.flag("fully") == Some(true) { text.to_lowercase() } else { text.into() };
            Ok(text.split_inclusive(char::is_whitespace).map(capitalized).collect())
        })
    }),
    ("center", |call| change(call, |call, text| pad(call, text, |room| room / 2))),
    ("ljust", |call| change(call, |call, text| pad(call, text, |_| 0))),
    ("rjust", |call| change(call, |call, text| pad(call, text, |room| room))),
    ("cut", |call| change(call, |call, text| Ok(text.replace(&*call.text(1).unwrap_or(" ".into()), "")))),
    ("replace", |call| change(call, replace)),
    ("substring", |call| change(call, substring)),
    ("slugify", |call| change(call, |_, text| Ok(slug(text)))),
    ("stripTags", |call| change(call, |_, text| Ok(without_tags(text)))),
    ("abbreviate", |call| change(call, abbreviate)),
    ("wordWrap", |call| change(call, wrap)),
    ("defaultIfEmpty", |call| Ok(call.argument(usize::from(!call.argument(0).is_true())).text().as_ref().into())),
    ("yesno", |call| {
        let name = match call.argument(0) {
            Value::Bool(true) => "yes",
            Value::Bool(false) => "no",
            Value::Null => "maybe",
            _ => return Err(call.fault("needs true, false or nothing")),
        };
        Ok(call.option(name).cloned().unwrap_or(name.into()))
    }),
];

/// A missing value gives the first extra argument, as a default.
fn change(call: &mut Call, apply: fn(&Call, &str) -> Result<String, Fault>) -> Outcome {
    match call.arguments.first().unwrap_or(&call.scope.this) {
        Value::Null => Ok(call.argument(1)),
        value => apply(call, &value.text()).map(Value::from),
    }
}

fn count(call: &Call, value: Option<&Value>, what: &str) -> Result<usize, Fault> {
    let count = value.filter(|value| value.number().is_some()).and_then(|value| usize::try_from(value.integer()?).ok());
    count.ok_or_else(|| call.fault(&format!("needs a number as its {what}")))
}

fn capitalized(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

fn pad(call: &Call, text: &str, before: fn(usize) -> usize) -> Result<String, Fault> {
    let room = check_size(count(call, call.option("size"), "size")?)?.saturating_sub(text.chars().count());
    let filler = call.text_option("pad").filter(|pad| !pad.is_empty()).unwrap_or(" ".into());
    let fill = |length| filler.chars().cycle().take(length);
    Ok(fill(before(room)).chain(text.chars()).chain(fill(room - before(room))).collect())
}

fn replace(call: &Call, text: &str) -> Result<String, Fault> {
    let (target, replacement) = (call.text(1)?, call.text(2)?);
    check_size(text.matches(&*target).count().saturating_mul(replacement.len()))?;
    Ok(text.replace(&*target, &replacement))
}

fn substring(call: &Call, text: &str) -> Result<String, Fault> {
    let units: Vec<_> = text.encode_utf16().collect();
    let end = if call.arguments.len() > 2 { count(call, call.arguments.get(2), "end")? } else { units.len() };
    let part = units.get(count(call, call.arguments.get(1), "start")?..end);
    part.map(String::from_utf16_lossy).ok_or_else(|| call.fault("reaches outside the text"))
}

fn slug(text: &str) -> String {
    let keep = |c: char| if c.is_whitespace() { Some('-') } else { Some(c).filter(|c| c.is_alphabetic()) };
    text.trim().to_lowercase().chars().filter_map(keep).collect()
}

fn without_tags(mut text: &str) -> String {
    let mut out = String::new();
    while let Some((before, rest)) = text.split_once('<')
        && let Some((_, after)) = rest.split_once('>')
    {
        out.push_str(before);
        text = after;
    }
    out + text
}

fn abbreviate(call: &Call, text: &str) -> Result<String, Fault> {
    match count(call, call.arguments.get(1), "width")? {
        ..4 => Err(call.fault("needs a width of at least 4")),
        width if text.chars().count() <= width => Ok(text.into()),
        width => Ok(text.chars().take(width - 3).chain("...".chars()).collect()),
    }
}

fn wrap(call: &Call, text: &str) -> Result<String, Fault> {
    let width = count(call, call.arguments.get(1), "width")?;
    let (mut out, mut column) = (String::new(), 0);
    for word in text.split(' ') {
        let length = word.chars().count();
        if column > 0 {
            let fits = column + 1 + length <= width;
            out.push(if fits { ' ' } else { '\n' });
            column = if fits { column + 1 } else { 0 };
        }
        out.push_str(word);
        column += length;
    }
    Ok(out)
}
