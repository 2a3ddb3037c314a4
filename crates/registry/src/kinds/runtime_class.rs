//! RuntimeClasses.
//!
//! Upstream: `pkg/apis/node/validation`, `pkg/registry/node/runtimeclass`.

use crate::{
    Context, EndpointOptions,
    check::{FieldCheck, Seen, quoted},
    metadata, node_labels,
    resources::ResourceList,
    rules::{NEEDS_VERSION, Rules},
};
use kadmit_api::{Change, Release, View, field::Path, names, views::node_v1::RuntimeClass};
use serde_json::Value;

/// A toleration's path no longer names its list twice. Case: `versions/v1-35-rare-rules`.
const TOLERATIONS_NAMED_ONCE: Change = Change::since(Release::V1_35);
/// An empty handler is missing, and no longer invalid. Case: `versions/v1-36-changes`.
const HANDLER_IS_REQUIRED: Change = Change::since(Release::V1_36);

pub(super) static RULES: Rules = Rules {
    endpoint_options: EndpointOptions { allow_create_on_update: true, ..NEEDS_VERSION },
    validate,
    warnings,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let class = RuntimeClass::of(object);
    metadata::validate(class.metadata(), names::dns_subdomain, check.context, check);
    if !check.has(HANDLER_IS_REQUIRED) || check.given(Path::new("handler"), class.handler()) {
        check.format(Path::new("handler"), class.handler(), names::dns_label);
    }
    let no_requests = ResourceList::of(&Value::Null);
    check.requirements(
        Path::new("overhead"),
        class.overhead().pod_fixed(),
        no_requests,
        FieldCheck::container_resource_name,
    );
    let at = Path::new("scheduling");
    let scheduling = class.scheduling();
    check.labels(at.child("nodeSelector"), scheduling.node_selector());
    let parent = check.since(TOLERATIONS_NAMED_ONCE, at, at.child("tolerations"));
    check.tolerations(parent.child("tolerations"), scheduling.tolerations());
    let mut seen = Seen::new();
    for (index, it) in scheduling.tolerations().iter().enumerate() {
        if seen.repeats((it.key(), it.operator(), it.value(), it.effect())) {
            check.duplicate(at.item("tolerations", index), quoted(it.json()));
        }
    }

    if let Some(old) = old {
        metadata::validate_update(class.metadata(), RuntimeClass::of(old).metadata(), check.context, check);
        check.all_immutable(Path::new(""), object, old, &["handler"]);
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    if !context.features.has(node_labels::STORAGE_WARNS) {
        return Vec::new();
    }
    let keys = RuntimeClass::of(object).scheduling().node_selector().keys();
    let advice = keys.filter_map(|key| node_labels::deprecation(key, context.features));
    advice.map(|advice| format!("scheduling.nodeSelector: {advice}")).collect()
}
