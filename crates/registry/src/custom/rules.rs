//! The CEL rules of a schema, `x-kubernetes-validations`.

use super::{EMBEDDED, INT_OR_STRING, LIST_TYPE, MAP_KEYS, VALIDATIONS, counterpart, entries, items, values::ROOT};
use kadmit_api::{
    Features, View,
    field::{Errors, Path, Problem},
    view::{List, read},
    views::apiextensions_v1::ValidationRule,
};
use kadmit_cel::{CompileError, Environment, Error, Extent, ListKind, Program, Shape, Type, Val};
use serde_json::Value;
use std::collections::BTreeMap;

const BUDGET: u64 = 10_000_000;
const LONGEST_MESSAGE: usize = 5 << 10;

/// The compiled rules at one place of a schema and below it.
#[derive(Default)]
pub(super) struct Rules {
    own: Vec<(Shape, Rule)>,
    properties: BTreeMap<String, Rules>,
    /// For the items of a list, or the values of a map.
    inner: Option<Box<Rules>>,
}

pub(super) struct Rule {
    pub(super) program: Result<Program, CompileError>,
    pub(super) message: Option<Result<Program, CompileError>>,
}

impl Rule {
    pub(super) fn new(written: ValidationRule, of: &Type, extent: Option<&Extent>, features: &Features) -> Self {
        let old = if written.optional_old_self() == Some(true) { Type::optional(of.clone()) } else { of.clone() };
        let environment = Environment::new(features).with_extent(extent).with("self", of.clone()).with("oldSelf", old);
        let message = Some(written.message_expression()).filter(|source| !source.is_empty());
        Self {
            program: environment.compile(written.rule(), &[Type::Bool]),
            message: message.map(|source| environment.compile(source, &[Type::String])),
        }
    }
}

/// How expressions see the values of a schema; none if they cannot see them at all.
pub(super) fn shape(schema: &Value, is_resource: bool) -> Option<Shape> {
    let inner = |schema: &Value| shape(schema, schema[EMBEDDED] == true);
    Some(match (read(schema, "type"), read(schema, "format")) {
        _ if schema[INT_OR_STRING] == true => Shape::Any,
        ("boolean", _) => Shape::Bool,
        ("integer", _) => Shape::Int,
        ("number", _) => Shape::Double,
        ("string", "byte") => Shape::Bytes,
        ("string", "duration") => Shape::Duration,
        ("string", "date" | "date-time") => Shape::Timestamp,
        ("string", _) => Shape::String,
        ("array", _) => {
            let kind = match read(schema, LIST_TYPE) {
                "set" => ListKind::Set,
                "map" => ListKind::Map(read::<List<&str>>(schema, MAP_KEYS).iter().map(String::from).collect()),
                _ => ListKind::Atomic,
            };
            Shape::List(inner(&schema["items"])?.into(), kind)
        }
        ("object", _) if schema["additionalProperties"].is_object() => {
            Shape::Map(inner(&schema["additionalProperties"])?.into())
        }
        ("object", _) => {
            let texts = |names: [&str; 2]| names.map(|name| (name.to_owned(), Shape::String));
            let declared = entries(&schema["properties"]).filter_map(|(key, own)| Some((key.clone(), inner(own)?)));
            let mut properties: BTreeMap<_, _> = declared.collect();
            if is_resource {
                properties.extend(texts(["apiVersion", "kind"]));
                properties.insert("metadata".to_owned(), Shape::Object(texts(["name", "generateName"]).into()));
            }
            Shape::Object(properties)
        }
        _ => return None,
    })
}

impl Rules {
    /// None if there are no rules.
    pub(super) fn new(schema: &Value, is_resource: bool, features: &Features) -> Option<Self> {
        let below = |schema: &Value| Self::new(schema, schema[EMBEDDED] == true, features);
        let own = List::<ValidationRule>::of(&schema[VALIDATIONS]).iter().map(|written| {
            let shape = shape(schema, is_resource).unwrap_or(Shape::Any);
            let rule = Rule::new(written, &shape.to_type("selfType"), None, features);
            (shape, rule)
        });
        let rules = Self {
            own: own.collect(),
            properties: entries(&schema["properties"])
                .filter_map(|(key, own)| Some((key.clone(), below(own)?)))
                .collect(),
            inner: schema.get("items").or(schema.get("additionalProperties")).and_then(below).map(Box::new),
        };
        (!rules.own.is_empty() || !rules.properties.is_empty() || rules.inner.is_some()).then_some(rules)
    }

    /// If it `ratchets`, the errors about values that are as in `old` are excused.
    pub(super) fn run(&self, value: &Value, old: Option<&Value>, schema: &Value, at: Path, ratchets: bool) -> Run {
        let mut run = Run { errors: Errors::default(), excused: Errors::default(), budget: Some(BUDGET), ratchets };
        run.visit(self, Place { value, old, schema, at, is_unchanged: false });
        run
    }
}

/// What the rules found.
pub(super) struct Run {
    pub(super) errors: Errors,
    /// Those about values that have not changed, which are only warnings.
    pub(super) excused: Errors,
    /// None once no more rules are to run.
    budget: Option<u64>,
    ratchets: bool,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    value: &'a Value,
    old: Option<&'a Value>,
    schema: &'a Value,
    at: Path<'a>,
    is_unchanged: bool,
}

impl Run {
    fn visit(&mut self, rules: &Rules, place: Place) {
        let Place { value, old, schema, at, .. } = place;
        if value.is_null() || self.errors.is_full() {
            return;
        }
        let is_unchanged = self.ratchets && (place.is_unchanged || old == Some(value));
        for ((shape, rule), written) in rules.own.iter().zip(List::<ValidationRule>::of(&schema[VALIDATIONS])) {
            self.judge(rule, written, shape, Place { is_unchanged, ..place });
        }
        for (key, value) in entries(value) {
            let old = old.and_then(|old| old.get(key));
            let (rules, schema, at) = match (rules.properties.get(key), &rules.inner) {
                (Some(rules), _) => (rules, &schema["properties"][key], at.child(key)),
                (None, Some(rules)) => (&**rules, &schema["additionalProperties"], at.key(key)),
                (None, None) => continue,
            };
            self.visit(rules, Place { value, old, schema, at, is_unchanged });
        }
        let Some(rules) = &rules.inner else { return };
        for (index, value) in items(value).iter().enumerate() {
            let old = counterpart(value, old, schema);
            self.visit(rules, Place { value, old, schema: &schema["items"], at: at.index(index), is_unchanged });
        }
    }

    fn judge(&mut self, rule: &Rule, written: ValidationRule, shape: &Shape, place: Place) {
        let Some(budget) = self.budget else { return };
        let of_type: &str = read(place.schema, "type");
        let field = |own: String| if own.is_empty() { ROOT.to_owned() } else { own };
        let mut fault = |why: String| self.errors.invalid(field(place.at.to_string()), of_type, why);
        let program = match &rule.program {
            Ok(program) => program,
            Err(CompileError::WrongType(_)) => {
                return fault("rule compile error: cel expression must evaluate to a bool".to_owned());
            }
            Err(why) => return fault(format!("rule compile error: {why}")),
        };
        let old = match place.old.filter(|old| !old.is_null()).map(|old| Val::shaped(old, shape)) {
            old if written.optional_old_self() == Some(true) => Val::optional(old),
            None if program.uses("oldSelf") => return,
            old => old.unwrap_or(Val::Null),
        };
        let variables = [("self", Val::shaped(place.value, shape)), ("oldSelf", old)];
        let evaluation = program.run(&variables);
        let message = written.message().trim();
        let name = if message.is_empty() { written.rule().trim() } else { message };
        self.budget =
            budget.checked_sub(evaluation.cost).filter(|_| !matches!(evaluation.outcome, Err(Error::CostLimit)));
        match evaluation.outcome {
            Err(why @ Error::CostLimit) => {
                fault(format!(
                    "'{why}': no further validation rules will be run due to call cost exceeds limit for rule: {name}"
                ));
            }
            _ if self.budget.is_none() => {
                fault(
                    "validation failed due to running out of cost budget, no further validation rules will be run"
                        .into(),
                );
            }
            Err(why) if why.to_string().starts_with("no such overload") => fault(format!(
                "'{why}': call arguments did not match a supported operator, function or macro signature for rule: {name}"
            )),
            Err(why) => fault(format!("{why} evaluating rule: {name}")),
            Ok(value) if value.is_true() => {}
            Ok(_) => {
                let computed = rule.message.iter().flatten().find_map(|program| program.run(&variables).outcome.ok());
                let detail = match computed.as_ref().and_then(Val::as_str).unwrap_or_default().trim() {
                    text if !text.is_empty() && text.len() <= LONGEST_MESSAGE && !text.contains('\n') => {
                        text.to_owned()
                    }
                    _ if message.is_empty() => format!("failed rule: {name}"),
                    _ => message.to_owned(),
                };
                let (problem, detail) = match written.reason() {
                    Some("FieldValueForbidden") => (Problem::Forbidden, detail),
                    Some("FieldValueRequired") => (Problem::Required, detail),
                    Some("FieldValueDuplicate") => (Problem::Duplicate(of_type.into()), String::new()),
                    _ => (Problem::Invalid(of_type.into()), detail),
                };
                let below = field_path(written.field_path(), place.schema).unwrap_or_default();
                let at = field(place.at.child(&below).to_string());
                let is_excused = place.is_unchanged && !program.uses("oldSelf");
                if is_excused { &mut self.excused } else { &mut self.errors }.add(at, problem, detail);
            }
        }
    }
}

/// A rule's `fieldPath`, such as `.a['b.c']`, as errors print it; none if the schema has no such field.
pub(super) fn field_path(written: &str, schema: &Value) -> Option<String> {
    follow(written, schema).map(|(path, _)| path)
}

/// The same, with the field's schema.
pub(super) fn follow<'a>(mut written: &str, mut schema: &'a Value) -> Option<(String, &'a Value)> {
    let mut path = String::new();
    while !written.is_empty() {
        let (key, rest) = match written.strip_prefix('.') {
            Some(rest) => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
            None => written.strip_prefix("['")?.split_once("']")?,
        };
        let (own, step): (&'a Value, _) = match schema["properties"].get(key) {
            Some(own) => (own, format!("{}{key}", if path.is_empty() { "" } else { "." })),
            None => (schema.get("additionalProperties")?, format!("[{key}]")),
        };
        (written, schema, path) = (rest, own, path + &step);
    }
    Some((path, schema))
}
