//! The rules for metadata.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/api/validation/objectmeta.go`.

use crate::{
    Context,
    check::{FieldCheck, METADATA, TERSE_MESSAGES, TextRule, quoted},
    formats,
};
use kadmit_api::{
    Change, Kind, Release,
    field::{Errors, Path, Problem},
    go, names,
    view::{Map, metadata},
    views::meta_v1::{ObjectMeta, OwnerReference},
};
use serde_json::Value;
use std::collections::BTreeSet;

/// An error about an owner says which, and what is missing is `Required`. Case: `versions/v1-37-changes`.
const OWNERS_ARE_INDEXED: Change = Change::since(Release::V1_37);
/// The error about an owner's `apiVersion` shows its form. Case: `versions/v1-37-changes`.
const SHOWS_OWNER_VERSION_FORM: Change = Change::since(Release::V1_37);

const MOST_ANNOTATION_BYTES: usize = 256 << 10;

/// The rules for the metadata of any object, with `name` as the rule for its name.
pub(crate) fn validate(meta: ObjectMeta, name: TextRule, context: &Context, errors: &mut Errors) {
    let check = &mut FieldCheck::new(context, errors);
    identity(meta, name, check);
    validate_beside_name(meta, check);
}

/// Those of them that hold for an object inside another too.
pub(crate) fn validate_beside_name(meta: ObjectMeta, check: &mut FieldCheck) {
    check.non_negative(METADATA.child("generation"), meta.generation());
    contents(meta, check);
    let at = METADATA.child("finalizers");
    let finalizers = meta.finalizers();
    for finalizer in finalizers {
        check.format(at, finalizer, names::qualified_name);
    }
    if finalizers.contains("orphan") && finalizers.contains("foregroundDeletion") {
        check.invalid(at, quoted(finalizers.json()), "finalizer orphan and foregroundDeletion cannot be both set");
    }
}

/// The rules for a change to the metadata of any object.
pub(crate) fn validate_update(meta: ObjectMeta, old: ObjectMeta, context: &Context, errors: &mut Errors) {
    let check = &mut FieldCheck::new(context, errors);
    if old.deletion_timestamp().is_some() {
        let before: BTreeSet<&str> = old.finalizers().iter().collect();
        let added: BTreeSet<&str> = meta.finalizers().iter().filter(|it| !before.contains(it)).collect();
        if !added.is_empty() {
            let why = "no new finalizers can be added if the object is being deleted, found new finalizers";
            check.forbidden(METADATA.child("finalizers"), format!("{why} []string{{{}}}", go::quote_all(added)));
        }
    }
    let fixed = ["name", "namespace", "uid", "deletionTimestamp", "deletionGracePeriodSeconds"];
    check.all_immutable(METADATA, meta.json(), old.json(), &fixed);
    contents(meta, check);
}

/// What the server checks whatever the kind.
pub(crate) fn validate_any(object: &Value, old: Option<&Value>, context: &Context, errors: &mut Errors) {
    validate(metadata(object), formats::path_segment, context, errors);
    if let Some(old) = old {
        validate_update(metadata(object), metadata(old), context, errors);
    }
}

/// Built-in kinds also restrict the names of finalizers.
impl FieldCheck<'_> {
    pub fn metadata(&mut self, object: &Value, name: TextRule) {
        validate(metadata(object), name, self.context, self);
        self.finalizer_names(object);
    }

    pub fn metadata_update(&mut self, object: &Value, old: &Value) {
        validate_update(metadata(object), metadata(old), self.context, self);
        self.finalizer_names(object);
    }

    /// For the many kinds that check a name only when it is new.
    pub fn metadata_or_update(&mut self, object: &Value, old: Option<&Value>, name: TextRule) {
        match old {
            Some(old) => self.metadata_update(object, old),
            None => self.metadata(object, name),
        }
    }

    pub fn annotations(&mut self, at: Path, annotations: Map<&str>) {
        let mut size = 0;
        for (key, value) in annotations.iter() {
            size += key.len() + value.len();
            if !names::qualified_name(key).is_empty() {
                self.invalid_each(at, key, names::qualified_name(&key.to_lowercase()));
            }
        }
        if size > MOST_ANNOTATION_BYTES {
            self.add(at, Problem::TooLong(MOST_ANNOTATION_BYTES), "");
        }
    }

    /// The metadata of a template for claims, which may have only labels and annotations. Errors are reported `at` a
    /// path that need not be the one that it was `sent_at`.
    pub fn template_metadata(&mut self, at: Path, sent_at: Path, meta: ObjectMeta) {
        self.annotations(at.child("annotations"), meta.annotations());
        self.labels(at.child("labels"), meta.labels());
        for field in [
            "name",
            "generateName",
            "namespace",
            "selfLink",
            "uid",
            "resourceVersion",
            "generation",
            "creationTimestamp",
            "deletionTimestamp",
            "deletionGracePeriodSeconds",
            "ownerReferences",
            "finalizers",
            "managedFields",
        ] {
            if !meta.json()[field].is_null() || self.was_sent_empty(sent_at.child(field)) {
                self.forbidden(at.child(if field == "uid" { "uID" } else { field }), "cannot be set");
            }
        }
    }

    pub fn standard_finalizer(&mut self, at: Path, name: &str) {
        if !is_standard_finalizer(name) {
            self.invalid(at, name, "name is neither a standard finalizer name nor is it fully qualified");
        }
    }

    fn finalizer_names(&mut self, object: &Value) {
        for (index, name) in metadata(object).finalizers().iter().enumerate() {
            self.standard_finalizer(METADATA.item("finalizers", index), name);
        }
    }
}

fn identity(meta: ObjectMeta, name: TextRule, check: &mut FieldCheck) {
    let prefix = meta.generate_name();
    if !matches!(prefix, "" | "." | "..") {
        check.invalid_each(METADATA.child("generateName"), prefix, formats::as_prefix(prefix, name));
    }
    match meta.name() {
        "" => check.required(METADATA.child("name"), "name or generateName is required"),
        text => check.format(METADATA.child("name"), text, name),
    }
    if check.context.resource.namespaced {
        check.required_format(METADATA.child("namespace"), meta.namespace(), names::dns_label);
    } else if !meta.namespace().is_empty() {
        check.forbidden(METADATA.child("namespace"), "not allowed on this type");
    }
}

fn contents(meta: ObjectMeta, check: &mut FieldCheck) {
    check.labels(METADATA.child("labels"), meta.labels());
    check.annotations(METADATA.child("annotations"), meta.annotations());
    owners(meta, check);
}

fn owners(meta: ObjectMeta, check: &mut FieldCheck) {
    let at = METADATA.child("ownerReferences");
    let mut controller = None;
    for (index, owner) in meta.owner_references().iter().enumerate() {
        validate_owner(owner, if check.has(OWNERS_ARE_INDEXED) { at.index(index) } else { at }, check);
        if owner.controller() == Some(true) && !check.has_too_many_errors() {
            let this = format!("{}/{}", owner.kind(), owner.name());
            let Some(first) = &controller else {
                controller = Some(this);
                continue;
            };
            let why = "Only one reference can have Controller set to true. Found \"true\" in references for";
            check.invalid(at, quoted(meta.owner_references().json()), format!("{why} {first} and {this}"));
        }
    }
}

/// One of Kubernetes' own, or one that is fully qualified.
pub(crate) fn is_standard_finalizer(name: &str) -> bool {
    name.contains('/') || matches!(name, "kubernetes" | "orphan" | "foregroundDeletion")
}

fn validate_owner(owner: OwnerReference, at: Path, check: &mut FieldCheck) {
    let (group, version) = Kind::split(owner.api_version());
    let is_required = check.has(OWNERS_ARE_INDEXED);
    if owner.api_version().is_empty() && is_required {
        check.required(at.child("apiVersion"), "must not be empty");
    } else if version.is_empty() || version.contains('/') {
        let why = check.since(
            SHOWS_OWNER_VERSION_FORM,
            "must be <group>/<version> or <version>",
            "version must not be empty",
        );
        check.invalid(at.child("apiVersion"), owner.api_version(), why);
    }

    for (field, text) in [("kind", owner.kind()), ("name", owner.name()), ("uid", owner.uid())] {
        if !text.is_empty() {
            continue;
        }
        if is_required {
            check.required(at.child(field), "must not be empty");
        } else if check.has(TERSE_MESSAGES) {
            check.invalid(at.child(field), text, "must not be empty");
        } else {
            check.invalid(at.child(field), text, format!("{field} must not be empty"));
        }
    }
    if group.is_empty() && version == "v1" && owner.kind() == "Event" {
        check.invalid(at, quoted(owner.json()), "/v1, Kind=Event is disallowed from being an owner");
    }
}
