//! The stored policies with their bindings, compiled once and indexed by resource and operation.

use crate::params::{ParamKind, ParamRef};
use kadmit_admission::Verdict;
use kadmit_admission::{
    Cluster, Compiled, LabelIndex, Labels, Match, Matcher, Request, Skip,
    expressions::{Compiler, Conditions, Variables},
};
use kadmit_api::{
    Gate, Object, ObjectRef, RefusalKind, Resource, View,
    view::{Stored, metadata},
    views::admissionregistration_v1::{ValidatingAdmissionPolicyBindingSpec, ValidatingAdmissionPolicySpec},
    views::core_v1::Namespace,
};
use parking_lot::RwLock;
use serde_json::Value;
use std::{collections::HashMap, sync::Arc};

/// No policy is asked about policies, so that a broken one can be repaired, nor about questions that store nothing.
const EXEMPT: [&str; 10] = [
    "mutatingadmissionpolicies.admissionregistration.k8s.io",
    "mutatingadmissionpolicybindings.admissionregistration.k8s.io",
    "validatingadmissionpolicies.admissionregistration.k8s.io",
    "validatingadmissionpolicybindings.admissionregistration.k8s.io",
    "localsubjectaccessreviews.authorization.k8s.io",
    "selfsubjectaccessreviews.authorization.k8s.io",
    "selfsubjectrulesreviews.authorization.k8s.io",
    "subjectaccessreviews.authorization.k8s.io",
    "selfsubjectreviews.authentication.k8s.io",
    "tokenreviews.authentication.k8s.io",
];

/// The part of a policy in which the two kinds differ.
pub(crate) trait Rules {
    /// Without it, policies may be stored and are never evaluated.
    const GATE: Gate;

    fn compile(spec: &Value, compiler: &Compiler) -> Self;
}

pub(crate) struct Policy<R> {
    pub(crate) name: String,
    pub(crate) source: ObjectRef,
    pub(crate) fails_open: bool,
    pub(crate) conditions: Conditions,
    pub(crate) variables: Variables,
    pub(crate) rules: R,
    matcher: Matcher,
    param_kind: Option<ParamKind>,
}

pub(crate) struct Binding {
    pub(crate) name: String,
    pub(crate) source: ObjectRef,
    pub(crate) actions: Vec<String>,
    policy: String,
    matcher: Matcher,
    param_ref: Option<ParamRef>,
}

/// A policy, and the bindings that name it.
pub(crate) struct Bound<R> {
    pub(crate) policy: Arc<Policy<R>>,
    pub(crate) bindings: Vec<Arc<Binding>>,
}

/// Whether a policy or binding is for a request.
pub(crate) enum Selected<T> {
    Yes(T),
    No(Skip),
    /// It cannot be told, which is for `failurePolicy` to decide.
    Misconfigured(SetupError),
}

/// Why a policy or a binding cannot be evaluated at all.
pub(crate) struct SetupError {
    pub(crate) message: String,
    pub(crate) kind: RefusalKind,
}

impl SetupError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: RefusalKind::EvaluationError }
    }

    /// Makes a refusal say that this is behind it.
    pub(crate) fn behind(&self, verdict: Verdict) -> Verdict {
        verdict.map_err(|status| status.with_kind(self.kind.clone()))
    }

    fn of(self, what: &str) -> Self {
        Self { message: format!("failed to configure {what}: {}", self.message), ..self }
    }
}

pub(crate) struct Library<R> {
    policies: Compiled<Policy<R>>,
    bindings: Compiled<Binding>,
    index: RwLock<Option<Arc<Index<R>>>>,
}

/// A resource, a subresource and an operation.
type Endpoint = (&'static str, &'static str, u8);
type Candidates<R> = Arc<LabelIndex<Arc<Bound<R>>>>;

struct Index<R> {
    policies: Arc<[Arc<Policy<R>>]>,
    bindings: Arc<[Arc<Binding>]>,
    all: Vec<Arc<Bound<R>>>,
    /// Filled as requests come.
    concerned: RwLock<HashMap<Endpoint, Candidates<R>>>,
}

impl<R: Rules> Library<R> {
    pub(crate) fn new(policies: &'static str, bindings: &'static str) -> Self {
        Self { policies: Compiled::new(policies), bindings: Compiled::new(bindings), index: RwLock::new(None) }
    }

    /// The policies that could be for a request, by name; none if there is nothing to do. A trace is to show them all.
    pub(crate) fn for_request(&self, request: &Request, cluster: &dyn Cluster) -> Option<Vec<Arc<Bound<R>>>> {
        let policies = self.policies.all(cluster, |object| Policy::new(object, cluster));
        if policies.is_empty() {
            return None;
        } else if !cluster.features().on(R::GATE) {
            request.journal.skip(Skip::GateOff(R::GATE));
            return None;
        } else if EXEMPT.contains(&request.resource()) {
            request.because("policies are never evaluated for this resource");
            return None;
        }
        let index = self.index(policies, self.bindings.all(cluster, Binding::new));
        if request.journal.is_traced() {
            return Some(index.all.clone());
        }
        let concerned = Some(index.concerned(request)).filter(|concerned| !concerned.is_empty())?;
        let namespace = cluster.get(Namespace::RESOURCE, "", &request.namespace);
        let labels = Labels::new(request, namespace.as_deref());
        Some(
            concerned
                .find(&labels)
                .into_iter()
                .filter(|bound| bound.could_select(&labels, |kind| kind.resource(cluster).is_ok()))
                .cloned()
                .collect(),
        )
    }

    fn index(&self, policies: Arc<[Arc<Policy<R>>]>, bindings: Arc<[Arc<Binding>]>) -> Arc<Index<R>> {
        let is_current =
            |it: &Arc<Index<R>>| Arc::ptr_eq(&it.policies, &policies) && Arc::ptr_eq(&it.bindings, &bindings);
        if let Some(index) = self.index.read().clone().filter(is_current) {
            return index;
        }
        let mut by_policy: HashMap<&str, Vec<_>> = HashMap::new();
        bindings.iter().for_each(|binding| by_policy.entry(&binding.policy).or_default().push(binding.clone()));
        let bound = |policy: &Arc<Policy<R>>| {
            Arc::new(Bound { policy: policy.clone(), bindings: by_policy.remove(&*policy.name).unwrap_or_default() })
        };
        let all = policies.iter().map(bound).collect();
        self.index.write().insert(Arc::new(Index { policies, bindings, all, concerned: RwLock::default() })).clone()
    }
}

impl<R> Index<R> {
    fn concerned(&self, request: &Request) -> Candidates<R> {
        let key = (request.resource.qualified, request.resource.subresource, request.operation as u8);
        if let Some(known) = self.concerned.read().get(&key) {
            return known.clone();
        }
        let concerned = self.all.iter().filter(|bound| {
            let mut resources = std::iter::once(request.resource).chain(request.equivalents);
            resources.any(|resource| bound.policy.matcher.could_match(resource, request.operation))
        });
        let concerned = LabelIndex::new(concerned.cloned().collect(), |bound| bound.deciding_matchers());
        self.concerned.write().entry(key).or_insert(Arc::new(concerned)).clone()
    }
}

impl<R: Rules> Policy<R> {
    fn new(object: &Object, cluster: &dyn Cluster) -> Self {
        let spec = ValidatingAdmissionPolicySpec::of(&object["spec"]);
        let param_kind = ParamKind::new(spec.param_kind().json());
        let mut compiler = Compiler::for_policy(cluster.features(), param_kind.is_some());
        for variable in spec.variables() {
            compiler.declare(variable.name(), variable.expression());
        }
        Self {
            name: metadata(object).name().to_owned(),
            source: ObjectRef::of(object),
            fails_open: spec.failure_policy() == Some("Ignore"),
            conditions: Conditions::new(spec.match_conditions(), &compiler),
            rules: R::compile(spec.json(), &compiler),
            variables: compiler.into_variables(),
            matcher: Matcher::of_policy(spec.match_constraints().json()),
            param_kind,
        }
    }
}

/// How a policy applies to a request.
#[derive(Clone, Copy)]
pub(crate) struct Applies<'a> {
    /// The version in which it sees the object.
    pub(crate) matched: &'a Resource,
    params: Option<Resource>,
}

impl<R> Bound<R> {
    /// It can apply only if one of these matches.
    fn deciding_matchers(&self) -> Vec<&Matcher> {
        match self.policy.param_kind {
            Some(_) => vec![&self.policy.matcher],
            None => self.bindings.iter().map(|binding| &binding.matcher).collect(),
        }
    }

    /// A `paramKind` that is not served refuses requests that no binding selects, so such a policy is looked at anyway.
    fn could_select(&self, labels: &Labels, is_served: impl FnOnce(&ParamKind) -> bool) -> bool {
        let is_bound = self.bindings.iter().any(|binding| binding.matcher.could_select(labels));
        (is_bound || self.policy.param_kind.as_ref().is_some_and(|kind| !is_served(kind)))
            && self.policy.matcher.could_select(labels)
    }

    pub(crate) fn select<'a>(&self, request: &Request<'a>, cluster: &dyn Cluster) -> Selected<Applies<'a>> {
        let params = || self.policy.param_kind.as_ref().map(|kind| kind.resource(cluster)).transpose();
        let applies = match self.policy.matcher.matches(request, cluster) {
            Ok(Match::No(why)) => return Selected::No(why),
            _ if self.bindings.is_empty() => return Selected::No(Skip::NoBinding),
            Ok(Match::As(matched)) => params().map(|params| Applies { matched, params }),
            Err(status) => Err(status.message),
        };
        applies.map_or_else(|why| Selected::Misconfigured(SetupError::new(why).of("policy")), Selected::Yes)
    }
}

impl Binding {
    fn new(object: &Object) -> Self {
        let spec = ValidatingAdmissionPolicyBindingSpec::of(&object["spec"]);
        Self {
            name: metadata(object).name().to_owned(),
            source: ObjectRef::of(object),
            actions: spec.validation_actions().iter().map(String::from).collect(),
            policy: spec.policy_name().to_owned(),
            matcher: Matcher::of_policy(spec.match_resources().json()),
            param_ref: spec.param_ref().present().map(ParamRef::new),
        }
    }

    /// The value of `params` for each time that the policy is to be evaluated.
    pub(crate) fn select(
        &self,
        applies: Applies,
        request: &Request,
        cluster: &dyn Cluster,
    ) -> Selected<Vec<Option<Object>>> {
        let params = match (self.matcher.matches(request, cluster), self.param_ref.as_ref().zip(applies.params)) {
            (Ok(Match::No(why)), _) => return Selected::No(why),
            (Ok(_), None) => return Selected::Yes(vec![None]),
            (Ok(_), Some((reference, resource))) => reference.find(&resource, &request.namespace, cluster),
            (Err(status), _) => Err(SetupError::new(status.message)),
        };
        match params {
            Ok(found) if found.is_empty() => Selected::No(Skip::NoParams),
            Ok(found) => Selected::Yes(found.into_iter().map(Some).collect()),
            Err(why) => Selected::Misconfigured(why.of("binding")),
        }
    }
}
