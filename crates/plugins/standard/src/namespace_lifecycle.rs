//! Keeps objects out of namespaces that are missing or on their way out.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle`.

use crate::{namespace_existence, stateless};
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{Change, ObjectRef, Release, View, view::Stored, views::core_v1::Namespace};

/// The NamespaceLifecycle plugin.
pub const NAMESPACE_LIFECYCLE: Registration = Registration {
    name: "NamespaceLifecycle",
    about: About {
        purpose: "Keeps objects out of namespaces that are missing or being deleted.",
        reads: "The request's namespace.",
        changes: "",
        refuses: "A write in a missing namespace, a create in a terminating one, and deleting `default`, \
                  `kube-system` or `kube-public`.",
    },
    start: |_| stateless::mutating(NAMESPACE_LIFECYCLE.name, mutate),
};

/// An object may be updated although its namespace is gone. Case: `versions/v1-37-more-changes`.
const ADMITS_ALL_UPDATES: Change = Change::since(Release::V1_37);

const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

/// Answering this would tell someone without rights whether the namespace exists.
const ACCESS_REVIEWS: &str = "localsubjectaccessreviews.authorization.k8s.io";

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let name = request.namespace.as_str();
    if request.operation == Operation::Delete && request.is::<Namespace>() && IMMORTAL.contains(&name) {
        request.because("the control plane needs this namespace");
        return Err(request.forbidden("this namespace may not be deleted"));
    }
    if !request.writes() || !request.resource.namespaced || request.resource() == ACCESS_REVIEWS {
        return Ok(());
    }

    if request.operation == Operation::Update && cluster.features().has(ADMITS_ALL_UPDATES) {
        return Ok(());
    }

    let Some(namespace) = cluster.get(Namespace::RESOURCE, "", name) else {
        request.because_missing(&ObjectRef::new("Namespace", "", name));
        return Err(namespace_existence::not_found(name));
    };
    if request.operation == Operation::Create && Namespace::of(&namespace).status().phase() == "Terminating" {
        request.because_object(&namespace, "is being deleted");
        let why = format!("unable to create new content in namespace {name} because it is being terminated");
        let cause = format!("namespace {name} is being terminated");
        let refusal = request.forbidden(why).with_cause("NamespaceTerminating", cause, "metadata.namespace");
        return Err(refusal.with_source(ObjectRef::of(&namespace)));
    }
    Ok(())
}
