//! Where a JavaScript or TypeScript file has code. It is only cut into tokens, since it may be in any dialect, or a
//! component with markup around it.

use std::collections::BTreeSet;

/// After these a `/` begins a regular expression.
const BEFORE_REGEX: &str = "( , = : [ ! & | ? { ; > return";
const DECLARES: [&str; 7] = ["function", "async", "class", "const", "let", "var", "enum"];

/// A word, a literal's start or a mark.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// From 1.
    pub line: u32,
    /// From 0, in UTF-16 units.
    pub column: u32,
    /// It stands for a line of a template that began on an earlier one.
    pub is_in_template: bool,
}

pub(super) struct CodeLine {
    pub number: u32,
    /// It is not indented.
    pub is_outermost: bool,
    pub is_declaration: bool,
    pub is_in_template: bool,
}

pub(super) fn starts_code(character: char) -> bool {
    character.is_alphanumeric() || "_$\"'`".contains(character)
}

impl Token<'_> {
    pub(super) fn is_code(&self) -> bool {
        self.is_in_template || self.text.starts_with(starts_code)
    }

    /// By how much it changes the depth of brackets.
    fn step(&self) -> i32 {
        i32::from(matches!(self.text, "{" | "(" | "[")) - i32::from(matches!(self.text, "}" | ")" | "]"))
    }
}

/// What a line can end inside.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Code,
    /// With what ends it.
    Comment(&'static str),
    Template,
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut inside) = (Vec::<Token>::new(), Inside::Code);
    // For each open brace, whether it is a template's `${`.
    let mut braces: Vec<bool> = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let (mut rest, mut column) = (line, 0);
        if inside == Inside::Template && !line.trim().trim_start_matches(['`', ')', ';', ',']).is_empty() {
            tokens.push(Token { text: "", line: number, column, is_in_template: true });
        }
        while let Some(character) = rest.chars().next() {
            let (length, is_token) = match inside {
                Inside::Comment(end) => {
                    let found = rest.find(end).inspect(|_| inside = Inside::Code);
                    (found.map_or(rest.len(), |at| at + end.len()), false)
                }
                Inside::Template if rest.starts_with("${") => {
                    braces.push(true);
                    inside = Inside::Code;
                    (2, false)
                }
                Inside::Template => {
                    inside = if character == '`' { Inside::Code } else { inside };
                    (escaped_length(rest), false)
                }
                Inside::Code if rest.starts_with("//") || (number == 1 && rest.starts_with("#!")) => {
                    (rest.len(), false)
                }
                // In markup, `/api/*` is text.
                Inside::Code if comment_at(rest, column).is_some() && !follows_word(line, rest) => {
                    let (start, end) = comment_at(rest, column).unwrap_or_default();
                    inside = Inside::Comment(end);
                    (start.len(), false)
                }
                Inside::Code => {
                    let ends_placeholder = character == '}' && braces.pop() == Some(true);
                    braces.extend((character == '{').then_some(false));
                    if character == '`' || ends_placeholder {
                        inside = Inside::Template;
                    }
                    (token_length(rest, tokens.last()), !character.is_whitespace() && !ends_placeholder)
                }
            };
            if is_token {
                tokens.push(Token { text: &rest[..length], line: number, column, is_in_template: false });
            }
            column += rest[..length].encode_utf16().count() as u32;
            rest = &rest[length..];
        }
    }
    tokens
}

/// Its start and its end. A component's styles are no more code than a comment is.
fn comment_at(rest: &str, column: u32) -> Option<(&'static str, &'static str)> {
    let kinds = [("/*", "*/"), ("<!--", "-->"), ("<style", "</style>")];
    kinds.into_iter().find(|(start, _)| rest.starts_with(start) && (column == 0 || *start != "<style"))
}

fn follows_word(line: &str, rest: &str) -> bool {
    rest.starts_with('/')
        && line[..line.len() - rest.len()].ends_with(|last: char| last.is_alphanumeric() || "*.>".contains(last))
}

/// Of a character, with the next if it is a backslash.
fn escaped_length(rest: &str) -> usize {
    rest.chars().take(if rest.starts_with('\\') { 2 } else { 1 }).map(char::len_utf8).sum()
}

fn token_length(rest: &str, before: Option<&Token>) -> usize {
    let is_word = |character: char| character.is_alphanumeric() || "_$".contains(character);
    let first = rest.chars().next().unwrap_or_default();
    if is_word(first) {
        return rest.find(|character| !is_word(character)).unwrap_or(rest.len());
    }
    let is_regex = first == '/' && before.is_none_or(|token| BEFORE_REGEX.split(' ').any(|text| text == token.text));
    if first != '"' && first != '\'' && !is_regex {
        return first.len_utf8();
    }
    let mut at = 1;
    while at < rest.len() {
        if rest[at..].starts_with(first) {
            return at + 1;
        }
        at += escaped_length(&rest[at..]);
    }
    // An apostrophe in markup.
    1
}

pub(super) fn code_lines(text: &str) -> Vec<CodeLine> {
    let tokens = tokens(text);
    let lines: Vec<&[Token]> = tokens.chunk_by(|a, b| a.line == b.line).collect();
    let types = type_lines(&lines);
    let is_code = |line: &&&[Token]| line.iter().any(Token::is_code) && !types.contains(&line[0].line);
    let describe = |line: &&[Token]| CodeLine {
        number: line[0].line,
        is_outermost: line[0].column == 0 && !line[0].is_in_template,
        is_declaration: bare(line).first().is_some_and(|token| DECLARES.contains(&token.text)),
        is_in_template: line[0].is_in_template,
    };
    lines.iter().filter(is_code).map(describe).collect()
}

fn bare<'a, 'b>(line: &'a [Token<'b>]) -> &'a [Token<'b>] {
    &line[line.iter().take_while(|token| matches!(token.text, "export" | "default")).count()..]
}

fn type_lines(lines: &[&[Token]]) -> BTreeSet<u32> {
    let (mut types, mut depth, mut is_inside) = (BTreeSet::new(), 0, false);
    for (at, line) in lines.iter().enumerate() {
        let words: Vec<_> = bare(line).iter().take(3).map(|token| token.text).collect();
        let is_name = |word: &str| word.starts_with(|first: char| first.is_alphabetic() || first == '_');
        is_inside |= match words[..] {
            ["type", name, "=" | "<"] | ["interface", name, ..] | ["declare", name, ..] => is_name(name),
            ["import", "type", next] => next != "from" && next != ",",
            ["type", "{" | "*", ..] => line[0].text == "export",
            _ => false,
        };
        if !is_inside {
            continue;
        }
        types.insert(line[0].line);
        depth += line.iter().map(Token::step).sum::<i32>();
        let next = lines.get(at + 1).map_or("", |next| next[0].text);
        let goes_on = matches!(line[line.len() - 1].text, "=" | "|" | "&" | "," | "<")
            || matches!(next, "|" | "&" | "?" | ":" | "{" | ">" | "extends");
        is_inside = depth > 0 || goes_on;
    }
    types
}
