//! The rules of the CustomResourceDefinition kind itself.

use super::{
    CLEANUP, VALIDATIONS, is_established, rules, schemas,
    status::{self, APPROVAL},
};
use crate::{
    Context, Habits, Strategy,
    check::{Check, METADATA, SPEC, Seen, quoted},
    kinds::webhooks::client_config,
    metadata,
    rules::{NEEDS_VERSION, copy_field},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Resource, Status, View,
    decode::{self, Findings},
    field::{Errors, Path, Problem},
    go, names,
    schema::Struct,
    view::read,
    views::{admissionregistration_v1::WebhookClientConfig, apiextensions_v1::*},
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const EXPLAINS_STORED_VERSIONS: Change = Change::since(Release::V1_33);
const WARNS_OF_FORMATS: Change = Change::since(Release::V1_34);
const MOST_SELECTABLE_FIELDS: usize = 8;
const ONE_STORAGE: &str = "must have exactly one version marked as storage version";

pub(crate) struct Definitions;

impl Strategy for Definitions {
    fn habits(&self) -> Habits {
        NEEDS_VERSION
    }

    fn decode(&self, object: &mut Value, resource: &Resource, features: &Features) -> Findings {
        let mut findings = resource.schema.map(|it| decode::decode(object, it, features.release())).unwrap_or_default();
        let versions = object.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten();
        for schema in versions.filter_map(|version| version.pointer_mut("/schema/openAPIV3Schema")) {
            decode_nested(schema, features.release(), &mut findings);
        }
        findings
    }

    fn default(&self, object: &mut Value, _: &Resource, _: &Features) {
        let read = CustomResourceDefinition::of(object).spec();
        let (kind, storage) = (read.names().kind().to_owned(), storage_version(read));
        let mut definition = CustomResourceDefinitionMut::of(object);
        if !kind.is_empty() {
            definition.spec().names().singular().or(kind.to_lowercase());
            definition.spec().names().list_kind().or(format!("{kind}List"));
        }
        definition.spec().conversion().or(json!({"strategy": "None"}));
        definition.status().stored_versions().or(storage.map(|name| json!([name])));
        if let Some(Value::Object(service)) = object.pointer_mut("/spec/conversion/webhook/clientConfig/service") {
            service.entry("port").or_insert(443.into());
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
                object["status"] =
                    json!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": null, "storedVersions": null})
            }
        }
        drop_disabled(object, old, context.features);
        let read = CustomResourceDefinition::of(object);
        let generation =
            old.map_or(1, |old| read.metadata().generation().saturating_add(i64::from(old["spec"] != object["spec"])));
        let stored = storage_version(read.spec()).filter(|name| !read.status().stored_versions().contains(name));
        let mut definition = CustomResourceDefinitionMut::of(object);
        definition.metadata().generation().set(generation);
        stored.into_iter().for_each(|name| definition.status().stored_versions().push(name));
        Ok(())
    }

    fn validate(&self, object: &Value, old: Option<&Value>, context: &Context, errors: &mut Errors) {
        let (definition, check) = (CustomResourceDefinition::of(object), &mut Check::new(context, errors));
        let (spec, name) = (definition.spec(), definition.metadata().name());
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
            validate_spec(spec, check);
        }
        if let Some(old) = old {
            let fixed: &[&str] = if is_established(old) {
                &["/scope", "/names/kind", "/group", "/names/plural"]
            } else {
                &["/group", "/names/plural"]
            };
            for pointer in fixed {
                let [new, old] = [object, old].map(|it| it["spec"].pointer(pointer).unwrap_or(&Value::Null));
                check.immutable(SPEC.child(&pointer[1..].replace('/', ".")), new, old);
            }
        }
        stored_versions(definition, check);
        approval(definition, check);
        if spec.preserve_unknown_fields() {
            let why = "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead";
            check.invalid(SPEC.child("preserveUnknownFields"), true, why);
        }
    }

    fn warnings(&self, object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
        let unknown = |definition: &Value| -> BTreeSet<String> {
            let versions = super::items(&definition["spec"]["versions"]).iter();
            versions.flat_map(|version| schemas::unknown_formats(&version["schema"]["openAPIV3Schema"])).collect()
        };
        let new = &unknown(object) - &old.map(unknown).unwrap_or_default();
        let warned = new.iter().filter(|_| context.features.has(WARNS_OF_FORMATS));
        warned.map(|format| format!("unrecognized format {}", go::quote(format))).collect()
    }

    fn begin_deletion(&self, object: &mut Value, context: &Context) -> Result<bool, Status> {
        CustomResourceDefinitionMut::of(object).metadata().finalizers().push(CLEANUP);
        let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
        status::set(object, "Terminating", true, "InstanceDeletionPending", message, context.now);
        Ok(true)
    }
}

/// `items` and `additionalProperties` may each be of two types, so the table leaves them as they are. Go drops their
/// unknown fields without a word.
fn decode_nested(schema: &mut Value, release: Release, findings: &mut Findings) {
    let of_schemas = Struct::named("apiextensions/v1.JSONSchemaProps").expect("the table has it");
    for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), inner) {
            ("items" | "additionalProperties", inner @ Value::Object(_)) => {
                findings.faults.extend(decode::decode(inner, of_schemas, release).faults);
                decode_nested(inner, release, findings);
            }
            ("properties", Value::Object(all)) => all.values_mut().for_each(|it| decode_nested(it, release, findings)),
            _ => {}
        }
    }
}

/// Drops the keywords whose gate is off, unless the stored definition has them.
fn drop_disabled(definition: &mut Value, old: Option<&Value>, features: &Features) {
    fn remove(value: &mut Value, keyword: &str) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| remove(item, keyword)),
            Value::Object(fields) => {
                fields.retain(|key, inner| key != keyword || !inner.is_array());
                fields.values_mut().for_each(|inner| remove(inner, keyword));
            }
            _ => {}
        }
    }
    let gated = [
        (Gate::CustomResourceValidationExpressions, VALIDATIONS),
        (Gate::CustomResourceFieldSelectors, "selectableFields"),
    ];
    for (_, keyword) in gated.into_iter().filter(|(gate, _)| !features.on(*gate)) {
        if old.is_none_or(|old| !old["spec"].to_string().contains(&format!("\"{keyword}\":["))) {
            remove(&mut definition["spec"], keyword);
        }
    }
}

fn storage_version(spec: CustomResourceDefinitionSpec) -> Option<String> {
    spec.versions().iter().find(|version| version.storage()).map(|version| version.name().to_owned())
}

fn validate_spec(spec: CustomResourceDefinitionSpec, check: &mut Check) {
    let (group, versions) = (spec.group(), spec.versions());
    if check.given(SPEC.child("group"), group)
        && joined(SPEC.child("group"), group, names::dns_subdomain, check)
        && !group.contains('.')
    {
        check.invalid(SPEC.child("group"), group, "should be a domain with at least one dot");
    }
    check.required_one_of(SPEC.child("scope"), spec.scope(), &["Cluster", "Namespaced"]);
    for (index, _) in versions.iter().enumerate().filter(|(_, it)| it.json()["schema"]["openAPIV3Schema"].is_null()) {
        let why = check.since(crate::check::TERSE_MESSAGES, "", "schemas are required");
        check.required(SPEC.item("versions", index).child("schema.openAPIV3Schema"), why);
    }
    // What all versions have alike is reported once, at the place that it has in the server's internal type.
    let first = versions.items().first().unwrap_or(&Value::Null);
    let is_shared = |field: &str| versions.items().iter().all(|version| version[field] == first[field]);
    let has_status = |version: &Value| version["subresources"].get("status").is_some();
    let (mut seen, mut repeats) = (Seen::new(), false);
    for (index, version) in versions.iter().enumerate() {
        let at = SPEC.item("versions", index);
        repeats |= seen.repeats(version.name());
        joined(at.child("name"), version.name(), names::dns_1035_label, check);
        if version.deprecation_warning().is_some() && !version.deprecated() {
            check.invalid(
                at.child("deprecationWarning"),
                version.deprecation_warning(),
                "can only be set for deprecated versions",
            );
        }
        parts(version.json(), at, "schema", has_status(version.json()), |field| !is_shared(field), check);
    }
    if repeats {
        check.invalid(SPEC.child("versions"), quoted(versions.json()), "must contain unique version names");
    }
    if versions.iter().filter(|version| version.storage()).count() != 1 {
        check.invalid(SPEC.child("versions"), quoted(versions.json()), ONE_STORAGE);
    }
    if let Some(name) = first["name"].as_str().filter(|name| !name.is_empty()) {
        joined(SPEC.child("version"), name, names::dns_1035_label, check);
    }
    validate_names(spec.names(), SPEC.child("names"), check);
    parts(first, SPEC, "validation", versions.items().iter().any(has_status), is_shared, check);
    conversion(spec.conversion(), SPEC.child("conversion"), check);
}

fn parts(
    version: &Value,
    at: Path,
    schema_field: &str,
    has_status: bool,
    is_wanted: impl Fn(&str) -> bool,
    check: &mut Check,
) {
    if let Some(schema) = version["schema"].get("openAPIV3Schema").filter(|_| is_wanted("schema")) {
        schemas::validate(schema, at.child(schema_field).child("openAPIV3Schema"), has_status, check);
    }
    if let Some(scale) = version["subresources"].get("scale").filter(|_| is_wanted("subresources")) {
        validate_scale(scale, at.child("subresources.scale"), check);
    }
    let columns = super::items(&version["additionalPrinterColumns"]).iter().enumerate();
    for (index, column) in columns.filter(|_| is_wanted("additionalPrinterColumns")) {
        const TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
        let (at, of_type) = (at.item("additionalPrinterColumns", index), read::<&str>(column, "type"));
        check.given(at.child("name"), read(column, "name"));
        match format!("must be one of {}", TYPES.join(",")) {
            why if of_type.is_empty() => check.required(at.child("type"), why),
            why if !TYPES.contains(&of_type) => check.invalid(at.child("type"), of_type, why),
            _ => {}
        }
        const FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
        if let Some(format) = column["format"].as_str().filter(|format| !FORMATS.contains(format)) {
            check.invalid(at.child("format"), format, format!("must be one of {}", FORMATS.join(",")));
        }
        json_path(read(column, "jsonPath"), at.child("JSONPath"), check);
    }
    if is_wanted("selectableFields") {
        selectable_fields(version, at.child("selectableFields"), check);
    }
}

fn selectable_fields(version: &Value, at: Path, check: &mut Check) {
    let mut distinct = BTreeSet::new();
    for (index, field) in super::items(&version["selectableFields"]).iter().enumerate() {
        let (written, item_at) = (read::<&str>(field, "jsonPath"), at.index(index));
        let at = item_at.child("jsonPath");
        if !check.given(at, written) {
            continue;
        }
        let found = rules::follow(written, &version["schema"]["openAPIV3Schema"]).filter(|_| !written.contains('['));
        let Some((path, schema)) = found else {
            let why = match written.split('.').next().unwrap_or_default() {
                _ if written.contains('[') => "array notation is not allowed".to_owned(),
                "" => "does not refer to a valid field".to_owned(),
                first => format!("expected [ or . but got: {first}"),
            };
            check.invalid(at, written, format!("is an invalid path: {why}"));
            continue;
        };
        if path.split('.').next() == Some("metadata") {
            check.invalid(at, written, "must not point to fields in metadata");
        }
        if !matches!(read(schema, "type"), "string" | "boolean" | "integer") {
            let why = "must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.";
            check.invalid(at, written, why);
        }
        if !distinct.insert(path) {
            check.duplicate(at, written);
        }
    }
    if distinct.len() > MOST_SELECTABLE_FIELDS {
        check.add(at, Problem::TooMany(distinct.len(), MOST_SELECTABLE_FIELDS), "");
    }
}

fn validate_scale(scale: &Value, at: Path, check: &mut Check) {
    let rules: [(&str, &[&str], &str); 3] = [
        ("specReplicasPath", &[".spec."], ".spec"),
        ("statusReplicasPath", &[".status."], ".status"),
        ("labelSelectorPath", &[".spec.", ".status."], "either .spec or .status"),
    ];
    for (field, prefixes, words) in rules.into_iter().filter(|rule| scale.get(rule.0).is_some()) {
        let path: &str = read(scale, field);
        if json_path(path, at.child(field), check) && !prefixes.iter().any(|prefix| path.starts_with(prefix)) {
            check.invalid(at.child(field), path, format!("should be a json path under {words}"));
        }
    }
}

fn json_path(path: &str, at: Path, check: &mut Check) -> bool {
    if check.given(at, path) && !path.starts_with('.') {
        check.invalid(at, path, "must be a simple json path starting with .");
    }
    path.starts_with('.')
}

fn validate_names(own: CustomResourceDefinitionNames, at: Path, check: &mut Check) {
    for field in ["plural", "singular", "kind", "listKind"] {
        check.given(at.child(field), read(own.json(), field));
    }
    for (field, name) in
        [("plural", own.plural()), ("singular", own.singular())].into_iter().filter(|it| !it.1.is_empty())
    {
        joined(at.child(field), name, names::dns_1035_label, check);
    }
    for (field, name) in [("kind", own.kind()), ("listKind", own.list_kind())].into_iter().filter(|it| !it.1.is_empty())
    {
        check.kind_name(at.child(field), name);
    }
    for (field, list) in [("shortNames", own.short_names()), ("categories", own.categories())] {
        for (index, name) in list.iter().enumerate() {
            joined(at.item(field, index), name, names::dns_1035_label, check);
        }
    }
    if !own.kind().is_empty() && own.kind() == own.list_kind() {
        check.invalid(at.child("listKind"), own.list_kind(), "kind and listKind may not be the same");
    }
}

fn conversion(conversion: CustomResourceConversion, at: Path, check: &mut Check) {
    check.required_one_of(at.child("strategy"), conversion.strategy(), &["None", "Webhook"]);
    let (config, versions) =
        (conversion.webhook().client_config().present(), conversion.webhook().conversion_review_versions());
    let (config_at, versions_at) = (at.child("webhookClientConfig"), at.child("conversionReviewVersions"));
    if conversion.strategy() != "Webhook" {
        for (at, _) in
            [(config_at, config.is_some()), (versions_at, !versions.is_empty())].into_iter().filter(|it| it.1)
        {
            check.forbidden(at, "should not be set when strategy is not set to Webhook");
        }
        return;
    }
    match config {
        Some(config) => client_config(WebhookClientConfig::of(config.json()), config_at, check),
        None => check.required(config_at, "required when strategy is set to Webhook"),
    }
    if versions.is_empty() {
        check.required(versions_at, "");
    } else if !versions.contains("v1") && !versions.contains("v1beta1") {
        check.invalid(versions_at, quoted(versions.json()), "must include at least one of v1, v1beta1");
    }
}

fn stored_versions(definition: CustomResourceDefinition, check: &mut Check) {
    let (at, stored, versions) =
        (Path::new("status.storedVersions"), definition.status().stored_versions(), definition.spec().versions());
    if stored.is_empty() {
        return check.invalid(
            at,
            kadmit_api::field::BadValue::Typed("[]string", Value::Null),
            "must have at least one stored version",
        );
    }
    for version in versions.iter().filter(|it| it.storage() && !stored.contains(it.name())) {
        check.invalid(at, quoted(stored.json()), format!("must have the storage version {}", version.name()));
    }
    for (index, name) in stored.iter().enumerate().filter(|(_, name)| versions.iter().all(|it| it.name() != *name)) {
        let why = format!(
            "missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions until a storage migration ensures no data remains persisted in {name} and removes {name} from status.storedVersions"
        );
        let why = check.since(EXPLAINS_STORED_VERSIONS, &*why, "must appear in spec.versions");
        check.invalid(at.index(index), name, why);
    }
}

fn approval(definition: CustomResourceDefinition, check: &mut Check) {
    const SEE: &str = "see https://github.com/kubernetes/enhancements/pull/1111";
    let (at, rule) = (
        METADATA.entry("annotations", APPROVAL),
        format!("protected groups must have approval annotation {}", go::quote(APPROVAL)),
    );
    match definition.metadata().annotations().get(APPROVAL).unwrap_or_default() {
        _ if !status::is_protected(definition.spec().group()) => {}
        "" => check.required(at, format!("{rule}, {SEE}")),
        text if text.starts_with("unapproved") || text.contains("://") => {}
        text => {
            check.invalid(at, text, format!("{rule} with either a URL or a reason starting with \"unapproved\", {SEE}"))
        }
    }
}

/// Reports a format's complaints as one, and says whether there are none.
fn joined(at: Path, text: &str, format: crate::check::Format, check: &mut Check) -> bool {
    let complaints = format(text);
    if !complaints.is_empty() {
        check.invalid(at, text, complaints.join(","));
    }
    complaints.is_empty()
}
