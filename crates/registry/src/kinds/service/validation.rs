//! The validation of Services.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::{EXTERNAL_IPS_COUNT, has_health_check, is_external, is_headless};
use crate::{
    check::{FieldCheck, METADATA, SPEC, STATUS, Seen, TERSE_MESSAGES, quoted},
    ip,
};
use kadmit_api::{
    Change, Gate, Release, View,
    field::{BadValue, Path},
    names,
    view::{Map, metadata},
    views::core_v1::*,
};
use serde_json::Value;

/// An error names the wrong source range, and not the whole list. Case: `random/source-ranges-1.29`.
const NAMES_THE_RANGE: Change = Change::since(Release::V1_30);
/// The annotation for topology has a new name. Case: `versions/corners-1-24`.
const HAS_TOPOLOGY_MODE: Change = Change::since(Release::V1_29);
const RANGES_ANNOTATION: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_FOR_LOAD_BALANCERS: &str = "may only be used when `type` is 'LoadBalancer'";

pub(super) fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = Service::of(object).spec();
    if let Some(old) = old {
        check.metadata_update(object, old);
        validate_update(spec, Service::of(old).spec(), check);
    }
    check.metadata(
        object,
        if check.on(Gate::RelaxedServiceNameValidation) { names::dns_label } else { names::dns_1035_label },
    );
    topology_annotations(metadata(object).annotations(), check);
    by_type(spec, check);
    ports(spec, check);
    check.labels(SPEC.child("selector"), spec.selector());
    check.one_of(SPEC.child("sessionAffinity"), spec.session_affinity(), &["ClientIP", "None"]);
    if let Some(seconds) = spec.session_affinity_config().client_ip().timeout_seconds()
        && !(1..=86_400).contains(&seconds)
    {
        let at = SPEC.child("sessionAffinityConfig.clientIP.timeoutSeconds");
        check.invalid(at, seconds, "must be greater than 0 and less than 86400");
    }

    addresses(spec, check);
    for (index, address) in spec.external_ips().iter().enumerate() {
        if check.ip(SPEC.item("externalIPs", index), address).is_some() {
            check.routable_ip(SPEC.item("externalIPs", index), address);
        }
    }
    check.one_of(SPEC.child("type"), spec.type_(), &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    distinct_ports(spec, check);
    source_ranges(object, check);
    load_balancer(spec, check);
    traffic(spec, check);
}

fn topology_annotations(annotations: Map<&str>, check: &mut FieldCheck) {
    const MODE: &str = "service.kubernetes.io/topology-mode";
    const HINTS: &str = "service.kubernetes.io/topology-aware-hints";
    if let (Some(mode), Some(hints)) = (annotations.get(MODE), annotations.get(HINTS))
        && mode != hints
        && check.has(HAS_TOPOLOGY_MODE)
    {
        let why = format!("must match annotations[{HINTS}] when both are specified");
        check.invalid(METADATA.entry("annotations", MODE), mode, why);
    }
}

fn by_type(spec: ServiceSpec, check: &mut FieldCheck) {
    if spec.ports().is_empty() && !is_headless(spec) && spec.type_() != "ExternalName" {
        check.required(SPEC.child("ports"), "");
    }
    match spec.type_() {
        type_ @ ("LoadBalancer" | "NodePort") if is_headless(spec) => {
            check.invalid(SPEC.item("clusterIPs", 0), "None", format!("may not be set to 'None' for {type_} services"));
        }
        "ExternalName" => {
            for field in
                ["clusterIPs", "ipFamilies", "ipFamilyPolicy"].into_iter().filter(|it| !spec.json()[it].is_null())
            {
                check.forbidden(SPEC.child(field), "may not be set for ExternalName services");
            }
            let name = spec.external_name();
            check.required_format(
                SPEC.child("externalName"),
                name.strip_suffix('.').unwrap_or(name),
                names::dns_subdomain,
            );
        }
        _ => {}
    }
}

fn ports(spec: ServiceSpec, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, port) in spec.ports().iter().enumerate() {
        let at = SPEC.item("ports", index);
        let name = port.name();
        if spec.ports().len() > 1 || !name.is_empty() {
            check.required_format(at.child("name"), name, names::dns_label);
        }
        if !name.is_empty() && seen.repeats(name) {
            check.duplicate(at.child("name"), name);
        }
        check.port(at.child("port"), port.port());
        check.protocol(at.child("protocol"), port.protocol());
        check.port_or_name(at.child("targetPort"), port.target_port());
        if let Some(protocol) = port.app_protocol() {
            check.format(at.child("appProtocol"), protocol, names::qualified_name);
        }
    }
}

fn distinct_ports(spec: ServiceSpec, check: &mut FieldCheck) {
    let ports = || spec.ports().iter().enumerate();
    let on_nodes = || ports().filter(|(_, port)| port.node_port() != 0);
    if spec.type_() == "ClusterIP" {
        for (index, _) in on_nodes() {
            check.forbidden(SPEC.item("ports", index).child("nodePort"), "may not be used when `type` is 'ClusterIP'");
        }
    }

    let mut seen = Seen::new();
    for (index, port) in on_nodes() {
        if seen.repeats((port.protocol(), port.node_port())) {
            check.duplicate(SPEC.item("ports", index).child("nodePort"), port.node_port());
        }
    }
    let mut seen = Seen::new();
    for (index, port) in ports() {
        if seen.repeats((port.protocol(), port.port())) {
            let protocol = port.protocol();
            let number = port.port();
            let dump = format!(
                "core.ServicePort{{Name:\"\", Protocol:{protocol:?}, AppProtocol:(*string)(nil), Port:{number}, \
             TargetPort:intstr.IntOrString{{Type:0, IntVal:0, StrVal:\"\"}}, NodePort:0}}"
            );
            let shown = check.since(TERSE_MESSAGES, quoted(port.json()), BadValue::Raw(dump));
            check.duplicate(SPEC.item("ports", index), shown);
        }
    }
}

pub(super) fn addresses(spec: ServiceSpec, check: &mut FieldCheck) {
    let list = spec.cluster_ips();
    let families = spec.ip_families();
    let at = SPEC.child("clusterIPs");
    if spec.type_() == "ExternalName" {
        return;
    } else if spec.cluster_ip().is_empty() && !list.is_empty() {
        check.invalid(at, quoted(list.json()), "must be empty when `clusterIP` is not specified");
    } else if list.get(0).is_some_and(|first| first != spec.cluster_ip()) {
        check.invalid(at, quoted(list.json()), "first value must match `clusterIP`");
    }

    let mut seen = Seen::new();
    for (index, family) in families.iter().enumerate() {
        check.one_of(SPEC.item("ipFamilies", index), family, &["IPv4", "IPv6"]);
        if seen.repeats(family) {
            check.duplicate(SPEC.item("ipFamilies", index), family);
        }
    }

    check.one_of(
        SPEC.child("ipFamilyPolicy"),
        spec.ip_family_policy(),
        &["PreferDualStack", "RequireDualStack", "SingleStack"],
    );
    if list.get(0) == Some("None") {
        if list.len() > 1 {
            check.invalid(at, quoted(list.json()), "'None' must be the first and only value");
        }
        return;
    }

    let mut parsed = Vec::new();
    for (index, text) in list.iter().enumerate() {
        parsed.push(check.ip(at.index(index), text).map(ip::family));
    }
    if list.len() > 2 {
        check.invalid(at, quoted(list.json()), "may only hold up to 2 values");
    }

    let Some(parsed) = parsed.into_iter().collect::<Option<Vec<_>>>() else { return };
    if parsed.len() > 1 && parsed.iter().all(|family| *family == parsed[0]) {
        check.invalid(at, quoted(list.json()), "may specify no more than one IP for each IP family");
    }
    for (index, (family, actual)) in families.iter().zip(parsed).enumerate() {
        if matches!(family, "IPv4" | "IPv6") && family != actual {
            let why = format!("expected an {family} value as indicated by `ipFamilies[{index}]`");
            check.invalid(at.index(index), list.get(index), why);
        }
    }
}

fn source_ranges(object: &Value, check: &mut FieldCheck) {
    let spec = Service::of(object).spec();
    let (at, ranges): (_, Vec<&str>) = match metadata(object).annotations().get(RANGES_ANNOTATION).map(str::trim) {
        _ if !spec.load_balancer_source_ranges().is_empty() => {
            (SPEC.child("LoadBalancerSourceRanges"), spec.load_balancer_source_ranges().iter().collect())
        }
        Some("") => (METADATA.entry("annotations", RANGES_ANNOTATION), Vec::new()),
        Some(text) => (METADATA.entry("annotations", RANGES_ANNOTATION), text.split(',').collect()),
        None => return,
    };
    if spec.type_() != "LoadBalancer" {
        check.forbidden(at, ONLY_FOR_LOAD_BALANCERS);
    }

    let why = "must be a list of IP ranges. For example, 10.240.0.0/24,10.250.0.0/24 ";
    let before = check.0.len();
    let is_annotation = spec.load_balancer_source_ranges().is_empty();
    for (index, range) in ranges.iter().enumerate() {
        check.cidr(if is_annotation { at } else { at.index(index) }, range.trim(), why);
    }
    if check.0.len() > before && !check.has(NAMES_THE_RANGE) {
        check.0.truncate(before);
        check.invalid(at, if is_annotation { ranges.join(",") } else { format!("[{}]", ranges.join(" ")) }, why);
    }
}

fn load_balancer(spec: ServiceSpec, check: &mut FieldCheck) {
    if spec.allocate_load_balancer_node_ports().is_some() && spec.type_() != "LoadBalancer" {
        check.forbidden(SPEC.child("allocateLoadBalancerNodePorts"), ONLY_FOR_LOAD_BALANCERS);
    }
    class(spec, check);
}

fn class(spec: ServiceSpec, check: &mut FieldCheck) {
    match spec.load_balancer_class() {
        Some(class) if spec.type_() == "LoadBalancer" => {
            check.format(SPEC.child("loadBalancerClass"), class, names::qualified_name)
        }
        Some(_) => check.forbidden(SPEC.child("loadBalancerClass"), ONLY_FOR_LOAD_BALANCERS),
        None => {}
    }
}

fn traffic(spec: ServiceSpec, check: &mut FieldCheck) {
    let at = SPEC.child("externalTrafficPolicy");
    let policy = spec.external_traffic_policy();
    if is_external(spec, check.context.features) {
        check.required_one_of(at, policy, &["Cluster", "Local"]);
    } else if !policy.is_empty() {
        let why = "may only be set when `type` is 'NodePort' or 'LoadBalancer'";
        let why = check.since(EXTERNAL_IPS_COUNT, "may only be set for externally-accessible services", why);
        check.invalid(at, policy, why);
    }
    if has_health_check(spec) {
        check.port(SPEC.child("healthCheckNodePort"), spec.health_check_node_port());
    } else if spec.health_check_node_port() != 0 {
        let why = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'";
        check.invalid(SPEC.child("healthCheckNodePort"), spec.health_check_node_port(), why);
    }

    check.one_of(SPEC.child("internalTrafficPolicy"), spec.internal_traffic_policy(), &["Cluster", "Local"]);
    let supported: &[&str] = if check.on(Gate::PreferSameTrafficDistribution) {
        &["PreferClose", "PreferSameZone", "PreferSameNode"]
    } else {
        &["PreferClose"]
    };
    check.one_of(SPEC.child("trafficDistribution"), spec.traffic_distribution(), supported);
}

fn validate_update(spec: ServiceSpec, old: ServiceSpec, check: &mut FieldCheck) {
    let both_have_addresses = spec.type_() != "ExternalName" && old.type_() != "ExternalName";
    let lists =
        [("clusterIPs", spec.cluster_ips(), old.cluster_ips()), ("ipFamilies", spec.ip_families(), old.ip_families())];
    for (field, new, before) in lists {
        if !both_have_addresses || field == "ipFamilies" && (is_headless(spec) || is_headless(old)) {
            continue;
        }
        for (index, _) in new.iter().zip(before).enumerate().filter(|(_, (new, before))| new != before) {
            check.invalid(SPEC.item(field, index), quoted(new.json()), "may not change once set");
        }
    }

    let both_balance = spec.type_() == "LoadBalancer" && old.type_() == "LoadBalancer";
    if both_balance && spec.load_balancer_class() != old.load_balancer_class() {
        check.invalid(SPEC.child("loadBalancerClass"), spec.load_balancer_class(), "may not change once set");
    }
    class(spec, check);
    if has_health_check(spec) && has_health_check(old) && spec.health_check_node_port() != old.health_check_node_port()
    {
        check.forbidden(SPEC.child("healthCheckNodePort"), "field is immutable");
    }
}

pub(super) fn status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let service = Service::of(object);
    let at = STATUS.child("loadBalancer.ingress");
    let points = service.status().load_balancer().ingress();
    let anywhere = !check.has(EXTERNAL_IPS_COUNT) || check.on(Gate::AllowServiceLBStatusOnNonLB);
    if !points.is_empty() && service.spec().type_() != "LoadBalancer" && !anywhere {
        return check.forbidden(at, "may only be used when `spec.type` is 'LoadBalancer'");
    }
    for (index, point) in points.iter().enumerate() {
        load_balancer_address(point.ip(), "", at.index(index), check);
        match point.ip_mode() {
            Some(_) if point.ip().is_empty() => {
                check.forbidden(at.index(index).child("ipMode"), "may not be specified when `ip` is not set")
            }
            mode => check.one_of(at.index(index).child("ipMode"), mode, &["Proxy", "VIP"]),
        }
        load_balancer_address("", point.hostname(), at.index(index), check);
    }
}

pub(crate) fn load_balancer_address(address: &str, hostname: &str, at: Path, check: &mut FieldCheck) {
    if !address.is_empty() && check.has(ip::ONE_CIDR_MESSAGE) {
        check.ip(at.child("ip"), address);
    } else if !address.is_empty() && ip::parse(address).is_none() {
        check.invalid(at.child("ip"), address, "must be a valid IP address");
    }
    check.optional_format(at.child("hostname"), hostname, names::dns_subdomain);
    if ip::parse(hostname).is_some() {
        check.invalid(at.child("hostname"), hostname, "must be a DNS name, not an IP address");
    }
}
