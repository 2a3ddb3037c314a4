//! An account with `kubernetes.io/enforce-mountable-secrets` lets its pods use only the secrets that it lists.

use kadmit_admission::flags::parse_bool;
use kadmit_api::{
    Change, Features, Release, View,
    views::core_v1::{Container, PodSpec, ServiceAccount},
};

const ENV_FROM_CHECKED: Change = Change::since(Release::V1_29);

/// The complaint about the first secret that the account does not allow.
pub fn unlisted(spec: PodSpec, account: ServiceAccount, features: &Features) -> Option<String> {
    if !enforces(account) {
        return None;
    }
    let mut mounted = spec.volumes().iter().filter_map(|volume| volume.secret().present()).map(|it| it.secret_name());
    let init = spec.init_containers().iter().map(|container| ("init container", container));
    let mut containers = init.chain(spec.containers().iter().map(|container| ("container", container)));
    (mounted.find(|secret| !lists(account, secret)).map(|secret| complaint("volume with", secret, account)))
        .or_else(|| containers.find_map(|(sort, it)| in_environment(sort, it, account, features.has(ENV_FROM_CHECKED))))
        .or_else(|| unlisted_pull_secret(spec, account))
}

/// As [`unlisted`], for the containers that are added to a running pod.
pub fn unlisted_in_ephemeral_containers(spec: PodSpec, account: ServiceAccount) -> Option<String> {
    let mut containers = spec.ephemeral_containers().items().iter().map(Container::of).filter(|_| enforces(account));
    containers.find_map(|container| in_environment("ephemeral container", container, account, true))
}

fn enforces(account: ServiceAccount) -> bool {
    let annotation = account.metadata().annotations().get("kubernetes.io/enforce-mountable-secrets");
    annotation.is_some_and(|value| parse_bool(value) == Ok(true))
}

fn lists(account: ServiceAccount, secret: &str) -> bool {
    account.secrets().iter().any(|listed| listed.name() == secret)
}

fn in_environment(sort: &str, container: Container, account: ServiceAccount, env_from_too: bool) -> Option<String> {
    let single = container.env().iter().filter_map(|variable| {
        Some((format!("envVar {}", variable.name()), variable.value_from().secret_key_ref().present()?.name()))
    });
    let whole = container.env_from().iter().filter(|_| env_from_too);
    let whole = whole.filter_map(|source| Some(("envFrom".to_owned(), source.secret_ref().present()?.name())));
    let (way, secret) = single.chain(whole).find(|(_, secret)| !lists(account, secret))?;
    Some(complaint(&format!("{sort} {} with {way} referencing", container.name()), secret, account))
}

fn unlisted_pull_secret(spec: PodSpec, account: ServiceAccount) -> Option<String> {
    let is_listed = |name| account.image_pull_secrets().iter().any(|listed| listed.name() == name);
    let (index, name) =
        spec.image_pull_secrets().iter().map(|it| it.name()).enumerate().find(|(_, it)| !is_listed(*it))?;
    let account = account.metadata().name();
    Some(format!(
        "imagePullSecrets[{index}].name=\"{name}\" is not allowed because service account {account} does not reference that imagePullSecret"
    ))
}

fn complaint(user: &str, secret: &str, account: ServiceAccount) -> String {
    let account = account.metadata().name();
    format!(
        "{user} secret.secretName=\"{secret}\" is not allowed because service account {account} does not reference that secret"
    )
}
