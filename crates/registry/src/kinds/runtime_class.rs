//! RuntimeClasses.

use crate::{
    Context, EndpointOptions,
    check::{Check, Seen, quoted},
    metadata, node_labels,
    resources::Amounts,
    rules::{NEEDS_VERSION, Rules},
};
use kadmit_api::{View, field::Path, names, views::node_v1::RuntimeClass};
use serde_json::Value;

pub(super) static RULES: Rules = Rules {
    endpoint_options: EndpointOptions { allow_create_on_update: true, ..NEEDS_VERSION },
    validate,
    warnings,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut Check) {
    let class = RuntimeClass::of(object);
    metadata::validate(class.metadata(), names::dns_subdomain, check.context, check);
    check.format(Path::new("handler"), class.handler(), names::dns_label);
    let no_requests = Amounts::of(&Value::Null);
    check.requirements(
        Path::new("overhead"),
        class.overhead().pod_fixed(),
        no_requests,
        Check::container_resource_name,
    );
    let at = Path::new("scheduling");
    let scheduling = class.scheduling();
    check.labels(at.child("nodeSelector"), scheduling.node_selector());
    check.tolerations(at.child("tolerations").child("tolerations"), scheduling.tolerations());
    let mut seen = Seen::new();
    for (index, it) in scheduling.tolerations().iter().enumerate() {
        if seen.repeats((it.key(), it.operator(), it.value(), it.effect())) {
            check.duplicate(at.item("tolerations", index), quoted(it.json()));
        }
    }
    if let Some(old) = old {
        metadata::validate_update(class.metadata(), RuntimeClass::of(old).metadata(), check.context, check);
        check.immutable(Path::new("handler"), &object["handler"], &old["handler"]);
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let keys = RuntimeClass::of(object).scheduling().node_selector().iter().map(|(key, _)| key);
    let advice = keys.filter_map(|key| node_labels::deprecation(key, context.features));
    let advice = advice.filter(|_| context.features.has(node_labels::STORAGE_WARNS));
    advice.map(|advice| format!("scheduling.nodeSelector: {advice}")).collect()
}
