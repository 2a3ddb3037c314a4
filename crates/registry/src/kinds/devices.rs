//! Dynamic resource allocation: DeviceClasses, and the rules that they share with claims and slices.
//!
//! Upstream: `pkg/apis/resource/validation`, `pkg/registry/resource`.

pub(super) mod claim;
pub(super) mod slice;
pub(super) mod taint_rule;

mod allocation;
mod capacity;
mod rights;
mod selector;

use crate::{
    check::{FieldCheck, SPEC, Seen},
    resources,
    rules::{GenerationRule, RETURNS_DELETED, Rules, VALIDATED_ONCE, drop_gated},
};
use kadmit_api::{
    Change, Gate, Release, View,
    field::{Path, Problem},
    names,
    view::List,
    views::resource_v1::*,
};
use serde_json::Value;

/// Of selectors, configurations, requests and constraints.
const MOST_ITEMS: usize = 32;
const MOST_JSON_BYTES: usize = 10 << 10;
/// A taint may have the effect `None`. Case: `versions/v1-36-devices`.
const TAINTS_MAY_ONLY_INFORM: Change = Change::since(Release::V1_35);
/// Several errors have the general words of declarative validation. Case: `versions/v1-37-devices`.
const IN_THE_WORDS_OF_TAGS: Change = Change::since(Release::V1_37);
/// A list that is too long is not looked into, a repeated key is blamed on its item, and the complaints about names are
/// those of the declarative rules.
/// Case: `versions/v1-35-devices`.
const AS_DECLARATIVE: Change = Change::since(Release::V1_35);

pub(super) static CLASS: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    generation: GenerationRule::Spec,
    prepare: |object, old, context| {
        if !context.features.on(Gate::DRAExtendedResource) {
            drop_gated(object, old, &["spec.extendedResourceName"]);
        }
        Ok(())
    },
    validates_twice: |features| !features.has(VALIDATED_ONCE),
    validate: validate_class,
    ..Rules::NONE
};

fn validate_class(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = DeviceClass::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    selector::validate_all(spec.selectors(), SPEC.child("selectors"), check);
    each(spec.config(), MOST_ITEMS, SPEC.child("config"), check, |config, at, check| {
        opaque(config.opaque(), at, check)
    });
    if let Some(name) = spec.extended_resource_name()
        && !resources::is_extended(name)
    {
        let whys = check.since(
            IN_THE_WORDS_OF_TAGS,
            extended_resource_name(name),
            vec!["must be a valid extended resource name".to_owned()],
        );
        check.invalid_each(SPEC.child("extendedResourceName"), name, whys);
    }
}

fn extended_resource_name(name: &str) -> Vec<String> {
    let mut complaints = Vec::new();
    if !name.contains('/') {
        complaints.push("a name must be a domain-prefixed path, such as 'example.com/my-prop'".to_owned());
    } else if name.contains("kubernetes.io/") {
        complaints.push("must not have \"kubernetes.io/\" domain".to_owned());
    }
    if name.starts_with("requests.") {
        complaints.push("must not have \"requests.\" prefix".to_owned());
    }
    complaints.extend(names::qualified_name(&format!("requests.{name}")));
    complaints
}

fn effects(check: &FieldCheck) -> &'static [&'static str] {
    check.since(TAINTS_MAY_ONLY_INFORM, &["NoExecute", "NoSchedule", "None"][..], &["NoExecute", "NoSchedule"])
}

fn validate_taint(taint: DeviceTaint, at: Path, check: &mut FieldCheck) {
    check.format(at.child("key"), taint.key(), names::qualified_name);
    check.format(at.child("value"), taint.value(), names::label_value);
    check.required_one_of(at.child("effect"), taint.effect(), effects(check));
}

/// Validates each item, and then their number.
fn each<'a, T: View<'a>>(
    items: List<'a, T>,
    most: usize,
    at: Path,
    check: &mut FieldCheck,
    validate: impl Fn(T, Path, &mut FieldCheck),
) {
    if check.has(AS_DECLARATIVE) && !check.at_most_items(at, items.len(), most) {
        return;
    }
    for (index, item) in items.iter().enumerate() {
        validate(item, at.index(index), check);
    }
    check.at_most_items(at, items.len(), most);
}

/// Reports the items whose key, in that field of theirs, an earlier item has.
fn unique<'a>(keys: impl IntoIterator<Item = &'a str>, at: Path, field: &str, check: &mut FieldCheck) {
    let mut seen = Seen::new();
    for (index, key) in keys.into_iter().enumerate() {
        if seen.repeats(key) {
            let field = check.since(AS_DECLARATIVE, "", field);
            check.duplicate(at.index(index).child(field), key);
        }
    }
}

fn opaque(config: OpaqueDeviceConfiguration, parent: Path, check: &mut FieldCheck) {
    let at = parent.child("opaque");
    if config.present().is_none() {
        return check.required(at, "");
    }
    check.csi_driver_name(at.child("driver"), config.driver());
    json_object(config.parameters(), at.child("parameters"), check);
}

fn json_object(value: &Value, at: Path, check: &mut FieldCheck) {
    if value.is_null() {
        check.required(at, "");
    } else if value.to_string().len() > MOST_JSON_BYTES {
        check.add(at, Problem::TooLong(MOST_JSON_BYTES), "");
    } else if !value.is_object() {
        check.invalid(at, "<value omitted>", "must be a valid JSON object");
    }
}

fn pool_name(name: &str, at: Path, check: &mut FieldCheck) {
    if check.given(at, name) {
        check.at_most_bytes(at, name, 253);
        for part in name.split('/') {
            check.format(at, part, names::dns_subdomain);
        }
    }
}

/// The name of an attribute or a capacity, with or without a domain. One with two slashes is not looked at.
fn qualified_name(name: &str, at: Path, check: &mut FieldCheck) {
    match name.split('/').collect::<Vec<_>>()[..] {
        [""] => check.required(at, "name required"),
        [identifier] => c_identifier(identifier, at, check),
        [domain, identifier] => {
            match domain {
                "" => empty_part(at, check.since(IN_THE_WORDS_OF_TAGS, "prefix", "the domain"), check),
                _ => check.csi_driver_name(at, domain),
            }
            match identifier {
                "" => empty_part(at, check.since(IN_THE_WORDS_OF_TAGS, "name", "the name"), check),
                _ => c_identifier(identifier, at, check),
            }
        }
        _ => {}
    }
}

fn empty_part(at: Path, part: &str, check: &mut FieldCheck) {
    let why = format!("{part} must not be empty");
    if check.has(AS_DECLARATIVE) { check.invalid(at, "", why) } else { check.required(at, why) }
}

fn c_identifier(name: &str, at: Path, check: &mut FieldCheck) {
    check.at_most_bytes(at, name, 32);
    if name.starts_with(|first: char| first.is_ascii_digit())
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        let rule = "a valid C identifier must start with alphabetic character or '_', \
            followed by a string of alphanumeric characters or '_'";
        check.invalid(at, name, names::mismatch(rule, "[A-Za-z_][A-Za-z0-9_]*", &["my_name", "MY_NAME", "MyName"]));
    }
}

fn binding_conditions(bound: List<&str>, failed: List<&str>, at: Path, check: &mut FieldCheck) {
    let bound_at = at.child("bindingConditions");
    let failed_at = at.child("bindingFailureConditions");
    for (conditions, at) in [(bound, bound_at), (failed, failed_at)] {
        each(conditions, 4, at, check, |condition, at, check| check.format(at, condition, names::qualified_name));
    }
    unique(bound, bound_at, "", check);
    let bound_set = Seen::from_iter(bound);
    let mut seen = Seen::new();
    for (index, condition) in failed.iter().enumerate() {
        if seen.repeats(condition) {
            check.duplicate(failed_at.index(index), condition);
        }
        if bound_set.contains(condition) {
            let why = "bindingFailureConditions must not overlap with bindingConditions";
            check.invalid(failed_at.index(index), condition, why);
        }
    }

    if bound.is_empty() && !failed.is_empty() {
        let sent = check.as_sent(bound_at, bound.json());
        check.invalid(bound_at, sent, "bindingConditions are required to use bindingFailureConditions");
    }
    if failed.is_empty() && !bound.is_empty() {
        let why = "bindingFailureConditions are required to use bindingConditions";
        let sent = check.as_sent(failed_at, failed.json());
        check.invalid(failed_at, sent, why);
    }
}
