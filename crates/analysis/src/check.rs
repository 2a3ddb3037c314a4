//! Will this release install, and will its pods be admitted? An installer sends it to a server that holds the cluster's
//! state, and the workload controllers act on it. What they were told becomes one of three verdicts.

mod doubts;
mod examine;
mod input;
mod options;
mod outcome;
mod quota;

pub use input::Input;
pub use options::CheckOptions;
pub use outcome::{Check, Checked, Demand, QuotaUse};

use crate::{lint, simulation::Simulation};
use doubts::DoubtCollector;
use kadmit_admission::Cluster;
use kadmit_api::view::{metadata, read};
use kadmit_install::{InstallRequest, ObjectRole};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, Server};
use quota::Ledger;
use serde_json::json;
use std::collections::BTreeSet;

/// Installs or upgrades a release, and goes on after each refusal.
pub fn run(simulation: &Simulation, release: &InstallRequest, options: &CheckOptions) -> Check {
    let server = &simulation.server;
    let release = &InstallRequest { state_has_secrets: simulation.has_secrets(&release.namespace), ..release.clone() };
    let mut check = Check::new(simulation, options);
    check.notes.extend(assume_namespaces(simulation, release));
    let mut ledger = Ledger::open(server, &release.namespaces());
    let mut doubts = DoubtCollector::new(simulation, release);

    let is_explained = |target: &Target| options.explained.iter().any(|wanted| is_named(server, wanted, target));
    let installation = options.installer.install(server, release, &|target| options.traced || is_explained(target));
    let steps_reached = installation.stop.as_ref().map_or(usize::MAX, |stop| stop.steps);
    for (number, step) in installation.steps.iter().enumerate() {
        ledger.follow(step);
        let mut checked = examine::step(server, release, step, &check.objects);
        checked.is_explained = step.manifest.is_some() && step.role != ObjectRole::Own && is_explained(&step.target);
        checked.is_reached = number < steps_reached;
        check.notes.extend(step.rollout.iter().flat_map(|rollout| rollout.notes.iter().cloned()));
        if step.role != ObjectRole::Own || checked.diagnosis.is_some() || !checked.warnings.is_empty() {
            doubts.add_step(step, Some(check.objects.len()), checked.diagnosis.as_mut());
            check.objects.push(checked);
        } else {
            doubts.add_step(step, None, None);
        }
    }

    check.doubts = doubts.finish(&installation, &options.assumed_allowed);
    check.quotas = ledger.close(server, &check.objects);
    add_inert_policies(server, &mut check);
    check.release_name = installation.release_name;
    check.is_upgrade = installation.is_upgrade;
    check.skipped = installation.skipped;
    check.stop = installation.stop.map(|stop| stop.moment);
    let mut seen = BTreeSet::new();
    check.notes.retain(|note| seen.insert(note.clone()));
    check
}

fn add_inert_policies(server: &Server, check: &mut Check) {
    for finding in lint::inert(server) {
        let is_own = |it: &&mut Checked| it.target.kind == finding.object.kind && it.target.name == finding.object.name;
        match check.objects.iter_mut().rfind(is_own) {
            Some(object) => object.warnings.push(format!("{}: {}", finding.field, finding.message)),
            None => check.inert.push(finding),
        }
    }
}

/// Creates the namespaces that the release uses and does not bring, if no state says whether they exist. It returns a
/// note for each.
fn assume_namespaces(simulation: &Simulation, release: &InstallRequest) -> Vec<String> {
    let objects = release.manifests.iter().map(|manifest| &manifest.node.value);
    let brought: BTreeSet<&str> =
        objects.filter(|object| read::<&str>(object, "kind") == "Namespace").map(|it| metadata(it).name()).collect();
    let mut notes = Vec::new();
    for name in release.namespaces().difference(&brought) {
        let is_told = simulation.has_state && simulation.covers("namespaces", name);
        let is_created = release.creates_namespace && *name == release.namespace;
        if is_told || is_created || simulation.server.get("namespaces", "", name).is_some() {
            continue;
        }
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        simulation.server.handle(ApiRequest::create(namespace));
        notes.push(format!(
            "without --state, the namespace {name:?} is taken to exist, with no labels, limits or quota"
        ));
    }
    notes
}

/// `wanted` gives the kind in any of the ways that kubectl takes.
fn is_named(server: &Server, wanted: &str, target: &Target) -> bool {
    let (kind, name) = wanted.split_once('/').unwrap_or_default();
    let mut spellings = vec![target.kind.as_str()];
    if let Some(resource) = server.resource(&target.api_version, &target.kind) {
        spellings.extend([resource.name, resource.qualified]);
        spellings.extend(resource.short_names);
    }
    wanted == "*" || (name == target.name && spellings.iter().any(|own| own.eq_ignore_ascii_case(kind)))
}
