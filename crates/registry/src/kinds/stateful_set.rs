//! StatefulSets.
//!
//! Upstream: `pkg/apis/apps/validation`, `pkg/registry/apps/statefulset`.

use super::claim;
use crate::{
    Context,
    check::{FieldCheck, SPEC, quoted, same_except},
    pod::{self, defaults},
    rules::{GenerationRule, Rules, drop_each_gated},
    workload::{self, TEMPLATE},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View, go, names,
    views::{apps_v1::*, core_v1::PodTemplateSpecMut},
};
use serde_json::Value;

/// The name must be a DNS label. Case: `objects/statefulsets-and-daemonsets`.
const NAME_IS_A_LABEL: Change = Change::since(Release::V1_29);
/// A new set's `serviceName` must be a DNS label. Case: `versions/v1-32-more-workload-rules`.
const SERVICE_NAME_CHECKED: Change = Change::since(Release::V1_33);
/// The history limit may change. Case: `versions/v1-32-more-workload-rules`.
const HISTORY_MAY_CHANGE: Change = Change::since(Release::V1_33);
/// The pod template and the claim templates are validated. Case: `gaps/empty-is-not-absent`.
const TEMPLATES_CHECKED: Change = Change::since(Release::V1_34);

/// Each field that may not change gets an error of its own. Case: `versions/v1-37-objects`.
const NAMES_WHAT_IS_IMMUTABLE: Change = Change::since(Release::V1_37);

pub(super) static RULES: Rules =
    Rules { generation: GenerationRule::Spec, default, prepare, validate, validate_status, warnings, ..Rules::NONE };

fn default(object: &mut Value, features: &Features) {
    let mut set = StatefulSetMut::of(object);
    let mut spec = set.spec();
    spec.pod_management_policy().or("OrderedReady");
    spec.replicas().or(1);
    spec.revision_history_limit().or(10);
    defaults::template(spec.template(), features);
    if features.on(Gate::StatefulSetAutoDeletePVC) {
        let mut retention = spec.persistent_volume_claim_retention_policy().edit();
        retention.when_deleted().or("Retain");
        retention.when_scaled().or("Retain");
    }

    for mut template in spec.volume_claim_templates().each() {
        template.api_version().set("v1");
        template.kind().set("PersistentVolumeClaim");
        claim::default(template);
    }
    let mut strategy = spec.update_strategy();
    if strategy.view().type_().is_empty() {
        strategy.type_().set("RollingUpdate");
        strategy.rolling_update().edit();
    }

    let rolls = strategy.view().type_() == "RollingUpdate";
    if rolls && let Some(mut rolling) = strategy.rolling_update().present() {
        rolling.partition().or(0);
        if features.on(Gate::MaxUnavailableStatefulSet) {
            rolling.max_unavailable().or(1);
        }
    }
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let gated = [
        (Gate::StatefulSetAutoDeletePVC, "spec.persistentVolumeClaimRetentionPolicy"),
        (Gate::StatefulSetStartOrdinal, "spec.ordinals"),
        (Gate::MaxUnavailableStatefulSet, "spec.updateStrategy.rollingUpdate.maxUnavailable"),
    ];
    drop_each_gated(object, old, &gated, context.features);
    workload::drop_disabled(object, old, context)
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = StatefulSet::of(object).spec();
    let name = if check.has(NAME_IS_A_LABEL) { names::dns_label } else { names::dns_subdomain };
    check.metadata_or_update(object, old, name);
    policies(spec, check);
    if old.is_none() && check.has(TEMPLATES_CHECKED) {
        for (index, template) in spec.volume_claim_templates().iter().enumerate() {
            claim::validate_spec(template.spec(), SPEC.item("volumeClaimTemplates", index).child("spec"), check);
        }
    }

    check.all_non_negative(SPEC, spec.json(), &["replicas", "minReadySeconds"]);
    check.non_negative(SPEC.child("ordinals.start"), spec.ordinals().start());
    if old.is_none() && check.has(SERVICE_NAME_CHECKED) {
        check.optional_format(SPEC.child("serviceName"), spec.service_name(), names::dns_label);
    }
    match workload::selector(spec.json(), "statefulset", check) {
        None => check.invalid(SPEC.child("selector"), quoted(spec.selector().json()), ""),
        Some(selector) => {
            workload::selects(&selector, spec.template(), TEMPLATE, check);
            check.unless_already_broken(spec, old.map(|old| StatefulSet::of(old).spec()), template);
        }
    }

    workload::validate_long_running(spec.template(), "StatefulSet", check);
    if let Some(old) = old {
        validate_update(spec.json(), StatefulSet::of(old).spec().json(), check);
    }
}

fn template(spec: StatefulSetSpec, check: &mut FieldCheck) {
    let template = spec.template();
    let meta = spec.template().metadata();
    if check.has(TEMPLATES_CHECKED) {
        let claims =
            std::collections::BTreeSet::from_iter(spec.volume_claim_templates().iter().map(|it| it.metadata().name()));
        // The controller gives each pod its own.
        let mut unnamed = template.json().clone();
        let mut editor = PodTemplateSpecMut::of(&mut unnamed);
        editor.spec().hostname().clear();
        editor.spec().subdomain().clear();
        pod::spec::template(View::of(&unnamed), &Vec::from_iter(claims), TEMPLATE, check);
    }
    check.labels(TEMPLATE.child("labels"), meta.labels());
    check.annotations(TEMPLATE.child("annotations"), meta.annotations());
    pod::annotations::validate(meta.annotations(), template.spec(), TEMPLATE.child("annotations"), check);
}

fn policies(spec: StatefulSetSpec, check: &mut FieldCheck) {
    if !matches!(spec.pod_management_policy(), "OrderedReady" | "Parallel") {
        check.invalid(
            SPEC.child("podManagementPolicy"),
            spec.pod_management_policy(),
            "must be 'OrderedReady' or 'Parallel'",
        );
    }

    let strategy = spec.update_strategy();
    let at = SPEC.child("updateStrategy.rollingUpdate");
    match (strategy.type_(), strategy.rolling_update().present()) {
        ("OnDelete" | "RollingUpdate", None) => {}
        ("OnDelete", Some(rolling)) => {
            check.invalid(at, quoted(rolling.json()), "only allowed for updateStrategy 'RollingUpdate'")
        }
        ("RollingUpdate", Some(rolling)) => {
            check.non_negative(at.child("partition"), rolling.partition());
            if let Some(amount) = kadmit_api::view::get(rolling.json(), "maxUnavailable") {
                let at = at.child("maxUnavailable");
                check.count_or_percent(at, amount);
                if workload::number(amount) == 0 {
                    let shown = check.int_or_string(amount);
                    check.invalid(at, shown, "cannot be 0");
                }
                check.at_most_all(at, amount);
            }
        }
        _ => check.invalid(
            SPEC.child("updateStrategy"),
            quoted(strategy.json()),
            "must be 'RollingUpdate' or 'OnDelete'",
        ),
    }

    for field in ["whenDeleted", "whenScaled"] {
        let policy = spec.persistent_volume_claim_retention_policy().json()[field].as_str();
        check.one_of(SPEC.child("persistentVolumeClaimRetentionPolicy").child(field), policy, &["Retain", "Delete"]);
    }
}

fn validate_update(spec: &Value, old: &Value, check: &mut FieldCheck) {
    if check.has(NAMES_WHAT_IS_IMMUTABLE) {
        let fixed = ["selector", "volumeClaimTemplates", "serviceName", "podManagementPolicy"];
        return check.all_immutable(SPEC, spec, old, &fixed);
    }

    let mut mutable = vec![
        "replicas",
        "ordinals",
        "template",
        "updateStrategy",
        "revisionHistoryLimit",
        "persistentVolumeClaimRetentionPolicy",
    ];
    mutable.retain(|field| match *field {
        "ordinals" => check.on(Gate::StatefulSetStartOrdinal),
        "revisionHistoryLimit" => check.has(HISTORY_MAY_CHANGE),
        _ => true,
    });
    let listed = go::join(mutable.iter().map(|field| format!("'{field}'")), ", ");
    mutable.push("minReadySeconds");
    if !same_except(spec, old, &mutable) {
        let why =
            format!("updates to statefulset spec for fields other than {listed} and 'minReadySeconds' are forbidden");
        check.forbidden(SPEC, why);
    }
}

fn validate_status(object: &Value, old: &Value, check: &mut FieldCheck) {
    let fields = [
        "replicas",
        "readyReplicas",
        "currentReplicas",
        "updatedReplicas",
        "availableReplicas",
        "observedGeneration",
        "collisionCount",
    ];
    let bounds = [
        ("readyReplicas", "replicas", "status.replicas"),
        ("currentReplicas", "replicas", "status.replicas"),
        ("updatedReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "readyReplicas", check.since(NAME_IS_A_LABEL, "status.readyReplicas", "readyReplicas")),
    ];
    workload::counts(object, &fields, &bounds, check);
    workload::collisions_only_grow(object, old, check);
}

fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let spec = StatefulSet::of(object).spec();
    let mut warnings = workload::template_warnings(object, old, context);
    for (index, template) in spec.volume_claim_templates().iter().enumerate() {
        let at = SPEC.item("volumeClaimTemplates", index);
        claim::spec_warnings(
            template.spec(),
            if old.is_some() { at.child("Spec") } else { at },
            context.features,
            &mut warnings,
        );
    }
    if spec.revision_history_limit() < Some(0) && context.features.has(HISTORY_MAY_CHANGE) {
        let why = "a negative value retains all historical revisions; a value >= 0 is recommended";
        warnings.push(format!("spec.revisionHistoryLimit: {why}"));
    }
    warnings
}
