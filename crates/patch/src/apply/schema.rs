//! What apply needs to know of a type, whether it is built in or comes from a CustomResourceDefinition.
//!
//! Upstream: `sigs.k8s.io/structured-merge-diff/schema`.

use super::fields::describe;
use kadmit_api::{
    Change, Release, View,
    go::{self, Foreign},
    schema::{FieldType, ListType, Merging, Struct},
    view::{self, List},
    views::apiextensions_v1::CustomResourceDefinition,
};
use serde_json::Value;
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

/// An item of a map list may omit some of its keys. Case: `versions/v1-30-definition-corners`.
const NEEDS_ONE_KEY: Change = Change::since(Release::V1_34);
/// An object with two list items of one key still has owners. Case: `versions/v1-24-ownership`.
const ITEMS_MAY_SHARE_A_KEY: Change = Change::since(Release::V1_29);
/// Each error repeats the keys above it, which may be long.
const MAX_ERROR_BYTES: usize = 4 << 20;

/// The type of one value.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    source: Source<'a>,
    release: Release,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    BuiltIn(FieldType, Option<&'static Merging>),
    /// An OpenAPI schema. That of a whole object, a resource, has metadata besides.
    Custom {
        schema: &'a Value,
        is_resource: bool,
    },
    /// Anything: maps merge by key, and lists are atomic.
    Deduced,
}

/// How a value is taken apart.
#[derive(PartialEq)]
pub(super) enum Form {
    /// It is not.
    Whole,
    /// By key.
    Map,
    /// By item, each known by its value or its keys.
    List,
}

impl<'a> Schema<'a> {
    /// The schema of a built-in kind.
    pub fn built_in(schema: &'static Struct, release: Release) -> Self {
        Self { source: Source::BuiltIn(FieldType::Struct(schema), None), release }
    }

    /// The schema that a CustomResourceDefinition gives one of its versions.
    pub fn custom(definition: &'a Value, version: &str, release: Release) -> Self {
        let versions = CustomResourceDefinition::of(definition).spec().versions();
        let source = match versions.iter().find(|served| served.name() == version) {
            Some(served) => {
                Source::Custom { schema: view::read(served.schema().json(), "openAPIV3Schema"), is_resource: true }
            }
            None => Source::Deduced,
        };
        Self { source, release }
    }

    /// The paths of the lists, maps and structs in a configuration that are only ever replaced whole.
    pub fn atomics(self, value: &Value) -> Vec<String> {
        let mut paths = Vec::new();
        self.find_atomics(value, "", &mut paths);
        paths
    }

    fn find_atomics(self, value: &Value, path: &str, paths: &mut Vec<String>) {
        if (value.is_array() || value.is_object()) && self.form(value) == Form::Whole {
            paths.push(path.to_owned());
        }
        for (key, inner) in view::Map::<&Value>::of(value).iter() {
            if let Some((schema, declared)) = self.child(key)
                && declared
            {
                schema.find_atomics(inner, &format!("{path}.{key}"), paths);
            }
        }
        for (index, item) in List::<&Value>::of(value).iter().enumerate() {
            self.item().find_atomics(item, &format!("{path}[{index}]"), paths);
        }
    }

    /// The type of a key's value, and whether the key is a declared field; none if the type has no such key.
    pub fn child(self, key: &str) -> Option<(Self, bool)> {
        let (source, declared) = match self.source {
            Source::BuiltIn(FieldType::Struct(owner), _) => {
                let field = owner.field(key, self.release)?;
                (Source::BuiltIn(field.shape, Some(field.merging)), true)
            }
            Source::BuiltIn(FieldType::Map(value), _) => (Source::BuiltIn(*value, None), false),
            Source::Custom { is_resource: true, .. } if key == "metadata" => {
                (Source::BuiltIn(FieldType::Struct(Struct::named("meta/v1.ObjectMeta")?), None), true)
            }
            Source::Custom { is_resource: true, .. } if key == "apiVersion" || key == "kind" => {
                (Source::BuiltIn(FieldType::String, None), true)
            }
            Source::Custom { schema, .. } => match (schema["properties"].get(key), &schema["additionalProperties"]) {
                (Some(field), _) => (custom(field), true),
                (None, entries @ Value::Object(_)) => (custom(entries), false),
                (None, Value::Bool(true)) => (Source::Deduced, false),
                _ if schema["x-kubernetes-preserve-unknown-fields"] == true || schema.get("properties").is_none() => {
                    (Source::Deduced, false)
                }
                _ => return None,
            },
            _ => (Source::Deduced, false),
        };
        Some((Self { source, ..self }, declared))
    }

    /// The type of a list's items.
    pub fn item(self) -> Self {
        let source = match self.source {
            Source::BuiltIn(FieldType::List(item), _) => Source::BuiltIn(*item, None),
            Source::Custom { schema, .. } => schema.get("items").map_or(Source::Deduced, custom),
            _ => Source::Deduced,
        };
        Self { source, ..self }
    }

    /// Finds the ways in which a configuration does not fit, in the server's words.
    pub fn check(self, configuration: &Value) -> Result<(), String> {
        let mut errors = Vec::new();
        self.check_at(configuration, &"", &mut errors);
        match &errors[..] {
            [] => Ok(()),
            [only] => Err(only.clone()),
            _ => Err(format!("errors:\n  {}", errors.join("\n  "))),
        }
    }

    /// Whether owners can be found for the fields of an object that was not applied. Unlike a configuration, it may
    /// have items that share a key.
    pub fn fits(self, value: &Value) -> bool {
        // Decoding has checked the types of what is built in, which leaves the keys of its lists.
        let is_decoded = match self.source {
            Source::BuiltIn(FieldType::Struct(_) | FieldType::List(_) | FieldType::Map(_), _) => true,
            Source::BuiltIn(..) | Source::Deduced => return true,
            Source::Custom { .. } => false,
        };
        if !is_decoded && self.mismatch(value).is_some() {
            return false;
        }
        match value {
            Value::Object(entries) => entries.iter().all(|(key, inner)| {
                let is_scalar = !inner.is_object() && !inner.is_array();
                (is_decoded && is_scalar) || self.child(key).is_some_and(|(schema, _)| schema.fits(inner))
            }),
            Value::Array(items) => {
                let is_identified = self.form(value) != Form::List || self.identifies(items);
                is_identified && items.iter().all(|item| self.item().fits(item))
            }
            _ => true,
        }
    }

    fn identifies(self, items: &[Value]) -> bool {
        if items.iter().any(|item| self.unidentifiable(item).is_some()) {
            return false;
        }
        let mut seen = BTreeSet::new();
        ITEMS_MAY_SHARE_A_KEY.is_in(self.release) || items.iter().all(|item| seen.insert(self.element(item)))
    }

    pub(super) fn release(self) -> Release {
        self.release
    }

    /// As [`Self::child`], taking an unknown key to hold anything.
    pub(super) fn at(self, key: &str) -> Self {
        self.child(key).map_or(Self { source: Source::Deduced, ..self }, |(schema, _)| schema)
    }

    pub(super) fn form(self, value: &Value) -> Form {
        match value {
            Value::Object(_) if self.is_granular_map() => Form::Map,
            Value::Array(_) if self.is_associative_list() => Form::List,
            _ => Form::Whole,
        }
    }

    fn is_granular_map(self) -> bool {
        match self.source {
            Source::BuiltIn(FieldType::Struct(own), merging) => {
                !merging.and_then(|it| it.atomic).unwrap_or(own.atomic.contains(self.release))
            }
            Source::BuiltIn(FieldType::Map(_), merging) => merging.and_then(|it| it.atomic) != Some(true),
            Source::BuiltIn(..) => false,
            Source::Custom { schema, .. } => schema["x-kubernetes-map-type"] != "atomic",
            Source::Deduced => true,
        }
    }

    fn is_associative_list(self) -> bool {
        match self.source {
            Source::BuiltIn(FieldType::List(_), Some(merging)) => merging.list != ListType::Atomic,
            Source::Custom { schema, .. } => matches!(schema["x-kubernetes-list-type"].as_str(), Some("set" | "map")),
            _ => false,
        }
    }

    /// What identifies an item of this list, as `managedFields` spell it.
    pub(super) fn element(self, item: &Value) -> String {
        let keys = self.keys();
        if keys.is_empty() {
            return format!("v:{item}");
        }
        let mut values = BTreeMap::new();
        for key in keys {
            let written = view::get(item, key).map(Cow::Borrowed);
            if let Some(value) = written.or_else(|| self.item().default(key).map(Cow::Owned)) {
                values.insert(key, value);
            }
        }
        let mut element = serde_json::to_string(&values).expect("a map of Values can be printed");
        element.insert_str(0, "k:");
        element
    }

    /// Why an item of this list has no identity, in the server's words.
    fn unidentifiable(self, item: &Value) -> Option<String> {
        let why = match (self.keys().is_empty(), item) {
            (true, Value::Null) => "without keys has an element that's an explicit null",
            (true, Value::Object(_)) => "without keys has an element that's a map type",
            (true, _) => return None,
            (false, Value::Null) => "with keys may not have a null element",
            (false, Value::Object(_)) if Foreign::of(item).is_none() => {
                return Some(format!("with keys has an element that omits {}", self.omitted_keys(item)?));
            }
            (false, _) => "with keys may not have non-map elements",
        };
        Some(why.to_owned())
    }

    /// The keys that an item cannot do without.
    fn omitted_keys(self, item: &Value) -> Option<String> {
        let keys = self.keys();
        let is_omitted = |key: &&str| item.get(key).is_none() && self.item().default(key).is_none();
        let first = go::quote(keys.iter().copied().find(is_omitted)?);
        if !NEEDS_ONE_KEY.is_in(self.release) {
            return Some(format!("key field {first} (and doesn't have default value)"));
        }
        if !keys.iter().all(is_omitted) {
            return None;
        }
        let all = go::list(keys.iter().map(|key| go::quote(key)));
        Some(format!("all key fields {all} (and doesn't have default values for any key fields)"))
    }

    fn keys(self) -> Vec<&'a str> {
        match self.source {
            Source::BuiltIn(_, Some(Merging { list: ListType::Map(keys), .. })) => keys.to_vec(),
            Source::Custom { schema, .. } => {
                view::read::<List<&str>>(schema, "x-kubernetes-list-map-keys").iter().collect()
            }
            _ => Vec::new(),
        }
    }

    /// OpenAPI gives a field that is always printed its zero value for a default.
    fn default(self, key: &str) -> Option<Value> {
        let is_always_printed = matches!(self.source, Source::BuiltIn(FieldType::Struct(owner), _)
            if owner.field(key, self.release).is_some_and(|field| !field.pointer && !field.omit_empty));
        match self.at(key).source {
            Source::BuiltIn(FieldType::String, _) if is_always_printed => Some("".into()),
            Source::BuiltIn(FieldType::Int32 | FieldType::Int64, _) if is_always_printed => Some(0.into()),
            Source::BuiltIn(_, Some(merging)) => serde_json::from_str(merging.default).ok(),
            Source::Custom { schema, .. } => schema.get("default").cloned(),
            _ => None,
        }
    }

    /// The path is printed only for an error.
    fn check_at(self, value: &Value, path: &dyn Display, errors: &mut Vec<String>) {
        if errors.last().is_some_and(|last| errors.len() * last.len() > MAX_ERROR_BYTES) {
            return;
        }
        if let Some(complaint) = self.mismatch(value) {
            return errors.push(format!("{path}: {complaint}"));
        }
        for (key, inner) in value.as_object().into_iter().flatten() {
            match self.child(key) {
                Some((schema, _)) => schema.check_at(inner, &format_args!("{path}.{key}"), errors),
                None => return errors.push(format!("{path}.{key}: field not declared in schema")),
            }
        }
        let mut seen = BTreeSet::new();
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            if self.form(value) != Form::List {
                self.item().check_at(item, &format_args!("{path}[{index}]"), errors);
                continue;
            }
            if let Some(why) = self.unidentifiable(item) {
                return errors.push(format!("{path}: element {index}: associative list {why}"));
            }
            let place = fmt::from_fn(|f| f.write_str(&describe(&self.element(item))));
            if !seen.insert(self.element(item)) {
                errors.push(format!("{path}: duplicate entries for key {place}"));
            }
            self.item().check_at(item, &format_args!("{path}{place}"), errors);
        }
    }

    fn mismatch(self, value: &Value) -> Option<String> {
        let wanted = match self.source {
            Source::BuiltIn(FieldType::String | FieldType::Bytes, _) => "string",
            Source::BuiltIn(FieldType::Bool, _) => "boolean",
            Source::BuiltIn(FieldType::Int32 | FieldType::Int64 | FieldType::Float, _) => "number",
            Source::BuiltIn(FieldType::List(_), _) => "array",
            Source::BuiltIn(FieldType::Map(_) | FieldType::Struct(_), _) => "object",
            Source::BuiltIn(FieldType::Quantity | FieldType::Time | FieldType::MicroTime, _) => "scalar",
            Source::Custom { schema, .. } => schema["type"].as_str().unwrap_or("any"),
            _ => "any",
        };
        let found = match (Foreign::of(value), wanted, value) {
            (Some(foreign), ..) => foreign,
            (_, _, Value::Null)
            | (_, "any", _)
            | (_, "string" | "scalar", Value::String(_))
            | (_, "boolean" | "scalar", Value::Bool(_))
            | (_, "number" | "integer" | "scalar", Value::Number(_))
            | (_, "array", Value::Array(_))
            | (_, "object", Value::Object(_)) => return None,
            _ => as_go_value(value),
        };
        Some(match wanted {
            "string" => format!("expected string, got &value.valueUnstructured{{Value:{}}}", found.syntax),
            "number" | "integer" => format!("expected numeric (int or float), got {}", found.type_name),
            "boolean" => format!("expected boolean, got &{{{}}}", found.plain),
            "scalar" => format!("expected any scalar, got &{{{}}}", found.plain),
            "array" => format!("expected list, got &{{{}}}", found.plain),
            _ => format!("expected map, got &{{{}}}", found.plain),
        })
    }
}

fn custom(schema: &Value) -> Source<'_> {
    Source::Custom { schema, is_resource: schema["x-kubernetes-embedded-resource"] == true }
}

fn as_go_value(value: &Value) -> Foreign {
    let type_name = match value {
        Value::String(_) => "string",
        Value::Bool(_) => "bool",
        Value::Array(_) => "[]interface {}",
        _ => "map[string]interface {}",
    };
    let syntax = go::syntax(value).replace("[]string{", "[]interface {}{");
    let syntax = syntax.replace("map[string]string{", "map[string]interface {}{");
    Foreign { type_name: type_name.to_owned(), plain: go::plain(value), syntax }
}
