//! Validates the schema in a definition: its structure, its defaults, its keywords and its rules, in that order.

use super::{
    EMBEDDED, LIST_TYPE, VALIDATIONS,
    cost::{self, Costs},
    entries, items, keywords, pruning,
    rules::{self, Rule, Rules},
    structural, values,
};
use crate::check::{Check, quoted};
use kadmit_api::{
    Gate, View,
    field::{BadValue, Errors, Path, Problem},
    view::List,
    views::apiextensions_v1::ValidationRule,
};
use kadmit_cel::{CompileError, formats};
use serde_json::Value;

const IDENTITY: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// One place in a schema.
#[derive(Clone, Copy)]
struct Place<'a> {
    schema: &'a Value,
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
struct Compiled {
    errors: Errors,
    costs: Costs,
}

pub(super) fn validate(schema: &Value, at: Path, has_status: bool, check: &mut Check) {
    let root = Place::root(schema, at);
    let start = check.0.len();
    if has_status {
        keywords::beside_status(schema, at, check);
    }
    if schema["nullable"] == true {
        check.forbidden(at.child("nullable"), "nullable cannot be true at the root");
    }
    let mut is_supported = true;
    let mut names_its_dialect = false;
    let before = check.0.len();
    root.walk(&mut |Place { schema, .. }| {
        is_supported &= keywords::UNSUPPORTED.iter().all(|keyword| schema.get(keyword).is_none());
        names_its_dialect |= schema.get("$schema").is_some();
    });
    if is_supported && !names_its_dialect {
        let unsound = structural::validate(schema, at, check.context.features);
        if unsound.is_empty() {
            root.walk(&mut |place| default(place, check));
        }
        check.0.extend(unsound.0);
    }
    let is_sound = is_supported && !names_its_dialect && check.0.len() == before;
    let mut compiled = (is_sound && check.on(Gate::CustomResourceValidationExpressions)).then(Compiled::default);
    visit(root, &mut compiled, check);
    if let Some(Compiled { errors, costs }) = compiled {
        check.0.extend(errors.0);
        costs.check_total(at, check);
    } else if names_its_dialect && check.0.len() == start {
        check.invalid(at, "", "OpenAPIV3Schema 'schema' is not supported");
    }
}

/// The formats of strings that the server does not know.
pub(super) fn unknown_formats(schema: &Value) -> Vec<String> {
    let mut found = Vec::new();
    Place::root(schema, Path::new("")).walk(&mut |Place { schema, .. }| {
        let is_known =
            |format: &str| formats::holds(format, "").is_some() || keywords::UNCHECKED_FORMATS.contains(&format);
        found.extend(
            schema["format"].as_str().filter(|it| schema["type"] == "string" && !is_known(it)).map(String::from),
        );
    });
    found
}

impl<'a> Place<'a> {
    fn root(schema: &'a Value, at: Path<'a>) -> Self {
        Self { schema, at, is_root: true, identity: None, uncorrelated: None, occurrences: Some(1) }
    }

    fn walk(self, look: &mut dyn FnMut(Place)) {
        look(self);
        self.each_below(&mut |place| place.walk(look));
    }

    fn each_below(self, look: &mut dyn FnMut(Place)) {
        let Place { schema, at, .. } = self;
        let below = Place { is_root: false, ..self };
        for (key, schema) in entries(&schema["properties"]) {
            let identity = self.identity.or((self.is_root && IDENTITY.contains(&&**key)).then_some(key));
            look(Place { schema, at: at.entry("properties", key), identity, ..below });
        }
        for (keyword, bound) in [("additionalProperties", "maxProperties"), ("items", "maxItems")] {
            if schema[keyword].is_object() {
                let is_uncorrelated = keyword == "items" && schema[LIST_TYPE] != "map";
                let uncorrelated = self.uncorrelated.or(is_uncorrelated.then_some(&at));
                let occurrences = self.occurrences.zip(schema[bound].as_u64()).map(|(a, b)| a.saturating_mul(b));
                look(Place { schema: &schema[keyword], at: at.child(keyword), uncorrelated, occurrences, ..below });
            }
        }
    }
}

/// A rule is compiled only if nothing is wrong at its place or below.
fn visit(place: Place, compiled: &mut Option<Compiled>, check: &mut Check) {
    let Place { schema, at, .. } = place;
    let before = check.0.len();
    if let Some(field) = place.identity.filter(|_| schema.get("default").is_some()) {
        check.forbidden(at.child("default"), format!("must not be set in top-level {field}"));
    }
    keywords::before(schema, at, check);
    place.each_below(&mut |below| visit(below, compiled, check));
    keywords::after(schema, at, check);
    if let Some(compiled) =
        compiled.as_mut().filter(|_| check.0.len() == before && !items(&schema[VALIDATIONS]).is_empty())
    {
        compile(place, compiled, check);
    }
}

fn default(Place { schema, at, is_root, .. }: Place, check: &mut Check) {
    let (Some(value), at, features) = (schema.get("default"), at.child("default"), check.context.features) else {
        return;
    };
    let before = check.0.len();
    if pruning::has_unknown_fields(value, schema, features.release()) {
        check.invalid(at, quoted(value), "must not have unknown fields");
    }
    values::validate(value, None, schema, &at.to_string(), check);
    // A default must be able both to stay as it is and to be new.
    for (rules, old) in Rules::new(schema, is_root, features).iter().flat_map(|it| [(it, Some(value)), (it, None)]) {
        if check.0.len() == before {
            check.0.extend(rules.run(value, old, schema, at, false).errors.0);
        }
    }
}

fn compile(place: Place, Compiled { errors, costs }: &mut Compiled, check: &Check) {
    let Place { schema, at, .. } = place;
    let features = check.context.features;
    let is_resource = place.is_root || schema[EMBEDDED] == true;
    let Some(of) = rules::shape(schema, is_resource).map(|shape| shape.to_type("selfType")) else {
        let why = "internal error: failed to construct type information for x-kubernetes-validations rules: unable to convert structural schema to CEL declarations";
        return errors.add(at.child(VALIDATIONS), Problem::Internal, why);
    };
    let extent = cost::extent(schema, is_resource, features);
    let occurrences = place.occurrences.unwrap_or_else(|| cost::most_occurrences(schema));
    for (index, written) in List::<ValidationRule>::of(&schema[VALIDATIONS]).iter().enumerate() {
        let at = at.item(VALIDATIONS, index);
        let rule = Rule::new(written, &of, Some(&extent), features);
        let shown = || BadValue::Typed("apiextensions.ValidationRule", written.json().clone());
        match &rule.program {
            Ok(program) => costs.add(at, "rule", program.most_cost().saturating_mul(occurrences), errors),
            Err(CompileError::WrongType(_)) => {
                errors.invalid(at.child("rule"), shown(), "cel expression must evaluate to a bool")
            }
            Err(why) => {
                check.note_syntax_error(why);
                errors.invalid(at.child("rule"), shown(), why.to_string());
            }
        }
        match rule.message.as_ref().filter(|_| rule.program.is_ok()) {
            Some(Ok(program)) => costs.add(at, "messageExpression", program.most_cost(), errors),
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
        if let Some(list) = place.uncorrelated.filter(|_| is_transition) {
            let why = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            errors.invalid(at.child("rule"), written.rule(), why);
        } else if let Some(optional) = written.optional_old_self().filter(|_| !is_transition) {
            errors.invalid(at.child("optionalOldSelf"), optional, "may not be set if oldSelf is not used in rule");
        }
    }
}
