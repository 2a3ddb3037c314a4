//! The CEL rules of a schema, `x-kubernetes-validations`.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`.

use super::{StoredItems, entries, items, schema::Schema, values::ROOT};
use kadmit_api::{
    Change, Features, Release,
    field::{BadValue, Errors, Path},
    views::apiextensions_v1::ValidationRule,
};
use kadmit_cel::{CompileError, Environment, Error, Extent, ListKind, Program, SchemaType, Type, Val};
use serde_json::Value;
use std::collections::BTreeMap;

/// A rule that fails quotes the value, and no longer its type. Case: `versions/v1-35-changes`.
const QUOTES_THE_VALUE: Change = Change::since(Release::V1_35);

const BUDGET: u64 = 10_000_000;
const LONGEST_MESSAGE: usize = 5 << 10;

/// The compiled rules at one place of a schema and below it.
#[derive(Default)]
pub(super) struct CompiledRules {
    own: Vec<(SchemaType, CompiledRule)>,
    properties: BTreeMap<String, CompiledRules>,
    /// For the items of a list, or the values of a map.
    inner: Option<Box<CompiledRules>>,
    quotes_values: bool,
}

pub(super) struct CompiledRule {
    pub(super) program: Result<Program, CompileError>,
    pub(super) message: Option<Result<Program, CompileError>>,
}

impl CompiledRule {
    pub(super) fn new(written: ValidationRule, of: &Type, extent: Option<&Extent>, features: &Features) -> Self {
        let old = if written.optional_old_self() == Some(true) { Type::optional(of.clone()) } else { of.clone() };
        let environment = Environment::new(features).with_extent(extent).with("self", of.clone()).with("oldSelf", old);
        let message = match written.message_expression() {
            "" => None,
            source => Some(environment.compile(source, &[Type::String])),
        };
        Self { program: environment.compile(written.rule(), &[Type::Bool]), message }
    }
}

/// How expressions see the values of a schema; none if they cannot see them at all.
pub(super) fn shape(schema: Schema, is_resource: bool) -> Option<SchemaType> {
    let inner = |schema: Schema| shape(schema, schema.is_embedded_resource());
    Some(match (schema.type_(), schema.format()) {
        _ if schema.is_int_or_string() => SchemaType::Any,
        ("boolean", _) => SchemaType::Bool,
        ("integer", _) => SchemaType::Int,
        ("number", _) => SchemaType::Double,
        ("string", "byte") => SchemaType::Bytes,
        ("string", "duration") => SchemaType::Duration,
        ("string", "date" | "date-time") => SchemaType::Timestamp,
        ("string", _) => SchemaType::String,
        ("array", _) => {
            let kind = match schema.list_type() {
                "set" => ListKind::Set,
                "map" => ListKind::Map(schema.map_keys().iter().map(String::from).collect()),
                _ => ListKind::Atomic,
            };
            SchemaType::List(inner(schema.items())?.into(), kind)
        }
        ("object", _) if schema.additional_properties().is_schema() => {
            SchemaType::Map(inner(schema.additional_properties())?.into())
        }
        ("object", _) => {
            let texts = |names: [&str; 2]| names.map(|name| (name.to_owned(), SchemaType::String));
            let declared = schema.properties().iter().filter_map(|(key, own)| Some((key.to_owned(), inner(own)?)));
            let mut properties: BTreeMap<_, _> = declared.collect();
            if is_resource {
                properties.extend(texts(["apiVersion", "kind"]));
                properties.insert("metadata".to_owned(), SchemaType::Object(texts(["name", "generateName"]).into()));
            }
            SchemaType::Object(properties)
        }
        _ => return None,
    })
}

impl CompiledRules {
    /// None if there are no rules.
    pub(super) fn new(schema: Schema, is_resource: bool, features: &Features) -> Option<Self> {
        let below = |schema: Schema| Self::new(schema, schema.is_embedded_resource(), features);
        let mut rules = Self { quotes_values: features.has(QUOTES_THE_VALUE), ..Self::default() };
        for written in schema.validations() {
            let shape = shape(schema, is_resource).unwrap_or(SchemaType::Any);
            let rule = CompiledRule::new(written, &shape.to_type("selfType"), None, features);
            rules.own.push((shape, rule));
        }
        for (key, own) in schema.properties().iter() {
            if let Some(inner) = below(own) {
                rules.properties.insert(key.to_owned(), inner);
            }
        }
        let inner = schema.items().present().or(schema.additional_properties().present());
        rules.inner = inner.and_then(below).map(Box::new);

        let is_empty = rules.own.is_empty() && rules.properties.is_empty() && rules.inner.is_none();
        if is_empty { None } else { Some(rules) }
    }

    /// If it `ratchets`, the errors about values that are as in `old` are only warnings.
    pub(super) fn run(&self, value: &Value, old: Option<&Value>, schema: Schema, at: Path, ratchets: bool) -> RuleRun {
        let mut run = RuleRun {
            errors: Errors::default(),
            ratcheted: Errors::default(),
            budget: Some(BUDGET),
            ratchets,
            quotes_values: self.quotes_values,
        };
        run.visit(self, ValueNode { value, old, schema, at, is_unchanged: false });
        run
    }
}

/// What the rules found.
pub(super) struct RuleRun {
    pub(super) errors: Errors,
    /// Those about values that have not changed, which are only warnings.
    pub(super) ratcheted: Errors,
    /// None once no more rules are to run.
    budget: Option<u64>,
    ratchets: bool,
    quotes_values: bool,
}

#[derive(Clone, Copy)]
struct ValueNode<'a> {
    value: &'a Value,
    old: Option<&'a Value>,
    schema: Schema<'a>,
    at: Path<'a>,
    is_unchanged: bool,
}

impl RuleRun {
    fn visit(&mut self, rules: &CompiledRules, place: ValueNode) {
        let ValueNode { value, old, schema, at, .. } = place;
        if value.is_null() || self.errors.is_full() {
            return;
        }
        let is_unchanged = self.ratchets && (place.is_unchanged || old == Some(value));
        for ((shape, rule), written) in rules.own.iter().zip(schema.validations()) {
            self.evaluate(rule, written, shape, ValueNode { is_unchanged, ..place });
        }

        for (key, value) in entries(value) {
            let old = old.and_then(|old| old.get(key));
            let (rules, schema, at) = match (rules.properties.get(key), &rules.inner) {
                (Some(rules), _) => (rules, schema.property(key), at.child(key)),
                (None, Some(rules)) => (&**rules, schema.additional_properties(), at.key(key)),
                (None, None) => continue,
            };
            self.visit(rules, ValueNode { value, old, schema, at, is_unchanged });
        }

        let Some(rules) = &rules.inner else { return };
        let stored = StoredItems::new(old, schema);
        for (index, value) in items(value).iter().enumerate() {
            let old = stored.counterpart(value);
            self.visit(rules, ValueNode { value, old, schema: schema.items(), at: at.index(index), is_unchanged });
        }
    }

    fn evaluate(&mut self, rule: &CompiledRule, written: ValidationRule, shape: &SchemaType, place: ValueNode) {
        let Some(budget) = self.budget else { return };
        let program = match &rule.program {
            Ok(program) => program,
            Err(CompileError::WrongType(_)) => {
                return self.cannot_evaluate(place, "rule compile error: cel expression must evaluate to a bool");
            }
            Err(why) => return self.cannot_evaluate(place, format!("rule compile error: {why}")),
        };

        let old = match place.old.filter(|old| !old.is_null()).map(|old| Val::shaped(old, shape)) {
            old if written.optional_old_self() == Some(true) => Val::optional(old),
            None if program.uses("oldSelf") => return,
            old => old.unwrap_or(Val::Null),
        };

        let variables = [("self", Val::shaped(place.value, shape)), ("oldSelf", old)];
        let evaluation = program.run(&variables);
        let name = name_of(written);
        self.budget = budget.checked_sub(evaluation.cost);
        let why = match evaluation.outcome {
            Err(why @ Error::CostLimit) => {
                self.budget = None;
                format!(
                    "'{why}': no further validation rules will be run due to call cost exceeds limit for rule: {name}"
                )
            }
            _ if self.budget.is_none() => {
                "validation failed due to running out of cost budget, no further validation rules will be run".into()
            }
            Err(why) if why.to_string().starts_with("no such overload") => {
                let advice = "call arguments did not match a supported operator, function or macro signature";
                format!("'{why}': {advice} for rule: {name}")
            }
            Err(why) => format!("{why} evaluating rule: {name}"),
            Ok(value) if value.is_true() => return,
            Ok(_) => {
                let computed = match &rule.message {
                    Some(Ok(message)) => message.run(&variables).outcome.ok(),
                    _ => None,
                };
                let detail = message_of(written, computed.as_ref().and_then(Val::as_str).unwrap_or_default());
                let is_ratcheted = place.is_unchanged && !program.uses("oldSelf");
                let shown = match place.value {
                    _ if !self.quotes_values => place.schema.type_().into(),
                    Value::Object(_) | Value::Array(_) => BadValue::Omitted,
                    scalar => scalar.clone().into(),
                };
                let errors = if is_ratcheted { &mut self.ratcheted } else { &mut self.errors };
                return report_false(written, shown, detail, place, errors);
            }
        };
        self.cannot_evaluate(place, why);
    }

    fn cannot_evaluate(&mut self, place: ValueNode, why: impl Into<String>) {
        self.errors.invalid(field_name(place.at), place.schema.type_(), why);
    }
}

fn report_false(written: ValidationRule, shown: BadValue, detail: String, place: ValueNode, errors: &mut Errors) {
    let below = field_path(written.field_path(), place.schema).unwrap_or_default();
    let at = field_name(place.at.child(&below));

    match written.reason() {
        Some("FieldValueForbidden") => errors.forbidden(at, detail),
        Some("FieldValueRequired") => errors.required(at, detail),
        Some("FieldValueDuplicate") => errors.duplicate(at, shown),
        _ => errors.invalid(at, shown, detail),
    }
}

/// What errors call a rule.
fn name_of(written: ValidationRule<'_>) -> &str {
    match written.message().trim() {
        "" => written.rule().trim(),
        message => message,
    }
}

/// `computed` is what the rule's `messageExpression` gave, if anything.
fn message_of(written: ValidationRule, computed: &str) -> String {
    let computed = computed.trim();
    if !computed.is_empty() && computed.len() <= LONGEST_MESSAGE && !computed.contains('\n') {
        return computed.to_owned();
    }
    match written.message().trim() {
        "" => format!("failed rule: {}", written.rule().trim()),
        message => message.to_owned(),
    }
}

fn field_name(at: Path) -> String {
    let name = at.to_string();
    if name.is_empty() { ROOT.to_owned() } else { name }
}

/// A rule's `fieldPath`, such as `.a['b.c']`, as errors print it; none if the schema has no such field.
pub(super) fn field_path(written: &str, schema: Schema) -> Option<String> {
    follow(written, schema).map(|(path, _)| path)
}

/// The same, with the field's schema.
pub(super) fn follow<'a>(mut written: &str, mut schema: Schema<'a>) -> Option<(String, Schema<'a>)> {
    let mut path = String::new();
    while !written.is_empty() {
        let (key, rest) = match written.strip_prefix('.') {
            Some(rest) => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
            None => written.strip_prefix("['")?.split_once("']")?,
        };
        if schema.properties().contains_key(key) {
            let dot = if path.is_empty() { "" } else { "." };
            path += &format!("{dot}{key}");
        } else {
            path += &format!("[{key}]");
        }
        schema = schema.field(key)?;
        written = rest;
    }
    Some((path, schema))
}
