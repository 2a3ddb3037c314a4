//! An Eviction deletes a pod if its disruption budget allows. Admission sees the Eviction, and no delete.
//!
//! Upstream: `pkg/registry/core/pod/storage/eviction.go`.

use crate::{
    ApiRequest, controllers,
    pipeline::scope::{Answer, RequestScope},
    storage::{Write, WriteError},
};
use kadmit_admission::{Cluster, Operation, Request, Stage};
use kadmit_api::{Change, Release};
use kadmit_api::{
    Editor, Gate, Object, Status, Time, View,
    field::Errors,
    go, pod,
    selector::Selector,
    view::Stored,
    views::{
        core_v1::Pod,
        meta_v1::Condition,
        policy_v1::{Eviction, PodDisruptionBudget, PodDisruptionBudgetMut},
    },
};
use serde_json::{Value, json};

/// A budget with enough healthy pods no longer says that it needs more. Case: `versions/v1-35-eviction`.
const NAMES_OTHER_OBSTACLES: Change = Change::since(Release::V1_35);
use std::sync::Arc;

const MAX_DISRUPTED_PODS: usize = 2000;

pub(super) fn evict(scope: &RequestScope, request: &mut Request) -> Answer {
    let stated = request.view::<Eviction>().delete_options();
    if stated.ignore_store_read_error_with_cluster_breaking_potential() == Some(true) {
        let mut errors = Errors::default();
        let why = "can not be set for pod eviction, try after removing the option";
        errors.invalid("deleteOptions.ignoreStoreReadErrorWithClusterBreakingPotential", true, why);
        return Err(Status::invalid(&request.resource.kind, &request.name, &errors, scope.server.features()));
    }
    if request.dry_run && !stated.dry_run().is_empty() && !stated.dry_run().iter().eq(["All"]) {
        let stated = go::list(stated.dry_run());
        return Err(Status::bare(format!("Non-matching dry-run options in request and content: [All] and {stated}")));
    }
    if request.dry_run
        && let Some(options) = request.object_mut().and_then(|it| it.get_mut("deleteOptions"))
    {
        options["dryRun"] = json!(["All"]);
    }
    scope.run_validating_chain(request)?;

    let options = request.view::<Eviction>().delete_options();
    let dry_run = request.dry_run || !options.dry_run().is_empty();
    let deletion = &mut scope.admission_request(Operation::Delete);
    let mut is_charged = false;
    scope.retry_on_race(|| {
        let pod = scope.existing()?;
        if !is_charged {
            let charge = |_: &mut Request| charge_budget(scope, Pod::of(&pod), dry_run);
            scope.writing(Stage::Validation, "PodDisruptionBudget", deletion, charge)?;
            is_charged = true;
        }
        scope.writing(Stage::Storage, "storage", deletion, |_| delete(scope, pod, options.json(), dry_run))?;
        Ok(super::success(201))
    })
}

/// Takes one disruption from the pod's budget, if the pod counts towards one.
fn charge_budget(scope: &RequestScope, pod: Pod, dry_run: bool) -> Result<(), WriteError> {
    let Some(stored) = budget_of(scope, pod)? else { return Ok(()) };
    let budget = PodDisruptionBudget::of(&stored);
    let name = budget.metadata().name();
    let status = budget.status();
    let healthy = status.current_healthy();
    let desired = status.desired_healthy();
    scope.journal.because(format_args!("PodDisruptionBudget `{name}` allows {} more", status.disruptions_allowed()));

    let is_ready = pod.status().conditions().iter().any(|it| it.type_() == "Ready" && it.status() == "True");
    let lets_unready_go =
        budget.spec().unhealthy_pod_eviction_policy() == Some("AlwaysAllow") || (healthy >= desired && desired > 0);
    if !is_ready && lets_unready_go {
        scope.journal.because("the pod is not ready, so its loss disrupts nothing");
        return Ok(());
    }
    if status.observed_generation() < budget.metadata().generation() {
        scope.journal.because("there is no disruption controller here: give the budget a `status`");
        let mut refusal = too_many(format!("The disruption budget {name} is still being processed by the server."));
        refusal.details.get_or_insert_default().retry_after_seconds = Some(10);
        return Err(refusal.into());
    }
    if status.disrupted_pods().len() > MAX_DISRUPTED_PODS {
        let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
        return Err(Status::forbidden("poddisruptionbudget.policy", name, why).into());
    }
    if status.disruptions_allowed() <= 0 {
        let why = match obstacle(budget) {
            Some(why) if scope.server.features().has(NAMES_OTHER_OBSTACLES) => {
                format!("does not allow evicting pods currently{why}")
            }
            _ => format!("needs {desired} healthy pods and has {healthy} currently"),
        };
        let cause = format!("The disruption budget {name} {why}");
        return Err(too_many(cause).into());
    }
    if dry_run {
        return Ok(());
    }

    let update = ApiRequest::update(spent(budget, pod.metadata().name(), scope.server.now())).subresource("status");
    match scope.server.handle(controllers::as_apiserver(update)).into_result() {
        Ok(_) => Ok(()),
        Err(status) if status.reason == "Conflict" => Err(WriteError::Raced),
        Err(status) => Err(status.into()),
    }
}

fn budget_of(scope: &RequestScope, pod: Pod) -> Result<Option<Object>, Status> {
    if pod::is_finished(pod) || pod.status().phase() == "Pending" || pod.metadata().deletion_timestamp().is_some() {
        scope.journal.because("no budget protects a pod that is not running");
        return Ok(None);
    }
    let Some(served) = scope.catalog.preferred(PodDisruptionBudget::RESOURCE) else { return Ok(None) };
    let mut budgets = Vec::new();
    for stored in scope.server.list(PodDisruptionBudget::RESOURCE, &scope.sent.namespace) {
        let budget = served.convert(&stored, scope.server.features());
        let selector = Selector::compile(PodDisruptionBudget::of(&budget).spec().selector());
        if selector.is_ok_and(|selector| selector.matches(pod.metadata().labels())) {
            budgets.push(budget);
        }
    }
    if budgets.len() > 1 {
        let why = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
        return Err(Status::bare(why));
    }
    Ok(budgets.pop())
}

/// What a budget's status gives as the reason for allowing nothing, unless that is too few healthy pods.
fn obstacle(budget: PodDisruptionBudget) -> Option<String> {
    let status = budget.status();
    let condition = status
        .conditions()
        .iter()
        .find(|it| it.type_() == "DisruptionAllowed" && it.status() == "False" && !it.message().is_empty());
    match condition {
        Some(failed) if failed.reason() == "SyncFailed" => {
            Some(format!(" because it failed sync: {}", failed.message()))
        }
        _ if status.current_healthy() <= status.desired_healthy() => None,
        Some(other) => Some(format!(" ({}): {}", other.reason(), other.message())),
        None => Some(String::new()),
    }
}

fn too_many(cause: String) -> Status {
    Status::new(429, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.").with_cause(
        "DisruptionBudget",
        cause,
        "",
    )
}

fn spent(budget: PodDisruptionBudget, pod: &str, now: Time) -> Value {
    let mut spent = budget.json().clone();
    let left = budget.status().disruptions_allowed() - 1;
    let mut editor = PodDisruptionBudgetMut::of(&mut spent);
    let mut status = editor.status();
    status.disruptions_allowed().set(left);
    status.disrupted_pods().insert(pod, now);
    if left == 0 {
        status.conditions().retain(|condition| Condition::of(condition).type_() != "DisruptionAllowed");
        status.conditions().push(json!({
            "lastTransitionTime": Value::from(now),
            "message": "",
            "observedGeneration": budget.status().observed_generation(),
            "reason": "InsufficientPods",
            "status": "False",
            "type": "DisruptionAllowed",
        }));
    }
    spent
}

/// The pod is first marked as disrupted, unless the delete would fail.
fn delete(scope: &RequestScope, mut pod: Object, options: &Value, dry_run: bool) -> Result<Object, WriteError> {
    let server = scope.server;
    let pods = scope.parent;
    if !options.is_null() {
        scope.read_options(options.clone())?;
    }
    scope.plan_deletion(pods, &pod, &mut options.clone())?;
    if !dry_run && server.features().on(Gate::PodDisruptionConditions) {
        let stored = pod.clone();
        let condition =
            json!({"message": "Eviction API: evicting", "reason": "EvictionByEvictionAPI", "type": "DisruptionTarget"});
        super::set_condition(Arc::make_mut(&mut pod), condition, server.now());
        if pod != stored {
            scope.write(pods, Some(&stored), Write::Put(&mut pod))?;
        }
    }
    let deletion = scope.plan_deletion(pods, &pod, &mut options.clone())?;
    scope.carry_out(pods, &pod, deletion, dry_run)
}
