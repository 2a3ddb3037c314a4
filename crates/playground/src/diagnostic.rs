//! The mistakes that the editor marks at their lines.

use crate::{
    commands,
    editor::{Editor, FILE_NAME},
};
use kadmit_analysis::lint::{Finding, Level};
use kadmit_report::Output;
use kadmit_scenario::{Failure, read::Problem};
use serde::Serialize;

/// The rules of `lint` that find an expression wrong, and not only unwise.
const MARKED_RULES: [&str; 3] = ["invalid", "type-check", "type-error"];

#[derive(Serialize)]
pub(crate) struct Diagnostic {
    level: Severity,
    #[serde(flatten)]
    problem: Problem,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Severity {
    /// The text is wrong.
    Error,
    /// An expectation does not hold.
    Failure,
    Warning,
}

impl Diagnostic {
    pub(crate) fn error(mut problem: Problem) -> Self {
        if !problem.file.is_empty() && problem.file != FILE_NAME {
            problem = Problem::new(format!("the playground has no files, so it cannot read {}", problem.file));
        }
        Self { level: Severity::Error, problem }
    }

    pub(crate) fn warning(problem: Problem) -> Self {
        Self { level: Severity::Warning, problem }
    }

    pub(crate) fn failure(failure: &Failure) -> Self {
        let mut problem = failure.problem.clone();
        if !failure.wanted.is_empty() || !failure.actual.is_empty() {
            problem = problem.hints([format!("wanted: {}", failure.wanted), format!("actual: {}", failure.actual)]);
        }
        Self { level: Severity::Failure, problem }
    }

    fn of_expression(finding: &Finding) -> Option<Self> {
        let is_expression = finding.field.to_lowercase().ends_with("expression");
        if !is_expression || !MARKED_RULES.contains(&finding.rule.id) {
            return None;
        }
        let problem = finding.place.as_ref()?.problem(&finding.message);
        match finding.rule.level {
            Level::Error => Some(Self::error(problem)),
            Level::Warning => Some(Self::warning(problem)),
            Level::Note => None,
        }
    }
}

/// The mistakes in the expressions of policies and webhooks. The trace reports a text that cannot be read.
pub(crate) fn of_expressions(editor: &Editor) -> String {
    let findings = commands::lint(editor).map(|lint| lint.findings).unwrap_or_default();
    let diagnostics: Vec<Diagnostic> = findings.iter().filter_map(Diagnostic::of_expression).collect();
    editor.render(Output::json(&diagnostics))
}
