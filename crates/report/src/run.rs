//! The results of `kadmit run`. Each step is rendered as soon as it has run, so that no answer is kept.

mod json;
mod junit;
pub(crate) mod text;

pub use json::Json;
pub use junit::Junit;
pub use text::{Text, verdict};

use crate::Output;
use kadmit_analysis::coverage::Coverage;
use kadmit_scenario::{Scenario, ScenarioResult, StepResult, read::Problem};
use serde::Serialize;

/// A format of output.
pub trait Report: Sync {
    /// What it keeps of one scenario.
    type Part: Default + Send;

    /// Adds a step to its scenario's part.
    fn step(&self, part: &mut Self::Part, step: &StepResult);

    /// Ends a scenario's part.
    fn scenario(&self, part: &mut Self::Part, scenario: &Scenario, result: &ScenarioResult);

    /// The report of the whole run.
    fn finish(&self, parts: Vec<Self::Part>, summary: &Summary) -> Output;
}

/// What is known of a run as a whole.
#[derive(Debug, Default)]
pub struct Summary {
    /// The counts.
    pub totals: Totals,
    /// Why files could not be read as scenarios.
    pub problems: Vec<Problem>,
    /// What its webhooks and policies were seen to do, if that was asked for.
    pub coverage: Option<Coverage>,
}

/// The counts of a run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Totals {
    /// The scenarios that passed.
    pub passed: usize,
    /// Those in which an expectation failed.
    pub failed: usize,
    /// The scenarios and files with a mistake in their input.
    pub errors: usize,
    /// The steps that ran.
    pub steps: usize,
}
