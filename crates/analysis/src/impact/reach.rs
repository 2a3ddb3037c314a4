//! The resources whose writes a change could bear on. It errs on the wide side, and spares the rest a request each.

use crate::{diff::Pair, simulation::Simulation};
use kadmit_admission::Cluster;
use kadmit_api::{
    ObjectRef, View,
    view::List,
    views::admissionregistration_v1::{ValidatingAdmissionPolicy, ValidatingWebhookConfiguration},
};
use kadmit_server::Server;
use std::collections::BTreeSet;

const GROUP: &str = "admissionregistration.k8s.io";
/// A change to these alone concerns only what a policy's or a webhook's rules name, and what built-in plugins always
/// see.
const NARROW_KINDS: [&str; 13] = [
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
    "Namespace",
    "LimitRange",
    "ConfigMap",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "IngressClass",
];
/// LimitRanger, the default classes and PodSecurity's warnings.
const OF_PLUGINS: [&str; 11] = [
    "pods",
    "persistentvolumeclaims",
    "ingresses",
    "podtemplates",
    "replicationcontrollers",
    "replicasets",
    "deployments",
    "statefulsets",
    "daemonsets",
    "jobs",
    "cronjobs",
];

pub(super) struct Reach {
    /// The plurals in any policy's or webhook's rules, without their groups. It may have `*`.
    named: BTreeSet<String>,
    /// Those of them in a rule for DELETE, after the change.
    named_for_delete: BTreeSet<String>,
    /// Whether the flags, the release or a definition have changed, which can bear on anything.
    is_wide: bool,
    /// Whether a quota or a role has, which can bear on any new write, but on no update by an administrator.
    bears_on_any_write: bool,
}

impl Reach {
    pub(super) fn new(servers: Pair<&Server>, changed: &BTreeSet<ObjectRef>) -> Self {
        let has_other_server =
            servers.from.release() != servers.to.release() || servers.from.flags() != servers.to.flags();
        let mut named = named_by_rules(servers.from, None);
        named.extend(named_by_rules(servers.to, None));
        Self {
            named,
            named_for_delete: named_by_rules(servers.to, Some("DELETE")),
            is_wide: has_other_server || changed.iter().any(|object| object.kind == "CustomResourceDefinition"),
            bears_on_any_write: changed.iter().any(|object| !NARROW_KINDS.contains(&object.kind.as_str())),
        }
    }

    /// Whether an update of a stored object of that resource could be answered differently.
    pub(super) fn has_updates_of(&self, resource: &str) -> bool {
        self.is_wide || self.is_named(resource) || OF_PLUGINS.contains(&plural(resource))
    }

    /// Whether any write to that resource could be.
    pub(super) fn has_writes_to(&self, resource: &str) -> bool {
        self.bears_on_any_write || self.has_updates_of(resource)
    }

    /// Whether a policy or a webhook may match that resource.
    pub(super) fn is_named(&self, resource: &str) -> bool {
        self.named.contains("*") || self.named.contains(plural(resource))
    }

    /// Whether a policy or a webhook may be asked about a delete of that resource, after the change.
    pub(super) fn has_rule_on_deleting(&self, resource: &str) -> bool {
        self.named_for_delete.contains("*") || self.named_for_delete.contains(plural(resource))
    }

    /// The resources that rules name one by one, with their groups.
    pub(super) fn named_in(&self, simulation: &Simulation) -> BTreeSet<String> {
        let catalog = simulation.server.catalog();
        let all = catalog.versions().iter().flat_map(|version| &version.served).map(|served| served.resource.qualified);
        all.filter(|resource| self.named.contains(plural(resource)) && !is_transient(resource))
            .map(String::from)
            .collect()
    }
}

/// No one keeps these, so no dump has them and no update of one is tried.
pub(super) fn is_transient(resource: &str) -> bool {
    matches!(plural(resource), "events" | "leases" | "endpointslices")
}

/// The resources in the rules for that operation, or in all rules.
fn named_by_rules(server: &Server, operation: Option<&str>) -> BTreeSet<String> {
    let is_wanted = |listed: List<&str>| operation.is_none_or(|wanted| listed.contains(wanted) || listed.contains("*"));
    let mut written: Vec<String> = Vec::new();
    for sort in ["validating", "mutating"] {
        // The two sorts have the same fields for this.
        for policy in server.list(&format!("{sort}admissionpolicies.{GROUP}"), "") {
            let rules = ValidatingAdmissionPolicy::of(&policy).spec().match_constraints().resource_rules();
            let rules = rules.iter().filter(|rule| is_wanted(rule.operations()));
            written.extend(rules.flat_map(|rule| rule.resources()).map(String::from));
        }
        for configuration in server.list(&format!("{sort}webhookconfigurations.{GROUP}"), "") {
            let rules = ValidatingWebhookConfiguration::of(&configuration).webhooks().iter().flat_map(|it| it.rules());
            let rules = rules.filter(|rule| is_wanted(rule.operations()));
            written.extend(rules.flat_map(|rule| rule.resources()).map(String::from));
        }
    }
    written.iter().map(|resource| resource.split('/').next().unwrap_or_default().to_owned()).collect()
}

fn plural(resource: &str) -> &str {
    resource.split('.').next().unwrap_or_default()
}
