//! Namespaces, which have finalizers of their own in the spec.
//!
//! Upstream: `pkg/apis/core/validation`, `pkg/registry/core/namespace`.

use crate::{
    Context,
    check::{FieldCheck, SPEC},
    rules::{RETURNS_DELETED, Rules, copy_field},
};
use kadmit_api::{
    Editor, Features, Status, View, names,
    views::core_v1::{Namespace, NamespaceMut},
};
use serde_json::Value;

pub(super) static RULES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    default,
    prepare,
    validate,
    validate_status,
    begin_deletion,
    is_held,
    ..Rules::NONE
};

fn default(object: &mut Value, _: &Features) {
    let mut namespace = NamespaceMut::of(object);
    namespace.status().phase().or("Active");
    label_with_name(&mut namespace);
}

fn label_with_name(namespace: &mut NamespaceMut) {
    let name = namespace.view().metadata().name().to_owned();
    if !name.is_empty() {
        namespace.metadata().labels().insert("kubernetes.io/metadata.name", name);
    }
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let mut namespace = NamespaceMut::of(object);
    match old {
        Some(_) if context.resource.subresource == "finalize" => {}
        Some(old) => copy_field(namespace.spec().json(), Namespace::of(old).spec().json(), "finalizers"),
        None => {
            namespace.status().phase().set("Active");
            if !namespace.view().spec().finalizers().contains("kubernetes") {
                namespace.spec().finalizers().push("kubernetes");
            }
            // A generated name was not there to be copied when defaults were filled in.
            if !namespace.view().metadata().generate_name().is_empty() {
                label_with_name(&mut namespace);
            }
        }
    }
    Ok(())
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let finalizing = check.context.resource.subresource == "finalize";
    if !finalizing {
        check.metadata(object, names::dns_label);
    } else if let Some(old) = old {
        check.metadata_update(object, old);
    }
    for (index, name) in Namespace::of(object).spec().finalizers().iter().enumerate() {
        let at = if finalizing { SPEC.item("finalizers", index) } else { SPEC.child("finalizers") };
        check.format(at, name, names::qualified_name);
        check.standard_finalizer(at, name);
    }
    if !finalizing && let Some(old) = old {
        check.metadata_update(object, old);
    }
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let namespace = Namespace::of(object);
    let (wanted, why) = match namespace.metadata().deletion_timestamp() {
        None => ("Active", "may only be 'Active' if `deletionTimestamp` is empty"),
        Some(_) => ("Terminating", "may only be 'Terminating' if `deletionTimestamp` is not empty"),
    };
    if namespace.status().phase() != wanted {
        check.invalid("status.Phase", namespace.status().phase(), why);
    }
}

fn begin_deletion(object: &mut Value, _: &Context) -> Result<bool, Status> {
    NamespaceMut::of(object).status().phase().set("Terminating");
    Ok(is_held(object))
}

fn is_held(object: &Value) -> bool {
    !Namespace::of(object).spec().finalizers().is_empty()
}
