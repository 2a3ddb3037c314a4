//! Validates the schema in a definition: its structure, its defaults, its keywords and its rules, in that order.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`.

use super::{
    cost::{self, Costs},
    keywords, pruning,
    rules::{self, CompiledRule, CompiledRules},
    schema::{Schema, VALIDATIONS},
    structural, values,
};
use crate::check::{FieldCheck, quoted};
use kadmit_api::{
    Features, Gate,
    field::{BadValue, Errors, Path, Problem},
};
use kadmit_cel::CompileError;

const IDENTITY: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// One place in a schema.
#[derive(Clone, Copy)]
struct SchemaNode<'a> {
    schema: Schema<'a>,
    at: Path<'a>,
    is_root: bool,
    /// The field of [`IDENTITY`] at the root that it is in.
    identity: Option<&'a str>,
    /// The outermost list above it whose items have no stored counterparts.
    uncorrelated: Option<&'a Path<'a>>,
    /// How often the lists and maps above it let it occur, if all of them have a bound.
    occurrences: Option<u64>,
}

/// What compiling the rules has found, which is reported after all else.
#[derive(Default)]
struct RuleCompilation {
    errors: Errors,
    costs: Costs,
}

pub(super) fn validate(schema: Schema, at: Path, has_status: bool, check: &mut FieldCheck) {
    let root = SchemaNode::root(schema, at);
    let start = check.0.len();
    if has_status {
        keywords::beside_status(schema, at, check);
    }
    if schema.is_nullable() {
        check.forbidden(at.child("nullable"), "nullable cannot be true at the root");
    }

    let mut is_supported = true;
    let mut names_its_dialect = false;
    let before = check.0.len();
    root.walk(&mut |SchemaNode { schema, .. }| {
        is_supported &= keywords::UNSUPPORTED.iter().all(|keyword| !schema.has(keyword));
        names_its_dialect |= schema.has("$schema");
    });
    if is_supported && !names_its_dialect {
        let unsound = structural::validate(schema, at, check.context.features);
        if unsound.is_empty() {
            root.walk(&mut |place| default(place, check));
        }
        check.0.extend(unsound.0);
    }

    let is_sound = is_supported && !names_its_dialect && check.0.len() == before;
    let mut compiled = None;
    if is_sound && check.on(Gate::CustomResourceValidationExpressions) {
        compiled = Some(RuleCompilation::default());
    }
    visit(root, &mut compiled, check);
    if let Some(RuleCompilation { errors, costs }) = compiled {
        check.0.extend(errors.0);
        costs.check_total(at, check);
    } else if names_its_dialect && check.0.len() == start {
        check.invalid(at, "", "OpenAPIV3Schema 'schema' is not supported");
    }
}

/// The formats that the server does not know.
pub(super) fn unknown_formats(schema: Schema, features: &Features) -> Vec<String> {
    let mut found = Vec::new();
    SchemaNode::root(schema, Path::new("")).walk(&mut |SchemaNode { schema, .. }| {
        let format = schema.format();
        let is_known =
            values::known_format(schema, features).is_some() || keywords::UNCHECKED_FORMATS.contains(&format);
        let is_looked_at = schema.type_() == "string" || features.has(values::NUMBERS_HAVE_FORMATS);
        if is_looked_at && !format.is_empty() && !is_known {
            found.push(format.to_owned());
        }
    });
    found
}

/// The types of the items of its sets that are no scalars.
pub(super) fn composite_set_items(schema: Schema) -> Vec<String> {
    let mut found = Vec::new();
    SchemaNode::root(schema, Path::new("")).walk(&mut |SchemaNode { schema, .. }| {
        if schema.list_type() == "set" && matches!(schema.items().type_(), "object" | "array") {
            found.push(schema.items().type_().to_owned());
        }
    });
    found
}

impl<'a> SchemaNode<'a> {
    fn root(schema: Schema<'a>, at: Path<'a>) -> Self {
        Self { schema, at, is_root: true, identity: None, uncorrelated: None, occurrences: Some(1) }
    }

    fn walk(self, look: &mut dyn FnMut(SchemaNode)) {
        look(self);
        self.each_below(&mut |place| place.walk(look));
    }

    fn each_below(self, look: &mut dyn FnMut(SchemaNode)) {
        let SchemaNode { schema, at, .. } = self;
        let below = SchemaNode { is_root: false, ..self };
        for (key, schema) in schema.properties().iter() {
            let identity = if self.is_root && IDENTITY.contains(&key) { Some(key) } else { self.identity };
            look(SchemaNode { schema, at: at.entry("properties", key), identity, ..below });
        }
        for (keyword, bound) in [("additionalProperties", "maxProperties"), ("items", "maxItems")] {
            let inner: Schema = schema.keyword(keyword);
            if !inner.is_schema() {
                continue;
            }
            let mut uncorrelated = self.uncorrelated;
            if uncorrelated.is_none() && keyword == "items" && schema.list_type() != "map" {
                uncorrelated = Some(&at);
            }
            let occurrences = self.occurrences.zip(schema.bound(bound)).map(|(above, own)| above.saturating_mul(own));
            look(SchemaNode { schema: inner, at: at.child(keyword), uncorrelated, occurrences, ..below });
        }
    }
}

/// A rule is compiled only if nothing is wrong at its place or below.
fn visit(place: SchemaNode, compiled: &mut Option<RuleCompilation>, check: &mut FieldCheck) {
    let SchemaNode { schema, at, .. } = place;
    let before = check.0.len();
    if schema.has("default")
        && let Some(field) = place.identity
    {
        check.forbidden(at.child("default"), format!("must not be set in top-level {field}"));
    }
    keywords::before(schema, at, check);
    place.each_below(&mut |below| visit(below, compiled, check));
    keywords::after(schema, at, check);
    if check.0.len() == before
        && !schema.validations().is_empty()
        && let Some(compiled) = compiled.as_mut()
    {
        compile(place, compiled, check);
    }
}

fn default(SchemaNode { schema, at, is_root, .. }: SchemaNode, check: &mut FieldCheck) {
    if !schema.has("default") {
        return;
    }
    let value = schema.default();
    let at = at.child("default");
    let features = check.context.features;
    let before = check.0.len();
    if pruning::has_unknown_fields(value, schema, features.release()) {
        check.invalid(at, quoted(value), "must not have unknown fields");
    }
    values::validate(value, None, schema, &at.to_string(), features, check);
    // A default must be able both to stay as it is and to be new.
    let Some(rules) = CompiledRules::new(schema, is_root, features) else { return };
    for old in [Some(value), None] {
        if check.0.len() == before {
            check.0.extend(rules.run(value, old, schema, at, false).errors.0);
        }
    }
}

fn compile(place: SchemaNode, RuleCompilation { errors, costs }: &mut RuleCompilation, check: &FieldCheck) {
    let SchemaNode { schema, at, .. } = place;
    let features = check.context.features;
    let is_resource = place.is_root || schema.is_embedded_resource();
    let Some(of) = rules::shape(schema, is_resource).map(|shape| shape.to_type("selfType")) else {
        let why = "internal error: failed to construct type information for x-kubernetes-validations rules: unable to \
            convert structural schema to CEL declarations";
        return errors.add(at.child(VALIDATIONS), Problem::Internal, why);
    };

    let extent = cost::extent(schema, is_resource, features);
    let occurrences = place.occurrences.unwrap_or_else(|| cost::most_occurrences(schema));
    for (index, written) in schema.validations().iter().enumerate() {
        let at = at.item(VALIDATIONS, index);
        let rule = CompiledRule::new(written, &of, Some(&extent), features);
        let shown = || BadValue::Typed("apiextensions.ValidationRule", written.json().clone());
        match &rule.program {
            Ok(program) => costs.add(at, "rule", program.max_cost().saturating_mul(occurrences), errors),
            Err(CompileError::WrongType(_)) => {
                errors.invalid(at.child("rule"), shown(), "cel expression must evaluate to a bool")
            }
            Err(why) => {
                check.note_syntax_error(why);
                errors.invalid(at.child("rule"), shown(), why.to_string());
            }
        }
        match &rule.message {
            _ if rule.program.is_err() => {}
            Some(Ok(program)) => costs.add(at, "messageExpression", program.max_cost(), errors),
            Some(Err(CompileError::WrongType(_))) => {
                errors.invalid(at.child("messageExpression"), shown(), "messageExpression must evaluate to a string");
            }
            Some(Err(why)) => {
                check.note_syntax_error(why);
                errors.invalid(at.child("messageExpression"), shown(), format!("messageExpression {why}"))
            }
            None => {}
        }
        let is_transition = rule.program.is_ok_and(|program| program.uses("oldSelf"));
        if is_transition && let Some(list) = place.uncorrelated {
            let why = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            errors.invalid(at.child("rule"), written.rule(), why);
        } else if !is_transition && let Some(optional) = written.optional_old_self() {
            errors.invalid(at.child("optionalOldSelf"), optional, "may not be set if oldSelf is not used in rule");
        }
    }
}
