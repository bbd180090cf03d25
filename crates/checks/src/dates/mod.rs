//! Dates as Java reads, shifts and truncates them. The system's zone is always taken to be UTC.

mod adjust;
mod pattern;

use std::sync::LazyLock;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};

pub use adjust::{Shift, Truncation};
pub use pattern::{DAYS, MONTHS, Pattern, Piece};

/// A date and time as it was written, with its zone if it had one.
#[derive(Clone, Debug)]
pub struct Moment {
    pub local: DateTime,
    pub zone: Option<TimeZone>,
}

static ISO: LazyLock<Vec<Pattern>> =
    LazyLock::new(|| patterns(&["yyyy-MM-dd'T'HH:mm[:ss[.n]][XXX['['VV']']]", "yyyy[-MM[-dd]]"]));
static HTTP: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    patterns(&["[EEE, ]d MMM yyyy HH:mm[:ss] z", "EEEE, dd-MMM-yy HH:mm:ss z", "EEE MMM [ ]d HH:mm:ss yyyy"])
});

fn patterns(sources: &[&str]) -> Vec<Pattern> {
    sources.iter().filter_map(|source| Pattern::new(source).ok()).collect()
}

impl Moment {
    /// Reads ISO 8601, down to a bare year, or one of HTTP's three date forms.
    pub fn parse(text: &str) -> Option<Self> {
        ISO.iter().find_map(|pattern| pattern.parse(text)).or_else(|| {
            let moment = HTTP.iter().find_map(|pattern| pattern.parse(text))?;
            Some(Self { zone: moment.zone.or(Some(TimeZone::UTC)), ..moment })
        })
    }

    pub fn from_millis(millis: i64) -> Option<Self> {
        Some(Timestamp::from_millisecond(millis).ok()?.to_zoned_datetime(TimeZone::UTC).into())
    }

    pub fn zoned(&self) -> Option<ZonedDateTime> {
        self.local.to_zoned_datetime(self.zone.clone().unwrap_or(TimeZone::UTC)).ok()
    }
}

impl From<ZonedDateTime> for Moment {
    fn from(zoned: ZonedDateTime) -> Self {
        Self { local: zoned.datetime(), zone: Some(zoned.time_zone().clone()) }
    }
}

/// A zone by its IANA name, its offset (`+01:00`, `GMT-5`) or a common abbreviation.
pub fn zone(name: &str) -> Option<TimeZone> {
    let offset = ["GMT", "UTC", "UT", "Z"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    if offset.is_empty() && name != "GMT" {
        return (!name.is_empty()).then_some(TimeZone::UTC);
    }
    if let Some(digits) = offset.strip_prefix(['+', '-']) {
        let (hours, minutes) = digits.split_once(':').or(digits.split_at_checked(2)).unwrap_or((digits, ""));
        let minutes: u8 = if minutes.is_empty() { 0 } else { minutes.parse().ok().filter(|minutes| *minutes < 60)? };
        let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes) * 60;
        return Offset::from_seconds(if offset.starts_with('-') { -seconds } else { seconds })
            .ok()
            .map(TimeZone::fixed);
    }
    let name = match name {
        "PST" | "PDT" => "America/Los_Angeles",
        "MDT" => "America/Denver",
        "CST" | "CDT" => "America/Chicago",
        "EDT" => "America/New_York",
        "BST" => "Europe/London",
        "CEST" => "Europe/Paris",
        "IST" => "Asia/Kolkata",
        "JST" => "Asia/Tokyo",
        "AET" | "AEST" | "AEDT" => "Australia/Sydney",
        name => name,
    };
    static ZONES: LazyLock<jiff::tz::TimeZoneDatabase> = LazyLock::new(jiff::tz::TimeZoneDatabase::bundled);
    ZONES.get(name).ok()
}
