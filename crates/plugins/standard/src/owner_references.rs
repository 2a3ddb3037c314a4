//! Keeps users from deleting, or keeping alive, through the garbage collector what they could not themselves.
//!
//! Upstream: `plugin/pkg/admission/gc`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{Access, go::quote, view::metadata, views::meta_v1::OwnerReference};

/// The OwnerReferencesPermissionEnforcement plugin.
pub const OWNER_REFERENCES_PERMISSION_ENFORCEMENT: Registration = Registration {
    name: "OwnerReferencesPermissionEnforcement",
    about: About {
        purpose: "Keeps users from deleting, or keeping alive, through the garbage collector what they could not \
                  themselves.",
        reads: "What the authorizer lets the user do to the object and to its owners.",
        changes: "",
        refuses: "A change of `ownerReferences` without `delete` on the object, and a new `blockOwnerDeletion` \
                  without `update` on the owner's `finalizers`.",
    },
    start: |_| stateless::validating(OWNER_REFERENCES_PERMISSION_ENFORCEMENT.name, validate),
};

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let new = metadata(request.view()).owner_references();
    let old = metadata(request.old_view()).owner_references();
    // A kubelet's status updates carry owners that it does not mean to change.
    let is_pod_status = request.resource() == "pods" && request.subresource() == "status";
    if !request.writes() || is_pod_status || new.items() == old.items() {
        return Ok(());
    }

    if request.operation == Operation::Update {
        let delete = Access {
            verb: "delete",
            group: request.resource.group,
            resource: request.resource.name,
            subresource: request.resource.subresource,
            namespace: &request.namespace,
            name: &request.name,
            ..Access::default()
        };
        require(request, cluster, &delete, "cannot set an ownerRef on a resource you can't delete")?;
    }

    let blocks = |owner: &OwnerReference| owner.block_owner_deletion() == Some(true);
    let was_blocked = |owner: &OwnerReference| old.iter().filter(blocks).any(|it| it.uid() == owner.uid());
    let newly_blocked: Vec<OwnerReference> = new.iter().filter(|owner| blocks(owner) && !was_blocked(owner)).collect();
    if newly_blocked.is_empty() || cluster.authorize(request.user, &finalize("*", "*", "", "*")).allowed {
        return Ok(());
    }
    for owner in newly_blocked {
        check_blocking(owner, request, cluster)?;
    }
    Ok(())
}

fn check_blocking(owner: OwnerReference, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let version = owner.api_version();
    let kind = owner.kind();
    let Some(resource) = cluster.resource(version, kind) else {
        return Err(request.forbidden(format_args!(
            "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion {version} Kind \
             {kind}: no matches for kind {} in version {}",
            quote(kind),
            quote(version)
        )));
    };
    let namespace = if resource.namespaced { request.namespace.as_str() } else { "" };
    let refusal = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";
    require(request, cluster, &finalize(resource.group, resource.name, namespace, owner.name()), refusal)
}

fn finalize<'a>(group: &'a str, resource: &'a str, namespace: &'a str, name: &'a str) -> Access<'a> {
    Access { verb: "update", group, resource, subresource: "finalizers", namespace, name, ..Access::default() }
}

fn require(request: &Request, cluster: &dyn Cluster, access: &Access, refusal: &str) -> Verdict {
    let decision = cluster.authorize(request.user, access);
    if decision.allowed {
        return Ok(());
    }
    let Access { verb, resource, subresource, name, .. } = access;
    let slash = if subresource.is_empty() { "" } else { "/" };
    request.because(format_args!("the user may not `{verb}` `{resource}{slash}{subresource}` named `{name}`"));
    Err(request.forbidden(format_args!("{refusal}: {}, <nil>", decision.reason)))
}
