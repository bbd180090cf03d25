//! The statements of a Python file.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::regex;

/// What runs no code of its own, once its strings are empty: a docstring, a bare clause, a declaration, an annotation.
static INERT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:(?:\s*\w{0,2}"")+|else\s*:|finally\s*:|\.\.\.|(?:global|nonlocal)\s.*|type\s+\w+.*=.*)$"#)
        .expect("a valid regex")
});
static ANNOTATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(\w+)\s*:[^=]+$").expect("a valid regex"));
/// A `def` whose body is `...` or `pass` has nothing to run.
static INLINE_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\blambda\b|^\s*(?:async\s+)?def\s.*\)\s*(?:->[^:]+)?:\s*(?:return|yield|raise|await|[\w.]+\s*[(=])")
});
/// A branch that begins within a line, or a condition after brackets that began on an earlier one.
static BRANCH: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\S\s+(?:or|and|else|if)\s|^\s*assert\b.*,|^\s*[\])}]+\s*for\b"));
const CLAUSES: [&str; 5] = ["else", "try", "finally", "except", "lambda"];

#[derive(Default)]
pub(super) struct Statement {
    indent: usize,
    /// Without comments, and with `""` for each string.
    pub code: String,
    /// Those that have more than brackets.
    pub lines: Vec<u32>,
    /// Each line with a branch, and whether it begins by closing a bracket.
    branches: Vec<(u32, bool)>,
}

impl Statement {
    pub fn extent(&self) -> (u32, u32) {
        (self.lines[0], self.lines[self.lines.len() - 1])
    }

    /// Whether a run can come to this line, and not to the constants that begin at its end.
    pub fn may_skip_end_of(&self, line: u32) -> bool {
        self.branches.iter().any(|&(number, closes)| number == line || (closes && number > line))
    }
}

/// Those that can run. A compound statement is its header.
pub(super) fn statements(text: &str) -> Vec<Statement> {
    let (mut found, mut only_for_types) = (Vec::new(), None);
    for statement in split(text) {
        let (indent, code) = (statement.indent, statement.code.trim());
        only_for_types = only_for_types.filter(|outer| indent > *outer);
        if only_for_types.is_none() && code.starts_with("if ") && code.ends_with("TYPE_CHECKING:") {
            only_for_types = Some(indent);
        }
        let is_annotation = ANNOTATION.captures(code).is_some_and(|parts| !CLAUSES.contains(&&parts[1]));
        if only_for_types.is_none() && !statement.lines.is_empty() && !INERT.is_match(code) && !is_annotation {
            found.push(statement);
        }
    }
    found
}

fn split(text: &str) -> Vec<Statement> {
    let mut statements: Vec<Statement> = Vec::new();
    let (mut depth, mut quote, mut goes_on) = (0_usize, None::<&str>, false);
    for (line, number) in text.lines().zip(1..) {
        if !goes_on {
            statements.push(Statement { indent: tapline_model::text::indent_of(line), ..Statement::default() });
        }
        let statement = statements.last_mut().expect("one has begun");
        let (mut rest, mut has_code, mut is_escaped) = (line, false, false);
        let earlier_code = statement.code.len();
        while let Some(character) = rest.chars().next() {
            let mut length = character.len_utf8();
            match (quote, character) {
                (_, '\\') => {
                    is_escaped = rest.len() == 1;
                    length += rest[1..].chars().next().map_or(0, char::len_utf8);
                }
                (Some(end), _) if rest.starts_with(end) => (quote, length) = (None, end.len()),
                (Some(_), _) => has_code |= !character.is_whitespace(),
                (None, '#') => break,
                (None, '"' | '\'') => {
                    quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|start| rest.starts_with(start));
                    (length, has_code) = (quote.map_or(1, str::len), true);
                    statement.code += "\"\"";
                }
                (None, _) => {
                    depth += usize::from("([{".contains(character));
                    depth = depth.saturating_sub(usize::from(")]}".contains(character)));
                    has_code |= character.is_alphanumeric() || character == '_';
                    statement.code.push(character);
                }
            }
            rest = &rest[length..];
        }
        statement.lines.extend(has_code.then_some(number));
        let code = &statement.code[earlier_code..];
        if BRANCH.is_match(code) {
            statement.branches.push((number, code.trim_start().starts_with([')', ']', '}'])));
        }
        quote = quote.filter(|quote| quote.len() == 3 || is_escaped);
        goes_on = depth > 0 || quote.is_some() || is_escaped;
    }
    statements
}

/// Whether it has a `lambda`, or is a `def` with its body on the same line.
pub(super) fn has_inline_function(code: &str) -> bool {
    INLINE_FUNCTION.is_match(code)
}
