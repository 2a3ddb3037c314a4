//! How a request ended, in a form that two servers can agree on.

use kadmit_scenario::{StartError, Started, Target, stable};
use kadmit_server::Response;
use kadmit_workloads::Rollout;
use serde::Serialize;

/// One value for each of two servers.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Pair<T> {
    /// That of the first.
    pub from: T,
    /// That of the second.
    pub to: T,
}

/// How a request ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResponseSummary {
    /// Whether it succeeded.
    pub allowed: bool,
    /// The HTTP code. It is 0 for start-up, and for a workload's pods unless one is refused.
    pub code: u16,
    /// Who refused, from the outside in.
    pub denied_by: Vec<String>,
    /// The refusal, without random names.
    pub message: String,
}

impl<T> Pair<T> {
    /// The same function of both.
    pub fn map<'a, U>(&'a self, mut function: impl FnMut(&'a T) -> U) -> Pair<U> {
        Pair { from: function(&self.from), to: function(&self.to) }
    }

    /// The first, and then the second.
    pub fn both(&self) -> [&T; 2] {
        [&self.from, &self.to]
    }
}

impl ResponseSummary {
    pub(super) fn of(response: &Response, target: &Target) -> Self {
        let denied_by = response.denied_by().to_vec();
        let message = stable::text(response.message(), target);
        Self { allowed: response.is_allowed(), code: response.code, denied_by, message }
    }

    pub(super) fn of_pods(rollout: &Rollout) -> Self {
        let count = format!("{} of {} pods", rollout.created, rollout.wanted);
        let Some(response) = rollout.refused().map(|attempt| &attempt.response) else {
            return Self { allowed: rollout.refusal.is_none(), message: count, ..Self::default() };
        };
        let name = response.status().and_then(|status| status.details.as_ref()).map_or("", |details| &details.name);
        let message = format!("{count}: {}", response.message().replacen(&format!(" {name:?}"), "", 1));
        Self { allowed: false, code: response.code, denied_by: response.denied_by().to_vec(), message }
    }

    pub(super) fn of_start(start: &Result<Started, StartError>) -> Self {
        match start {
            Err(StartError::Refused(error)) => Self { message: error.message.clone(), ..Self::default() },
            _ => Self { allowed: true, message: "it starts".to_owned(), ..Self::default() },
        }
    }
}
