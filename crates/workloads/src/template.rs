//! From a template to the object that a controller sends.

use kadmit_api::{
    view::{IntOrString, metadata, metadata_mut, read},
    views::meta_v1::ObjectMeta,
};
use serde_json::{Value, json};

/// The label that tells which template a pod of a StatefulSet or DaemonSet was made from.
pub(crate) const REVISION_LABEL: &str = "controller-revision-hash";
/// What becomes of the digits 0 to 9 in a hash.
const HASH_LETTERS: &[u8; 10] = b"456789bcdf";

/// A workload's `spec.template`.
pub(crate) fn of(workload: &Value) -> &Value {
    read(read::<&Value>(workload, "spec"), "template")
}

/// A pod of that template, which the server is to name after its owner.
pub(crate) fn pod(owner: &Value, template: &Value) -> Value {
    let mut pod = controlled_by(owner, template, "v1", "Pod");
    metadata_mut(&mut pod).generate_name().set(format!("{}-", metadata(owner).name()));
    pod
}

/// An object of that template which the owner controls. It has no name yet.
pub(crate) fn controlled_by(owner: &Value, template: &Value, api_version: &str, kind: &str) -> Value {
    let mut object = instance(template, metadata(owner).namespace(), api_version, kind);
    metadata_mut(&mut object).owner_references().push(controller_reference(owner));
    object
}

/// An object with the template's labels, annotations, finalizers and spec.
pub(crate) fn instance(template: &Value, namespace: &str, api_version: &str, kind: &str) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind});
    if let Some(spec) = template.get("spec") {
        object["spec"] = spec.clone();
    }
    let written: ObjectMeta = metadata(template);
    let mut identity = metadata_mut(&mut object);
    identity.namespace().set(namespace);
    identity.labels().set(written.labels().json().clone());
    identity.annotations().set(written.annotations().json().clone());
    identity.finalizers().set(written.finalizers().json().clone());
    object
}

/// The entry of `ownerReferences` that makes an object the owner's.
pub(crate) fn controller_reference(owner: &Value) -> Value {
    json!({
        "apiVersion": read::<&str>(owner, "apiVersion"),
        "kind": read::<&str>(owner, "kind"),
        "name": metadata(owner).name(),
        "uid": metadata(owner).uid(),
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

/// It looks like upstream's hash, but is not the same: that one hashes the print of a Go struct.
pub(crate) fn hash(template: &Value) -> String {
    let mut fnv: u32 = 0x811c_9dc5;
    for byte in template.to_string().bytes() {
        fnv = (fnv ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    }
    fnv.to_string().bytes().map(|digit| char::from(HASH_LETTERS[usize::from(digit - b'0')])).collect()
}

/// `OWNER-HASH`, with the owner's name cut so that the whole has at most `longest` bytes.
pub(crate) fn hashed_name(owner: &Value, hash: &str, longest: usize) -> String {
    let name = metadata(owner).name();
    format!("{}-{hash}", &name[..name.floor_char_boundary(longest.saturating_sub(hash.len() + 1))])
}

/// A number of pods, which is zero if it is absent or negative.
pub(crate) fn count(number: impl Into<Option<i64>>) -> usize {
    number.into().and_then(|number| number.try_into().ok()).unwrap_or_default()
}

/// A rolling update's number or percentage, in hundredths of a pod.
pub(crate) fn hundredths(amount: Option<IntOrString>, pods: usize) -> usize {
    match amount {
        Some(IntOrString::Int(number)) => count(number).saturating_mul(100),
        Some(IntOrString::String(text)) => count(text.trim_end_matches('%').parse().ok()).saturating_mul(pods),
        None => 0,
    }
}
