//! Prints a date as Java's `SimpleDateFormat` does in English.

use jiff::ZonedDateTime;
use tapline_checks::dates::{DAYS, MONTHS, Pattern, Piece};

use crate::Fault;

const LETTERS: &str = "GyYMLwWDdFEuaHkKhmsSzZX";
const MAX_PATTERN_BYTES: usize = 1000;
/// What Java 17 calls each zone in English. A line has the short and the long name in winter, the two in summer, and the
/// zones. One that is not there goes by its offset.
const ZONE_NAMES: &str = include_str!("zone_names.txt");

pub fn pattern(source: &str) -> Result<Pattern, Fault> {
    if source.len() > MAX_PATTERN_BYTES {
        return Err(format!("the date format is longer than {MAX_PATTERN_BYTES} bytes").into());
    }
    let pattern = Pattern::new(source)?;
    if let Pattern::Pieces(pieces) = &pattern
        && let Some(Piece::Field(letter, _)) =
            pieces.iter().find(|p| matches!(p, Piece::Field(c, _) if !LETTERS.contains(*c)))
    {
        return Err(format!("Illegal pattern character '{letter}'").into());
    }
    Ok(pattern)
}

pub fn format(when: &ZonedDateTime, pattern: &Pattern) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Bracket(bracket) => bracket.to_string(),
        Piece::Field(letter, width) => field(when, *letter, *width),
    };
    match pattern {
        Pattern::Count(unit) => (when.timestamp().as_millisecond() / unit).to_string(),
        Pattern::Pieces(pieces) => pieces.iter().map(piece).collect(),
    }
}

fn field(when: &ZonedDateTime, letter: char, width: usize) -> String {
    let name = |full: &str| if width > 3 { full } else { &full[..3] }.to_owned();
    let (day, hour) = (i16::from(when.day()), i16::from(when.hour()));
    // Weeks start on Sunday, and one belongs to the year in which it ends.
    let to_saturday = 6 - i16::from(when.weekday().to_sunday_zero_offset());
    let spills = when.day_of_year() + to_saturday > when.days_in_year();
    let year = when.year() + i16::from(letter == 'Y' && spills);
    let number = match letter {
        'G' => return "AD".into(),
        'y' | 'Y' if width == 2 => year % 100,
        'y' | 'Y' => year,
        'M' | 'L' if width > 2 => return name(MONTHS[when.month() as usize - 1]),
        'M' | 'L' => when.month().into(),
        'w' if spills => 1,
        'w' => (when.day_of_year() + to_saturday + 6) / 7,
        'W' => (day + to_saturday + 6) / 7,
        'D' => when.day_of_year(),
        'd' => day,
        'F' => (day + 6) / 7,
        'E' => return name(DAYS[when.weekday().to_monday_zero_offset() as usize]),
        'u' => when.weekday().to_monday_one_offset().into(),
        'a' => return if hour < 12 { "AM" } else { "PM" }.into(),
        'H' => hour,
        'k' => (hour + 23) % 24 + 1,
        'K' => hour % 12,
        'h' => (hour + 11) % 12 + 1,
        'm' => when.minute().into(),
        's' => when.second().into(),
        'S' => when.millisecond(),
        _ => return zone(when, letter, width),
    };
    format!("{number:0width$}")
}

fn zone(when: &ZonedDateTime, letter: char, width: usize) -> String {
    let seconds = when.offset().seconds();
    let hours = format!("{}{:02}", if seconds < 0 { '-' } else { '+' }, seconds.abs() / 3600);
    let minutes = format!("{:02}", seconds.abs() / 60 % 60);
    match (letter, width) {
        ('X', _) if seconds == 0 => "Z".into(),
        ('X', 1) => hours,
        ('X', 2) | ('Z', _) => hours + &minutes,
        ('X', _) => format!("{hours}:{minutes}"),
        _ => zone_name(when, width > 3).map_or_else(|| format!("GMT{hours}:{minutes}"), str::to_owned),
    }
}

fn zone_name(when: &ZonedDateTime, is_long: bool) -> Option<&'static str> {
    let id = when.time_zone().iana_name()?;
    let has_it = |line: &&str| line.rsplit('|').next().is_some_and(|ids| ids.split(' ').any(|other| other == id));
    // The zone database has Ireland's winter as the exception, and Java its summer.
    let is_ahead = |month| when.with().day(1).month(month).build().is_ok_and(|other| other.offset() < when.offset());
    let is_summer = is_ahead(1) || is_ahead(7);
    ZONE_NAMES.lines().find(has_it)?.split('|').nth(2 * usize::from(is_summer) + usize::from(is_long))
}
