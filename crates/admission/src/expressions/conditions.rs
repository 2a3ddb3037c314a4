//! The `matchConditions` of a webhook or a policy.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions`.

use super::{Compiler, EvaluationError, Evaluator, Expression, ExpressionKind, VersionedRequest};
use kadmit_api::{go, view::List, views::admissionregistration_v1::MatchCondition};
use kadmit_cel::{Evidence, Val};
use serde_json::Value;

const BUDGET: u64 = 2_500_000;

/// Compiled conditions, with their names.
pub struct Conditions(Vec<(String, Expression)>);

impl Conditions {
    /// Compiles them.
    pub fn new(written: List<MatchCondition>, compiler: &Compiler) -> Self {
        let compile =
            |it: MatchCondition| (it.name().to_owned(), compiler.compile(it.expression(), ExpressionKind::Condition));
        Self(written.iter().map(compile).collect())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What the conditions that have no value rest on.
    pub fn evidence_of_errors(&self, request: &VersionedRequest, params: Option<&Value>) -> Vec<Evidence> {
        let evaluator = Evaluator::new(request, params, &[]).without_namespace();
        let failing = self.0.iter().filter(|(_, expression)| evaluator.run(expression).is_err());
        failing.flat_map(|(_, expression)| evaluator.evidence(expression)).collect()
    }

    /// The name of the first that is false, which outweighs errors in the others; or else why some have no value.
    pub fn first_unmet(&self, request: &VersionedRequest, params: Option<&Value>) -> Result<Option<&str>, String> {
        let evaluator = Evaluator::new(request, params, &[]).without_namespace().with_budget(BUDGET);
        let mut unmet = None;
        let mut errors = Vec::new();
        for (name, expression) in &self.0 {
            match evaluator.run(expression) {
                Ok(Val::Bool(false)) => unmet = unmet.or(Some(name.as_str())),
                Ok(_) => {}
                Err(EvaluationError::Failed(why)) => errors.push(why),
                Err(out_of_budget) => return Err(out_of_budget.to_string()),
            }
        }
        if unmet.is_some() || errors.is_empty() { Ok(unmet) } else { Err(go::aggregate(errors)) }
    }
}
