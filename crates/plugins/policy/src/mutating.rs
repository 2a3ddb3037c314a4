//! Runs each mutating policy for each of its bindings and parameters, and some again in a second round.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/mutating/dispatcher.go`.

use crate::{
    cache::PolicyCache,
    mutation::{Mutation, MutationError, Mutations},
    params,
    policy::{Binding, BoundPolicy, Policy, PolicyMatch, Selected},
    refusals::{ConfigurationError, Refusals, merge_causes, unless_ignored},
};
use kadmit_admission::{
    About, Cluster, Phase, Plugin, Registration, Request, Skip, Stage, Verdict, expressions::VersionedRequest,
};
use kadmit_api::{
    Object, Resource, Status, go,
    view::{Stored, metadata},
    views::admissionregistration_v1beta1::{MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding},
};
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc};

/// The MutatingAdmissionPolicy plugin.
pub const MUTATING: Registration = Registration {
    name: "MutatingAdmissionPolicy",
    about: About {
        purpose: "Changes objects with CEL expressions, without a webhook.",
        reads: "MutatingAdmissionPolicies, their bindings and parameters, and the request's namespace.",
        changes: "Whatever the mutations of a bound policy say.",
        refuses: "A request for which a policy cannot be evaluated, unless its failurePolicy is Ignore.",
    },
    start: |_| {
        Ok(Arc::new(Dispatcher(PolicyCache::new(
            MutatingAdmissionPolicy::RESOURCE,
            MutatingAdmissionPolicyBinding::RESOURCE,
        ))))
    },
};

struct Dispatcher(PolicyCache<Mutations>);

/// The invocations of the first round that are to run again, each by its binding and the uid of its params. Unlike a
/// webhook, an `IfNeeded` policy runs again even if no one has changed anything.
#[derive(Default)]
struct Reinvocations(BTreeSet<(String, String)>);
impl Plugin for Dispatcher {
    fn name(&self) -> &str {
        MUTATING.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let policies = self.0.for_request(request, cluster);
        if policies.is_empty() {
            return Ok(());
        }
        // Selectors see the object as it came, so a label that one policy adds does not bring in the next.
        let selections: Vec<_> = policies.iter().map(|bound| bound.select(request, cluster)).collect();
        let original = request.object.clone();

        let mut invoked = Vec::new();
        let mut refusals = Refusals::new(request.journal, Some(MUTATING.name));
        for (bound, selection) in policies.iter().zip(&selections) {
            if request.is_turn_of(&bound.policy.name) {
                let run = |request: &mut Request| run_policy(bound, selection, &mut invoked, request, cluster);
                refusals.run(|| request.changing(Stage::Policy, &bound.policy.name, run));
            }
        }
        refusals.merged()?;

        let order_could_matter = invoked.len() > 1 && request.object != original;
        if order_could_matter && run_in_reverse(&invoked, original, request, cluster) != request.object {
            let names = BTreeSet::from_iter(invoked.iter().map(|invocation| &invocation.policy.name));
            request.note(format!(
                "the object depends on the order of the mutating policies {}, which a real server does not fix",
                go::quote_all(names)
            ));
        }
        Ok(())
    }
}

fn run_policy<'a>(
    bound: &'a BoundPolicy<Mutations>,
    selection: &'a Selected<PolicyMatch>,
    invoked: &mut Vec<Invocation<'a>>,
    request: &mut Request,
    cluster: &dyn Cluster,
) -> Verdict {
    let policy = &*bound.policy;
    let journal = request.journal;
    let selected = match selection {
        Selected::Yes(selected) => selected,
        Selected::Misconfigured(error) => return misconfigured(request, policy, None, error),
        Selected::No(why) => {
            journal.skip(why.clone());
            return Ok(());
        }
    };

    let mut refusals = Refusals::new(journal, None);
    let mut has_run = false;
    for (binding, selection) in bound.bindings.iter().zip(&selected.bindings) {
        match selection {
            Selected::No(why) => journal.skipped(Stage::Binding, &binding.name, why.clone()),
            Selected::Misconfigured(error) => {
                let refuse = || misconfigured(request, policy, Some(binding), error);
                refusals.run(|| request.checking(Stage::Binding, &binding.name, refuse));
            }
            Selected::Yes(all_params) => {
                for params in all_params {
                    let invocation =
                        Invocation { policy, binding, params: params.as_deref(), matched: selected.matched };
                    if !invocation.is_due(request) {
                        continue;
                    }
                    refusals.run(|| {
                        has_run |= request.changing(Stage::Binding, &binding.name, |it| invocation.run(it, cluster))?;
                        Ok(())
                    });
                    invoked.push(invocation);
                }
            }
        }
    }
    refusals.merged()?;

    if !has_run {
        let never_again = request.is_reinvocation() && !policy.rules.reinvokes;
        journal.skip(if never_again { Skip::NeverReinvoked } else { Skip::NoBindingApplies });
    }
    Ok(())
}

/// One run of a policy: for one binding, with one value of `params`.
struct Invocation<'a> {
    policy: &'a Policy<Mutations>,
    binding: &'a Binding,
    params: Option<&'a Value>,
    matched: &'a Resource,
}

impl Invocation<'_> {
    /// Says whether the match conditions let it run.
    fn run(&self, request: &mut Request, cluster: &dyn Cluster) -> Result<bool, Status> {
        params::trace(self.params, request);
        let versioned = VersionedRequest::new(request, self.matched, cluster).map_err(Status::internal)?;
        match self.policy.conditions.first_unmet(&versioned, self.params) {
            Ok(None) => {}
            Ok(Some(unmet)) => {
                request.journal.skip(Skip::MatchCondition(unmet.to_owned()));
                return Ok(false);
            }
            Err(why) => {
                request.journal.evidence(|| self.policy.conditions.evidence_of_errors(&versioned, self.params));
                fail(request, self.policy, Some(self.binding), &why, "Invalid")?;
                return Ok(false);
            }
        }
        drop(versioned);
        if self.policy.rules.reinvokes {
            request.memory::<Reinvocations>().0.insert(self.key());
        }
        if request.object.is_none() {
            return Ok(true);
        }

        let mut refusals = Vec::new();
        for mutation in &self.policy.rules.all {
            let verdict = request.changing(Stage::Rule, &mutation.name, |it| self.apply(mutation, it, cluster));
            refusals.extend(verdict.err());
        }
        merge_causes(refusals)?;
        Ok(true)
    }

    fn apply(&self, mutation: &Mutation, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let versioned = VersionedRequest::new(request, self.matched, cluster).map_err(Status::internal)?.for_mutation();
        match mutation.apply(self.policy, self.params, &versioned, self.matched, cluster) {
            Ok(Some((object, empties))) => {
                let object = cluster.convert(&Arc::new(object), request.resource, request.journal);
                request.replace_object(object.map_err(Status::internal)?);
                // The trip through JSON has cut the time in managedFields, so no webhook's patch will.
                request.owns_fields = false;
                request.empties = empties;
            }
            Ok(None) => {}
            Err(MutationError::Failed(why)) => {
                request.journal.evidence(|| mutation.evidence_of_error(self.policy, self.params, &versioned));
                return fail(request, self.policy, Some(self.binding), &why, "Invalid");
            }
            Err(MutationError::Fatal(status)) => return Err(status),
        }
        request.reinvoke(format_args!("the mutating policy {} ran", self.policy.name));
        Ok(())
    }

    fn is_due(&self, request: &mut Request) -> bool {
        if !request.is_reinvocation() || request.memory::<Reinvocations>().0.contains(&self.key()) {
            return true;
        }
        if self.policy.rules.reinvokes {
            request.journal.skipped(Stage::Binding, &self.binding.name, Skip::NotInFirstRound);
        }
        false
    }

    fn key(&self) -> (String, String) {
        (self.binding.name.clone(), self.params.map_or("", |params| metadata(params).uid()).to_owned())
    }
}

/// What the invocations would make of the object in the opposite order.
fn run_in_reverse(
    invoked: &[Invocation],
    mut object: Option<Object>,
    request: &Request,
    cluster: &dyn Cluster,
) -> Option<Object> {
    for &Invocation { policy, params, matched, .. } in invoked.iter().rev() {
        let mut versioned = VersionedRequest::new(request, matched, cluster).ok()?.for_mutation();
        versioned.object = cluster.convert(&object?, matched, request.journal).ok();
        if policy.conditions.first_unmet(&versioned, params) == Ok(None) {
            for mutation in &policy.rules.all {
                if let Ok(Some((mutated, _))) = mutation.apply(policy, params, &versioned, matched, cluster) {
                    versioned.object = Some(Arc::new(mutated));
                }
            }
        }
        object = versioned.object;
    }
    cluster.convert(&object?, request.resource, request.journal).ok()
}

fn misconfigured(
    request: &Request,
    policy: &Policy<Mutations>,
    binding: Option<&Binding>,
    error: &ConfigurationError,
) -> Verdict {
    error.behind(fail(request, policy, binding, &error.message, "Forbidden"))
}

/// Lets `failurePolicy` decide about an error.
fn fail(request: &Request, policy: &Policy<Mutations>, binding: Option<&Binding>, why: &str, reason: &str) -> Verdict {
    unless_ignored(policy.fails_open, why, request.journal, || {
        let message = match binding {
            Some(binding) => format!("policy '{}' with binding '{}' denied request: {why}", policy.name, binding.name),
            None => format!("policy {} denied request: {why}", go::quote(&policy.name)),
        };
        let mut status = request.forbidden("").with_cause("", &message, "").with_source(policy.source.clone());
        status.grounds.sources.extend(binding.map(|binding| binding.source.clone()));
        status.reason = reason.to_owned();
        status.message = message;
        Err(status)
    })
}
