//! The stored policies with their bindings, compiled once and indexed by resource, operation and label.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/generic/policy_source.go`.

use crate::policy::{Binding, BoundPolicy, Policy, PolicyRules};
use kadmit_admission::{Cluster, Compiled, LabelIndex, Labels, Operation, Request, Skip};
use kadmit_api::{view::Stored, views::core_v1::Namespace};
use parking_lot::RwLock;
use std::{collections::HashMap, sync::Arc};

/// No stored policy is asked about policies, so that a broken one can be repaired.
const POLICIES: [&str; 4] = [
    "mutatingadmissionpolicies.admissionregistration.k8s.io",
    "mutatingadmissionpolicybindings.admissionregistration.k8s.io",
    "validatingadmissionpolicies.admissionregistration.k8s.io",
    "validatingadmissionpolicybindings.admissionregistration.k8s.io",
];

pub(crate) struct PolicyCache<R> {
    policies: Compiled<Policy<R>>,
    bindings: Compiled<Binding>,
    index: RwLock<Option<Arc<PolicyIndex<R>>>>,
}

/// A resource, a subresource and an operation.
type Endpoint = (&'static str, &'static str, Operation);
type Candidates<R> = Arc<LabelIndex<Arc<BoundPolicy<R>>>>;

/// It is made again whenever a policy or a binding changes.
struct PolicyIndex<R> {
    policies: Arc<[Arc<Policy<R>>]>,
    bindings: Arc<[Arc<Binding>]>,
    all: Vec<Arc<BoundPolicy<R>>>,
    /// Filled as requests come.
    by_endpoint: RwLock<HashMap<Endpoint, Candidates<R>>>,
}

impl<R: PolicyRules> PolicyCache<R> {
    /// For the resources of one kind of policy and of its bindings.
    pub(crate) fn new(policies: &'static str, bindings: &'static str) -> Self {
        Self { policies: Compiled::new(policies), bindings: Compiled::new(bindings), index: RwLock::new(None) }
    }

    /// The policies that could be for a request, by name. A trace is to show them all.
    pub(crate) fn for_request(&self, request: &Request, cluster: &dyn Cluster) -> Vec<Arc<BoundPolicy<R>>> {
        let policies = self.policies.all(cluster, |object| Policy::compile(object, cluster));
        if policies.is_empty() {
            return Vec::new();
        }
        if !cluster.features().on(R::GATE) {
            request.journal.skip(Skip::GateOff(R::GATE));
            return Vec::new();
        }
        let is_about_policy = POLICIES.contains(&request.resource());
        if request.is_review() || is_about_policy && !policies[0].is_static {
            request.because("policies are never evaluated for this resource");
            return Vec::new();
        }

        let index = self.index(policies, self.bindings.all(cluster, |object| Binding::compile(object, cluster)));
        if is_about_policy {
            return index.all.iter().filter(|bound| bound.policy.is_static).cloned().collect();
        }
        if request.journal.is_traced() {
            return index.all.clone();
        }
        let candidates = index.candidates(request);
        if candidates.is_empty() {
            return Vec::new();
        }
        let namespace = cluster.get(Namespace::RESOURCE, "", &request.namespace);
        let labels = Labels::new(request, namespace.as_deref());
        candidates.find(&labels).into_iter().filter(|bound| bound.could_select(&labels, cluster)).cloned().collect()
    }

    fn index(&self, policies: Arc<[Arc<Policy<R>>]>, bindings: Arc<[Arc<Binding>]>) -> Arc<PolicyIndex<R>> {
        if let Some(index) = &*self.index.read()
            && Arc::ptr_eq(&index.policies, &policies)
            && Arc::ptr_eq(&index.bindings, &bindings)
        {
            return index.clone();
        }
        let index = Arc::new(PolicyIndex::new(policies, bindings));
        *self.index.write() = Some(index.clone());
        index
    }
}

impl<R> PolicyIndex<R> {
    fn new(policies: Arc<[Arc<Policy<R>>]>, bindings: Arc<[Arc<Binding>]>) -> Self {
        let mut by_policy: HashMap<(&str, bool), Vec<Arc<Binding>>> = HashMap::new();
        for binding in bindings.iter() {
            by_policy.entry((&binding.policy_name, binding.is_static)).or_default().push(binding.clone());
        }
        let mut all = Vec::new();
        for policy in policies.iter() {
            let bindings = by_policy.remove(&(policy.name.as_str(), policy.is_static)).unwrap_or_default();
            all.push(Arc::new(BoundPolicy { policy: policy.clone(), bindings }));
        }
        Self { policies, bindings, all, by_endpoint: RwLock::default() }
    }

    /// The policies with a rule for the request's resource and operation.
    fn candidates(&self, request: &Request) -> Candidates<R> {
        let endpoint = (request.resource.qualified, request.resource.subresource, request.operation);
        if let Some(known) = self.by_endpoint.read().get(&endpoint) {
            return known.clone();
        }
        let mut candidates = self.all.clone();
        candidates.retain(|bound| {
            let mut resources = std::iter::once(request.resource).chain(request.equivalents);
            resources.any(|resource| bound.policy.matcher.could_match(resource, request.operation))
        });
        let candidates = Arc::new(LabelIndex::new(candidates, |bound| bound.deciding_matchers()));
        self.by_endpoint.write().insert(endpoint, candidates.clone());
        candidates
    }
}
