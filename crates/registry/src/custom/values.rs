//! Validates a custom resource by the OpenAPI part of its schema.

use super::{EMBEDDED, INT_OR_STRING, LIST_TYPE, MAP_KEYS, counterpart, entries, field_schema, items};
use crate::check::quoted;
use kadmit_api::{
    Kind,
    field::{BadValue, Errors, Path, Problem},
    go, names,
    view::{List, metadata, read},
};
use kadmit_cel::{Pattern, formats};
use serde_json::Value;
use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

/// How the server prints the path of the whole object.
pub(super) const ROOT: &str = "<nil>";

/// Validates a value that stands at `within`. What is as it was in `old` is excused, however invalid it has become.
pub(super) fn validate(value: &Value, old: Option<&Value>, schema: &Value, within: &str, errors: &mut Errors) {
    let mut validator = Validator::new(within);
    validator.visit(value, old, schema, Path::new(""));
    let mut seen = HashSet::new();
    errors.0.extend(validator.errors.0.into_iter().filter(|error| seen.insert(format!("{error:?}"))));
}

struct Validator<'a> {
    within: &'a str,
    errors: Errors,
    /// How much of the schema applied. Of several alternatives that fail, the server reports the first with the most.
    applied: usize,
}

impl<'a> Validator<'a> {
    fn new(within: &'a str) -> Self {
        Self { within, errors: Errors::default(), applied: 0 }
    }

    fn visit(&mut self, value: &Value, old: Option<&Value>, schema: &Value, at: Path) {
        if old == Some(value) || !schema.is_object() || self.errors.is_full() {
            return;
        }
        let before = self.errors.0.len();
        self.of_type(value, schema, at);
        let has_format = known_format(schema).is_some();
        let is_typed = has_format || schema.get("type").is_some();
        let marks = [is_typed, is_typed && self.errors.0.len() == before, has_format && value.is_string()];
        self.applied += 5 + marks.into_iter().filter(|mark| *mark).count();
        if !value.is_null() {
            self.alternatives(value, schema, at);
        }
        match value {
            Value::String(text) => self.text(text, schema, at),
            Value::Number(_) => self.number(value, schema, at),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit(item, counterpart(item, old, schema), &schema["items"], at.index(index));
                }
                self.count(items.len(), schema, "Items", at);
            }
            _ => {}
        }
        let allowed = items(&schema["enum"]);
        // A number is converted to the type of each word, so 1.5 passes for 1.
        let number_like = |word: &Value| value.as_f64().map(|own| if word.is_i64() { own.trunc() } else { own });
        if !allowed.is_empty()
            && !allowed.iter().any(|it| it == value || it.is_number() && it.as_f64() == number_like(it))
        {
            let words: Vec<String> =
                allowed.iter().map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)).collect();
            self.errors.not_supported(
                self.field(at),
                quoted(value),
                &words.iter().map(String::as_str).collect::<Vec<_>>(),
            );
        }
        if let Some(fields) = value.as_object().filter(|fields| self.count(fields.len(), schema, "Properties", at)) {
            for (key, inner) in fields {
                let own = field_schema(schema, key).unwrap_or(&Value::Null);
                if *own == false {
                    self.complain(at, key.as_str(), format!("{} in body is a forbidden property", at.child(key)));
                }
                self.visit(inner, old.and_then(|old| old.get(key)), own, at.child(key));
            }
            for key in read::<List<&str>>(schema, "required").iter().filter(|key| !fields.contains_key(*key)) {
                self.errors.required(self.field(at.child(key)), "");
            }
        }
    }

    fn of_type(&mut self, value: &Value, schema: &Value, at: Path) {
        let wanted = if schema[INT_OR_STRING] == true { "integer,string" } else { read(schema, "type") };
        let (found, found_format) = match value {
            Value::Null if schema["nullable"] == true => return,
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
        match known_format(schema) {
            Some(format) if !value.is_null() && !value.is_string() && !value.is_array() => {
                self.mistyped(at, format, found_format)
            }
            _ => self.mistyped(at, wanted, found),
        }
    }

    fn alternatives(&mut self, value: &Value, schema: &Value, at: Path) {
        let within = self.within;
        let attempt = |schema| {
            let mut attempt = Validator::new(within);
            attempt.visit(value, None, schema, at);
            (attempt.errors.0, attempt.applied)
        };
        for keyword in ["anyOf", "oneOf", "allOf"].into_iter().filter(|keyword| schema.get(keyword).is_some()) {
            let attempts: Vec<_> = items(&schema[keyword]).iter().map(attempt).collect();
            let valid = attempts.iter().filter(|(errors, _)| errors.is_empty()).count();
            let best = attempts.iter().min_by_key(|(errors, applied)| (!errors.is_empty(), Reverse(*applied)));
            self.applied += best.map_or(0, |best| best.1);
            let rule = match (keyword, valid) {
                ("anyOf", 0) => "at least one schema (anyOf)".to_owned(),
                ("oneOf", 0) => "one and only one schema (oneOf). Found none valid".to_owned(),
                ("oneOf", 2..) => format!("one and only one schema (oneOf). Found {valid} valid alternatives"),
                ("allOf", 0) => "all the schemas (allOf). None validated".to_owned(),
                ("allOf", _) if valid < attempts.len() => "all the schemas (allOf)".to_owned(),
                _ => continue,
            };
            let (before, nearest) = match keyword {
                "allOf" => (attempts.iter().flat_map(|it| it.0.clone()).collect(), None),
                _ => (Vec::new(), best.map(|best| best.0.clone())),
            };
            self.errors.0.extend(before);
            self.complain(Path::new(""), "", format!("\"{at}\" must validate {rule}"));
            self.errors.0.extend(nearest.unwrap_or_default());
        }
        if schema.get("not").is_some_and(|schema| attempt(schema).0.is_empty()) {
            self.complain(Path::new(""), "", format!("\"{at}\" must not validate the schema (not)"));
        }
    }

    fn text(&mut self, text: &str, schema: &Value, at: Path) {
        let length = text.chars().count() as u64;
        let pattern = schema["pattern"].as_str();
        if let Some(most) = schema["maxLength"].as_u64().filter(|most| length > *most) {
            self.errors.add(self.field(at), Problem::TooLong(most as usize), "");
        } else if let Some(least) = schema["minLength"].as_u64().filter(|least| length < *least) {
            self.complain(at, text, format!("{at} in body should be at least {least} chars long"));
        } else if let Some(pattern) = pattern.filter(|it| !Pattern::recent(it).is_ok_and(|it| it.is_match(text))) {
            self.complain(at, text, format!("{at} in body should match '{pattern}'"));
        }
        if let Some(format) = schema["format"].as_str().filter(|format| formats::holds(format, text) == Some(false)) {
            self.mistyped(at, format, text);
        }
    }

    fn number(&mut self, value: &Value, schema: &Value, at: Path) {
        let number = value.as_f64().unwrap_or_default();
        // For a whole number, the server cuts the bound to a whole number too.
        let bound = |keyword: &str| schema[keyword].as_f64().map(|it| if value.is_i64() { it.trunc() } else { it });
        let shown = |bound: f64| if value.is_i64() { bound.to_string() } else { formats::float(bound) };
        let is_off = |step: &f64| (number / step - (number / step).round()).abs() > 1e-9;
        if let Some(step) = bound("multipleOf").filter(|step| *step <= 0.0) {
            let why = format!("factor MultipleOf declared for {at} must be positive: {}", shown(step));
            self.complain(at, BadValue::Raw(shown(step)), why);
        } else if let Some(step) = bound("multipleOf").filter(is_off) {
            self.complain(
                at,
                BadValue::Raw(shown(number)),
                format!("{at} in body should be a multiple of {}", shown(step)),
            );
        }
        for (keyword, exclusive, sign, word) in
            [("minimum", "exclusiveMinimum", 1.0, "greater"), ("maximum", "exclusiveMaximum", -1.0, "less")]
        {
            let is_exclusive = schema[exclusive] == true;
            if let Some(bound) = bound(keyword).filter(|it| sign * number < sign * it || is_exclusive && number == *it)
            {
                let or_equal = if is_exclusive { "" } else { " or equal to" };
                self.complain(
                    at,
                    BadValue::Raw(shown(number)),
                    format!("{at} in body should be {word} than{or_equal} {}", shown(bound)),
                );
            }
        }
    }

    /// Says whether the count is within its bounds.
    fn count(&mut self, count: usize, schema: &Value, of: &str, at: Path) -> bool {
        let bound = |end: &str| schema[format!("{end}{of}")].as_u64().map(|bound| bound as usize);
        if let Some(least) = bound("min").filter(|least| count < *least) {
            self.complain(at, count, format!("{at} in body should have at least {least} {}", of.to_lowercase()));
        } else if let Some(most) = bound("max").filter(|most| count > *most) {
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

fn known_format(schema: &Value) -> Option<&str> {
    schema["format"].as_str().filter(|format| formats::holds(format, "").is_some())
}

/// Calls `look` on each value that has a schema, parents first.
fn walk(value: &Value, schema: &Value, at: Path, look: &mut impl FnMut(&Value, &Value, Path)) {
    look(value, schema, at);
    for (key, inner) in entries(value) {
        match (schema["properties"].get(key), schema.get("additionalProperties")) {
            (Some(own), _) => walk(inner, own, at.child(key), look),
            (None, Some(own)) => walk(inner, own, at.key(key), look),
            (None, None) => {}
        }
    }
    for (index, item) in items(value).iter().enumerate().filter(|_| schema["items"].is_object()) {
        walk(item, &schema["items"], at.index(index), look);
    }
}

/// The items that a set or a map list holds twice.
pub(super) fn duplicates(object: &Value, schema: &Value) -> Errors {
    let mut errors = Errors::default();
    walk(object, schema, Path::new(""), &mut |value, schema, at| {
        let odd = items(value).iter().enumerate().find(|(_, item)| !item.is_null() && !item.is_object());
        if let Some((index, item)) = odd.filter(|_| schema[LIST_TYPE] == "map") {
            return errors.invalid(at.index(index), quoted(item), "must be an object for an array of list-type map");
        }
        let mut seen: HashMap<Value, usize> = HashMap::new();
        for (index, item) in items(value).iter().enumerate() {
            let keys = read::<List<&str>>(schema, MAP_KEYS).iter();
            let identity = match read(schema, LIST_TYPE) {
                "set" => item.clone(),
                "map" => keys.filter_map(|key| Some((key, item.get(key)?.clone()))).collect(),
                _ => return,
            };
            if *seen.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(1) == 2 {
                errors.duplicate(at.index(index), quoted(&identity));
            }
        }
    });
    errors
}

/// Checks the kind and metadata of the objects inside a custom resource.
pub(super) fn embedded(object: &Value, schema: &Value, check: &mut crate::check::Check) {
    walk(object, schema, Path::new(""), &mut |value, schema, at| {
        if schema[EMBEDDED] != true || !value.is_object() {
            return;
        }
        for field in ["apiVersion", "kind"] {
            let detail = check.since(crate::check::TERSE_MESSAGES, "", "must not be empty");
            match (field, value.get(field).map(|text| text.as_str().ok_or(text))) {
                (_, None) => check.required(at.child(field), detail),
                (_, Some(Err(other))) => check.invalid(at.child(field), quoted(other), "must be a string"),
                (_, Some(Ok(""))) => check.invalid(at.child(field), "", "must not be empty"),
                ("kind", Some(Ok(kind))) => check.kind_name(at.child(field), kind),
                (_, Some(Ok(text))) if Kind::split(text).1.contains('/') => {
                    check.invalid(at.child(field), text, format!("unexpected GroupVersion string: {text}"));
                }
                _ => {}
            }
        }
        check.optional_format(at.child("metadata.name"), metadata(value).name(), crate::formats::path_segment);
        check.optional_format(at.child("metadata.namespace"), metadata(value).namespace(), names::dns_label);
        let mut found = Errors::default();
        crate::metadata::validate_beside_name(
            metadata(value),
            &mut crate::check::Check::new(check.context, &mut found),
        );
        found.0.into_iter().for_each(|error| check.add(at.child(&error.field), error.problem, error.detail));
    });
}
