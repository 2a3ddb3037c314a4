//! The `matchConditions` of a webhook or an admission policy, and the compiling of any of their expressions.
//!
//! Upstream: `pkg/apis/admissionregistration/validation`.

use crate::check::{FieldCheck, Seen};
use kadmit_admission::expressions::{Compiler, Expression, ExpressionKind};
use kadmit_api::{
    field::{Path, Problem},
    names,
    view::List,
    views::admissionregistration_v1::MatchCondition,
};
use kadmit_cel::CompileError;

impl FieldCheck<'_> {
    pub fn match_conditions(&mut self, at: Path, conditions: List<MatchCondition>, compiler: &Compiler) {
        self.at_most_items(at, conditions.len(), 64);
        let mut seen = Seen::new();
        for (index, condition) in conditions.iter().enumerate() {
            let at = at.index(index);
            let source = condition.expression().trim();
            if self.given(at.child("expression"), source) {
                self.compiles(at.child("expression"), &compiler.compile(source, ExpressionKind::Condition));
            }
            self.required_format(at.child("name"), condition.name(), names::qualified_name);
            if !condition.name().is_empty() && seen.repeats(condition.name()) {
                self.duplicate(at.child("name"), condition.name());
            }
        }
    }

    pub fn compiles(&mut self, at: Path, expression: &Expression) {
        if let Err(error) = &expression.program {
            self.compile_error(at, &expression.source, error);
        }
    }

    pub fn compile_error(&mut self, at: Path, source: &str, error: &CompileError) {
        self.note_syntax_error(error);
        match error {
            CompileError::Constant(_) => self.add(at, Problem::Internal, error.to_string()),
            _ => self.invalid(at, source, error.to_string()),
        }
    }

    pub fn note_syntax_error(&self, error: &CompileError) {
        if let CompileError::Syntax(_) = error {
            (self.context.note)(
                "a real server refuses this expression too, but may list other syntax errors".to_owned(),
            );
        }
    }
}
