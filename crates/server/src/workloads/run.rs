//! What every workload controller does: find its pods, create more, and replace those that are out of date.

use super::{Attempt, Expansion, Rollout, template};
use crate::{ApiRequest, Response, Server, storage::Write};
use kadmit_admission::{Cluster, Internals};
use kadmit_api::{
    Object, RefusalKind, User, View, pod,
    view::{Stored as _, metadata},
    views::core_v1::{PersistentVolumeClaim, Pod},
};
use kadmit_store::Stored;
use serde_json::{Value, json};
use std::sync::Arc;

/// Of one workload, in one expansion.
const MOST_PODS: usize = 20_000;

/// One expansion under way.
pub(super) struct Run<'a> {
    pub(super) server: &'a Server,
    pub(super) expansion: &'a Expansion,
    pub(super) namespace: &'a str,
    pub(super) rollout: Rollout,
    /// The names of the pods that it has created.
    pub(super) born: Vec<String>,
    has_stalled: bool,
}

/// How far a rolling update may go above and below the wanted number of pods.
#[derive(Clone, Copy, Default)]
pub(super) struct Leeway {
    pub(super) surge: usize,
    pub(super) unavailable: usize,
}

/// A controller's request, as its own service account.
pub(super) fn request(controller: &str, object: Value) -> ApiRequest {
    let name = format!("system:serviceaccount:kube-system:{controller}-controller");
    ApiRequest::create(object).user(User::impersonated(&name, [""; 0])).user_agent("kube-controller-manager")
}

impl<'a> Run<'a> {
    pub(super) fn new(server: &'a Server, workload: &'a Value, expansion: &'a Expansion) -> Self {
        let namespace = metadata(workload).namespace();
        Self { server, expansion, namespace, rollout: Rollout::default(), born: Vec::new(), has_stalled: false }
    }

    /// The namespace's objects that may belong to the owner of that name, or that have no controller. Those that plainly
    /// belong to another are not parsed.
    pub(super) fn candidates(&self, resource: &str, owner: &str) -> Vec<Object> {
        let owner = format!("\"name\":\"{owner}");
        let is_others = |stored: &&Stored| matches!(stored, Stored::Serialized(text) if text.contains("\"controller\":true") && !text.contains(&owner));
        self.server
            .store
            .list(resource, self.namespace)
            .iter()
            .filter(|it| !is_others(it))
            .map(Stored::object)
            .collect()
    }

    /// The pods that count for an owner: its own and the orphans that it would adopt, unless they have ended.
    pub(super) fn pods_of(&self, owner: &Value) -> Vec<Object> {
        let mut pods = self.candidates(Pod::RESOURCE, metadata(owner).name());
        pods.retain(|pod| is_active(pod) && template::claims(owner, pod));
        pods
    }

    /// Whether a pod is of the owner's present template. A real controller's hashes are not ours, so the template as it
    /// was before the update decides for the pods of a dump.
    pub(super) fn is_current(&self, owner: &Value, pod: &Value, hash: &str) -> bool {
        metadata(pod).labels().get(template::REVISION) == Some(hash)
            || self
                .expansion
                .before
                .as_ref()
                .is_none_or(|before| before["spec"]["template"] == owner["spec"]["template"])
    }

    /// Creates pods until there are enough, and removes an outdated one whenever the leeway or quota asks for it.
    pub(super) fn roll(&mut self, controller: &str, leeway: Leeway, pods: impl Iterator<Item = Value>) {
        let mut pods = pods.map(|pod| request(controller, pod)).peekable();
        while let Some(pod) = pods.peek().filter(|_| self.rollout.created < self.rollout.wanted) {
            let Rollout { wanted, created, .. } = self.rollout;
            let alive = created + self.rollout.outdated.len();
            if alive >= wanted + leeway.surge && self.retire() {
                continue;
            }
            match self.create_pod(pod) {
                Ok(()) => drop(pods.next()),
                Err(Some(refused)) if lacks_room(&refused.response) && self.retire() => {
                    if leeway.surge > 0 {
                        self.warn_of_surge(&refused.response, alive + leeway.unavailable <= wanted);
                    }
                }
                Err(refused) => {
                    self.rollout.lacking.push((pod.clone(), wanted - created));
                    return self.refuse(refused, "Error creating");
                }
            }
        }
        while self.retire() {}
    }

    fn retire(&mut self) -> bool {
        self.rollout.outdated.pop().inspect(|pod| self.remove(pod)).is_some()
    }

    fn warn_of_surge(&mut self, response: &Response, stalls: bool) {
        let why = response.status().map_or("", |status| status.detail());
        let consequence = match stalls {
            true => "it stalls until `maxUnavailable` lets an old pod go first",
            false => "it goes only as fast as old pods are removed",
        };
        if self.rollout.warnings.is_empty() || stalls && !self.has_stalled {
            self.rollout.warnings =
                vec![format!("quota leaves no room for the rolling update's surge, so {consequence}: {why}")];
        }
        self.has_stalled |= stalls;
    }

    /// The error is the refusal; none at kadmit's own limit.
    pub(super) fn create_pod(&mut self, request: &ApiRequest) -> Result<(), Option<Box<Attempt>>> {
        if self.born.len() >= MOST_PODS {
            return Err(None);
        }
        let pod = self.send(request)?;
        self.create_ephemeral_claims(&pod);
        self.born.push(metadata(&pod).name().to_owned());
        self.rollout.created += 1;
        if self.expansion.marks_ready {
            self.set_phase(&pod, "Running");
        }
        Ok(())
    }

    /// The pod exists whether or not these are admitted, but cannot start without them.
    fn create_ephemeral_claims(&mut self, pod: &Value) {
        for volume in Pod::of(pod).spec().volumes().iter().filter(|volume| volume.ephemeral().present().is_some()) {
            let name = format!("{}-{}", metadata(pod).name(), volume.name());
            let mut claim = template::claim(volume.ephemeral().volume_claim_template().json(), self.namespace, &name);
            claim["metadata"]["ownerReferences"] = template::references(pod);
            if self.has_claim(&name) {
                continue;
            }
            let Err(refused) = self.send(&request("ephemeral-volume", claim)) else { continue };
            let is_alike = |other: &ApiRequest| other.body()["spec"] == refused.request.body()["spec"];
            match self.rollout.lacking.iter_mut().find(|(other, _)| is_alike(other)) {
                Some((_, count)) => *count += 1,
                None => self.rollout.lacking.push((refused.request.clone(), 1)),
            }
            self.refuse(Some(refused), &format!("ephemeral volume {}: create PVC {name}", volume.name()));
        }
    }

    pub(super) fn has_claim(&self, name: &str) -> bool {
        self.server.store.revision_of(PersistentVolumeClaim::RESOURCE, self.namespace, name).is_some()
    }

    pub(super) fn send(&mut self, request: &ApiRequest) -> Result<Object, Box<Attempt>> {
        let response = self.server.handle(request.clone().traced(self.expansion.traced && self.born.is_empty()));
        for (kept, new) in
            [(&mut self.rollout.notes, &response.notes), (&mut self.rollout.not_evaluated, &response.not_evaluated)]
        {
            let new: Vec<String> = new.iter().filter(|text| !kept.contains(text)).cloned().collect();
            kept.extend(new);
        }
        let body = response.body.clone();
        if !response.is_allowed() {
            return Err(Box::new(Attempt { request: request.clone(), response }));
        } else if self.born.is_empty() {
            self.rollout.attempts.push(Attempt { request: request.clone(), response });
        }
        Ok(body)
    }

    /// Keeps the first refusal, after the words with which the controller's event begins.
    pub(super) fn refuse(&mut self, refused: Option<Box<Attempt>>, event: &str) {
        if self.rollout.refusal.is_none() {
            let limit = || format!("kadmit creates at most {MOST_PODS} pods of one workload, which is its limit");
            self.rollout.refusal =
                Some(refused.as_ref().map_or_else(limit, |it| format!("{event}: {}", it.response.message())));
            self.rollout.attempts.extend(refused.map(|it| *it));
        }
    }

    /// Deletions, like the changes of [`Self::revise`], go straight to the store.
    pub(super) fn remove(&self, object: &Value) {
        self.write(object, None);
    }

    pub(super) fn revise(&self, object: &Value, edit: impl Fn(&mut Value)) {
        self.write(object, Some(&edit));
    }

    pub(super) fn set_phase(&self, pod: &Value, phase: &str) {
        let ready = if phase == "Running" { "True" } else { "False" };
        self.revise(pod, |pod| {
            pod["status"]["phase"] = phase.into();
            pod["status"]["conditions"] = json!([{"type": "Ready", "status": ready}]);
            // Only the Job controller's own finalizer can be there, and its work is done.
            pod["metadata"]["finalizers"] = Value::Null;
        });
    }

    /// Gives a workload a status in which each of those fields counts its pods.
    pub(super) fn report(&self, workload: &Value, counts: &[&str], more: &Value) {
        self.revise(workload, |workload| {
            workload["status"]["observedGeneration"] = metadata(workload).generation().into();
            counts.iter().for_each(|count| workload["status"][count] = self.rollout.created.into());
            more.as_object().into_iter().flatten().for_each(|(key, value)| workload["status"][key] = value.clone());
        });
    }

    fn write(&self, object: &Value, edit: Option<&dyn Fn(&mut Value)>) {
        let (catalog, [version, kind]) =
            (self.server.catalog(), ["apiVersion", "kind"].map(|key| object[key].as_str()));
        let Some(served) = catalog.kind(version.unwrap_or_default(), kind.unwrap_or_default()) else { return };
        while let Some(before) = self.server.get(served.resource.qualified, self.namespace, metadata(object).name()) {
            let mut after = edit.map(|edit| {
                let mut after = Value::clone(&before);
                edit(&mut after);
                served.strategy().decode(&mut after, &served.resource, self.server.features());
                Arc::new(after)
            });
            if after.as_ref() == Some(&before)
                || self.server.write(served, Some(&before), after.as_mut().map_or(Write::Remove, Write::Put)).is_ok()
            {
                return;
            }
        }
    }
}

pub(super) fn is_active(pod: &Value) -> bool {
    !pod::is_finished(Pod::of(pod)) && metadata(pod).deletion_timestamp().is_none()
}

fn lacks_room(response: &Response) -> bool {
    response.status().is_some_and(|status| matches!(status.grounds.kind, RefusalKind::QuotaExceeded(_)))
}
