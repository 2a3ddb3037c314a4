//! Evaluates each validating policy for each of its bindings and parameters, and denies, warns or audits.

use crate::{
    library::{Binding, Bound, Library, Policy, Selected, SetupError},
    params,
    refusals::{Refusals, unless_ignored},
    validation::{self, Finding, Validations},
};
use kadmit_admission::{
    About, Cluster, Phase, Plugin, Reason, Registration, Request, Skip, Stage, Verdict,
    expressions::{Scope, Subject},
};
use kadmit_api::{
    ObjectRef, RefusalKind, Status, go,
    view::Stored,
    views::admissionregistration_v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding},
};
use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc};

/// The ValidatingAdmissionPolicy plugin.
pub const VALIDATING: Registration = Registration {
    name: "ValidatingAdmissionPolicy",
    about: About {
        purpose: "Judges requests with CEL expressions, without a webhook.",
        reads: "ValidatingAdmissionPolicies, their bindings and parameters, and the request's namespace.",
        changes: "",
        refuses: "A request that fails a validation of a policy whose binding says Deny.",
    },
    start: |_| {
        Ok(Arc::new(Dispatcher(Library::new(
            ValidatingAdmissionPolicy::RESOURCE,
            ValidatingAdmissionPolicyBinding::RESOURCE,
        ))))
    },
};

struct Dispatcher(Library<Validations>);

/// The values that a policy's bindings give each of its audit annotations.
type Annotations<'a> = BTreeMap<&'a str, Vec<String>>;

impl Plugin for Dispatcher {
    fn name(&self) -> &str {
        VALIDATING.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let Some(candidates) = self.0.for_request(request, cluster) else { return Ok(()) };
        let subject = Subject::new(request, request.resource, cluster);
        let mut refusals = Refusals::new(request.journal, Some(VALIDATING.name));
        for bound in candidates.iter() {
            refusals.run(|| {
                request.judging(Stage::Policy, &bound.policy.name, || visit(bound, &subject, request, cluster))
            });
        }
        refusals.first()
    }
}

fn visit(bound: &Bound<Validations>, subject: &Subject, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let policy = &*bound.policy;
    let journal = request.journal;
    let misconfigured = |binding, error: SetupError| {
        let refuse = || Err(denial(request, policy, binding, &error.message, "Invalid"));
        error.behind(unless_ignored(policy.fails_open, &error.message, journal, refuse))
    };
    let applies = match bound.select(request, cluster) {
        Selected::Yes(applies) => applies,
        Selected::Misconfigured(why) => return misconfigured(None, why),
        Selected::No(why) => {
            journal.skip(why);
            return Ok(());
        }
    };
    let is_converted =
        (applies.matched.group, applies.matched.version) != (request.resource.group, request.resource.version);
    let converted = is_converted.then(|| Subject::new(request, applies.matched, cluster));
    let subject = converted.as_ref().unwrap_or(subject);
    let mut refusals = Refusals::new(journal, None);
    let mut annotations = Annotations::new();
    let mut is_evaluated = false;
    for binding in &bound.bindings {
        match binding.select(applies, request, cluster) {
            Selected::No(why) => journal.skipped(Stage::Binding, &binding.name, why),
            Selected::Misconfigured(why) => {
                is_evaluated = true;
                refusals.run(|| request.judging(Stage::Binding, &binding.name, || misconfigured(Some(binding), why)));
            }
            Selected::Yes(found) => {
                for params in &found {
                    let turn = Turn { policy, binding, params: params.as_deref(), subject, request };
                    let mut take = || turn.take(&mut annotations, &mut is_evaluated);
                    refusals.run(|| request.judging(Stage::Binding, &binding.name, &mut take));
                }
            }
        }
    }
    if !is_evaluated {
        journal.skip(Skip::NoBindingApplies);
    }
    for (key, values) in annotations {
        request.annotate(format!("{}/{key}", policy.name), values.join(", "));
    }
    refusals.first()
}

/// One evaluation of a policy.
struct Turn<'a, 'p> {
    policy: &'p Policy<Validations>,
    binding: &'a Binding,
    params: Option<&'a Value>,
    subject: &'a Subject<'a>,
    request: &'a Request<'a>,
}

impl<'p> Turn<'_, 'p> {
    fn take(&self, annotations: &mut Annotations<'p>, is_evaluated: &mut bool) -> Verdict {
        params::credit(self.params, self.request);
        let unmet = self.policy.conditions.first_unmet(self.subject, self.params);
        if let Ok(Some(name)) = unmet {
            self.request.journal.skip(Skip::MatchCondition(name.to_owned()));
            return Ok(());
        }
        *is_evaluated = true;
        let scope = || Scope::new(self.subject, self.params, &self.policy.variables);
        let findings = match unmet.and_then(|_| self.policy.rules.judge(scope).map_err(|spent| spent.to_string())) {
            Ok(findings) => findings,
            Err(why) => return self.fail(0, &why),
        };
        let mut verdict = Ok(());
        for (index, (validation, finding)) in self.policy.rules.all.iter().zip(&findings).enumerate() {
            // The trace shows a validation as failed whatever the binding makes of that.
            let _ = self.request.judging(Stage::Rule, &validation.name, || {
                self.request.journal.reason(|| Reason::Expression(validation.expression.source.trim().to_owned()));
                let (acted, message, kind) = match finding {
                    Finding::Holds => return Ok(()),
                    Finding::Error(why) if self.policy.fails_open => return self.fail(index, why),
                    Finding::Error(why) => (self.fail(index, why), why, RefusalKind::EvaluationError),
                    Finding::Broken(message) => {
                        (self.act(index, message, &validation.reason), message, RefusalKind::ExpressionFalse)
                    }
                };
                verdict = verdict.clone().and(acted);
                Err(Status::new(422, "Invalid", message).with_kind(kind))
            });
        }
        verdict.and(self.annotate(annotations))
    }

    fn fail(&self, index: usize, why: &str) -> Verdict {
        unless_ignored(self.policy.fails_open, why, self.request.journal, || self.act(index, why, "Invalid"))
    }

    fn act(&self, index: usize, message: &str, reason: &str) -> Verdict {
        let policy = &self.policy.name;
        let Binding { name: binding, actions, .. } = self.binding;
        let says = |action: &str| actions.iter().any(|own| own == action);
        if says("Warn") {
            self.request.warn(format!(
                "Validation failed for ValidatingAdmissionPolicy '{policy}' with binding '{binding}': {message}"
            ));
        }
        if says("Audit") {
            let [message, policy, binding] = [message, policy, binding].map(|text| go::json(&text.into()));
            let failure = format!(
                r#"[{{"message":{message},"policy":{policy},"binding":{binding},"expressionIndex":{index},"validationActions":{}}}]"#,
                json!(actions)
            );
            self.request.annotate("validation.policy.admission.k8s.io/validation_failure", failure);
        }
        if !says("Deny") {
            return Ok(());
        }
        let mut status = denial(self.request, self.policy, Some(self.binding), message, reason);
        status.grounds.sources.extend(self.params.map(ObjectRef::of));
        Err(status.with_kind(RefusalKind::ExpressionFalse))
    }

    /// An annotation that fails denies, whatever the binding's actions.
    fn annotate(&self, annotations: &mut Annotations<'p>) -> Verdict {
        if self.policy.rules.annotations.is_empty() {
            return Ok(());
        }
        let scope = Scope::new(self.subject, self.params, &self.policy.variables).without_authorizer();
        let mut verdict = Ok(());
        for (key, expression) in &self.policy.rules.annotations {
            match validation::annotation(expression, &scope) {
                Ok(value) if value.is_empty() || annotations.get(&**key).is_some_and(|it| it.contains(&value)) => {}
                Ok(value) => annotations.entry(key).or_default().push(value),
                Err(why) if self.policy.fails_open => {
                    self.request.because(format_args!("annotation `{key}` is left out: {why}"))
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
