//! Runs steps with their traces, and finds what lies behind each answer.

mod causes;
mod history;
mod undo;
mod words;

pub use causes::causes;

use history::History;
use kadmit_scenario::{ScenarioStep, StepResult};
use kadmit_server::Server;

/// Explains the steps of one scenario, in their order.
#[derive(Default)]
pub struct Explainer {
    history: History,
}

/// A step's result, with its trace, and what is behind it.
pub struct Explanation {
    /// The result.
    pub step: StepResult,
    /// Sentences such as "container `proxy` was added by inject.example.com".
    pub causes: Vec<String>,
}

impl Explainer {
    /// Runs a step. To find the cause of a refusal it sends the request again, to forks of the server.
    pub fn explain(&mut self, server: &Server, step: ScenarioStep) -> Explanation {
        let before = server.fork();
        let request = step.request.clone();
        before.advance(step.advance);
        let step = step.run(server, true);
        let mut causes = causes(&before, &request, &step.target, &step.response);
        causes.extend(self.history.recall(server, &step));
        self.history.remember(&step);
        Explanation { step, causes }
    }
}
