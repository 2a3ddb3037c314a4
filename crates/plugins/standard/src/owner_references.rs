//! Keeps users from deleting, or keeping alive, through the garbage collector what they could not themselves.

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{Access, go::quote, view::metadata, views::meta_v1::OwnerReference};

/// The OwnerReferencesPermissionEnforcement plugin.
pub const OWNER_REFERENCES_PERMISSION_ENFORCEMENT: Registration = Registration {
    name: "OwnerReferencesPermissionEnforcement",
    about: About {
        purpose: "Keeps users from deleting, or keeping alive, through the garbage collector what they could not themselves.",
        reads: "What the authorizer lets the user do to the object and to its owners.",
        changes: "",
        refuses: "A change of `ownerReferences` without `delete` on the object, and a new `blockOwnerDeletion` without `update` on the owner's `finalizers`.",
    },
    start: |_| stateless::validating(OWNER_REFERENCES_PERMISSION_ENFORCEMENT.name, validate),
};

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let [new, old] = [request.view(), request.old_view()].map(|object| metadata(object).owner_references());
    // A kubelet's status updates carry owners that it does not mean to change.
    if !request.writes()
        || new.items() == old.items()
        || (request.resource(), request.subresource()) == ("pods", "status")
    {
        return Ok(());
    }
    if request.operation == Operation::Update {
        let own = request.resource;
        let group = own.group;
        let resource = own.name;
        let subresource = own.subresource;
        let name = request.name.as_str();
        let access = Access {
            verb: "delete",
            group,
            resource,
            subresource,
            namespace: &request.namespace,
            name,
            ..Access::default()
        };
        demand(request, cluster, &access, "cannot set an ownerRef on a resource you can't delete")?;
    }
    let blocks = |owner: &OwnerReference| owner.block_owner_deletion() == Some(true);
    let was_blocked = |owner: &OwnerReference| old.iter().filter(blocks).any(|it| it.uid() == owner.uid());
    let mut blocked = new.iter().filter(|owner| blocks(owner) && !was_blocked(owner)).peekable();
    if blocked.peek().is_none() || cluster.authorize(request.user, &finalize("*", "*", "", "*")).allowed {
        return Ok(());
    }
    blocked.try_for_each(|owner| check_blocking(owner, request, cluster))
}

fn check_blocking(owner: OwnerReference, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let version = owner.api_version();
    let kind = owner.kind();
    let Some(resource) = cluster.resource(version, kind) else {
        return Err(request.forbidden(format_args!(
            "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion {version} Kind {kind}: no matches for kind {} in version {}",
            quote(kind),
            quote(version)
        )));
    };
    let namespace = if resource.namespaced { request.namespace.as_str() } else { "" };
    let refusal = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";
    demand(request, cluster, &finalize(resource.group, resource.name, namespace, owner.name()), refusal)
}

fn finalize<'a>(group: &'a str, resource: &'a str, namespace: &'a str, name: &'a str) -> Access<'a> {
    Access { verb: "update", group, resource, subresource: "finalizers", namespace, name, ..Access::default() }
}

fn demand(request: &Request, cluster: &dyn Cluster, access: &Access, refusal: &str) -> Verdict {
    let decision = cluster.authorize(request.user, access);
    if decision.allowed {
        return Ok(());
    }
    let Access { verb, resource, subresource, name, .. } = access;
    let slash = if subresource.is_empty() { "" } else { "/" };
    request.because(format_args!("the user may not `{verb}` `{resource}{slash}{subresource}` named `{name}`"));
    Err(request.forbidden(format_args!("{refusal}: {}, <nil>", decision.reason)))
}
