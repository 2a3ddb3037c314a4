//! What a policy fills in where a pod is silent.
//!
//! Upstream: `pkg/security/podsecuritypolicy/provider.go`.

use crate::profiles;
use kadmit_api::{
    Editor, View, pod,
    view::List,
    views::{
        core_v1::{ContainerMut, PodMut, PodSecurityContext, SecurityContext, SecurityContextMut},
        policy_v1beta1::{IDRange, PodSecurityPolicy, PodSecurityPolicySpec},
    },
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub fn fill_in(policy: PodSecurityPolicy, mut pod: PodMut) {
    let rules = policy.spec();
    let names: Vec<String> = pod::containers(pod.view().spec()).map(|container| container.name().to_owned()).collect();
    profiles::fill_in(policy, &names, &mut pod);

    let mut spec = pod.spec();
    spec.runtime_class_name().or(rules.runtime_class().default_runtime_class_name());
    let mut own = spec.security_context().edit();
    let groups = rules.supplemental_groups();
    let owner = rules.fs_group();
    own.supplemental_groups().or(first_id(groups.rule(), groups.ranges()).map(|id| json!([id])));
    own.fs_group().or(first_id(owner.rule(), owner.ranges()));
    if rules.se_linux().rule() == "MustRunAs" {
        own.se_linux_options().or(rules.se_linux().se_linux_options().json().clone());
    }
    let inherited = own.json().clone();
    let inherited = PodSecurityContext::of(&inherited);

    for container in spec.init_containers().each() {
        fill_in_container(rules, inherited, container);
    }
    for container in spec.containers().each() {
        fill_in_container(rules, inherited, container);
    }
    for mut container in spec.ephemeral_containers().each() {
        fill_in_container(rules, inherited, ContainerMut::of(container.json()));
    }
}

fn fill_in_container(rules: PodSecurityPolicySpec, inherited: PodSecurityContext, mut container: ContainerMut) {
    let stated = container.view().security_context();
    let mut filled = stated.present().map_or_else(|| json!({}), |stated| stated.json().clone());
    let mut own = SecurityContextMut::of(&mut filled);

    let user = rules.run_as_user();
    let group = rules.run_as_group();
    if inherited.run_as_user().is_none() {
        own.run_as_user().or(first_id(user.rule(), user.ranges()));
    }
    if inherited.run_as_group().is_none() {
        own.run_as_group().or(first_id(group.rule(), group.ranges()));
    }
    let has_user = stated.run_as_user().or(inherited.run_as_user()).is_some();
    if user.rule() == "MustRunAsNonRoot" && !has_user && inherited.run_as_non_root().is_none() {
        own.run_as_non_root().or(true);
    }

    fill_in_capabilities(rules, stated, &mut own);
    if rules.read_only_root_filesystem() {
        own.read_only_root_filesystem().or(true);
    }
    own.allow_privilege_escalation().or(rules.default_allow_privilege_escalation());
    if rules.allow_privilege_escalation() == Some(false) {
        own.allow_privilege_escalation().or(false);
    }

    if filled != json!({}) {
        container.security_context().set(filled);
    }
}

/// Lists that need nothing more keep their order. Otherwise both are sorted.
fn fill_in_capabilities(rules: PodSecurityPolicySpec, stated: SecurityContext, own: &mut SecurityContextMut) {
    let stated = stated.capabilities();
    let mut add: BTreeSet<&str> = stated.add().iter().collect();
    let mut drop: BTreeSet<&str> = stated.drop().iter().collect();
    let before = add.len() + drop.len();
    add.extend(rules.default_add_capabilities().iter().filter(|capability| !drop.contains(capability)));
    drop.extend(rules.required_drop_capabilities());
    if add.len() + drop.len() > before {
        let mut capabilities = own.capabilities().edit();
        capabilities.add().set(Value::from_iter(add));
        capabilities.drop().set(Value::from_iter(drop));
    }
}

fn first_id(rule: &str, ranges: List<IDRange>) -> Option<i64> {
    if rule == "MustRunAs" { ranges.get(0).map(IDRange::min) } else { None }
}
