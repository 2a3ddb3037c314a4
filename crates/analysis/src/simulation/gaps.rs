//! What a state shows itself to lack, or to have got wrong.

use super::Simulation;
use crate::unknown::UnknownCause;
use kadmit_admission::Cluster;
use kadmit_api::{
    BuiltIn, Kind, ObjectRef, User, View,
    view::{Stored, metadata, read},
    views::{
        admissionregistration_v1::{
            MutatingWebhookConfiguration, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
            ValidatingWebhookConfiguration,
        },
        core_v1::{Pod, ResourceQuota},
    },
};
use kadmit_scenario::Description;
use kadmit_workloads::is_workload;
use serde_json::Value;
use std::collections::BTreeSet;

/// Each kind of policy, with its bindings. The two have the same fields for their parameters.
pub(super) const POLICIES: [(&str, &str); 2] = [
    (
        "validatingadmissionpolicies.admissionregistration.k8s.io",
        "validatingadmissionpolicybindings.admissionregistration.k8s.io",
    ),
    (
        "mutatingadmissionpolicies.admissionregistration.k8s.io",
        "mutatingadmissionpolicybindings.admissionregistration.k8s.io",
    ),
];

/// The kind of parameters that one binding gives its policy.
pub(super) struct Parameters {
    pub(super) policy: String,
    pub(super) api_version: String,
    pub(super) kind: String,
    /// Empty for that of the request.
    pub(super) namespace: String,
    /// Empty if a selector finds them.
    name: String,
}

impl Simulation {
    /// What is in doubt for any request in these namespaces.
    pub(crate) fn gaps(&self, namespaces: &BTreeSet<&str>) -> Vec<UnknownCause> {
        let mut gaps = self.gaps_in_server();
        for (api_version, kind) in &self.loaded.skipped_kinds {
            if self.looks_built_in(api_version, kind) {
                gaps.push(UnknownCause::SkippedKind { api_version: api_version.clone(), kind: kind.clone() });
            }
        }
        gaps.extend(self.loaded.unknown_fields.iter().cloned().map(UnknownCause::UnknownField));
        if namespaces.iter().any(|namespace| *namespace != "default") {
            gaps.extend(self.loaded.without_namespace.first().cloned().map(UnknownCause::WithoutNamespace));
        }
        // A dump says for itself what it lacks.
        if self.description.is_some() {
            gaps.extend(self.redacted_inputs(namespaces).into_iter().map(UnknownCause::RedactedInput));
            return gaps;
        }
        for namespace in &self.loaded.missing_namespaces {
            if namespaces.contains(namespace.as_str()) {
                gaps.push(UnknownCause::MissingNamespace(namespace.clone()));
            }
        }
        for Parameters { policy, api_version, kind, .. } in self.parameters() {
            let resource = self.server.resource(&api_version, &kind);
            let is_left_out = |own: kadmit_api::Resource| {
                let is_dumped_by_kubectl = own.schema.is_some() && own.qualified != "secrets";
                !is_dumped_by_kubectl && self.server.stamp(own.qualified) == 0
            };
            if resource.is_none_or(is_left_out) {
                gaps.push(UnknownCause::NoParameters { policy, kind });
            }
        }
        gaps
    }

    /// Whether something that kadmit does not model may allow what RBAC does not.
    pub(crate) fn has_other_authorizer(&self, user: &User) -> bool {
        let flags = self.server.flags();
        let is_external = |mode: &&str| matches!(*mode, "Webhook" | "ABAC");
        let has_one =
            flags.last("authorization-config").is_some() || flags.list("authorization-mode").iter().any(is_external);
        has_one && !user.is_in("system:masters")
    }

    /// Whether the stored workload of a manifest says that it has pods, though its namespace has none and has a quota.
    pub(crate) fn has_lost_its_pods(&self, manifest: &Value, namespace: &str) -> bool {
        let api_version: &str = read(manifest, "apiVersion");
        let kind: &str = read(manifest, "kind");
        let Some(resource) = self.server.resource(api_version, kind) else { return false };
        let is_empty = |resource: &str| self.server.store().first_name(resource, namespace).is_none();
        if !is_workload(api_version, kind) || !is_empty(Pod::RESOURCE) || is_empty(ResourceQuota::RESOURCE) {
            return false;
        }
        let Some(stored) = self.server.get(resource.qualified, namespace, metadata(manifest).name()) else {
            return false;
        };
        let status: &Value = read(&stored, "status");
        ["replicas", "currentNumberScheduled", "active"].iter().any(|count| read::<i64>(status, count) > 0)
    }

    /// The parameters of every policy that is bound.
    pub(super) fn parameters(&self) -> Vec<Parameters> {
        let mut found = Vec::new();
        for (policies, bindings) in POLICIES {
            for binding in self.server.list(bindings, "") {
                let binding = ValidatingAdmissionPolicyBinding::of(&binding).spec();
                let Some(policy) = self.server.get(policies, "", binding.policy_name()) else { continue };
                let param_kind = ValidatingAdmissionPolicy::of(&policy).spec().param_kind();
                if !param_kind.kind().is_empty() {
                    found.push(Parameters {
                        policy: binding.policy_name().to_owned(),
                        api_version: param_kind.api_version().to_owned(),
                        kind: param_kind.kind().to_owned(),
                        namespace: binding.param_ref().namespace().to_owned(),
                        name: binding.param_ref().name().to_owned(),
                    });
                }
            }
        }
        found
    }

    /// The policies, bindings, parameters and webhooks from which the dump has removed a Secret's value. A list of
    /// forbidden registries, say, then forbids one less.
    fn redacted_inputs(&self, namespaces: &BTreeSet<&str>) -> Vec<ObjectRef> {
        let mut inputs = Vec::new();
        for (policies, bindings) in POLICIES {
            inputs.extend(self.server.list(policies, ""));
            inputs.extend(self.server.list(bindings, ""));
        }
        for resource in [MutatingWebhookConfiguration::RESOURCE, ValidatingWebhookConfiguration::RESOURCE] {
            inputs.extend(self.server.list(resource, "").into_iter().filter(|it| has_stand_in_condition(it)));
        }
        for parameters in self.parameters() {
            let Some(resource) = self.server.resource(&parameters.api_version, &parameters.kind) else { continue };
            for object in self.server.list(resource.qualified, &parameters.namespace) {
                let identity = metadata(&object);
                let is_near = identity.namespace() == parameters.namespace || namespaces.contains(identity.namespace());
                let is_named = parameters.name.is_empty() || parameters.name == identity.name();
                if is_near && is_named && parameters.kind != "Secret" {
                    inputs.push(object);
                }
            }
        }

        // A later state may have put the whole object back.
        inputs.retain(|it| self.is_redacted(&ObjectRef::of(it)) && it.to_string().contains(Description::STAND_IN));
        inputs.iter().map(|object| ObjectRef::of(object)).collect()
    }

    fn gaps_in_server(&self) -> Vec<UnknownCause> {
        let flags = self.server.flags();
        let mut gaps = Vec::new();
        for flag in flags.ignored() {
            if !flag.starts_with("--authorization-") {
                gaps.push(UnknownCause::NotModelled(format!(
                    "{flag} changes what the server accepts, and is not modelled"
                )));
            }
        }
        let Some(description) = &self.description else { return gaps };
        if description.release().is_err() && !self.has_own_release {
            gaps.push(UnknownCause::Release(description.kubernetes_version.clone()));
        }
        if flags.last("admission-control-config-file").is_none() {
            gaps.extend(description.admission_config_file.clone().map(UnknownCause::AdmissionConfigFile));
        }
        gaps
    }

    /// A custom resource without its definition has no say in admission, but a misspelt LimitRange would have had.
    fn looks_built_in(&self, api_version: &str, kind: &str) -> bool {
        let (group, _) = Kind::split(api_version);
        let mut built_in = BuiltIn::of(self.server.release()).map(|row| row.resource.kind.name);
        self.server.catalog().has_built_in_group(group) || built_in.any(|own| own.eq_ignore_ascii_case(kind))
    }
}

/// The rest of a webhook's configuration, such as a token in its URL, does not decide whether it is asked.
fn has_stand_in_condition(configuration: &Value) -> bool {
    let webhooks = ValidatingWebhookConfiguration::of(configuration).webhooks();
    webhooks.iter().flat_map(|it| it.match_conditions()).any(|it| it.expression().contains(Description::STAND_IN))
}
