//! The rules of a custom resource in one version.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/registry/customresource`.

use super::{WebhookConversion, defaults, pruning, rules::CompiledRules, schema::Schema, values};
use crate::{
    Context, EndpointOptions, Strategy,
    check::{FieldCheck, quoted},
    metadata as meta,
    rules::{NEEDS_VERSION, copy_field, copy_metadata},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Object, Release, Resource, Status, View,
    decode::{Empties, Findings},
    field::{Errors, Path, Problem},
    go, names,
    view::{self, metadata, metadata_mut},
    views::{
        apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionVersion as Version},
        autoscaling_v1::{Scale, ScaleMut},
    },
};
use serde_json::Value;
use std::sync::OnceLock;

/// The warning about a finalizer's name says that it should have a path. Case: `custom/schema-keywords`.
const ASKS_FOR_A_PATH: Change = Change::since(Release::V1_32);
/// A create is refused with 403, and no longer 405, while the definition is being deleted.
/// Case: `custom/definition-lifecycle`.
const FORBIDS_WHILE_TERMINATING: Change = Change::since(Release::V1_34);
/// The error about `maxLength` has the words that built-in kinds use. Case: `custom/validation-rules`.
const TOO_LONG_AS_ELSEWHERE: Change = Change::since(Release::V1_32);
/// A finalizer without a domain gets a warning. Case: `custom/schema-keywords`.
const WARNS_OF_FINALIZERS: Change = Change::since(Release::V1_29);
/// What the old Scale of an object without replicas holds.
const NO_REPLICAS: i64 = i32::MIN as i64;
const NOT_CHECKED: &str = "some validation rules were not checked because the object was invalid; correct the \
    existing errors to complete validation";

pub(super) struct Instance {
    definition: Object,
    version: &'static str,
    rules: OnceLock<Option<CompiledRules>>,
}

impl Instance {
    pub(super) fn new(definition: Object, version: &'static str) -> Self {
        Self { definition, version, rules: OnceLock::new() }
    }

    fn find(&self, wanted: impl Fn(&Version) -> bool) -> Version<'_> {
        let mut versions = CustomResourceDefinition::of(&self.definition).spec().versions().iter();
        versions.find(wanted).unwrap_or(Version::of(&Value::Null))
    }

    fn own(&self) -> Version<'_> {
        self.find(|version| version.name() == self.version)
    }

    fn storage_schema(&self) -> Schema<'_> {
        Schema::of_version(self.find(|version| version.storage()))
    }

    fn schema(&self) -> Schema<'_> {
        Schema::of_version(self.own())
    }

    fn rules(&self, features: &Features) -> Option<&CompiledRules> {
        if !features.on(Gate::CustomResourceValidationExpressions) {
            return None;
        }
        self.rules.get_or_init(|| CompiledRules::new(self.schema(), true, features)).as_ref()
    }

    /// The value at one of the scale subresource's paths, such as `specReplicasPath`, with that path.
    fn scaled<'a>(&self, object: &'a Value, which: &str) -> Option<(&str, &'a Value)> {
        let path = self.own().subresources().scale().json()[which].as_str()?;
        Some((path, object.pointer(&path.replace('.', "/"))?))
    }

    fn validate_scaled(&self, object: &Value, which: &str, errors: &mut Errors) {
        let Some((path, value)) = self.scaled(object, which) else { return };
        match value.as_i64() {
            None => errors.invalid(
                path,
                0,
                format!(
                    "{path} accessor error: {} is of the type {}, expected int64",
                    go::plain(value),
                    go_type(value)
                ),
            ),
            Some(..0) => errors.invalid(path, quoted(value), "should be a non-negative integer"),
            Some(0x8000_0000..) => {
                errors.invalid(path, quoted(value), format!("should be less than or equal to {}", i32::MAX))
            }
            Some(_) => {}
        }
    }
}

pub(super) fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Number(_) => "float64",
        Value::String(_) => "string",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
    }
}

impl Strategy for Instance {
    fn endpoint_options(&self) -> EndpointOptions {
        NEEDS_VERSION
    }

    fn decode(&self, object: &mut Value, _: &Resource, features: &Features) -> Findings {
        pruning::prune(object, self.schema(), features.release())
    }

    fn default(&self, object: &mut Value, _: &mut Empties, _: &Resource, _: &Features) {
        defaults::fill(object, self.schema());
    }

    /// What is read has the defaults of the storage version, and only the fields that both versions have.
    fn as_stored(&self, object: &mut Value, _: &Resource, features: &Features) {
        // The trip through the storage version is then the webhook's to make.
        if !self.own().storage() && WebhookConversion::of(&self.definition).is_some() {
            pruning::prune(object, self.schema(), features.release());
            return;
        }
        pruning::prune(object, self.storage_schema(), features.release());
        defaults::fill(object, self.storage_schema());
        if !self.own().storage() {
            pruning::prune(object, self.schema(), features.release());
        }
    }

    fn prepare(&self, object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
        if defaults::are_too_large(object, self.storage_schema())
            || !self.own().storage() && defaults::are_too_large(object, self.schema())
        {
            let limit = defaults::MOST_ADDED_BYTES;
            return Err(Status::bare(format!(
                "the schema's defaults would add more than {limit} bytes, which is kadmit's limit"
            )));
        }
        if context.resource.subresource == "status"
            && let Some(old) = old
        {
            let sent = std::mem::replace(object, old.clone());
            copy_field(object, &sent, "status");
            copy_metadata(object, &sent, &["managedFields"]);
            return Ok(());
        }

        if old.is_none() && metadata(&self.definition).deletion_timestamp().is_some() {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(if context.features.has(FORBIDS_WHILE_TERMINATING) {
                Status::forbidden(context.resource.qualified, metadata(object).name(), why)
            } else {
                Status::new(405, "MethodNotAllowed", why).about(context.resource.qualified, "")
            });
        }
        if self.own().subresources().status().present().is_some() {
            copy_field(object, old.unwrap_or(&Value::Null), "status");
        }

        let content = |object| super::entries(object).filter(|(key, _)| *key != "metadata");
        let generation = match old {
            None => 1,
            Some(old) if content(old).eq(content(object)) => metadata(old).generation(),
            Some(old) => metadata(old).generation() + 1,
        };
        metadata_mut(object).generation().set(generation);
        Ok(())
    }

    fn validate(&self, object: &Value, old: Option<&Value>, context: &Context, errors: &mut Errors) {
        let schema = self.schema();
        let ratcheted_by = if context.features.on(Gate::CRDValidationRatcheting) { old } else { None };
        match old {
            Some(old) => meta::validate_update(metadata(object), metadata(old), context, errors),
            None => meta::validate(metadata(object), names::dns_subdomain, context, errors),
        }
        if context.resource.subresource.is_empty() {
            let kind = context.resource.kind.name;
            if view::kind(object) != kind {
                errors.invalid("kind", quoted(view::read(object, "kind")), format!("must be {kind}"));
            }
            values::validate(object, ratcheted_by, schema, "", context.features, errors);
            self.validate_scaled(object, "specReplicasPath", errors);
        } else if let Some(status) = object.get("status") {
            values::validate(
                status,
                ratcheted_by.and_then(|old| old.get("status")),
                schema.property("status"),
                "status",
                context.features,
                errors,
            );
        }

        if !context.features.has(TOO_LONG_AS_ELSEWHERE) {
            for error in &mut errors.0 {
                if let Problem::TooLong(most) = error.problem
                    && error.detail.is_empty()
                {
                    error.detail = format!("may not be longer than {most}");
                }
            }
        }

        self.validate_scaled(object, "statusReplicasPath", errors);
        values::embedded(object, schema, &mut FieldCheck::new(context, errors));
        if old.is_none_or(|old| values::duplicates(old, schema).is_empty()) {
            errors.0.extend(values::duplicates(object, schema).0);
        }
        let Some(rules) = self.rules(context.features) else { return };
        let is_blocking = |problem: &Problem| {
            use Problem::{NotSupported, Required, TooLong, TooMany, TypeInvalid};
            matches!(problem, NotSupported(_) | Required | TooLong(_) | TooMany(..) | TypeInvalid(_))
        };
        if errors.0.iter().any(|error| is_blocking(&error.problem)) {
            errors.invalid(values::ROOT, Value::Null, NOT_CHECKED);
        } else {
            let run = rules.run(object, old, schema, Path::new(""), ratcheted_by.is_some());
            for error in run.ratcheted.0.iter() {
                (context.warn)(error.message(context.features));
            }
            errors.0.extend(run.errors.0);
        }
    }

    fn warnings(&self, object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
        let features = context.features;
        let mut warnings = Vec::new();
        if !features.has(WARNS_OF_FINALIZERS) {
            return warnings;
        }
        for name in metadata(object).finalizers() {
            let is_new = old.is_none_or(|old| !metadata(old).finalizers().contains(name));
            if !is_new || meta::is_standard_finalizer(name) {
                continue;
            }
            let path = if name.contains('.') && features.has(ASKS_FOR_A_PATH) { " including a path (/)" } else { "" };
            let name = go::quote(name);
            warnings.push(format!(
                "metadata.finalizers: {name}: prefer a domain-qualified finalizer name{path} to \
                avoid accidental conflicts with other finalizer writers"
            ));
        }
        warnings
    }

    fn scale(&self, object: &Value) -> Result<Value, Status> {
        let mut scale = crate::kinds::scale::with_metadata_of(object);
        let found = |which| self.scaled(object, which).map_or(&Value::Null, |(_, value)| value);
        let mut editor = ScaleMut::of(&mut scale);
        editor.spec().replicas().set(found("specReplicasPath").as_i64().unwrap_or(NO_REPLICAS));
        editor.status().replicas().set(i64::of(found("statusReplicasPath")));
        editor.status().selector().set(<&str>::of(found("labelSelectorPath")));
        Ok(scale)
    }

    fn missing_replicas(&self, scale: &Value) -> Option<&str> {
        if Scale::of(scale).spec().replicas() != NO_REPLICAS {
            return None;
        }
        Some(self.own().subresources().scale().spec_replicas_path())
    }

    fn replicas_path(&self) -> Vec<&str> {
        self.own().subresources().scale().spec_replicas_path().split('.').skip(1).collect()
    }
}
