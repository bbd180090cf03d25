//! One SQL statement that a backend ran: what it does, and how it reads.

#[cfg(test)]
mod tests;
pub(crate) mod tokens;
pub(crate) mod values;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::tokens::{Token, TokenKind, tokens};
use crate::text::{head, inline};
use crate::{Frame, ProcessName, StatementId, is_default};

/// In a brief statement, a list of selected columns that is longer than this is left out, and a text is cut.
const COLUMNS_CHARS: usize = 40;
const VALUE_CHARS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Statement {
    pub id: StatementId,
    pub process: ProcessName,
    /// Such as `sqlite`, `postgresql` or `mysql`.
    pub system: String,
    /// As the driver got it, with its placeholders.
    pub text: String,
    /// A list, or an object for named placeholders.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub values: Value,
    /// Those changed, or else those read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The first statement of the transaction that it ran in, or ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction: Option<StatementId>,
    /// That transaction was still open afterwards.
    #[serde(skip_serializing_if = "is_default")]
    pub open: bool,
    /// The app's line, or with none the innermost of its packages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
    /// Further statements of its request that were only counted.
    #[serde(skip_serializing_if = "is_default")]
    pub more: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatementKind {
    #[default]
    Read,
    Write,
    Begin,
    Commit,
    Rollback,
    /// A savepoint, a setting of the session, or the like.
    Other,
}

impl Statement {
    pub(crate) fn tokens(&self) -> Vec<Token<'_>> {
        tokens(&self.text, &self.system).collect()
    }

    fn words(&self) -> impl Iterator<Item = Token<'_>> {
        tokens(&self.text, &self.system).filter(|token| token.kind == TokenKind::Word)
    }

    pub fn kind(&self) -> StatementKind {
        let mut words = self.words();
        let first = words.next().map(|word| word.text.to_ascii_lowercase()).unwrap_or_default();
        match first.as_str() {
            "select" | "show" | "explain" | "describe" | "values" | "table" | "fetch" => StatementKind::Read,
            "with" => {
                // `FOR UPDATE` only locks.
                let mut body = words.take_while(|word| !word.is("for"));
                let writes = body.any(|word| word.is_any(&["insert", "update", "delete", "merge"]));
                if writes { StatementKind::Write } else { StatementKind::Read }
            }
            "insert" | "update" | "delete" | "replace" | "merge" | "upsert" | "create" | "alter" | "drop"
            | "truncate" | "copy" | "call" | "grant" | "revoke" => StatementKind::Write,
            "begin" | "start" => StatementKind::Begin,
            "commit" | "end" => StatementKind::Commit,
            "rollback" | "abort" if !words.any(|word| word.is("to")) => StatementKind::Rollback,
            _ => StatementKind::Other,
        }
    }

    /// How many reads and writes it stands for.
    pub fn count(&self) -> usize {
        let is_query = matches!(self.kind(), StatementKind::Read | StatementKind::Write);
        usize::from(is_query) + self.more as usize
    }

    /// All of it on one line, with its values in their places.
    pub fn filled(&self) -> String {
        let tokens = self.tokens();
        let parts = self.parts(&tokens, usize::MAX);
        joined(&tokens, parts.into_iter().map(Some).collect())
    }

    /// As a person would type it: `UPDATE ticket SET closed=true WHERE id=2`. One that failed keeps all its columns.
    pub fn brief(&self) -> String {
        let tokens = self.tokens();
        shortened(&tokens, self.parts(&tokens, VALUE_CHARS), self.error.is_some())
    }

    /// The same for any values: `SELECT … FROM customer WHERE id=?`.
    pub fn shape(&self) -> String {
        let tokens = self.tokens();
        let parts = tokens.iter().map(|token| if token.is_value() { "?" } else { token.text }.to_owned());
        let mut shape = shortened(&tokens, parts.collect(), false);
        for (list, one) in [("?, ?", "?"), ("?,?", "?"), ("(?), (?)", "(?)"), ("(?),(?)", "(?)")] {
            while shape.contains(list) {
                shape = shape.replace(list, one);
            }
        }
        shape
    }

    fn parts(&self, tokens: &[Token], value_chars: usize) -> Vec<String> {
        let pointers = values::pointers(tokens, &self.values);
        let part = |(token, pointer): (&Token, Option<String>)| match pointer
            .and_then(|pointer| self.values.pointer(&pointer))
        {
            Some(value) => literal(value, value_chars),
            None if head(token.text, value_chars).len() < token.text.len() && token.kind == TokenKind::Text => {
                format!("{}…'", head(token.text, value_chars))
            }
            None => token.text.to_owned(),
        };
        tokens.iter().zip(pointers).map(part).collect()
    }
}

fn literal(value: &Value, most: usize) -> String {
    match (value, value.get("$").and_then(Value::as_str)) {
        (_, Some(special)) => inline(special, most),
        (Value::Null, _) => "NULL".into(),
        (Value::String(text), _) => format!("'{}'", inline(&text.replace('\'', "''"), most)),
        (other, _) => inline(&other.to_string(), most),
    }
}

/// Leaves out comments, needless quotes, a placeholder's cast, a lone table's name before its columns, and a long list of selected columns.
fn shortened(tokens: &[Token], parts: Vec<String>, keeps_columns: bool) -> String {
    let mut parts: Vec<_> = parts.into_iter().map(Some).collect();
    let has_one_table = !tokens.iter().any(|token| token.is("join"))
        && tokens.iter().filter(|token| token.is_any(&["from", "update", "into"])).count() == 1;
    for (index, token) in tokens.iter().enumerate() {
        let is_qualifier = token.name().is_some() && tokens.get(index + 1).is_some_and(|next| next.is("."));
        let is_plain = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if token.kind == TokenKind::Comment {
            parts[index] = None;
        } else if token.is("::") && index > 0 && tokens[index - 1].kind == TokenKind::Placeholder {
            let is_of_type = |(nth, token): &(usize, &Token)| {
                *nth < 2 || token.is_any(&["with", "without", "time", "zone", "precision"])
            };
            let length = tokens[index..].iter().enumerate().take_while(is_of_type).count();
            // One with a size or for an array stays whole.
            if !tokens.get(index + length).is_some_and(|next| next.is_any(&["(", "[", "."])) {
                parts[index..index + length].fill(Some(String::new()));
            }
        } else if parts[index].as_ref().is_some_and(String::is_empty) {
            continue;
        } else if has_one_table && is_qualifier && !token.is("excluded") {
            parts[index] = Some(String::new());
            parts[index + 1] = Some(String::new());
        } else if let Some(name) = token.name().filter(is_plain) {
            parts[index] = Some(name.to_owned());
        }
    }
    if let Some(columns) = selected(tokens).filter(|_| !keeps_columns) {
        let length: usize = parts[columns.clone()].iter().flatten().map(String::len).sum();
        if length > COLUMNS_CHARS {
            parts[columns.clone()].fill(None);
            parts[columns.start] = Some("…".into());
        }
    }
    joined(tokens, parts)
        .replace(" = ", "=")
        .replace(" ,", ",")
        .replace(" )", ")")
        .trim_end()
        .trim_end_matches(';')
        .to_owned()
}

/// The tokens between the outermost `SELECT` and its `FROM`.
fn selected(tokens: &[Token]) -> Option<std::ops::Range<usize>> {
    let first =
        tokens.iter().position(|token| token.kind != TokenKind::Comment).filter(|at| tokens[*at].is("select"))?;
    let mut depth = 0;
    let is_end = |token: &Token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is("from")
    };
    Some(first + 1..tokens.iter().position(is_end)?)
}

/// One space stands for any white space.
fn joined(tokens: &[Token], parts: Vec<Option<String>>) -> String {
    let (mut text, mut end) = (String::new(), 0);
    for (token, part) in tokens.iter().zip(parts) {
        let Some(part) = part else { continue };
        if token.start > end && !text.is_empty() && !text.ends_with(' ') {
            text.push(' ');
        }
        text += &part;
        end = token.end();
    }
    text
}
