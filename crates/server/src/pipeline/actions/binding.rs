//! A Binding puts a pod on a node. Admission sees the Binding, and not the change to the pod.
//!
//! Upstream: `pkg/registry/core/pod/storage/storage.go`.

use crate::{
    pipeline::scope::{Answer, RequestScope, precondition_failed},
    storage::Write,
};
use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{
    Editor, Features, Gate, Status, View,
    field::Errors,
    go::quote,
    view::Stored,
    views::core_v1::{Binding, Pod, PodMut},
};
use serde_json::{Value, json};
use std::sync::Arc;

pub(super) fn bind(scope: &RequestScope, request: &Request) -> Answer {
    let server = scope.server;
    let binding = request.view::<Binding>();
    request.checking(Stage::Validation, "validation", || validate(binding, server.features()))?;
    scope.run_validating_chain(request)?;

    let name = binding.metadata().name();
    let missing = || Status::not_found(Pod::RESOURCE, name);
    let pods = scope.catalog.resource("v1", Pod::RESOURCE, "").ok_or_else(missing)?;
    scope.journal.stage(Stage::Storage, "storage", || {
        scope.retry_on_race(|| {
            let stored = server.get(Pod::RESOURCE, &request.namespace, name).ok_or_else(missing)?;
            check(binding, Pod::of(&stored))?;
            let mut pod = Value::clone(&stored);
            assign(binding, PodMut::of(&mut pod), server.features());
            super::set_condition(&mut pod, json!({"type": "PodScheduled"}), server.now());
            if !request.dry_run {
                scope.write(pods, Some(&stored), Write::Put(&mut Arc::new(pod)))?;
            }
            Ok(super::success(201))
        })
    })
}

fn validate(binding: Binding, features: &Features) -> Verdict {
    let target = binding.target();
    let mut errors = Errors::default();
    if !matches!(target.kind(), "" | "Node") {
        errors.not_supported("target.kind", target.kind(), &["Node", "<empty>"]);
    }
    if target.name().is_empty() {
        errors.required("target.name", "");
    }
    if errors.is_empty() { Ok(()) } else { Err(Status::bare(errors.message(features))) }
}

fn check(binding: Binding, pod: Pod) -> Verdict {
    let wanted = binding.metadata();
    let own = pod.metadata();
    let name = own.name();
    let preconditions =
        [("UID", wanted.uid(), own.uid()), ("ResourceVersion", wanted.resource_version(), own.resource_version())];
    for (what, wanted, found) in preconditions {
        if !wanted.is_empty() && wanted != found {
            let key = format!("/registry/pods/{}/{name}", own.namespace());
            return Err(Status::conflict(Pod::RESOURCE, name, precondition_failed(&key, what, wanted, found)));
        }
    }

    let why = if own.deletion_timestamp().is_some() {
        "is being deleted, cannot be assigned to a host".to_owned()
    } else if !pod.spec().node_name().is_empty() {
        format!("is already assigned to node {}", quote(pod.spec().node_name()))
    } else if !pod.spec().scheduling_gates().is_empty() {
        "has non-empty .spec.schedulingGates".to_owned()
    } else {
        return Ok(());
    };
    Err(Status::conflict("pods/binding", name, format_args!("pod {name} {why}")))
}

fn assign(binding: Binding, mut pod: PodMut, features: &Features) {
    pod.spec().node_name().set(binding.target().name());
    for (key, value) in binding.metadata().annotations().iter() {
        pod.metadata().annotations().insert(key, value);
    }
    if features.on(Gate::PodTopologyLabelsAdmission) {
        for (key, value) in binding.metadata().labels().iter() {
            pod.metadata().labels().insert(key, value);
        }
    }
    if features.on(Gate::ClearingNominatedNodeNameAfterBinding) {
        pod.status().nominated_node_name().clear();
    }
}
