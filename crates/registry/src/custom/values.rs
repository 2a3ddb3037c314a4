//! Validates a custom resource by the OpenAPI part of its schema.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/validation`.

use super::{StoredItems, entries, items, schema::Schema};
use crate::check::{FieldCheck, quoted};
use kadmit_api::{
    Change, Features, Kind, Release,
    field::{BadValue, Errors, Path, Problem},
    go, names,
    view::{List, metadata},
};
use kadmit_cel::{Pattern, formats};
use serde_json::{Map, Value};
use std::{
    cmp::{Ordering, Reverse},
    collections::{HashMap, HashSet},
};

/// The formats `int32`, `int64`, `float` and `double` are enforced, and a format counts only on its own type.
/// Case: `versions/v1-36-more-changes`.
pub(super) const NUMBERS_HAVE_FORMATS: Change = Change::since(Release::V1_36);
/// A number that does not fit its type gets a second error. Case: `versions/v1-36-more-changes`.
const RANGES_ARE_CHECKED: Change = Change::since(Release::V1_36);

/// Two formats for names are known. Case: `versions/v1-35-changes`.
const NAMES_HAVE_FORMATS: Change = Change::since(Release::V1_35);

/// How the server prints the path of the whole object.
pub(super) const ROOT: &str = "<nil>";

/// Validates a value that stands at `within`. What is as it was in `old` is ratcheted: it passes, however invalid it
/// has become.
pub(super) fn validate(
    value: &Value,
    old: Option<&Value>,
    schema: Schema,
    within: &str,
    features: &Features,
    errors: &mut Errors,
) {
    let mut validator = SchemaValidator::new(within, features);
    validator.visit(value, old, schema, Path::new(""));
    let mut seen = HashSet::new();
    for error in validator.errors.0 {
        if seen.insert(format!("{error:?}")) {
            errors.0.push(error);
        }
    }
}

struct SchemaValidator<'a> {
    within: &'a str,
    features: &'a Features,
    errors: Errors,
    /// How much of the schema applied. Of several alternatives that fail, the server reports the first with the most.
    applied: usize,
}

impl<'a> SchemaValidator<'a> {
    fn new(within: &'a str, features: &'a Features) -> Self {
        Self { within, features, errors: Errors::default(), applied: 0 }
    }

    fn visit(&mut self, value: &Value, old: Option<&Value>, schema: Schema, at: Path) {
        if old == Some(value) || !schema.is_schema() || self.errors.is_full() {
            return;
        }
        let before = self.errors.0.len();
        self.of_type(value, schema, at);
        self.applied += validators_applied(value, schema, self.features, self.errors.0.len() == before);
        if !value.is_null() {
            self.alternatives(value, schema, at);
        }

        match value {
            Value::String(text) => self.text(text, schema, at),
            Value::Number(_) => self.number(value, schema, at),
            Value::Array(items) => {
                let stored = StoredItems::new(old, schema);
                for (index, item) in items.iter().enumerate() {
                    self.visit(item, stored.counterpart(item), schema.items(), at.index(index));
                }
                self.count(items.len(), schema, "Items", at);
            }
            _ => {}
        }

        self.enumeration(value, schema.enum_(), at);
        if let Value::Object(fields) = value {
            self.object(fields, old, schema, at);
        }
    }

    fn enumeration(&mut self, value: &Value, allowed: &[Value], at: Path) {
        if allowed.is_empty() || allowed.iter().any(|word| passes_for(value, word)) {
            return;
        }
        let words: Vec<String> =
            allowed.iter().map(|word| word.as_str().map_or_else(|| word.to_string(), String::from)).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        self.errors.not_supported(self.field(at), quoted(value), &words);
    }

    fn object(&mut self, fields: &Map<String, Value>, old: Option<&Value>, schema: Schema, at: Path) {
        if !self.count(fields.len(), schema, "Properties", at) {
            return;
        }
        for (key, inner) in fields {
            let own = schema.field(key).unwrap_or(Schema::ABSENT);
            if *own.json() == false {
                self.complain(at, key.as_str(), format!("{} in body is a forbidden property", at.child(key)));
            }
            self.visit(inner, old.and_then(|old| old.get(key)), own, at.child(key));
        }
        for key in schema.required() {
            if !fields.contains_key(key) {
                self.errors.required(self.field(at.child(key)), "");
            }
        }
    }

    fn of_type(&mut self, value: &Value, schema: Schema, at: Path) {
        let wanted = if schema.is_int_or_string() { "integer,string" } else { schema.type_() };
        let (found, found_format) = match value {
            Value::Null if schema.is_nullable() => return,
            Value::Null => ("null", ""),
            Value::Bool(_) => ("boolean", ""),
            Value::Number(number) if number.is_i64() => ("integer", "int64"),
            Value::Number(_) => ("number", "float64"),
            Value::String(_) => ("string", ""),
            Value::Array(_) => ("array", ""),
            Value::Object(_) => ("object", ""),
        };

        let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0 && number.abs() < 2_f64.powi(53));
        let suits = |one: &str| one == found || one == "number" && value.is_number() || one == "integer" && is_whole;
        if wanted.is_empty() || wanted.split(',').any(suits) {
            return;
        }
        match known_format(schema, self.features) {
            Some(format) if !value.is_null() && !value.is_string() && !value.is_array() => {
                self.mistyped(at, format, found_format)
            }
            _ => self.mistyped(at, wanted, found),
        }
    }

    fn alternatives(&mut self, value: &Value, schema: Schema, at: Path) {
        for keyword in ["anyOf", "oneOf", "allOf"] {
            if schema.has(keyword) {
                let alternatives = schema.keyword::<List<Schema>>(keyword).iter();
                let attempts = alternatives.map(|alternative| self.attempt(value, alternative, at)).collect();
                self.combine(keyword, attempts, at);
            }
        }
        if let Some(unwanted) = schema.not().present()
            && self.attempt(value, unwanted, at).errors.is_empty()
        {
            self.complain(Path::new(""), "", format!("\"{at}\" must not validate the schema (not)"));
        }
    }

    fn attempt(&self, value: &Value, schema: Schema, at: Path) -> Self {
        let mut attempt = Self::new(self.within, self.features);
        attempt.visit(value, None, schema, at);
        attempt
    }

    fn combine(&mut self, keyword: &str, attempts: Vec<Self>, at: Path) {
        let valid = attempts.iter().filter(|attempt| attempt.errors.is_empty()).count();
        let best = attempts.iter().min_by_key(|attempt| (!attempt.errors.is_empty(), Reverse(attempt.applied)));
        self.applied += best.map_or(0, |best| best.applied);
        let rule = match (keyword, valid) {
            ("anyOf", 0) => "at least one schema (anyOf)".to_owned(),
            ("oneOf", 0) => "one and only one schema (oneOf). Found none valid".to_owned(),
            ("oneOf", 2..) => format!("one and only one schema (oneOf). Found {valid} valid alternatives"),
            ("allOf", 0) => "all the schemas (allOf). None validated".to_owned(),
            ("allOf", _) if valid < attempts.len() => "all the schemas (allOf)".to_owned(),
            _ => return,
        };

        if keyword == "allOf" {
            for attempt in &attempts {
                self.errors.0.extend_from_slice(&attempt.errors.0);
            }
        }
        self.complain(Path::new(""), "", format!("\"{at}\" must validate {rule}"));
        if keyword != "allOf"
            && let Some(best) = best
        {
            self.errors.0.extend_from_slice(&best.errors.0);
        }
    }

    fn text(&mut self, text: &str, schema: Schema, at: Path) {
        let length = text.chars().count() as u64;
        let pattern = schema.pattern();
        if let Some(most) = schema.bound("maxLength")
            && length > most
        {
            self.errors.add(self.field(at), Problem::TooLong(most as usize), "");
        } else if let Some(least) = schema.bound("minLength")
            && length < least
        {
            self.complain(at, text, format!("{at} in body should be at least {least} chars long"));
        } else if let Some(pattern) = pattern
            && !Pattern::recent(pattern).is_ok_and(|pattern| pattern.is_match(text))
        {
            self.complain(at, text, format!("{at} in body should match '{pattern}'"));
        }
        if format_holds(schema.format(), text, self.features) == Some(false) {
            self.mistyped(at, schema.format(), text);
        }
    }

    fn range(&mut self, value: &Value, schema: Schema, at: Path) {
        let number = value.as_f64().unwrap_or_default();
        let is_whole = value.is_i64() || number.fract() == 0.0 && number.abs() < 2_f64.powi(63);
        let format = known_format(schema, self.features);
        let fits = match (schema.type_(), format) {
            ("integer", Some("int32")) => is_whole && (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number),
            ("integer", _) => is_whole,
            (_, Some("float")) => number.abs() <= f64::from(f32::MAX),
            _ => true,
        };
        if !fits {
            let format = format.map_or("(default format)".to_owned(), |format| format!("with format {format}"));
            let why = format!("Checked value must be of type {} {format} in {at}", schema.type_());
            self.complain(Path::new(""), "", why);
        }
    }

    fn number(&mut self, value: &Value, schema: Schema, at: Path) {
        if self.features.has(RANGES_ARE_CHECKED) {
            self.range(value, schema, at);
        }
        let number = value.as_f64().unwrap_or_default();
        // For a whole number, the server cuts the bound to a whole number too.
        let bound = |keyword: &str| {
            schema.keyword::<Option<f64>>(keyword).map(|it| if value.is_i64() { it.trunc() } else { it })
        };
        let shown = |bound: f64| if value.is_i64() { bound.to_string() } else { formats::float(bound) };
        let is_off = |step: f64| (number / step - (number / step).round()).abs() > 1e-9;
        if let Some(step) = bound("multipleOf")
            && step <= 0.0
        {
            let why = format!("factor MultipleOf declared for {at} must be positive: {}", shown(step));
            self.complain(at, BadValue::Raw(shown(step)), why);
        } else if let Some(step) = bound("multipleOf")
            && is_off(step)
        {
            self.complain(
                at,
                BadValue::Raw(shown(number)),
                format!("{at} in body should be a multiple of {}", shown(step)),
            );
        }

        for (keyword, exclusive, wrong_side, word) in [
            ("minimum", "exclusiveMinimum", Ordering::Less, "greater"),
            ("maximum", "exclusiveMaximum", Ordering::Greater, "less"),
        ] {
            let Some(bound) = bound(keyword) else { continue };
            let is_exclusive: bool = schema.keyword(exclusive);
            if number.partial_cmp(&bound) == Some(wrong_side) || is_exclusive && number == bound {
                let or_equal = if is_exclusive { "" } else { " or equal to" };
                let why = format!("{at} in body should be {word} than{or_equal} {}", shown(bound));
                self.complain(at, BadValue::Raw(shown(number)), why);
            }
        }
    }

    /// Says whether the count is within its bounds.
    fn count(&mut self, count: usize, schema: Schema, of: &str, at: Path) -> bool {
        let bound = |end: &str| schema.bound(&format!("{end}{of}")).map(|bound| bound as usize);
        if let Some(least) = bound("min")
            && count < least
        {
            self.complain(at, count, format!("{at} in body should have at least {least} {}", of.to_lowercase()));
        } else if let Some(most) = bound("max")
            && count > most
        {
            self.errors.add(self.field(at), Problem::TooMany(count, most), "");
        } else {
            return true;
        }
        false
    }

    fn mistyped(&mut self, at: Path, wanted: &str, found: &str) {
        let why = format!("{at} in body must be of type {wanted}: {}", go::quote(found));
        self.errors.add(self.field(at), Problem::TypeInvalid(found.into()), why);
    }

    fn complain(&mut self, at: Path, value: impl Into<BadValue>, why: String) {
        self.errors.invalid(self.field(at), value, why);
    }

    fn field(&self, at: Path) -> String {
        match (self.within, at.to_string()) {
            ("", own) if own.is_empty() => ROOT.to_owned(),
            (within, own) if within.is_empty() || own.is_empty() => format!("{within}{own}"),
            (within, own) => format!("{within}.{own}"),
        }
    }
}

pub(super) fn known_format<'a>(schema: Schema<'a>, features: &Features) -> Option<&'a str> {
    let format = schema.format();
    let is_known = match schema.type_() {
        _ if !features.has(NUMBERS_HAVE_FORMATS) => format_holds(format, "", features).is_some(),
        "integer" => matches!(format, "int32" | "int64"),
        "number" => matches!(format, "float" | "double"),
        "string" | "" => format_holds(format, "", features).is_some(),
        _ => false,
    };
    if is_known { Some(format) } else { None }
}

/// How many of upstream's validators count themselves as having applied to one value.
fn validators_applied(value: &Value, schema: Schema, features: &Features, has_right_type: bool) -> usize {
    const ALWAYS: usize = 5;
    let has_format = known_format(schema, features).is_some();
    let mut applied = ALWAYS;
    if has_format || schema.has("type") {
        applied += if has_right_type { 2 } else { 1 };
    }
    if has_format && value.is_string() {
        applied += 1;
    }
    applied
}

/// A number is converted to the type of each word of an `enum`, so 1.5 passes for 1.
fn passes_for(value: &Value, word: &Value) -> bool {
    match (value.as_f64(), word.as_f64()) {
        (Some(number), Some(wanted)) if word.is_i64() => number.trunc() == wanted,
        (Some(number), Some(wanted)) => number == wanted,
        _ => value == word,
    }
}

/// Calls `look` on each value that has a schema, parents first.
fn walk(value: &Value, schema: Schema, at: Path, look: &mut impl FnMut(&Value, Schema, Path)) {
    look(value, schema, at);
    for (key, inner) in entries(value) {
        match (schema.properties().get(key), schema.additional_properties().present()) {
            (Some(own), _) => walk(inner, own, at.child(key), look),
            (None, Some(own)) => walk(inner, own, at.key(key), look),
            (None, None) => {}
        }
    }
    if schema.items().is_schema() {
        for (index, item) in items(value).iter().enumerate() {
            walk(item, schema.items(), at.index(index), look);
        }
    }
}

/// The items that a set or a map list holds twice.
pub(super) fn duplicates(object: &Value, schema: Schema) -> Errors {
    let mut errors = Errors::default();
    walk(object, schema, Path::new(""), &mut |value, schema, at| {
        if !matches!(schema.list_type(), "set" | "map") {
            return;
        }
        let is_map = schema.list_type() == "map";
        let odd = items(value).iter().enumerate().find(|(_, item)| !item.is_null() && !item.is_object());
        if is_map && let Some((index, item)) = odd {
            return errors.invalid(at.index(index), quoted(item), "must be an object for an array of list-type map");
        }

        let mut counts: HashMap<Value, usize> = HashMap::new();
        for (index, item) in items(value).iter().enumerate() {
            let identity = if is_map {
                schema.map_keys().iter().filter_map(|key| Some((key, item.get(key)?.clone()))).collect()
            } else {
                item.clone()
            };
            let count = counts.entry(identity.clone()).or_default();
            *count += 1;
            if *count == 2 {
                errors.duplicate(at.index(index), quoted(&identity));
            }
        }
    });
    errors
}

/// Checks the kind and metadata of the objects inside a custom resource.
pub(super) fn embedded(object: &Value, schema: Schema, check: &mut FieldCheck) {
    walk(object, schema, Path::new(""), &mut |value, schema, at| {
        if !schema.is_embedded_resource() || !value.is_object() {
            return;
        }
        for field in ["apiVersion", "kind"] {
            let at = at.child(field);
            match value.get(field) {
                None => check.required_once_with(at, "must not be empty"),
                Some(Value::String(text)) if text.is_empty() => check.invalid(at, "", "must not be empty"),
                Some(Value::String(text)) if field == "kind" => check.kind_name(at, text),
                Some(Value::String(text)) if Kind::split(text).1.contains('/') => {
                    check.invalid(at, text.as_str(), format!("unexpected GroupVersion string: {text}"));
                }
                Some(Value::String(_)) => {}
                Some(other) => check.invalid(at, quoted(other), "must be a string"),
            }
        }
        check.optional_format(at.child("metadata.name"), metadata(value).name(), crate::formats::path_segment);
        check.optional_format(at.child("metadata.namespace"), metadata(value).namespace(), names::dns_label);
        let mut found = Errors::default();
        crate::metadata::validate_beside_name(metadata(value), &mut FieldCheck::new(check.context, &mut found));
        for error in found.0 {
            check.add(at.child(&error.field), error.problem, error.detail);
        }
    });
}

/// Whether text has a format; none if the format is unknown.
fn format_holds(format: &str, text: &str, features: &Features) -> Option<bool> {
    match format {
        "k8s-short-name" if features.has(NAMES_HAVE_FORMATS) => Some(names::dns_label(text).is_empty()),
        "k8s-long-name" if features.has(NAMES_HAVE_FORMATS) => Some(names::dns_subdomain(text).is_empty()),
        _ => formats::holds(format, text),
    }
}
