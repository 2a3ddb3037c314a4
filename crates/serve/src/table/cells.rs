//! The cells that take more than a path.

use crate::json_path::{all, first, text};
use kadmit_api::{Kind, Time};
use serde_json::Value;

pub(super) const NONE: &str = "<none>";

const MINUTE: (i64, char) = (60, 'm');
const HOUR: (i64, char) = (3600, 'h');
const DAY: (i64, char) = (24 * HOUR.0, 'd');
const YEAR: (i64, char) = (365 * DAY.0, 'y');
type Unit = (i64, char);
/// Below each number of seconds, the unit of an age and that of its remainder.
const AGES: [(i64, Unit, Option<Unit>); 8] = [
    (2 * MINUTE.0, (1, 's'), None),
    (10 * MINUTE.0, MINUTE, Some((1, 's'))),
    (3 * HOUR.0, MINUTE, None),
    (8 * HOUR.0, HOUR, Some(MINUTE)),
    (2 * DAY.0, HOUR, None),
    (8 * DAY.0, DAY, Some(HOUR)),
    (2 * YEAR.0, DAY, None),
    (8 * YEAR.0, YEAR, Some(DAY)),
];

pub(super) fn texts(object: &Value, path: &str) -> Vec<String> {
    all(object, path).into_iter().map(text).filter(|text| !text.is_empty()).collect()
}

pub(super) fn joined(texts: Vec<String>, separator: &str, otherwise: &str) -> String {
    if texts.is_empty() { otherwise.to_owned() } else { texts.join(separator) }
}

pub(super) fn number(object: &Value, path: &str) -> i64 {
    first(object, path).as_i64().unwrap_or_default()
}

pub(super) fn holds(object: &Value, condition: &str) -> bool {
    first(object, &format!("status.conditions[?(@.type=={condition})].status")) == "True"
}

pub(super) fn is_deleted(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub(super) fn since(time: &Value) -> Option<String> {
    Some(duration(Time::now().unix() - unix(time)?))
}

fn unix(time: &Value) -> Option<i64> {
    time.as_str()?.parse().ok().map(Time::unix)
}

fn duration(seconds: i64) -> String {
    if seconds < -1 {
        return "<invalid>".to_owned();
    }
    let (_, (size, letter), finer) = AGES.into_iter().find(|row| seconds < row.0).unwrap_or((0, YEAR, None));
    let rest = finer.map(|(fine, letter)| (seconds % size / fine, letter)).filter(|(count, _)| *count > 0);
    format!(
        "{}{letter}{}",
        seconds.max(0) / size,
        rest.map(|(count, letter)| format!("{count}{letter}")).unwrap_or_default()
    )
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

pub(super) fn selector(selector: &Value) -> String {
    let labels = entries(&selector["matchLabels"]).map(|(key, value)| (key.clone(), format!("{key}={}", text(value))));
    let expressions = all(selector, "matchExpressions[*]").into_iter().map(|expression| {
        let key = text(&expression["key"]);
        let mut values = texts(expression, "values[*]");
        values.sort();
        let term = match text(&expression["operator"]).to_lowercase().as_str() {
            "exists" => key.clone(),
            "doesnotexist" => format!("!{key}"),
            operator => format!("{key} {operator} ({})", values.join(",")),
        };
        (key, term)
    });
    let mut terms: Vec<(String, String)> = labels.chain(expressions).collect();
    terms.sort_by(|one, other| one.0.cmp(&other.0));
    joined(terms.into_iter().map(|(_, term)| term).collect(), ",", NONE)
}

pub(super) fn job_status(job: &Value) -> String {
    let ending = ["Complete", "Failed"].into_iter().find(|condition| holds(job, condition));
    let passing =
        || ["Suspended", "FailureTarget", "SuccessCriteriaMet"].into_iter().find(|condition| holds(job, condition));
    ending.or(is_deleted(job).then_some("Terminating")).or_else(passing).unwrap_or("Running").to_owned()
}

pub(super) fn job_completions(job: &Value) -> String {
    let succeeded = number(job, "status.succeeded");
    match (job["spec"]["completions"].as_i64(), number(job, "spec.parallelism")) {
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}"),
        (completions, _) => format!("{succeeded}/{}", completions.unwrap_or(1)),
    }
}

pub(super) fn job_duration(job: &Value) -> String {
    let end = unix(&job["status"]["completionTime"]).unwrap_or_else(|| Time::now().unix());
    unix(&job["status"]["startTime"]).map(|start| duration(end - start)).unwrap_or_default()
}

pub(super) fn suspended(cron_job: &Value) -> String {
    if cron_job["spec"]["suspend"] == true { "True" } else { "False" }.to_owned()
}

pub(super) fn balancer(object: &Value) -> Vec<String> {
    ["ip", "hostname"].iter().flat_map(|key| texts(object, &format!("status.loadBalancer.ingress[*].{key}"))).collect()
}

pub(super) fn external_ips(service: &Value) -> String {
    let own = texts(service, "spec.externalIPs[*]");
    match service["spec"]["type"].as_str() {
        Some("LoadBalancer") => joined([balancer(service), own].concat(), ",", "<pending>"),
        Some("ExternalName") => text(&service["spec"]["externalName"]),
        _ => joined(own, ",", NONE),
    }
}

pub(super) fn service_ports(service: &Value) -> String {
    let port = |port: &Value| {
        let node_port = port.get("nodePort").map(|number| format!(":{number}")).unwrap_or_default();
        format!("{}{node_port}/{}", port["port"], text(&port["protocol"]))
    };
    joined(all(service, "spec.ports[*]").into_iter().map(port).collect(), ",", NONE)
}

pub(super) fn endpoints(endpoints: &Value) -> String {
    let mut found = Vec::new();
    for subset in all(endpoints, "subsets[*]") {
        let ips = texts(subset, "addresses[*].ip");
        let ports = texts(subset, "ports[*].port");
        let join = |ip: &String, port| if ip.contains(':') { format!("[{ip}]:{port}") } else { format!("{ip}:{port}") };
        found.extend(ports.iter().flat_map(|port| ips.iter().map(move |ip| join(ip, port))));
        found.extend(ips.into_iter().filter(|_| ports.is_empty()));
    }
    some_of(found, NONE)
}

/// The first three, and how many more there are.
pub(super) fn some_of(mut texts: Vec<String>, otherwise: &str) -> String {
    let more = texts.split_off(texts.len().min(3)).len();
    joined(texts, ",", otherwise) + &if more > 0 { format!(" + {more} more...") } else { String::new() }
}

pub(super) fn controller(object: &Value) -> String {
    let owner = first(object, "metadata.ownerReferences[?(@.controller==true)]");
    reference(Kind::split(&text(&owner["apiVersion"])).0, &text(&owner["kind"]).to_lowercase(), &owner["name"])
}

pub(super) fn ingress_parameters(class: &Value) -> String {
    let parameters = &class["spec"]["parameters"];
    reference(&text(&parameters["apiGroup"]), &text(&parameters["kind"]), &parameters["name"])
}

fn reference(group: &str, kind: &str, name: &Value) -> String {
    let dot = if group.is_empty() { "" } else { "." };
    name.as_str().map_or(NONE.to_owned(), |name| format!("{kind}{dot}{group}/{name}"))
}

pub(super) fn ingress_ports(ingress: &Value) -> String {
    if all(ingress, "spec.tls[*]").is_empty() { "80" } else { "80, 443" }.to_owned()
}

/// The usage of a quota's limits, or of all else that it counts.
pub(super) fn quota(quota: &Value, of_limits: bool) -> String {
    let wanted = entries(&quota["status"]["hard"]).filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let used = |name: &str| quota["status"]["used"][name].as_str().unwrap_or("0");
    joined(wanted.map(|(name, hard)| format!("{name}: {}/{}", used(name), text(hard))).collect(), ", ", "")
}

pub(super) fn phase(object: &Value) -> String {
    if is_deleted(object) { "Terminating".to_owned() } else { text(&object["status"]["phase"]) }
}

pub(super) fn access_modes(object: &Value, path: &str) -> String {
    let modes =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    let own = texts(object, path);
    joined(
        modes.iter().filter(|mode| own.iter().any(|it| it == mode.0)).map(|mode| mode.1.to_owned()).collect(),
        ",",
        "",
    )
}

/// Two fields of each value at the path, such as `kind/name`.
pub(super) fn pairs(object: &Value, path: &str, [left, right]: [&str; 2], otherwise: &str) -> String {
    let pair = |value: &Value| format!("{}/{}", text(&value[left]), text(&value[right]));
    joined(all(object, path).into_iter().map(pair).collect(), ", ", otherwise)
}

pub(super) fn subjects(binding: &Value, kind: &str) -> String {
    texts(binding, &format!("subjects[?(@.kind=={kind})].name")).join(", ")
}

pub(super) fn storage_class_name(class: &Value) -> String {
    let is_default = class["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true";
    text(&class["metadata"]["name"]) + if is_default { " (default)" } else { "" }
}

pub(super) fn node_status(node: &Value) -> String {
    let readiness = match first(node, "status.conditions[?(@.type==Ready)].status").as_str() {
        Some("True") => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    readiness.to_owned() + if node["spec"]["unschedulable"] == true { ",SchedulingDisabled" } else { "" }
}

pub(super) fn node_roles(node: &Value) -> String {
    let roles =
        entries(&node["metadata"]["labels"]).filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/"));
    joined(roles.map(String::from).collect(), ",", NONE)
}

pub(super) fn last_seen(event: &Value) -> String {
    let paths = ["series.lastObservedTime", "lastTimestamp", "firstTimestamp", "eventTime"];
    paths.iter().find_map(|path| since(first(event, path))).unwrap_or("<unknown>".to_owned())
}

pub(super) fn involved(event: &Value) -> String {
    let object = &event["involvedObject"];
    format!("{}/{}", text(&object["kind"]).to_lowercase(), text(&object["name"]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_age_has_two_or_three_digits() {
        let ages = [-5, -1, 119, 120, 150, 601, 11_000, 30_000, 180_000, 700_000, 70_000_000].map(super::duration);
        assert_eq!(ages, ["<invalid>", "0s", "119s", "2m", "2m30s", "10m", "3h3m", "8h", "2d2h", "8d", "2y80d"]);
    }
}
