//! The `matchConditions` of a webhook or an admission policy.

use crate::{
    Context,
    check::{Check, Seen},
};
use kadmit_api::{
    field::{Errors, Path},
    names,
    view::List,
    views::admissionregistration_v1::MatchCondition,
};
use serde_json::Value;

/// `_old` is the stored configuration, whose expressions stay valid whatever the compiler now says.
pub(crate) fn match_conditions(
    conditions: List<MatchCondition>,
    _old: Option<&Value>,
    at: Path,
    context: &Context,
    errors: &mut Errors,
) {
    let check = &mut Check::new(context, errors);
    check.at_most_items(at, conditions.len(), 64);
    let mut seen = Seen::new();
    for (index, condition) in conditions.iter().enumerate() {
        let at = at.index(index);
        check.given(at.child("expression"), condition.expression().trim());
        check.required_format(at.child("name"), condition.name(), names::qualified_name);
        if !condition.name().is_empty() && seen.repeats(condition.name()) {
            check.duplicate(at.child("name"), condition.name());
        }
    }
}
