//! Checks a namespace's labels, and tells who tightens them which pods would no longer be admitted.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/admission/admission.go`.

use crate::{
    checks::violations,
    configuration::Configuration,
    policy::{Policy, Standard},
};
use kadmit_admission::{Cluster, Operation, Request, Verdict};
use kadmit_api::{
    Change, Release, Status, View,
    go::{self, quote},
    view::{Map, Stored},
    views::core_v1::{Namespace, Pod, PodTemplateSpec},
};
use std::collections::{BTreeMap, BTreeSet};

/// After 1.24, labels on an exempt namespace draw a warning. Case: `core/podsecurity-config-defaults-and-exemptions`.
const EXEMPT_NAMESPACES_WARN: Change = Change::since(Release::V1_29);
const MAX_PODS_CHECKED: usize = 3000;

pub fn validate(configuration: &Configuration, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let features = cluster.features();
    let labels = request.view::<Namespace>().metadata().labels();
    let (policy, errors) = configuration.defaults.labelled(labels, features);
    let old_labels = request.old_view::<Namespace>().metadata().labels();
    let (old, old_errors) = configuration.defaults.labelled(old_labels, features);
    if !errors.is_empty() && errors != old_errors {
        request.because("a Pod Security label is malformed");
        return Err(Status::invalid(&request.resource.kind, &request.name, &errors, features));
    }

    let is_update = request.operation == Operation::Update;
    if is_update && !may_be_stricter(policy.enforce, old.enforce) {
        return Ok(());
    }
    if configuration.exemptions.namespaces.contains(&request.name) {
        let is_ignored = !policy.is_privileged() && !policy.is_equivalent(configuration.defaults);
        if is_ignored && features.has(EXEMPT_NAMESPACES_WARN) {
            request.warn(ignored(&request.name, policy, labels));
        }
    } else if is_update {
        warn_of_existing_pods(configuration, policy.enforce, request, cluster);
    }
    Ok(())
}

fn may_be_stricter(new: Standard, old: Standard) -> bool {
    !new.is_privileged() && (new.version != old.version || new.level > old.level)
}

fn ignored(namespace: &str, policy: Policy, labels: Map<&str>) -> String {
    let stated = policy.modes().into_iter().filter(|(mode, it)| !it.is_privileged() && mode.is_labelled(labels));
    let stated = go::join(stated.map(|(mode, standard)| format!("{}={standard}", mode.name)), ", ");
    format!("namespace {} is exempt from Pod Security, and the policy ({stated}) will be ignored", quote(namespace))
}

fn warn_of_existing_pods(configuration: &Configuration, standard: Standard, request: &Request, cluster: &dyn Cluster) {
    let stored = cluster.list(Pod::RESOURCE, &request.name);
    let pods = stored.iter().map(|pod| PodTemplateSpec::of(pod));
    let pods = replicas_last(pods.filter(|pod| !configuration.exemptions.covers_runtime_class(pod.spec())));
    if pods.len() > MAX_PODS_CHECKED {
        request.warn(format!(
            "new PodSecurity enforce level only checked against the first {MAX_PODS_CHECKED} of {} existing pods",
            pods.len()
        ));
    }

    let mut names_by_reasons = BTreeMap::<String, BTreeSet<&str>>::new();
    for pod in pods.into_iter().take(MAX_PODS_CHECKED) {
        let reasons = go::join(violations(standard, pod, cluster.features()).iter().map(|it| it.reason), ", ");
        if !reasons.is_empty() {
            names_by_reasons.entry(reasons).or_default().insert(pod.metadata().name());
        }
    }
    if !names_by_reasons.is_empty() {
        let namespace = quote(&request.name);
        request.warn(format!(
            "existing pods in namespace {namespace} violate the new PodSecurity enforce level \"{standard}\""
        ));
    }
    let mut warnings = BTreeSet::new();
    for (reasons, names) in &names_by_reasons {
        let Some(first) = names.first() else { continue };
        warnings.insert(match names.len() - 1 {
            0 => format!("{first}: {reasons}"),
            1 => format!("{first} (and 1 other pod): {reasons}"),
            others => format!("{first} (and {others} other pods): {reasons}"),
        });
    }
    for warning in warnings {
        request.warn(warning);
    }
}

/// One pod of each controller comes before its replicas, so that the limit cuts off the least news.
fn replicas_last<'a>(pods: impl Iterator<Item = PodTemplateSpec<'a>>) -> Vec<PodTemplateSpec<'a>> {
    let mut controllers = BTreeSet::new();
    let mut first = Vec::new();
    let mut replicas = Vec::new();
    for pod in pods {
        let controller = pod.metadata().owner_references().iter().find(|owner| owner.controller() == Some(true));
        if let Some(controller) = controller
            && !controllers.insert(controller.uid())
        {
            replicas.push(pod);
        } else {
            first.push(pod);
        }
    }
    first.extend(replicas);
    first
}
