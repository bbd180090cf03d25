//! The statements of a JavaScript or TypeScript file that do something. A line that is in no script may have only types, but
//! one of these that is in none was dropped by a bundler, as the body of `if (import.meta.env.PROD)` is.

use std::ops::RangeInclusive;

use oxc_ast::ast::{Expression, Program, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, SourceType, Span};

use super::parse::{MAX_DEPTH, parse};

#[derive(Default)]
struct Finder {
    spans: Vec<Span>,
    depth: usize,
}

/// The lines of each. A component with markup around its script has none.
pub(super) fn lines_of_each(text: &str) -> Vec<RangeInclusive<u32>> {
    let find = |program: &Program| {
        let mut finder = Finder::default();
        finder.visit_program(program);
        finder.spans
    };
    // Only without JSX is `<T>value` a cast.
    let spans = [SourceType::tsx(), SourceType::ts()].into_iter().find_map(|dialect| parse(text, dialect, find));
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: u32| breaks.partition_point(|at| *at < offset as usize) as u32 + 1;
    spans.unwrap_or_default().iter().map(|span| line_at(span.start)..=line_at(span.end)).collect()
}

impl<'a> Visit<'a> for Finder {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        let does_something = match it {
            Statement::VariableDeclaration(all) => all.declarations.iter().any(|one| one.init.is_some()),
            other => !other.is_declaration() && !other.is_module_declaration(),
        };
        if does_something {
            self.spans.push(it.span());
        }
        walk::walk_statement(self, it);
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            walk::walk_expression(self, it);
            self.depth -= 1;
        }
    }
}
