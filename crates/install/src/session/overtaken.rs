//! An installer deletes what has left the release as soon as it has sent the rest, long before a real rollout is over.
//! Here the rollout is over at once, so it must be taken back if its pods need what was deleted.

use super::Session;
use crate::InstallStep;
use kadmit_api::{ObjectRef, RefusalKind};
use kadmit_workloads::try_next_pod;

impl Session<'_> {
    /// For the step at that index, whose workload is being waited for.
    pub(super) fn stop_overtaken_rollout(&mut self, index: usize) {
        let Some((step, later)) = self.installation.steps[index..].split_first_mut() else { return };
        let Some(rollout) = &mut step.rollout else { return };
        let deleted = deleted_by(later);
        if deleted.is_empty() || rollout.refusal.is_some() || rollout.first_pod().is_none() {
            return;
        }

        let Some(workload) = &step.after else { return };
        let Some(attempt) = try_next_pod(self.server, workload, None, (self.is_traced)(&step.target)) else { return };
        if let Some(status) = attempt.response.status()
            && let RefusalKind::MissingObject(missing) = &status.grounds.kind
            && deleted.contains(missing)
        {
            rollout.refusal = Some(format!("Error creating: {}", status.message));
            rollout.warnings.push(format!("{missing} has left the release, and is deleted before the rollout is over"));
            rollout.created = 0;
            rollout.attempts.push(attempt);
        }
    }
}

fn deleted_by(steps: &[InstallStep]) -> Vec<ObjectRef> {
    let deletions = steps.iter().filter(|step| step.target.verb == "delete" && step.response.is_allowed());
    deletions.map(|step| ObjectRef::new(&step.target.kind, &step.target.namespace, &step.target.name)).collect()
}
