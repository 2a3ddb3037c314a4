//! CEL expressions over a request, which webhooks and policies share. A [`Compiler`] checks them when their object is
//! written; an [`Evaluator`] runs them on a [`VersionedRequest`].
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/cel/compile.go`, `composition.go`.

mod conditions;
mod declarations;
mod evaluator;
mod versioned_request;

pub use conditions::Conditions;
pub use evaluator::{EvaluationError, Evaluator};
pub use versioned_request::VersionedRequest;

use kadmit_api::{Features, Gate};
use kadmit_cel::{CompileError, Environment, Program, Type};

/// What an expression is for, which decides what it may use and what it must give.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpressionKind {
    Condition,
    Variable,
    Validation,
    Message,
    Annotation,
    ApplyConfiguration,
    JsonPatch,
}

/// An expression, compiled or not. One that is not can come only from a cluster's dump, and fails when it is run.
pub struct Expression {
    /// As it was written.
    pub source: String,
    /// What the compiler made of it.
    pub program: Result<Program, CompileError>,
}

/// A policy's `variables`, each of which is computed when it is first read.
pub type Variables = Vec<(String, Expression)>;

/// Compiles the expressions of one webhook or policy.
pub struct Compiler<'a> {
    environment: Environment<'a>,
    variables: Variables,
    has_request_resource: bool,
}

impl<'a> Compiler<'a> {
    /// For a webhook's conditions.
    pub fn for_webhook(features: &'a Features) -> Self {
        Self::new(features, Gate::StrictCostEnforcementForWebhooks, Type::Dyn)
    }

    /// For a policy, which has `params` only if it has a `paramKind`.
    pub fn for_policy(features: &'a Features, has_params: bool) -> Self {
        let mut compiler = Self::new(features, Gate::StrictCostEnforcementForVAP, Type::Dyn);
        if has_params {
            compiler.environment = compiler.environment.with("params", Type::Dyn);
        }
        compiler
    }

    /// As the controller that checks a policy's types has it. That one forgets `authorizer.requestResource`.
    pub fn for_type_checking(features: &'a Features, object: Type, params: Option<Type>) -> Self {
        let mut compiler = Self::new(features, Gate::StrictCostEnforcementForVAP, object);
        if let Some(params) = params {
            compiler.environment = compiler.environment.with("params", params);
        }
        Self { has_request_resource: false, ..compiler }
    }

    fn new(features: &'a Features, strict_cost: Gate, object: Type) -> Self {
        let environment = Environment::new(features)
            .with_strict_cost(features.on(strict_cost))
            .with("object", object.clone())
            .with("oldObject", object)
            .with("request", declarations::REQUEST.clone())
            .with("namespaceObject", declarations::NAMESPACE.clone());
        Self { environment, variables: Vec::new(), has_request_resource: true }
    }

    /// Compiles an expression, which may use the variables that were declared so far.
    pub fn compile(&self, source: &str, kind: ExpressionKind) -> Expression {
        let wanted = match kind {
            ExpressionKind::Variable => vec![],
            ExpressionKind::Condition | ExpressionKind::Validation => vec![Type::Bool],
            ExpressionKind::Message => vec![Type::String],
            ExpressionKind::Annotation => vec![Type::String, Type::Null],
            ExpressionKind::ApplyConfiguration => vec![Type::open_object("Object")],
            ExpressionKind::JsonPatch => vec![Type::list(Type::json_patch())],
        };
        Expression { source: source.to_owned(), program: self.environment(kind).compile(source, &wanted) }
    }

    /// What an expression of that kind may use.
    pub fn environment(&self, kind: ExpressionKind) -> Environment<'a> {
        let mut environment = self.environment.clone();
        if kind != ExpressionKind::Message {
            environment = environment.with("authorizer", Type::AUTHORIZER);
            if self.has_request_resource {
                environment = environment.with("authorizer.requestResource", Type::RESOURCE_CHECK);
            }
        }
        let sees_variables = match kind {
            ExpressionKind::Variable => true,
            ExpressionKind::Condition => false,
            _ => !self.variables.is_empty(),
        };
        if sees_variables {
            environment = environment.with("variables", self.type_of_variables());
        }
        match kind {
            ExpressionKind::ApplyConfiguration | ExpressionKind::JsonPatch => environment.with_patch_types(),
            _ => environment,
        }
    }

    /// Compiles a variable, for the expressions that follow.
    pub fn declare(&mut self, name: &str, source: &str) -> &Expression {
        self.variables.push((name.to_owned(), self.compile(source, ExpressionKind::Variable)));
        let (_, expression) = self.variables.last().expect("one was just added");
        expression
    }

    /// The variables that were declared.
    pub fn into_variables(self) -> Variables {
        self.variables
    }

    fn type_of_variables(&self) -> Type {
        let fields = self.variables.iter().map(|(name, expression)| match &expression.program {
            Ok(program) => (name, program.result().of_variable()),
            Err(_) => (name, Type::Dyn),
        });
        Type::object("kubernetes.variables", fields)
    }
}
