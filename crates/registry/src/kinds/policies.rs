//! Validating and mutating admission policies. What the two share is read through the validating kind's views.
//!
//! Upstream: `pkg/apis/admissionregistration/validation`.

pub(super) mod bindings;

mod access;
mod matching;

use super::static_names;
use crate::{
    check::{FieldCheck, SPEC, STATUS, Seen, TERSE_MESSAGES},
    metadata,
    rules::{GenerationRule, NEEDS_VERSION, Rules, keep_metadata},
};
use kadmit_admission::expressions::{Compiler, ExpressionKind};
use kadmit_api::{
    Editor, Features, View,
    field::Path,
    names,
    views::{admissionregistration_v1::*, admissionregistration_v1beta1 as v1beta1},
};
use serde_json::Value;

const RULES: Rules = Rules {
    endpoint_options: NEEDS_VERSION,
    generation: GenerationRule::Spec,
    default,
    warnings: static_names::warnings,
    ..Rules::NONE
};
pub(super) static VALIDATING: Rules = Rules {
    validate: validate_validating,
    prepare_status: |object, old, _| keep_metadata(object, old),
    validate_status,
    ..RULES
};
pub(super) static MUTATING: Rules = Rules { validate: validate_mutating, ..RULES };

const MOST_ANNOTATIONS: usize = 20;
const LONGEST_ANNOTATION: usize = 5 << 10;

fn default(object: &mut Value, _: &Features) {
    let mut policy = ValidatingAdmissionPolicyMut::of(object);
    policy.spec().failure_policy().or("Fail");
    if let Some(item) = policy.spec().match_constraints().present() {
        matching::default(item);
    }
}

fn validate_validating(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let policy = ValidatingAdmissionPolicy::of(object);
    let compiler = validate_shared(policy, false, check);
    let spec = policy.spec();
    if spec.validations().is_empty() && spec.audit_annotations().is_empty() {
        for field in ["validations", "auditAnnotations"] {
            check.required(SPEC.child(field), "validations or auditAnnotations must contain at least one item");
        }
    }

    for (index, written) in spec.validations().iter().enumerate() {
        validation(written, SPEC.item("validations", index), &compiler, check);
    }
    if spec.audit_annotations().len() > MOST_ANNOTATIONS {
        let why = format!("must not have more than {MOST_ANNOTATIONS} auditAnnotations");
        check.invalid(SPEC.child("auditAnnotations"), crate::check::quoted(spec.audit_annotations().json()), why);
    }

    let mut keys = Seen::new();
    for (index, written) in spec.audit_annotations().iter().enumerate() {
        let at = SPEC.item("auditAnnotations", index);
        annotation(written, policy.metadata().name(), at, &compiler, check);
        if keys.repeats(written.key()) {
            check.duplicate(at.child("key"), written.key());
        }
    }
    static_names::validate(object, old, check);
    access::policy(object, old, check);
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let warnings = ValidatingAdmissionPolicy::of(object).status().type_checking().expression_warnings();
    for (index, warning) in warnings.iter().enumerate() {
        check.all_given(
            STATUS.item("typeChecking.expressionWarnings", index),
            warning.json(),
            &["warning", "fieldRef"],
        );
    }
}

fn validate_mutating(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let compiler = validate_shared(ValidatingAdmissionPolicy::of(object), true, check);
    let spec = v1beta1::MutatingAdmissionPolicy::of(object).spec();
    let mutations = spec.mutations();
    if mutations.is_empty() {
        check.required(SPEC.child("mutations"), "mutations must contain at least one item");
    }
    for (index, written) in mutations.iter().enumerate() {
        mutation(written, SPEC.item("mutations", index), &compiler, check);
    }
    check.required_one_of(SPEC.child("reinvocationPolicy"), spec.reinvocation_policy(), &["IfNeeded", "Never"]);
    static_names::validate(object, old, check);
    access::policy(object, old, check);
}

/// Returns the compiler, with the policy's variables declared.
fn validate_shared<'a>(policy: ValidatingAdmissionPolicy, mutates: bool, check: &mut FieldCheck<'a>) -> Compiler<'a> {
    metadata::validate(policy.metadata(), names::dns_subdomain, check.context, check);
    let spec = policy.spec();
    let at = SPEC.child("matchConstraints");
    check.one_of(SPEC.child("failurePolicy"), spec.failure_policy(), &["Fail", "Ignore"]);
    if let Some(kind) = spec.param_kind().present() {
        param_kind(kind, SPEC.child("paramKind"), check);
    }
    if let Some(constraints) = spec.match_constraints().present() {
        matching::validate(constraints, at, check);
        if constraints.resource_rules().is_empty() {
            check.required(at.child("resourceRules"), "");
        } else if mutates {
            matching::refuse_deletes(constraints, at, check);
        }
    } else {
        check.required(at, "");
    }

    let mut compiler = Compiler::for_policy(check.context.features, spec.param_kind().present().is_some());
    check.match_conditions(SPEC.child("matchConditions"), spec.match_conditions(), &compiler);
    for (index, variable) in spec.variables().iter().enumerate() {
        let at = SPEC.item("variables", index);
        let name = variable.name();
        if specified(at, "name", name, check) && !kadmit_cel::is_identifier(name) {
            let why =
                check.since(TERSE_MESSAGES, "must be a valid CEL identifier", "name is not a valid CEL identifier");
            check.invalid(at.child("name"), name, why);
        }
        if specified(at, "expression", variable.expression(), check) {
            check.compiles(at.child("expression"), compiler.declare(name, variable.expression()));
        }
    }
    compiler
}

fn param_kind(kind: ParamKind, at: Path, check: &mut FieldCheck) {
    let place = at.child("apiVersion");
    let api_version = kind.api_version();
    let mut complain = |place: Path, text: &str, prefix: &str, complaints: Vec<String>| {
        if !complaints.is_empty() {
            check.invalid(place, text, format!("{prefix}{}", complaints.join(",")));
        }
    };

    match kadmit_api::Kind::split(api_version) {
        _ if api_version.is_empty() => {}
        (_, version) if version.contains('/') => {
            complain(place, api_version, "unexpected GroupVersion string: ", vec![api_version.to_owned()]);
        }
        (group, version) => {
            if !group.is_empty() {
                complain(place, group, "", names::dns_subdomain(group));
            }
            match version {
                "" => complain(place, api_version, "", vec!["version must be specified".to_owned()]),
                _ => complain(place, version, "", names::dns_1035_label(version)),
            }
        }
    }
    check.given(place, api_version);
    check.kind_name(at.child("kind"), kind.kind());
}

impl FieldCheck<'_> {
    /// Requires the name of a kind.
    pub fn kind_name(&mut self, at: Path, name: &str) {
        let complaints = names::dns_1035_label(&name.to_lowercase());
        if self.given(at, name) && !complaints.is_empty() {
            self.invalid(
                at,
                name,
                format!("may have mixed case, but should otherwise match: {}", complaints.join(",")),
            );
        }
    }
}

fn validation(written: Validation, at: Path, compiler: &Compiler, check: &mut FieldCheck) {
    if specified(at, "expression", written.expression(), check) {
        check.compiles(at.child("expression"), &compiler.compile(written.expression(), ExpressionKind::Validation));
    }
    match written.message_expression() {
        "" => {}
        blank if blank.trim().is_empty() => {
            check.invalid(at.child("messageExpression"), blank, "must be non-empty if specified");
        }
        source => check.compiles(at.child("messageExpression"), &compiler.compile(source, ExpressionKind::Message)),
    }
    let subject = check.since(TERSE_MESSAGES, "", "message ");
    let message = written.message();
    if !message.is_empty() && message.trim().is_empty() {
        check.invalid(at.child("message"), message, format!("{subject}must be non-empty if specified"));
    } else if message.trim().contains(['\n', '\r']) {
        check.invalid(at.child("message"), message, format!("{subject}must not contain line breaks"));
    }
    check.one_of(at.child("reason"), written.reason(), &["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn annotation(written: AuditAnnotation, policy: &str, at: Path, compiler: &Compiler, check: &mut FieldCheck) {
    match policy {
        "" => check.invalid(at.child("key"), written.key(), "requires metadata.name be non-empty"),
        _ => check.format(at.child("key"), &format!("{policy}/{}", written.key()), names::qualified_name),
    }
    let source = written.value_expression().trim();
    if source.len() > LONGEST_ANNOTATION {
        check.required(at.child("valueExpression"), format!("must not exceed {LONGEST_ANNOTATION} bytes in length"));
    } else if specified(at, "valueExpression", source, check) {
        let mut expression = compiler.compile(source, ExpressionKind::Annotation);
        written.value_expression().clone_into(&mut expression.source);
        check.compiles(at.child("valueExpression"), &expression);
    }
}

fn mutation(written: v1beta1::Mutation, at: Path, compiler: &Compiler, check: &mut FieldCheck) {
    let patch_type = written.patch_type();
    let expression_in = |field| v1beta1::JSONPatch::of(&written.json()[field]).present().map(|it| it.expression());
    let (kind, own, other) = match patch_type {
        "JSONPatch" => (ExpressionKind::JsonPatch, "jsonPatch", "applyConfiguration"),
        "ApplyConfiguration" => (ExpressionKind::ApplyConfiguration, "applyConfiguration", "jsonPatch"),
        _ => return check.required_one_of(at.child("patchType"), patch_type, &["ApplyConfiguration", "JSONPatch"]),
    };

    let place = at.child(own);
    let source = expression_in(own).unwrap_or_default().trim();
    if expression_in(own).is_none() {
        check.required(place, format!("must be specified when patchType is {patch_type}"));
    } else if check.given(place.child("expression"), source) {
        check.compiles(place.child("expression"), &compiler.compile(source, kind));
    }
    if expression_in(other).is_some() {
        check.invalid(
            at.child(other),
            format!("{{{other}}}"),
            format!("must not be specified when patchType is {patch_type}"),
        );
    }
}

/// Requires more than white space, and says whether there is.
fn specified(at: Path, field: &str, text: &str, check: &mut FieldCheck) -> bool {
    if text.trim().is_empty() {
        check.required(at.child(field), format!("{field} is not specified"));
    }
    !text.trim().is_empty()
}
