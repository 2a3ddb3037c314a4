//! Compares and merges tolerations.

use crate::{
    View,
    views::core_v1::{PodSpecMut, Toleration},
};
use serde_json::Value;

/// Appends tolerations to the pod's, and then drops every one that another covers, the pod's own included.
pub fn merge(spec: &mut PodSpecMut, added: &[Value]) {
    let own = spec.view().tolerations().items();
    let all: Vec<Toleration> = own.iter().chain(added).map(Toleration::of).collect();
    let mut kept = vec![false; all.len()];
    for (index, toleration) in all.iter().enumerate() {
        let by_earlier = (0..index).any(|earlier| kept[earlier] && covers(all[earlier], *toleration));
        let by_later = all[index + 1..].iter().any(|later| later != toleration && covers(*later, *toleration));
        kept[index] = !by_earlier && !by_later;
    }
    let (own_kept, added_kept) = kept.split_at(own.len());
    for (toleration, _) in added.iter().zip(added_kept).filter(|(_, kept)| **kept) {
        spec.tolerations().push(toleration.clone());
    }
    let mut own_kept = own_kept.iter();
    spec.tolerations().retain(|_| own_kept.next().is_none_or(|kept| *kept));
}

/// Whether `wide` tolerates all that `narrow` does, for at least as long.
pub fn covers(wide: Toleration, narrow: Toleration) -> bool {
    let key = wide.key() == narrow.key() || wide.key().is_empty() && wide.operator() == "Exists";
    let effect = wide.effect().is_empty() || wide.effect() == narrow.effect();
    let time = || match wide.toleration_seconds().filter(|_| wide.effect() == "NoExecute") {
        Some(most) => narrow.toleration_seconds().is_some_and(|seconds| seconds <= most),
        None => true,
    };
    // An empty operator means `Equal` on the wide side only.
    let value = || match wide.operator() {
        "Equal" | "" => narrow.operator() == "Equal" && narrow.value() == wide.value(),
        operator => operator == "Exists",
    };
    key && effect && (wide == narrow || time() && value())
}
