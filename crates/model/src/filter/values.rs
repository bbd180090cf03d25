//! The values that each filter key takes.

use std::ops::RangeInclusive;

use regex::bytes::RegexBuilder;

use super::condition::{Condition, State, Type};
use crate::pattern::Origin;
use crate::text::quote;
use crate::{Code, Context, Error, Kind, Level, LogOrigin, Resource, Result, Source, StatementKind};

/// Each value's names. Errors list the first, and the rest are accepted too.
type Names<T> = &'static [(&'static str, T)];

const STATES: Names<State> = &[
    ("failed", State::Failed),
    ("mocked", State::Mocked),
    ("open pending", State::Open),
    ("held", State::Held),
    ("api", State::Api),
    ("asset", State::Asset),
    ("error", State::Error),
    ("sent", State::Sent(true)),
    ("received", State::Sent(false)),
    ("read", State::Statement(StatementKind::Read)),
    ("write", State::Statement(StatementKind::Write)),
];
const LEVELS: Names<Level> = &[
    ("debug verbose", Level::Debug),
    ("log", Level::Log),
    ("info", Level::Info),
    ("warn warning", Level::Warn),
    ("error", Level::Error),
];
const SOURCES: Names<Source> = &[
    ("tab", Source::Tab),
    ("proxy", Source::Proxy),
    ("server", Source::Server),
    ("har", Source::Har),
    ("replay", Source::Replay),
    ("process backend", Source::Process),
];
const TYPES: Names<Type> = &[
    ("document doc", Type::Resource(Resource::Document)),
    ("fetch", Type::Resource(Resource::Fetch)),
    ("xhr", Type::Resource(Resource::Xhr)),
    ("websocket ws", Type::Resource(Resource::WebSocket)),
    ("eventsource sse", Type::Resource(Resource::EventSource)),
    ("preflight", Type::Resource(Resource::Preflight)),
    ("ping beacon", Type::Resource(Resource::Ping)),
    ("script js", Type::Resource(Resource::Script)),
    ("stylesheet css", Type::Resource(Resource::Stylesheet)),
    ("image img", Type::Resource(Resource::Image)),
    ("font", Type::Resource(Resource::Font)),
    ("media", Type::Resource(Resource::Media)),
    ("tunnel relay", Type::Resource(Resource::Tunnel)),
    ("other", Type::Resource(Resource::Other)),
    ("action", Type::Kind(Kind::Action)),
    ("request", Type::Kind(Kind::Request)),
    ("message", Type::Kind(Kind::Message)),
    ("console", Type::Kind(Kind::Console)),
    ("navigation", Type::Kind(Kind::Navigation)),
    ("dialog", Type::Kind(Kind::Dialog)),
    ("tab", Type::Kind(Kind::Tab)),
    ("change", Type::Kind(Kind::Change)),
    ("gap", Type::Kind(Kind::Gap)),
    ("statement sql query", Type::Kind(Kind::Statement)),
    ("process", Type::Kind(Kind::Process)),
    ("probe", Type::Kind(Kind::Probe)),
    ("code", Type::Kind(Kind::Code)),
    ("render state", Type::Kind(Kind::Render)),
    ("output", Type::Log(LogOrigin::Output)),
    ("caught", Type::Log(LogOrigin::Caught)),
    ("span", Type::Log(LogOrigin::Span)),
    ("exception", Type::Log(LogOrigin::Exception)),
    ("rejection", Type::Log(LogOrigin::Rejection)),
    ("issue", Type::Log(LogOrigin::Issue)),
];

pub(super) fn condition(key: &str, value: &str) -> Result<Condition> {
    let wrong = |known: &str| {
        Error::invalid(format!("{} is not a value of {key}:", quote(value, 40))).hint(format!("it takes {known}"))
    };
    Ok(match key {
        _ if value.is_empty() => return Err(wrong("a list with no spaces and no empty items")),
        "method" if value.bytes().all(|b| b.is_ascii_alphabetic() || b == b'-') => Condition::Method(value.to_owned()),
        "method" => return Err(wrong("a method such as GET or POST")),
        "url" => Condition::Url(value.parse()?),
        "host" => match value.trim_end_matches('/') {
            host if host.rsplit("://").next().unwrap_or(host).contains('/') => return Err(wrong("a host, no path")),
            host => Condition::Host(Box::new(Origin::parse(host)?)),
        },
        "status" => Condition::Status(statuses(value).ok_or_else(|| wrong("404, 5xx, >=400 or 400-403"))?),
        "is" => Condition::Is(named(STATES, value).map_err(|known| wrong(&known))?),
        "type" => Condition::Type(named(TYPES, value).map_err(|known| wrong(&known))?),
        "level" => Condition::Level(levels(value).map_err(|known| wrong(&format!("{known}, or >=warn")))?),
        "source" => Condition::Source(named(SOURCES, value).map_err(|known| wrong(&known))?),
        "tab" => Condition::Tab(value.parse().or_else(|error| format!("t{value}").parse().or(Err::<_, Error>(error)))?),
        "under" => Condition::Under(value.parse()?),
        "app" => Condition::App(value.to_lowercase()),
        _ if value.len() == 2 && value.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            Condition::Country(value.into())
        }
        _ => return Err(wrong("a code of two letters, such as de")),
    })
}

pub(super) fn text(text: &str) -> Result<Condition> {
    let regex = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
    regex
        .map(|regex| Condition::Text(text.into(), regex))
        .or_code(Code::TooLarge, "the filter's text cannot be searched for")
}

/// The error is the list of known names.
fn named<T: Copy>(table: Names<T>, value: &str) -> Result<T, String> {
    let found = table.iter().find(|(names, _)| names.split(' ').any(|name| name.eq_ignore_ascii_case(value)));
    let known = || table.iter().filter_map(|(names, _)| names.split(' ').next()).collect::<Vec<_>>().join(", ");
    found.map(|(_, value)| *value).ok_or_else(known)
}

fn levels(value: &str) -> Result<Vec<Level>, String> {
    let Some(least) = value.strip_prefix(">=") else { return Ok(vec![named(LEVELS, value)?]) };
    let least = named(LEVELS, least)?;
    Ok(LEVELS.iter().map(|(_, level)| *level).filter(|level| *level >= least).collect())
}

fn statuses(value: &str) -> Option<RangeInclusive<u16>> {
    let code = |text: &str| text.parse().ok().filter(|code: &u16| text.len() == 3 && *code >= 100);
    let (sign, number) = value.split_at(value.find(|c| !"<>=".contains(c))?);
    match (sign, number.split_once('-')) {
        (">=", _) => Some(code(number)?..=999),
        (">", _) => Some(code(number)? + 1..=999),
        ("<=", _) => Some(100..=code(number)?),
        ("<", _) => Some(100..=code(number)? - 1),
        ("", Some((low, high))) => Some(code(low)?..=code(high)?).filter(|range| !range.is_empty()),
        ("" | "=", None) => {
            let digits = number.trim_end_matches(['x', 'X']);
            let filled = |digit: &str| code(&(digits.to_owned() + &digit.repeat(number.len() - digits.len())));
            Some(filled("0")?..=filled("9")?)
        }
        _ => None,
    }
}
