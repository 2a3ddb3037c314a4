//! Decides when a workload is expanded into its pods. A CronJob never is, since its time does not come.

use super::{Address, Settled, Simulation};
use kadmit_api::{
    Object,
    view::{metadata, read},
    views::meta_v1::OwnerReference,
};
use kadmit_scenario::Target;
use kadmit_server::{Attempt, Expansion, is_workload};
use serde_json::Value;

impl Simulation {
    pub(super) fn note_workloads(&mut self, address: &Address, before: Option<&Object>, after: Option<&Value>) {
        let is_behind = |it: &Value| it["status"]["observedGeneration"] != metadata(it).generation();
        let has_changed = |it: &Value| before.is_none_or(|old| metadata(old).generation() != metadata(it).generation());
        let changed = match (before, after) {
            (_, Some(object)) if is_run(object) && has_changed(object) && is_behind(object) => {
                let earliest = self.due.entry(address.clone()).or_default();
                *earliest = earliest.take().or(before.cloned());
                object
            }
            (Some(removed), None) => removed,
            _ => return,
        };
        // A pod's ReplicaSet is in turn its Deployment's business.
        let owner = controller(changed).and_then(|reference| self.owner(address, reference));
        let its_owner = owner.as_ref().and_then(|owner| self.owner(owner, controller(&*self.get(owner)?)?));
        owner.into_iter().chain(its_owner).for_each(|owner| self.wake(owner));
    }

    pub(super) fn expand(&self, object: &Value, before: Option<Object>) -> Settled {
        if !is_run(object) || controller(object).is_some_and(|owner| owner.kind() == "Deployment") {
            return Ok(());
        }
        let expansion =
            Expansion { before, finishes: true, marks_ready: true, traced: self.api.options.observer.is_some() };
        let Some(rollout) = self.api.server.expand(object, &expansion) else { return Ok(()) };
        let mut settled = Ok(());
        for Attempt { request, mut response, .. } in rollout.attempts {
            let target = Target { user: request.sender().username.clone(), ..Target::new("create", request.body()) };
            response.notes.extend(rollout.notes.iter().chain(&rollout.warnings).cloned());
            if response.is_allowed() {
                self.api.tell(target, &mut response);
            } else {
                settled = Err(Box::new((target, response)));
            }
        }
        settled
    }
}

fn is_run(object: &Value) -> bool {
    object["kind"] != "CronJob" && is_workload(read(object, "apiVersion"), read(object, "kind"))
}

fn controller(object: &Value) -> Option<OwnerReference<'_>> {
    metadata(object).owner_references().iter().find(|reference| reference.controller() == Some(true))
}
