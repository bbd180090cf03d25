//! The US keyboard layout, and key combinations as people write them.

use tapline_model::text::quote;
use tapline_model::{Error, Modifier, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    /// `KeyboardEvent.key`.
    pub name: String,
    /// `KeyboardEvent.code`; empty for a character that the layout lacks.
    pub code: String,
    /// `KeyboardEvent.keyCode`, which for punctuation is not the character's own number.
    pub number: u32,
    /// What it types.
    pub text: String,
    /// The layout reaches it with Shift.
    pub shifted: bool,
}

/// A key pressed while modifiers are held.
#[derive(Clone, Debug, PartialEq)]
pub struct Chord {
    pub modifiers: Vec<Modifier>,
    pub key: Key,
}

/// Plain, with Shift, code and number.
const SYMBOLS: [(char, char, &str, u32); 11] = [
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];
const SHIFTED_DIGITS: &str = ")!@#$%^&*(";

/// Name, number and another name.
const NAMED: [(&str, u32, &str); 20] = [
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "return"),
    ("Pause", 19, ""),
    ("CapsLock", 20, ""),
    ("Escape", 27, "esc"),
    ("PageUp", 33, "pgup"),
    ("PageDown", 34, "pgdn"),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, "left"),
    ("ArrowUp", 38, "up"),
    ("ArrowRight", 39, "right"),
    ("ArrowDown", 40, "down"),
    ("PrintScreen", 44, ""),
    ("Insert", 45, "ins"),
    ("Delete", 46, "del"),
    ("ContextMenu", 93, ""),
    ("NumLock", 144, ""),
    ("ScrollLock", 145, ""),
];

/// Plain, with Shift, code and number, for each key that types a character.
fn layout() -> impl Iterator<Item = (char, char, String, u32)> {
    let letters = ('A'..='Z').map(|c| (c.to_ascii_lowercase(), c, format!("Key{c}"), c as u32));
    let digits = ('0'..='9').zip(SHIFTED_DIGITS.chars()).map(|(c, upper)| (c, upper, format!("Digit{c}"), c as u32));
    let symbols = SYMBOLS.into_iter().map(|(plain, upper, code, number)| (plain, upper, code.to_owned(), number));
    letters.chain(digits).chain(symbols).chain([(' ', ' ', "Space".to_owned(), 32)])
}

impl Key {
    /// The key that types `c`.
    pub fn typing(c: char) -> Self {
        if c == '\n' {
            return Self::control("Enter", 13);
        }
        let key = Self { name: c.into(), text: c.into(), ..Self::default() };
        match layout().find(|&(plain, upper, ..)| c == plain || c == upper) {
            Some((plain, _, code, number)) => Self { code, number, shifted: c != plain, ..key },
            None => key,
        }
    }

    fn control(name: &str, number: u32) -> Self {
        let text = if name == "Enter" { "\r" } else { "" };
        Self { name: name.into(), code: name.into(), number, text: text.into(), shifted: false }
    }

    pub fn of(modifier: Modifier) -> Self {
        let (name, number) = match modifier {
            Modifier::Alt => ("Alt", 18),
            Modifier::Control => ("Control", 17),
            Modifier::Meta => ("Meta", 91),
            Modifier::Shift => ("Shift", 16),
        };
        Self { code: format!("{name}Left"), ..Self::control(name, number) }
    }

    fn named(word: &str) -> Option<Self> {
        let mut chars = word.chars();
        let first = chars.next()?;
        if chars.next().is_none() {
            return Some(Self::typing(first));
        }
        let is = |name: &str| name.eq_ignore_ascii_case(word);
        let function = (1..=24).find(|n| is(&format!("F{n}"))).map(|n| Self::control(&format!("F{n}"), 111 + n));
        (NAMED
            .iter()
            .find(|(name, _, other)| is(name) || is(other))
            .map(|&(name, number, _)| Self::control(name, number)))
        .or(function)
        .or_else(|| modifier(word).map(Self::of))
        .or_else(|| layout().find(|(_, _, code, _)| is(code)).map(|(plain, ..)| Self::typing(plain)))
        .or_else(|| is("plus").then(|| Self::typing('+')))
    }
}

fn modifier(word: &str) -> Option<Modifier> {
    Some(match word.to_ascii_lowercase().as_str() {
        "alt" | "option" => Modifier::Alt,
        "control" | "ctrl" => Modifier::Control,
        "meta" | "cmd" | "command" | "super" | "win" => Modifier::Meta,
        "shift" => Modifier::Shift,
        "controlormeta" | "mod" if cfg!(target_os = "macos") => Modifier::Meta,
        "controlormeta" | "mod" => Modifier::Control,
        _ => return None,
    })
}

/// The protocol's bit field.
pub fn mask(modifiers: &[Modifier]) -> u8 {
    modifiers.iter().fold(0, |mask, modifier| {
        mask | match modifier {
            Modifier::Alt => 1,
            Modifier::Control => 2,
            Modifier::Meta => 4,
            Modifier::Shift => 8,
        }
    })
}

/// A combination by the standard names of its keys: `ctrl+esc` is `Control+Escape`.
pub fn spell_chord(text: &str) -> Result<String> {
    let Chord { modifiers, key } = Chord::parse(text)?;
    let is_portable = text.to_lowercase().contains("controlormeta");
    let modifier = |modifier: &Modifier| match modifier {
        Modifier::Control | Modifier::Meta if is_portable => "ControlOrMeta".to_owned(),
        modifier => tapline_model::name_of(modifier),
    };
    Ok(modifiers.iter().map(modifier).chain([key.name]).collect::<Vec<_>>().join("+"))
}

impl Chord {
    pub fn parse(text: &str) -> Result<Self> {
        let unknown = |what: &str, word: &str| {
            Error::invalid(format!("{} is not a {what}", quote(word, 40)))
                .hint("press one key, such as Enter, Escape, ArrowDown, a or Control+Shift+k; to type text, use fill")
        };
        let mut rest = if text.trim().is_empty() { text } else { text.trim() };
        let mut modifiers = Vec::new();
        while let Some((word, after)) = rest.split_once('+').filter(|(word, _)| !word.is_empty()) {
            modifiers.push(modifier(word.trim()).ok_or_else(|| unknown("modifier", word))?);
            rest = after.trim();
        }
        let mut key = Key::named(rest).ok_or_else(|| unknown("key", rest))?;
        let commanding = modifiers.iter().any(|&modifier| modifier != Modifier::Shift);
        if let Some((plain, upper, ..)) = layout().find(|(_, _, code, _)| *code == key.code) {
            if modifiers.contains(&Modifier::Shift) {
                key = Key::typing(upper);
            } else if commanding && plain.is_ascii_alphabetic() {
                // People write Control+A and mean no Shift.
                key = Key::typing(plain);
            }
        }
        if commanding {
            key.text.clear();
        }
        Ok(Self { modifiers, key })
    }

    /// On macOS these shortcuts belong to the application's menu, which synthetic keys never reach.
    pub fn mac_command(&self) -> Option<&'static str> {
        const ALT: u8 = 1;
        const META: u8 = 4;
        const META_SHIFT: u8 = 12;
        Some(match (mask(&self.modifiers), self.key.code.as_str()) {
            (META, "KeyA") => "selectAll",
            (META, "KeyC") => "copy",
            (META, "KeyX") => "cut",
            (META, "KeyV") => "paste",
            (META, "KeyZ") => "undo",
            (META_SHIFT, "KeyZ") => "redo",
            (META, "ArrowLeft") => "moveToBeginningOfLine",
            (META, "ArrowRight") => "moveToEndOfLine",
            (META, "ArrowUp") => "moveToBeginningOfDocument",
            (META, "ArrowDown") => "moveToEndOfDocument",
            (META, "Backspace") => "deleteToBeginningOfLine",
            (META_SHIFT, "ArrowLeft") => "moveToBeginningOfLineAndModifySelection",
            (META_SHIFT, "ArrowRight") => "moveToEndOfLineAndModifySelection",
            (ALT, "ArrowLeft") => "moveWordLeft",
            (ALT, "ArrowRight") => "moveWordRight",
            (ALT, "Backspace") => "deleteWordBackward",
            _ => return None,
        })
    }
}

impl From<Key> for Chord {
    fn from(key: Key) -> Self {
        Self { modifiers: Vec::new(), key }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let Chord { modifiers, key } = Chord::parse(text).unwrap();
        format!("{} {} {} {} {:?}", mask(&modifiers), key.name, key.code, key.number, key.text)
    }

    #[test]
    fn every_printable_ascii_character_has_a_key_that_is_no_control_key() {
        for c in ' '..='~' {
            let key = Key::typing(c);
            assert!(!key.code.is_empty() && key.text == c.to_string(), "{c}");
            assert!(NAMED.iter().all(|&(_, number, _)| number != key.number), "{c}");
        }
        assert!(Key::typing('?').shifted && !Key::typing('/').shifted);
    }

    #[test]
    fn combinations_parse_as_people_write_them() {
        assert_eq!(read("enter"), r#"0 Enter Enter 13 "\r""#);
        assert_eq!(read("Ctrl+A"), r#"2 a KeyA 65 """#);
        assert_eq!(read("Shift+1"), r#"8 ! Digit1 49 "!""#);
        assert_eq!(read("Control++"), r#"2 + Equal 187 """#);
        assert_eq!(read("cmd + shift + Left"), r#"12 ArrowLeft ArrowLeft 37 """#);
        assert_eq!(read("Space"), read(" "));
        assert_eq!(read("F12"), r#"0 F12 F12 123 """#);
        assert_eq!(read("é"), r#"0 é  0 "é""#);
    }

    #[test]
    fn what_is_no_key_is_refused() {
        for text in ["", "hello", "Hyper+a", "Control+", "F25"] {
            assert!(Chord::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn menu_shortcuts_have_editing_commands() {
        assert_eq!(Chord::parse("Meta+a").unwrap().mac_command(), Some("selectAll"));
        assert_eq!(Chord::parse("Meta+Shift+z").unwrap().mac_command(), Some("redo"));
        assert_eq!(Chord::parse("Control+a").unwrap().mac_command(), None);
    }
}
