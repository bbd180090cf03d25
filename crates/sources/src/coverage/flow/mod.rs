//! How far the runs of a script's functions got.
//!
//! V8 counts how often each function and each branch began, but not whether an exception ended it halfway. Checkpoints add
//! how often some statements and calls were reached. Neither tells of a line such as `size: 2,`, so the rest is inferred.
//!
//! The script is parsed and cut into points, with a new one after each operation that can throw, and at each fork and join.
//! The runs that reach a fork are those of its branches together, and likewise at a join, which bounds the count of each
//! point. Code ran only if its lower bound says so, or if code ran that nothing reaches without passing it.

mod bounds;
mod builder;
mod expressions;
mod functions;
mod statements;
#[cfg(test)]
mod tests;
mod visit;

use std::collections::HashMap;

use oxc_span::SourceType;

use self::bounds::{Bounds, Point};
use self::builder::Builder;
use super::counts::Counts;
use super::parse::parse;
use super::stretches::{Span, Stretches};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Evidence {
    Reached,
    /// It may have been cut off by an exception, or be in a branch that V8 does not count.
    Unknown,
    Missed,
    /// In a function that nothing called.
    Uncalled,
}

/// What is known of a script's runs, besides V8's counts.
pub(super) struct Sightings {
    /// Each checkpoint's offset, and how often it was reached at least.
    pub hits: Vec<(u32, u64)>,
    /// The script's own code ran to its end.
    pub has_finished: bool,
}

pub(super) struct Flow {
    /// In the script's order: an offset, and the evidence for the code from there on.
    stretches: Vec<(u32, Evidence)>,
}

/// A script's points, and where they are.
struct Graph {
    bounds: Bounds,
    /// In the script's order: an offset, and the point of the code from there on.
    code: Vec<(u32, Point)>,
    /// By offset, the places at which V8 is known to break.
    places: HashMap<u32, Point>,
    /// Where V8 may break later than the point, or not at all.
    unsure: Stretches<()>,
    /// A break at any other place shows only that the innermost of these began.
    units: Stretches<Point>,
    end: Point,
}

impl Flow {
    /// Functions outside `wanted` are left out. It is `None` if the script does not parse.
    pub fn of(units: &[u16], wanted: Span, counts: &Counts, sightings: &Sightings) -> Option<Self> {
        let text: String = units.iter().map(|unit| one_byte(*unit)).collect();
        let Graph { mut bounds, code, places, unsure, units, end } =
            parse(&text, SourceType::unambiguous(), |program| Builder::new(&text, wanted, counts).script(program))?;
        for &(offset, hits) in &sightings.hits {
            let point = places.get(&offset).copied().or_else(|| units.at(offset));
            if let Some(point) = point.filter(|_| hits > 0 || unsure.at(offset).is_none()) {
                bounds.observe(point, hits);
            }
        }
        if sightings.has_finished {
            bounds.observe_if_possible(end);
        }
        let evidence = bounds.solve();
        Some(Self { stretches: code.into_iter().map(|(offset, point)| (offset, evidence[point])).collect() })
    }

    pub fn at(&self, offset: u32) -> Evidence {
        let before = &self.stretches[..self.stretches.partition_point(|(start, _)| *start <= offset)];
        before.last().map_or(Evidence::Unknown, |(_, evidence)| *evidence)
    }
}

/// V8's offsets are in UTF-16 units and the parser's in bytes, so each unit becomes a byte that parses the same.
fn one_byte(unit: u16) -> char {
    match char::from_u32(unit.into()) {
        Some(character) if character.is_ascii() => character,
        Some(character) if character.is_whitespace() || character == '\u{feff}' => ' ',
        _ => '_',
    }
}
