//! The cells that take more than a path.

use super::age::human_duration;
use crate::json_path::{all, first, text};
use kadmit_api::{
    Kind, Time, View,
    view::{Map, metadata},
    views::{
        batch_v1::{CronJob, Job},
        core_v1::{Endpoints, Event, Node, ResourceQuota, Service},
        meta_v1::LabelSelector,
        networking_v1::{Ingress, IngressClass},
    },
};
use serde_json::Value;

pub(super) const NONE: &str = "<none>";
/// Of a long list, such as a Service's endpoints.
const ITEMS_SHOWN: usize = 3;
const ACCESS_MODES: [(&str, &str); 4] =
    [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];

/// The values at a path that are not empty.
pub(super) fn texts(object: &Value, path: &str) -> Vec<String> {
    all(object, path).into_iter().map(text).filter(|text| !text.is_empty()).collect()
}

pub(super) fn joined(texts: Vec<String>, separator: &str, otherwise: &str) -> String {
    if texts.is_empty() { otherwise.to_owned() } else { texts.join(separator) }
}

/// The first three, and how many more there are.
pub(super) fn some_of(mut texts: Vec<String>, otherwise: &str) -> String {
    let more = texts.len().saturating_sub(ITEMS_SHOWN);
    texts.truncate(ITEMS_SHOWN);
    with_more(joined(texts, ",", otherwise), more)
}

pub(super) fn with_more(shown: String, more: usize) -> String {
    if more == 0 { shown } else { format!("{shown} + {more} more...") }
}

/// Two fields of each value at the path, such as `kind/name`.
pub(super) fn pairs(object: &Value, path: &str, [left, right]: [&str; 2], otherwise: &str) -> String {
    let pair = |value: &Value| format!("{}/{}", text(&value[left]), text(&value[right]));
    joined(all(object, path).into_iter().map(pair).collect(), ", ", otherwise)
}

pub(super) fn number(object: &Value, path: &str) -> i64 {
    first(object, path).as_i64().unwrap_or_default()
}

pub(super) fn has_condition(object: &Value, condition: &str) -> bool {
    first(object, &format!("status.conditions[?(@.type=={condition})].status")) == "True"
}

pub(super) fn is_deleted(object: &Value) -> bool {
    !first(object, "metadata.deletionTimestamp").is_null()
}

pub(super) fn phase(object: &Value) -> String {
    if is_deleted(object) { "Terminating".to_owned() } else { text(first(object, "status.phase")) }
}

/// The age of a time.
pub(super) fn since(time: &Value) -> Option<String> {
    Some(human_duration(Time::now().unix() - unix(time)?))
}

fn unix(time: &Value) -> Option<i64> {
    time.as_str()?.parse().ok().map(Time::unix)
}

pub(super) fn selector(selector: &Value) -> String {
    let selector = LabelSelector::of(selector);
    let mut terms: Vec<(&str, String)> = Vec::new();
    for (key, value) in selector.match_labels().iter() {
        terms.push((key, format!("{key}={value}")));
    }
    for expression in selector.match_expressions() {
        let key = expression.key();
        let mut values: Vec<&str> = expression.values().iter().collect();
        values.sort_unstable();
        let term = match expression.operator() {
            "Exists" => key.to_owned(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        };
        terms.push((key, term));
    }
    terms.sort_by_key(|(key, _)| *key);
    joined(terms.into_iter().map(|(_, term)| term).collect(), ",", NONE)
}

pub(super) fn job_status(job: &Value) -> String {
    for condition in ["Complete", "Failed"] {
        if has_condition(job, condition) {
            return condition.to_owned();
        }
    }
    if is_deleted(job) {
        return "Terminating".to_owned();
    }
    for condition in ["Suspended", "FailureTarget", "SuccessCriteriaMet"] {
        if has_condition(job, condition) {
            return condition.to_owned();
        }
    }
    "Running".to_owned()
}

pub(super) fn job_completions(job: &Value) -> String {
    let job = Job::of(job);
    let succeeded = job.status().succeeded();
    match (job.spec().completions(), job.spec().parallelism()) {
        (None, Some(parallelism @ 2..)) => format!("{succeeded}/1 of {parallelism}"),
        (completions, _) => format!("{succeeded}/{}", completions.unwrap_or(1)),
    }
}

pub(super) fn job_duration(job: &Value) -> String {
    let Some(start) = unix(first(job, "status.startTime")) else { return String::new() };
    let end = unix(first(job, "status.completionTime")).unwrap_or_else(|| Time::now().unix());
    human_duration(end - start)
}

pub(super) fn suspended(cron_job: &Value) -> String {
    let is_suspended = CronJob::of(cron_job).spec().suspend() == Some(true);
    if is_suspended { "True".to_owned() } else { "False".to_owned() }
}

/// The addresses of a Service's or an Ingress's load balancer.
pub(super) fn balancer(object: &Value) -> Vec<String> {
    let mut addresses = texts(object, "status.loadBalancer.ingress[*].ip");
    addresses.extend(texts(object, "status.loadBalancer.ingress[*].hostname"));
    addresses
}

pub(super) fn external_ips(service: &Value) -> String {
    let spec = Service::of(service).spec();
    let own = texts(service, "spec.externalIPs[*]");
    match spec.type_() {
        "LoadBalancer" => joined([balancer(service), own].concat(), ",", "<pending>"),
        "ExternalName" => spec.external_name().to_owned(),
        _ => joined(own, ",", NONE),
    }
}

pub(super) fn service_ports(service: &Value) -> String {
    let mut ports = Vec::new();
    for port in Service::of(service).spec().ports() {
        ports.push(match port.node_port() {
            0 => format!("{}/{}", port.port(), port.protocol()),
            node_port => format!("{}:{node_port}/{}", port.port(), port.protocol()),
        });
    }
    joined(ports, ",", NONE)
}

pub(super) fn endpoints(endpoints: &Value) -> String {
    let mut found = Vec::new();
    for subset in Endpoints::of(endpoints).subsets() {
        if subset.ports().is_empty() {
            found.extend(subset.addresses().iter().map(|address| address.ip().to_owned()));
        }
        for port in subset.ports() {
            found.extend(subset.addresses().iter().map(|address| host_and_port(address.ip(), port.port())));
        }
    }
    some_of(found, NONE)
}

fn host_and_port(ip: &str, port: i64) -> String {
    if ip.contains(':') { format!("[{ip}]:{port}") } else { format!("{ip}:{port}") }
}

pub(super) fn controller(object: &Value) -> String {
    let owners = metadata(object).owner_references();
    let Some(owner) = owners.iter().find(|owner| owner.controller() == Some(true)) else { return NONE.to_owned() };
    let (group, _) = Kind::split(owner.api_version());
    reference(group, &owner.kind().to_lowercase(), owner.name())
}

pub(super) fn ingress_parameters(class: &Value) -> String {
    match IngressClass::of(class).spec().parameters().present() {
        Some(parameters) => reference(parameters.api_group().unwrap_or_default(), parameters.kind(), parameters.name()),
        None => NONE.to_owned(),
    }
}

fn reference(group: &str, kind: &str, name: &str) -> String {
    if group.is_empty() { format!("{kind}/{name}") } else { format!("{kind}.{group}/{name}") }
}

pub(super) fn ingress_ports(ingress: &Value) -> String {
    if Ingress::of(ingress).spec().tls().is_empty() { "80".to_owned() } else { "80, 443".to_owned() }
}

pub(super) fn quota_limits(quota: &Value) -> String {
    quota_usage(quota, |name| name.starts_with("limits."))
}

/// All that a quota counts besides limits.
pub(super) fn quota_requests(quota: &Value) -> String {
    quota_usage(quota, |name| !name.starts_with("limits."))
}

fn quota_usage(quota: &Value, is_shown: fn(&str) -> bool) -> String {
    let status = ResourceQuota::of(quota).status();
    // The quantities are shown as they were written.
    let hard: Map<&str> = Map::of(status.hard().json());
    let used: Map<&str> = Map::of(status.used().json());
    let mut usages = Vec::new();
    for (name, limit) in hard.iter().filter(|(name, _)| is_shown(name)) {
        usages.push(format!("{name}: {}/{limit}", used.get(name).unwrap_or("0")));
    }
    usages.join(", ")
}

pub(super) fn access_modes(object: &Value, path: &str) -> String {
    let own = texts(object, path);
    let mut short_names = Vec::new();
    for (mode, short_name) in ACCESS_MODES {
        if own.iter().any(|own| own == mode) {
            short_names.push(short_name);
        }
    }
    short_names.join(",")
}

pub(super) fn subjects(binding: &Value, kind: &str) -> String {
    texts(binding, &format!("subjects[?(@.kind=={kind})].name")).join(", ")
}

pub(super) fn storage_class_name(class: &Value) -> String {
    let metadata = metadata(class);
    match metadata.annotations().get("storageclass.kubernetes.io/is-default-class") {
        Some("true") => format!("{} (default)", metadata.name()),
        _ => metadata.name().to_owned(),
    }
}

pub(super) fn node_status(node: &Value) -> String {
    let node = Node::of(node);
    let readiness = match node.status().conditions().iter().find(|condition| condition.type_() == "Ready") {
        Some(condition) if condition.status() == "True" => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    if node.spec().unschedulable() { format!("{readiness},SchedulingDisabled") } else { readiness.to_owned() }
}

pub(super) fn node_roles(node: &Value) -> String {
    let roles = metadata(node).labels().keys().filter_map(|key| key.strip_prefix("node-role.kubernetes.io/"));
    joined(roles.map(String::from).collect(), ",", NONE)
}

pub(super) fn last_seen(event: &Value) -> String {
    let paths = ["series.lastObservedTime", "lastTimestamp", "firstTimestamp", "eventTime"];
    paths.iter().find_map(|path| since(first(event, path))).unwrap_or("<unknown>".to_owned())
}

pub(super) fn involved(event: &Value) -> String {
    let object = Event::of(event).involved_object();
    format!("{}/{}", object.kind().to_lowercase(), object.name())
}
