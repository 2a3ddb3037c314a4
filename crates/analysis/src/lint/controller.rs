//! The warnings that the real controller writes to a policy's `status.typeChecking`. It compiles each validation for
//! each kind that the rules name, and looks at every part of it, whether that part can run or not.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/validating/typechecking.go`.
//! Recorded in `fixtures/conformance/type-checking`.

use super::{rules::all_served, schemas::Schemas};
use kadmit_admission::expressions::{Compiler, ExpressionKind};
use kadmit_api::{
    Change, Kind, Release, View,
    views::admissionregistration_v1::{NamedRuleWithOperations, ValidatingAdmissionPolicySpec as PolicySpec},
};
use kadmit_cel::{CompileError, Type};
use kadmit_server::{Catalog, Served};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// Parameters whose schema is not known may be anything, and are no longer undeclared.
/// Case: `../type-checking/policies-1.36`.
const UNKNOWN_PARAMS_ARE_DYN: Change = Change::since(Release::V1_36);

/// The controller reads no further in the rules once one of them has given it this many kinds.
const MAX_KINDS: usize = 10;

/// The errors in each field, kind by kind.
pub(super) type Warnings = BTreeMap<String, Vec<(Kind, String)>>;

pub(super) fn warnings(schemas: &Schemas, policy: &Value) -> Warnings {
    let spec = PolicySpec::of(policy);
    let mut params = schemas.of_params(policy).and_then(|params| params.declared_as_params);
    if params.is_none() && spec.param_kind().present().is_some() && schemas.features.has(UNKNOWN_PARAMS_ARE_DYN) {
        params = Some(Type::Dyn);
    }
    let mut warnings = Warnings::new();
    for served in checked_kinds(&schemas.catalog, policy) {
        let Some(object) = schemas.of(&served).declared else { continue };
        let mut compiler = Compiler::for_type_checking(schemas.features, object, params.clone());
        for variable in spec.variables() {
            compiler.declare(variable.name(), variable.expression());
        }
        for (index, validation) in spec.validations().iter().enumerate() {
            let sources =
                [("expression", validation.expression()), ("messageExpression", validation.message_expression())];
            for (key, source) in sources {
                // As a variable, since the controller does not ask what type the result has.
                if !source.is_empty()
                    && let Err(CompileError::Invalid(why)) = compiler.compile(source, ExpressionKind::Variable).program
                {
                    let field = format!("spec.validations[{index}].{key}");
                    warnings.entry(field).or_default().push((served.resource.kind, why));
                }
            }
        }
    }
    warnings
}

/// A rule with a wildcard among its groups or versions is skipped, as are subresources.
pub(super) fn checked_kinds(catalog: &Catalog, policy: &Value) -> Vec<Arc<Served>> {
    let mut kinds = BTreeMap::new();
    for rule in PolicySpec::of(policy).match_constraints().resource_rules() {
        let of_rule = kinds_of_rule(catalog, rule);
        for served in of_rule.iter().take(MAX_KINDS) {
            let kind = served.resource.kind;
            kinds.insert((kind.group, kind.version, kind.name), Arc::clone(served));
        }
        if of_rule.len() >= MAX_KINDS {
            break;
        }
    }
    kinds.into_values().collect()
}

fn kinds_of_rule<'a>(catalog: &'a Catalog, rule: NamedRuleWithOperations) -> Vec<&'a Arc<Served>> {
    let [groups, versions, resources] = [rule.api_groups(), rule.api_versions(), rule.resources()].map(|names| {
        let mut names: Vec<&str> = names.iter().collect();
        names.sort_unstable();
        names
    });
    let mut kinds = Vec::new();
    if groups.iter().chain(&versions).any(|name| name.contains('*')) {
        return kinds;
    }
    for group in &groups {
        for version in &versions {
            for name in &resources {
                kinds.extend(all_served(catalog).filter(|served| is_found_by(served, group, version, name)));
            }
        }
    }
    kinds
}

/// The controller looks resources up as kubectl does, which is more lenient than matching is.
fn is_found_by(served: &Served, group: &str, version: &str, name: &str) -> bool {
    let resource = &served.resource;
    resource.subresource.is_empty()
        && (group.is_empty() || group == resource.group)
        && version == resource.version
        && (name.eq_ignore_ascii_case(resource.name) || name.eq_ignore_ascii_case(resource.singular))
}
