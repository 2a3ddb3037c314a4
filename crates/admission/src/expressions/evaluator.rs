//! Gives expressions their variables, and holds them to a budget.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/cel`.

use super::{Expression, VersionedRequest};
use kadmit_api::go;
use kadmit_cel::{Activation, EvalResult, Evidence, Inquiry, Program, Val};
use serde_json::Value;
use std::{
    cell::{Cell, OnceCell},
    fmt,
};

/// What all the validations of one binding may cost.
const BUDGET: u64 = 10_000_000;
/// Variables that use each other run inside each other, on one stack.
const MAX_DEPTH: usize = 1_000;

/// Why an expression gave nothing. It prints in the server's words.
pub enum EvaluationError {
    /// It is in error, and the next may still run.
    Failed(String),
    /// The budget is spent.
    OutOfBudget,
}

impl fmt::Display for EvaluationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed(why) => why,
            Self::OutOfBudget => {
                "validation failed due to running out of cost budget, no further validation rules will be run"
            }
        })
    }
}

/// One run of a group of expressions, which share a budget and the values of their variables.
pub struct Evaluator<'a> {
    request: &'a VersionedRequest<'a>,
    params: Option<&'a Value>,
    variables: &'a [(String, Expression)],
    values: Vec<OnceCell<EvalResult<'a>>>,
    has_authorizer: bool,
    has_namespace: bool,
    /// None once it is overdrawn.
    budget: Cell<Option<u64>>,
    depth: Cell<usize>,
}

impl<'a> Evaluator<'a> {
    /// With every variable, and a binding's whole budget.
    pub fn new(
        request: &'a VersionedRequest,
        params: Option<&'a Value>,
        variables: &'a [(String, Expression)],
    ) -> Self {
        Self {
            request,
            params,
            variables,
            values: vec![OnceCell::new(); variables.len()],
            has_authorizer: true,
            has_namespace: true,
            budget: Cell::new(Some(BUDGET)),
            depth: Cell::new(0),
        }
    }

    /// For messages and annotations, where even a variable that asks the authorizer fails.
    pub fn without_authorizer(self) -> Self {
        Self { has_authorizer: false, ..self }
    }

    /// In match conditions `namespaceObject` is declared, and null.
    pub(super) fn without_namespace(self) -> Self {
        Self { has_namespace: false, ..self }
    }

    /// With another budget.
    pub fn with_budget(self, budget: u64) -> Self {
        Self { budget: Cell::new(Some(budget)), ..self }
    }

    /// What is left of the budget.
    pub fn budget(&self) -> u64 {
        self.budget.get().unwrap_or_default()
    }

    /// Runs an expression.
    pub fn run(&self, expression: &'a Expression) -> Result<Val<'a>, EvaluationError> {
        let program = match &expression.program {
            Ok(program) => program,
            Err(why) => return Err(EvaluationError::Failed(format!("compilation error: {why}"))),
        };
        let result = self.run_and_charge(program);
        if self.budget.get().is_none() {
            return Err(EvaluationError::OutOfBudget);
        }
        let source = &expression.source;
        result.map_err(|why| EvaluationError::Failed(format!("expression '{source}' resulted in error: {why}")))
    }

    /// What an expression's value or error rests on.
    pub fn evidence(&self, expression: &'a Expression) -> Vec<Evidence> {
        expression.program.as_ref().map(|program| program.evidence(self)).unwrap_or_default()
    }

    fn run_and_charge(&self, program: &'a Program) -> EvalResult<'a> {
        let outer = self.depth.get();
        if self.budget.get().is_none() {
            return Err(kadmit_cel::Error::CostLimit);
        }
        if outer + program.depth() > MAX_DEPTH {
            return Err(format!("variables nest more than {MAX_DEPTH} levels deep, which is kadmit's limit").into());
        }
        self.depth.set(outer + program.depth());
        let evaluation = program.run(self);
        self.depth.set(outer);
        self.budget.update(|budget| budget?.checked_sub(evaluation.cost));
        evaluation.outcome
    }
}

impl<'a> Activation<'a> for Evaluator<'a> {
    fn variable(&self, name: &str) -> Option<Val<'a>> {
        let request = self.request;
        let json = match name {
            "object" => request.object.as_deref(),
            "oldObject" => request.old_object.as_deref(),
            "params" => self.params,
            "request" => Some(request.admission_request()),
            "namespaceObject" if self.has_namespace => request.namespace(),
            "namespaceObject" => None,
            "variables" => return Some(Val::Deferred),
            "authorizer" if self.has_authorizer => return Some(Inquiry::begin(request, None)),
            "authorizer.requestResource" if self.has_authorizer => {
                return Some(Inquiry::begin(request, Some(request.access())));
            }
            _ => return None,
        };
        Some(json.map_or(Val::Null, Val::json))
    }

    fn deferred_program(&self, name: &str) -> Option<&'a Program> {
        let (_, expression) = self.variables.iter().rfind(|(declared, _)| declared == name)?;
        expression.program.as_ref().ok()
    }

    fn deferred(&self, name: &str) -> EvalResult<'a> {
        let Some(index) = self.variables.iter().rposition(|(declared, _)| declared == name) else {
            return Err(format!("no such key: {name}").into());
        };
        if let Some(known) = self.values[index].get() {
            return known.clone();
        }
        let failed = |verb: &str, why: &dyn fmt::Display| {
            format!("composited variable {} fails to {verb}: {why}", go::quote(name)).into()
        };
        let (_, expression) = &self.variables[index];
        let result = match &expression.program {
            Ok(program) => self.run_and_charge(program).map_err(|why| failed("evaluate", &why)),
            Err(why) => Err(failed("compile", why)),
        };
        self.values[index].get_or_init(|| result).clone()
    }
}
