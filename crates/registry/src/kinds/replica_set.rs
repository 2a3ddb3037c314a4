//! ReplicaSets, the ReplicationControllers that came before them, and bare PodTemplates.
//!
//! Upstream: `pkg/apis/{apps,core}/validation`, `pkg/registry/{apps/replicaset,core/replicationcontroller}`.

use crate::{
    Context,
    check::{FieldCheck, SPEC, same},
    pod::{self, defaults},
    rules::{GenerationRule, RETURNS_DELETED, Rules},
    workload::{self, TEMPLATE},
};
use kadmit_api::{
    Editor, Features, Status, View,
    field::Path,
    names,
    views::{apps_v1::*, core_v1::*},
};
use serde_json::Value;

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::Spec,
    default,
    prepare: workload::drop_disabled,
    prepare_status: workload::drop_disabled_status,
    validate,
    validate_status,
    warnings: workload::warnings,
    ..Rules::NONE
};
pub(super) static CONTROLLER: Rules = Rules {
    default: default_controller,
    validates_twice: |_| true,
    validate: validate_controller,
    warnings: controller_warnings,
    ..RULES
};
pub(super) static POD_TEMPLATE: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    generation: GenerationRule::Spec,
    default: |object, features| defaults::template(PodTemplateMut::of(object).template(), features),
    prepare: prepare_template,
    validate: validate_template,
    warnings: template_warnings,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    let mut set = ReplicaSetMut::of(object);
    set.spec().replicas().or(1);
    defaults::template(set.spec().template(), features);
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    if old.is_some() && !check.has(workload::VALIDATES_ONCE) {
        validate(object, None, check);
    }
    check.metadata_or_update(object, old, names::dns_subdomain);
    let spec = ReplicaSet::of(object).spec();
    check.all_non_negative(SPEC, spec.json(), &["replicas", "minReadySeconds"]);
    workload::replicated(spec.json(), check);
    if let Some(old) = old {
        check.immutable_in_spec(object, old, &["selector"]);
    }
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let fields = [
        "replicas",
        "fullyLabeledReplicas",
        "readyReplicas",
        "availableReplicas",
        "observedGeneration",
        "terminatingReplicas",
    ];
    let bounds = [
        ("fullyLabeledReplicas", "replicas", "status.replicas"),
        ("readyReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "readyReplicas", "readyReplicas"),
    ];
    workload::counts(object, &fields, &bounds, check);
}

fn default_controller(object: &mut Value, features: &Features) {
    let mut controller = ReplicationControllerMut::of(object);
    let labels = controller.view().spec().template().metadata().labels().json().clone();
    controller.metadata().labels().or(labels.clone());
    let mut spec = controller.spec();
    spec.selector().or(labels);
    spec.replicas().or(1);
    if let Some(template) = spec.template().present() {
        defaults::template(template, features);
    }
}

fn validate_controller(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = ReplicationController::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    check.non_negative(SPEC.child("minReadySeconds"), spec.min_ready_seconds());
    if spec.selector().is_empty() {
        check.required(SPEC.child("selector"), "");
    }
    check.non_negative(SPEC.child("replicas"), spec.replicas());
    let Some(template) = spec.template().present() else { return check.required(TEMPLATE, "") };
    if spec.selector().iter().any(|(key, value)| template.metadata().labels().get(key) != Some(value)) {
        workload::mismatch(template, TEMPLATE, check);
    }
    pod::spec::template(template, &[], TEMPLATE, check);
    if spec.replicas() > Some(1) {
        workload::disks_are_read_only(template, check);
    }
    workload::validate_long_running(template, "ReplicationController", check);
}

/// Upstream means to warn of a changed template, but looks at the stored one. Case: `objects/warnings-of-old-kinds`.
fn controller_warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    match old.map(ReplicationController::of) {
        None => workload::warnings(object, None, context),
        Some(old) if same(old.spec().json(), ReplicationController::of(object).spec().json()) => Vec::new(),
        Some(old) => pod::warnings::of(old.spec().template(), TEMPLATE, context.features),
    }
}

fn prepare_template(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let old = old.map(|old| PodTemplate::of(old).template());
    pod::gates::drop_disabled_in_template(PodTemplateMut::of(object).template().json(), old, context.features);
    Ok(())
}

fn validate_template(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    check.metadata_or_update(object, old, names::dns_subdomain);
    pod::spec::template(PodTemplate::of(object).template(), &[], Path::new("template"), check);
}

fn template_warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let template = PodTemplate::of(object).template();
    if old.is_some_and(|old| same(PodTemplate::of(old).template().json(), template.json())) {
        return Vec::new();
    }
    pod::warnings::of(template, Path::new("template"), context.features)
}
