//! Gives one manager's fields to another, as a client does that moves an object from patches to server-side apply.
//!
//! Upstream: `staging/src/k8s.io/client-go/util/csaupgrade`.

use super::managers::{ManagerEntry, Managers};
use kadmit_api::{view::metadata, views::meta_v1::ManagedFieldsEntry};
use serde_json::{Value, json};

/// The `managedFields` in which `applier` has applied all that the chosen entries own; none if no entry is chosen.
pub fn hand_over(object: &Value, is_chosen: impl Fn(ManagedFieldsEntry) -> bool, applier: &str) -> Option<Value> {
    let entries = metadata(object).managed_fields();
    let (chosen, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| is_chosen(*entry));
    let read = |entries: Vec<ManagedFieldsEntry>| {
        let entries: Vec<&Value> = entries.iter().map(|entry| entry.json()).collect();
        Managers::of(&json!({"metadata": {"managedFields": entries}})).ok()
    };
    let chosen = read(chosen).filter(|chosen| !chosen.0.is_empty())?;
    let mut managers = read(others)?;
    for entry in chosen.0 {
        let fields = entry.fields.clone();
        let heir = ManagerEntry { manager: applier.to_owned(), operation: "Apply".to_owned(), ..entry };
        managers.entry(heir).fields.add(&fields);
    }
    let mut result = json!({});
    managers.write(&mut result);
    Some(metadata(&result).managed_fields().json().clone())
}
