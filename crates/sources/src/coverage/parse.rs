//! Parsing JavaScript and TypeScript.

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

/// A chain such as `a + b + …` nests without limit, so a walk of the tree goes no deeper than this into an expression.
pub(super) const MAX_DEPTH: usize = 5000;
/// The parser recurses too, but only over code that has been compiled and run. Only the part in use takes memory.
const STACK_BYTES: usize = 256 << 20;

/// What `read` makes of the text's tree, if it has one.
pub(super) fn parse<T: Send>(text: &str, dialect: SourceType, read: impl FnOnce(&Program) -> T + Send) -> Option<T> {
    let parse_and_read = || {
        let allocator = Allocator::default();
        let options =
            ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..ParseOptions::default() };
        let parsed = Parser::new(&allocator, text, dialect).with_options(options).parse();
        (!parsed.panicked).then(|| read(&parsed.program))
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, parse_and_read).ok()?.join().ok()?
    })
}
