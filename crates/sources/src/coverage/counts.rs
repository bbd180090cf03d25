//! V8's counts for one script, looked up by offset.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::stretches::{Span, Stretches};

const STATIC_FIELDS: &str = "<static_initializer>";

/// As the DevTools protocol has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Function {
    pub function_name: String,
    /// The first is the function's own. One inside another overrides it.
    pub ranges: Vec<Range>,
}

/// In UTF-16 units.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub start_offset: u32,
    pub end_offset: u32,
    pub count: u64,
}

/// All the counts that were taken of a script, together.
pub(super) struct Counts {
    taken: Vec<Stretches<u64>>,
    functions: Stretches<Span>,
    called: BTreeSet<Span>,
    /// V8 makes a function of a class's static fields, though they run as a part of the code around the class.
    static_fields: BTreeSet<Span>,
    /// The functions, but for those.
    bodies: Stretches<Span>,
    possible_modules: BTreeSet<Span>,
}

impl Function {
    fn span(&self) -> Option<Span> {
        self.ranges.first().map(|range| (range.start_offset, range.end_offset))
    }

    /// A script's own code has no name, and a bundler names a module's function after its path.
    fn may_be_module(&self) -> bool {
        self.function_name.is_empty() || self.function_name.contains(['/', ' '])
    }
}

impl Counts {
    pub fn of(taken: &[Vec<Function>]) -> Self {
        let spans_of = |is_wanted: fn(&Function) -> bool| -> BTreeSet<Span> {
            taken.iter().flatten().filter(|function| is_wanted(function)).filter_map(Function::span).collect()
        };
        let (all, static_fields) = (spans_of(|_| true), spans_of(|function| function.function_name == STATIC_FIELDS));
        Self {
            taken: taken.iter().map(|functions| what_ran(functions, &all)).collect(),
            functions: Stretches::of(all.iter().map(|span| (*span, *span)).collect()),
            called: spans_of(|function| function.ranges.iter().any(|range| range.count > 0)),
            bodies: Stretches::of(all.difference(&static_fields).map(|span| (*span, *span)).collect()),
            static_fields,
            possible_modules: spans_of(Function::may_be_module),
        }
    }

    pub fn at(&self, offset: u32) -> u64 {
        self.taken.iter().filter_map(|ran| ran.at(offset)).sum()
    }

    /// The counts at these places, for each time that they were taken.
    pub fn each_at<const N: usize>(&self, offsets: [u32; N]) -> impl Iterator<Item = [u64; N]> {
        self.taken.iter().map(move |ran| offsets.map(|offset| ran.at(offset).unwrap_or_default()))
    }

    /// The innermost function, where static fields are of the one that holds their class.
    pub fn body_at(&self, offset: u32) -> Option<Span> {
        self.bodies.at(offset)
    }

    pub fn is_called_at(&self, offset: u32) -> bool {
        self.functions.at(offset).is_some_and(|span| self.called.contains(&span))
    }

    pub fn is_static_field_at(&self, offset: u32) -> bool {
        self.functions.at(offset).is_some_and(|span| self.static_fields.contains(&span))
    }

    /// Whether the code here runs as the file loads whose code goes from `first` to `last`.
    pub fn is_loading_at(&self, offset: u32, (first, last): Span) -> bool {
        self.body_at(offset)
            .is_some_and(|body| self.possible_modules.contains(&body) && body.0 <= first && last < body.1)
    }
}

/// V8 leaves out a function that did not run if the one around it was only resumed, so `known` has those of all counts.
fn what_ran(functions: &[Function], known: &BTreeSet<Span>) -> Stretches<u64> {
    let told = functions.iter().flat_map(|function| &function.ranges);
    let told = told.map(|range| ((range.start_offset, range.end_offset), range.count));
    Stretches::of(known.iter().map(|span| (*span, 0)).chain(told).collect())
}
