//! The format's partial match: maps by subset, lists by subsequence, and null for absent.

use kadmit_api::decode::{Location, Step};
use serde_json::Value;

/// The innermost part of a pattern that a value does not match.
pub(crate) struct Mismatch<'a> {
    /// Its path in the pattern.
    pub(crate) at: Location,
    pub(crate) wanted: &'a Value,
    pub(crate) actual: &'a Value,
}

pub(crate) fn matches(pattern: &Value, value: &Value) -> bool {
    match (pattern, value) {
        (Value::Object(entries), Value::Object(_) | Value::Null) => {
            entries.iter().all(|(key, wanted)| matches(wanted, &value[key]))
        }
        (Value::Array(wanted), Value::Null) => wanted.is_empty(),
        (Value::Array(wanted), Value::Array(items)) if wanted.is_empty() => items.is_empty(),
        (Value::Array(wanted), Value::Array(items)) => first_unmatched(wanted, items).is_none(),
        _ => pattern == value,
    }
}

/// Every mismatch.
pub(crate) fn mismatches<'a>(pattern: &'a Value, value: &'a Value) -> Vec<Mismatch<'a>> {
    let within = |step: Step, wanted: &'a Value, actual: &'a Value| {
        let mut found = mismatches(wanted, actual);
        found.iter_mut().for_each(|mismatch| mismatch.at.0.insert(0, step.clone()));
        found
    };
    let inner = match (pattern, value) {
        _ if matches(pattern, value) => return Vec::new(),
        (Value::Object(entries), Value::Object(_) | Value::Null) => {
            entries.iter().flat_map(|(key, wanted)| within(Step::Key(key.clone()), wanted, &value[key])).collect()
        }
        (Value::Array(wanted), Value::Array(items)) => {
            let closer = first_unmatched(wanted, items).and_then(|index| {
                let namesake = |item: &&Value| wanted[index].get("name").is_some_and(|name| item["name"] == *name);
                let only = items.first().filter(|item| items.len() == 1 && item.is_object());
                Some(within(Step::Index(index), &wanted[index], items.iter().find(namesake).or(only)?))
            });
            closer.unwrap_or_default()
        }
        _ => Vec::new(),
    };
    if inner.is_empty() { vec![Mismatch { at: Location::default(), wanted: pattern, actual: value }] } else { inner }
}

/// The keys that a pattern expects not to find, as in `{spec: {hostNetwork: null}}`.
pub(crate) fn absent_keys(pattern: &Value) -> Vec<Location> {
    let children: Vec<(Step, &Value)> = match pattern {
        Value::Object(entries) => entries.iter().map(|(key, inner)| (Step::Key(key.clone()), inner)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
        _ => Vec::new(),
    };
    let mut keys = Vec::new();
    for (step, inner) in children {
        if matches(inner, &Value::Null) {
            keys.push(Location(vec![step.clone()]));
        }
        for mut key in absent_keys(inner) {
            key.0.insert(0, step.clone());
            keys.push(key);
        }
    }
    keys
}

fn first_unmatched(wanted: &[Value], items: &[Value]) -> Option<usize> {
    let mut rest = items.iter();
    wanted.iter().position(|wanted| !rest.any(|item| matches(wanted, item)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn lists_match_by_subsequence_and_null_means_absent() {
        let value = json!({"list": [1, 2, 3], "map": {"a": "x"}});
        for (pattern, holds) in [
            (json!({"list": [1, 3]}), true),
            (json!({"list": [3, 1]}), false),
            (json!({"list": []}), false),
            (json!({"other": [], "more": {"a": null}}), true),
            (json!({"map": {"a": null}}), false),
            (json!({"map": []}), false),
        ] {
            assert_eq!(matches(&pattern, &value), holds, "{pattern}");
            assert_eq!(mismatches(&pattern, &value).is_empty(), holds, "{pattern}");
        }
    }

    #[test]
    fn a_mismatch_follows_list_items_by_name() {
        let pattern = json!({"containers": [{"name": "b", "image": "x"}]});
        let value = json!({"containers": [{"name": "a", "image": "x"}, {"name": "b", "image": "y"}]});
        let found = mismatches(&pattern, &value);
        assert_eq!((found[0].at.to_string().as_str(), found[0].actual), ("containers[0].image", &json!("y")));
    }
}
