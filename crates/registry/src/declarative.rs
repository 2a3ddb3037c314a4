//! Declarative validation, in which tags on the API's Go types take over from rules that were written by hand. The
//! same objects are refused as before. But a tag's error comes after all others, in the order of the fields, and in the
//! general words of its tag.
//!
//! Upstream: the `+k8s:` tags in `staging/src/k8s.io/api`, and `staging/src/k8s.io/apiserver/pkg/registry/rest`.

use crate::{Context, check::IMMUTABLE};
use Tag::{Bounds, Enum, Format, Immutable, MaxItems, Required, Unique};
use kadmit_api::{
    Change, Gate, Release,
    decode::{Location, Step},
    field::{BadValue, Error, Errors, Problem},
    schema::{FieldType, Struct},
};
use serde_json::Value;

/// The tags below are in force. Case: `versions/v1-37-objects`.
const TAGS_ENFORCED: Change = Change::since(Release::V1_37);

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Required,
    Immutable,
    MaxItems,
    Unique,
    Enum,
    /// `minimum`, `maxLength` and `maxBytes`.
    Bounds,
    Format,
}

/// A group's package, a struct, its field and the field's tags.
const TAGS: &[(&str, &str, &str, &[Tag])] = &[
    ("admissionregistration", "ValidatingAdmissionPolicyBindingSpec", "policyName", &[Required]),
    ("admissionregistration", "ValidatingAdmissionPolicyBindingSpec", "validationActions", &[Required]),
    ("autoscaling", "HorizontalPodAutoscalerSpec", "minReplicas", &[Bounds]),
    ("autoscaling", "HorizontalPodAutoscalerSpec", "maxReplicas", &[Required, Bounds]),
    ("autoscaling", "ScaleSpec", "replicas", &[Bounds]),
    ("batch", "CronJobSpec", "schedule", &[Required]),
    ("core", "ReplicationControllerSpec", "replicas", &[Bounds]),
    ("core", "ReplicationControllerSpec", "minReadySeconds", &[Bounds]),
    ("discovery", "EndpointSlice", "addressType", &[Required, Immutable, Enum]),
    ("discovery", "Endpoint", "addresses", &[Required, MaxItems]),
    ("flowcontrol", "PriorityLevelConfigurationSpec", "type", &[Required]),
    ("flowcontrol", "PriorityLevelConfigurationSpec", "limited", &[Required]),
    ("flowcontrol", "PriorityLevelConfigurationSpec", "exempt", &[Required]),
    ("flowcontrol", "LimitResponse", "type", &[Required]),
    ("flowcontrol", "LimitResponse", "queuing", &[Required]),
    ("networking", "IPAddressSpec", "parentRef", &[Required, Immutable]),
    ("networking", "IPBlock", "cidr", &[Required]),
    ("networking", "IngressClassParametersReference", "kind", &[Required]),
    ("networking", "IngressClassParametersReference", "name", &[Required]),
    ("networking", "ParentReference", "resource", &[Required]),
    ("networking", "ParentReference", "name", &[Required]),
    ("node", "RuntimeClass", "handler", &[Required, Immutable, Format]),
    ("rbac", "PolicyRule", "verbs", &[Required]),
    ("rbac", "RoleRef", "name", &[Required]),
    ("rbac", "Subject", "name", &[Required]),
    ("resource", "AllocatedDeviceStatus", "shareID", &[Format]),
    ("resource", "CounterSet", "name", &[Required, Format]),
    ("resource", "CounterSet", "counters", &[Required]),
    ("resource", "Device", "bindingConditions", &[MaxItems]),
    ("resource", "Device", "bindingFailureConditions", &[MaxItems]),
    ("resource", "Device", "consumesCounters", &[MaxItems, Unique]),
    ("resource", "DeviceAllocationConfiguration", "requests", &[MaxItems, Unique]),
    ("resource", "DeviceAllocationConfiguration", "source", &[Required, Enum]),
    ("resource", "DeviceAllocationResult", "config", &[MaxItems]),
    ("resource", "DeviceAllocationResult", "results", &[MaxItems]),
    ("resource", "DeviceClaim", "config", &[MaxItems]),
    ("resource", "DeviceClaim", "constraints", &[MaxItems]),
    ("resource", "DeviceClaim", "requests", &[MaxItems, Unique]),
    ("resource", "DeviceClaimConfiguration", "requests", &[MaxItems, Unique]),
    ("resource", "DeviceClassSpec", "config", &[MaxItems]),
    ("resource", "DeviceClassSpec", "extendedResourceName", &[Format]),
    ("resource", "DeviceClassSpec", "selectors", &[MaxItems]),
    ("resource", "DeviceConstraint", "matchAttribute", &[Format]),
    ("resource", "DeviceConstraint", "requests", &[MaxItems, Unique]),
    ("resource", "DeviceCounterConsumption", "counterSet", &[Required, Format]),
    ("resource", "DeviceCounterConsumption", "counters", &[Required]),
    ("resource", "DeviceRequest", "firstAvailable", &[MaxItems, Unique]),
    ("resource", "DeviceRequestAllocationResult", "bindingConditions", &[MaxItems]),
    ("resource", "DeviceRequestAllocationResult", "bindingFailureConditions", &[MaxItems]),
    ("resource", "DeviceRequestAllocationResult", "driver", &[Required, Bounds, Format]),
    ("resource", "DeviceRequestAllocationResult", "pool", &[Required, Bounds, Format]),
    ("resource", "DeviceRequestAllocationResult", "shareID", &[Format]),
    ("resource", "DeviceSubRequest", "allocationMode", &[Enum]),
    ("resource", "DeviceSubRequest", "deviceClassName", &[Required, Format]),
    ("resource", "DeviceSubRequest", "selectors", &[MaxItems]),
    ("resource", "DeviceTaint", "effect", &[Required, Enum]),
    ("resource", "DeviceToleration", "effect", &[Enum]),
    ("resource", "DeviceToleration", "key", &[Format]),
    ("resource", "DeviceToleration", "operator", &[Enum]),
    ("resource", "ExactDeviceRequest", "allocationMode", &[Enum]),
    ("resource", "ExactDeviceRequest", "selectors", &[MaxItems]),
    ("resource", "NetworkDeviceData", "hardwareAddress", &[Bounds]),
    ("resource", "NetworkDeviceData", "interfaceName", &[Bounds]),
    ("resource", "NetworkDeviceData", "ips", &[MaxItems, Unique]),
    ("resource", "OpaqueDeviceConfiguration", "driver", &[Required, Bounds, Format]),
    ("resource", "ResourceClaim", "spec", &[Immutable]),
    ("resource", "ResourceClaimStatus", "allocation", &[Immutable]),
    ("resource", "ResourceClaimStatus", "devices", &[Unique]),
    ("resource", "ResourceClaimStatus", "reservedFor", &[MaxItems, Unique]),
    ("resource", "ResourceSliceSpec", "sharedCounters", &[MaxItems, Unique]),
    ("storage", "StorageClass", "parameters", &[Immutable]),
    ("storage", "StorageClass", "provisioner", &[Required, Immutable]),
    ("storage", "StorageClass", "reclaimPolicy", &[Immutable]),
    ("storage", "StorageClass", "volumeBindingMode", &[Immutable]),
    ("storage", "VolumeAttachment", "spec", &[Immutable]),
    ("storage", "VolumeAttachmentSpec", "attacher", &[Required, Bounds, Format]),
];

/// The place of an error in its object's Go type.
struct TaggedField {
    tags: &'static [Tag],
    /// The place in its struct of each field on the way, and each index.
    position: Vec<usize>,
    /// Whether the error is about an item of the field, and not about the field.
    is_item: bool,
}

/// Moves to the end the errors that a tag finds too.
pub(crate) fn take_over(errors: &mut Errors, context: &Context) {
    let features = context.features;
    let Some(schema) = context.resource.schema else { return };
    if errors.is_empty() || !features.has(TAGS_ENFORCED) || !features.on(Gate::DeclarativeValidationBeta) {
        return;
    }

    let mut found = Vec::new();
    for error in std::mem::take(&mut errors.0) {
        let tagged = match locate(&error.field, schema, features.release()) {
            Some(field) => tag_for(&error, &field).map(|tag| (tag, field.position)),
            None => None,
        };
        found.push((error, tagged));
    }

    // After these, the tags inside the field are not looked at.
    let mut stops = Vec::new();
    for (_, tagged) in &found {
        if let Some((Immutable | MaxItems, position)) = tagged {
            stops.push(position.clone());
        }
    }

    let mut moved = Vec::new();
    for (error, tagged) in found {
        match tagged {
            Some((tag, position))
                if !stops.iter().any(|stop| position.len() > stop.len() && position.starts_with(stop)) =>
            {
                moved.push((position, reworded(error, tag)));
            }
            _ => errors.0.push(error),
        }
    }
    moved.sort_by(|(one, _), (other, _)| one.cmp(other));
    errors.0.extend(moved.into_iter().map(|(_, error)| error));
}

fn locate(path: &str, schema: &'static Struct, release: Release) -> Option<TaggedField> {
    let mut found = TaggedField { tags: &[], position: Vec::new(), is_item: false };
    let mut current = FieldType::Struct(schema);
    for step in Location::parse(path).0 {
        match (current, step) {
            (FieldType::Struct(owner), Step::Key(name)) => {
                let field = owner.field(&name, release)?;
                found.position.push(field.order.into());
                found.tags = tags_of(owner, &name);
                found.is_item = false;
                current = field.shape;
            }
            (FieldType::List(item), Step::Index(index)) => {
                found.position.push(index);
                found.is_item = true;
                current = *item;
            }
            _ => return None,
        }
    }
    Some(found)
}

fn tags_of(owner: &Struct, field: &str) -> &'static [Tag] {
    let package = owner.name.split('/').next().unwrap_or_default();
    for (own_package, own_struct, own_field, tags) in TAGS {
        if *own_package == package && *own_struct == owner.short_name() && *own_field == field {
            return tags;
        }
    }
    &[]
}

fn tag_for(error: &Error, field: &TaggedField) -> Option<Tag> {
    let says = |words: &str| error.detail.contains(words);
    let tag = match &error.problem {
        Problem::Duplicate(_) if field.is_item => Unique,
        _ if field.is_item => return None,
        Problem::Required => Required,
        Problem::Forbidden if says("must be nil") => Required,
        Problem::TooMany(..) => MaxItems,
        Problem::TooLong(_) => Bounds,
        Problem::Invalid(_) if says(IMMUTABLE) || says("cannot be modified") => Immutable,
        Problem::Invalid(BadValue::Json(value)) if *value == "" && field.tags.contains(&Required) => Required,
        Problem::Invalid(BadValue::Json(Value::Number(_))) if !says("`") => Bounds,
        Problem::Invalid(BadValue::Json(Value::String(_))) => Format,
        Problem::NotSupported(_) => Enum,
        _ => return None,
    };
    if field.tags.contains(&tag) { Some(tag) } else { None }
}

fn reworded(error: Error, tag: Tag) -> Error {
    match tag {
        Required if error.problem == Problem::Forbidden => Error { detail: String::new(), ..error },
        Required => Error { problem: Problem::Required, detail: String::new(), ..error },
        Immutable => Error { problem: Problem::Invalid(Value::Null.into()), ..error },
        _ => error,
    }
}
