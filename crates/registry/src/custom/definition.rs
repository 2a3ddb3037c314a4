//! The rules of the CustomResourceDefinition kind itself.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition`.

mod spec;
mod version;

use super::{
    CLEANUP, is_established,
    schema::{Schema, VALIDATIONS},
    schemas,
    status::{self, APPROVAL},
};
use crate::{
    Context, EndpointOptions, Strategy,
    check::{FieldCheck, METADATA, SPEC, quoted},
    metadata,
    rules::{NEEDS_VERSION, copy_field},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Resource, Status, View,
    decode::{self, Empties, Findings},
    field::{BadValue, Errors, Path},
    go, names,
    schema::Struct,
    views::apiextensions_v1::*,
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The error about a stored version that has left `spec.versions` says what to do.
/// Case: `versions/v1-32-warnings-and-stored-versions`.
const EXPLAINS_STORED_VERSIONS: Change = Change::since(Release::V1_33);
/// A format that the server does not know gets a warning. Case: `custom/definition-corners`.
const WARNS_OF_FORMATS: Change = Change::since(Release::V1_34);

/// A set of objects or lists gets a warning. Case: `versions/v1-37-objects`.
const WARNS_OF_COMPOSITE_SETS: Change = Change::since(Release::V1_37);

pub(crate) struct Definitions;

impl Strategy for Definitions {
    fn endpoint_options(&self) -> EndpointOptions {
        NEEDS_VERSION
    }

    fn decode(&self, object: &mut Value, resource: &Resource, features: &Features) -> Findings {
        let mut findings = resource.schema.map(|it| decode::decode(object, it, features.release())).unwrap_or_default();
        for mut version in CustomResourceDefinitionMut::of(object).spec().versions().each() {
            if let Some(mut validation) = version.schema().present()
                && let Some(mut schema) = validation.open_apiv3_schema().present()
            {
                decode_nested(schema.json(), features.release(), &mut findings);
            }
        }
        findings
    }

    fn default(&self, object: &mut Value, _: &mut Empties, _: &Resource, _: &Features) {
        let read = CustomResourceDefinition::of(object).spec();
        let kind = read.names().kind().to_owned();
        let storage = storage_version(read);
        let mut definition = CustomResourceDefinitionMut::of(object);
        if !kind.is_empty() {
            definition.spec().names().singular().or(kind.to_lowercase());
            definition.spec().names().list_kind().or(format!("{kind}List"));
        }
        definition.spec().conversion().or(json!({"strategy": "None"}));
        definition.status().stored_versions().or(storage.map(|name| json!([name])));
        if let Some(mut webhook) = definition.spec().conversion().edit().webhook().present()
            && let Some(mut config) = webhook.client_config().present()
            && let Some(mut service) = config.service().present()
        {
            service.port().or(443);
        }
    }

    fn prepare(&self, object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
        match old {
            Some(old) if context.resource.subresource == "status" => {
                copy_field(object, old, "spec");
                return Ok(());
            }
            Some(old) => copy_field(object, old, "status"),
            None => {
                let empty =
                    json!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": null, "storedVersions": null});
                *CustomResourceDefinitionMut::of(object).status().json() = empty;
            }
        }

        drop_disabled(object, old, context.features);
        let read = CustomResourceDefinition::of(object);
        let generation = match old.map(CustomResourceDefinition::of) {
            None => 1,
            Some(old) if old.spec() == read.spec() => read.metadata().generation(),
            Some(_) => read.metadata().generation().saturating_add(1),
        };

        let stored = storage_version(read.spec()).filter(|name| !read.status().stored_versions().contains(name));
        let mut definition = CustomResourceDefinitionMut::of(object);
        definition.metadata().generation().set(generation);
        if let Some(name) = stored {
            definition.status().stored_versions().push(name);
        }
        Ok(())
    }

    fn validate(&self, object: &Value, old: Option<&Value>, context: &Context, errors: &mut Errors) {
        let definition = CustomResourceDefinition::of(object);
        let check = &mut FieldCheck::new(context, errors);
        let spec = definition.spec();
        let name = definition.metadata().name();
        if let Some(old) = old {
            metadata::validate_update(
                definition.metadata(),
                CustomResourceDefinition::of(old).metadata(),
                context,
                check,
            );
        } else {
            metadata::validate(definition.metadata(), names::dns_subdomain, context, check);
            if !name.is_empty() && name != format!("{}.{}", spec.names().plural(), spec.group()) {
                check.invalid(METADATA.child("name"), name, "must be spec.names.plural+\".\"+spec.group");
            }
        }

        if context.resource.subresource.is_empty() {
            spec::validate(spec, check);
        }
        if let Some(old) = old {
            immutable_fields(spec, old, check);
        }
        stored_versions(definition, check);
        approval(definition, check);
        if spec.preserve_unknown_fields() {
            let why = "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in \
                spec.versions[*].schema instead";
            check.invalid(SPEC.child("preserveUnknownFields"), true, why);
        }
    }

    fn warnings(&self, object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
        let given_before = old.map(|old| schema_warnings(old, context.features)).unwrap_or_default();
        schema_warnings(object, context.features).difference(&given_before).cloned().collect()
    }

    fn begin_deletion(&self, object: &mut Value, context: &Context) -> Result<bool, Status> {
        CustomResourceDefinitionMut::of(object).metadata().finalizers().push(CLEANUP);
        let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
        status::set(object, "Terminating", true, "InstanceDeletionPending", message, context.now);
        Ok(true)
    }
}

fn immutable_fields(spec: CustomResourceDefinitionSpec, old: &Value, check: &mut FieldCheck) {
    let before = CustomResourceDefinition::of(old).spec();
    let names_at = SPEC.child("names");
    if is_established(old) {
        check.all_immutable(SPEC, spec.json(), before.json(), &["scope"]);
        check.all_immutable(names_at, spec.names().json(), before.names().json(), &["kind"]);
    }
    check.all_immutable(SPEC, spec.json(), before.json(), &["group"]);
    check.all_immutable(names_at, spec.names().json(), before.names().json(), &["plural"]);
}

fn schema_warnings(definition: &Value, features: &Features) -> BTreeSet<String> {
    let mut warnings = BTreeSet::new();
    for schema in CustomResourceDefinition::of(definition).spec().versions().iter().map(Schema::of_version) {
        if features.has(WARNS_OF_FORMATS) {
            for format in schemas::unknown_formats(schema, features) {
                warnings.insert(format!("unrecognized format {}", go::quote(&format)));
            }
        }
        if features.has(WARNS_OF_COMPOSITE_SETS) {
            for type_ in schemas::composite_set_items(schema) {
                warnings.insert(format!(
                    "x-kubernetes-list-type: set for items of type \"{type_}\" is not supported \
                    by server-side apply or CEL validation rules"
                ));
            }
        }
    }
    warnings
}

/// `items` and `additionalProperties` may each be of two types, so the table leaves them as they are. Go drops their
/// unknown fields without a word.
fn decode_nested(schema: &mut Value, release: Release, findings: &mut Findings) {
    let of_schemas = Struct::named("apiextensions/v1.JSONSchemaProps").expect("the table has it");
    for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), inner) {
            ("items" | "additionalProperties", inner @ Value::Object(_)) => {
                findings.errors.extend(decode::decode(inner, of_schemas, release).errors);
                decode_nested(inner, release, findings);
            }
            ("properties", Value::Object(all)) => {
                for it in all.values_mut() {
                    decode_nested(it, release, findings);
                }
            }
            _ => {}
        }
    }
}

/// Drops the keywords whose gate is off, unless the stored definition has them.
fn drop_disabled(definition: &mut Value, old: Option<&Value>, features: &Features) {
    fn remove(value: &mut Value, keyword: &str) {
        match value {
            Value::Array(items) => {
                for item in items.iter_mut() {
                    remove(item, keyword);
                }
            }
            Value::Object(fields) => {
                fields.retain(|key, inner| key != keyword || !inner.is_array());
                for inner in fields.values_mut() {
                    remove(inner, keyword);
                }
            }
            _ => {}
        }
    }

    let gated = [
        (Gate::CustomResourceValidationExpressions, VALIDATIONS),
        (Gate::CustomResourceFieldSelectors, "selectableFields"),
    ];
    for (gate, keyword) in gated {
        let is_used =
            |old| CustomResourceDefinition::of(old).spec().json().to_string().contains(&format!("\"{keyword}\":["));
        if !features.on(gate) && !old.is_some_and(is_used) {
            remove(CustomResourceDefinitionMut::of(definition).spec().json(), keyword);
        }
    }
}

fn storage_version(spec: CustomResourceDefinitionSpec) -> Option<String> {
    spec.versions().iter().find(|version| version.storage()).map(|version| version.name().to_owned())
}

fn stored_versions(definition: CustomResourceDefinition, check: &mut FieldCheck) {
    let at = Path::new("status.storedVersions");
    let stored = definition.status().stored_versions();
    let versions = definition.spec().versions();
    if stored.is_empty() {
        return check.invalid(at, BadValue::Typed("[]string", Value::Null), "must have at least one stored version");
    }
    for version in versions.iter().filter(|it| it.storage() && !stored.contains(it.name())) {
        check.invalid(at, quoted(stored.json()), format!("must have the storage version {}", version.name()));
    }
    for (index, name) in stored.iter().enumerate().filter(|(_, name)| versions.iter().all(|it| it.name() != *name)) {
        let why = format!(
            "missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions \
             until a storage migration ensures no data remains persisted in {name} and removes {name} from \
                status.storedVersions"
        );
        let why = check.since(EXPLAINS_STORED_VERSIONS, &*why, "must appear in spec.versions");
        check.invalid(at.index(index), name, why);
    }
}

fn approval(definition: CustomResourceDefinition, check: &mut FieldCheck) {
    const SEE: &str = "see https://github.com/kubernetes/enhancements/pull/1111";
    let at = METADATA.entry("annotations", APPROVAL);
    let rule = format!("protected groups must have approval annotation {}", go::quote(APPROVAL));
    match definition.metadata().annotations().get(APPROVAL).unwrap_or_default() {
        _ if !status::is_protected(definition.spec().group()) => {}
        "" => check.required(at, format!("{rule}, {SEE}")),
        text if text.starts_with("unapproved") || text.contains("://") => {}
        text => {
            check.invalid(at, text, format!("{rule} with either a URL or a reason starting with \"unapproved\", {SEE}"))
        }
    }
}
