//! Makes the JSON merge patches that clients send for custom resources.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/jsonmergepatch`.

use crate::ThreeWay;
use kadmit_api::go;
use serde_json::{Map, Value};

/// What the new manifest changes of the live object, and what it has dropped since the last one, as kubectl sends it.
pub fn three_way_merge(sides: ThreeWay) -> Value {
    let mut patch = Map::new();
    for (key, new) in sides.new.as_object().into_iter().flatten() {
        let inner = sides.at(key);
        let (change, is_change) = match new {
            Value::Object(_) if inner.live.is_object() => {
                let change = three_way_merge(inner);
                let is_change = !go::is_empty(&change);
                (change, is_change)
            }
            Value::Null => (Value::Null, sides.last.get(key) != Some(&Value::Null)),
            _ => (new.clone(), new != inner.live),
        };
        if is_change {
            patch.insert(key.clone(), change);
        }
    }
    for key in sides.dropped_keys() {
        patch.insert(key.clone(), Value::Null);
    }
    patch.into()
}

/// What differs between the two manifests, whatever the live object holds, as Helm sends it.
pub fn two_way_merge(last: &Value, new: &Value) -> Value {
    three_way_merge(ThreeWay { last, new, live: last })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_three_ways_undo_a_change_by_hand() {
        let last = json!({"spec": {"size": 1, "old": true}});
        let new = json!({"spec": {"size": 1}});
        let live = json!({"spec": {"size": 9, "old": true, "other": 1}});
        assert_eq!(
            three_way_merge(ThreeWay { last: &last, new: &new, live: &live }),
            json!({"spec": {"size": 1, "old": null}})
        );
        assert_eq!(two_way_merge(&last, &new), json!({"spec": {"old": null}}));
    }
}
