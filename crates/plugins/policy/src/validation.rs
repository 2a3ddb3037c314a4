//! The validations and audit annotations of a ValidatingAdmissionPolicy, and what they find.

use crate::library::Rules;
use kadmit_admission::expressions::{Compiler, Expression, Failure, Role, Scope};
use kadmit_api::{Gate, View, views::admissionregistration_v1::ValidatingAdmissionPolicySpec};
use serde_json::Value;

const LONGEST_MESSAGE: usize = 5 << 10;
const LONGEST_ANNOTATION: usize = 10 << 10;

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

pub(crate) enum Finding {
    Holds,
    /// With the message.
    Broken(String),
    Error(String),
}

impl Rules for Validations {
    const GATE: Gate = Gate::ValidatingAdmissionPolicy;

    fn compile(spec: &Value, compiler: &Compiler) -> Self {
        let spec = ValidatingAdmissionPolicySpec::of(spec);
        let all = spec.validations().iter().enumerate().map(|(index, written)| Validation {
            name: format!("validations[{index}]"),
            expression: compiler.compile(written.expression(), Role::Validation),
            reason: written.reason().unwrap_or("Invalid").to_owned(),
            message_expression: Some(written.message_expression())
                .filter(|source| !source.is_empty())
                .map(|source| compiler.compile(source, Role::Message)),
            message: match written.message().trim() {
                "" => format!("failed expression: {}", written.expression().trim()),
                message => message.to_owned(),
            },
        });
        let annotations = spec.audit_annotations().iter();
        let annotations =
            annotations.map(|it| (it.key().to_owned(), compiler.compile(it.value_expression(), Role::Annotation)));
        Self { all: all.collect(), annotations: annotations.collect() }
    }
}

impl Validations {
    /// A finding for each, unless the budget runs out. Messages get what the validations leave of it.
    pub(crate) fn judge<'a>(&'a self, new_scope: impl Fn() -> Scope<'a>) -> Result<Vec<Finding>, Failure> {
        let scope = new_scope();
        let mut findings = Vec::with_capacity(self.all.len());
        for validation in &self.all {
            findings.push(match scope.run(&validation.expression) {
                Ok(value) if value.is_true() => Finding::Holds,
                Ok(_) => Finding::Broken(validation.message.clone()),
                Err(Failure::Error(why)) => Finding::Error(why),
                Err(spent) => return Err(spent),
            });
        }
        let mut for_messages = None;
        for (validation, finding) in self.all.iter().zip(&mut findings) {
            let (Some(expression), Finding::Broken(message)) = (&validation.message_expression, &mut *finding) else {
                continue;
            };
            let scope =
                for_messages.get_or_insert_with(|| new_scope().without_authorizer().with_budget(scope.budget()));
            match scope.run(expression) {
                Ok(value) => match value.as_str().unwrap_or_default().trim() {
                    text if text.is_empty() || text.len() > LONGEST_MESSAGE || text.contains('\n') => {}
                    text => text.clone_into(message),
                },
                Err(Failure::Error(_)) => {}
                Err(spent) => *finding = Finding::Error(format!("failed messageExpression: {spent}")),
            }
        }
        Ok(findings)
    }
}

/// The value of an audit annotation, which is left out if it is empty.
pub(crate) fn annotation<'a>(expression: &'a Expression, scope: &Scope<'a>) -> Result<String, Failure> {
    let value = scope.run(expression)?;
    let text = value.as_str().unwrap_or_default().trim();
    Ok(text[..text.floor_char_boundary(LONGEST_ANNOTATION)].to_owned())
}
