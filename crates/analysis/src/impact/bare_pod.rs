//! Recovers what a stored pod's author wrote, without what admission, the scheduler and the kubelet have added since.

use kadmit_api::{
    Editor,
    view::{metadata, metadata_mut},
    views::core_v1::PodMut,
};
use serde_json::{Map, Value, json};

/// A manager owns what it sent, and nothing that admission added. Without `managedFields`, only the fields that would
/// be refused in a new pod are taken out.
pub(super) fn as_written(stored: &Value) -> Value {
    let entries = metadata(stored).managed_fields().iter().filter(|entry| entry.subresource().is_empty());
    let owned: Vec<&Value> = entries.map(|entry| entry.fields_v1()).collect();
    let mut object = if owned.is_empty() { stored.clone() } else { owned_part(stored, &owned) };
    object["apiVersion"] = json!("v1");
    object["kind"] = json!("Pod");
    object["status"] = json!({});

    let mut identity = metadata_mut(&mut object);
    identity.name().set(metadata(stored).name());
    identity.namespace().set(metadata(stored).namespace());
    identity.resource_version().clear();
    identity.managed_fields().clear();
    if owned.is_empty() {
        let mut pod = PodMut::of(&mut object);
        let mut spec = pod.spec();
        spec.node_name().clear();
        spec.priority().clear();
        spec.preemption_policy().clear();
        spec.overhead().clear();
        spec.ephemeral_containers().clear();
    }
    object
}

/// `owned` has each manager's `fieldsV1` at this place. A set without children stands for the whole value.
fn owned_part(value: &Value, owned: &[&Value]) -> Value {
    let has_children = |set: &&Value| set.as_object().is_some_and(|children| children.keys().any(|key| key != "."));
    if !owned.iter().any(has_children) {
        return value.clone();
    }
    match value {
        Value::Object(entries) => {
            let mut kept = Map::new();
            for (key, inner) in entries {
                let sets: Vec<&Value> = owned.iter().filter_map(|set| set.get(format!("f:{key}"))).collect();
                // A struct that was sent empty, such as a container's `resources`, has no children either.
                if !sets.is_empty() && (key != "resources" || sets.iter().any(has_children)) {
                    kept.insert(key.clone(), owned_part(inner, &sets));
                }
            }
            kept.into()
        }
        Value::Array(items) => {
            let mut kept = Vec::new();
            for item in items {
                let children = owned.iter().filter_map(|set| set.as_object()).flatten();
                let sets: Vec<&Value> = children.filter(|(key, _)| selects(key, item)).map(|(_, set)| set).collect();
                if !sets.is_empty() {
                    kept.push(owned_part(item, &sets));
                }
            }
            kept.into()
        }
        other => other.clone(),
    }
}

/// `k:` names an item by some of its fields, and `v:` by its value.
fn selects(key: &str, item: &Value) -> bool {
    let Some((sort, text)) = key.split_once(':') else { return false };
    match (sort, serde_json::from_str::<Value>(text)) {
        ("k", Ok(Value::Object(fields))) => fields.iter().all(|(name, value)| item.get(name) == Some(value)),
        ("v", Ok(value)) => value == *item,
        _ => false,
    }
}
