//! The rules of a custom resource in one version.

use super::{defaults, pruning, rules::Rules, values};
use crate::{
    Context, EndpointOptions, Strategy,
    check::{Check, quoted},
    metadata as meta,
    rules::{NEEDS_VERSION, copy_field},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Object, Release, Resource, Status, View,
    decode::{Empties, Findings},
    field::{Errors, Path, Problem},
    go, names,
    view::{metadata, metadata_mut},
    views::{
        apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionVersion as Version},
        autoscaling_v1::ScaleMut,
    },
};
use serde_json::{Value, json};
use std::sync::OnceLock;

const ASKS_FOR_A_PATH: Change = Change::since(Release::V1_32);
const FORBIDS_WHILE_TERMINATING: Change = Change::since(Release::V1_34);
const TOO_LONG_AS_ELSEWHERE: Change = Change::since(Release::V1_32);
const WARNS_OF_FINALIZERS: Change = Change::since(Release::V1_29);
/// What the old Scale of an object without replicas holds.
const NO_REPLICAS: i64 = i32::MIN as i64;
const NOT_CHECKED: &str = "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation";

pub(super) struct Instance {
    definition: Object,
    version: &'static str,
    rules: OnceLock<Option<Rules>>,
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

    fn schema(&self) -> &Value {
        schema(self.own())
    }

    fn rules(&self, features: &Features) -> Option<&Rules> {
        let is_on = features.on(Gate::CustomResourceValidationExpressions);
        self.rules.get_or_init(|| is_on.then(|| Rules::new(self.schema(), true, features))?).as_ref()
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

fn schema(version: Version<'_>) -> &Value {
    &version.json()["schema"]["openAPIV3Schema"]
}

fn go_type(value: &Value) -> &'static str {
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
        let storage = self.find(|version| version.storage());
        pruning::prune(object, schema(storage), features.release());
        defaults::fill(object, schema(storage));
        if storage.name() != self.version {
            pruning::prune(object, self.schema(), features.release());
        }
    }

    fn prepare(&self, object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
        if defaults::are_too_large(object, schema(self.find(|version| version.storage())))
            || !self.own().storage() && defaults::are_too_large(object, self.schema())
        {
            let limit = defaults::MOST_ADDED_BYTES;
            return Err(Status::bare(format!(
                "the schema's defaults would add more than {limit} bytes, which is kadmit's limit"
            )));
        }
        if let Some(old) = old.filter(|_| context.resource.subresource == "status") {
            let sent = std::mem::replace(object, old.clone());
            copy_field(object, &sent, "status");
            copy_field(&mut object["metadata"], &sent["metadata"], "managedFields");
            return Ok(());
        } else if old.is_none() && metadata(&self.definition).deletion_timestamp().is_some() {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(if context.features.has(FORBIDS_WHILE_TERMINATING) {
                Status::forbidden(context.resource.qualified, metadata(object).name(), why)
            } else {
                Status::new(405, "MethodNotAllowed", why).about(context.resource.qualified, "")
            });
        } else if self.own().subresources().status().present().is_some() {
            copy_field(object, old.unwrap_or(&Value::Null), "status");
        }
        let content = |object| super::entries(object).filter(|(key, _)| *key != "metadata");
        let generation = old.map_or(1, |old| metadata(old).generation() + i64::from(content(old).ne(content(object))));
        metadata_mut(object).generation().set(generation);
        Ok(())
    }

    fn validate(&self, object: &Value, old: Option<&Value>, context: &Context, errors: &mut Errors) {
        if self.definition["spec"]["conversion"]["strategy"] == "Webhook" && !self.own().storage() {
            (context.note)(format!(
                "the conversion webhook of {} is not called: only apiVersion changes",
                context.resource.qualified
            ));
        }
        let schema = self.schema();
        let excusing = old.filter(|_| context.features.on(Gate::CRDValidationRatcheting));
        match old {
            Some(old) => meta::validate_update(metadata(object), metadata(old), context, errors),
            None => meta::validate(metadata(object), names::dns_subdomain, context, errors),
        }
        if context.resource.subresource.is_empty() {
            let kind = context.resource.kind.name;
            if object["kind"] != kind {
                errors.invalid("kind", quoted(&object["kind"]), format!("must be {kind}"));
            }
            values::validate(object, excusing, schema, "", errors);
            self.validate_scaled(object, "specReplicasPath", errors);
        } else if let Some(status) = object.get("status") {
            values::validate(
                status,
                excusing.and_then(|old| old.get("status")),
                &schema["properties"]["status"],
                "status",
                errors,
            );
        }
        for error in
            errors.0.iter_mut().filter(|it| !context.features.has(TOO_LONG_AS_ELSEWHERE) && it.detail.is_empty())
        {
            if let Problem::TooLong(most) = error.problem {
                error.detail = format!("may not be longer than {most}");
            }
        }
        self.validate_scaled(object, "statusReplicasPath", errors);
        values::embedded(object, schema, &mut Check::new(context, errors));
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
            let run = rules.run(object, old, schema, Path::new(""), excusing.is_some());
            run.excused.0.iter().for_each(|error| (context.warn)(error.message(context.features)));
            errors.0.extend(run.errors.0);
        }
    }

    fn warnings(&self, object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
        let features = context.features;
        let mut warnings = Vec::new();
        let is_new = |name: &&str| old.is_none_or(|old| !metadata(old).finalizers().contains(name));
        let is_standard =
            |name: &str| name.contains('/') || ["kubernetes", "orphan", "foregroundDeletion"].contains(&name);
        let doubtful = metadata(object).finalizers().iter().filter(is_new).filter(|name| !is_standard(name));
        let path = if features.has(ASKS_FOR_A_PATH) { " including a path (/)" } else { "" };
        warnings.extend(doubtful.filter(|_| features.has(WARNS_OF_FINALIZERS)).map(|name| {
            let path = if name.contains('.') { path } else { "" };
            format!(
                "metadata.finalizers: {}: prefer a domain-qualified finalizer name{path} to avoid accidental conflicts with other finalizer writers",
                go::quote(name)
            )
        }));
        warnings
    }

    fn scale(&self, object: &Value) -> Result<Value, Status> {
        let mut scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {}});
        for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
            copy_field(&mut scale["metadata"], &object["metadata"], field);
        }
        let found = |which| self.scaled(object, which).map_or(&Value::Null, |found| found.1);
        let mut editor = ScaleMut::of(&mut scale);
        editor.spec().replicas().set(found("specReplicasPath").as_i64().unwrap_or(NO_REPLICAS));
        editor.status().replicas().set(i64::of(found("statusReplicasPath")));
        editor.status().selector().set(<&str>::of(found("labelSelectorPath")));
        Ok(scale)
    }

    fn missing_replicas(&self, scale: &Value) -> Option<&str> {
        (scale["spec"]["replicas"] == NO_REPLICAS).then(|| self.own().subresources().scale().spec_replicas_path())
    }

    fn replicas_path(&self) -> Vec<&str> {
        self.own().subresources().scale().spec_replicas_path().split('.').skip(1).collect()
    }
}
