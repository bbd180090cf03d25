//! The statements of a JavaScript or TypeScript file. A line that is in no script may have only types, or a bundler may have
//! dropped it, as it does the body of `if (import.meta.env.PROD)`.

use std::ops::RangeInclusive;

use oxc_ast::ast::{Expression, Function, Program, Statement, TSEnumDeclaration, VariableDeclaration};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, SourceType, Span};
use oxc_syntax::scope::ScopeFlags;

use super::parse::{MAX_DEPTH, parse};

/// By their lines.
#[derive(Default)]
pub(super) struct Statements {
    /// Those that do something where they stand.
    pub working: Vec<RangeInclusive<u32>>,
    /// Functions with no body, which are TypeScript's overloads.
    pub signatures: Vec<RangeInclusive<u32>>,
}

struct Finder {
    found: Statements,
    line_breaks: Vec<usize>,
    depth: usize,
}

impl Statements {
    /// A component with markup around its script has none.
    pub fn of(text: &str) -> Self {
        let find = |program: &Program| {
            let line_breaks = text.match_indices('\n').map(|(at, _)| at).collect();
            let mut finder = Finder { found: Self::default(), line_breaks, depth: 0 };
            finder.visit_program(program);
            finder.found
        };
        // Only without JSX is `<T>value` a cast.
        [SourceType::tsx(), SourceType::ts()]
            .into_iter()
            .find_map(|dialect| parse(text, dialect, find))
            .unwrap_or_default()
    }
}

impl Finder {
    fn lines_of(&self, span: Span) -> RangeInclusive<u32> {
        let line_at = |offset: u32| self.line_breaks.partition_point(|at| *at < offset as usize) as u32 + 1;
        line_at(span.start)..=line_at(span.end)
    }
}

impl<'a> Visit<'a> for Finder {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        if !it.is_declaration() && !it.is_module_declaration() {
            self.found.working.push(self.lines_of(it.span()));
        }
        walk::walk_statement(self, it);
    }

    fn visit_variable_declaration(&mut self, it: &VariableDeclaration<'a>) {
        if it.declarations.iter().any(|variable| variable.init.is_some()) {
            self.found.working.push(self.lines_of(it.span));
        }
        walk::walk_variable_declaration(self, it);
    }

    fn visit_ts_enum_declaration(&mut self, it: &TSEnumDeclaration<'a>) {
        self.found.working.push(self.lines_of(it.span));
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        if it.body.is_none() {
            self.found.signatures.push(self.lines_of(it.span));
        }
        walk::walk_function(self, it, flags);
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            walk::walk_expression(self, it);
            self.depth -= 1;
        }
    }
}
