//! Whether the statements that were seen meet an expectation.

use std::collections::HashMap;

use tapline_model::text::{count, inline};
use tapline_model::{Event, Statement, Unseen};

use super::Judged;

#[derive(Clone, Default)]
pub struct Queries {
    /// Masked.
    pub matching: Vec<Event>,
    /// Statements that were only counted, and may or may not match.
    pub uncertain: usize,
    /// Calls that have no response, and may run more.
    pub undecided: Vec<Event>,
    pub unseen: Vec<Unseen>,
}

impl Queries {
    /// With no `most`, one must match.
    pub fn judge(mut self, most: Option<usize>) -> Judged {
        let statements = || self.matching.iter().filter_map(Event::statement);
        let total: usize = statements().map(Statement::count).sum();
        let Some(most) = most else {
            return match self.matching.pop() {
                Some(found) => Judged::passed(Vec::new(), vec![found]),
                None if self.unseen.is_empty() && self.uncertain == 0 => Judged::failed("none matched", Vec::new()),
                None => Judged::unless(self.with_uncertain(), Vec::new()),
            };
        };
        if total > most {
            let mut shapes: HashMap<String, usize> = HashMap::new();
            statements().for_each(|statement| *shapes.entry(statement.shape()).or_default() += 1);
            let (shape, times) = shapes.into_iter().max_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0))).unwrap_or_default();
            return Judged::failed(format!("{total} ran, {times} of them like {}", inline(&shape, 200)), Vec::new());
        }
        self.unseen.extend(super::judge::may_yet_fail(&self.undecided));
        self.uncertain *= usize::from(total + self.uncertain > most);
        match self.with_uncertain() {
            unseen if unseen.is_empty() => Judged::passed(vec![count(total, "query")], Vec::new()),
            unseen => Judged::unless(unseen, Vec::new()),
        }
    }

    fn with_uncertain(mut self) -> Vec<Unseen> {
        if self.uncertain > 0 {
            let text = format!("{} were only counted", count(self.uncertain, "statement"));
            self.unseen.push(Unseen::new(tapline_model::UnseenKind::Gap, text));
        }
        self.unseen
    }
}
