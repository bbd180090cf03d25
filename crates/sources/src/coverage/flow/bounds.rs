//! The least and the most runs that can have reached each point of a script.

use super::Evidence;

/// More than V8 can count, and small enough to add up.
const UNBOUNDED: u64 = 1 << 40;
/// Each carries what is known through the whole script and back. Stopping early only leaves more unknown.
const ROUNDS: usize = 6;

/// An index of `Bounds::points`.
pub(super) type Point = usize;
/// An index of `Bounds::functions`.
pub(super) type FunctionId = usize;

#[derive(Default)]
pub(super) struct Bounds {
    points: Vec<Known>,
    relations: Vec<Relation>,
    pub functions: Vec<Function>,
    /// The checkpoints: each one's point, and how often it was reached at least.
    hits: Vec<(Point, u64)>,
}

pub(super) struct Function {
    pub has_run: bool,
    /// It has an `await` or a `yield`.
    pub can_wait: bool,
}

#[derive(Clone, Copy)]
struct Known {
    function: FunctionId,
    /// No run gets here without having passed it. It is always an earlier point.
    dominator: Option<Point>,
    least: u64,
    most: u64,
    /// It has a checkpoint that was not reached.
    is_missed: bool,
}

enum Relation {
    Sum { whole: Point, parts: Vec<Point> },
    AtMost { fewer: Point, more: Point },
}

impl Bounds {
    pub fn add_function(&mut self, has_run: bool) -> FunctionId {
        self.functions.push(Function { has_run, can_wait: false });
        self.functions.len() - 1
    }

    pub fn add_point(&mut self, function: FunctionId, dominator: Option<Point>) -> Point {
        self.points.push(Known { function, dominator, least: 0, most: UNBOUNDED, is_missed: false });
        self.points.len() - 1
    }

    pub fn sum(&mut self, whole: Point, parts: Vec<Point>) {
        self.relations.push(Relation::Sum { whole, parts });
    }

    pub fn at_most(&mut self, fewer: Point, more: Point) {
        self.relations.push(Relation::AtMost { fewer, more });
    }

    pub fn exactly(&mut self, point: Point, count: u64) {
        self.points[point].narrow(count, count);
    }

    /// For a checkpoint. One that is reached often is removed, so its hits give no upper bound.
    pub fn observe(&mut self, point: Point, hits: u64) {
        self.hits.push((point, hits));
        self.points[point].is_missed |= hits == 0;
    }

    /// It was reached, unless V8's counts show that each run turned off before it.
    pub fn observe_if_possible(&mut self, point: Point) {
        if self.narrowed()[point].most > 0 {
            self.observe(point, 1);
        }
    }

    /// By point.
    pub fn solve(&self) -> Vec<Evidence> {
        let points = self.without_contradictions(self.narrowed());
        let is_reached = reached(&points);
        let mut evidence = Vec::with_capacity(points.len());
        for (known, is_reached) in points.iter().zip(is_reached) {
            let follows_miss = known.dominator.is_some_and(|earlier| evidence[earlier] == Evidence::Missed);
            evidence.push(if is_reached {
                Evidence::Reached
            } else if !self.functions[known.function].has_run {
                Evidence::Uncalled
            } else if known.most == 0 || known.is_missed || follows_miss {
                Evidence::Missed
            } else {
                Evidence::Unknown
            });
        }
        evidence
    }

    fn narrowed(&self) -> Vec<Known> {
        let mut points = self.points.clone();
        for &(point, hits) in &self.hits {
            points[point].narrow(hits, UNBOUNDED);
        }
        for _ in 0..ROUNDS {
            for relation in self.relations.iter().chain(self.relations.iter().rev()) {
                relation.narrow(&mut points);
            }
        }
        points
    }

    /// The sums do not hold in a function that was waiting at an `await` when counting began, so it keeps only what was
    /// seen. In one that cannot wait, a checkpoint is not where it was taken to be, and only V8's counts are kept.
    fn without_contradictions(&self, mut points: Vec<Known>) -> Vec<Known> {
        let mut is_contradicted = vec![false; self.functions.len()];
        for known in &points {
            let dominator = known.dominator.map(|earlier| points[earlier]).filter(|it| it.function == known.function);
            let came_from_nowhere = known.least > 0 && dominator.is_some_and(|it| it.most == 0);
            is_contradicted[known.function] |= known.least > known.most || came_from_nowhere;
        }
        for (known, seen) in points.iter_mut().zip(&self.points) {
            if is_contradicted[known.function] {
                *known = *seen;
            }
        }
        for &(point, hits) in &self.hits {
            if self.functions[points[point].function].can_wait {
                points[point].narrow(hits, UNBOUNDED);
            }
        }
        points
    }
}

fn reached(points: &[Known]) -> Vec<bool> {
    let mut is_reached: Vec<bool> = points.iter().map(|known| known.least > 0).collect();
    for (point, known) in points.iter().enumerate().rev() {
        if let Some(dominator) = known.dominator {
            is_reached[dominator] |= is_reached[point];
        }
    }
    is_reached
}

impl Known {
    fn narrow(&mut self, least: u64, most: u64) {
        self.least = self.least.max(least.min(UNBOUNDED));
        self.most = self.most.min(most);
    }
}

impl Relation {
    fn narrow(&self, points: &mut [Known]) {
        match *self {
            Self::AtMost { fewer, more } => {
                let (least, most) = (points[fewer].least, points[more].most);
                points[more].narrow(least, UNBOUNDED);
                points[fewer].narrow(0, most);
            }
            Self::Sum { whole, ref parts } => {
                let least: u64 = parts.iter().map(|part| points[*part].least).sum();
                let most: u64 = parts.iter().map(|part| points[*part].most).sum();
                points[whole].narrow(least, most);
                let whole = points[whole];
                for part in parts {
                    let part = &mut points[*part];
                    let (others_least, others_most) = (least - part.least, most - part.most);
                    part.narrow(whole.least.saturating_sub(others_most), whole.most.saturating_sub(others_least));
                }
            }
        }
    }
}
