//! How a request ended, in a form that two servers can agree on.

use kadmit_scenario::{Target, stable};
use kadmit_server::Response;
use kadmit_workloads::Rollout;
use serde::Serialize;

/// A verdict on each side.
#[allow(missing_docs)]
#[derive(Debug, Serialize)]
pub struct Verdicts {
    pub from: Verdict,
    pub to: Verdict,
}

/// How a request ended. Start-up, and a workload's pods unless one is refused, have the code 0.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub allowed: bool,
    pub code: u16,
    pub denied_by: Vec<String>,
    pub message: String,
}

impl Verdict {
    pub(super) fn of_pods(rollout: &Rollout) -> Self {
        let count = format!("{} of {} pods", rollout.created, rollout.wanted);
        let Some(response) = rollout.refused().map(|attempt| &attempt.response) else {
            return Self { allowed: rollout.refusal.is_none(), message: count, ..Self::default() };
        };
        let name = response.status().and_then(|status| status.details.as_ref()).map_or("", |details| &details.name);
        let message = format!("{count}: {}", response.message().replacen(&format!(" {name:?}"), "", 1));
        Self { allowed: false, code: response.code, denied_by: response.denied_by().to_vec(), message }
    }

    pub(super) fn of(response: &Response, target: &Target) -> Self {
        let denied_by = response.denied_by().to_vec();
        let message = stable::text(response.message(), target);
        Self { allowed: response.is_allowed(), code: response.code, denied_by, message }
    }
}
