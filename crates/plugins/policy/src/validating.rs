//! Evaluates each validating policy for each of its bindings and parameters, and denies, warns or audits.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/validating/dispatcher.go`.

use crate::{
    cache::PolicyCache,
    params,
    policy::{Binding, BoundPolicy, Policy, Selected},
    refusals::{ConfigurationError, Refusals, unless_ignored},
    validation::{self, Validation, ValidationResult, Validations},
};
use kadmit_admission::{
    About, Cluster, Phase, Plugin, Reason, Registration, Request, Skip, Stage, Verdict,
    expressions::{Evaluator, VersionedRequest},
};
use kadmit_api::{
    Change, ObjectRef, RefusalKind, Release, Status, go,
    view::Stored,
    views::admissionregistration_v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding},
};
use serde_json::{Value, json};
use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

/// The ValidatingAdmissionPolicy plugin.
pub const VALIDATING: Registration = Registration {
    name: "ValidatingAdmissionPolicy",
    about: About {
        purpose: "Validates requests with CEL expressions, without a webhook.",
        reads: "ValidatingAdmissionPolicies, their bindings and parameters, and the request's namespace.",
        changes: "",
        refuses: "A request that fails a validation of a policy whose binding says Deny.",
    },
    start: |_| {
        Ok(Arc::new(Dispatcher(PolicyCache::new(
            ValidatingAdmissionPolicy::RESOURCE,
            ValidatingAdmissionPolicyBinding::RESOURCE,
        ))))
    },
};

/// The annotation lists more than the request's first failure. Case: `versions/v1-37-more-changes`.
const AUDITS_SEVERAL_FAILURES: Change = Change::since(Release::V1_37);

struct Dispatcher(PolicyCache<Validations>);

impl Plugin for Dispatcher {
    fn name(&self) -> &str {
        VALIDATING.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let policies = self.0.for_request(request, cluster);
        if policies.is_empty() {
            return Ok(());
        }
        let as_sent = VersionedRequest::as_sent(request, cluster);
        let mut refusals = Refusals::new(request.journal, Some(VALIDATING.name));
        let audit_failures = RefCell::default();
        for bound in &policies {
            let evaluate = || evaluate_policy(bound, &as_sent, &audit_failures, request, cluster);
            refusals.run(|| request.checking(Stage::Policy, &bound.policy.name, evaluate));
        }
        record_audit_failures(&audit_failures.into_inner(), request, cluster);
        refusals.first()
    }
}

/// Puts the failures under bindings that say `Audit` in one annotation.
fn record_audit_failures(failures: &[String], request: &Request, cluster: &dyn Cluster) {
    let most = if cluster.features().has(AUDITS_SEVERAL_FAILURES) { 50 } else { 1 };
    if !failures.is_empty() {
        let listed = go::join(failures.iter().take(most), ",");
        request.annotate("validation.policy.admission.k8s.io/validation_failure", format!("[{listed}]"));
    }
}

/// What the bindings of one policy have come to so far.
#[derive(Default)]
struct Tally {
    is_evaluated: bool,
    /// The values that they give each of its audit annotations.
    annotations: BTreeMap<String, Vec<String>>,
}

fn evaluate_policy(
    bound: &BoundPolicy<Validations>,
    as_sent: &VersionedRequest,
    audit_failures: &RefCell<Vec<String>>,
    request: &Request,
    cluster: &dyn Cluster,
) -> Verdict {
    let policy = &*bound.policy;
    let selected = match bound.select(request, cluster) {
        Selected::Yes(selected) => selected,
        Selected::Misconfigured(error) => return misconfigured(request, policy, None, &error),
        Selected::No(why) => {
            request.journal.skip(why);
            return Ok(());
        }
    };
    let is_as_sent =
        selected.matched.kind == request.resource.kind && selected.matched.version == request.resource.version;
    let converted;
    let versioned = if is_as_sent {
        Ok(as_sent)
    } else {
        converted = VersionedRequest::new(request, selected.matched, cluster);
        converted.as_ref()
    };

    let mut refusals = Refusals::new(request.journal, None);
    let mut tally = Tally::default();
    for (binding, selection) in bound.bindings.iter().zip(selected.bindings) {
        match selection {
            Selected::No(why) => request.journal.skipped(Stage::Binding, &binding.name, why),
            Selected::Misconfigured(error) => {
                tally.is_evaluated = true;
                let refuse = || misconfigured(request, policy, Some(binding), &error);
                refusals.run(|| request.checking(Stage::Binding, &binding.name, refuse));
            }
            Selected::Yes(all_params) => {
                let versioned = match versioned {
                    Ok(versioned) => versioned,
                    Err(why) => {
                        tally.is_evaluated = true;
                        let refuse = || unconvertible(request, policy, binding, why);
                        refusals.run(|| request.checking(Stage::Binding, &binding.name, refuse));
                        continue;
                    }
                };
                for params in &all_params {
                    let invocation =
                        Invocation { policy, binding, params: params.as_deref(), versioned, request, audit_failures };
                    refusals.run(|| request.checking(Stage::Binding, &binding.name, || invocation.run(&mut tally)));
                }
            }
        }
    }

    if !tally.is_evaluated {
        request.journal.skip(Skip::NoBindingApplies);
    }
    for (key, values) in tally.annotations {
        request.annotate(format!("{}/{key}", policy.name), values.join(", "));
    }
    refusals.first()
}

/// One evaluation of a policy: for one binding, with one value of `params`.
struct Invocation<'a> {
    policy: &'a Policy<Validations>,
    binding: &'a Binding,
    params: Option<&'a Value>,
    versioned: &'a VersionedRequest<'a>,
    request: &'a Request<'a>,
    /// The request's failures so far under bindings that say `Audit`, as JSON.
    audit_failures: &'a RefCell<Vec<String>>,
}

impl<'a> Invocation<'a> {
    fn run(&self, tally: &mut Tally) -> Verdict {
        params::trace(self.params, self.request);
        let conditions = self.policy.conditions.first_unmet(self.versioned, self.params);
        if let Ok(Some(unmet)) = conditions {
            self.request.journal.skip(Skip::MatchCondition(unmet.to_owned()));
            return Ok(());
        }
        tally.is_evaluated = true;
        if let Err(why) = conditions {
            self.request.journal.evidence(|| self.policy.conditions.evidence_of_errors(self.versioned, self.params));
            return self.fail(0, &why);
        }

        let results = match self.policy.rules.evaluate(|| self.evaluator()) {
            Ok(results) => results,
            Err(out_of_budget) => return self.fail(0, &out_of_budget.to_string()),
        };
        // Each result is acted on, for its warning and annotation. The first refusal stands.
        let mut verdict = Ok(());
        for (index, (validation, result)) in self.policy.rules.all.iter().zip(&results).enumerate() {
            verdict = verdict.and(self.conclude(index, validation, result));
        }
        verdict.and(self.annotate(tally))
    }

    fn evaluator(&self) -> Evaluator<'a> {
        Evaluator::new(self.versioned, self.params, &self.policy.variables)
    }

    /// Acts on one validation's result. The trace shows it as failed whatever the binding makes of that.
    fn conclude(&self, index: usize, validation: &Validation, result: &ValidationResult) -> Verdict {
        let journal = self.request.journal;
        journal.open(Stage::Rule, &validation.name, None);
        journal.reason(|| Reason::Expression(validation.expression.source.trim().to_owned()));
        let verdict = match result {
            ValidationResult::Passed => Ok(()),
            ValidationResult::Failed(message) => self.act(index, message, &validation.reason),
            ValidationResult::Error(why) => self.fail(index, why),
        };
        let failure = |message: &str, kind| Some(Status::new(422, "Invalid", message).with_kind(kind));
        let shown = match result {
            ValidationResult::Failed(message) => failure(message, RefusalKind::ExpressionFalse),
            ValidationResult::Error(why) if !self.policy.fails_open => failure(why, RefusalKind::EvaluationError),
            _ => None,
        };
        if shown.is_some() {
            journal.evidence(|| self.evaluator().evidence(&validation.expression));
        }
        journal.close(Stage::Rule, &validation.name, shown.as_ref(), None);
        verdict
    }

    /// Lets `failurePolicy` decide about an error.
    fn fail(&self, index: usize, why: &str) -> Verdict {
        unless_ignored(self.policy.fails_open, why, self.request.journal, || self.act(index, why, "Invalid"))
    }

    /// Does what the binding's `validationActions` say about a failed validation.
    fn act(&self, index: usize, message: &str, reason: &str) -> Verdict {
        let policy = &self.policy.name;
        let Binding { name: binding, actions, .. } = self.binding;
        let has_action = |wanted: &str| actions.iter().any(|action| action == wanted);
        if has_action("Warn") {
            self.request.warn(format!(
                "Validation failed for ValidatingAdmissionPolicy '{policy}' with binding '{binding}': {message}"
            ));
        }
        if has_action("Audit") {
            // The keys are in the order of upstream's struct, and not sorted.
            let [message, policy, binding] = [message, policy, binding].map(|text| go::json(&text.into()));
            let who = format!(r#""message":{message},"policy":{policy},"binding":{binding}"#);
            let failure = format!(r#"{{{who},"expressionIndex":{index},"validationActions":{}}}"#, json!(actions));
            self.audit_failures.borrow_mut().push(failure);
        }
        if !has_action("Deny") {
            return Ok(());
        }
        let mut status = denial(self.request, self.policy, Some(self.binding), message, reason);
        status.grounds.sources.extend(self.params.map(ObjectRef::of));
        Err(status.with_kind(RefusalKind::ExpressionFalse))
    }

    /// An annotation that fails denies, whatever the binding's actions.
    fn annotate(&self, tally: &mut Tally) -> Verdict {
        if self.policy.rules.annotations.is_empty() {
            return Ok(());
        }
        let evaluator = self.evaluator().without_authorizer();
        let mut verdict = Ok(());
        for (key, expression) in &self.policy.rules.annotations {
            match validation::annotation(expression, &evaluator) {
                Ok(value) if value.is_empty() => {}
                Ok(value) => {
                    let values = tally.annotations.entry(key.clone()).or_default();
                    if !values.contains(&value) {
                        values.push(value);
                    }
                }
                Err(why) if self.policy.fails_open => {
                    self.request.because(format_args!("annotation `{key}` is left out: {why}"));
                }
                Err(why) => {
                    let status = denial(self.request, self.policy, Some(self.binding), &why.to_string(), "Invalid");
                    verdict = verdict.and(Err(status.with_kind(RefusalKind::EvaluationError)));
                }
            }
        }
        verdict
    }
}

/// Unless `failurePolicy` is `Ignore`, this denies whatever the binding's actions.
fn misconfigured(
    request: &Request,
    policy: &Policy<Validations>,
    binding: Option<&Binding>,
    error: &ConfigurationError,
) -> Verdict {
    let deny = || Err(denial(request, policy, binding, &error.message, "Invalid"));
    error.behind(unless_ignored(policy.fails_open, &error.message, request.journal, deny))
}

/// Lets `failurePolicy` decide, when a conversion webhook has failed to give the object in the policy's version.
fn unconvertible(request: &Request, policy: &Policy<Validations>, binding: &Binding, why: &str) -> Verdict {
    let why = format!("failed to configure binding: failed to convert object version: {why}");
    let deny = || Err(denial(request, policy, Some(binding), &why, "Invalid"));
    unless_ignored(policy.fails_open, &why, request.journal, deny)
}

fn denial(
    request: &Request,
    policy: &Policy<Validations>,
    binding: Option<&Binding>,
    why: &str,
    reason: &str,
) -> Status {
    let with_binding = binding.map(|binding| format!(" with binding '{}'", binding.name)).unwrap_or_default();
    let message = format!("ValidatingAdmissionPolicy '{}'{with_binding} denied request: {why}", policy.name);
    let mut status = request.forbidden(&message).with_cause("", message, "").with_source(policy.source.clone());
    status.grounds.sources.extend(binding.map(|binding| binding.source.clone()));
    reason.clone_into(&mut status.reason);
    status.code = match reason {
        "Unauthorized" => 401,
        "Forbidden" => 403,
        "RequestEntityTooLarge" => 413,
        _ => 422,
    };
    status
}
