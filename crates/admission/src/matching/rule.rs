//! One entry of a webhook's `rules`, or of a policy's `resourceRules`.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules`.

use crate::{Operation, Request};
use kadmit_api::{Resource, View, views::admissionregistration_v1::NamedRuleWithOperations};
use serde_json::Value;

const OPERATIONS: [(&str, Operation); 4] = [
    ("CREATE", Operation::Create),
    ("UPDATE", Operation::Update),
    ("DELETE", Operation::Delete),
    ("CONNECT", Operation::Connect),
];

#[derive(Debug)]
pub(super) struct Rule {
    operations: Vec<Operation>,
    groups: Vec<String>,
    versions: Vec<String>,
    /// Each resource with its subresource.
    resources: Vec<(String, String)>,
    names: Vec<String>,
    /// None for either scope.
    namespaced: Option<bool>,
}

impl Rule {
    pub(super) fn new(written: &Value) -> Self {
        let rule = NamedRuleWithOperations::of(written);
        let mut operations = Vec::new();
        for (name, operation) in OPERATIONS {
            if rule.operations().contains("*") || rule.operations().contains(name) {
                operations.push(operation);
            }
        }
        let mut resources = Vec::new();
        for path in rule.resources() {
            let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
            resources.push((resource.to_owned(), subresource.to_owned()));
        }
        Self {
            operations,
            groups: rule.api_groups().iter().map(String::from).collect(),
            versions: rule.api_versions().iter().map(String::from).collect(),
            resources,
            names: rule.resource_names().iter().map(String::from).collect(),
            namespaced: match rule.scope() {
                None | Some("*") => None,
                Some(scope) => Some(scope == "Namespaced"),
            },
        }
    }

    /// Whether it matches the request, taken as one for that version of its resource.
    pub(super) fn matches(&self, request: &Request, resource: &Resource) -> bool {
        self.has_operation(request.operation)
            && self.covers(resource)
            && (self.names.is_empty() || self.names.contains(&request.name))
    }

    /// Whether it names this very version of the resource.
    pub(super) fn covers(&self, resource: &Resource) -> bool {
        self.concerns(resource)
            && self.versions.iter().any(|version| covers(version, resource.version))
            && self.namespaced.is_none_or(|namespaced| namespaced == resource.namespaced)
    }

    pub(super) fn has_names(&self) -> bool {
        !self.names.is_empty()
    }

    pub(super) fn has_operation(&self, operation: Operation) -> bool {
        self.operations.contains(&operation)
    }

    /// Whether it names the resource, in any version.
    pub(super) fn concerns(&self, resource: &Resource) -> bool {
        self.resources.iter().any(|(name, sub)| covers(name, resource.name) && covers(sub, resource.subresource))
            && self.groups.iter().any(|group| covers(group, resource.group))
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    pattern == name || pattern == "*"
}
