//! An Eviction deletes a pod if its disruption budget allows. Admission sees the Eviction, and no delete.

use crate::{
    ApiRequest,
    pipeline::{Answer, Exchange},
    storage::{Raced, Write},
};
use kadmit_admission::{Cluster, Internals, Request, Stage};
use kadmit_api::{
    Editor, Gate, Object, Status, Time, View,
    field::Errors,
    go, pod,
    selector::Selector,
    view::Stored,
    views::{
        core_v1::Pod,
        policy_v1::{Eviction, PodDisruptionBudget, PodDisruptionBudgetMut},
    },
};
use serde_json::{Value, json};
use std::{cell::Cell, sync::Arc};

const MOST_DISRUPTED_PODS: usize = 2000;

pub(super) fn evict(exchange: &Exchange, request: &mut Request) -> Answer {
    let stated = request.view::<Eviction>().delete_options();
    if stated.ignore_store_read_error_with_cluster_breaking_potential() == Some(true) {
        let mut errors = Errors::default();
        let why = "can not be set for pod eviction, try after removing the option";
        errors.invalid("deleteOptions.ignoreStoreReadErrorWithClusterBreakingPotential", true, why);
        return Err(Status::invalid(&request.resource.kind, &request.name, &errors, exchange.server.features()));
    } else if request.dry_run && !stated.dry_run().is_empty() && !stated.dry_run().iter().eq(["All"]) {
        let stated = go::list(stated.dry_run());
        return Err(Status::bare(format!("Non-matching dry-run options in request and content: [All] and {stated}")));
    }
    if request.dry_run
        && let Some(options) = request.object_mut().and_then(|it| it.get_mut("deleteOptions"))
    {
        options["dryRun"] = json!(["All"]);
    }
    exchange.judge(request)?;
    let options = request.view::<Eviction>().delete_options();
    let dry_run = request.dry_run || !options.dry_run().is_empty();
    let is_paid = Cell::new(false);
    exchange.retrying(|| {
        let stored = exchange.existing()?;
        if !is_paid.get() {
            let paid = exchange
                .journal
                .stage(Stage::Validation, "PodDisruptionBudget", || pay(exchange, Pod::of(&stored), dry_run))?;
            if let Err(raced) = paid {
                return Ok(Err(raced));
            }
            is_paid.set(true);
        }
        let deleted =
            exchange.journal.stage(Stage::Storage, "storage", || delete(exchange, stored, options.json(), dry_run))?;
        super::success(201).map(|answer| deleted.map(|_| answer))
    })
}

/// Takes one disruption from the pod's budget, if the pod counts towards one.
fn pay(exchange: &Exchange, pod: Pod, dry_run: bool) -> Result<Result<(), Raced>, Status> {
    let Some(stored) = budget_of(exchange, pod)? else { return Ok(Ok(())) };
    let budget = PodDisruptionBudget::of(&stored);
    let name = budget.metadata().name();
    let status = budget.status();
    let healthy = status.current_healthy();
    let desired = status.desired_healthy();
    exchange.journal.because(format_args!("PodDisruptionBudget `{name}` allows {} more", status.disruptions_allowed()));
    let is_ready = pod.status().conditions().iter().any(|it| it.type_() == "Ready" && it.status() == "True");
    if !is_ready
        && (budget.spec().unhealthy_pod_eviction_policy() == Some("AlwaysAllow") || healthy >= desired && desired > 0)
    {
        exchange.journal.because("the pod is not ready, so its loss disrupts nothing");
        return Ok(Ok(()));
    }
    if status.observed_generation() < budget.metadata().generation() {
        exchange.journal.because("there is no disruption controller here: give the budget a `status`");
        let mut refusal = too_many(format!("The disruption budget {name} is still being processed by the server."));
        refusal.details.get_or_insert_default().retry_after_seconds = Some(10);
        return Err(refusal);
    } else if status.disrupted_pods().len() > MOST_DISRUPTED_PODS {
        let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
        return Err(Status::forbidden("poddisruptionbudget.policy", name, why));
    } else if status.disruptions_allowed() <= 0 {
        return Err(too_many(format!(
            "The disruption budget {name} needs {desired} healthy pods and has {healthy} currently"
        )));
    } else if dry_run {
        return Ok(Ok(()));
    }
    let update = ApiRequest::update(spent(budget, pod.metadata().name(), exchange.server.now())).subresource("status");
    let update = crate::controllers::as_apiserver(update);
    match exchange.server.handle(update).into_result() {
        Err(status) if status.reason == "Conflict" => Ok(Err(Raced)),
        answer => answer.map(|_| Ok(())),
    }
}

fn budget_of(exchange: &Exchange, pod: Pod) -> Result<Option<Object>, Status> {
    if pod::is_finished(pod) || pod.status().phase() == "Pending" || pod.metadata().deletion_timestamp().is_some() {
        exchange.journal.because("no budget protects a pod that is not running");
        return Ok(None);
    }
    let Some(served) = exchange.catalog.preferred(PodDisruptionBudget::RESOURCE) else { return Ok(None) };
    let stored = exchange.server.list(PodDisruptionBudget::RESOURCE, &exchange.sent.namespace);
    let mut budgets = stored.iter().map(|budget| served.convert(budget, exchange.server.features())).filter(|budget| {
        Selector::compile(PodDisruptionBudget::of(budget).spec().selector())
            .is_ok_and(|it| it.matches(pod.metadata().labels()))
    });
    match (budgets.next(), budgets.next()) {
        (only, None) => Ok(only),
        _ => Err(Status::bare(
            "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
        )),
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
        status.conditions().retain(|condition| condition["type"] != "DisruptionAllowed");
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
fn delete(
    exchange: &Exchange,
    mut pod: Object,
    options: &Value,
    dry_run: bool,
) -> Result<Result<Object, Raced>, Status> {
    let server = exchange.server;
    let pods = exchange.parent;
    if !options.is_null() {
        exchange.read_options(options.clone())?;
    }
    exchange.plan_deletion(pods, &pod, &mut options.clone())?;
    if !dry_run && server.features().on(Gate::PodDisruptionConditions) {
        let stored = pod.clone();
        let condition =
            json!({"message": "Eviction API: evicting", "reason": "EvictionByEvictionAPI", "type": "DisruptionTarget"});
        super::set_condition(Arc::make_mut(&mut pod), condition, server.now());
        if pod != stored && server.write(pods, Some(&stored), Write::Put(&mut pod)).is_err() {
            return Ok(Err(Raced));
        }
    }
    let deletion = exchange.plan_deletion(pods, &pod, &mut options.clone())?;
    Ok(server.carry_out(pods, &pod, deletion, dry_run))
}
