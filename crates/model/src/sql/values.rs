//! Which value goes in each placeholder, and which column each value is for.

use serde_json::Value;

use super::tokens::{Token, TokenKind};

/// A JSON pointer into the statement's values for each token that is a placeholder and has one.
pub(crate) fn pointers(tokens: &[Token], values: &Value) -> Vec<Option<String>> {
    // With `$1` in a statement, `?` is one of PostgreSQL's operators.
    let is_numbered = |token: &Token| token.kind == TokenKind::Placeholder && token.text.starts_with('$');
    let has_numbered = tokens.iter().any(is_numbered);
    let mut next = 0;
    let mut pointer = |token: &Token| {
        let name = token.text.trim_start_matches(['?', '$', ':', '@', '%', '(']).trim_end_matches(")s");
        let keys = match (token.text, name.parse::<usize>(), values) {
            ("?", ..) if has_numbered => return None,
            ("?" | "%s", ..) => {
                next += 1;
                vec![(next - 1).to_string()]
            }
            (_, Ok(number), Value::Array(_)) => vec![number.checked_sub(1)?.to_string()],
            _ => vec![name.to_owned(), token.text.to_owned()],
        };
        keys.into_iter().map(|key| format!("/{key}")).find(|pointer| values.pointer(pointer).is_some())
    };
    tokens.iter().map(|token| if token.kind == TokenKind::Placeholder { pointer(token) } else { None }).collect()
}

/// The column that each token is compared with, assigned to or inserted in, if it is a value and that shows.
pub(crate) fn columns<'a>(tokens: &[Token<'a>]) -> Vec<Option<&'a str>> {
    let inserted = inserted_columns(tokens);
    let mut found = vec![None; tokens.len()];
    // The column of the comparison that is being read, and how deep in parentheses that began.
    let mut compared: Option<(&str, usize)> = None;
    let (mut depth, mut position, mut is_in_rows) = (0_usize, 0, false);
    for (index, token) in tokens.iter().enumerate() {
        let name_before = || tokens[..index].iter().rev().filter(|it| !it.is("not")).take(3).find_map(Token::name);
        if token.is_value() {
            let by_position = inserted.get(position).copied().filter(|_| is_in_rows);
            let by_word = name_before().filter(|word| word.eq_ignore_ascii_case("password"));
            found[index] = by_position.or(compared.map(|(column, _)| column)).or(by_word);
        } else if token.is_any(&["=", "!=", "<>", "like", "ilike", "in"]) {
            compared = name_before().map(|column| (column, depth));
        } else if token.is("(") {
            depth += 1;
            position = if depth == 1 { 0 } else { position };
        } else if token.is(")") {
            depth = depth.saturating_sub(1);
            compared = compared.filter(|(_, began)| *began <= depth);
        } else if token.is(",") {
            position += usize::from(depth == 1);
            compared = compared.filter(|(_, began)| *began < depth);
        } else if token.is("values") {
            is_in_rows = depth == 0;
        } else if token.is_any(&["and", "or", "where", "limit", "offset", "order", "returning", "on", ";"]) {
            compared = None;
            is_in_rows &= depth > 0;
        }
    }
    found
}

fn inserted_columns<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let after_into = tokens.iter().skip_while(|token| !token.is("into"));
    let list = after_into.take_while(|token| !token.is("values")).skip_while(|token| !token.is("("));
    list.take_while(|token| !token.is(")")).filter_map(Token::name).collect()
}
