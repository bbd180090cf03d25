//! A command line's words, as a POSIX shell or Windows' `cmd` would pass them. Nothing is run.

use std::iter::Peekable;
use std::str::Bytes;

use tapline_model::{Error, Result};

use super::{Values, no_value};

pub(super) type Word = Vec<u8>;

/// The words of each command of a pipeline.
pub(super) fn pipeline(line: &str, values: &Values) -> Result<Vec<Vec<Word>>> {
    let line = line.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    let is_cmd = line.split_once('"').is_some_and(|(before, _)| before.ends_with(" ^")) || line.contains("\" ^\n");
    let line = if is_cmd { without_carets(&line) } else { line };
    let mut reader = Reader { rest: line.trim_start_matches("$ ").bytes().peekable(), values, is_cmd };
    let mut commands = vec![Vec::new()];
    while let Some(&next) = reader.rest.peek() {
        match next {
            b' ' | b'\t' | b'\n' => _ = reader.rest.next(),
            b'#' => _ = reader.rest.find(|byte| *byte == b'\n'),
            b'|' | b'>' => {
                reader.rest.next();
                commands.push(Vec::new());
            }
            b';' | b'&' | b'<' => {
                reader.rest.next();
                if reader.rest.clone().any(|byte| !byte.is_ascii_whitespace()) {
                    let error = Error::invalid(format!("it has a {} outside quotes", char::from(next)));
                    return Err(error.hint("give one command, with its URL in quotes"));
                }
            }
            _ => commands.last_mut().expect("there is always one").extend(reader.word()?),
        }
    }
    Ok(commands)
}

/// A caret keeps the next character as it is, and joins two lines.
fn without_carets(line: &str) -> String {
    let (mut plain, mut chars) = (String::new(), line.chars());
    while let Some(c) = chars.next() {
        plain.extend(if c == '^' { chars.next().filter(|next| *next != '\n') } else { Some(c) });
    }
    plain
}

struct Reader<'a> {
    rest: Peekable<Bytes<'a>>,
    values: &'a Values,
    is_cmd: bool,
}

fn unclosed() -> Error {
    Error::invalid("a quote in it is never closed")
}

impl Reader<'_> {
    /// `None` for a backslash that only joins two lines.
    fn word(&mut self) -> Result<Option<Word>> {
        let mut word = Word::new();
        let mut is_quoted = false;
        while let Some(byte) = self.rest.next_if(|byte| !b" \t\n|;&<>".contains(byte)) {
            is_quoted |= matches!(byte, b'\'' | b'"');
            match byte {
                b'\\' => {
                    // Copying often leaves spaces after the backslash that ends a line.
                    if self.rest.clone().find(|byte| !matches!(byte, b' ' | b'\t')) == Some(b'\n') {
                        self.rest.find(|byte| *byte == b'\n');
                    } else {
                        word.extend(self.rest.next());
                    }
                }
                b'\'' => word.extend(self.single_quoted(false)?),
                b'"' => self.double_quoted(&mut word)?,
                b'$' if self.rest.next_if_eq(&b'\'').is_some() => {
                    is_quoted = true;
                    word.extend(unescaped(&self.single_quoted(true)?));
                }
                b'$' | b'`' => self.expand(byte, &mut word)?,
                _ => word.push(byte),
            }
        }
        Ok((is_quoted || !word.is_empty()).then_some(word))
    }

    fn single_quoted(&mut self, has_escapes: bool) -> Result<Word> {
        let mut text = Word::new();
        loop {
            match self.rest.next().ok_or_else(unclosed)? {
                b'\'' => return Ok(text),
                b'\\' if has_escapes => text.extend([b'\\', self.rest.next().ok_or_else(unclosed)?]),
                byte => text.push(byte),
            }
        }
    }

    fn double_quoted(&mut self, word: &mut Word) -> Result<()> {
        loop {
            match self.rest.next().ok_or_else(unclosed)? {
                b'"' => return Ok(()),
                b'\\' if self.rest.next_if_eq(&b'\n').is_some() => {}
                b'\\' => word.push(self.rest.next_if(|byte| b"\"\\$`".contains(byte)).unwrap_or(b'\\')),
                byte @ (b'$' | b'`') if !self.is_cmd => self.expand(byte, word)?,
                byte => word.push(byte),
            }
        }
    }

    fn expand(&mut self, sign: u8, word: &mut Word) -> Result<()> {
        if sign == b'`' || self.rest.peek() == Some(&b'(') {
            return Err(Error::invalid("it runs another command").hint("put that one's output in its place"));
        }
        let is_braced = self.rest.next_if_eq(&b'{').is_some();
        let mut name = String::new();
        while let Some(byte) = self
            .rest
            .next_if(|byte| if is_braced { *byte != b'}' } else { byte.is_ascii_alphanumeric() || *byte == b'_' })
        {
            name.push(byte.into());
        }
        self.rest.next_if(|_| is_braced);
        if name.is_empty() {
            word.push(sign);
        } else {
            word.extend(self.values.get(&name).ok_or_else(|| no_value(&name))?.bytes());
        }
        Ok(())
    }
}

/// The escapes of `$'…'` and of `printf`.
pub(super) fn unescaped(text: &[u8]) -> Word {
    let (mut plain, mut rest) = (Word::new(), text);
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        let Some((&escape, after)) = rest.split_first().filter(|_| byte == b'\\') else {
            plain.push(byte);
            continue;
        };
        let (radix, most, digits) = match escape {
            b'0'..=b'7' => (8, 3, rest),
            b'x' => (16, 2, after),
            b'u' => (16, 4, after),
            b'U' => (16, 8, after),
            _ => (10, 0, after),
        };
        let values: Vec<u32> = digits.iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix)).collect();
        let code = values.iter().fold(0, |code, digit| code * radix + digit);
        rest = &digits[values.len()..];
        match escape {
            b'n' => plain.push(b'\n'),
            b'r' => plain.push(b'\r'),
            b't' => plain.push(b'\t'),
            b'\\' | b'\'' | b'"' => plain.push(escape),
            _ if values.is_empty() => plain.extend([b'\\', escape]),
            b'u' | b'U' => {
                plain.extend(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).to_string().bytes())
            }
            _ => plain.push(code as u8),
        }
    }
    plain
}
