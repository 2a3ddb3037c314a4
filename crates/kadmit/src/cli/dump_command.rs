//! `kadmit dump-command`.

use super::{Ending, console, server_args::ServerArgs};
use kadmit_analysis::check;
use kadmit_api::names;
use kadmit_report::Output;
use kadmit_scenario::{Stubs, read::Problem};

/// What admission reads, and what charts hold, so that an upgrade finds its objects. Never Secrets.
const RESOURCES: &[(&str, &[&str])] = &[
    ("", &["namespaces", "nodes", "limitranges", "resourcequotas", "serviceaccounts", "configmaps", "services"]),
    ("", &["pods", "persistentvolumeclaims", "persistentvolumes", "replicationcontrollers"]),
    ("apps", &["deployments", "replicasets", "statefulsets", "daemonsets"]),
    ("batch", &["jobs", "cronjobs"]),
    ("autoscaling", &["horizontalpodautoscalers"]),
    ("policy", &["poddisruptionbudgets", "podsecuritypolicies"]),
    ("networking.k8s.io", &["ingresses", "ingressclasses", "networkpolicies"]),
    ("storage.k8s.io", &["storageclasses", "csidrivers"]),
    ("scheduling.k8s.io", &["priorityclasses"]),
    ("node.k8s.io", &["runtimeclasses"]),
    ("rbac.authorization.k8s.io", &["roles", "rolebindings", "clusterroles", "clusterrolebindings"]),
    ("apiextensions.k8s.io", &["customresourcedefinitions"]),
    ("admissionregistration.k8s.io", &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]),
    ("admissionregistration.k8s.io", &["validatingadmissionpolicies", "validatingadmissionpolicybindings"]),
    ("admissionregistration.k8s.io", &["mutatingadmissionpolicies", "mutatingadmissionpolicybindings"]),
];

#[derive(clap::Args)]
pub(super) struct Args {
    /// Dump only this namespace, and the objects that are in none [default: all]
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

/// kubectl refuses a resource that the server does not have, so only those of the simulated one are named.
pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let catalog = args.server.with_overrides(|overrides| check::start(overrides, &Stubs::default()))?.catalog();
    let all = RESOURCES.iter().flat_map(|(group, names)| names.iter().map(move |name| format!("{name}.{group}")));
    let served: Vec<&str> =
        all.filter_map(|name| Some(catalog.preferred(name.trim_end_matches('.'))?.resource.qualified)).collect();
    let scope =
        args.namespace.as_ref().map_or_else(|| "--all-namespaces".to_owned(), |name| format!("--namespace {name}"));
    let command = format!("kubectl get {} {scope} --output json\n", served.join(","));
    console::print(Output::text(command)).map(|()| Ending::Well)
}

fn namespace(name: &str) -> Result<String, String> {
    names::dns_label(name).into_iter().next().map_or_else(|| Ok(name.to_owned()), Err)
}
