//! The amounts of a shared device's capacity that one claim may take.
//!
//! Upstream: `pkg/apis/resource/validation`.

use super::each;
use crate::check::{FieldCheck, Seen};
use kadmit_api::{Change, Quantity, Release, field::Path, view::List, views::resource_v1::*};

/// A default outside its range is blamed on the default. Case: `versions/v1-37-devices-behind-gates`.
const DEFAULT_IS_BLAMED: Change = Change::since(Release::V1_37);
/// A step of zero or less is refused. Case: `versions/v1-37-more-changes`.
const STEPS_ARE_POSITIVE: Change = Change::since(Release::V1_37);

pub(super) fn validate_policy(capacity: DeviceCapacity, at: Path, check: &mut FieldCheck) {
    let policy = capacity.request_policy();
    let values = policy.valid_values();
    match (policy.valid_range().present(), policy.default()) {
        (None, _) if values.is_empty() => {}
        (Some(_), _) if !values.is_empty() => {
            let why = r#"cannot specify "validValues" and "validRange" at the same time"#;
            check.forbidden(at, format!("exactly one policy can be specified, {why}"));
        }
        (None, None) => check.required(at.child("default"), "required when validValues is defined"),
        (Some(_), None) => check.required(at.child("default"), "required when validRange is defined"),
        (None, Some(default)) => validate_values(values, default, capacity.value(), at.child("validValues"), check),
        (Some(range), Some(default)) => validate_range(range, default, capacity.value(), at.child("validRange"), check),
    }
}

fn validate_values(values: List<Quantity>, default: Quantity, capacity: Quantity, at: Path, check: &mut FieldCheck) {
    for (index, (value, next)) in values.iter().zip(values.iter().skip(1)).enumerate() {
        if value > next {
            check.invalid(at.index(index + 1), next, "values must be sorted in ascending order");
        }
    }
    each(values, 10, at, check, |value, at, check| {
        if value > capacity {
            check.invalid(at, value, format!("option is larger than capacity value: {capacity}"));
        }
    });
    let mut seen = Seen::new();
    for (index, value) in values.iter().enumerate() {
        if seen.repeats(value.value()) {
            check.duplicate(at.index(index), value.value().to_string());
        }
    }

    if !values.iter().any(|value| value == default) {
        check.invalid(at, default, "default value is not valid according to the requestPolicy");
    }
}

fn validate_range(
    range: CapacityRequestPolicyRange,
    default: Quantity,
    capacity: Quantity,
    at: Path,
    check: &mut FieldCheck,
) {
    let Some(min) = range.min() else { return check.required(at.child("min"), "required when validRange is defined") };
    if min > capacity {
        check.invalid(at.child("min"), min, format!("min is larger than capacity value: {capacity}"));
    }
    if default < min {
        let blamed = check.since(DEFAULT_IS_BLAMED, "default", "min");
        check.invalid(at.child(blamed), default, format!("default is less than min: {min}"));
    }

    if let Some(max) = range.max() {
        if min > max {
            check.invalid(at.child("max"), min, format!("min is larger than max: {max}"));
        }
        if max > capacity {
            check.invalid(at.child("max"), max, format!("max is larger than capacity value: {capacity}"));
        }
        if default > max {
            let blamed = check.since(DEFAULT_IS_BLAMED, "default", "max");
            check.invalid(at.child(blamed), default, format!("default is more than max: {max}"));
        }
    }

    let Some(step) = range.step() else { return };
    let at = at.child("step");
    if step <= Quantity::default() && check.has(STEPS_ARE_POSITIVE) {
        return check.invalid(at, step, "must be greater than zero");
    }
    if step.is_zero() {
        (check.context.note)(
            "a real server panics on a validRange whose step is 0, and drops the connection".to_owned(),
        );
        return check.invalid(at, step, "must be greater than zero");
    }
    if min + step > capacity {
        check.invalid(at, step, format!("one step {} is larger than capacity value: {capacity}", min + step));
    }

    let mut multiples = vec![default];
    multiples.extend(range.max());
    for value in multiples {
        if (value.value() - min.value()) % step.value() != 0 {
            check.invalid(at, value, format!("value is not a multiple of a given step ({step}) from ({min})"));
        }
    }
}
