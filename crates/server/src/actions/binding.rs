//! A Binding puts a pod on a node. Admission sees the Binding, and not the change to the pod.

use crate::{
    pipeline::{Answer, Exchange},
    storage::Write,
};
use kadmit_admission::{Cluster, Internals, Request, Stage, Verdict};
use kadmit_api::{
    Editor, Features, Gate, Status, View,
    field::Errors,
    go::quote,
    view::Stored,
    views::core_v1::{Binding, Pod, PodMut},
};
use serde_json::{Value, json};
use std::sync::Arc;

pub(super) fn bind(exchange: &Exchange, request: &Request) -> Answer {
    let server = exchange.server;
    let binding = request.view::<Binding>();
    request.checking(Stage::Validation, "validation", || validate(binding, server.features()))?;
    exchange.judge(request)?;
    let name = binding.metadata().name();
    let missing = || Status::not_found(Pod::RESOURCE, name);
    let pods = exchange.catalog.resource("v1", Pod::RESOURCE, "").ok_or_else(missing)?;
    exchange.journal.stage(Stage::Storage, "storage", || {
        exchange.retrying(|| {
            let stored = server.get(Pod::RESOURCE, &request.namespace, name).ok_or_else(missing)?;
            check(binding, Pod::of(&stored))?;
            let mut pod = Value::clone(&stored);
            assign(binding, PodMut::of(&mut pod), server.features());
            super::set_condition(&mut pod, json!({"type": "PodScheduled"}), server.now());
            let written = if request.dry_run {
                Ok(Ok(()))
            } else {
                server.write(pods, Some(&stored), Write::Put(&mut Arc::new(pod)))
            };
            super::success(201).map(|answer| written.map(|_| answer))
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
    let node = pod.spec().node_name();
    let namespace = own.namespace();
    let name = own.name();
    let preconditions =
        [("UID", wanted.uid(), own.uid()), ("ResourceVersion", wanted.resource_version(), own.resource_version())];
    if let Some((what, wanted, own)) =
        preconditions.into_iter().find(|(_, wanted, own)| !wanted.is_empty() && wanted != own)
    {
        let why = format!(
            "StorageError: invalid object, Code: 4, Key: /registry/pods/{namespace}/{name}, ResourceVersion: 0, AdditionalErrorMsg: Precondition failed: {what} in precondition: {wanted}, {what} in object meta: {own}"
        );
        return Err(Status::conflict(Pod::RESOURCE, name, why));
    }
    let why = match node {
        _ if own.deletion_timestamp().is_some() => "is being deleted, cannot be assigned to a host".to_owned(),
        "" if pod.spec().scheduling_gates().is_empty() => return Ok(()),
        "" => "has non-empty .spec.schedulingGates".to_owned(),
        _ => format!("is already assigned to node {}", quote(node)),
    };
    Err(Status::conflict("pods/binding", name, format_args!("pod {name} {why}")))
}

fn assign(binding: Binding, mut pod: PodMut, features: &Features) {
    pod.spec().node_name().set(binding.target().name());
    for (key, value) in binding.metadata().annotations().iter() {
        pod.metadata().annotations().insert(key, value);
    }
    for (key, value) in binding.metadata().labels().iter().filter(|_| features.on(Gate::PodTopologyLabelsAdmission)) {
        pod.metadata().labels().insert(key, value);
    }
    if features.on(Gate::ClearingNominatedNodeNameAfterBinding) {
        pod.status().nominated_node_name().clear();
    }
}
