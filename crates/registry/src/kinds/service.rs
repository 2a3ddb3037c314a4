//! Services: their defaults, what a change of type drops, and their warnings.
//!
//! Upstream: `pkg/registry/core/service`, `pkg/api/service/warnings.go`.

mod address_warnings;
mod addresses;
mod node_ports;
mod validation;

pub(super) use address_warnings::load_balancer_warnings;
pub(super) use validation::load_balancer_address;

use crate::{
    Context, EndpointOptions,
    check::same,
    ip,
    rules::{RETURNS_DELETED, Rules, copy_field, drop_unless_used},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Status, View,
    field::Errors,
    view::{IntOrString, metadata},
    views::core_v1::*,
};
use serde_json::{Value, json};

/// External addresses alone make a Service one that has an external traffic policy. Case: `objects/services`.
const EXTERNAL_IPS_COUNT: Change = Change::since(Release::V1_29);
/// Fields that the type ignores get warnings. Case: `versions/corners-1-24`.
const WARNS_OF_IGNORED: Change = Change::since(Release::V1_29);
/// So do those that a headless Service ignores. Case: `objects/services`.
const WARNS_OF_HEADLESS: Change = Change::since(Release::V1_34);

/// `PreferClose` gets a warning. Case: `versions/v1-35-objects`.
const PREFER_CLOSE_DEPRECATED: Change = Change::since(Release::V1_35);
/// `externalIPs` gets a warning. Case: `versions/v1-36-ingress-class-and-external-ips`.
const EXTERNAL_IPS_DEPRECATED: Change = Change::since(Release::V1_36);

pub(super) static RULES: Rules = Rules {
    endpoint_options: EndpointOptions { allow_create_on_update: true, ..RETURNS_DELETED },
    default,
    prepare,
    prepare_status,
    validate: validation::validate,
    validate_status: validation::status,
    warnings,
    status_warnings: load_balancer_warnings,
    index,
    hidden,
    ..Rules::NONE
};

fn is_headless(spec: ServiceSpec) -> bool {
    spec.cluster_ip() == "None"
}

fn has_node_ports(spec: ServiceSpec) -> bool {
    matches!(spec.type_(), "NodePort" | "LoadBalancer")
}

fn has_health_check(spec: ServiceSpec) -> bool {
    spec.type_() == "LoadBalancer" && spec.external_traffic_policy() == "Local"
}

fn is_external(spec: ServiceSpec, features: &Features) -> bool {
    has_node_ports(spec)
        || spec.type_() == "ClusterIP" && !spec.external_ips().is_empty() && features.has(EXTERNAL_IPS_COUNT)
}

fn default(object: &mut Value, features: &Features) {
    let mut service = ServiceMut::of(object);
    let mut spec = service.spec();
    spec.type_().or("ClusterIP");
    spec.session_affinity().or("None");
    match spec.view().session_affinity() {
        "None" => {
            spec.session_affinity_config().clear();
        }
        "ClientIP" => spec.session_affinity_config().edit().client_ip().edit().timeout_seconds().or(10_800),
        _ => {}
    }

    for mut port in spec.ports().each() {
        port.protocol().or("TCP");
        if matches!(port.view().target_port(), IntOrString::Int(0) | IntOrString::String("")) {
            let number = port.view().port();
            // The server prints this field even when it is zero, which its slot would drop.
            port.json()["targetPort"] = number.into();
        }
    }
    if is_external(spec.view(), features) {
        spec.external_traffic_policy().or("Cluster");
    }
    if matches!(spec.view().type_(), "ClusterIP" | "NodePort" | "LoadBalancer") {
        spec.internal_traffic_policy().or("Cluster");
    }

    if spec.view().type_() == "LoadBalancer" {
        spec.allocate_load_balancer_node_ports().or(true);
        for mut ingress in service.status().load_balancer().ingress().each() {
            if !ingress.view().ip().is_empty() && features.on(Gate::LoadBalancerIPMode) {
                ingress.ip_mode().or("VIP");
            }
        }
    }
}

/// Addresses and ports are allocated before validation, so their errors come alone.
fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let old_spec = old.map(|old| Service::of(old).spec());
    let mut errors = Errors::default();
    let mut service = ServiceMut::of(object);
    let mut spec = service.spec();
    addresses::allocate(&mut spec, old_spec, context, &mut errors);
    if errors.is_empty() {
        node_ports::allocate(&mut spec, old_spec, context, &mut errors)?;
    }
    if !errors.is_empty() {
        return Err(Status::invalid(&context.resource.kind, metadata(object).name(), &errors, context.features));
    }
    if !context.features.on(Gate::ServiceTrafficDistribution) {
        drop_unless_used(spec.json(), old_spec.map(ServiceSpec::json), "trafficDistribution");
    }

    if let Some(old) = old_spec {
        drop_what_the_type_lost(&mut spec, old, context.features);
    }
    if spec.view().type_() != "LoadBalancer" {
        *service.status().load_balancer().json() = json!({});
    }
    Ok(())
}

fn prepare_status(object: &mut Value, _: &Value, context: &Context) {
    if !context.features.on(Gate::LoadBalancerIPMode) {
        for mut it in ServiceMut::of(object).status().load_balancer().ingress().each() {
            it.ip_mode().clear();
        }
    }
}

/// A field that the new type does not have is dropped, unless the client changed it too.
fn drop_what_the_type_lost(spec: &mut ServiceSpecMut, old: ServiceSpec, features: &Features) {
    let mut drop_unless = |needed: &dyn Fn(ServiceSpec) -> bool, fields: &[&str]| {
        for field in fields {
            if needed(old) && !needed(spec.view()) && same(&spec.json()[field], &old.json()[field]) {
                copy_field(spec.json(), &Value::Null, field);
            }
        }
    };

    let of_addresses = ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"];
    drop_unless(&|it| it.type_() != "ExternalName", &of_addresses);
    drop_unless(&has_health_check, &["healthCheckNodePort"]);
    drop_unless(&|it| it.type_() == "LoadBalancer", &["allocateLoadBalancerNodePorts", "loadBalancerClass"]);
    drop_unless(&|it| is_external(it, features), &["externalTrafficPolicy"]);
    let had =
        |port: ServicePort| port.node_port() == 0 || old.ports().iter().any(|it| it.node_port() == port.node_port());
    if has_node_ports(old) && !has_node_ports(spec.view()) && spec.view().ports().iter().all(had) {
        for mut port in spec.ports().each() {
            port.node_port().clear();
        }
    }
}

/// It stays in storage, where the mutating phase and a delete see it.
fn hidden(object: &Value) -> Option<&'static str> {
    if Service::of(object).spec().type_() == "ExternalName" { Some("spec.internalTrafficPolicy") } else { None }
}

fn index(object: &Value) -> Vec<String> {
    let spec = Service::of(object).spec();
    let addresses = spec.cluster_ips().iter().filter_map(ip::parse).map(addresses::term);
    addresses.chain(node_ports::held(spec).map(node_ports::term)).collect()
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let spec = Service::of(object).spec();
    let features = context.features;
    let mut warnings = Vec::new();
    if features.has(WARNS_OF_IGNORED)
        && metadata(object).annotations().contains_key("service.kubernetes.io/topology-aware-hints")
    {
        warnings.push(
            "annotation service.kubernetes.io/topology-aware-hints is deprecated, please use \
             service.kubernetes.io/topology-mode instead"
                .to_owned(),
        );
    }

    warnings.extend(address_warnings::warnings(spec, features));
    if features.has(WARNS_OF_HEADLESS) && is_headless(spec) {
        warnings.extend(ignored_if_headless(spec));
    }
    if features.has(WARNS_OF_IGNORED) {
        warnings.extend(ignored_by_type(spec).map(String::from));
    }
    let uses_external_ips = !spec.external_ips().is_empty() && !is_headless(spec) && spec.type_() != "ExternalName";
    if uses_external_ips && features.has(EXTERNAL_IPS_DEPRECATED) {
        warnings.push("spec.externalIPs is deprecated and may no longer be implemented in some clusters".to_owned());
    }
    if spec.traffic_distribution() == Some("PreferClose") && features.has(PREFER_CLOSE_DEPRECATED) {
        warnings.push(r#"spec.trafficDistribution: "PreferClose" is deprecated; use "PreferSameZone""#.to_owned());
    }
    warnings
}

fn ignored_if_headless(spec: ServiceSpec) -> Vec<String> {
    let mut fields = Vec::new();
    if !spec.load_balancer_ip().is_empty() {
        fields.push("loadBalancerIP");
    }
    if !spec.external_ips().is_empty() {
        fields.push("externalIPs");
    }
    if spec.session_affinity() != "None" {
        fields.push("SessionAffinity");
    }
    fields.iter().map(|field| format!("spec.{field} is ignored for headless services")).collect()
}

fn ignored_by_type(spec: ServiceSpec) -> Option<&'static str> {
    let is_alias = spec.type_() == "ExternalName";
    if is_alias && !spec.external_ips().is_empty() {
        Some(r#"spec.externalIPs is ignored when spec.type is "ExternalName""#)
    } else if !is_alias && !spec.external_name().is_empty() {
        Some(r#"spec.externalName is ignored when spec.type is not "ExternalName""#)
    } else {
        None
    }
}
