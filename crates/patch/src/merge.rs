//! JSON Merge Patch (RFC 7386).
//!
//! Upstream: `gopkg.in/evanphx/json-patch.v4/merge.go`.

use serde_json::{Map, Value};

/// Applies a merge patch. Unlike the RFC, the server also drops null fields from objects inside lists.
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else {
        *target = without_nulls(patch);
        return;
    };
    if !target.is_object() {
        *target = Map::new().into();
    }
    let Value::Object(fields) = target else { return };
    for (key, change) in changes {
        if change.is_null() {
            fields.remove(key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), change);
        }
    }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key, without_nulls(it))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn null_removes_and_lists_are_replaced() {
        let mut target = json!({"a": {"b": 1, "c": 2}, "d": [1], "e": 1});
        super::merge(&mut target, &json!({"a": {"b": null}, "d": [2], "e": {"f": null, "g": 1}}));
        assert_eq!(target, json!({"a": {"c": 2}, "d": [2], "e": {"g": 1}}));
    }
}
