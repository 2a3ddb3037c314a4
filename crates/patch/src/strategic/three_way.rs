//! Makes the strategic patch that kubectl and Helm send: what the new manifest changes of the live object, and what it
//! has dropped since the last manifest.
//!
//! Upstream: `CreateThreeWayMergePatch` in `staging/src/k8s.io/apimachinery/pkg/util/strategicpatch`.

use super::{DELETE_FROM, Fields, PATCH, RETAIN_KEYS, Rule, SET_ORDER};
use kadmit_api::{
    Release, go,
    schema::{FieldType, Struct},
    view::{List, View},
};
use serde_json::{Value, json};
use std::collections::{HashMap, VecDeque};

/// The three sides of a merge. Any part of them may be null, for absent.
#[derive(Clone, Copy)]
pub struct ThreeWay<'a> {
    /// The manifest that was installed last.
    pub last: &'a Value,
    /// The manifest to install.
    pub new: &'a Value,
    /// The object in the cluster.
    pub live: &'a Value,
}

impl<'a> ThreeWay<'a> {
    pub(crate) fn at(self, key: &str) -> Self {
        Self { last: &self.last[key], new: &self.new[key], live: &self.live[key] }
    }

    /// The keys that the last manifest had, and the new one has not.
    pub(crate) fn dropped_keys(self) -> impl Iterator<Item = &'a String> {
        let keys = self.last.as_object().into_iter().flat_map(Fields::keys);
        keys.filter(move |key| self.new.get(key).is_none())
    }
}

/// The patch, which is empty if there is nothing to send. The error is the client's, for an item without its merge key.
pub fn three_way_strategic(sides: ThreeWay, schema: &'static Struct, release: Release) -> Result<Value, String> {
    diff_map(sides, Rule::of(FieldType::Struct(schema), release), false).map(Value::Object)
}

fn diff_map(sides: ThreeWay, rule: Rule, retains_keys: bool) -> Result<Fields, String> {
    let mut patch = Fields::new();
    let Some(entries) = sides.new.as_object() else { return Ok(patch) };
    for key in entries.keys() {
        diff_field(sides, key, rule.field(key), &mut patch)?;
    }
    for key in sides.dropped_keys() {
        patch.insert(key.clone(), Value::Null);
    }
    // A union, such as a Deployment's strategy, loses the members that the manifest does not name.
    let is_other_member = |(key, value): (&String, &Value)| !value.is_null() && !entries.contains_key(key);
    let has_other_members = sides.live.as_object().is_some_and(|live| live.iter().any(is_other_member));
    let retained: Vec<&str> =
        entries.iter().filter(|(_, value)| !value.is_null()).map(|(key, _)| key.as_str()).collect();
    if retains_keys && !retained.is_empty() && (!patch.is_empty() || has_other_members) {
        patch.insert(RETAIN_KEYS.to_owned(), retained.into());
    }
    Ok(patch)
}

fn diff_field(parent: ThreeWay, key: &str, rule: Rule, patch: &mut Fields) -> Result<(), String> {
    let sides = parent.at(key);
    let is_replaced = rule.merging.is_some_and(|merging| merging.replace);
    let is_merged = rule.merging.is_some_and(|merging| merging.merge);
    let retains_keys = rule.merging.is_some_and(|merging| merging.retain_keys);
    match (sides.new, sides.live) {
        (Value::Object(_), Value::Object(_)) if !is_replaced => {
            let inner = diff_map(sides, rule, retains_keys)?;
            if !inner.is_empty() {
                patch.insert(key.to_owned(), inner.into());
            }
        }
        (Value::Array(_), Value::Array(live)) if is_merged && !live.is_empty() => match rule.key() {
            "" => diff_values(sides, key, patch),
            _ => diff_items(sides, key, rule, retains_keys, patch)?,
        },
        (new, _) if parent.live.get(key) == Some(new) && !is_replaced => {}
        (new, _) => drop(patch.insert(key.to_owned(), new.clone())),
    }
    Ok(())
}

/// A list that merges by value, such as `finalizers`.
fn diff_values(sides: ThreeWay, key: &str, patch: &mut Fields) {
    let missing_from = |list: &Value, other: &Value| -> Vec<Value> {
        items(list).iter().filter(|value| !items(other).contains(value)).cloned().collect()
    };
    let added = missing_from(sides.new, sides.live);
    let dropped = missing_from(sides.last, sides.new);
    if (!dropped.is_empty() || sides.new != sides.live) && !items(sides.new).is_empty() {
        patch.insert(format!("{SET_ORDER}{key}"), sides.new.clone());
    }
    if !added.is_empty() {
        patch.insert(key.to_owned(), added.into());
    }
    if !dropped.is_empty() {
        patch.insert(format!("{DELETE_FROM}{key}"), dropped.into());
    }
}

/// A list that merges by a key of its items. Items that share that key are paired in their order.
fn diff_items(sides: ThreeWay, key: &str, rule: Rule, retains_keys: bool, patch: &mut Fields) -> Result<(), String> {
    let merge_key = rule.key();
    let mut last = by_key(sides.last, merge_key)?;
    let mut live = by_key(sides.live, merge_key)?;
    let mut changes = Vec::new();
    for new in items(sides.new) {
        let identity = identity(new, merge_key)?;
        let last_item = last.get_mut(&identity).and_then(VecDeque::pop_front).unwrap_or(&Value::Null);
        let Some(live_item) = live.get_mut(&identity).and_then(VecDeque::pop_front) else {
            changes.push(new.clone());
            continue;
        };
        let mut change = diff_map(ThreeWay { last: last_item, new, live: live_item }, rule.item(), retains_keys)?;
        if !change.is_empty() {
            change.insert(merge_key.to_owned(), new[merge_key].clone());
            changes.push(change.into());
        }
    }
    for item in items(sides.last) {
        if last.get_mut(&identity(item, merge_key)?).and_then(VecDeque::pop_front).is_some() {
            changes.push(json!({merge_key: item[merge_key], PATCH: "delete"}));
        }
    }
    let order =
        |list: &Value| -> Vec<Value> { items(list).iter().map(|item| json!({merge_key: item[merge_key]})).collect() };
    if (!changes.is_empty() || order(sides.new) != order(sides.live)) && !items(sides.new).is_empty() {
        patch.insert(format!("{SET_ORDER}{key}"), order(sides.new).into());
    }
    if !changes.is_empty() {
        patch.insert(key.to_owned(), changes.into());
    }
    Ok(())
}

fn by_key<'a>(list: &'a Value, merge_key: &str) -> Result<HashMap<String, VecDeque<&'a Value>>, String> {
    let mut found: HashMap<String, VecDeque<&Value>> = HashMap::new();
    for item in items(list) {
        found.entry(identity(item, merge_key)?).or_default().push_back(item);
    }
    Ok(found)
}

fn identity(item: &Value, merge_key: &str) -> Result<String, String> {
    let missing = || format!("map: {} does not contain declared merge key: {merge_key}", go::plain(item));
    item.get(merge_key).map(go::plain).ok_or_else(missing)
}

fn items(list: &Value) -> &[Value] {
    List::<&Value>::of(list).items()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(last: &Value, new: &Value, live: &Value) -> (Value, Value) {
        let schema = Struct::named("apps/v1.DeploymentSpec").unwrap();
        let patch = three_way_strategic(ThreeWay { last, new, live }, schema, Release::V1_34).unwrap();
        let mut result = live.clone();
        crate::strategic(&mut result, &patch, schema, Release::V1_34).unwrap();
        (patch, result)
    }

    fn with_containers(containers: Value) -> Value {
        json!({"template": {"spec": {"containers": containers}}})
    }

    #[test]
    fn what_others_added_stays_and_what_the_manifest_dropped_goes() {
        let last = with_containers(json!([{"name": "a", "image": "1", "tty": true}, {"name": "b"}]));
        let live = with_containers(
            json!([{"name": "a", "image": "1", "tty": true, "stdin": true}, {"name": "b"}, {"name": "c"}]),
        );
        let new = with_containers(json!([{"name": "a", "image": "2"}]));
        let wanted = with_containers(json!([{"name": "a", "image": "2", "stdin": true}, {"name": "c"}]));
        assert_eq!(merged(&last, &new, &live).1, wanted);
    }

    #[test]
    fn an_unchanged_manifest_gives_no_patch_despite_defaults() {
        let manifest = with_containers(json!([{"name": "a"}]));
        let live = with_containers(json!([{"name": "a", "imagePullPolicy": "Always"}]));
        assert_eq!(merged(&manifest, &manifest, &live).0, json!({}));
    }

    #[test]
    fn a_union_loses_its_other_members() {
        let live = json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}}});
        let new = json!({"strategy": {"type": "Recreate"}});
        assert_eq!(merged(&json!({}), &new, &live).1, new);
    }
}
