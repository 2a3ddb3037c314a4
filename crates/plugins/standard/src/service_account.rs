//! Gives a pod its service account, with that account's token and pull secrets.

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
        changes: "A new pod's `serviceAccountName`, its token volume and mounts, and its `imagePullSecrets` if it has none.",
        refuses: "A pod whose account is missing, a mirror pod that uses an account or a secret, and a secret that an enforcing account does not list.",
    },
    start: |_| stateless::both(SERVICE_ACCOUNT.name, mutate, validate),
};

const EPHEMERAL_CONTAINERS_CHECKED: Change = Change::since(Release::V1_29);
const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let Some(pod) = request.creating::<Pod>() else { return Ok(()) };
    if pod::is_mirror(pod) {
        request.because("a mirror pod gets no account");
        return check_mirror(request, pod.spec());
    }
    if let Some(mut pod) = request.edit::<PodMut>().filter(|pod| pod.view().spec().service_account_name().is_empty()) {
        pod.spec().service_account_name().set("default");
        pod.spec().service_account().set("default");
    }
    let account = account_of(request, cluster)?;
    let account = ServiceAccount::of(&account);
    request.because_of(account.json());
    if let Some(mut pod) = request.edit::<PodMut>() {
        let mut spec = pod.spec();
        if spec.view().automount_service_account_token().or(account.automount_service_account_token()) != Some(false) {
            mount_token(&mut spec, cluster);
        }
        spec.image_pull_secrets().or(account.image_pull_secrets().json().clone());
    }
    check_secrets(request, account, cluster)
}

/// A webhook may have changed the account, or added a secret, since the mutating phase.
fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let spec = request.view::<Pod>().spec();
    match (request.operation, request.resource(), request.subresource()) {
        (Operation::Create, Pod::RESOURCE, "") if pod::is_mirror(request.view()) => check_mirror(request, spec),
        (Operation::Create, Pod::RESOURCE, "") => {
            check_secrets(request, ServiceAccount::of(&*account_of(request, cluster)?), cluster)
        }
        (Operation::Update, Pod::RESOURCE, "ephemeralcontainers")
            if cluster.features().has(EPHEMERAL_CONTAINERS_CHECKED) =>
        {
            let account = account_of(request, cluster)?;
            let unlisted = secrets::unlisted_in_ephemeral_containers(spec, ServiceAccount::of(&account));
            unlisted.map_or(Ok(()), |why| Err(Status::bare(why)))
        }
        _ => Ok(()),
    }
}

fn account_of(request: &Request, cluster: &dyn Cluster) -> Result<Object, Status> {
    let pod = request.view::<Pod>();
    let namespace = &request.namespace;
    let name = pod.spec().service_account_name();
    if name.is_empty() {
        let pod = pod.metadata().name();
        return Err(request.forbidden(format_args!("no service account specified for pod {namespace}/{pod}")));
    }
    cluster.get(ServiceAccount::RESOURCE, namespace, name).ok_or_else(|| {
        let missing = ObjectRef::new("ServiceAccount", namespace, name);
        request.because_missing(&missing);
        let cause = names::unsendable(name).unwrap_or_else(|| format!("serviceaccount {} not found", quote(name)));
        let refusal = request.forbidden(format_args!("error looking up service account {namespace}/{name}: {cause}"));
        refusal.with_kind(RefusalKind::MissingObject(missing)).with_field("spec.serviceAccountName")
    })
}

fn check_secrets(request: &Request, account: ServiceAccount, cluster: &dyn Cluster) -> Verdict {
    let Some(why) = secrets::unlisted(request.view::<Pod>().spec(), account, cluster.features()) else { return Ok(()) };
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

fn mount_token(spec: &mut PodSpecMut, cluster: &dyn Cluster) {
    let existing =
        spec.view().volumes().iter().map(|volume| volume.name()).find(|name| name.starts_with(VOLUME_PREFIX));
    let is_new = existing.is_none();
    let name = existing.map_or_else(|| cluster.generate_name(VOLUME_PREFIX), String::from);
    let mut is_used = false;
    let mut mount = |mut container: ContainerMut| {
        if container.view().volume_mounts().iter().all(|mount| mount.mount_path() != MOUNT_PATH) {
            container.volume_mounts().push(json!({"mountPath": MOUNT_PATH, "name": name, "readOnly": true}));
            is_used = true;
        }
    };
    spec.init_containers().each().for_each(&mut mount);
    spec.containers().each().for_each(&mut mount);
    if is_new && is_used {
        spec.volumes().push(token_volume(&name));
    }
}

/// The odd 3607 seconds mark the token as one whose life the server may extend.
fn token_volume(name: &str) -> Value {
    static VOLUME: LazyLock<Value> = LazyLock::new(|| {
        json!({"projected": {"defaultMode": 420, "sources": [
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
            {"downwardAPI": {"items": [{"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"}]}},
        ]}})
    });
    let mut volume = VOLUME.clone();
    VolumeMut::of(&mut volume).name().set(name);
    volume
}
