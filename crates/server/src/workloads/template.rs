//! From a template to an object, and from an object back to its owner.

use kadmit_api::{
    View,
    selector::Selector,
    view::{self, IntOrString, metadata, metadata_mut},
    views::meta_v1::{LabelSelector, OwnerReference},
};
use serde_json::{Value, json};

/// The label that tells which template a pod of a StatefulSet or DaemonSet was made from.
pub(super) const REVISION: &str = "controller-revision-hash";
/// What becomes of the digits 0 to 9 in a hash.
const HASH_LETTERS: &[u8; 10] = b"456789bcdf";

/// A pod of the owner's template, to be named by the server.
pub(super) fn pod(owner: &Value) -> Value {
    let mut pod = owned(owner, &owner["spec"]["template"], "v1", "Pod");
    pod["metadata"]["generateName"] = format!("{}-", metadata(owner).name()).into();
    pod
}

/// An object of that template which the owner controls. It has no name yet.
pub(super) fn owned(owner: &Value, template: &Value, api_version: &str, kind: &str) -> Value {
    let mut object = instance(template, metadata(owner).namespace(), api_version, kind);
    object["metadata"]["ownerReferences"] = references(owner);
    object
}

pub(super) fn claim(template: &Value, namespace: &str, name: &str) -> Value {
    let mut claim = instance(template, namespace, "v1", "PersistentVolumeClaim");
    metadata_mut(&mut claim).name().set(name);
    claim
}

fn instance(template: &Value, namespace: &str, api_version: &str, kind: &str) -> Value {
    let own = &template["metadata"];
    let metadata = json!({"namespace": namespace, "labels": own["labels"], "annotations": own["annotations"], "finalizers": own["finalizers"]});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": template["spec"]})
}

pub(super) fn references(owner: &Value) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": metadata(owner).name(),
        "uid": metadata(owner).uid(),
        "controller": true,
        "blockOwnerDeletion": true,
    }])
}

pub(super) fn controller_of(object: &Value) -> Option<OwnerReference<'_>> {
    metadata(object).owner_references().iter().find(|reference| reference.controller() == Some(true))
}

/// Whether the owner controls the object, or would adopt it. A hand-written state need not get uids right, but a Job
/// is often made anew under its old name.
pub(super) fn claims(owner: &Value, object: &Value) -> bool {
    let own = metadata(owner);
    let Some(controller) = controller_of(object) else {
        let selector = &owner["spec"]["selector"];
        let selector = if owner["apiVersion"] == "v1" { &json!({"matchLabels": selector}) } else { selector };
        return Selector::compile(LabelSelector::of(selector)).is_ok_and(|it| it.matches(metadata(object).labels()));
    };
    controller.uid() == own.uid()
        || owner["kind"] == controller.kind() && controller.name() == own.name() && controller.kind() != "Job"
}

/// It looks like upstream's, but is not the same: that one hashes the print of a Go struct.
pub(super) fn hash(template: &Value) -> String {
    let fnv = template
        .to_string()
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    fnv.to_string().bytes().map(|digit| char::from(HASH_LETTERS[usize::from(digit - b'0')])).collect()
}

pub(super) fn count(number: Option<i64>) -> usize {
    number.and_then(|number| number.try_into().ok()).unwrap_or_default()
}

/// A rolling update's number or percentage, in hundredths of a pod.
pub(super) fn hundredths(rolling_update: &Value, key: &str, pods: usize) -> usize {
    match view::read(rolling_update, key) {
        IntOrString::Int(number) => count(Some(number)).saturating_mul(100),
        IntOrString::String(text) => count(text.trim_end_matches('%').parse().ok()).saturating_mul(pods),
    }
}
