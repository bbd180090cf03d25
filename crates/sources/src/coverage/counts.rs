//! V8's counts for one script.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::stretches::{Span, Stretches};

/// As the DevTools protocol has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Function {
    pub function_name: String,
    /// The first is the function's own. One inside another overrides it.
    pub ranges: Vec<Range>,
    /// It is false for a function that did not run, and for one that was compiled before counting began.
    pub is_block_coverage: bool,
}

/// In UTF-16 units.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub start_offset: u32,
    pub end_offset: u32,
    pub count: u64,
}

/// The spans of a class's two kinds of field overlap each other and its methods.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FunctionKind {
    /// The code outside all functions. A function that is the whole script has the same span.
    Script,
    Plain,
    InstanceFields,
    StaticFields,
}

/// All the counts that were taken of a script, together.
pub(super) struct Counts {
    functions: BTreeMap<(FunctionKind, Span), FunctionCounts>,
    innermost: BTreeMap<FunctionKind, Stretches<Span>>,
}

#[derive(Default)]
pub(super) struct FunctionCounts {
    pub calls: u64,
    /// For each time that it had run when counts were taken.
    blocks: Vec<Stretches<u64>>,
    lacks_blocks: bool,
}

impl Counts {
    /// For a script of this length.
    pub fn of(taken: &[Vec<Function>], length: u32) -> Self {
        let mut functions = BTreeMap::<_, FunctionCounts>::new();
        for function in taken.iter().flatten() {
            let Some(span) = function.ranges.first().map(Range::span) else { continue };
            let kind = match function.function_name.as_str() {
                "" if span == (0, length) => FunctionKind::Script,
                "<instance_members_initializer>" => FunctionKind::InstanceFields,
                "<static_initializer>" => FunctionKind::StaticFields,
                _ => FunctionKind::Plain,
            };
            functions.entry((kind, span)).or_default().add(function);
        }
        let mut spans = BTreeMap::<_, Vec<_>>::new();
        for &(kind, span) in functions.keys() {
            spans.entry(kind).or_default().push((span, span));
        }
        let innermost = spans.into_iter().map(|(kind, spans)| (kind, Stretches::of(spans))).collect();
        Self { functions, innermost }
    }

    /// The function that holds the offset `inside`, and ends by `end`. V8 leaves out one that did not run if the one
    /// around it did not begin either.
    pub fn of_function(&self, kind: FunctionKind, inside: u32, end: u32) -> Option<&FunctionCounts> {
        let span = self.span_at(kind, inside).filter(|span| span.1 <= end)?;
        self.functions.get(&(kind, span))
    }

    pub fn of_script(&self) -> Option<&FunctionCounts> {
        self.of_function(FunctionKind::Script, 0, u32::MAX)
    }

    /// Whether a function here ran, other than the one that loads the file whose code is `extent`.
    pub fn was_called_at(&self, offset: u32, extent: Span) -> bool {
        let has_run = |kind| self.of_function(kind, offset, u32::MAX).is_some_and(FunctionCounts::has_run);
        has_run(FunctionKind::InstanceFields) || (has_run(FunctionKind::Plain) && !self.is_loading_at(offset, extent))
    }

    /// Whether the code here runs as the file loads whose code goes from `first` to `last`. A bundler wraps all of
    /// that in one function, whose name V8 may take from anything nearby.
    pub fn is_loading_at(&self, offset: u32, (first, last): Span) -> bool {
        self.span_at(FunctionKind::Plain, offset).is_none_or(|body| body.0 < first && last < body.1)
    }

    fn span_at(&self, kind: FunctionKind, offset: u32) -> Option<Span> {
        self.innermost.get(&kind)?.at(offset)
    }
}

impl FunctionCounts {
    fn add(&mut self, function: &Function) {
        if function.ranges.iter().any(|range| range.count > 0) {
            self.calls += function.ranges[0].count;
            self.blocks.push(Stretches::of(function.ranges.iter().map(|range| (range.span(), range.count)).collect()));
            self.lacks_blocks |= !function.is_block_coverage;
        }
    }

    /// It may only have been resumed.
    pub fn has_run(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn of_block(&self, offset: u32) -> Option<u64> {
        (!self.lacks_blocks).then(|| self.blocks.iter().filter_map(|blocks| blocks.at(offset)).sum())
    }
}

impl Range {
    fn span(&self) -> Span {
        (self.start_offset, self.end_offset)
    }
}
