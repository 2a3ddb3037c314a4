//! The request that brings a stored object up to its manifest. Helm and kubectl merge three ways, with the last manifest,
//! which a dump need not have. So an object is replaced, keeping what others own, unless others own much of it.

use kadmit_api::{
    Resource,
    view::{metadata, metadata_mut},
};
use kadmit_server::{ApiRequest, PatchType};
use serde_json::Value;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Admission and controllers write fields into these that an update may not take away.
const PATCHED: [&str; 7] =
    ["pods", "jobs.batch", "persistentvolumeclaims", "persistentvolumes", "serviceaccounts", "namespaces", "nodes"];

/// What stays as it is stored unless the manifest gives it: each field's parent, and its key.
const KEPT: [(&str, &str); 7] = [
    ("/metadata", "finalizers"),
    ("/metadata", "ownerReferences"),
    ("/spec", "replicas"),
    ("/spec", "ingressClassName"),
    ("/spec", "loadBalancerClass"),
    ("/spec", "preserveUnknownFields"),
    ("", "immutable"),
];

pub(super) fn request(manifest: &Value, stored: &Value, resource: &Resource) -> ApiRequest {
    let applied = metadata(stored).annotations().get(LAST_APPLIED).and_then(|text| serde_json::from_str(text).ok());
    let applied: Value = applied.unwrap_or_default();
    let mut object: Value = manifest.clone();
    // A manifest that was exported from a cluster is not about this one's versions.
    for key in ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"] {
        object["metadata"].as_object_mut().map(|identity| identity.remove(key));
    }
    if resource.schema.is_none() || PATCHED.contains(&resource.qualified) {
        as_patch(&mut object, &applied);
        let patch_type = if resource.schema.is_some() { PatchType::Strategic } else { PatchType::Merge };
        return ApiRequest::patch(manifest, patch_type, object);
    }
    let is_others = |parent: &str, key: &str| applied.pointer(parent).and_then(|it| it.get(key)).is_none();
    let is_balancer = object["spec"]["type"] == "LoadBalancer";
    let aggregated = object.get("aggregationRule").is_some().then_some(("", "rules"));
    let named = KEPT.into_iter().filter(|(_, key)| *key != "loadBalancerClass" || is_balancer).chain(aggregated);
    named
        .filter(|(parent, key)| is_others(parent, key))
        .for_each(|(parent, key)| keep(&mut object, stored, parent, key));
    for map in ["/metadata/labels", "/metadata/annotations"] {
        let keys = stored.pointer(map).and_then(Value::as_object).into_iter().flat_map(|entries| entries.keys());
        keys.filter(|key| is_others(map, key)).for_each(|key| keep(&mut object, stored, map, key));
    }
    keep(&mut object, stored, "/spec/template/metadata/annotations", "kubectl.kubernetes.io/restartedAt");
    metadata_mut(&mut object).resource_version().set(metadata(stored).resource_version());
    ApiRequest::update(object)
}

fn keep(object: &mut Value, stored: &Value, parent: &str, key: &str) {
    let Some(kept) = stored.pointer(parent).and_then(|parent| parent.get(key)) else { return };
    let mut way = parent.split('/').skip(1).chain([key]);
    let place = way.try_fold(object, |value, key| (value.is_object() || value.is_null()).then(|| &mut value[key]));
    if let Some(place) = place.filter(|place| place.is_null()) {
        *place = kept.clone();
    }
}

/// A null in a manifest says nothing, but in a patch it removes a field, as it must for one that was applied before.
fn as_patch(manifest: &mut Value, applied: &Value) {
    match manifest {
        Value::Array(items) => items.iter_mut().for_each(|item| as_patch(item, &Value::Null)),
        Value::Object(entries) => {
            entries.retain(|_, value| !value.is_null());
            entries.iter_mut().for_each(|(key, value)| as_patch(value, &applied[key]));
            // kubectl's record always has these two, whether or not the manifest did.
            let own = |key: &&String| !["annotations", "namespace"].contains(&key.as_str()) && !applied[*key].is_null();
            for key in applied.as_object().into_iter().flat_map(|applied| applied.keys()).filter(own) {
                entries.entry(key).or_insert(Value::Null);
            }
        }
        _ => {}
    }
}
