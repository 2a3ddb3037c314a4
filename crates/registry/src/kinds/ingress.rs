//! Ingresses and their classes.

use super::service::{load_balancer_address, load_balancer_warnings};
use crate::{
    Context,
    check::{Check, SPEC, STATUS},
    formats, ip,
    rules::{Generation, Rules},
};
use kadmit_api::{
    Change, Editor, Gate, Release, View,
    field::{BadValue, Path},
    names,
    view::metadata,
    views::networking_v1::*,
};
use serde_json::Value;

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";
/// The class annotation gets a warning, and may stand beside the field if they agree.
const ANNOTATION_DEPRECATED: Change = Change::since(Release::V1_29);

pub(super) static RULES: Rules = Rules {
    generation: Generation::Spec,
    validate,
    validate_status,
    warnings,
    status_warnings: load_balancer_warnings,
    ..Rules::NONE
};
pub(super) static CLASS: Rules = Rules {
    generation: Generation::Spec,
    default: |object, _| {
        if let Some(mut parameters) = IngressClassMut::of(object).spec().parameters().present() {
            parameters.scope().or("Cluster");
        }
    },
    validate: validate_class,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut Check) {
    let spec = Ingress::of(object).spec();
    old.into_iter().for_each(|old| check.metadata_update(object, old));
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
    match metadata(object).annotations().get(CLASS_ANNOTATION).filter(|_| old.is_none()) {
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

fn rule(rule: IngressRule, at: Path, check: &mut Check) {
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
    Vec::from_iter((!path.starts_with('/')).then(|| "must be an absolute path".to_owned()))
}

fn literal_path(path: &str) -> Vec<String> {
    let inside = ["//", "/./", "/../", "%2f", "%2F"].into_iter().filter(|it| path.contains(it));
    let ends = ["/..", "/."].into_iter().filter(|it| path.ends_with(it));
    let mut complaints = absolute_path(path);
    complaints.extend(
        inside.map(|it| format!("must not contain '{it}'")).chain(ends.map(|it| format!("cannot end with '{it}'"))),
    );
    complaints
}

fn backend(backend: IngressBackend, at: Path, check: &mut Check) {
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

fn reference(reference: &Value, at: Path, check: &mut Check) {
    if let Some(group) = reference["apiGroup"].as_str() {
        check.format(at.child("apiGroup"), group, names::dns_subdomain);
    }
    for field in ["kind", "name"] {
        match reference[field].as_str().unwrap_or_default() {
            "" => check.required_once_with(at.child(field), &format!("{field} is required")),
            text => check.format(at.child(field), text, formats::path_segment),
        }
    }
}

fn validate_status(object: &Value, _: &Value, check: &mut Check) {
    for (index, point) in Ingress::of(object).status().load_balancer().ingress().iter().enumerate() {
        load_balancer_address(point.ip(), point.hostname(), STATUS.item("loadBalancer.ingress", index), check);
    }
}

fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let relies_on_annotation = metadata(object).annotations().contains_key(CLASS_ANNOTATION)
        && Ingress::of(object).spec().ingress_class_name().is_none();
    let warning =
        || format!("annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead");
    Vec::from_iter((relies_on_annotation && old.is_none() && context.features.has(ANNOTATION_DEPRECATED)).then(warning))
}

fn validate_class(object: &Value, old: Option<&Value>, check: &mut Check) {
    let spec = IngressClass::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    if let Some(old) = old {
        check.all_immutable(SPEC, spec.json(), &old["spec"], &["controller"]);
    }
    check.at_most_bytes(SPEC.child("controller"), spec.controller(), 250);
    check.domain_prefixed_path(SPEC.child("controller"), spec.controller());
    let (Some(parameters), at) = (spec.parameters().present(), SPEC.child("parameters")) else { return };
    reference(parameters.json(), at, check);
    match (parameters.scope(), parameters.namespace()) {
        (Some("Namespace"), None) => check.required(at.child("namespace"), "`parameters.scope` is set to 'Namespace'"),
        (Some("Namespace"), Some(name)) => check.format(at.child("namespace"), name, names::dns_label),
        (Some("Cluster"), Some(_)) => check.forbidden(at.child("namespace"), "`parameters.scope` is set to 'Cluster'"),
        (scope, _) => check.one_of(at.child("scope"), scope, &["Cluster", "Namespace"]),
    }
}
