//! Java's date patterns, such as `dd/MM/yyyy`, and reading a date by one as `DateTimeFormatter` does.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use super::Moment;
use crate::{Invalid, Scanner};

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const LETTERS: &str = "GuyDMLdgQqYwWEecFaBhKkHmsSAnNVvzOXxZp";

#[derive(Clone, Debug)]
pub enum Pattern {
    /// A count of this many milliseconds since 1970.
    Count(i64),
    Pieces(Vec<Piece>),
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// A letter, and how many times it is repeated.
    Field(char, usize),
    /// `[` or `]`, around an optional part.
    Bracket(char),
}

#[derive(Clone, Default)]
struct Fields {
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    weekday: Option<i64>,
    hour: Option<i64>,
    clock_hour: Option<i64>,
    afternoon: Option<i64>,
    minute: i64,
    second: i64,
    nanosecond: i64,
    zone: Option<TimeZone>,
}

impl Pattern {
    /// A pattern, or `unix` for seconds, or `epoch` for milliseconds.
    pub fn new(source: &str) -> Result<Self, Invalid> {
        match source.to_ascii_lowercase().as_str() {
            "unix" => return Ok(Self::Count(1000)),
            "epoch" => return Ok(Self::Count(1)),
            _ => {}
        }
        let (mut scanner, mut pieces) = (Scanner::new(source), Vec::new());
        while let Some(c) = scanner.bump() {
            pieces.push(match c {
                '\'' if scanner.eat("'") => Piece::Text("'".into()),
                '\'' => {
                    let mut parts = Vec::new();
                    while parts.is_empty() || scanner.eat("'") {
                        parts.push(scanner.until("'").ok_or_else(|| Invalid::new("Unterminated quote"))?);
                    }
                    Piece::Text(parts.join("'"))
                }
                '[' | ']' => Piece::Bracket(c),
                _ if LETTERS.contains(c) => Piece::Field(c, 1 + scanner.take_while(|next| next == c).len()),
                _ if c.is_ascii_alphabetic() => return Err(Invalid::new(format!("Unknown pattern letter: {c}"))),
                _ => Piece::Text(c.into()),
            });
        }
        Ok(Self::Pieces(pieces))
    }

    pub fn parse(&self, text: &str) -> Option<Moment> {
        let pieces = match self {
            Self::Count(unit) => return Moment::from_millis(text.parse::<i64>().ok()?.checked_mul(*unit)?),
            Self::Pieces(pieces) => pieces,
        };
        let (mut scanner, mut fields) = (Scanner::new(text), Fields::default());
        // What to go back to if an optional part fails, and how many brackets remain to be skipped after it has.
        let (mut saved, mut skipping) = (Vec::new(), 0);
        for (index, piece) in pieces.iter().enumerate() {
            let fits = match piece {
                Piece::Bracket(bracket) => {
                    match (bracket, skipping) {
                        ('[', 0) => saved.push((scanner, fields.clone())),
                        ('[', _) => skipping += 1,
                        (_, 0) => _ = saved.pop(),
                        _ => skipping -= 1,
                    }
                    true
                }
                _ if skipping > 0 => true,
                Piece::Text(text) => scanner.eat(text),
                Piece::Field(letter, width) => {
                    fields.read(&mut scanner, *letter, *width, &pieces[index + 1..]).is_some()
                }
            };
            if !fits {
                ((scanner, fields), skipping) = (saved.pop()?, 1);
            }
        }
        scanner.is_done().then(|| fields.resolve())?
    }
}

fn named(scanner: &mut Scanner, names: &[&str], is_full: bool) -> Option<i64> {
    names
        .iter()
        .zip(1..)
        .find(|(name, _)| scanner.eat(if is_full { name } else { &name[..3] }))
        .map(|(_, number)| number)
}

impl Fields {
    fn read(&mut self, scanner: &mut Scanner, letter: char, width: usize, later: &[Piece]) -> Option<()> {
        let available = scanner.rest().bytes().take_while(u8::is_ascii_digit).count();
        // A number of no fixed width leaves enough digits for the fields that touch it.
        let reserved: usize = later
            .iter()
            .map_while(|piece| match piece {
                Piece::Field(letter, width) if "yudHhKkmsS".contains(*letter) || *letter == 'M' && *width < 3 => {
                    Some(width)
                }
                _ => None,
            })
            .sum();
        let length = if width == 1 && letter != 'S' { available.checked_sub(reserved) } else { Some(width) };
        let mut number = || scanner.take(length.filter(|length| *length <= available)?)?.parse::<i64>().ok();
        match letter {
            'y' | 'u' | 'Y' => self.year = Some(number()? + if width == 2 { 2000 } else { 0 }),
            'M' | 'L' if width < 3 => self.month = Some(number()?),
            'M' | 'L' => self.month = Some(named(scanner, &MONTHS, width == 4)?),
            'd' => self.day = Some(number()?),
            'D' => self.day_of_year = Some(number()?),
            'E' => self.weekday = Some(named(scanner, &DAYS, width == 4)?),
            'H' => self.hour = Some(number()?),
            'k' => self.hour = Some(number()? % 24),
            'h' | 'K' => self.clock_hour = Some(number().filter(|hour| *hour <= 12)? % 12),
            'a' => self.afternoon = Some(named(scanner, &["AM", "PM"], true)? - 1),
            'm' => self.minute = number()?,
            's' => self.second = number()?,
            'S' | 'n' => self.nanosecond = number()? * 10i64.pow(9u32.checked_sub(length? as u32)?),
            'G' => _ = named(scanner, &["AD"], true)?,
            'X' | 'x' | 'Z' | 'z' | 'V' | 'O' | 'v' => {
                let name = match letter {
                    'X' if scanner.sees("Z") => scanner.take(1)?,
                    'X' | 'x' | 'Z' => scanner.take_while(|c| c.is_ascii_digit() || "+-:".contains(c)),
                    _ => scanner.take_while(|c| c.is_ascii_alphanumeric() || "+-:/_".contains(c)),
                };
                let wants_colon = matches!((letter, width), ('X' | 'x', 3 | 5) | ('Z', 5));
                if "XxZ".contains(letter) && name.len() > 3 && name.contains(':') != wants_colon {
                    return None;
                }
                let zone = super::zone(name)?;
                // An offset fixes the instant, so a region after it adds nothing.
                self.zone.get_or_insert(zone);
            }
            _ => _ = number()?,
        }
        Some(())
    }

    fn resolve(self) -> Option<Moment> {
        let small = |number: i64| i8::try_from(number).ok();
        let first = Date::new(self.year?.try_into().ok()?, small(self.month.unwrap_or(1))?, 1).ok()?;
        let date = match (self.day_of_year, small(self.day.unwrap_or(1))?) {
            (Some(day), _) => first.with().day_of_year(day.try_into().ok()?).build().ok()?,
            // Java moves 31 June back to the 30th.
            (None, day @ 1..=31) => first.with().day(day.min(first.days_in_month())).build().ok()?,
            _ => return None,
        };
        if self.weekday.is_some_and(|weekday| weekday != i64::from(date.weekday().to_monday_one_offset())) {
            return None;
        }
        let time =
            match self.hour.or(self.clock_hour.zip(self.afternoon).map(|(hour, afternoon)| hour + 12 * afternoon)) {
                Some(hour) => {
                    Time::new(small(hour)?, small(self.minute)?, small(self.second)?, self.nanosecond as i32).ok()?
                }
                None => Time::midnight(),
            };
        Some(Moment { local: date.to_datetime(time), zone: self.zone })
    }
}
