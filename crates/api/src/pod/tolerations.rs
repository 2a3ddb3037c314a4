//! Compares, merges and validates tolerations.
//!
//! Upstream: `pkg/util/tolerations`, `ValidateTolerations` in `pkg/apis/core/validation`.

use crate::{
    Change, Features, Gate, Release, View,
    field::{BadValue, Errors, Path},
    names,
    view::List,
    views::core_v1::{PodSpecMut, Toleration},
};
use serde_json::Value;

/// What a taint can do to a pod that does not tolerate it.
pub const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// A value beside `Exists` is quoted alone, and no longer with its whole toleration. Case: `versions/corners-1-31`.
const VALUE_QUOTED_ALONE: Change = Change::since(Release::V1_32);

/// There are the operators `Lt` and `Gt`. Case: `versions/v1-35-pods`.
const KNOWS_COMPARISONS: Change = Change::since(Release::V1_35);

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
    for (toleration, is_kept) in added.iter().zip(added_kept) {
        if *is_kept {
            spec.tolerations().push(toleration.clone());
        }
    }
    let mut own_kept = own_kept.iter();
    spec.tolerations().retain(|_| own_kept.next().is_none_or(|kept| *kept));
}

/// Whether `wide` tolerates all that `narrow` does, for at least as long.
pub fn covers(wide: Toleration, narrow: Toleration) -> bool {
    if wide == narrow {
        return true;
    }
    let covers_every_key = wide.key().is_empty() && wide.operator() == "Exists";
    if wide.key() != narrow.key() && !covers_every_key {
        return false;
    }
    if !wide.effect().is_empty() && wide.effect() != narrow.effect() {
        return false;
    }
    if wide.effect() == "NoExecute"
        && let Some(most) = wide.toleration_seconds()
        && narrow.toleration_seconds().is_none_or(|seconds| seconds > most)
    {
        return false;
    }

    // An empty operator means `Equal` on the wide side only.
    match wide.operator() {
        "Equal" | "" => narrow.operator() == "Equal" && narrow.value() == wide.value(),
        operator => operator == "Exists",
    }
}

/// Finds the errors in a list of tolerations.
pub fn validate(at: Path, tolerations: List<Toleration>, features: &Features, errors: &mut Errors) {
    for (index, toleration) in tolerations.iter().enumerate() {
        let at = at.index(index);
        let key = toleration.key();
        let operator = toleration.operator();
        let value = toleration.value();
        let effect = toleration.effect();
        if !key.is_empty() {
            errors.invalid_each(at.child("key"), key, names::qualified_name(key));
        } else if operator != "Exists" {
            let why = "operator must be Exists when `key` is empty, which means \"match all values and all keys\"";
            errors.invalid(at.child("operator"), operator, why);
        }
        if effect != "NoExecute" && toleration.toleration_seconds().is_some() {
            errors.invalid(at.child("effect"), effect, "effect must be 'NoExecute' when `tolerationSeconds` is set");
        }
        match operator {
            "" | "Equal" => {
                let complaints = names::label_value(value);
                if !complaints.is_empty() {
                    errors.invalid(at.child("operator"), value, complaints.join(";"));
                }
            }
            "Exists" if value.is_empty() => {}
            "Exists" => {
                let whole = BadValue::Typed("core.Toleration", toleration.json().clone());
                let shown = if features.has(VALUE_QUOTED_ALONE) { value.into() } else { whole };
                errors.invalid(at.child("operator"), shown, "value must be empty when `operator` is 'Exists'");
            }
            "Lt" | "Gt" if features.on(Gate::TaintTolerationComparisonOperators) => {
                if !value.parse::<i64>().is_ok_and(|number| number.to_string() == value) {
                    errors.invalid(at.child("value"), value, "must be a valid decimal integer in canonical form");
                }
            }
            // While their gate is off, the server refuses these two and lists them as supported.
            "Lt" | "Gt" if features.has(KNOWS_COMPARISONS) => {
                errors.not_supported(at.child("operator"), operator, &["Equal", "Exists", "Lt", "Gt"]);
            }
            _ => errors.not_supported(at.child("operator"), operator, &["Equal", "Exists"]),
        }
        if !effect.is_empty() && !EFFECTS.contains(&effect) {
            errors.not_supported(at.child("effect"), effect, EFFECTS);
        }
    }
}
