//! Whether policies, bindings and parameters lead to each other.

use super::{GROUP, Rule, finding::Findings, rules};
use kadmit_admission::{Matcher, flags::nearest};
use kadmit_api::{
    Object, View,
    view::{metadata, read},
    views::admissionregistration_v1::{
        ValidatingAdmissionPolicy as Policy, ValidatingAdmissionPolicyBinding as Binding,
    },
};
use kadmit_server::Server;
use serde_json::Value;

/// Mutating policies and their bindings have these fields too, so one pair of views reads both.
pub(super) fn check(server: &Server, object: &Value, findings: &mut Findings) {
    let policy = Policy::of(object);
    let binding = Binding::of(object);
    match read::<&str>(object, "kind") {
        "ValidatingAdmissionPolicy" => check_policy(server, policy, "validatingadmissionpolicybindings", findings),
        "MutatingAdmissionPolicy" => check_policy(server, policy, "mutatingadmissionpolicybindings", findings),
        "ValidatingAdmissionPolicyBinding" => check_binding(server, binding, "validatingadmissionpolicies", findings),
        "MutatingAdmissionPolicyBinding" => check_binding(server, binding, "mutatingadmissionpolicies", findings),
        _ => {}
    }
}

fn stored(server: &Server, resource: &str) -> Vec<Object> {
    server.store().list(&format!("{resource}.{GROUP}"), "").iter().map(|stored| stored.object()).collect()
}

fn check_policy(server: &Server, policy: Policy, bindings: &str, findings: &mut Findings) {
    let name = policy.metadata().name();
    if !stored(server, bindings).iter().any(|binding| Binding::of(binding).spec().policy_name() == name) {
        findings.add(&Rule::UNBOUND_POLICY, "metadata.name", "no binding names it, so it does nothing").is_inert = true;
    }

    let api_version = policy.spec().param_kind().api_version();
    let kind = policy.spec().param_kind().kind();
    if !kind.is_empty() && server.catalog().kind(api_version, kind).is_none() {
        let message = format!("{kind} of {api_version} is not served, so the policy fails whenever it is evaluated");
        findings.add(&Rule::UNKNOWN_RESOURCE, "spec.paramKind", message);
    }
}

fn check_binding(server: &Server, binding: Binding, policies: &str, findings: &mut Findings) {
    let name = binding.spec().policy_name();
    let Some(policy) = server.store().get(&format!("{policies}.{GROUP}"), "", name) else {
        let mut message = format!("there is no policy `{name}`, so the binding does nothing");
        let others = stored(server, policies);
        if let Some(near) = nearest(name, others.iter().map(|policy| metadata(policy).name())) {
            message += &format!("; did you mean `{near}`?");
        }
        findings.add(&Rule::MISSING_POLICY, "spec.policyName", message).is_inert = true;
        return;
    };
    check_overlap(server, Policy::of(&policy), binding, findings);
    check_params(server, Policy::of(&policy), binding, findings);
}

fn check_overlap(server: &Server, policy: Policy, binding: Binding, findings: &mut Findings) {
    let resources = binding.spec().match_resources();
    if resources.resource_rules().is_empty() {
        return;
    }
    let matched = rules::matched(&server.catalog(), &Matcher::of_policy(policy.spec().match_constraints().json()));
    let narrowing = Matcher::of_policy(resources.json());
    if !matched.is_empty() && !matched.iter().any(|it| narrowing.could_match(&it.served.resource, it.operation)) {
        let message = "no request matches both these rules and the policy's, so the binding does nothing";
        findings.add(&Rule::DISJOINT_BINDING, "spec.matchResources.resourceRules", message).is_inert = true;
    }
}

fn check_params(server: &Server, policy: Policy, binding: Binding, findings: &mut Findings) {
    let param_kind = policy.spec().param_kind();
    let kind = param_kind.kind();
    let catalog = server.catalog();
    let Some(served) = catalog.kind(param_kind.api_version(), kind) else { return };
    let Some(reference) = binding.spec().param_ref().present() else {
        let message = format!("the policy takes a {kind}, but the binding has no `paramRef`, so `params` is null");
        findings.add(&Rule::MISSING_PARAMS, "spec.policyName", message);
        return;
    };

    // Without a namespace, the parameters are looked for in each request's own.
    let name = reference.name();
    let candidates = server.store().entries(served.resource.qualified, reference.namespace());
    if name.is_empty() || candidates.iter().any(|((_, candidate), _)| **candidate == *name) {
        return;
    }
    let consequence = match reference.parameter_not_found_action() {
        Some("Allow") => "the policy is skipped",
        _ => "the policy fails whenever it is evaluated",
    };
    findings.add(&Rule::MISSING_PARAMS, "spec.paramRef.name", format!("there is no {kind} `{name}`, so {consequence}"));
}
