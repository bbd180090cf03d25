//! V8's counts for one script, looked up by offset.

use std::collections::{BTreeMap, BTreeSet};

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
pub(super) struct Counts<'a> {
    taken: Vec<Stretches<u64>>,
    /// By function, its ranges in each count that has it.
    ranges: BTreeMap<Span, Vec<&'a [Range]>>,
    functions: Stretches<Span>,
    called: BTreeSet<Span>,
    /// V8 makes a function of a class's static fields, though they run as a part of the code around the class.
    static_fields: BTreeSet<Span>,
    /// The functions, but for those.
    bodies: Stretches<Span>,
    possible_modules: BTreeSet<Span>,
}

impl Range {
    fn holds(&self, offset: u32) -> bool {
        (self.start_offset..self.end_offset).contains(&offset)
    }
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

impl<'a> Counts<'a> {
    pub fn of(taken: &'a [Vec<Function>]) -> Self {
        let mut ranges = BTreeMap::<_, Vec<_>>::new();
        for (span, function) in taken.iter().flatten().filter_map(|function| Some((function.span()?, function))) {
            ranges.entry(span).or_default().push(&function.ranges[..]);
        }
        let spans_of = |is_wanted: fn(&Function) -> bool| -> BTreeSet<Span> {
            taken.iter().flatten().filter(|function| is_wanted(function)).filter_map(Function::span).collect()
        };
        let (all, static_fields) = (spans_of(|_| true), spans_of(|function| function.function_name == STATIC_FIELDS));
        Self {
            taken: taken.iter().map(|functions| what_ran(functions, &all)).collect(),
            ranges,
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

    /// Whether some run of a function must have entered both the block at `first` and the one at `later`. That is so if
    /// their counts add up to more than that of the block around the two.
    pub fn has_run_through_both(&self, first: u32, later: u32) -> bool {
        let in_each_count = self.body_at(first).and_then(|body| self.ranges.get(&body));
        in_each_count.into_iter().flatten().any(|ranges| {
            let counts = |holding: [bool; 2]| {
                let wanted = ranges.iter().filter(move |range| [range.holds(first), range.holds(later)] == holding);
                wanted.map(|range| range.count)
            };
            let around = counts([true, true]).next_back().unwrap_or_default();
            let at_first = counts([true, false]).next_back().unwrap_or(around);
            // A loop on the way to `later` would count one run many times.
            let at_later = counts([false, true]).min().unwrap_or(around);
            at_first > 0 && at_later > 0 && at_first + at_later > around
        })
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
