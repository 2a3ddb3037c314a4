//! Gives a pod its service account, with that account's token and pull secrets.
//!
//! Upstream: `plugin/pkg/admission/serviceaccount`.

mod secrets;

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{
    Change, Editor, Object, ObjectRef, RefusalKind, Release, Status, View,
    go::quote,
    names, pod,
    view::Stored,
    views::core_v1::{ContainerMut, Pod, PodMut, PodSpec, PodSpecMut, ServiceAccount, VolumeMut},
};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// The ServiceAccount plugin.
pub const SERVICE_ACCOUNT: Registration = Registration {
    name: "ServiceAccount",
    about: About {
        purpose: "Gives every pod an identity, and the token that proves it.",
        reads: "The ServiceAccount that the pod names, or `default`.",
        changes: "A new pod's `serviceAccountName`, its token volume and mounts, and its `imagePullSecrets` if \
                  it has none.",
        refuses: "A pod whose account is missing, a mirror pod that uses an account or a secret, and a secret that an \
                  enforcing account does not list.",
    },
    start: |_| stateless::both(SERVICE_ACCOUNT.name, mutate, validate),
};

/// In 1.24 an ephemeral container may use any secret. Case: `versions/v1-24-default-plugins-details`.
const EPHEMERAL_CONTAINERS_CHECKED: Change = Change::since(Release::V1_29);
const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let Some(pod) = request.creating::<Pod>() else { return Ok(()) };
    if pod::is_mirror(pod) {
        request.because("a mirror pod gets no account");
        return check_mirror(request, pod.spec());
    }
    if pod.spec().service_account_name().is_empty()
        && let Some(mut pod) = request.edit::<PodMut>()
    {
        pod.spec().service_account_name().set("default");
        // `serviceAccount` is the deprecated alias, which the server always prints too.
        pod.spec().service_account().set("default");
    }

    let stored = account_of(request, cluster)?;
    request.because_of(&stored);
    let account = ServiceAccount::of(&stored);
    if let Some(mut pod) = request.edit::<PodMut>() {
        let mut spec = pod.spec();
        let automount = spec.view().automount_service_account_token().or(account.automount_service_account_token());
        if automount.unwrap_or(true) {
            mount_token(&mut spec, cluster);
        }
        spec.image_pull_secrets().or(account.image_pull_secrets().json().clone());
    }
    check_secrets(request, account, cluster)
}

/// A webhook may have changed the account, or added a secret, since the mutating phase.
fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    if let Some(pod) = request.creating::<Pod>() {
        if pod::is_mirror(pod) {
            return check_mirror(request, pod.spec());
        }
        let account = account_of(request, cluster)?;
        return check_secrets(request, ServiceAccount::of(&account), cluster);
    }

    let adds_ephemeral_containers = request.operation == Operation::Update
        && request.resource() == Pod::RESOURCE
        && request.subresource() == "ephemeralcontainers";
    if adds_ephemeral_containers && cluster.features().has(EPHEMERAL_CONTAINERS_CHECKED) {
        let account = account_of(request, cluster)?;
        let spec = request.view::<Pod>().spec();
        secrets::check_ephemeral_containers(spec, ServiceAccount::of(&account)).map_err(Status::bare)?;
    }
    Ok(())
}

fn account_of(request: &Request, cluster: &dyn Cluster) -> Result<Object, Status> {
    let pod = request.view::<Pod>();
    let namespace = &request.namespace;
    let name = pod.spec().service_account_name();
    if name.is_empty() {
        let pod = pod.metadata().name();
        return Err(request.forbidden(format_args!("no service account specified for pod {namespace}/{pod}")));
    }
    if let Some(account) = cluster.get(ServiceAccount::RESOURCE, namespace, name) {
        return Ok(account);
    }

    let missing = ObjectRef::new("ServiceAccount", namespace, name);
    request.because_missing(&missing);
    let cause = names::unsendable(name).unwrap_or_else(|| format!("serviceaccount {} not found", quote(name)));
    let refusal = request.forbidden(format_args!("error looking up service account {namespace}/{name}: {cause}"));
    Err(refusal.with_kind(RefusalKind::MissingObject(missing)).with_field("spec.serviceAccountName"))
}

fn check_secrets(request: &Request, account: ServiceAccount, cluster: &dyn Cluster) -> Verdict {
    let Err(why) = secrets::check(request.view::<Pod>().spec(), account, cluster.features()) else { return Ok(()) };
    request.because_object(account.json(), "enforces mountable secrets");
    Err(request.forbidden(why).with_source(ObjectRef::of(account.json())))
}

/// A kubelet can write any mirror pod, and must not reach secrets by doing so.
fn check_mirror(request: &Request, spec: PodSpec) -> Verdict {
    let mut sources = spec.volumes().iter().flat_map(|volume| volume.projected().sources());
    if !spec.service_account_name().is_empty() {
        Err(request.forbidden("a mirror pod may not reference service accounts"))
    } else if pod::secrets(spec).next().is_some() {
        Err(request.forbidden("a mirror pod may not reference secrets"))
    } else if sources.any(|source| source.service_account_token().present().is_some()) {
        Err(request.forbidden("a mirror pod may not use ServiceAccountToken volume projections"))
    } else {
        Ok(())
    }
}

/// Mounts the token in each container that has nothing at its path. On reinvocation it reuses its volume.
fn mount_token(spec: &mut PodSpecMut, cluster: &dyn Cluster) {
    let existing = spec.view().volumes().iter().find(|volume| volume.name().starts_with(VOLUME_PREFIX));
    let has_volume = existing.is_some();
    let name = match existing {
        Some(volume) => volume.name().to_owned(),
        None => cluster.generate_name(VOLUME_PREFIX),
    };

    let mut is_mounted = false;
    for container in spec.init_containers().each() {
        is_mounted |= add_mount(container, &name);
    }
    for container in spec.containers().each() {
        is_mounted |= add_mount(container, &name);
    }
    if is_mounted && !has_volume {
        spec.volumes().push(token_volume(&name));
    }
}

/// Says whether the path was free.
fn add_mount(mut container: ContainerMut, volume: &str) -> bool {
    if container.view().volume_mounts().iter().any(|mount| mount.mount_path() == MOUNT_PATH) {
        return false;
    }
    container.volume_mounts().push(json!({"mountPath": MOUNT_PATH, "name": volume, "readOnly": true}));
    true
}

/// The odd 3607 seconds mark the token as one whose life the server may extend.
fn token_volume(name: &str) -> Value {
    static VOLUME: LazyLock<Value> = LazyLock::new(|| {
        let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        json!({"projected": {"defaultMode": 420, "sources": [
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
            {"downwardAPI": {"items": [{"fieldRef": namespace, "path": "namespace"}]}},
        ]}})
    });
    let mut volume = VOLUME.clone();
    VolumeMut::of(&mut volume).name().set(name);
    volume
}
