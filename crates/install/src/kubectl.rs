//! `kubectl apply`, with and without `--server-side`. It takes the objects in their order, and never gives up.
//!
//! Upstream: `staging/src/k8s.io/kubectl/pkg/cmd/apply`.

use crate::{
    ObjectRole,
    session::{Item, Refused, Session, Task},
};
use kadmit_admission::Cluster;
use kadmit_api::{
    go, go_json,
    view::{metadata, metadata_mut, read},
    views::meta_v1::ManagedFieldsEntry,
};
use kadmit_patch::{ThreeWay, apply::hand_over};
use kadmit_server::{ApiRequest, FieldValidation, PatchType};
use serde_json::{Value, json};

/// The annotation in which a client-side apply keeps the manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub(crate) const CLIENT_SIDE_MANAGER: &str = "kubectl-client-side-apply";
const SERVER_SIDE_MANAGER: &str = "kubectl";

pub(crate) fn install(session: &mut Session, apply: fn(&mut Task) -> Result<(), Refused>) {
    let release = session.release;
    if release.creates_namespace {
        create_namespace(session);
    }
    // Every kind is looked up before the first request, so a definition comes too late for the objects beside it.
    let mut items = Vec::new();
    for (index, manifest) in release.manifests.iter().enumerate() {
        items.push(session.locate(&manifest.node.value, Some(index), ObjectRole::Release));
    }
    let is_there = |item: &Item| item.resource.namespaced && session.stored(item).is_some();
    session.installation.is_upgrade = items.iter().flatten().any(is_there);
    if session.installation.is_upgrade {
        session.assume_secrets(items.iter().flatten());
    }
    for (index, item) in items.iter().enumerate() {
        let Some(item) = item else {
            session.refuse_kind(&release.manifests[index].node.value, Some(index), ObjectRole::Release);
            continue;
        };
        session.write(item, |task| {
            warn_of_hook(task);
            if !is_generated(item) {
                apply(task)
            } else if release.names_installer {
                refuse_generated(task)
            } else {
                create_generated(task)
            }
        });
    }
}

pub(crate) fn apply_client_side(task: &mut Task) -> Result<(), Refused> {
    apply_client_side_as(task, CLIENT_SIDE_MANAGER, FieldValidation::Strict)
}

/// Keeps the manifest in an annotation, so that the next apply can tell what has been dropped from it.
pub(crate) fn apply_client_side_as(task: &mut Task, manager: &str, validation: FieldValidation) -> Result<(), Refused> {
    let sign = |request: ApiRequest| request.field_manager(manager).field_validation(validation);
    let manifest = with_last_applied(&task.item.object);
    let Some(live) = task.get()? else {
        let mut object = without_nulls(manifest);
        metadata_mut(&mut object).resource_version().clear();
        return task.send(sign(ApiRequest::create(object))).map(drop);
    };
    let last = match metadata(&live).annotations().get(LAST_APPLIED) {
        Some(text) if !text.is_empty() => go_json::parse(text.as_bytes()).map_err(|why| {
            task.refuse(400, format!("the annotation {LAST_APPLIED} of the live object is not JSON: {why}"))
        })?,
        _ => Value::Null,
    };
    let sides = ThreeWay { last: &last, new: &manifest, live: &live };
    let (patch_type, patch) = match task.item.resource.schema {
        Some(schema) => {
            let patch = kadmit_patch::three_way_strategic(sides, schema, task.server.features().release());
            (PatchType::Strategic, patch.map_err(|why| task.refuse(400, format!("creating patch: {why}")))?)
        }
        None => (PatchType::Merge, kadmit_patch::three_way_merge(sides)),
    };
    if !go::is_empty(&patch) {
        task.send(sign(ApiRequest::patch(&manifest, patch_type, patch)))?;
    }
    Ok(())
}

/// After the apply, it takes over the fields of an earlier client-side apply, and applies again to drop the unwanted.
pub(crate) fn apply_server_side(task: &mut Task) -> Result<(), Refused> {
    let apply = strict(ApiRequest::apply(task.item.object.clone()), SERVER_SIDE_MANAGER);
    let mut applied = task.send(apply.clone())?;
    let Some(last) = metadata(&applied).annotations().get(LAST_APPLIED).map(String::from) else { return Ok(()) };
    if owners_of_last_applied(&applied, "Apply").is_empty() {
        // Without an owner of its own, the annotation would be dropped with the rest.
        let mut keeper = json!({"apiVersion": read::<&str>(&applied, "apiVersion"), "kind": task.item.kind()});
        keeper["metadata"] = json!({"name": metadata(&applied).name(), "annotations": {LAST_APPLIED: last}});
        metadata_mut(&mut keeper).namespace().set(metadata(&applied).namespace());
        let request = strict(ApiRequest::apply(keeper), "kubectl-last-applied");
        let Some(kept) = task.send_or_warn(request, "migrate the last applied configuration") else { return Ok(()) };
        applied = kept;
    }
    let client_side = owners_of_last_applied(&applied, "Update");
    let is_client_side = |entry: ManagedFieldsEntry| is_update(entry) && client_side.contains(&entry.manager());
    let Some(entries) = hand_over(&applied, is_client_side, SERVER_SIDE_MANAGER) else { return Ok(()) };
    if task.send_or_warn(replace_managed_fields(&applied, entries), "migrate to server-side apply").is_some() {
        task.send_or_warn(apply, "apply again after migrating to server-side apply");
    }
    Ok(())
}

/// Whether an entry is that of a write to the object itself, other than an apply.
pub(crate) fn is_update(entry: ManagedFieldsEntry) -> bool {
    entry.operation() == "Update" && entry.subresource().is_empty()
}

pub(crate) fn replace_managed_fields(live: &Value, entries: Value) -> ApiRequest {
    let operations = json!([{"op": "replace", "path": "/metadata/managedFields", "value": entries}]);
    ApiRequest::patch(live, PatchType::Json, operations)
}

fn strict(request: ApiRequest, manager: &str) -> ApiRequest {
    request.field_manager(manager).field_validation(FieldValidation::Strict)
}

fn with_last_applied(object: &Value) -> Value {
    let mut manifest = object.clone();
    metadata_mut(&mut manifest).annotations().remove(LAST_APPLIED);
    let mut recorded = manifest.clone();
    // kubectl's record always has the map.
    if metadata(&recorded).annotations().is_empty() {
        metadata_mut(&mut recorded).json()["annotations"] = json!({});
    }
    recorded.sort_all_objects();
    metadata_mut(&mut manifest).annotations().insert(LAST_APPLIED, go::json(&recorded) + "\n");
    manifest
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, it)| (key, without_nulls(it)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

fn owners_of_last_applied<'a>(object: &'a Value, operation: &str) -> Vec<&'a str> {
    let key = format!("f:{LAST_APPLIED}");
    let owns = |entry: &ManagedFieldsEntry| entry.fields_v1()["f:metadata"]["f:annotations"].get(&key).is_some();
    let entries = metadata(object).managed_fields().iter().filter(|entry| entry.operation() == operation);
    entries.filter(owns).map(|entry| entry.manager()).collect()
}

fn is_generated(item: &Item) -> bool {
    metadata(&item.object).name().is_empty() && !metadata(&item.object).generate_name().is_empty()
}

fn refuse_generated(task: &mut Task) -> Result<(), Refused> {
    let prefix = metadata(&task.item.object).generate_name();
    Err(task.refuse(400, format!("from {prefix}: cannot use generate name with apply")))
}

/// Where no installer is named, such an object is taken to be meant for `kubectl create`.
fn create_generated(task: &mut Task) -> Result<(), Refused> {
    task.warn("`kubectl apply` cannot use generateName, so this is sent as `kubectl create` would send it");
    task.send(strict(ApiRequest::create(task.item.object.clone()), "kubectl-create")).map(drop)
}

fn warn_of_hook(task: &mut Task) {
    if task.item.annotation("helm.sh/hook").is_some() {
        task.warn("kubectl applies a Helm hook like any other object; if Helm installs this, add `--installer helm`");
    }
}

/// As `kubectl create namespace` beforehand.
pub(crate) fn create_namespace(session: &mut Session) {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": session.release.namespace}});
    if let Some(item) = session.locate(&namespace, None, ObjectRole::Own).filter(|item| session.stored(item).is_none())
    {
        session.write(&item, |task| task.send(strict(ApiRequest::create(namespace), "kubectl-create")).map(drop));
    }
}
