//! ResourceClaims and ResourceClaimTemplates: what is asked for.
//!
//! Upstream: `pkg/apis/resource/validation`, `pkg/registry/resource/{resourceclaim,resourceclaimtemplate}`.

use super::{AS_DECLARATIVE, MOST_ITEMS, allocation, each, effects, opaque, qualified_name, selector, unique};
use crate::{
    Context,
    check::{FieldCheck, NOT_POSITIVE, SPEC},
    rules::{RETURNS_DELETED, Rules, VALIDATED_ONCE, drop_gated, is_used},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View,
    field::{Path, Problem},
    go, names,
    view::{List, Slot, Stored, metadata},
    views::{core_v1::Namespace, resource_v1::*},
};
use serde_json::Value;

/// Tolerations and `distinctAttribute` are dropped while their gates are off. Case: `versions/v1-35-devices`.
const DROPS_ALL_THAT_IS_GATED: Change = Change::since(Release::V1_35);

const ADMIN_LABEL: &str = "resource.kubernetes.io/admin-access";

pub(in crate::kinds) static RULES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    default: default_claim,
    prepare: |object, old, context| {
        drop_disabled(object, old, context.features);
        Ok(())
    },
    prepare_status: allocation::prepare,
    validate: validate_claim,
    validate_status: allocation::validate,
    ..Rules::NONE
};
pub(in crate::kinds) static TEMPLATE: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    default: |object, _| default_spec(ResourceClaimTemplateMut::of(object).spec().spec()),
    prepare: prepare_template,
    validate: validate_template,
    ..Rules::NONE
};

fn default_claim(object: &mut Value, _: &Features) {
    let mut claim = ResourceClaimMut::of(object);
    default_spec(claim.spec());
    if let Some(mut allocation) = claim.status().allocation().present() {
        for mut result in allocation.devices().results().each() {
            default_tolerations(result.tolerations());
        }
    }
}

fn default_spec(mut spec: ResourceClaimSpecMut) {
    for mut request in spec.devices().requests().each() {
        if let Some(exactly) = request.exactly().present() {
            default_request(exactly);
        }
        for mut alternative in request.first_available().each() {
            default_request(ExactDeviceRequestMut::of(alternative.json()));
        }
    }
}

fn default_request(mut request: ExactDeviceRequestMut) {
    request.allocation_mode().or("ExactCount");
    if request.view().allocation_mode() == "ExactCount" {
        request.count().or(1);
    }
    default_tolerations(request.tolerations());
}

fn default_tolerations<'a>(tolerations: Slot<'a, Vec<DeviceTolerationMut<'a>>>) {
    for mut toleration in tolerations.each() {
        toleration.operator().or("Equal");
    }
}

/// A template's `spec` has a claim's `spec` in it, and so is laid out as a claim.
fn prepare_template(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let old = old.map(|old| ResourceClaimTemplate::of(old).spec().json());
    drop_disabled(ResourceClaimTemplateMut::of(object).spec().json(), old, context.features);
    Ok(())
}

pub(super) fn drop_disabled(claim: &mut Value, old: Option<&Value>, features: &Features) {
    if !features.on(Gate::DRAPrioritizedList) {
        drop_gated(claim, old, &["spec.devices.requests.*.firstAvailable"]);
    }
    if !features.on(Gate::DRADeviceTaints) && features.has(DROPS_ALL_THAT_IS_GATED) {
        let fields =
            ["spec.devices.requests.*.exactly.tolerations", "spec.devices.requests.*.firstAvailable.*.tolerations"];
        drop_gated(claim, old, &fields);
    }
    if !features.on(Gate::DRAAdminAccess) {
        let granted = "status.allocation.devices.results.*.adminAccess";
        drop_gated(claim, old, &["spec.devices.requests.*.exactly.adminAccess", granted]);
    }
    if !features.on(Gate::DRADerivedAttributes) {
        let fields = [
            "spec.devices.requests.*.exactly.derivedAttributes",
            "spec.devices.requests.*.firstAvailable.*.derivedAttributes",
        ];
        drop_gated(claim, old, &fields);
    }
    if !features.on(Gate::DRAOptionalNodeOperations) {
        drop_gated(claim, old, &["status.allocation.devices.results.*.skipNodeOperations"]);
    }
    if !features.on(Gate::DRAResourceClaimDeviceStatus) {
        drop_gated(claim, old, &["status.devices"]);
    }
    if !features.on(Gate::DRAConsumableCapacity) && !is_used(old, &["spec.devices.constraints.*.distinctAttribute"]) {
        let fields = [
            "spec.devices.requests.*.exactly.capacity",
            "spec.devices.requests.*.firstAvailable.*.capacity",
            "status.allocation.devices.results.*.shareID",
            "status.allocation.devices.results.*.consumedCapacity",
            "status.devices.*.shareID",
        ];
        drop_gated(claim, old, &fields);
        if features.has(DROPS_ALL_THAT_IS_GATED) {
            drop_gated(claim, old, &["spec.devices.constraints.*.distinctAttribute"]);
        }
    }

    if !features.on(Gate::DRADeviceBindingConditions) {
        let fields = [
            "status.allocation.devices.results.*.bindingConditions",
            "status.allocation.devices.results.*.bindingFailureConditions",
            "status.allocation.allocationTimestamp",
        ];
        drop_gated(claim, old, &fields);
    }
}

fn validate_claim(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = ResourceClaim::of(object).spec();
    if old.is_none() {
        requested_admin_access(spec, object, check);
    }
    check.metadata(object, names::dns_subdomain);
    if old.is_none() || !check.has(AS_DECLARATIVE) {
        validate_spec(spec, SPEC, check);
    }
    if let Some(old) = old {
        check.metadata_update(object, old);
        check.immutable(SPEC, spec.json(), ResourceClaim::of(old).spec().json());
        note_opaque_parameters(spec, check);
    }
    if old.is_some() && !check.has(AS_DECLARATIVE) {
        validate_spec(spec, SPEC, check);
    }
}

fn validate_template(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let template = ResourceClaimTemplate::of(object).spec();
    if old.is_none() {
        requested_admin_access(template.spec(), object, check);
    }
    check.metadata(object, names::dns_subdomain);
    validate_template_spec(template, check);
    if let Some(old) = old {
        check.metadata_update(object, old);
        check.immutable(SPEC, template.json(), ResourceClaimTemplate::of(old).spec().json());
        note_opaque_parameters(template.spec(), check);
        if !check.has(VALIDATED_ONCE) {
            validate_template_spec(template, check);
        }
    }
}

fn validate_template_spec(template: ResourceClaimTemplateSpec, check: &mut FieldCheck) {
    check.template_metadata(SPEC.child("metadata"), SPEC.child("metadata"), template.metadata());
    validate_spec(template.spec(), SPEC.child("spec"), check);
}

fn requested_admin_access(spec: ResourceClaimSpec, object: &Value, check: &mut FieldCheck) {
    let mut requests = spec.devices().requests().iter();
    if let Some(index) = requests.position(|request| request.exactly().admin_access() == Some(true)) {
        admin_access(object, SPEC.item("devices.requests", index).child("adminAccess"), check);
    }
}

/// Only a namespace with a label may have admin access to devices.
pub(super) fn admin_access(object: &Value, at: Path, check: &mut FieldCheck) {
    let name = metadata(object).namespace();
    let Some(namespace) = check.context.objects.get(Namespace::RESOURCE, "", name) else {
        let why = "could not retrieve namespace to verify admin access";
        return check.add(at, Problem::Internal, format!("{why}: namespaces {} not found", go::quote(name)));
    };
    if metadata(&namespace).labels().get(ADMIN_LABEL) != Some("true") {
        let why =
            format!("admin access to devices requires the `{ADMIN_LABEL}: true` label on the containing namespace");
        check.forbidden(at, why);
    }
}

fn validate_spec(spec: ResourceClaimSpec, at: Path, check: &mut FieldCheck) {
    let at = at.child("devices");
    let devices = spec.devices();
    each(devices.requests(), MOST_ITEMS, at.child("requests"), check, validate_request);
    unique(devices.requests().iter().map(|request| request.name()), at.child("requests"), "name", check);
    each(devices.constraints(), MOST_ITEMS, at.child("constraints"), check, |constraint, at, check| {
        request_references(constraint.requests(), devices, at, check);
        validate_constraint(constraint, at, check);
    });
    each(devices.config(), MOST_ITEMS, at.child("config"), check, |config, at, check| {
        request_references(config.requests(), devices, at, check);
        opaque(config.opaque(), at, check);
    });
}

fn validate_request(request: DeviceRequest, at: Path, check: &mut FieldCheck) {
    check.format(at.child("name"), request.name(), names::dns_label);
    let alternatives = request.first_available();
    let one_of = "exactly one of `exactly` or `firstAvailable` is required";
    let has_both = request.exactly().present().is_some() && !alternatives.is_empty();
    if has_both && check.has(AS_DECLARATIVE) {
        return check.invalid(at, Value::Null, format!("{one_of}, but multiple fields are set"));
    }

    let alternatives_at = at.child("firstAvailable");
    each(alternatives, 8, alternatives_at, check, |alternative, at, check| {
        check.format(at.child("name"), alternative.name(), names::dns_label);
        validate_exact(ExactDeviceRequest::of(alternative.json()), at, check);
    });
    unique(alternatives.iter().map(|alternative| alternative.name()), alternatives_at, "name", check);
    if let Some(exactly) = request.exactly().present() {
        validate_exact(exactly, at.child("exactly"), check);
        if has_both {
            check.invalid(at, Value::Null, format!("{one_of}, but multiple fields are set"));
        }
    } else if alternatives.is_empty() {
        check.required(at, one_of);
    }
}

fn validate_exact(request: ExactDeviceRequest, at: Path, check: &mut FieldCheck) {
    check.required_format(at.child("deviceClassName"), request.device_class_name(), names::dns_subdomain);
    selector::validate_all(request.selectors(), at.child("selectors"), check);
    match (request.allocation_mode(), request.count()) {
        ("All", 0) | ("ExactCount", 1..) => {}
        ("All", count) => check.invalid(at.child("count"), count, "must not be specified when allocationMode is 'All'"),
        ("ExactCount", count) => check.invalid(at.child("count"), count, NOT_POSITIVE),
        (other, _) => check.not_supported(at.child("allocationMode"), other, &["All", "ExactCount"]),
    }
    for (index, toleration) in request.tolerations().iter().enumerate() {
        validate_toleration(toleration, at.item("tolerations", index), check);
    }
}

fn validate_toleration(toleration: DeviceToleration, at: Path, check: &mut FieldCheck) {
    check.optional_format(at.child("key"), toleration.key(), names::qualified_name);
    match (toleration.operator(), toleration.value()) {
        ("Exists", "") => {}
        ("Exists", value) => check.invalid(at.child("value"), value, "must be empty for operator `Exists`"),
        ("Equal", value) => check.format(at.child("value"), value, names::label_value),
        (other, _) => check.not_supported(at.child("operator"), other, &["Equal", "Exists"]),
    }
    if !toleration.effect().is_empty() {
        check.one_of(at.child("effect"), toleration.effect(), effects(check));
    }
}

fn validate_constraint(constraint: DeviceConstraint, at: Path, check: &mut FieldCheck) {
    if check.has(super::IN_THE_WORDS_OF_TAGS)
        && let Some(distinct) = constraint.distinct_attribute()
        && constraint.match_attribute().is_some()
    {
        attribute_with_domain(distinct, at.child("distinctAttribute"), check);
    }
    let (field, attribute) = match (constraint.match_attribute(), constraint.distinct_attribute()) {
        (Some(attribute), _) => ("matchAttribute", attribute),
        (None, Some(attribute)) => ("distinctAttribute", attribute),
        (None, None) if check.on(Gate::DRAConsumableCapacity) => {
            let why =
                r#"exactly one of "matchAttribute" or "distinctAttribute" is required, but multiple fields are set"#;
            return check.required(at, why);
        }
        (None, None) => return check.required(at.child("matchAttribute"), ""),
    };
    attribute_with_domain(attribute, at.child(field), check);
}

fn attribute_with_domain(attribute: &str, at: Path, check: &mut FieldCheck) {
    qualified_name(attribute, at, check);
    if check.has(super::IN_THE_WORDS_OF_TAGS)
        && let Some((domain, _)) = attribute.split_once('/')
        && domain.contains(char::is_uppercase)
    {
        check.invalid_each(
            at,
            domain,
            names::dns_subdomain(domain).iter().map(|why| format!("prefix: {why}")).collect(),
        );
    }
    if !attribute.is_empty() && !attribute.contains('/') {
        let why = check.since(
            AS_DECLARATIVE,
            "a fully qualified name must be a domain and a name separated by a slash",
            "must include a domain",
        );
        check.invalid(at, attribute, why);
    }
}

pub(super) fn request_references(references: List<&str>, devices: DeviceClaim, parent: Path, check: &mut FieldCheck) {
    let at = parent.child("requests");
    each(references, MOST_ITEMS, at, check, |name, at, check| request_reference(name, devices, at, check));
    unique(references, at, "", check);
}

/// A request's name, or that and the name of one of its alternatives.
pub(super) fn request_reference(name: &str, devices: DeviceClaim, at: Path, check: &mut FieldCheck) {
    let why = "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'";
    let parts: Vec<&str> = name.split('/').collect();
    if parts.len() > 2 {
        return check.invalid(at, name, why);
    }
    for part in &parts {
        check.format(at, part, names::dns_label);
    }
    let is_known = match (devices.requests().iter().rfind(|request| request.name() == parts[0]), parts.get(1)) {
        (Some(request), Some(alternative)) => request.first_available().iter().any(|it| it.name() == *alternative),
        (request, _) => request.is_some(),
    };
    if !is_known {
        check.invalid(at, name, why);
    }
}

/// The server keeps them as the bytes that it was sent, and kadmit as JSON.
fn note_opaque_parameters(spec: ResourceClaimSpec, check: &FieldCheck) {
    if spec.devices().config().iter().any(|config| !config.opaque().parameters().is_null()) {
        let note = "opaque `parameters` are compared as JSON; a real server refuses an update that reorders their keys";
        (check.context.note)(note.into());
    }
}
