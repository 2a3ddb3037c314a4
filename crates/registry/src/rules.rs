//! The form in which a built-in kind gives its rules, and the handling of status and generation that they share.

use crate::{
    Context, EndpointOptions, Strategy,
    check::{FieldCheck, same, same_except},
};
use kadmit_api::{
    Change, Features, Gate, Object, Release, Resource, Status,
    decode::{self, DecodeError, Empties, Findings},
    field::Errors,
    schema::FieldType,
    view::{metadata, metadata_mut},
};
use serde_json::{Value, json};

/// Most kinds that validated an update twice do so once. Case: `versions/v1-35-repeated-errors`.
pub(crate) const VALIDATED_ONCE: Change = Change::since(Release::V1_35);
/// CSINodes and NetworkPolicies follow. Case: `versions/v1-36-repeated-errors`.
pub(crate) const MORE_VALIDATED_ONCE: Change = Change::since(Release::V1_36);

type Prepare = fn(&mut Value, Option<&Value>, &Context) -> Result<(), Status>;

/// A kind's rules. It names those that it has, and takes the rest from [`Rules::NONE`].
pub(crate) struct Rules {
    pub endpoint_options: EndpointOptions,
    pub generation: GenerationRule,
    /// Whether an object keeps the status that it comes with, given the stored one.
    pub keeps_sent_status: fn(Option<&Value>, &Features) -> bool,
    /// The subresources that write the status.
    pub writes_status: &'static [&'static str],
    /// Why a decoded object does not convert to the server's internal type.
    pub unconvertible: fn(&Value) -> Option<String>,
    /// The defaults that tell a nil list or map from an empty one. They come before the others.
    pub default_nil: fn(&mut Value, &mut Empties),
    pub default: fn(&mut Value, &Features),
    /// For every write but that of `status`. The stored status is in place already.
    pub prepare: Prepare,
    /// The stored spec is in place already.
    pub prepare_status: fn(&mut Value, &Value, &Context),
    /// Whether an update is first validated as if it were new, which makes each such error a cause twice.
    pub validates_twice: fn(&Features) -> bool,
    pub validate: fn(&Value, Option<&Value>, &mut FieldCheck),
    /// Metadata is checked already.
    pub validate_status: fn(&Value, &Value, &mut FieldCheck),
    pub warnings: fn(&Value, Option<&Value>, &Context) -> Vec<String>,
    pub status_warnings: fn(&Value, &Features) -> Vec<String>,
    /// What a trip through storage changes: an object comes back with its defaults filled in again.
    pub read_back: fn(&mut Value, &Features),
    /// The path of a stored field that clients are not shown.
    pub hidden: fn(&Value) -> Option<&'static str>,
    pub convert: fn(&mut Value, &Resource, &Features),
    pub index: fn(&Value) -> Vec<String>,
    pub grace_period: fn(&Value, Option<i64>) -> Option<i64>,
    pub begin_deletion: fn(&mut Value, &Context) -> Result<bool, Status>,
    pub is_held: fn(&Value) -> bool,
}

/// What `metadata.generation` counts.
#[derive(Clone, Copy)]
pub(crate) enum GenerationRule {
    /// Nothing, or something that the kind sees to itself.
    Uncounted,
    /// Changes outside metadata and status.
    Spec,
    /// Those, compared so exactly that a list or map which is sent empty is a change.
    ExactSpec,
    /// Those, and changes of annotations.
    SpecAndAnnotations,
    /// Those, and changes of labels.
    SpecAndLabels,
}

const USUAL: EndpointOptions =
    EndpointOptions { allow_create_on_update: false, require_resource_version: false, return_deleted_object: false };
pub(crate) const RETURNS_DELETED: EndpointOptions = EndpointOptions { return_deleted_object: true, ..USUAL };
pub(crate) const CREATES_ON_UPDATE: EndpointOptions = EndpointOptions { allow_create_on_update: true, ..USUAL };
pub(crate) const NEEDS_VERSION: EndpointOptions = EndpointOptions { require_resource_version: true, ..USUAL };

impl Rules {
    pub const NONE: Self = Self {
        endpoint_options: USUAL,
        generation: GenerationRule::Uncounted,
        keeps_sent_status: |_, _| false,
        writes_status: &["status"],
        unconvertible: |_| None,
        default_nil: |_, _| {},
        default: |_, _| {},
        prepare: |_, _, _| Ok(()),
        prepare_status: |_, _, _| {},
        validates_twice: |_| false,
        validate: |_, _, _| {},
        validate_status: |_, _, _| {},
        warnings: |_, _, _| Vec::new(),
        status_warnings: |_, _| Vec::new(),
        read_back: |_, _| {},
        hidden: |_| None,
        convert: |_, _, _| {},
        index: |_| Vec::new(),
        grace_period: |_, _| None,
        begin_deletion: |_, _| Ok(false),
        is_held: |_| false,
    };

    fn is_for_status(&self, context: &Context) -> bool {
        self.writes_status.contains(&context.resource.subresource)
    }

    fn count_generation(&self, object: &mut Value, old: Option<&Value>, empties: &Empties) {
        let also = match self.generation {
            GenerationRule::Uncounted => return,
            GenerationRule::Spec | GenerationRule::ExactSpec => None,
            GenerationRule::SpecAndAnnotations => Some("annotations"),
            GenerationRule::SpecAndLabels => Some("labels"),
        };
        let is_exact = matches!(self.generation, GenerationRule::ExactSpec);
        let has_empties = is_exact && (empties.has_within("spec") || empties.has_within("webhooks"));
        let Some(old) = old else { return metadata_mut(object).generation().set(1) };
        let is_unchanged = !has_empties
            && same_except(object, old, &["apiVersion", "kind", "metadata", "status"])
            && also.is_none_or(|field| same(&metadata(object).json()[field], &metadata(old).json()[field]));
        let stored = metadata(old).generation();
        let generation = if is_unchanged { stored } else { stored.saturating_add(1) };
        metadata_mut(object).generation().set(generation);
    }
}

impl Strategy for Rules {
    fn endpoint_options(&self) -> EndpointOptions {
        self.endpoint_options
    }

    fn decode(&self, object: &mut Value, resource: &Resource, features: &Features) -> Findings {
        let Some(schema) = resource.schema else { return Findings::default() };
        let mut findings = decode::decode(object, schema, features.release());
        if findings.errors.is_empty() {
            findings.errors.extend((self.unconvertible)(object).map(DecodeError::in_annotations));
        }
        findings
    }

    fn default(&self, object: &mut Value, empties: &mut Empties, _: &Resource, features: &Features) {
        (self.default_nil)(object, empties);
        (self.default)(object, features);
    }

    fn prepare(&self, object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
        match old {
            Some(old) if self.is_for_status(context) => {
                copy_field(object, old, "spec");
                (self.prepare_status)(object, old, context);
                return Ok(());
            }
            _ if (self.keeps_sent_status)(old, context.features) => {}
            Some(old) => copy_field(object, old, "status"),
            None => clear_status(object, context),
        }
        (self.prepare)(object, old, context)?;
        self.count_generation(object, old, context.empties);
        Ok(())
    }

    fn validate(&self, object: &Value, old: Option<&Value>, context: &Context, errors: &mut Errors) {
        let check = &mut FieldCheck::new(context, errors);
        match old {
            Some(old) if self.is_for_status(context) => {
                // What the stored object has passed before, its kind does not ask about.
                if metadata(object).finalizers() == metadata(old).finalizers() {
                    crate::metadata::validate_update(metadata(object), metadata(old), context, check);
                } else {
                    check.metadata_update(object, old);
                }
                (self.validate_status)(object, old, check);
            }
            Some(_) if (self.validates_twice)(context.features) => {
                (self.validate)(object, None, check);
                (self.validate)(object, old, check);
            }
            _ => (self.validate)(object, old, check),
        }
    }

    fn warnings(&self, object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
        if self.is_for_status(context) {
            (self.status_warnings)(object, context.features)
        } else {
            (self.warnings)(object, old, context)
        }
    }

    fn as_stored(&self, object: &mut Value, resource: &Resource, features: &Features) {
        if let Some(schema) = resource.schema {
            decode::as_stored(object, schema, features.release());
        }
        (self.read_back)(object, features);
    }

    fn as_shown(&self, mut object: Object) -> Object {
        if let Some(path) = (self.hidden)(&object) {
            remove_at(std::sync::Arc::make_mut(&mut object), path);
        }
        object
    }

    fn convert(&self, object: &mut Value, to: &Resource, features: &Features) {
        (self.convert)(object, to, features);
    }

    fn index(&self, object: &Value) -> Vec<String> {
        (self.index)(object)
    }

    fn scale(&self, object: &Value) -> Result<Value, Status> {
        crate::kinds::scale::of(object)
    }

    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        (self.grace_period)(object, requested)
    }

    fn begin_deletion(&self, object: &mut Value, context: &Context) -> Result<bool, Status> {
        (self.begin_deletion)(object, context)
    }

    fn is_held(&self, object: &Value) -> bool {
        (self.is_held)(object)
    }
}

/// Gives a struct's field the value that it has in another, or none.
pub(crate) fn copy_field(to: &mut Value, from: &Value, field: &str) {
    let Some(fields) = to.as_object_mut() else { return };
    match from.get(field) {
        Some(value) => fields.insert(field.to_owned(), value.clone()),
        None => fields.remove(field),
    };
}

/// Removes a struct's field, unless the stored struct uses it already: what a gate that is off does.
pub(crate) fn drop_unless_used(parent: &mut Value, old: Option<&Value>, field: &str) {
    if old.is_none_or(|old| old[field].is_null())
        && let Some(fields) = parent.as_object_mut()
    {
        fields.remove(field);
    }
}

/// As [`drop_unless_used`], for all the fields of one gate: any that the stored object uses keeps them all. A `*` in a
/// path stands for each item of a list or a map.
pub(crate) fn drop_gated(object: &mut Value, old: Option<&Value>, paths: &[&str]) {
    if !is_used(old, paths) {
        for path in paths {
            remove_at(object, path);
        }
    }
}

/// As [`drop_gated`], for fields that each stand alone.
pub(crate) fn drop_each_gated(object: &mut Value, old: Option<&Value>, fields: &[(Gate, &str)], features: &Features) {
    for (gate, path) in fields {
        if !features.on(*gate) {
            drop_gated(object, old, &[path]);
        }
    }
}

pub(crate) fn is_used(object: Option<&Value>, paths: &[&str]) -> bool {
    object.is_some_and(|object| paths.iter().any(|path| has_at(object, path)))
}

fn has_at(value: &Value, path: &str) -> bool {
    match (path.split_once('.'), value) {
        (Some(("*", rest)), Value::Array(items)) => items.iter().any(|item| has_at(item, rest)),
        (Some(("*", rest)), Value::Object(entries)) => entries.values().any(|entry| has_at(entry, rest)),
        (Some((field, rest)), _) => has_at(&value[field], rest),
        (None, _) => !value[path].is_null(),
    }
}

fn remove_at(value: &mut Value, path: &str) {
    let (rest, inner): (&str, Vec<&mut Value>) = match (path.split_once('.'), value) {
        (Some(("*", rest)), Value::Array(items)) => (rest, items.iter_mut().collect()),
        (Some(("*", rest)), Value::Object(entries)) => (rest, entries.values_mut().collect()),
        (Some((field, rest)), value) => (rest, Vec::from_iter(value.get_mut(field))),
        (None, value) => return copy_field(value, &Value::Null, path),
    };
    for value in inner {
        remove_at(value, rest);
    }
}

/// Puts back the metadata that the status endpoints of some kinds do not let a client change.
pub(crate) fn keep_metadata(object: &mut Value, old: &Value) {
    copy_metadata(
        object,
        old,
        &["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp", "selfLink"],
    );
}

/// As [`copy_field`], for fields of two objects' metadata.
pub(crate) fn copy_metadata(to: &mut Value, from: &Value, fields: &[&str]) {
    for field in fields {
        copy_field(metadata_mut(to).json(), metadata(from).json(), field);
    }
}

fn clear_status(object: &mut Value, context: &Context) {
    let release = context.features.release();
    let field = context.resource.schema.and_then(|schema| schema.field("status", release));
    if let (Some(FieldType::Struct(schema)), Some(status)) = (field.map(|field| field.shape), object.get_mut("status"))
    {
        *status = json!({});
        decode::decode(status, schema, release);
    }
}
