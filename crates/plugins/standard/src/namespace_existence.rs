//! Two older answers to a missing namespace than NamespaceLifecycle's: make it, or refuse.
//!
//! Upstream: `plugin/pkg/admission/namespace/autoprovision`, `plugin/pkg/admission/namespace/exists`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{Object, ObjectRef, RefusalKind, Status, view::Stored, views::core_v1::Namespace};
use serde_json::json;

/// The NamespaceAutoProvision plugin.
pub const NAMESPACE_AUTO_PROVISION: Registration = Registration {
    name: "NamespaceAutoProvision",
    about: About {
        purpose: "Creates a namespace when an object is first created in it, even if that create then fails.",
        reads: "The request's namespace.",
        changes: "Not the object: it creates the Namespace, through the chain, unless the request is a dry run.",
        refuses: "A create whose namespace cannot be created.",
    },
    start: |_| stateless::mutating(NAMESPACE_AUTO_PROVISION.name, provision),
};

/// The NamespaceExists plugin.
pub const NAMESPACE_EXISTS: Registration = Registration {
    name: "NamespaceExists",
    about: About {
        purpose: "Keeps objects out of namespaces that are missing. NamespaceLifecycle does this and more.",
        reads: "The request's namespace.",
        changes: "",
        refuses: "A create, update or delete in a missing namespace.",
    },
    start: |_| stateless::validating(NAMESPACE_EXISTS.name, require_namespace),
};

fn provision(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if request.operation != Operation::Create || request.dry_run || !is_missing(request, cluster) {
        return Ok(());
    }
    match cluster.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": request.namespace}})) {
        Err(status) if status.reason == "Forbidden" => Err(status),
        Err(status) if status.reason != "AlreadyExists" => Err(request.forbidden(status)),
        _ => {
            request.because("so it was created");
            Ok(())
        }
    }
}

fn require_namespace(request: &Request, cluster: &dyn Cluster) -> Verdict {
    if request.operation != Operation::Connect && is_missing(request, cluster) {
        return Err(not_found(&request.namespace));
    }
    Ok(())
}

/// The refusal of a request in a namespace that does not exist.
pub(crate) fn not_found(name: &str) -> Status {
    let missing = ObjectRef::new("Namespace", "", name);
    Status::not_found(Namespace::RESOURCE, name).with_kind(RefusalKind::MissingObject(missing))
}

/// A namespace for a plugin that relies on an earlier one to have refused a missing one.
pub(crate) fn needed(name: &str, cluster: &dyn Cluster) -> Result<Object, Status> {
    cluster
        .get(Namespace::RESOURCE, "", name)
        .ok_or_else(|| Status::internal(format_args!("namespace {name} does not exist")))
}

fn is_missing(request: &Request, cluster: &dyn Cluster) -> bool {
    let is_missing = request.resource.namespaced && cluster.get(Namespace::RESOURCE, "", &request.namespace).is_none();
    if is_missing {
        request.because_missing(&ObjectRef::new("Namespace", "", &request.namespace));
    }
    is_missing
}
