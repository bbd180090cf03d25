//! How a person names an element: `e7`, `button "Sign in"`, `text "More"` or `css=…`, narrowed with `>>`.

use std::fmt;
use std::str::FromStr;

use crate::text::quote;
use crate::{Code, Error, Ref, Result, serde_as_string};

/// The most characters in a target.
const LONGEST: usize = 4000;

const FORMS: &str = r#"a target is a ref (e7), role "name" (button "Save"), text "…" or css=SELECTOR"#;

/// ARIA's roles, and the few that snapshots add for what ARIA leaves without one.
const ROLES: &str = "alert alertdialog application article audio banner blockquote button canvas caption cell \
    checkbox clickable code columnheader combobox complementary contentinfo definition deletion dialog document \
    emphasis feed figure form grid gridcell group heading iframe img insertion link list listbox listitem log main \
    mark marquee math menu menubar menuitem menuitemcheckbox menuitemradio meter navigation note option paragraph \
    progressbar radio radiogroup region row rowgroup rowheader scrollable scrollbar search searchbox separator \
    slider spinbutton spinner status strong subscript superscript switch tab table tablist tabpanel term textbox \
    time timer toolbar tooltip tree treegrid treeitem video";

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    steps: Vec<TargetStep>,
}

/// One part of a target. Each searches inside what the one before it found.
#[derive(Clone, Debug, PartialEq)]
pub enum TargetStep {
    Ref(Ref),
    Role {
        role: String,
        name: Option<String>,
    },
    Text(String),
    Css(String),
    /// One of the matches so far, counted from 1 in page order.
    Nth(usize),
}

impl Target {
    /// Never empty, and never led by [`TargetStep::Nth`].
    pub fn steps(&self) -> &[TargetStep] {
        &self.steps
    }

    /// A ref means nothing once its page has gone.
    pub fn has_ref(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, TargetStep::Ref(_)))
    }

    /// `None` unless the steps read back as they are written.
    pub fn of(steps: Vec<TargetStep>) -> Option<Self> {
        let target = Self { steps };
        (target.to_string().parse().as_ref() == Ok(&target)).then_some(target)
    }
}

/// The role that `word` names, in the spelling that snapshots use.
pub fn role_named(word: &str) -> Option<&'static str> {
    let word = word.to_ascii_lowercase();
    let word = match word.as_str() {
        "image" => "img",
        "frame" => "iframe",
        other => other,
    };
    ROLES.split(' ').find(|role| *role == word)
}

impl From<Ref> for Target {
    fn from(reference: Ref) -> Self {
        Self { steps: vec![TargetStep::Ref(reference)] }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        check_length(text)?;
        let mut steps = Vec::new();
        let mut rest = Some(text);
        while let Some(text) = rest {
            let (step, after) = step(text.trim())?;
            steps.push(step);
            rest = after;
        }
        if matches!(steps[0], TargetStep::Nth(_)) {
            return Err(Error::invalid("nth= has nothing to count").hint(r#"write it last: button "Edit" >> nth=2"#));
        }
        // It is stored in our own spelling, which can be longer, and must then read back.
        let target = Self { steps };
        check_length(&target.to_string())?;
        Ok(target)
    }
}

fn check_length(text: &str) -> Result<()> {
    let refusal = || Error::new(Code::TooLarge, format!("the target is longer than {LONGEST} characters"));
    if text.chars().count() > LONGEST { Err(refusal().hint("use a ref, or a part of the name")) } else { Ok(()) }
}

/// The first step of `text`, and what follows its `>>`.
fn step(text: &str) -> Result<(TargetStep, Option<&str>)> {
    let word_end = text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len());
    let (word, after_word) = text.split_at(word_end);
    if let Some((name, after_name)) = quoted(after_word.trim_start())? {
        let (trailing, rest) = split(after_name);
        return Ok((named(word, name, trailing)?, rest));
    }
    let (part, rest) = split(text);
    let step = if let Some(selector) = part.strip_prefix("css=") {
        if selector.trim().is_empty() {
            return Err(Error::invalid("css= has no selector").hint("write it as css=#save"));
        }
        TargetStep::Css(selector.trim().to_owned())
    } else if let Some(number) = part.strip_prefix("nth=") {
        let number = number.trim().parse().ok().filter(|&number| number > 0);
        TargetStep::Nth(number.ok_or_else(|| {
            Error::invalid(format!("{} is not a position", quote(part, 40))).hint("nth counts from 1")
        })?)
    } else if let Ok(reference) = part.parse() {
        TargetStep::Ref(reference)
    } else if let Some(role) = role_named(word) {
        match (after_word.starts_with(' '), copied_ref(&part[word_end..])) {
            (true, Some(reference)) => TargetStep::Ref(reference),
            _ if part == word => TargetStep::Role { role: role.to_owned(), name: None },
            _ => return Err(unreadable(part)),
        }
    } else {
        return Err(unreadable(part));
    };
    Ok((step, rest))
}

fn named(word: &str, name: String, trailing: &str) -> Result<TargetStep> {
    let is_text = word.is_empty() || word.eq_ignore_ascii_case("text");
    let role = role_named(word);
    if !is_text && role.is_none() {
        let hint = format!("use the role that a snapshot prints, such as button, link or textbox; {FORMS}");
        return Err(Error::invalid(format!("{} is not a role", quote(word, 40))).hint(hint));
    }
    if let Some(reference) = copied_ref(trailing) {
        return Ok(TargetStep::Ref(reference));
    }
    if !matches!(trailing, "" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6") {
        let hint =
            r#"join steps with >>, as in row "Ada" >> button "Edit" >> nth=2, and write a quote in a name as \""#;
        return Err(Error::invalid(format!("{} follows the target's name", quote(trailing, 40))).hint(hint));
    }
    let name = Some(name).filter(|name| !name.trim().is_empty());
    match (role, name) {
        (Some(role), name) => Ok(TargetStep::Role { role: role.to_owned(), name }),
        (None, Some(text)) => Ok(TargetStep::Text(text)),
        (None, None) => Err(Error::invalid("the target's text is empty").hint(FORMS)),
    }
}

/// A snapshot's line puts the ref straight after the name, and the ref is the more exact of the two.
fn copied_ref(trailing: &str) -> Option<Ref> {
    trailing.split_whitespace().next()?.trim_end_matches(':').parse().ok()
}

/// The string that `text` opens with, unescaped, and what follows it.
fn quoted(text: &str) -> Result<Option<(String, &str)>> {
    let mut chars = text.chars();
    let close = match chars.next() {
        Some(same @ ('"' | '\'')) => same,
        Some('“') => '”',
        Some('‘') => '’',
        _ => return Ok(None),
    };
    let mut name = String::new();
    while let Some(c) = chars.next() {
        let apostrophe = matches!(c, '\'' | '’') && chars.as_str().starts_with(char::is_alphanumeric);
        match c {
            c if c == close && !apostrophe => return Ok(Some((name, chars.as_str()))),
            '\\' => match chars.next() {
                Some('n') => name.push('\n'),
                Some('r') => name.push('\r'),
                Some('t') => name.push('\t'),
                Some('u') => {
                    let digits = chars.as_str().get(..4).and_then(|digits| u32::from_str_radix(digits, 16).ok());
                    match digits.and_then(char::from_u32) {
                        Some(escaped) => name.extend(chars.nth(3).map(|_| escaped)),
                        None => name.push_str("\\u"),
                    }
                }
                Some(c) if c == close || matches!(c, '\\' | '"') => name.push(c),
                other => name.extend(std::iter::once('\\').chain(other)),
            },
            c => name.push(c),
        }
    }
    Err(Error::invalid(format!("the quote in {} is never closed", quote(text, 60)))
        .hint(format!("end it with {close}")))
}

/// Cuts at the first `>>` that is outside quotes.
fn split(text: &str) -> (&str, Option<&str>) {
    let mut open = None;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (open, c) {
            (_, '\\') => drop(chars.next()),
            (None, '"' | '\'') => open = Some(c),
            (Some(quote), c) if c == quote => open = None,
            (None, '>') if text[at..].starts_with(">>") => return (text[..at].trim(), Some(&text[at + 2..])),
            _ => {}
        }
    }
    (text.trim(), None)
}

/// Guesses which other tool's syntax `part` is in, and spells it in ours.
fn unreadable(part: &str) -> Error {
    if part.is_empty() {
        return Error::invalid("the target, or a step of it, is empty").hint(FORMS);
    }
    let mut words = part.split(|c: char| !c.is_ascii_alphanumeric());
    let reference = words.find_map(|word| word.parse::<Ref>().ok()).filter(|_| part.contains("ref") || part.len() < 10);
    let role_and_name = part.split_once(' ').and_then(|(word, name)| Some((role_named(word)?, name.trim())));
    let is_tag = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let hint = if let Some(reference) = reference {
        format!("write the ref alone: {reference}")
    } else if let Some(text) = part.strip_prefix("text=").or_else(|| part.strip_prefix("text ")) {
        format!("write it as text {}", quote(text.trim_matches(['"', '\'']), 80))
    } else if part.starts_with("//") || part.starts_with("xpath=") {
        format!("XPath is not supported; {FORMS}")
    } else if part.starts_with(['#', '.', '[', '*'])
        || part.contains(['#', '[', '>'])
        || part.split(['.', '-', ':']).all(is_tag)
    {
        format!("write a selector as css={}; {FORMS}", crate::text::inline(part, 80))
    } else if let Some((role, name)) = role_and_name {
        format!("put the name in quotes: {role} {}", quote(name, 80))
    } else {
        format!("for visible text write text {}; {FORMS}", quote(part, 80))
    };
    Error::invalid(format!("{} is not a target", quote(part, 80))).hint(hint)
}

impl fmt::Display for TargetStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ref(reference) => reference.fmt(f),
            Self::Role { role, name: None } => f.write_str(role),
            Self::Role { role, name: Some(name) } => write!(f, "{role} {}", quote(name, LONGEST)),
            Self::Text(text) => write!(f, "text {}", quote(text, LONGEST)),
            Self::Css(selector) => write!(f, "css={selector}"),
            Self::Nth(position) => write!(f, "nth={position}"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.steps.iter().enumerate() {
            write!(f, "{}{step}", if index == 0 { "" } else { " >> " })?;
        }
        Ok(())
    }
}

serde_as_string!(Target, crate::HoldsSecrets::for_serializing);

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let target: Target = text.parse().unwrap();
        assert_eq!(target.to_string().parse::<Target>().unwrap(), target, "{text} does not round-trip");
        target.to_string()
    }

    fn refusal(text: &str) -> String {
        text.parse::<Target>().unwrap_err().to_string()
    }

    #[test]
    fn each_form_reads_back_as_written() {
        for text in ["e7", "textbox", r#"text "a \"b\"\n\u2028""#, "css=a > b", r#"row "7" >> button "Edit" >> nth=2"#]
        {
            assert_eq!(read(text), text);
        }
    }

    #[test]
    fn any_quotes_will_do() {
        for text in ["Button 'Don't go'", "button “Don't go”", "button ‘Don't go’", r#"button"Don't go""#] {
            assert_eq!(read(text), r#"button "Don't go""#);
        }
        assert_eq!(read(r#""More""#), r#"text "More""#);
    }

    #[test]
    fn a_separator_inside_quotes_is_text() {
        assert_eq!(read(r#"link "Next >>">>nth=1"#), r#"link "Next >>" >> nth=1"#);
        assert_eq!("css=[title='a >> b'] >> link".parse::<Target>().unwrap().steps().len(), 2);
    }

    #[test]
    fn a_line_copied_from_a_snapshot_is_a_target() {
        assert_eq!(read(r#"  textbox "Name" e7 = "a >> b" required"#), "e7");
        assert_eq!(read(r#"button e9 marked "close""#), "e9");
        assert_eq!(read(r#"heading "Orders" h2"#), r#"heading "Orders""#);
    }

    #[test]
    fn another_tools_syntax_is_spelled_in_ours() {
        for (text, hint) in [
            ("#save", "css=#save"),
            ("button.primary", "css=button.primary"),
            ("[ref=e7]", "the ref alone: e7"),
            ("@e7", "the ref alone: e7"),
            ("text=Sign in", r#"text "Sign in""#),
            ("button Save", r#"button "Save""#),
            ("Sign in", r#"text "Sign in""#),
            ("//a", "XPath"),
        ] {
            assert!(refusal(text).contains(hint), "{text}: {}", refusal(text));
        }
    }

    #[test]
    fn a_malformed_target_names_its_fault() {
        for (text, fault) in [
            (r#"button "Save"#, "never closed"),
            (r#"input "Name""#, "not a role"),
            (r#"button "A" nth=2"#, "join steps with >>"),
            ("link >> nth=0", "counts from 1"),
            ("nth=1", "nothing to count"),
            ("link >>", "empty"),
            ("", "empty"),
            ("css=", "no selector"),
            (&"é".repeat(4001), "4000 characters"),
            (&format!("'{}'", "a".repeat(3998)), "4000 characters"),
            (&format!("'{}'", "\0".repeat(700)), "4000 characters"),
        ] {
            assert!(refusal(text).contains(fault), "{text}: {}", refusal(text));
        }
    }
}
