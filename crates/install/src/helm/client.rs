//! Helm's requests for one object.
//!
//! Upstream: `pkg/kube/client.go` of helm/helm.

use super::Version;
use crate::{
    kubectl::{is_update, replace_managed_fields},
    session::{Item, Refused, Task},
};
use kadmit_admission::Cluster;
use kadmit_api::{
    go,
    view::{metadata, metadata_mut},
    views::meta_v1::ManagedFieldsEntry,
};
use kadmit_patch::{ThreeWay, apply::hand_over};
use kadmit_server::{ApiRequest, FieldValidation, PatchType};
use serde_json::Value;

pub(super) const MANAGER: &str = "helm";

/// How Helm writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// It creates and patches, and unknown fields only draw a warning.
    Patch,
    /// Server-side apply, without force.
    Apply,
}

pub(super) fn create(item: &Item, method: Method) -> ApiRequest {
    let mut object = item.object.clone();
    match method {
        Method::Apply => ApiRequest::apply(object).field_manager(MANAGER).field_validation(FieldValidation::Strict),
        Method::Patch => {
            metadata_mut(&mut object).resource_version().clear();
            ApiRequest::create(object).field_manager(MANAGER)
        }
    }
}

/// An apply has the name in its URL, so Go's client sends none for a `generateName`.
pub(super) fn send_create(task: &mut Task, method: Method) -> Result<(), Refused> {
    if method == Method::Apply && metadata(&task.item.object).name().is_empty() {
        return Err(task.refuse(400, "resource name may not be empty"));
    }
    task.send(create(task.item, method)).map(drop)
}

/// Creates the object if it is missing, and otherwise brings it from the `last` manifest to the new one.
pub(super) fn update(task: &mut Task, last: &Value, method: Method, is_adoption: bool) -> Result<(), Refused> {
    let item = task.item;
    let Some(live) = task.get()? else { return send_create(task, method) };
    if method == Method::Patch {
        return patch(task, ThreeWay { last, new: &item.object, live: &live });
    }
    let is_from_patches = |entry: ManagedFieldsEntry| entry.manager() == MANAGER && is_update(entry);
    if is_adoption && let Some(entries) = hand_over(&live, is_from_patches, MANAGER) {
        task.send(replace_managed_fields(&live, entries).field_manager(MANAGER))?;
    }
    send_create(task, method)
}

/// For a kind that Helm was not compiled with, the patch is only the difference between the two manifests.
fn patch(task: &mut Task, sides: ThreeWay) -> Result<(), Refused> {
    let (patch_type, patch) = match task.item.resource.schema {
        Some(schema) if task.item.kind() != "APIService" => {
            let patch = kadmit_patch::three_way_strategic(sides, schema, task.server.features().release());
            (PatchType::Strategic, patch.map_err(|why| task.refuse(400, format!("failed to create patch: {why}")))?)
        }
        _ => (PatchType::Merge, kadmit_patch::two_way_merge(sides.last, sides.new)),
    };
    if !go::is_empty(&patch) {
        task.send(ApiRequest::patch(sides.new, patch_type, patch).field_manager(MANAGER))?;
    }
    Ok(())
}

/// Deletes an object that has left the chart. Helm 3 takes no notice of a refusal.
pub(super) fn delete_unless_kept(task: &mut Task, version: Version) -> Result<(), Refused> {
    let (_, found) = task.ask(ApiRequest::get(&task.item.object));
    if !found.is_allowed() || metadata(&found.body).annotations().get("helm.sh/resource-policy") == Some("keep") {
        return Ok(());
    }
    let (request, response) = task.ask(task.delete_request());
    if version == Version::Three && !response.is_allowed() {
        task.warn(format!("Helm 3 cannot delete it, and goes on: {}", response.message()));
        return Ok(());
    }
    task.decide(request, response).map(drop)
}
