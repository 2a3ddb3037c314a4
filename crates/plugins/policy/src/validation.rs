//! The validations and audit annotations of a ValidatingAdmissionPolicy, and what they find.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/validating/validator.go`.

use crate::policy::PolicyRules;
use kadmit_admission::expressions::{Compiler, EvaluationError, Evaluator, Expression, ExpressionKind};
use kadmit_api::{Gate, View, views::admissionregistration_v1::ValidatingAdmissionPolicySpec};
use serde_json::Value;

const MAX_MESSAGE_BYTES: usize = 5 << 10;
const MAX_ANNOTATION_BYTES: usize = 10 << 10;

pub(crate) struct Validations {
    pub(crate) all: Vec<Validation>,
    /// With their keys.
    pub(crate) annotations: Vec<(String, Expression)>,
}

pub(crate) struct Validation {
    /// In the trace.
    pub(crate) name: String,
    pub(crate) expression: Expression,
    pub(crate) reason: String,
    message_expression: Option<Expression>,
    message: String,
}

pub(crate) enum ValidationResult {
    Passed,
    /// With the message.
    Failed(String),
    Error(String),
}

impl PolicyRules for Validations {
    const GATE: Gate = Gate::ValidatingAdmissionPolicy;

    fn compile(spec: &Value, compiler: &Compiler) -> Self {
        let spec = ValidatingAdmissionPolicySpec::of(spec);
        let mut all = Vec::new();
        for (index, written) in spec.validations().iter().enumerate() {
            all.push(Validation {
                name: format!("validations[{index}]"),
                expression: compiler.compile(written.expression(), ExpressionKind::Validation),
                reason: written.reason().unwrap_or("Invalid").to_owned(),
                message_expression: match written.message_expression() {
                    "" => None,
                    source => Some(compiler.compile(source, ExpressionKind::Message)),
                },
                message: match written.message().trim() {
                    "" => format!("failed expression: {}", written.expression().trim()),
                    message => message.to_owned(),
                },
            });
        }
        let mut annotations = Vec::new();
        for written in spec.audit_annotations() {
            annotations.push((
                written.key().to_owned(),
                compiler.compile(written.value_expression(), ExpressionKind::Annotation),
            ));
        }
        Self { all, annotations }
    }
}

impl Validations {
    /// A result for each, unless the budget runs out. Messages get what the validations leave of it.
    pub(crate) fn evaluate<'a>(
        &'a self,
        new_evaluator: impl Fn() -> Evaluator<'a>,
    ) -> Result<Vec<ValidationResult>, EvaluationError> {
        let evaluator = new_evaluator();
        let mut results = Vec::with_capacity(self.all.len());
        for validation in &self.all {
            results.push(match evaluator.run(&validation.expression) {
                Ok(value) if value.is_true() => ValidationResult::Passed,
                Ok(_) => ValidationResult::Failed(validation.message.clone()),
                Err(EvaluationError::Failed(why)) => ValidationResult::Error(why),
                Err(out_of_budget) => return Err(out_of_budget),
            });
        }

        let mut for_messages = None;
        for (validation, result) in self.all.iter().zip(&mut results) {
            let ValidationResult::Failed(message) = result else { continue };
            let Some(expression) = &validation.message_expression else { continue };
            let for_messages = for_messages
                .get_or_insert_with(|| new_evaluator().without_authorizer().with_budget(evaluator.budget()));
            match for_messages.run(expression) {
                Ok(value) => {
                    let text = value.as_str().unwrap_or_default().trim();
                    if !text.is_empty() && text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n') {
                        text.clone_into(message);
                    }
                }
                Err(EvaluationError::Failed(_)) => {}
                Err(why) => *result = ValidationResult::Error(format!("failed messageExpression: {why}")),
            }
        }
        Ok(results)
    }
}

/// The value of an audit annotation, which is left out if it is empty.
pub(crate) fn annotation<'a>(expression: &'a Expression, evaluator: &Evaluator<'a>) -> Result<String, EvaluationError> {
    let value = evaluator.run(expression)?;
    let text = value.as_str().unwrap_or_default().trim();
    Ok(text[..text.floor_char_boundary(MAX_ANNOTATION_BYTES)].to_owned())
}
