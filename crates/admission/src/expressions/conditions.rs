//! The `matchConditions` of a webhook or a policy.

use super::{Compiler, Expression, Failure, Role, Scope, Subject};
use kadmit_api::{go, view::List, views::admissionregistration_v1::MatchCondition};
use kadmit_cel::Val;
use serde_json::Value;

const BUDGET: u64 = 2_500_000;

/// Compiled conditions, with their names.
pub struct Conditions(Vec<(String, Expression)>);

impl Conditions {
    /// Compiles them.
    pub fn new(written: List<MatchCondition>, compiler: &Compiler) -> Self {
        let compile = |it: MatchCondition| (it.name().to_owned(), compiler.compile(it.expression(), Role::Condition));
        Self(written.iter().map(compile).collect())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The name of the first that is false, which outweighs errors in the others; or else why some have no value.
    pub fn first_unmet(&self, subject: &Subject, params: Option<&Value>) -> Result<Option<&str>, String> {
        let scope = Scope::new(subject, params, &[]).without_namespace().with_budget(BUDGET);
        let mut unmet = None;
        let mut errors = Vec::new();
        for (name, expression) in &self.0 {
            match scope.run(expression) {
                Ok(Val::Bool(false)) => unmet = unmet.or(Some(name.as_str())),
                Ok(_) => {}
                Err(Failure::Error(why)) => errors.push(why),
                Err(failure) => return Err(failure.to_string()),
            }
        }
        if unmet.is_some() || errors.is_empty() { Ok(unmet) } else { Err(go::aggregate(errors)) }
    }
}
