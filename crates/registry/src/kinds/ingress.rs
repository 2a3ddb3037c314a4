//! Ingresses and their classes.
//!
//! Upstream: `pkg/apis/networking/validation`, `pkg/registry/networking/{ingress,ingressclass}`.

use super::service::{load_balancer_address, load_balancer_warnings};
use crate::{
    Context,
    check::{FieldCheck, SPEC, STATUS},
    formats, ip,
    rules::{GenerationRule, Rules},
};
use kadmit_api::{
    Change, Editor, Gate, Release, View,
    field::{BadValue, Path},
    names,
    view::metadata,
    views::{core_v1::TypedLocalObjectReference, networking_v1::*},
};
use serde_json::Value;

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";
/// The class annotation gets a warning, and may stand beside the field if they agree.
/// Case: `plugins/ingress-class-and-external-ips`.
const ANNOTATION_DEPRECATED: Change = Change::since(Release::V1_29);

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::Spec,
    validate,
    validate_status,
    warnings,
    status_warnings: load_balancer_warnings,
    ..Rules::NONE
};
pub(super) static CLASS: Rules = Rules {
    generation: GenerationRule::Spec,
    default: |object, _| {
        if let Some(mut parameters) = IngressClassMut::of(object).spec().parameters().present() {
            parameters.scope().or("Cluster");
        }
    },
    validate: validate_class,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = Ingress::of(object).spec();
    if let Some(old) = old {
        check.metadata_update(object, old);
    }
    check.metadata(object, names::dns_subdomain);
    if let Some(default) = spec.default_backend().present() {
        backend(default, SPEC.child("defaultBackend"), check);
    } else if spec.rules().is_empty() {
        let rules = BadValue::Typed("[]networking.IngressRule", check.as_sent(SPEC.child("rules"), &Value::Null));
        check.invalid(SPEC, rules, "either `defaultBackend` or `rules` must be specified");
    }

    for (index, it) in spec.rules().iter().enumerate() {
        rule(it, SPEC.item("rules", index), check);
    }
    for (index, tls) in spec.tls().iter().enumerate() {
        let at = SPEC.item("tls", index);
        for (index, name) in tls.hosts().iter().enumerate() {
            check.format(at.item("hosts", index), name, host);
        }
        check.optional_format(at.child("secretName"), tls.secret_name(), names::dns_subdomain);
    }

    let Some(class) = spec.ingress_class_name() else { return };
    check.format(SPEC.child("ingressClassName"), class, names::dns_subdomain);
    let at = Path::new("annotations.kubernetes.io/ingress.class");
    match metadata(object).annotations().get(CLASS_ANNOTATION) {
        _ if old.is_some() => {}
        Some(other) if !check.has(ANNOTATION_DEPRECATED) => {
            check.invalid(at, other, "can not be set when the class field is also set")
        }
        Some(other) if other != class => {
            check.invalid(at, other, "must match `ingressClassName` when both are specified")
        }
        _ => {}
    }
}

fn host(name: &str) -> Vec<String> {
    if name.contains('*') { formats::wildcard_subdomain(name) } else { names::dns_subdomain(name) }
}

fn rule(rule: IngressRule, at: Path, check: &mut FieldCheck) {
    if ip::parse(rule.host()).is_some() {
        check.invalid(at.child("host"), rule.host(), "must be a DNS name, not an IP address");
    }
    check.optional_format(at.child("host"), rule.host(), host);
    let Some(http) = rule.http().present() else { return };
    check.all_given(at.child("http"), http.json(), &["paths"]);
    for (index, route) in http.paths().iter().enumerate() {
        let at = at.item("http.paths", index);
        match route.path_type() {
            None => {
                check.required(at.child("pathType"), "pathType must be specified");
                continue;
            }
            Some("Exact" | "Prefix") => check.format(at.child("path"), route.path(), literal_path),
            Some("ImplementationSpecific") => check.optional_format(at.child("path"), route.path(), absolute_path),
            Some(other) => {
                check.not_supported(at.child("pathType"), other, &["Exact", "ImplementationSpecific", "Prefix"])
            }
        }
        backend(route.backend(), at.child("backend"), check);
    }
}

fn absolute_path(path: &str) -> Vec<String> {
    if path.starts_with('/') { Vec::new() } else { vec!["must be an absolute path".to_owned()] }
}

fn literal_path(path: &str) -> Vec<String> {
    let mut complaints = absolute_path(path);
    for sequence in ["//", "/./", "/../", "%2f", "%2F"] {
        if path.contains(sequence) {
            complaints.push(format!("must not contain '{sequence}'"));
        }
    }
    for suffix in ["/..", "/."] {
        if path.ends_with(suffix) {
            complaints.push(format!("cannot end with '{suffix}'"));
        }
    }
    complaints
}

fn backend(backend: IngressBackend, at: Path, check: &mut FieldCheck) {
    let service = match (backend.resource().present(), backend.service().present()) {
        (Some(_), Some(_)) => return check.invalid(at, "", "cannot set both resource and service backends"),
        (None, None) => return check.invalid(at, "", "resource or service backend is required"),
        (Some(resource), None) => return reference(resource.json(), at.child("resource"), check),
        (None, Some(service)) => service,
    };
    let name = if check.on(Gate::RelaxedServiceNameValidation) { names::dns_label } else { names::dns_1035_label };
    check.required_format(at.child("service.name"), service.name(), name);
    match (service.port().name(), service.port().number()) {
        ("", 0) => check.required(at, "port name or number is required"),
        ("", number) => check.port(at.child("service.port.number"), number),
        (name, 0) => check.format(at.child("service.port.name"), name, formats::port_name),
        _ => check.invalid(at, "", "cannot set both port name & port number"),
    }
}

fn reference(reference: &Value, at: Path, check: &mut FieldCheck) {
    let reference = TypedLocalObjectReference::of(reference);
    if let Some(group) = reference.api_group() {
        check.format(at.child("apiGroup"), group, names::dns_subdomain);
    }
    for (field, text) in [("kind", reference.kind()), ("name", reference.name())] {
        match text {
            "" => check.required_once_with(at.child(field), &format!("{field} is required")),
            text => check.format(at.child(field), text, formats::path_segment),
        }
    }
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    for (index, point) in Ingress::of(object).status().load_balancer().ingress().iter().enumerate() {
        load_balancer_address(point.ip(), point.hostname(), STATUS.item("loadBalancer.ingress", index), check);
    }
}

fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let relies_on_annotation = metadata(object).annotations().contains_key(CLASS_ANNOTATION)
        && Ingress::of(object).spec().ingress_class_name().is_none();
    if !relies_on_annotation || old.is_some() || !context.features.has(ANNOTATION_DEPRECATED) {
        return Vec::new();
    }
    vec![format!("annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead")]
}

fn validate_class(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = IngressClass::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    if let Some(old) = old {
        check.immutable_in_spec(object, old, &["controller"]);
    }
    check.at_most_bytes(SPEC.child("controller"), spec.controller(), 250);
    check.domain_prefixed_path(SPEC.child("controller"), spec.controller());
    let Some(parameters) = spec.parameters().present() else { return };
    let at = SPEC.child("parameters");
    reference(parameters.json(), at, check);
    match (parameters.scope(), parameters.namespace()) {
        (Some("Namespace"), None) => check.required(at.child("namespace"), "`parameters.scope` is set to 'Namespace'"),
        (Some("Namespace"), Some(name)) => check.format(at.child("namespace"), name, names::dns_label),
        (Some("Cluster"), Some(_)) => check.forbidden(at.child("namespace"), "`parameters.scope` is set to 'Cluster'"),
        (scope, _) => check.one_of(at.child("scope"), scope, &["Cluster", "Namespace"]),
    }
}
