//! Masking what comes from inside a program: variables by their names, and a statement's values by their columns.

use serde_json::Value;

use super::names::classify;
use super::{Redactor, secrets_in};
use crate::sql::tokens::TokenKind;
use crate::sql::values::{columns, pointers};
use crate::{Frame, Statement, Variable};

impl Redactor {
    pub fn variable(&self, Variable { name, value }: &mut Variable) {
        // A probe names its value by a path, of which the last part says what it is.
        let name = name.trim_end_matches([']', '"', '\'']).rsplit(['.', '[', '"', '\'']).next().unwrap_or_default();
        self.named_json(name, value);
    }

    pub(super) fn statement(&self, statement: &mut Statement) {
        let mut values = std::mem::take(&mut statement.values);
        let tokens = statement.tokens();
        let columns = columns(&tokens);
        // `executemany` gives a list of rows.
        let is_rows = values.as_array().is_some_and(|rows| rows.iter().all(|row| row.is_array() || row.is_object()));
        let mask_by_column = |row: &mut Value| {
            for (pointer, column) in pointers(&tokens, row).into_iter().zip(&columns) {
                if let Some((value, column)) = pointer.and_then(|pointer| row.pointer_mut(&pointer)).zip(*column) {
                    self.named_json(column, value);
                }
            }
        };
        for row in values.as_array_mut().into_iter().flatten().filter(|_| is_rows) {
            mask_by_column(row);
        }
        mask_by_column(&mut values);
        self.app_json(&mut values);

        let (mut text, mut end) = (String::new(), 0);
        for (token, column) in tokens.iter().zip(&columns) {
            let inner = match token.kind {
                TokenKind::Text => token.text.trim_start_matches(['e', 'E']).trim_matches(['\'', '"', '$']),
                TokenKind::Comment | TokenKind::Quoted => token.text,
                _ => continue,
            };
            let mut masked = inner.to_owned();
            self.named_value(column.unwrap_or_default(), &mut masked);
            if masked != inner {
                text += &statement.text[end..token.start];
                text += &token.text.replacen(inner, &masked, 1);
                end = token.end();
            }
        }
        statement.text = text + &statement.text[end..];
        statement.values = values;
        if let Some(error) = &mut statement.error {
            self.in_place(None, error);
        }
        self.stack(&mut statement.stack);
    }
}

/// What is masked under its own name may show again under another, as `args` or in a message.
pub(super) fn secrets_of_frames(stack: &[Frame]) -> Vec<String> {
    let variables = stack.iter().flat_map(|frame| &frame.variables);
    secrets_in(|pass| {
        for Variable { name, value } in variables {
            match value {
                Value::String(text) => drop(pass.value(classify(name), text)),
                Value::Object(_) | Value::Array(_) => drop(pass.text(&value.to_string())),
                _ => {}
            }
        }
    })
}

/// A driver's error often quotes the values of its statement, with no names.
pub(super) fn secrets_of_statement(statement: &Statement) -> Vec<String> {
    let values = statement.values.as_array().into_iter().flatten();
    let may_have =
        statement.values.is_object() || statement.text.contains(['\'', '"']) || values.clone().any(Value::is_string);
    if !may_have {
        return Vec::new();
    }
    let tokens = statement.tokens();
    let placed = tokens.iter().zip(pointers(&tokens, &statement.values)).zip(columns(&tokens));
    secrets_in(|pass| {
        for ((token, pointer), column) in placed {
            let given = pointer.and_then(|pointer| statement.values.pointer(&pointer)?.as_str());
            let written = (token.kind == TokenKind::Text).then(|| token.text.trim_matches(['\'', '"']));
            let name = column.or(given.map(|_| token.text));
            if let Some((text, class)) = given.or(written).zip(name.and_then(classify)) {
                pass.value(Some(class), text);
            }
        }
    })
}
