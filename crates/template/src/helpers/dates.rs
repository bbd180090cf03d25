//! Making, reading and moving dates.

use std::rc::Rc;

use jiff::ZonedDateTime;
use tapline_checks::dates::{Moment, Pattern, Shift, Truncation, zone};

use super::date_format::{format, pattern};
use super::{Call, Outcome, Table, complain};
use crate::Fault;
use crate::value::Value;

const ISO: &str = "yyyy-MM-dd'T'HH:mm:ssXXX";
const OUT_OF_RANGE: &str = "the date is outside the years -9999 to 9999";

pub const HELPERS: Table = &[
    ("now", date),
    ("date", date),
    ("parseDate", parse),
    ("truncateDate", |call| {
        let Value::Date(date) = call.argument(0) else {
            return complain("A date object must be passed to the truncateDate helper");
        };
        Date::value(Truncation::new(&call.text(1)?)?.apply(&date.when).ok_or(OUT_OF_RANGE)?, ISO)
    }),
    ("dateFormat", date_format),
];

/// A date with the form that it prints in.
pub struct Date {
    when: ZonedDateTime,
    pattern: Pattern,
}

impl Date {
    fn value(when: ZonedDateTime, source: &str) -> Outcome {
        Ok(Value::Date(Rc::new(Self { when, pattern: pattern(source)? })))
    }

    pub fn millis(&self) -> i64 {
        self.when.timestamp().as_millisecond()
    }

    pub fn text(&self) -> String {
        format(&self.when, &self.pattern)
    }

    pub fn weight(&self) -> usize {
        self.text().len()
    }
}

fn in_zone(when: &ZonedDateTime, name: &str) -> Result<ZonedDateTime, Fault> {
    Ok(when.with_time_zone(zone(name).ok_or_else(|| format!("Unknown time-zone ID: {name}"))?))
}

fn date(call: &mut Call) -> Outcome {
    let mut when = match call.argument(0) {
        // A date keeps its own zone: WireMock applies `timezone` only to the present.
        Value::Date(date) => date.when.clone(),
        _ => {
            let now =
                Moment::from_millis(call.renderer.input.now_ms).and_then(|now| now.zoned()).ok_or(OUT_OF_RANGE)?;
            in_zone(&now, &call.text_option("timezone").unwrap_or("UTC".into()))?
        }
    };
    if let Some(offset) = call.text_option("offset") {
        when = Shift::new(&offset)?.apply(&when).ok_or(OUT_OF_RANGE)?;
    }
    Date::value(when, &call.text_option("format").unwrap_or(ISO.into()))
}

fn parse(call: &mut Call) -> Outcome {
    let text = call.text(0)?;
    let moment = match call.text_option("format") {
        Some(format) => Pattern::new(&format)?.parse(&text),
        None => Moment::parse(&text).filter(|moment| moment.zone.is_some()),
    };
    moment.and_then(|moment| moment.zoned()).map_or(Ok(Value::Null), |when| Date::value(when, ISO))
}

fn date_format(call: &mut Call) -> Outcome {
    let date = match call.argument(0) {
        Value::Date(date) => date,
        Value::Null => return Ok(Value::Null),
        _ => return Err(call.fault("needs a date")),
    };
    let style = call.text(1).ok().or(call.text_option("format")).unwrap_or("medium".into());
    let (day, joint) = match &*style {
        "short" => ("M/d/yy", ", "),
        "medium" => ("MMM d, yyyy", ", "),
        "long" => ("MMMM d, yyyy", " 'at' "),
        "full" => ("EEEE, MMMM d, yyyy", " 'at' "),
        pattern => (pattern, ""),
    };
    let time = call.text_option("time").filter(|_| !joint.is_empty()).map(|style| match &*style {
        "short" => "h:mm a",
        "long" => "h:mm:ss a z",
        "full" => "h:mm:ss a zzzz",
        _ => "h:mm:ss a",
    });
    let source = time.map_or(day.into(), |time| [day, joint, time].concat());
    let when = in_zone(&date.when, &call.text_option("tz").unwrap_or("UTC".into()))?;
    Ok(format(&when, &pattern(&source)?).into())
}
