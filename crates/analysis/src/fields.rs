//! The fields in which two results differ.

use crate::story::Edit;
use kadmit_admission::diff;
use kadmit_api::decode::Location;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;

/// A field that differs between two results. A value that is left out is absent.
#[derive(Debug, Serialize)]
pub struct Field {
    /// Its place, with list items by name.
    pub field: String,
    /// Its place, by index.
    #[serde(skip)]
    pub path: Location,
    /// Its value in the first result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    /// Its value in the second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

impl Field {
    pub(crate) fn of(edit: &Edit) -> Self {
        let change = edit.change;
        Self {
            field: edit.field.clone(),
            path: change.path.clone(),
            before: change.before.clone(),
            after: change.after.clone(),
        }
    }
}

/// The fields in which two objects differ, and the lists that hold the same items in another order.
pub(crate) fn differences(before: &Value, after: &Value) -> (Vec<Field>, Vec<String>) {
    let mut aligned = after.clone();
    let mut reordered = Vec::new();
    align(before, &mut aligned, "", &mut reordered);
    let changes = diff(before, &aligned);
    (Edit::in_turn(&mut before.clone(), &changes).iter().map(Field::of).collect(), reordered)
}

/// Gives each list that differs from the model's only in order the model's order, and names it.
fn align(model: &Value, value: &mut Value, field: &str, reordered: &mut Vec<String>) {
    let sorted = |items: &[Value]| BTreeSet::from_iter(items.iter().map(Value::to_string));
    match (model, &mut *value) {
        (Value::Object(own), Value::Object(entries)) => {
            for (key, inner) in entries.iter_mut().filter(|(key, _)| own.contains_key(*key)) {
                align(&own[key], inner, format!("{field}.{key}").trim_start_matches('.'), reordered);
            }
        }
        (Value::Array(own), Value::Array(items))
            if own != items && own.len() == items.len() && sorted(own) == sorted(items) =>
        {
            reordered.push(field.to_owned());
            *value = model.clone();
        }
        (Value::Array(own), Value::Array(items)) => {
            for (index, (model, item)) in own.iter().zip(items).enumerate() {
                align(model, item, &format!("{field}[{index}]"), reordered);
            }
        }
        _ => {}
    }
}
