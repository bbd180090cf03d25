//! Moving a date by an amount, or back to a boundary.

use std::fmt;

use jiff::{Span, ZonedDateTime};

use crate::Invalid;

const UNITS: [&str; 6] = ["seconds", "minutes", "hours", "days", "months", "years"];
const TRUNCATIONS: [&str; 9] = [
    "first second of minute",
    "first minute of hour",
    "first hour of day",
    "first day of month",
    "first day of next month",
    "last day of month",
    "first day of year",
    "first day of next year",
    "last day of year",
];

/// An amount of time, such as `-3 days`.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    amount: i32,
    unit: &'static str,
}

impl Shift {
    pub fn new(text: &str) -> Result<Self, Invalid> {
        let read = || {
            let (amount, unit) = text.split_once(' ')?;
            Some(Self { amount: amount.parse().ok()?, unit: UNITS.into_iter().find(|u| u.eq_ignore_ascii_case(unit))? })
        };
        read().ok_or_else(|| {
            Invalid::new(format!("'{text}' is not a whole number followed by one of {}", UNITS.join(", ")))
        })
    }

    /// `None` outside the years -9999 to 9999.
    pub fn apply(self, date: &ZonedDateTime) -> Option<ZonedDateTime> {
        let span = match self.unit {
            "seconds" => Span::new().try_seconds(self.amount),
            "minutes" => Span::new().try_minutes(self.amount),
            "hours" => Span::new().try_hours(self.amount),
            "days" => Span::new().try_days(self.amount),
            "months" => Span::new().try_months(self.amount),
            _ => Span::new().try_years(self.amount),
        };
        date.checked_add(span.ok()?).ok()
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:+} {}", self.amount, self.unit)
    }
}

/// A boundary, such as `first day of month`.
#[derive(Clone, Copy, Debug)]
pub struct Truncation(&'static str);

impl Truncation {
    pub fn new(text: &str) -> Result<Self, Invalid> {
        let name = TRUNCATIONS.into_iter().find(|name| name.eq_ignore_ascii_case(&text.replace('_', " ")));
        name.map(Self).ok_or_else(|| Invalid::new(format!("'{text}' is not one of {}", TRUNCATIONS.join(", "))))
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    pub fn apply(self, date: &ZonedDateTime) -> Option<ZonedDateTime> {
        let day = date.date();
        let (day, hour, minute) = match self.0 {
            "first second of minute" => (day, date.hour(), date.minute()),
            "first minute of hour" => (day, date.hour(), 0),
            "first hour of day" => (day, 0, 0),
            "first day of month" => (day.first_of_month(), 0, 0),
            "first day of next month" => (day.last_of_month().tomorrow().ok()?, 0, 0),
            "last day of month" => (day.last_of_month(), 0, 0),
            "first day of year" => (day.first_of_year(), 0, 0),
            "first day of next year" => (day.last_of_year().tomorrow().ok()?, 0, 0),
            _ => (day.last_of_year(), 0, 0),
        };
        day.at(hour, minute, 0, 0).to_zoned_datetime(date.time_zone().clone()).ok()
    }
}
