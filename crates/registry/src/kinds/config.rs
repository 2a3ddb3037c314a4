//! ConfigMaps, Secrets and ServiceAccounts.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/{configmap,secret,serviceaccount}`.

use crate::{
    Context,
    check::{FieldCheck, METADATA},
    formats,
    rules::{RETURNS_DELETED, Rules},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use kadmit_api::{
    Change, Editor, Features, Release, Status, View,
    field::{Path, Problem},
    names,
    view::metadata,
    views::core_v1::*,
};
use serde_json::{Value, json};

const MOST_BYTES: usize = 1 << 20;
const DATA: Path = Path::new("data");
/// The annotation that limits a ServiceAccount's Secrets gets a warning.
/// Case: `versions/v1-32-warnings-and-stored-versions`.
const MOUNTABLE_SECRETS_DEPRECATED: Change = Change::since(Release::V1_32);

pub(super) static CONFIG_MAP: Rules = Rules { validate: validate_config_map, ..Rules::NONE };
pub(super) static SECRET: Rules =
    Rules { default: default_secret, validate: validate_secret, warnings: crate::pem::secret_warnings, ..Rules::NONE };
pub(super) static SERVICE_ACCOUNT: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    prepare: prepare_account,
    validate: super::validate_only_metadata,
    warnings: account_warnings,
    ..Rules::NONE
};

fn validate_config_map(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    if let Some(old) = old {
        check.metadata_update(object, old);
        validate_immutable(object, old, "binaryData", check);
    }
    check.metadata(object, names::dns_subdomain);
    let map = ConfigMap::of(object);
    let mut size = 0;
    for (key, text) in map.data().iter() {
        check.format(DATA.key(key), key, formats::config_key);
        if map.binary_data().contains_key(key) {
            check.invalid(DATA.key(key), key, "duplicate of key present in binaryData");
        }
        size += text.len();
    }

    for (key, base64) in map.binary_data().iter() {
        check.format(Path::new("binaryData").key(key), key, formats::config_key);
        size += decoded_length(base64);
    }
    if size > MOST_BYTES {
        check.add("[]", Problem::TooLong(MOST_BYTES), "");
    }
}

/// An empty map of `bytes` is a change. A ConfigMap's `data` is never nil, so an empty one is none.
fn validate_immutable(object: &Value, old: &Value, bytes: &str, check: &mut FieldCheck) {
    if ConfigMap::of(old).immutable() != Some(true) {
        return;
    }
    for field in ["immutable", "data", "binaryData"] {
        if object[field] != old[field] || field == bytes && check.was_sent_empty(Path::new(field)) {
            check.forbidden(field, "field is immutable when `immutable` is set");
        }
    }
}

fn decoded_length(base64: &str) -> usize {
    base64.trim_end_matches('=').len() * 3 / 4
}

fn default_secret(object: &mut Value, _: &Features) {
    let mut secret = SecretMut::of(object);
    secret.type_().or("Opaque");
    if let Some(Value::Object(plain)) = secret.string_data().clear() {
        for (key, text) in plain {
            secret.data().insert(key, STANDARD.encode(<&str>::of(&text)));
        }
    }
}

fn validate_secret(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    if let Some(old) = old {
        check.metadata_update(object, old);
        check.all_immutable(Path::new(""), object, old, &["type"]);
        validate_immutable(object, old, "data", check);
    }
    check.metadata(object, names::dns_subdomain);
    let secret = Secret::of(object);
    let data = secret.data();
    for key in data.keys() {
        check.format(DATA.key(key), key, formats::config_key);
    }
    if data.iter().map(|(_, base64)| decoded_length(base64)).sum::<usize>() > MOST_BYTES {
        check.add(DATA, Problem::TooLong(MOST_BYTES), "");
    }

    let missing =
        |keys: &[&'static str]| keys.iter().copied().filter(|key| !data.contains_key(key)).collect::<Vec<_>>();
    let needed = match secret.type_() {
        "kubernetes.io/service-account-token" => {
            let key = "kubernetes.io/service-account.name";
            check.given(
                METADATA.entry("annotations", key),
                secret.metadata().annotations().get(key).unwrap_or_default(),
            );
            Vec::new()
        }
        "kubernetes.io/dockercfg" => return registry_credentials(secret, ".dockercfg", check),
        "kubernetes.io/dockerconfigjson" => return registry_credentials(secret, ".dockerconfigjson", check),
        "kubernetes.io/basic-auth" if !data.contains_key("username") && !data.contains_key("password") => {
            vec!["username", "password"]
        }
        "kubernetes.io/ssh-auth" if data.get("ssh-privatekey").is_none_or(str::is_empty) => vec!["ssh-privatekey"],
        "kubernetes.io/tls" => missing(&["tls.crt", "tls.key"]),
        _ => Vec::new(),
    };

    for key in needed {
        check.required(DATA.key(key), "");
    }
}

fn registry_credentials(secret: Secret, key: &str, check: &mut FieldCheck) {
    let Some(base64) = secret.data().get(key) else { return check.required(DATA.key(key), "") };
    if let Some(why) = kadmit_api::go_json::object_error(&formats::bytes(base64), "map[string]interface {}") {
        check.invalid(DATA.key(key), "<secret contents redacted>", why);
    }
}

fn prepare_account(object: &mut Value, _: Option<&Value>, _: &Context) -> Result<(), Status> {
    for mut secret in ServiceAccountMut::of(object).secrets().each() {
        let name = secret.view().name().to_owned();
        *secret.json() = json!({});
        secret.name().set(name);
    }
    Ok(())
}

fn account_warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    const KEY: &str = "kubernetes.io/enforce-mountable-secrets";
    let annotated = |account: &Value| metadata(account).annotations().contains_key(KEY);
    if !context.features.has(MOUNTABLE_SECRETS_DEPRECATED) || !annotated(object) || old.is_some_and(annotated) {
        return Vec::new();
    }
    let advice = "deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets";
    vec![format!("metadata.annotations[{KEY}]: {advice}")]
}
