//! The one way in which this crate reaches operations.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tapline_engine::{Client, Namespace};
use tapline_model::Result;
use tapline_rules::Rule;

use crate::step::{Parsed, Step, StepResult};

pub trait Operations: Send + Sync {
    fn client(&self) -> &Arc<Client>;

    fn namespace(&self) -> &Arc<Namespace>;

    /// What a step means. It asks no policy, so the step may still have its variables in it.
    fn parse(&self, step: &Step) -> Result<Parsed>;

    /// The same, but it refuses what may not be a step, and what the client may not do.
    fn check(&self, step: &Step) -> Result<Parsed>;

    /// Runs a step for the client of a trial. `settle_ms` replaces the step's own.
    fn run<'a>(&'a self, client: &'a Arc<Client>, step: &'a Step, settle_ms: Option<u64>) -> BoxFuture<'a, StepResult>;

    /// The step with its first argument alone, where that is all it has.
    fn shorten(&self, step: Step) -> Step;

    /// The simplest step that adds the rule, with its arguments named.
    fn step_for(&self, rule: &Rule) -> Step;

    fn report(&self, done: u64, total: u64, message: String);
}
