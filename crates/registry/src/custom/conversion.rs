//! The ConversionReview that a definition's webhook is sent, and what is taken from its answer.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/conversion/webhook_converter.go`.

use super::{defaults, pruning, schema::Schema};
use kadmit_api::{
    Features, Kind, Release, View,
    field::Errors,
    go::quote,
    names,
    view::{self, List, metadata, metadata_mut, read},
    views::apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionVersion as Version},
};
use serde_json::{Value, json};

const V1: &str = "apiextensions.k8s.io/v1";
const V1BETA1: &str = "apiextensions.k8s.io/v1beta1";

/// A definition whose objects a webhook converts.
#[derive(Clone, Copy)]
pub struct WebhookConversion<'a>(CustomResourceDefinition<'a>);

impl<'a> WebhookConversion<'a> {
    /// None for a definition whose versions differ only in `apiVersion`.
    pub fn of(definition: &'a Value) -> Option<Self> {
        let definition = CustomResourceDefinition::of(definition);
        if definition.spec().conversion().strategy() == "Webhook" { Some(Self(definition)) } else { None }
    }

    /// The webhook has no name of its own, so it goes by that of its definition.
    pub fn name(self) -> &'a str {
        self.0.metadata().name()
    }

    /// Where the webhook is.
    pub fn client_config(self) -> &'a Value {
        self.0.spec().conversion().webhook().client_config().json()
    }

    /// The `apiVersion` in which objects are stored.
    pub fn storage_version(self) -> String {
        let spec = self.0.spec();
        let version = spec.versions().iter().find(|version| version.storage());
        format!("{}/{}", spec.group(), version.map_or("", |version| version.name()))
    }

    /// Whether the definition has that `apiVersion`, served or not.
    pub fn has_version(self, api_version: &str) -> bool {
        self.version(api_version).is_some()
    }

    /// Drops the fields that the object's own version lacks.
    pub fn prune(self, object: &mut Value, release: Release) {
        if let Some(version) = self.version(read(object, "apiVersion")) {
            pruning::prune(object, Schema::of_version(version), release);
        }
    }

    /// Fills in the defaults of the object's own version.
    pub fn fill_defaults(self, object: &mut Value) {
        if let Some(version) = self.version(read(object, "apiVersion")) {
            defaults::fill(object, Schema::of_version(version));
        }
    }

    /// The review that asks for the object in another `apiVersion`.
    pub fn review(self, object: &Value, api_version: &str, uid: &str) -> Value {
        let accepted = self.0.spec().conversion().webhook().conversion_review_versions();
        let version = accepted.iter().find(|version| matches!(*version, "v1" | "v1beta1"));
        json!({
            "apiVersion": if version == Some("v1beta1") { V1BETA1 } else { V1 },
            "kind": "ConversionReview",
            "request": {"uid": uid, "desiredAPIVersion": api_version, "objects": [object]},
            "response": {"uid": "", "convertedObjects": null, "result": {"metadata": {}}},
        })
    }

    /// The converted object in the answer to a review. The error goes on from "conversion webhook for KIND".
    pub fn converted(review: &Value, answer: &Value, features: &Features) -> Result<Value, String> {
        let request: &Value = read(review, "request");
        let [original] = read::<List<&Value>>(request, "objects").items() else {
            unreachable!("a review has one object");
        };
        check_response(review, answer).map_err(|why| format!("failed: {why}"))?;
        let objects: List<&Value> = read(read(answer, "response"), "convertedObjects");
        let [converted] = objects.items() else {
            return Err(format!("returned {} objects, expected 1", objects.len()));
        };

        check_type(original, converted, read(request, "desiredAPIVersion"))
            .map_err(|why| format!("returned invalid object at index 0: {why}"))?;
        check_identity(original, converted).map_err(|why| format!("returned invalid object: {why}"))?;
        with_original_metadata(original, converted, features).map_err(|why| format!("returned invalid metadata: {why}"))
    }

    fn version(self, api_version: &str) -> Option<Version<'a>> {
        let (group, name) = Kind::split(api_version);
        let spec = self.0.spec();
        if group != spec.group() {
            return None;
        }
        spec.versions().iter().find(|version| version.name() == name)
    }
}

/// Only an answer to a v1 review must repeat its kind and uid.
fn check_response(review: &Value, answer: &Value) -> Result<(), String> {
    let is_v1 = read::<&str>(review, "apiVersion") == V1;
    let api_version: &str = read(answer, "apiVersion");
    let kind = view::kind(answer);
    if is_v1 && (api_version != V1 || kind != "ConversionReview") {
        let (group, version) = Kind::split(api_version);
        let wanted = format!("{V1}, Kind=ConversionReview");
        return Err(format!("expected webhook response of {wanted}, got {group}/{version}, Kind={kind}"));
    }

    let response: &Value = read(answer, "response");
    if response.is_null() {
        return Err("no response provided".to_owned());
    }
    let asked_uid: &str = read(read(review, "request"), "uid");
    let uid: &str = read(response, "uid");
    if is_v1 && uid != asked_uid {
        return Err(format!("expected response.uid={}, got {}", quote(asked_uid), quote(uid)));
    }

    let result: &Value = read(response, "result");
    match (read(result, "status"), read(result, "message")) {
        ("Success", _) => Ok(()),
        (status, "") => Err(format!("response.result.status was '{status}', not 'Success'")),
        (_, message) => Err(String::from(message)),
    }
}

fn check_type(original: &Value, converted: &Value, wanted: &str) -> Result<(), String> {
    let api_version: &str = read(converted, "apiVersion");
    if api_version != wanted {
        return Err(format!("invalid groupVersion (expected {wanted}, received {api_version})"));
    }
    if view::kind(converted) != view::kind(original) {
        return Err(format!("invalid kind (expected {}, received {})", view::kind(original), view::kind(converted)));
    }
    Ok(())
}

fn check_identity(original: &Value, converted: &Value) -> Result<(), String> {
    let before = metadata(original);
    let after = metadata(converted);
    let parts = [
        ("name", before.name(), after.name()),
        ("namespace", before.namespace(), after.namespace()),
        ("UID", before.uid(), after.uid()),
    ];
    for (part, before, after) in parts {
        if before != after {
            return Err(format!("must have the same {part}: {before} != {after}"));
        }
    }
    Ok(())
}

/// Of the metadata, a webhook may change only labels and annotations.
fn with_original_metadata(original: &Value, converted: &Value, features: &Features) -> Result<Value, String> {
    if !metadata(converted).json().is_object() {
        return Err("missing metadata in converted object".to_owned());
    }
    check_changed_metadata(original, converted, features)?;

    let mut restored = converted.clone();
    restored["metadata"] = metadata(original).json().clone();
    let mut editor = metadata_mut(&mut restored);
    editor.labels().set(metadata(converted).labels().json().clone());
    editor.annotations().set(metadata(converted).annotations().json().clone());
    restored.sort_all_objects();
    Ok(restored)
}

fn check_changed_metadata(original: &Value, converted: &Value, features: &Features) -> Result<(), String> {
    for field in ["labels", "annotations"] {
        let entries: &Value = read(metadata(converted).json(), field);
        if entries == read::<&Value>(metadata(original).json(), field) {
            continue;
        }
        if !entries.is_null() && !entries.is_object() {
            return Err(format!("invalid metadata.{field} of type {} in converted object", go_type(entries)));
        }

        let mut errors = Errors::default();
        for (key, value) in super::entries(entries) {
            let Some(text) = value.as_str() else {
                let found = go_type(value);
                return Err(format!("metadata.{field}[{key}] must be a string, but is {found} in converted object"));
            };
            if field == "labels" {
                errors.invalid_each("metadata.labels", key.as_str(), names::qualified_name(key));
                errors.invalid_each("metadata.labels", text, names::label_value(text));
            } else {
                errors.invalid_each("metadata.annotation", key.as_str(), names::qualified_name(&key.to_lowercase()));
            }
        }
        if !errors.is_empty() {
            return Err(errors.message(features));
        }
    }
    Ok(())
}

fn go_type(value: &Value) -> &'static str {
    if value.is_i64() { "int64" } else { super::instance::go_type(value) }
}
