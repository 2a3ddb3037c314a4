//! A policy's `matchConstraints` and a binding's `matchResources`.
//!
//! Upstream: `pkg/apis/admissionregistration/validation`.

use crate::{
    check::{FieldCheck, Seen},
    formats,
    kinds::webhooks::validate_rule,
};
use kadmit_api::{
    View,
    field::Path,
    views::admissionregistration_v1::{MatchResources, MatchResourcesMut, RuleWithOperations},
};

pub(super) fn default(mut resources: MatchResourcesMut) {
    resources.match_policy().or("Equivalent");
    resources.namespace_selector().edit();
    resources.object_selector().edit();
    for mut rule in resources.resource_rules().each() {
        rule.scope().or("*");
    }
    for mut rule in resources.exclude_resource_rules().each() {
        rule.scope().or("*");
    }
}

pub(super) fn validate(resources: MatchResources, at: Path, check: &mut FieldCheck) {
    check.one_of(at.child("matchPolicy"), resources.match_policy(), &["Equivalent", "Exact"]);
    check.selector(at.child("namespaceSelector"), resources.namespace_selector());
    check.selector(at.child("objectSelector"), resources.object_selector());
    let lists =
        [("resourceRules", resources.resource_rules()), ("excludeResourceRules", resources.exclude_resource_rules())];
    for (field, rules) in lists {
        for (index, rule) in rules.iter().enumerate() {
            let at = at.item(field, index);
            let mut names = Seen::new();
            for (index, name) in rule.resource_names().iter().enumerate() {
                check.format(at.item("resourceNames", index), name, formats::path_segment);
                if names.repeats(name) {
                    check.duplicate(at.item("resourceNames", index), name);
                }
            }
            validate_rule(RuleWithOperations::of(rule.json()), at, check);
        }
    }
}

/// A delete has no object to mutate.
pub(super) fn refuse_deletes(resources: MatchResources, at: Path, check: &mut FieldCheck) {
    for operation in resources.resource_rules().iter().flat_map(|rule| rule.operations()) {
        check.one_of(at.child("resourceRules.operations"), operation, &["*", "CONNECT", "CREATE", "UPDATE"]);
    }
}
