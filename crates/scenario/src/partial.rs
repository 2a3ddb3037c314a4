//! The format's partial match: maps by subset, lists by subsequence, and null for absent.

use kadmit_api::decode::{Location, Step};
use serde_json::{Map, Value};

/// The innermost part of a pattern that a value does not match.
pub(crate) struct Mismatch<'a> {
    /// Its path in the pattern.
    pub(crate) at: Location,
    pub(crate) wanted: &'a Value,
    pub(crate) actual: &'a Value,
}

/// What `{}` in a pattern stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EmptyMap {
    /// In an expectation, where `emptyDir: {}` must not hold of a volume of another type.
    AnyMap,
    /// In a stub's condition.
    AnyMapOrNone,
}

pub(crate) fn matches(pattern: &Value, value: &Value, empty_map: EmptyMap) -> bool {
    match (pattern, value) {
        (Value::Object(entries), Value::Null) if entries.is_empty() => empty_map == EmptyMap::AnyMapOrNone,
        (Value::Object(entries), Value::Object(_) | Value::Null) => entries_match(entries, value, empty_map),
        (Value::Array(wanted), Value::Null) => wanted.is_empty(),
        (Value::Array(wanted), Value::Array(items)) if wanted.is_empty() => items.is_empty(),
        (Value::Array(wanted), Value::Array(items)) => first_unmatched(wanted, items, empty_map).is_none(),
        _ => pattern == value,
    }
}

pub(crate) fn entries_match(pattern: &Map<String, Value>, value: &Value, empty_map: EmptyMap) -> bool {
    pattern.iter().all(|(key, wanted)| matches(wanted, &value[key], empty_map))
}

/// Every part of an expectation that does not hold.
pub(crate) fn mismatches<'a>(pattern: &'a Value, value: &'a Value) -> Vec<Mismatch<'a>> {
    if matches(pattern, value, EmptyMap::AnyMap) {
        return Vec::new();
    }

    let mut found = Vec::new();
    match (pattern, value) {
        (Value::Object(entries), Value::Object(_) | Value::Null) => {
            for (key, wanted) in entries {
                found.extend(mismatches_inside(&Step::Key(key.clone()), wanted, &value[key]));
            }
        }
        (Value::Array(wanted), Value::Array(items)) => {
            if let Some(index) = first_unmatched(wanted, items, EmptyMap::AnyMap)
                && let Some(item) = item_meant_by(&wanted[index], items)
            {
                found = mismatches_inside(&Step::Index(index), &wanted[index], item);
            }
        }
        _ => {}
    }

    if found.is_empty() {
        found.push(Mismatch { at: Location::default(), wanted: pattern, actual: value });
    }
    found
}

fn mismatches_inside<'a>(step: &Step, pattern: &'a Value, value: &'a Value) -> Vec<Mismatch<'a>> {
    let mut found = mismatches(pattern, value);
    for mismatch in &mut found {
        mismatch.at.0.insert(0, step.clone());
    }
    found
}

/// The item that a pattern is surely about: the one of its name, or the only map in the list.
fn item_meant_by<'a>(pattern: &Value, items: &'a [Value]) -> Option<&'a Value> {
    if let Some(name) = pattern.get("name")
        && let Some(item) = items.iter().find(|item| item["name"] == *name)
    {
        return Some(item);
    }
    match items {
        [only] if only.is_object() => Some(only),
        _ => None,
    }
}

/// The keys that an expectation is sure not to find, as in `{spec: {hostNetwork: null}}`.
pub(crate) fn absent_keys(pattern: &Value) -> Vec<Location> {
    paths(pattern, &|inner| matches(inner, &Value::Null, EmptyMap::AnyMap))
}

/// The path of each part of a pattern that `is_wanted` accepts.
pub(crate) fn paths(pattern: &Value, is_wanted: &dyn Fn(&Value) -> bool) -> Vec<Location> {
    let children: Vec<(Step, &Value)> = match pattern {
        Value::Object(entries) => entries.iter().map(|(key, inner)| (Step::Key(key.clone()), inner)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
        _ => Vec::new(),
    };
    let mut found = Vec::new();
    for (step, inner) in children {
        if is_wanted(inner) {
            found.push(Location(vec![step.clone()]));
        }
        for mut path in paths(inner, is_wanted) {
            path.0.insert(0, step.clone());
            found.push(path);
        }
    }
    found
}

/// The index of the first pattern that matches no item after those that the patterns before it have matched.
fn first_unmatched(patterns: &[Value], items: &[Value], empty_map: EmptyMap) -> Option<usize> {
    let mut rest = items;
    for (index, pattern) in patterns.iter().enumerate() {
        match rest.iter().position(|item| matches(pattern, item, empty_map)) {
            Some(matched) => rest = &rest[matched + 1..],
            None => return Some(index),
        }
    }
    None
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
            (json!({"map": {}}), true),
            (json!({"other": {}}), false),
        ] {
            assert_eq!(matches(&pattern, &value, EmptyMap::AnyMap), holds, "{pattern}");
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
