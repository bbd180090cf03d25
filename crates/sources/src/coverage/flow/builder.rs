//! Follows a script in the order in which it runs, and makes its points.

use std::collections::{HashMap, HashSet};

use oxc_ast::ast::Program;
use oxc_ast_visit::Visit;

use super::Graph;
use super::bounds::{Bounds, FunctionId, Point};
use super::statements::Target;
use crate::coverage::counts::{Counts, FunctionCounts};
use crate::coverage::stretches::{Span, Stretches};

pub(super) struct Builder<'a> {
    pub text: &'a str,
    pub wanted: Span,
    pub counts: &'a Counts,
    pub bounds: Bounds,
    pub frame: Frame<'a>,
    /// Of the expression that is being followed.
    pub depth: usize,
    /// Where code begins, and where the code after an expression does. The first holds where both have an offset.
    starts: Vec<(u32, Point)>,
    ends: Vec<(u32, Point)>,
    places: HashMap<u32, Point>,
    unsure: Vec<(Span, ())>,
    /// Those of `places` that are just past a `return` statement.
    returns: HashSet<u32>,
    units: Vec<(Span, Point)>,
}

/// The function that is being followed.
pub(super) struct Frame<'a> {
    pub id: FunctionId,
    /// V8 leaves out some functions that did not run.
    pub counts: Option<&'a FunctionCounts>,
    pub entry: Point,
    /// How far it has been followed.
    pub at: Point,
    /// What a `break` or a `continue` can name, outermost first.
    pub targets: Vec<Target>,
    /// The ways past the rest of the current optional chain.
    pub short_circuits: Vec<Point>,
}

impl<'a> Frame<'a> {
    /// `made_at` is where the function is made, unless it is hoisted.
    pub fn new(bounds: &mut Bounds, counts: Option<&'a FunctionCounts>, made_at: Option<Point>) -> Self {
        let id = bounds.add_function(counts.is_some_and(FunctionCounts::has_run));
        let entry = bounds.add_point(id, made_at);
        bounds.exactly(entry, counts.map_or(0, |counts| counts.calls));
        Self { id, counts, entry, at: entry, targets: Vec::new(), short_circuits: Vec::new() }
    }
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, wanted: Span, counts: &'a Counts) -> Self {
        let mut bounds = Bounds::default();
        Self {
            text,
            wanted,
            counts,
            frame: Frame::new(&mut bounds, counts.of_script(), None),
            bounds,
            depth: 0,
            starts: Vec::new(),
            ends: Vec::new(),
            places: HashMap::new(),
            unsure: Vec::new(),
            returns: HashSet::new(),
            units: Vec::new(),
        }
    }

    pub fn script(mut self, program: &Program) -> Graph {
        self.code_starts(0);
        self.visit_statements(&program.body);
        // A module returns just past its end, and a CommonJS module at its last character.
        let length = self.text.len() as u32;
        self.place(length);
        self.place(length.saturating_sub(1));

        let mut code = self.ends;
        code.append(&mut self.starts);
        code.sort_by_key(|(offset, _)| *offset);
        Graph {
            bounds: self.bounds,
            code,
            places: self.places,
            unsure: Stretches::of(self.unsure),
            units: Stretches::of(self.units),
            end: self.frame.at,
        }
    }

    /// One that no run reaches without passing `dominator`.
    pub fn point_after(&mut self, dominator: Point) -> Point {
        self.bounds.add_point(self.frame.id, Some(dominator))
    }

    /// What has just been followed can throw, or can wait and never be resumed.
    pub fn may_stop(&mut self) {
        let before = self.frame.at;
        self.frame.at = self.point_after(before);
        self.bounds.at_most(self.frame.at, before);
    }

    /// The function has an `await` or a `yield`.
    pub fn can_wait(&mut self) {
        self.bounds.functions[self.frame.id].can_wait = true;
    }

    /// No run goes on from here to the code that follows.
    pub fn stop(&mut self) {
        self.frame.at = self.point_after(self.frame.at);
        self.bounds.exactly(self.frame.at, 0);
    }

    /// Goes on along one of two ways, and returns the other.
    pub fn fork(&mut self) -> Point {
        let fork = self.frame.at;
        let (taken, other) = (self.point_after(fork), self.point_after(fork));
        self.bounds.sum(fork, vec![taken, other]);
        self.frame.at = taken;
        other
    }

    /// Goes on from where the current way meets `others`. All of them began at `start`.
    pub fn join(&mut self, start: Point, mut others: Vec<Point>) {
        if others.is_empty() {
            return;
        }
        others.push(self.frame.at);
        self.frame.at = self.point_after(start);
        self.bounds.sum(self.frame.at, others);
        self.bounds.at_most(self.frame.at, start);
    }

    /// V8 counts the runs that reach the current point, in the range that holds this offset. Only such a range can be
    /// trusted: elsewhere V8 repeats the count of the code around, whatever has left it since.
    pub fn is_counted_at(&mut self, offset: u32) {
        if let Some(count) = self.frame.counts.and_then(|counts| counts.of_block(offset)) {
            self.bounds.exactly(self.frame.at, count);
        }
    }

    pub fn code_starts(&mut self, offset: u32) {
        self.starts.push((offset, self.frame.at));
    }

    pub fn code_ends(&mut self, offset: u32) {
        self.ends.push((offset, self.frame.at));
    }

    /// A statement or the like begins. V8 breaks at its start, but gives the place as somewhere inside it.
    pub fn unit(&mut self, span: oxc_span::Span) {
        self.code_starts(span.start);
        self.units.push(((span.start, span.end), self.frame.at));
    }

    /// V8 can break here at the current point. Of several breaks at one offset it takes the first.
    pub fn place(&mut self, offset: u32) {
        let at = self.frame.at;
        let first = *self.places.entry(offset).or_insert(at);
        // In minified code the end of a `return` is also the start of what follows, and the break is either's.
        if self.returns.remove(&offset) {
            let either = self.point_after(self.frame.entry);
            self.bounds.sum(either, vec![first, at]);
            self.places.insert(offset, either);
        }
    }

    pub fn has_place(&self, offset: u32) -> bool {
        self.places.contains_key(&offset)
    }

    /// V8 breaks just past a `return` once it has the value, but not in a `for … of` or before a `finally`.
    pub fn return_place(&mut self, offset: u32) {
        if !self.has_place(offset) {
            self.place(offset);
            self.returns.insert(offset);
        }
    }

    /// A checkpoint in this span that was not reached shows nothing.
    pub fn ignore_misses_in(&mut self, span: Span) {
        self.unsure.push((span, ()));
    }

    /// A break at this offset shows nothing.
    pub fn ignore_place(&mut self, offset: u32) {
        let nowhere = self.bounds.add_point(self.frame.id, None);
        self.places.insert(offset, nowhere);
    }

    /// Code that only has constants may compile to nothing. V8 then gives its place to whatever comes next, even past the end
    /// of its branch.
    pub fn ignore_breaks_in(&mut self, span: oxc_span::Span) {
        self.ignore_place(span.start);
        self.units.push(((span.start, span.end), self.places[&span.start]));
    }
}
