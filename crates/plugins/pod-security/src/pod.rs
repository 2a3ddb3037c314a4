//! Checks a pod, or warns about the template of a workload.
//!
//! Upstream: `staging/src/k8s.io/pod-security-admission/admission/admission.go`.

use crate::{
    checks::violations,
    configuration::Configuration,
    policy::{ENFORCE, Policy, Standard},
    violation::Violation,
};
use kadmit_admission::{Cluster, Operation, Request, Verdict};
use kadmit_api::{
    ObjectRef, Status, View,
    go::{self, quote},
    view::{List, Stored},
    views::{
        apps_v1::Deployment,
        batch_v1::CronJob,
        core_v1::{Container, Namespace, Pod, PodSpec, PodTemplate, PodTemplateSpec},
    },
};

const ENFORCED: &str = "pod-security.kubernetes.io/enforce-policy";
const ERROR: &str = "pod-security.kubernetes.io/error";

pub fn validate(configuration: &Configuration, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let Some(pod) = pod_or_template(request) else { return Ok(()) };
    let is_pod = request.resource() == Pod::RESOURCE;
    let exemptions = &configuration.exemptions;
    if exemptions.namespaces.contains(&request.namespace) {
        return exempt(request, "namespace", "namespace", &request.namespace);
    }
    if exemptions.usernames.contains(&request.user.username) {
        return exempt(request, "user", "user", &request.user.username);
    }

    let Some(namespace) = cluster.get(Namespace::RESOURCE, "", &request.namespace) else {
        return missing_namespace(request, is_pod);
    };
    let labels = Namespace::of(&namespace).metadata().labels();
    let (mut policy, errors) = configuration.defaults.labelled(labels, cluster.features());
    if !is_pod {
        policy.enforce = Standard::default();
    }
    if errors.is_empty() && policy.is_privileged() {
        if is_pod {
            request.annotate(ENFORCED, "privileged:latest");
        }
        return Ok(());
    }

    let is_pod_update = is_pod && request.operation == Operation::Update;
    if is_pod_update && !runs_new_image(pod.spec(), request.old_view::<Pod>().spec()) {
        request.because("an update that brings no new image or container is not checked");
        return Ok(());
    }
    if exemptions.covers_runtime_class(pod.spec()) {
        return exempt(request, "runtimeClass", "runtime class", pod.spec().runtime_class_name().unwrap_or_default());
    }

    if !errors.is_empty() {
        request.annotate(ERROR, format!("Failed to parse policy: {}", errors.message(cluster.features())));
    }
    if !is_pod {
        request.because("a workload is only warned about; its pods are checked when they are created");
    } else {
        request.annotate(ENFORCED, policy.enforce.to_string());
        if ENFORCE.is_labelled(labels) {
            request.because_object(&namespace, format_args!("enforces {}", policy.enforce));
        } else {
            request.because(format_args!("the default is to enforce {}", policy.enforce));
        }
    }
    evaluate(policy, pod, request, cluster).map_err(|refusal| refusal.with_source(ObjectRef::of(&namespace)))
}

/// Holds the pod to the standard of each mode: `audit` annotates, `enforce` refuses, and `warn` warns.
fn evaluate(policy: Policy, pod: PodTemplateSpec, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let enforced = violations(policy.enforce, pod, cluster.features());
    let complaint_under = |standard: Standard| {
        if standard == policy.enforce {
            return complaint(standard, &enforced);
        }
        complaint(standard, &violations(standard, pod, cluster.features()))
    };
    if let Some(complaint) = complaint_under(policy.audit) {
        request.annotate("pod-security.kubernetes.io/audit-violations", format!("would violate {complaint}"));
    }
    if let Some(complaint) = complaint_under(policy.enforce) {
        let refusal = Status::forbidden(Pod::RESOURCE, &request.name, format_args!("violates {complaint}"));
        let fields = enforced.iter().flat_map(|violation| &violation.fields);
        return Err(fields.fold(refusal, Status::with_field));
    }
    if let Some(complaint) = complaint_under(policy.warn) {
        request.warn(format!("would violate {complaint}"));
    }
    Ok(())
}

fn complaint(standard: Standard, violations: &[Violation]) -> Option<String> {
    if violations.is_empty() {
        return None;
    }
    Some(format!("PodSecurity \"{standard}\": {}", go::join(violations, ", ")))
}

/// The pod, or the template of the pods, that the request is about.
fn pod_or_template<'r>(request: &'r Request) -> Option<PodTemplateSpec<'r>> {
    match (request.resource(), request.subresource()) {
        ("pods", "exec" | "attach" | "binding" | "eviction" | "log" | "portforward" | "proxy" | "status") => None,
        ("pods", _) => Some(request.view()),
        ("podtemplates", "") => Some(request.view::<PodTemplate>().template()),
        ("cronjobs.batch", "") => Some(request.view::<CronJob>().spec().job_template().spec().template()),
        // These all keep their template where a Deployment does.
        (
            "replicationcontrollers"
            | "replicasets.apps"
            | "deployments.apps"
            | "statefulsets.apps"
            | "daemonsets.apps"
            | "jobs.batch",
            "",
        ) => request.view::<Deployment>().spec().template().present(),
        _ => None,
    }
}

fn runs_new_image(new: PodSpec, old: PodSpec) -> bool {
    let was_there = |name, image| old.ephemeral_containers().iter().any(|it| it.name() == name && it.image() == image);
    images(new.containers()) != images(old.containers())
        || images(new.init_containers()) != images(old.init_containers())
        || new.ephemeral_containers().iter().any(|container| !was_there(container.name(), container.image()))
}

fn images<'a>(containers: List<'a, Container<'a>>) -> Vec<&'a str> {
    containers.iter().map(Container::image).collect()
}

fn exempt(request: &Request, annotation: &str, what: &str, name: &str) -> Verdict {
    request.because(format_args!("exempt {what} `{name}`"));
    request.annotate("pod-security.kubernetes.io/exempt", annotation);
    Ok(())
}

fn missing_namespace(request: &Request, is_pod: bool) -> Verdict {
    let failure = format!("failed to lookup namespace {}", quote(&request.namespace));
    let cause = Status::not_found(Namespace::RESOURCE, &request.namespace);
    if !is_pod {
        request.annotate(ERROR, format!("{failure}: {cause}"));
        return Ok(());
    }
    let status = Status::internal(failure);
    request.annotate(ERROR, format!("{status}: {cause}"));
    Err(status.about(Pod::RESOURCE, &request.name))
}
