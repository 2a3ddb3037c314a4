//! Roles and their bindings, of a namespace or of the cluster.
//!
//! Upstream: `pkg/apis/rbac/validation`, `pkg/registry/rbac`.

use crate::{
    check::{FieldCheck, IMMUTABLE, quoted},
    formats,
    rules::{CREATES_ON_UPDATE, Rules, VALIDATED_ONCE},
};
use kadmit_api::{Change, Editor, Features, Release, View, field::Path, names, selector::Selector, views::rbac_v1::*};
use serde_json::Value;

/// The error about a changed `roleRef` has the usual words. Case: `versions/v1-37-config-and-rbac`.
const ROLE_REF_IS_IMMUTABLE: Change = Change::since(Release::V1_37);

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) static ROLE: Rules = Rules {
    endpoint_options: CREATES_ON_UPDATE,
    validates_twice: |features| !features.has(VALIDATED_ONCE),
    validate: validate_role,
    ..Rules::NONE
};
pub(super) static BINDING: Rules = Rules {
    endpoint_options: CREATES_ON_UPDATE,
    default: default_binding,
    validates_twice: |features| !features.has(VALIDATED_ONCE),
    validate: validate_binding,
    ..Rules::NONE
};

fn validate_role(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let role = ClusterRole::of(object);
    check.metadata(object, formats::path_segment);
    for (index, it) in role.rules().iter().enumerate() {
        rule(it, Path::new("rules").index(index), check);
    }
    if let Some(aggregation) = role.aggregation_rule().present() {
        let at = Path::new("aggregationRule.clusterRoleSelectors");
        let selectors = aggregation.cluster_role_selectors();
        if selectors.is_empty() {
            check.required(at, "at least one clusterRoleSelector required if aggregationRule is non-nil");
        }
        for (index, selector) in selectors.iter().enumerate() {
            check.selector(at.index(index), selector);
            if Selector::compile(selector).is_err() {
                check.invalid(at.index(index), Value::Null, "invalid label selector.");
            }
        }
    }

    if let Some(old) = old {
        check.metadata_update(object, old);
    }
}

fn rule(rule: PolicyRule, at: Path, check: &mut FieldCheck) {
    if rule.verbs().is_empty() {
        check.required(at.child("verbs"), "verbs must contain at least one value");
    }
    let urls = rule.non_resource_urls();
    let urls_at = at.child("nonResourceURLs");
    if urls.is_empty() {
        if rule.api_groups().is_empty() {
            check.required(at.child("apiGroups"), "resource rules must supply at least one api group");
        }
        if rule.resources().is_empty() {
            check.required(at.child("resources"), "resource rules must supply at least one resource");
        }
        return;
    }

    if check.context.resource.namespaced {
        check.invalid(urls_at, quoted(urls.json()), "namespaced rules cannot apply to non-resource URLs");
    }
    if [rule.api_groups(), rule.resources(), rule.resource_names()].iter().any(|list| !list.is_empty()) {
        check.invalid(
            urls_at,
            quoted(urls.json()),
            "rules cannot apply to both regular resources and non-resource URLs",
        );
    }
}

fn default_binding(object: &mut Value, _: &Features) {
    let mut binding = RoleBindingMut::of(object);
    binding.role_ref().api_group().or(GROUP);
    for mut subject in binding.subjects().each().filter(|it| matches!(it.view().kind(), "User" | "Group")) {
        subject.api_group().or(GROUP);
    }
}

fn validate_binding(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let binding = RoleBinding::of(object);
    let at = Path::new("roleRef");
    let namespaced = check.context.resource.namespaced;
    let role = binding.role_ref();
    check.metadata(object, formats::path_segment);
    check.one_of(at.child("apiGroup"), role.api_group(), &[GROUP]);
    check.one_of(at.child("kind"), role.kind(), if namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    check.required_format(at.child("name"), role.name(), formats::path_segment);
    for (index, it) in binding.subjects().iter().enumerate() {
        subject(it, Path::new("subjects").index(index), check);
    }
    if let Some(old) = old {
        check.metadata_update(object, old);
        if RoleBinding::of(old).role_ref() != role {
            let why = check.since(ROLE_REF_IS_IMMUTABLE, IMMUTABLE, "cannot change roleRef");
            check.invalid(at, quoted(role.json()), why);
        }
    }
}

fn subject(subject: Subject, at: Path, check: &mut FieldCheck) {
    check.given(at.child("name"), subject.name());
    match subject.kind() {
        "ServiceAccount" => {
            check.optional_format(at.child("name"), subject.name(), names::dns_subdomain);
            check.one_of(at.child("apiGroup"), subject.api_group(), &[""]);
            if !check.context.resource.namespaced {
                check.given(at.child("namespace"), subject.namespace());
            }
        }
        "User" | "Group" => check.one_of(at.child("apiGroup"), subject.api_group(), &[GROUP]),
        other => check.not_supported(at.child("kind"), other, &["ServiceAccount", "User", "Group"]),
    }
}
