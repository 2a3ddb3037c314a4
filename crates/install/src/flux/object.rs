//! What Flux makes of a manifest, and of the object that it finds in the cluster.
//!
//! Upstream: `ssa/normalize`, `ssa/patch.go` and `ssa/manager_diff.go` of fluxcd/pkg.

use super::MANAGER;
use crate::{kubectl::LAST_APPLIED, session::Item};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_admission::Cluster;
use kadmit_api::{
    Editor, View,
    view::{metadata, metadata_mut},
    views::{
        core_v1::{Secret, SecretMut},
        meta_v1::ManagedFieldsEntry,
    },
};
use kadmit_patch::apply::hand_over;
use kadmit_server::{ApiRequest, PatchType, Server};
use serde_json::{Value, json};

/// Flux has no Go type for the first two, and leaves the others as they are.
const NOT_NORMALIZED: [&str; 4] = ["CustomResourceDefinition", "APIService", "Role", "ClusterRole"];

/// A built-in object goes through its Go type, which drops unknown fields without a word.
pub(super) fn normalize(server: &Server, item: &mut Item) {
    if item.resource.schema.is_some() && !NOT_NORMALIZED.contains(&item.kind()) {
        let mut typed = item.object.clone();
        if server.decode(&item.resource, &mut typed).is_ok() {
            item.object = typed;
        }
    }
    if item.resource.qualified == "secrets" {
        encode_string_data(&mut item.object);
    }
    if item.kind() != "CustomResourceDefinition"
        && let Some(fields) = item.object.as_object_mut()
    {
        fields.remove("status");
    }
}

/// Whether a label or an annotation such as `kustomize.toolkit.fluxcd.io/prune` has that value, in any case.
pub(super) fn has_setting(object: &Value, key: &str, value: &str) -> bool {
    let key = format!("kustomize.toolkit.fluxcd.io/{key}");
    let is_it = |own: Option<&str>| own.is_some_and(|own| own.eq_ignore_ascii_case(value));
    is_it(metadata(object).labels().get(&key)) || is_it(metadata(object).annotations().get(&key))
}

/// The patch by which Flux takes over all that was set with kubectl, so that its next apply undoes it; none if nothing
/// was.
pub(super) fn take_over_from_kubectl(live: &Value) -> Option<ApiRequest> {
    let is_taken = |entry: ManagedFieldsEntry| {
        let is_update = entry.operation() == "Update";
        let is_own_update =
            is_update && (entry.manager().starts_with(MANAGER) || entry.manager() == "before-first-apply");
        entry.subresource().is_empty() && (entry.manager().starts_with("kubectl") || is_own_update)
    };
    let mut operations = Vec::new();
    if metadata(live).annotations().contains_key(LAST_APPLIED) {
        operations.push(
            json!({"op": "remove", "path": format!("/metadata/annotations/{}", LAST_APPLIED.replace('/', "~1"))}),
        );
    }
    if let Some(entries) = hand_over(live, is_taken, MANAGER) {
        operations.push(json!({"op": "replace", "path": "/metadata/managedFields", "value": entries}));
    }
    if operations.is_empty() { None } else { Some(ApiRequest::patch(live, PatchType::Json, operations.into())) }
}

/// Of the metadata only labels and annotations count, and the status does not.
pub(super) fn has_drifted(live: &Value, dry_run: &Value) -> bool {
    let comparable = |object: &Value| {
        let identity = metadata(object);
        let mut kept = object.clone();
        *metadata_mut(&mut kept).json() =
            json!({"labels": identity.labels().json(), "annotations": identity.annotations().json()});
        if let Some(fields) = kept.as_object_mut() {
            fields.remove("status");
        }
        kept
    };
    comparable(live) != comparable(dry_run)
}

fn encode_string_data(secret: &mut Value) {
    let plain = Secret::of(secret).string_data().iter();
    let encoded: Vec<(String, String)> =
        plain.map(|(key, text)| (key.to_owned(), BASE64_STANDARD.encode(text))).collect();
    let mut editor = SecretMut::of(secret);
    for (key, value) in encoded {
        editor.data().insert(&key, value);
    }
    editor.string_data().clear();
}
