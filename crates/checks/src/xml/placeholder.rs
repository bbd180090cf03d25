//! XMLUnit's placeholders, such as `${xmlunit.ignore}`.

use crate::dates::{Moment, Pattern};
use crate::{Invalid, JavaRegex};

/// Recognises a text that is a placeholder and nothing else.
pub struct Delimiters(JavaRegex);

#[derive(Debug)]
pub enum Placeholder {
    Ignore,
    Number,
    Regex(Option<JavaRegex>),
    DateTime(Option<Pattern>),
}

impl Delimiters {
    pub fn new(opening: Option<&str>, closing: Option<&str>) -> Result<Self, Invalid> {
        let opening = opening.filter(|text| !text.trim().is_empty()).unwrap_or(r"\$\{");
        let closing = closing.filter(|text| !text.trim().is_empty()).unwrap_or(r"\}");
        JavaRegex::new(&format!(r"\s*(?:{opening})\s*(xmlunit\..+?)\s*(?:{closing})\s*")).map(Self)
    }

    pub fn read(&self, text: &str) -> Option<Placeholder> {
        let call = self
            .0
            .groups(text)?
            .into_iter()
            .skip(1)
            .flatten()
            .filter_map(|g| g.strip_prefix("xmlunit."))
            .next_back()?;
        let (name, argument) = call.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((call, ""));
        match name.trim() {
            "ignore" => Some(Placeholder::Ignore),
            "isNumber" => Some(Placeholder::Number),
            "matchesRegex" => Some(Placeholder::Regex(JavaRegex::plain(argument).ok())),
            "isDateTime" => Some(Placeholder::DateTime(Pattern::new(argument).ok().filter(|_| !argument.is_empty()))),
            _ => None,
        }
    }
}

impl Placeholder {
    pub fn accepts(&self, text: &str) -> bool {
        match self {
            Self::Ignore => true,
            Self::Number => text.parse::<f64>().is_ok() && text.ends_with(|c: char| c.is_ascii_digit()),
            Self::Regex(regex) => regex.as_ref().is_some_and(|regex| regex.find_all(text).next().is_some()),
            Self::DateTime(Some(pattern)) => pattern.parse(text).is_some(),
            Self::DateTime(None) => text.len() >= 10 && Moment::parse(&text.replacen(' ', "T", 1)).is_some(),
        }
    }
}
