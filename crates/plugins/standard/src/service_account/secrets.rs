//! An account with `kubernetes.io/enforce-mountable-secrets` lets its pods use only the secrets that it lists.
//!
//! Upstream: `plugin/pkg/admission/serviceaccount/admission.go`.

use kadmit_admission::flags::parse_bool;
use kadmit_api::{
    Change, Features, Release, View,
    views::core_v1::{Container, PodSpec, ServiceAccount},
};

/// In 1.24 `envFrom` may name any secret. Case: `versions/v1-24-default-plugins-details`.
const ENV_FROM_CHECKED: Change = Change::since(Release::V1_29);

/// Fails on the first secret that the account does not allow.
pub fn check(spec: PodSpec, account: ServiceAccount, features: &Features) -> Result<(), String> {
    if !enforces(account) {
        return Ok(());
    }
    for volume in spec.volumes() {
        if let Some(secret) = volume.secret().present() {
            check_secret("volume with", secret.secret_name(), account)?;
        }
    }
    for (container_type, containers) in [("init container", spec.init_containers()), ("container", spec.containers())] {
        for container in containers {
            check_env(container_type, container, account)?;
            if features.has(ENV_FROM_CHECKED) {
                check_env_from(container_type, container, account)?;
            }
        }
    }
    for (index, secret) in spec.image_pull_secrets().iter().enumerate() {
        let name = secret.name();
        if !account.image_pull_secrets().iter().any(|listed| listed.name() == name) {
            let account = account.metadata().name();
            return Err(format!(
                "imagePullSecrets[{index}].name=\"{name}\" is not allowed because service account {account} does not \
                 reference that imagePullSecret"
            ));
        }
    }
    Ok(())
}

/// As [`check`], for the containers that are added to a running pod.
pub fn check_ephemeral_containers(spec: PodSpec, account: ServiceAccount) -> Result<(), String> {
    if !enforces(account) {
        return Ok(());
    }
    for container in spec.ephemeral_containers() {
        let container = Container::of(container.json());
        check_env("ephemeral container", container, account)?;
        check_env_from("ephemeral container", container, account)?;
    }
    Ok(())
}

fn enforces(account: ServiceAccount) -> bool {
    let annotation = account.metadata().annotations().get("kubernetes.io/enforce-mountable-secrets");
    annotation.is_some_and(|value| parse_bool(value) == Ok(true))
}

fn check_env(container_type: &str, container: Container, account: ServiceAccount) -> Result<(), String> {
    for variable in container.env() {
        if let Some(secret) = variable.value_from().secret_key_ref().present() {
            let user = format!("{container_type} {} with envVar {} referencing", container.name(), variable.name());
            check_secret(&user, secret.name(), account)?;
        }
    }
    Ok(())
}

fn check_env_from(container_type: &str, container: Container, account: ServiceAccount) -> Result<(), String> {
    for source in container.env_from() {
        if let Some(secret) = source.secret_ref().present() {
            let user = format!("{container_type} {} with envFrom referencing", container.name());
            check_secret(&user, secret.name(), account)?;
        }
    }
    Ok(())
}

/// `user` opens the complaint, and says what names the secret.
fn check_secret(user: &str, secret: &str, account: ServiceAccount) -> Result<(), String> {
    if account.secrets().iter().any(|listed| listed.name() == secret) {
        return Ok(());
    }
    let account = account.metadata().name();
    Err(format!(
        "{user} secret.secretName=\"{secret}\" is not allowed because service account {account} does not reference \
         that secret"
    ))
}
