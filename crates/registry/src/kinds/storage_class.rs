//! StorageClasses and VolumeAttributesClasses.
//!
//! Upstream: `pkg/apis/storage/validation`, `pkg/registry/storage/{storageclass,volumeattributesclass}`.

use crate::{
    Context,
    check::{FieldCheck, Seen, quoted},
    rules::{RETURNS_DELETED, Rules, VALIDATED_ONCE},
};
use kadmit_api::{
    Change, Editor, Features, Release, View,
    field::{Path, Problem},
    names,
    view::Map,
    views::storage_v1::*,
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// The errors about an update have the usual words, and an empty map is no change. Case: `versions/v1-36-objects`.
const FIELDS_ARE_IMMUTABLE: Change = Change::since(Release::V1_36);

pub(super) static RULES: Rules =
    Rules { endpoint_options: RETURNS_DELETED, default, validate, warnings, ..Rules::NONE };
pub(super) static ATTRIBUTES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    validates_twice: |features| !features.has(VALIDATED_ONCE),
    validate: validate_attributes,
    ..Rules::NONE
};

fn default(object: &mut Value, _: &Features) {
    let mut class = StorageClassMut::of(object);
    class.reclaim_policy().or("Delete");
    class.volume_binding_mode().or("Immediate");
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let class = StorageClass::of(object);
    check.metadata(object, names::dns_subdomain);
    provisioner(class.provisioner(), Path::new("provisioner"), check);
    parameters(class.parameters(), check);
    check.one_of(Path::new("reclaimPolicy"), class.reclaim_policy().filter(|it| !it.is_empty()), &["Delete", "Retain"]);
    check.one_of(Path::new("volumeBindingMode"), class.volume_binding_mode(), &["Immediate", "WaitForFirstConsumer"]);
    topologies(class, check);
    if let Some(old) = old {
        check.metadata_update(object, old);
        let fields = ["parameters", "provisioner", "reclaimPolicy"];
        if check.has(FIELDS_ARE_IMMUTABLE) {
            check.all_immutable(Path::new(""), object, old, &fields);
        } else {
            fixed(object, old, &fields, check);
        }
        check.all_immutable(Path::new(""), object, old, &["volumeBindingMode"]);
    }
}

fn validate_attributes(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let class = VolumeAttributesClass::of(object);
    if let Some(old) = old {
        check.metadata_update(object, old);
        fixed(object, old, &["driverName", "parameters"], check);
    }
    check.metadata(object, names::dns_subdomain);
    provisioner(class.driver_name(), Path::new("driverName"), check);
    if class.parameters().is_empty() {
        check.required("parameters", "must contain at least one key/value pair");
    }
    parameters(class.parameters(), check);
}

/// The comparison is exact, so even an empty map is a change.
fn fixed(object: &Value, old: &Value, fields: &[&str], check: &mut FieldCheck) {
    for field in fields {
        if check.as_sent(Path::new(field), &object[field]) != old[field] {
            check.forbidden(field, format!("updates to {field} are forbidden."));
        }
    }
}

fn provisioner(name: &str, at: Path, check: &mut FieldCheck) {
    if check.given(at, name) {
        check.format(at, &name.to_lowercase(), names::qualified_name);
    }
}

fn parameters(parameters: Map<&str>, check: &mut FieldCheck) {
    if parameters.len() > 512 {
        return check.add("parameters", Problem::TooLong(512), "");
    }
    if parameters.contains_key("") {
        check.invalid("parameters", "", "field can not be empty.");
    }
    if parameters.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > 256 << 10 {
        check.add("parameters", Problem::TooLong(256 << 10), "");
    }
}

fn topologies(class: StorageClass, check: &mut FieldCheck) {
    let root = Path::new("allowedTopologies");
    let mut earlier_terms = BTreeMap::new();
    for (index, term) in class.allowed_topologies().iter().enumerate() {
        let at = root.index(index);
        let at = at.child("matchLabelExpressions");
        let mut meaning = BTreeMap::new();
        for (index, expression) in term.match_label_expressions().iter().enumerate() {
            let at = at.index(index);
            let mut values = Seen::new();
            if expression.values().is_empty() {
                check.required(at.child("values"), "");
            }
            for (index, value) in expression.values().iter().enumerate() {
                if values.repeats(value) {
                    check.duplicate(at.item("values", index), value);
                }
            }
            check.format(at.child("key"), expression.key(), names::qualified_name);
            if meaning.insert(expression.key(), BTreeSet::from_iter(expression.values())).is_some() {
                check.duplicate(at.child("key"), quoted(&expression.key().into()));
            }
        }
        if meaning.is_empty() {
            check.duplicate(at, "");
        }
        let earlier = earlier_terms.entry(meaning).or_insert(0);
        for _ in 0..*earlier {
            if check.has_too_many_errors() {
                break;
            }
            check.duplicate(at, "");
        }
        *earlier += 1;
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let mut warnings = Vec::new();
    for (term, topology) in StorageClass::of(object).allowed_topologies().iter().enumerate() {
        for (index, expression) in topology.match_label_expressions().iter().enumerate() {
            let advice = crate::node_labels::deprecation(expression.key(), context.features);
            if context.features.has(crate::node_labels::STORAGE_WARNS)
                && let Some(advice) = advice
            {
                warnings.push(format!("allowedTopologies[{term}].matchLabelExpressions[{index}].key: {advice}"));
            }
        }
    }
    warnings
}
