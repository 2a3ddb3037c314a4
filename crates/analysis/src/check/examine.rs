//! Turns one step of an installer into a row of the report.

use super::outcome::Checked;
use crate::diagnosis::{Diagnosis, Inquiry};
use kadmit_api::view::metadata;
use kadmit_install::{InstallRequest, InstallStep, LAST_APPLIED, ObjectRole};
use kadmit_scenario::Target;
use kadmit_server::Server;
use kadmit_workloads::{Rollout, try_next_pod};

/// What all the annotations of an object may take.
const ANNOTATION_BYTES: usize = 256 << 10;

/// `server` is as the whole install has left it.
pub(super) fn step(server: &Server, release: &InstallRequest, step: &InstallStep, earlier: &[Checked]) -> Checked {
    let manifest = step.manifest.map(|index| &release.manifests[index]);
    let place = manifest.map(|manifest| &manifest.node.place);
    let at_refusal =
        Inquiry { server: step.server_at_refusal.as_deref().unwrap_or(server), target: &step.target, place };
    // A pod that has started is no workload to report on.
    let rollout = step.rollout.clone().filter(|rollout| step.target.kind != "Pod" || rollout.refusal.is_some());
    let mut diagnosis = match &rollout {
        Some(rollout) => at_refusal.short_of_pods(rollout),
        None if step.response.is_allowed() => None,
        None => Some(at_refusal.refused_object(step)),
    };
    if let Some(diagnosis) = &mut diagnosis {
        diagnosis.hints.extend(twin_hint(step, earlier));
        diagnosis.hints.extend(last_applied_hint(step));
        if step.role == ObjectRole::Hook && rollout.is_some() {
            diagnosis.hints.push("the installer waits for this hook before it goes on".to_owned());
        }
    }
    Checked {
        target: step.target.clone(),
        role: step.role,
        place: place.cloned(),
        template: manifest.and_then(|manifest| manifest.template.clone()),
        response: step.response.clone(),
        is_served: step.is_served,
        is_explained: false,
        is_reached: true,
        warnings: warnings_of(step),
        before: step.before.clone(),
        next_pod: refusal_of_next_pod(&Inquiry { server, target: &step.target, place }, step),
        rollout,
        diagnosis,
    }
}

/// A workload that keeps the pods that it has shows no refusal until it loses one.
fn refusal_of_next_pod(inquiry: &Inquiry, step: &InstallStep) -> Option<Diagnosis> {
    let has_kept_its_pods = |it: &Rollout| it.wanted > 0 && it.attempts.is_empty() && it.refusal.is_none();
    if step.role != ObjectRole::Release || !step.rollout.as_ref().is_some_and(has_kept_its_pods) {
        return None;
    }
    let attempt = try_next_pod(inquiry.server, step.after.as_ref()?, None, false)?;
    if attempt.response.is_allowed() { None } else { Some(inquiry.refused_attempt(&attempt)) }
}

/// Of a workload's pods' warnings, which only a controller's log would show, there are none here.
fn warnings_of(step: &InstallStep) -> Vec<String> {
    let of_rollout = step.rollout.iter().flat_map(|rollout| &rollout.warnings);
    step.response.warnings.iter().chain(&step.warnings).chain(of_rollout).cloned().collect()
}

/// The server blames annotations that the user has never written.
fn last_applied_hint(step: &InstallStep) -> Option<String> {
    let annotations = metadata(step.request.as_ref()?.body()).annotations();
    let copy = annotations.get(LAST_APPLIED)?;
    let all_bytes: usize = annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
    if all_bytes <= ANNOTATION_BYTES || all_bytes - copy.len() > ANNOTATION_BYTES {
        return None;
    }
    Some("the manifest is too large for the annotation in which kubectl keeps it: apply it server-side".to_owned())
}

fn twin_hint(step: &InstallStep, earlier: &[Checked]) -> Option<String> {
    if step.response.status()?.reason != "AlreadyExists" {
        return None;
    }
    let Target { kind, namespace, name, .. } = &step.target;
    let is_twin = |other: &Target| other.kind == *kind && other.namespace == *namespace && other.name == *name;
    let twin = earlier.iter().find(|other| other.role == ObjectRole::Release && is_twin(&other.target))?;
    let place = twin.place.as_ref()?;
    Some(format!("the release has it twice: see {}:{}", place.source().name(), place.line()))
}
