//! PriorityClasses.
//!
//! Upstream: `pkg/apis/scheduling/validation`, `pkg/registry/scheduling/priorityclass`.

use crate::{
    Context,
    check::{FieldCheck, METADATA},
    rules::Rules,
};
use kadmit_api::{Change, Editor, Release, Status, View, field::Path, names, view::metadata, views::scheduling_v1::*};
use serde_json::Value;

const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];
/// The error about a changed value names the field as JSON does. Case: `random/class-value-1.24`.
const NAMES_VALUE_AS_IN_JSON: Change = Change::since(Release::V1_29);
const HIGHEST_FOR_USERS: i64 = 1_000_000_000;

pub(super) static RULES: Rules = Rules {
    default: |object, _| PriorityClassMut::of(object).preemption_policy().or("PreemptLowerPriority"),
    prepare: super::start_generation,
    validate,
    begin_deletion,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let class = PriorityClass::of(object);
    if let Some(old) = old {
        check.metadata_update(object, old);
        if class.value() != PriorityClass::of(old).value() {
            let field = check.since(NAMES_VALUE_AS_IN_JSON, "value", "Value");
            check.forbidden(field, "may not be changed in an update.");
        }
        return check.all_immutable(Path::new(""), object, old, &["preemptionPolicy"]);
    }

    check.metadata(object, names::dns_subdomain);
    if class.metadata().name().starts_with("system-") {
        if let Some(problem) = system_class_error(class) {
            let why = "priority class names with 'system-' prefix are reserved for system use only. error:";
            check.forbidden(METADATA.child("name"), format!("{why} {problem}"));
        }
    } else if class.value() > HIGHEST_FOR_USERS {
        check.forbidden("value", format!("maximum allowed value of a user defined priority is {HIGHEST_FOR_USERS}"));
    }
    if let Some(policy) = class.preemption_policy() {
        check.required_one_of(Path::new("preemptionPolicy"), policy, &["PreemptLowerPriority", "Never"]);
    }
}

fn system_class_error(class: PriorityClass) -> Option<String> {
    let name = class.metadata().name();
    match SYSTEM_CLASSES.iter().find(|(known, _)| *known == name) {
        None => Some(format!("{name} is not a known system priority class")),
        Some((_, value)) if *value != class.value() => Some(format!("value of {name} PriorityClass must be {value}")),
        Some(_) if class.global_default() => Some(format!("globalDefault of {name} PriorityClass must be false")),
        Some(_) => None,
    }
}

fn begin_deletion(object: &mut Value, context: &Context) -> Result<bool, Status> {
    let name = metadata(object).name();
    if SYSTEM_CLASSES.iter().any(|(known, _)| *known == name) {
        return Err(Status::forbidden(
            context.resource.qualified,
            name,
            "this is a system priority class and cannot be deleted",
        ));
    }
    Ok(false)
}
