//! What validating and mutating policies share: a policy, its bindings, and whether each is for a request.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/generic`.

use crate::{
    params::{ParamKind, ParamRef},
    refusals::ConfigurationError,
};
use kadmit_admission::is_static;
use kadmit_admission::{
    Cluster, Labels, Match, Matcher, Request, Skip,
    expressions::{Compiler, Conditions, Variables},
};
use kadmit_api::{
    Gate, Object, ObjectRef, Resource, View,
    views::admissionregistration_v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding},
};
use serde_json::Value;
use std::sync::Arc;

/// The part of a policy in which the two kinds differ: its validations, or its mutations.
pub(crate) trait PolicyRules {
    /// Without it, policies may be stored and are never evaluated.
    const GATE: Gate;

    fn compile(spec: &Value, compiler: &Compiler) -> Self;
}

pub(crate) struct Policy<R> {
    pub(crate) name: String,
    pub(crate) source: ObjectRef,
    pub(crate) is_static: bool,
    /// Whether its `failurePolicy` is `Ignore`.
    pub(crate) fails_open: bool,
    pub(crate) conditions: Conditions,
    pub(crate) variables: Variables,
    pub(crate) rules: R,
    pub(crate) matcher: Matcher,
    param_kind: Option<ParamKind>,
}

pub(crate) struct Binding {
    pub(crate) name: String,
    pub(crate) source: ObjectRef,
    /// A static binding binds only a static policy, and a stored one only a stored policy.
    pub(crate) is_static: bool,
    pub(crate) actions: Vec<String>,
    pub(crate) policy_name: String,
    matcher: Matcher,
    param_ref: Option<ParamRef>,
}

/// A policy, and the bindings that name it.
pub(crate) struct BoundPolicy<R> {
    pub(crate) policy: Arc<Policy<R>>,
    pub(crate) bindings: Vec<Arc<Binding>>,
}

/// Whether a policy or binding is for a request.
pub(crate) enum Selected<T> {
    Yes(T),
    No(Skip),
    /// It cannot be told, which is for `failurePolicy` to decide.
    Misconfigured(ConfigurationError),
}

/// How a policy applies to a request.
pub(crate) struct PolicyMatch<'a> {
    /// The version in which it sees the object.
    pub(crate) matched: &'a Resource,
    /// For each of its bindings, in order: the value of `params` for each time that the policy is to be evaluated.
    pub(crate) bindings: Vec<Selected<Vec<Option<Object>>>>,
}

impl<R> BoundPolicy<R> {
    /// Matches the policy, and then each of its bindings.
    pub(crate) fn select<'a>(&self, request: &Request<'a>, cluster: &dyn Cluster) -> Selected<PolicyMatch<'a>> {
        let misconfigured = |why: String| Selected::Misconfigured(ConfigurationError::new(why).of("policy"));
        let matched = match self.policy.matcher.matches(request, cluster) {
            Ok(Match::No(why)) => return Selected::No(why),
            _ if self.bindings.is_empty() => return Selected::No(Skip::NoBinding),
            Ok(Match::As(matched)) => matched,
            Err(status) => return misconfigured(status.message),
        };
        let params = match self.policy.param_kind.as_ref().map(|kind| kind.resource(cluster)) {
            None => None,
            Some(Ok(resource)) => Some(resource),
            Some(Err(why)) => return misconfigured(why),
        };
        let bindings = self.bindings.iter().map(|binding| binding.select(params.as_ref(), request, cluster));
        Selected::Yes(PolicyMatch { matched, bindings: bindings.collect() })
    }

    /// It can apply only if one of these matches.
    pub(crate) fn deciding_matchers(&self) -> Vec<&Matcher> {
        match self.policy.param_kind {
            Some(_) => vec![&self.policy.matcher],
            None => self.bindings.iter().map(|binding| &binding.matcher).collect(),
        }
    }

    /// False only if it certainly does not apply to a request with those labels.
    pub(crate) fn could_select(&self, labels: &Labels, cluster: &dyn Cluster) -> bool {
        if !self.policy.matcher.could_select(labels) {
            return false;
        }
        // A `paramKind` that is not served refuses even the requests that no binding selects.
        self.bindings.iter().any(|binding| binding.matcher.could_select(labels))
            || self.policy.param_kind.as_ref().is_some_and(|kind| kind.resource(cluster).is_err())
    }
}

impl<R: PolicyRules> Policy<R> {
    /// A mutating policy has the fields that are read here in the same places.
    pub(crate) fn compile(object: &Object, cluster: &dyn Cluster) -> Self {
        let written = ValidatingAdmissionPolicy::of(object);
        let spec = written.spec();
        let param_kind = spec.param_kind().present().map(ParamKind::new);
        let mut compiler = Compiler::for_policy(cluster.features(), param_kind.is_some());
        for variable in spec.variables() {
            compiler.declare(variable.name(), variable.expression());
        }
        Self {
            name: written.metadata().name().to_owned(),
            source: ObjectRef::of(object),
            is_static: is_static(written.metadata().name(), cluster.features()),
            fails_open: spec.failure_policy() == Some("Ignore"),
            conditions: Conditions::new(spec.match_conditions(), &compiler),
            rules: R::compile(spec.json(), &compiler),
            variables: compiler.into_variables(),
            matcher: Matcher::of_policy(spec.match_constraints().json()),
            param_kind,
        }
    }
}

impl Binding {
    pub(crate) fn compile(object: &Object, cluster: &dyn Cluster) -> Self {
        let written = ValidatingAdmissionPolicyBinding::of(object);
        let spec = written.spec();
        Self {
            name: written.metadata().name().to_owned(),
            source: ObjectRef::of(object),
            is_static: is_static(written.metadata().name(), cluster.features()),
            actions: spec.validation_actions().iter().map(String::from).collect(),
            policy_name: spec.policy_name().to_owned(),
            matcher: Matcher::of_policy(spec.match_resources().json()),
            param_ref: spec.param_ref().present().map(ParamRef::new),
        }
    }

    /// `params` is the resource of the policy's `paramKind`.
    fn select(
        &self,
        params: Option<&Resource>,
        request: &Request,
        cluster: &dyn Cluster,
    ) -> Selected<Vec<Option<Object>>> {
        match self.matcher.matches(request, cluster) {
            Ok(Match::As(_)) => {}
            Ok(Match::No(why)) => return Selected::No(why),
            Err(status) => return Selected::Misconfigured(ConfigurationError::new(status.message).of("binding")),
        }
        let (Some(param_ref), Some(params)) = (&self.param_ref, params) else { return Selected::Yes(vec![None]) };
        match param_ref.find(params, request, cluster) {
            Ok(found) if found.is_empty() => Selected::No(Skip::NoParams),
            Ok(found) => Selected::Yes(found.into_iter().map(Some).collect()),
            Err(error) => Selected::Misconfigured(error.of("binding")),
        }
    }
}
