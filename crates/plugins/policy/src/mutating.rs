//! Runs each mutating policy for each of its bindings and parameters, and some again in a second round.

use crate::{
    library::{Applies, Binding, Bound, Library, Policy, Selected},
    mutation::{Fault, Mutations},
    params,
    refusals::{Refusals, merge_causes, unless_ignored},
};
use kadmit_admission::{
    About, Cluster, Phase, Plugin, Registration, Request, Skip, Stage, Verdict, expressions::Subject,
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
        Ok(Arc::new(Dispatcher(Library::new(
            MutatingAdmissionPolicy::RESOURCE,
            MutatingAdmissionPolicyBinding::RESOURCE,
        ))))
    },
};

struct Dispatcher(Library<Mutations>);

/// The turns of the first round that are to be taken again, each by its binding and the uid of its params. Unlike a
/// webhook, an `IfNeeded` policy runs again even if no one has changed anything.
#[derive(Default)]
struct Again(BTreeSet<(String, String)>);

/// A policy's bindings, each with its params.
type Plan<'a> = Selected<(Applies<'a>, Vec<Selected<Vec<Option<Object>>>>)>;

impl Plugin for Dispatcher {
    fn name(&self) -> &str {
        MUTATING.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        let Some(candidates) = self.0.for_request(request, cluster) else { return Ok(()) };
        // Selectors see the object as it came, so a label that one policy adds does not bring in the next.
        let plans: Vec<Plan> = candidates.iter().map(|bound| plan(bound, request, cluster)).collect();
        let original = request.object.clone();
        let mut taken = Vec::new();
        let mut refusals = Refusals::new(request.journal, Some(MUTATING.name));
        for (bound, plan) in candidates.iter().zip(&plans) {
            if !request.is_turn_of(&bound.policy.name) {
                continue;
            }
            let visit = |request: &mut Request| visit(bound, plan, &mut taken, request, cluster);
            refusals.run(|| request.changing(Stage::Policy, &bound.policy.name, visit));
        }
        refusals.merged()?;
        if taken.len() > 1
            && request.object != original
            && rehearse(&taken, original, request, cluster) != request.object
        {
            let names = BTreeSet::from_iter(taken.iter().map(|turn| &turn.policy.name));
            request.journal.note(format!(
                "the object depends on the order of the mutating policies {}, which a real server does not fix",
                go::quote_all(names)
            ));
        }
        Ok(())
    }
}

fn plan<'a>(bound: &Bound<Mutations>, request: &Request<'a>, cluster: &dyn Cluster) -> Plan<'a> {
    match bound.select(request, cluster) {
        Selected::Yes(applies) => {
            Selected::Yes((applies, bound.bindings.iter().map(|it| it.select(applies, request, cluster)).collect()))
        }
        Selected::No(why) => Selected::No(why),
        Selected::Misconfigured(why) => Selected::Misconfigured(why),
    }
}

fn visit<'a>(
    bound: &'a Bound<Mutations>,
    plan: &'a Plan,
    taken: &mut Vec<Turn<'a>>,
    request: &mut Request,
    cluster: &dyn Cluster,
) -> Verdict {
    let policy = &*bound.policy;
    let journal = request.journal;
    let (applies, selections) = match plan {
        Selected::Yes(plan) => plan,
        Selected::Misconfigured(why) => return why.behind(fail(request, policy, None, &why.message, "Forbidden")),
        Selected::No(why) => {
            journal.skip(why.clone());
            return Ok(());
        }
    };
    let mut refusals = Refusals::new(journal, None);
    let mut has_run = false;
    for (binding, selection) in bound.bindings.iter().zip(selections) {
        match selection {
            Selected::No(why) => journal.skipped(Stage::Binding, &binding.name, why.clone()),
            Selected::Misconfigured(why) => refusals.run(|| {
                request.judging(Stage::Binding, &binding.name, || {
                    why.behind(fail(request, policy, Some(binding), &why.message, "Forbidden"))
                })
            }),
            Selected::Yes(found) => {
                for params in found {
                    let turn = Turn { policy, binding, params: params.as_deref(), matched: applies.matched };
                    if !turn.is_due(request) {
                        continue;
                    }
                    let take = |request: &mut Request| turn.take(request, cluster).map(|ran| has_run |= ran);
                    refusals.run(|| request.changing(Stage::Binding, &binding.name, take));
                    taken.push(turn);
                }
            }
        }
    }
    refusals.merged()?;
    match (has_run, request.is_reinvocation() && !policy.rules.reinvokes) {
        (true, _) => {}
        (false, true) => journal.skip(Skip::NeverReinvoked),
        (false, false) => journal.skip(Skip::NoBindingApplies),
    }
    Ok(())
}

/// One run of a policy.
struct Turn<'a> {
    policy: &'a Policy<Mutations>,
    binding: &'a Binding,
    params: Option<&'a Value>,
    matched: &'a Resource,
}

impl Turn<'_> {
    fn key(&self) -> (String, String) {
        (self.binding.name.clone(), self.params.map_or("", |params| metadata(params).uid()).to_owned())
    }

    fn is_due(&self, request: &mut Request) -> bool {
        let is_due = !request.is_reinvocation() || request.memory::<Again>().0.contains(&self.key());
        if !is_due && self.policy.rules.reinvokes {
            request.journal.skipped(Stage::Binding, &self.binding.name, Skip::NotInFirstRound);
        }
        is_due
    }

    /// Says whether the conditions let it run.
    fn take(&self, request: &mut Request, cluster: &dyn Cluster) -> Result<bool, Status> {
        let Self { policy, binding, params, matched } = *self;
        params::credit(params, request);
        match policy.conditions.first_unmet(&Subject::new(request, matched, cluster), params) {
            Ok(None) => {}
            Ok(Some(name)) => {
                request.journal.skip(Skip::MatchCondition(name.to_owned()));
                return Ok(false);
            }
            Err(why) => return fail(request, policy, Some(binding), &why, "Invalid").map(|()| false),
        }
        if policy.rules.reinvokes {
            request.memory::<Again>().0.insert(self.key());
        }
        let mut refusals = Vec::new();
        for mutation in policy.rules.all.iter().take(if request.object.is_some() { usize::MAX } else { 0 }) {
            let verdict = request.changing(Stage::Rule, &mutation.name, |request| {
                let subject = Subject::new(request, matched, cluster).for_mutation();
                match mutation.make(policy, params, &subject, matched, cluster) {
                    Ok(Some((object, empties))) => {
                        request.object = Some(cluster.convert(&Arc::new(object), request.resource));
                        // The trip through JSON has cut the time in managedFields, so no webhook's patch will.
                        request.owns_fields = false;
                        request.empties = empties;
                    }
                    Ok(None) => {}
                    Err(Fault::Failed(why)) => return fail(request, policy, Some(binding), &why, "Invalid"),
                    Err(Fault::Fatal(status)) => return Err(status),
                }
                request.reinvoke(format_args!("the mutating policy {} ran", policy.name));
                Ok(())
            });
            refusals.extend(verdict.err());
        }
        merge_causes(refusals).map(|()| true)
    }
}

/// What the turns would make of the object in the opposite order.
fn rehearse(turns: &[Turn], mut object: Option<Object>, request: &Request, cluster: &dyn Cluster) -> Option<Object> {
    for &Turn { policy, params, matched, .. } in turns.iter().rev() {
        let mut subject = Subject::new(request, matched, cluster).for_mutation();
        subject.object = object.map(|object| cluster.convert(&object, matched));
        if policy.conditions.first_unmet(&subject, params) == Ok(None) {
            for mutation in &policy.rules.all {
                if let Ok(Some((made, _))) = mutation.make(policy, params, &subject, matched, cluster) {
                    subject.object = Some(Arc::new(made));
                }
            }
        }
        object = subject.object;
    }
    object.map(|object| cluster.convert(&object, request.resource))
}

fn fail(request: &Request, policy: &Policy<Mutations>, binding: Option<&Binding>, why: &str, reason: &str) -> Verdict {
    unless_ignored(policy.fails_open, why, request.journal, || {
        let message = match binding {
            Some(binding) => format!("policy '{}' with binding '{}' denied request: {why}", policy.name, binding.name),
            None => format!("policy {} denied request: {why}", go::quote(&policy.name)),
        };
        let mut status = request.forbidden("").with_cause("", &message, "").with_source(policy.source.clone());
        status.grounds.sources.extend(binding.map(|binding| binding.source.clone()));
        (status.reason, status.message) = (reason.to_owned(), message);
        Err(status)
    })
}
