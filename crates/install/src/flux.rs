//! Flux's kustomize-controller. It applies in stages, tries all of a stage as a dry run before it applies any, and then
//! deletes what has left the source.
//!
//! Upstream: `ssa` of fluxcd/pkg, and `internal/controller` of fluxcd/kustomize-controller.

mod object;
mod order;

use crate::{
    ObjectRole, kubectl,
    session::{Item, Refused, Session, Task},
};
use kadmit_api::{
    Status,
    view::{metadata, metadata_mut, read},
};
use kadmit_server::ApiRequest;
use order::{ApplyStage, sort_key};
use serde_json::Value;
use std::collections::HashSet;

pub(crate) const MANAGER: &str = "kustomize-controller";
const NAME_LABEL: &str = "kustomize.toolkit.fluxcd.io/name";
const NAMESPACE_LABEL: &str = "kustomize.toolkit.fluxcd.io/namespace";

/// The Kustomization whose objects are checked.
struct Kustomization {
    name: String,
    namespace: String,
    /// Whether any object whose immutable field has changed is deleted and created again.
    force: bool,
    prune: bool,
}

/// What the dry run of an object has shown.
#[derive(Clone, Copy, PartialEq)]
enum Plan {
    Apply,
    Leave,
    /// Delete it first.
    Recreate,
}

pub(crate) fn reconcile(session: &mut Session) {
    let kustomization = Kustomization::find(session);
    let removed = session.left_behind(|object| kustomization.has_applied(object));
    session.installation.release_name = Some(kustomization.name.clone());
    session.installation.is_upgrade = !removed.is_empty() || session.find_in_stored(|_| Some(())).is_some();
    if session.release.creates_namespace {
        kubectl::create_namespace(session);
    }

    let manifests = &session.release.manifests;
    let mut indexes = build(session);
    indexes.sort_by_key(|index| sort_key(&manifests[*index].node.value));
    for stage in [ApplyStage::Definitions, ApplyStage::Classes, ApplyStage::Rest] {
        let own = indexes.iter().copied().filter(|index| ApplyStage::of(&manifests[*index].node.value) == stage);
        apply_stage(session, &kustomization, own.collect());
    }
    if kustomization.prune {
        prune(session, removed);
    }
}

impl Kustomization {
    /// Its settings are those in the state. Without it there, it prunes and does not force.
    fn find(session: &Session) -> Self {
        let label = |key: &str| session.find_in_stored(|object| metadata(object).labels().get(key).map(String::from));
        let name =
            session.release.name.clone().or_else(|| label(NAME_LABEL)).unwrap_or(session.release.namespace.clone());
        let Some(stored) = session.own_configuration("kustomizations.kustomize.toolkit.fluxcd.io", &name) else {
            let namespace = label(NAMESPACE_LABEL).unwrap_or("flux-system".to_owned());
            return Self { name, namespace, force: false, prune: true };
        };
        let spec: &Value = read(&stored, "spec");
        let namespace = metadata(&stored).namespace().to_owned();
        Self { name, namespace, force: read(spec, "force"), prune: read(spec, "prune") }
    }

    /// Controllers copy labels too, as from a Service to its Endpoints.
    fn has_applied(&self, object: &Value) -> bool {
        let identity = metadata(object);
        identity.labels().get(NAME_LABEL) == Some(&self.name)
            && identity.labels().get(NAMESPACE_LABEL) == Some(&self.namespace)
            && identity.managed_fields().iter().any(|entry| entry.manager() == MANAGER)
    }
}

/// Kustomize refuses an object that has no name, or is there twice. It returns the indexes of the others.
fn build(session: &mut Session) -> Vec<usize> {
    let mut indexes = Vec::new();
    let mut seen = HashSet::new();
    for (index, manifest) in session.release.manifests.iter().enumerate() {
        let Some(item) = session.locate(&manifest.node.value, Some(index), ObjectRole::Release) else {
            indexes.push(index);
            continue;
        };
        let (resource, namespace, name) = item.identity();
        if name.is_empty() {
            session.precheck(&item, |task| Err(task.refuse(400, "kustomize build failed: missing metadata.name")));
        } else if seen.insert((resource, namespace.to_owned(), name.to_owned())) {
            indexes.push(index);
        } else {
            let why = "kustomize build failed: may not add resource with an already registered id";
            session.precheck(&item, |task| Err(task.refuse(400, why)));
        }
    }
    session.stop_if_failed("before it sends anything");
    indexes
}

fn apply_stage(session: &mut Session, kustomization: &Kustomization, indexes: Vec<usize>) {
    let mut items = Vec::new();
    for index in indexes {
        let Some(mut item) = session.build_manifest(index, ObjectRole::Release) else { continue };
        metadata_mut(&mut item.object).labels().insert(NAME_LABEL, kustomization.name.as_str());
        metadata_mut(&mut item.object).labels().insert(NAMESPACE_LABEL, kustomization.namespace.as_str());
        object::normalize(session.server, &mut item);
        items.push(item);
    }
    if session.installation.is_upgrade {
        session.assume_secrets(&items);
    }
    let plans: Vec<Option<Plan>> = items.iter().map(|item| plan(session, kustomization, item)).collect();
    session.stop_if_failed("after the dry run of this stage, and before it applies any of it");

    for (item, plan) in items.iter().zip(plans) {
        let Some(plan) = plan else { continue };
        session.write(item, |task| if plan == Plan::Leave { Ok(()) } else { task.send(apply(item)).map(drop) });
        session.stop_if_failed("at the first object that it cannot apply");
    }
}

/// None if the object is refused.
fn plan(session: &mut Session, kustomization: &Kustomization, item: &Item) -> Option<Plan> {
    let plan = dry_run(session, item, kustomization.force)?;
    if plan != Plan::Recreate {
        return Some(plan);
    }
    let old = Item { role: ObjectRole::Own, ..item.clone() };
    if !session.delete(&old, |task| task.send_unless(task.delete_request(), "NotFound")) {
        return None;
    }
    dry_run(session, item, false).map(|_| Plan::Apply)
}

fn dry_run(session: &mut Session, item: &Item, forces_all: bool) -> Option<Plan> {
    let mut plan = None;
    session.precheck(item, |task| {
        plan = Some(try_object(task, forces_all)?);
        Ok(())
    });
    plan
}

fn try_object(task: &mut Task, forces_all: bool) -> Result<Plan, Refused> {
    let manifest = &task.item.object;
    let live = task.get()?;
    let either_has = |key: &str, value: &str| {
        object::has_setting(manifest, key, value)
            || live.as_ref().is_some_and(|live| object::has_setting(live, key, value))
    };
    let is_only_created = live.is_some() && object::has_setting(manifest, "ssa", "IfNotPresent");
    if either_has("reconcile", "disabled") || either_has("ssa", "Ignore") || is_only_created {
        return Ok(Plan::Leave);
    }
    let (request, response) = task.ask(apply(task.item).dry_run(true));
    if let Some(status) = response.status() {
        if live.is_some() && (forces_all || either_has("force", "enabled")) && looks_immutable(status) {
            return Ok(Plan::Recreate);
        }
        task.decide(request, response)?;
        return Err(Refused);
    }
    let Some(stored) = &live else { return Ok(Plan::Apply) };
    if !either_has("ssa", "Merge")
        && let Some(request) = object::take_over_from_kubectl(stored)
    {
        task.send(request.field_manager(MANAGER))?;
        return Ok(Plan::Apply);
    }
    Ok(if object::has_drifted(stored, &response.body) { Plan::Apply } else { Plan::Leave })
}

fn apply(item: &Item) -> ApiRequest {
    ApiRequest::apply(item.object.clone()).field_manager(MANAGER).force(true)
}

/// Flux takes any invalid update for that of an immutable field, and searches the words of other refusals.
fn looks_immutable(status: &Status) -> bool {
    let has_the_words = status.message.contains("is immutable") || status.message.contains("immutable field");
    matches!(status.reason.as_str(), "Conflict" | "Invalid") || has_the_words
}

fn prune(session: &mut Session, mut removed: Vec<Item>) {
    removed.sort_by(|one, other| sort_key(&other.object).cmp(&sort_key(&one.object)));
    for item in removed {
        let has = |key: &str, value: &str| object::has_setting(&item.object, key, value);
        if !has("prune", "disabled") && !has("reconcile", "disabled") && !has("ssa", "Ignore") {
            session.delete(&item, |task| task.send_unless(task.delete_request(), "NotFound"));
        }
    }
}
