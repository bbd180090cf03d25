//! A script's brackets and statements, as far as they tell in what order its code runs.

use super::javascript::{self, Token};
use super::stretches::Span;

/// Each goes on with a statement, by another way than the part before it.
const CLAUSES: [&str; 3] = ["else", "catch", "finally"];

pub(super) struct Outline<'a> {
    /// The last stands for the script's end.
    tokens: Vec<Token<'a>>,
    /// For each token.
    offsets: Vec<u32>,
    homes: Vec<Home>,
}

/// What a token belongs to, by the indexes of their first tokens.
#[derive(Clone, Copy, Default)]
struct Home {
    bracket: Option<usize>,
    statement: usize,
    clause: usize,
}

impl<'a> Outline<'a> {
    pub fn of(script: &'a str, line_starts: &[u32]) -> Self {
        let mut tokens = javascript::tokens(script);
        tokens.extend(tokens.last().map(Token::end));
        let (mut homes, mut home) = (Vec::<Home>::new(), Home::default());
        for (at, token) in tokens.iter().enumerate() {
            if CLAUSES.contains(&token.text) {
                home.clause = at;
            } else if at > 0 && matches!(tokens[at - 1].text, ";" | "}") && token.text != ";" {
                (home.statement, home.clause) = (at, at);
            }
            homes.push(home);
            match token.step() {
                1 => home = Home { bracket: Some(at), statement: at + 1, clause: at + 1 },
                -1 => home = home.bracket.map_or(home, |bracket| homes[bracket]),
                _ => {}
            }
        }
        let offsets = tokens.iter().map(|token| line_starts[token.line as usize - 1] + token.column).collect();
        Self { tokens, offsets, homes }
    }

    /// The arguments of the call at this place, which have run by the time that V8 breaks there. It is `None` where the call
    /// may begin a statement, since V8 then breaks before them.
    pub fn arguments_of_call(&self, offset: u32) -> Option<Span> {
        let at = self.offsets.binary_search(&offset).ok().filter(|at| *at > 0)?;
        let callee = self.tokens[at..].iter().take_while(|token| token.is_code() || token.text == ".").count();
        let is_within_statement = match self.tokens[at - 1].text {
            ")" => callee == 0,
            before => matches!(before, "." | "await" | "throw" | "return"),
        };
        let open = at + callee;
        if !is_within_statement || self.tokens.get(open)?.text != "(" {
            return None;
        }
        Some((self.offsets[open], self.offsets[javascript::closing(&self.tokens, open)?]))
    }

    /// Where the statements begin that hold the two places, in the innermost block that holds both. It is `None` if they are
    /// in different clauses of one statement.
    pub fn statements_of(&self, places: [u32; 2]) -> Option<[u32; 2]> {
        let token_at = |offset: u32| self.offsets.partition_point(|start| *start <= offset).saturating_sub(1);
        let mut homes = [*self.homes.get(token_at(places[0]))?, *self.homes.get(token_at(places[1]))?];
        while homes[0].bracket != homes[1].bracket {
            let inner = usize::from(homes[1].bracket > homes[0].bracket);
            homes[inner] = self.homes[homes[inner].bracket?];
        }
        let are_alternatives = homes[0].statement == homes[1].statement && homes[0].clause != homes[1].clause;
        (!are_alternatives).then(|| homes.map(|home| self.offsets[home.statement]))
    }
}
