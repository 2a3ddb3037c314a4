//! `kadmit dump-command`.

use super::{Ending, console, dump::namespace, server_args::ServerArgs};
use kadmit_analysis::simulation::{ClusterInput, Simulation};
use kadmit_report::Output;
use kadmit_scenario::read::Problem;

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
    let start = |overrides: &_| Simulation::start(&ClusterInput::default(), overrides, &|| {});
    let catalog = args.server.with_overrides(start)?.server.catalog();
    let mut served = Vec::new();
    for (group, names) in RESOURCES {
        for name in *names {
            let qualified = if group.is_empty() { (*name).to_owned() } else { format!("{name}.{group}") };
            if let Some(found) = catalog.preferred(&qualified) {
                served.push(found.resource.qualified);
            }
        }
    }

    let scope = match &args.namespace {
        Some(name) => format!("--namespace {name}"),
        None => "--all-namespaces".to_owned(),
    };
    console::print(Output::text(format!("kubectl get {} {scope} --output json\n", served.join(","))))?;
    Ok(Ending::Well)
}
