//! Where a script runs in another order than that of its text.

use super::javascript::{self, Token};
use super::stretches::Span;

pub(super) struct Outline<'a> {
    tokens: Vec<Token<'a>>,
    line_starts: &'a [u32],
    /// Each `try` block that has no `catch`, with its `finally` block.
    cleanups: Vec<(Span, Span)>,
}

impl<'a> Outline<'a> {
    pub fn of(script: &'a str, line_starts: &'a [u32]) -> Self {
        let mut outline = Self { tokens: javascript::tokens(script), line_starts, cleanups: Vec::new() };
        let cleanup = |start: usize| {
            let end =
                javascript::closing(&outline.tokens, start + 1).filter(|end| outline.text(end + 1) == "finally")?;
            Some((outline.bracketed(start + 1)?, outline.bracketed(end + 2)?))
        };
        outline.cleanups =
            (0..outline.tokens.len()).filter(|at| outline.text(*at) == "try").filter_map(cleanup).collect();
        outline
    }

    /// The arguments of the call at this place, which have run by the time that V8 breaks there. It is `None` where the call
    /// may begin a statement, since V8 then breaks before them.
    pub fn arguments_of_call(&self, offset: u32) -> Option<Span> {
        let at = self.tokens.binary_search_by_key(&offset, |token| self.offset(token)).ok()?;
        let open = match [at.checked_sub(1)?, at, at + 1, at + 2].map(|at| self.text(at)) {
            [")", "(", ..] => at,
            ["." | "await" | "throw" | "return", _, "(", _] => at + 1,
            ["await" | "throw" | "return", "new", _, "("] => at + 2,
            _ => return None,
        };
        self.bracketed(open)
    }

    /// Whether the code at `later` runs even after an exception at `first` that nothing catches.
    pub fn cleans_up(&self, first: u32, later: u32) -> bool {
        let holds = |(start, end): Span, offset| (start..end).contains(&offset);
        self.cleanups.iter().any(|(body, cleanup)| holds(*body, first) && holds(*cleanup, later))
    }

    fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn offset(&self, token: &Token) -> u32 {
        self.line_starts[token.line as usize - 1] + token.column
    }

    fn bracketed(&self, open: usize) -> Option<Span> {
        let close = javascript::closing(&self.tokens, open)?;
        Some((self.offset(&self.tokens[open]), self.offset(&self.tokens[close])))
    }
}
