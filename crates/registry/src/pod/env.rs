//! Environment variables, and the references to a pod's own fields that downward API volumes share with them.
//!
//! Upstream: `pkg/apis/core/validation`.

use crate::{
    check::{FieldCheck, TextRule},
    formats,
};
use kadmit_api::{Change, Gate, Quantity, Release, View, field::Path, go, names, views::core_v1::*};
use std::collections::BTreeMap;

const FOR_VARIABLES: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
pub(super) const FOR_FILES: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];
/// A variable can hold `status.hostIPs`. Case: `versions/corners-1-24`.
const KNOWS_HOST_IPS: Change = Change::since(Release::V1_29);
const HOST_IPS: &str = "status.hostIPs";
const SEVERAL_SOURCES: &str = "may not have more than one field specified at a time";

pub(super) fn validate(container: Container, at: Path, check: &mut FieldCheck) {
    let relaxed = check.on(Gate::RelaxedEnvironmentVariableValidation);
    let name: TextRule = if relaxed { formats::variable_name } else { formats::strict_variable_name };
    for (index, variable) in container.env().iter().enumerate() {
        let at = at.item("env", index);
        check.required_format(at.child("name"), variable.name(), name);
        if let Some(source) = variable.value_from().present() {
            value_from(source, variable.value(), at.child("valueFrom"), check);
        }
    }

    for (index, source) in container.env_from().iter().enumerate() {
        let list_at = at.child("envFrom");
        let at = at.item("envFrom", index);
        check.optional_format(at.child("prefix"), source.prefix(), name);
        let mut count = 0;
        for field in ["configMapRef", "secretRef"] {
            let Some(reference) = source.json().get(field) else { continue };
            count += 1;
            let at = at.child(field);
            let name = LocalObjectReference::of(reference).name();
            if check.given(at.child("name"), name) {
                check.invalid_each(at.child("name"), name, formats::as_prefix(name, names::dns_subdomain));
            }
        }
        match count {
            0 => check.invalid(list_at, "", "must specify one of: `configMapRef` or `secretRef`"),
            1 => {}
            _ => check.invalid(list_at, "", SEVERAL_SOURCES),
        }
    }
}

/// A `fileKeyRef` reads from an `emptyDir`. `claims` are the volumes that a StatefulSet adds.
pub(super) fn file_volumes(spec: PodSpec, claims: &[&str], at: Path, check: &mut FieldCheck) {
    if !check.on(Gate::EnvFiles) {
        return;
    }
    let own = spec.volumes().iter().map(|volume| (volume.name(), volume.empty_dir().present().is_some()));
    let is_empty_dir: BTreeMap<&str, bool> = own.chain(claims.iter().map(|name| (*name, false))).collect();
    for (list, index, container) in super::containers(spec) {
        let at = at.item(list, index);
        for (index, variable) in container.env().iter().enumerate() {
            let Some(reference) = variable.value_from().file_key_ref().present() else { continue };
            let at = at.item("env", index);
            let at = at.child("valueFrom.fileKeyRef.volumeName");
            match is_empty_dir.get(reference.volume_name()) {
                None => check.not_found(at, reference.volume_name()),
                Some(false) => check.invalid(at, reference.volume_name(), "referenced volume must be of type emptyDir"),
                Some(true) => {}
            }
        }
    }
}

fn value_from(source: EnvVarSource, value: &str, at: Path, check: &mut FieldCheck) {
    if let Some(reference) = source.field_ref().present() {
        field_reference(reference, FOR_VARIABLES, at.child("fieldRef"), check);
    }
    if let Some(reference) = source.resource_field_ref().present() {
        resource_reference(reference, false, at.child("resourceFieldRef"), check);
    }
    for (field, reference) in
        [("configMapKeyRef", source.config_map_key_ref().json()), ("secretKeyRef", source.secret_key_ref().json())]
    {
        if !reference.is_null() {
            let at = at.child(field);
            let selector = SecretKeySelector::of(reference);
            check.format(at.child("name"), selector.name(), names::dns_subdomain);
            check.required_format(at.child("key"), selector.key(), formats::config_key);
        }
    }

    if let Some(reference) = source.file_key_ref().present() {
        let at = at.child("fileKeyRef");
        check.required_format(at.child("key"), reference.key(), formats::variable_name);
        check.required_format(at.child("volumeName"), reference.volume_name(), names::dns_label);
        check.required_format(at.child("path"), reference.path(), formats::no_backsteps);
    }
    match source.json().as_object().map_or(0, serde_json::Map::len) {
        0 if check.on(Gate::EnvFiles) => check.invalid(
            at,
            "",
            "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`",
        ),
        0 => check.invalid(
            at,
            "",
            "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`",
        ),
        _ if !value.is_empty() => check.invalid(at, "", "may not be specified when `value` is not empty"),
        1 => {}
        _ => check.invalid(at, "", SEVERAL_SOURCES),
    }
}

pub(super) fn field_reference(reference: ObjectFieldSelector, supported: &[&str], at: Path, check: &mut FieldCheck) {
    let field = reference.field_path();
    let at_field = at.child("fieldPath");
    if !check.given(at.child("apiVersion"), reference.api_version()) || !check.given(at_field, field) {
        return;
    }
    let subscripted =
        field.strip_suffix("']").and_then(|rest| rest.split_once("['")).filter(|(map, _)| !map.is_empty());
    let problem = match (reference.api_version(), subscripted) {
        ("v1", Some(("metadata.labels", key))) => return check.format(at, key, names::qualified_name),
        ("v1", Some(("metadata.annotations", key))) => {
            return check.invalid_each(at, key, names::qualified_name(&key.to_lowercase()));
        }
        ("v1", Some(_)) => format!("field label does not support subscript: {field}"),
        ("v1", None) => {
            let field = if field == "spec.host" { "spec.nodeName" } else { field };
            let known = FOR_VARIABLES.contains(&field)
                || FOR_FILES.contains(&field)
                || matches!(field, "spec.restartPolicy" | "spec.schedulerName" | "status.phase");
            if known && (field != HOST_IPS || check.has(KNOWS_HOST_IPS)) {
                if supported.contains(&field) && (field != HOST_IPS || check.on(Gate::PodHostIPs)) {
                    return;
                }
                let listed: Vec<&str> =
                    supported.iter().copied().filter(|it| *it != HOST_IPS || check.on(Gate::PodHostIPs)).collect();
                return check.not_supported(at_field, field, &listed);
            }
            format!("field label not supported: {field}")
        }
        (version, _) => format!("unsupported pod version: {version}"),
    };
    check.invalid(at_field, field, format!("error converting fieldPath: {problem}"));
}

pub(super) fn resource_reference(reference: ResourceFieldSelector, in_volume: bool, at: Path, check: &mut FieldCheck) {
    let resource = reference.resource();
    let huge_pages = resource.starts_with("limits.hugepages-") || resource.starts_with("requests.hugepages-");
    if in_volume && reference.container_name().is_empty() {
        check.required(at.child("containerName"), "");
    } else if !huge_pages {
        check.required_one_of(at.child("resource"), resource, RESOURCES);
    }

    let (divisors, what) = match resource.split_once('.') {
        _ if reference.divisor() == Quantity::default() => return,
        Some(("limits" | "requests", "cpu")) => (&["1m", "1"][..], "cpu"),
        Some(("limits" | "requests", "memory")) => (BYTE_DIVISORS, "memory"),
        Some(("limits" | "requests", "ephemeral-storage")) => (BYTE_DIVISORS, "local ephemeral storage"),
        _ if huge_pages => (BYTE_DIVISORS, "hugepages"),
        _ => return,
    };
    if !divisors.contains(&reference.divisor().to_string().as_str()) {
        let values = go::join(divisors, if what == "cpu" { " and " } else { ", " });
        check.invalid(
            at.child("divisor"),
            resource,
            format!("only divisor's values {values} are supported with the {what} resource"),
        );
    }
}
