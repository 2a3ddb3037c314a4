//! How Argo CD writes one object, as its sync options say. It has kubectl's code built in.
//!
//! Upstream: `applyObject` in `pkg/sync`, and `pkg/utils/kube/resource_ops.go`, of argoproj/gitops-engine.

use super::{MANAGER, application::Application};
use crate::{
    ObjectRole,
    kubectl::{CLIENT_SIDE_MANAGER, apply_client_side_as, replace_managed_fields},
    session::{Item, Refused, Session, Task},
};
use kadmit_api::{
    view::{metadata, metadata_mut},
    views::meta_v1::ManagedFieldsEntry,
};
use kadmit_patch::apply::hand_over;
use kadmit_server::{ApiRequest, FieldValidation};

/// Says whether the object was admitted.
pub(super) fn write(session: &mut Session, application: &Application, item: &Item) -> bool {
    let has = |option: &str| application.has_option(Some(&item.object), option);
    let validation = if has("Validate=false") { FieldValidation::Ignore } else { FieldValidation::Strict };
    let is_server_side =
        has("ServerSideApply=true") && !Application::object_has_option(&item.object, "ServerSideApply=false");
    let send = |task: &mut Task| {
        if has("Replace=true") {
            replace(task, validation)
        } else if is_server_side {
            apply_server_side(task, validation)
        } else {
            apply_client_side_as(task, MANAGER, validation)
        }
    };
    let is_forced = has("Force=true") && !matches!(item.kind(), "CustomResourceDefinition" | "Namespace");
    let must_go_first = match session.stored(item) {
        // `kubectl auth reconcile` comes first, and makes a binding anew whose role has changed.
        Some(live) if item.kind().ends_with("RoleBinding") && live.get("roleRef") != item.object.get("roleRef") => true,
        Some(_) if is_forced => has("Replace=true") || !is_server_side && session.would_be_invalid(item, send),
        _ => false,
    };
    if must_go_first {
        let old = Item { role: ObjectRole::Own, ..item.clone() };
        session.delete(&old, |task| task.send_unless(task.delete_request(), "NotFound"));
    }
    session.write(item, send)
}

fn replace(task: &mut Task, validation: FieldValidation) -> Result<(), Refused> {
    let mut object = task.item.object.clone();
    let request = match task.get()? {
        Some(live) => {
            metadata_mut(&mut object).resource_version().set(metadata(&live).resource_version());
            ApiRequest::update(object)
        }
        None => ApiRequest::create(object),
    };
    task.send(request.field_manager(MANAGER).field_validation(validation)).map(drop)
}

/// It takes over the fields of an earlier client-side apply, and wins every conflict.
fn apply_server_side(task: &mut Task, validation: FieldValidation) -> Result<(), Refused> {
    let is_client_side = |entry: ManagedFieldsEntry| entry.manager() == CLIENT_SIDE_MANAGER;
    if let Some(live) = task.get()?
        && let Some(entries) = hand_over(&live, is_client_side, MANAGER)
    {
        task.send(replace_managed_fields(&live, entries))?;
    }
    let request = ApiRequest::apply(task.item.object.clone()).force(true);
    task.send(request.field_manager(MANAGER).field_validation(validation)).map(drop)
}
