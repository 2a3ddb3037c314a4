//! What the kinds that keep pods running share: a selector, a template, rolling updates and counts in their status.
//!
//! Upstream: `pkg/apis/apps/validation`.

use crate::{
    Context,
    check::{FieldCheck, NEGATIVE, SPEC, STATUS, quoted, same_spec},
    formats,
    kinds::pod::name_warning,
    pod,
    rules::drop_gated,
    selectors,
};
use kadmit_api::{
    Change, Gate, Release, View,
    field::{BadValue, Path},
    selector::Selector,
    view::{IntOrString, read},
    views::{apps_v1::Deployment, core_v1::PodTemplateSpec, meta_v1::LabelSelector},
};
use serde_json::Value;

pub(crate) const TEMPLATE: Path = Path::new("spec.template");

/// An update is no longer first validated as if it were new. Case: `versions/v1-33-rare-rules`.
pub(crate) const VALIDATES_ONCE: Change = Change::since(Release::V1_34);
/// An amount that may be a percentage is quoted as it was written, and no longer as a struct.
/// Case: `versions/corners-1-33`.
const AMOUNTS_AS_WRITTEN: Change = Change::since(Release::V1_34);

/// Checks the selector of a spec, and compiles it if it can. `kind` is what an error calls the object.
pub(crate) fn selector(spec: &Value, kind: &str, check: &mut FieldCheck) -> Option<Selector> {
    let at = SPEC.child("selector");
    let selector = read::<LabelSelector>(spec, "selector");
    if selector.present().is_none() {
        check.required(at, "");
    } else {
        check.selector(at, selector);
        if selectors::is_empty(selector) {
            check.invalid(at, quoted(selector.json()), format!("empty selector is invalid for {kind}"));
        }
    }
    Selector::compile(selector).ok()
}

pub(crate) fn selects(selector: &Selector, template: PodTemplateSpec, at: Path, check: &mut FieldCheck) {
    if !selector.matches(template.metadata().labels()) {
        mismatch(template, at, check);
    }
}

pub(crate) fn mismatch(template: PodTemplateSpec, at: Path, check: &mut FieldCheck) {
    let labels = check.as_sent(at.child("metadata.labels"), template.metadata().labels().json());
    let labels = BadValue::Typed("map[string]string", labels);
    check.invalid(at.child("metadata.labels"), labels, "`selector` does not match template `labels`");
}

/// The selector and template of a ReplicaSet or a Deployment.
pub(crate) fn replicated(spec: &Value, check: &mut FieldCheck) {
    let Some(selector) = selector(spec, "deployment", check) else {
        return check.invalid(SPEC.child("selector"), quoted(read(spec, "selector")), "invalid label selector");
    };
    let template = read(spec, "template");
    selects(&selector, template, TEMPLATE, check);
    pod::spec::template(template, &[], TEMPLATE, check);
    if read::<i64>(spec, "replicas") > 1 {
        disks_are_read_only(template, check);
    }
    validate_long_running(template, "ReplicaSet", check);
}

/// Only one node can write to a disk of GCE. Scenario: `replicated-disk`.
pub(crate) fn disks_are_read_only(template: PodTemplateSpec, check: &mut FieldCheck) {
    if check.on(Gate::SkipReadOnlyValidationGCE) {
        return;
    }
    for (index, volume) in template.spec().volumes().iter().enumerate() {
        if volume.gce_persistent_disk().present().is_some_and(|disk| !disk.read_only()) {
            let at = TEMPLATE.item("spec.volumes", index);
            let why = "must be true for replicated pods > 1; \
                       GCE PD can only be mounted on multiple machines if it is read-only";
            check.invalid(at.child("gcePersistentDisk.readOnly"), false, why);
        }
    }
}

pub(crate) fn validate_long_running(template: PodTemplateSpec, kind: &str, check: &mut FieldCheck) {
    check.one_of(TEMPLATE.child("spec.restartPolicy"), template.spec().restart_policy(), &["Always"]);
    if template.spec().active_deadline_seconds().is_some() {
        let why = format!("activeDeadlineSeconds in {kind} is not Supported");
        check.forbidden(TEMPLATE.child("spec.activeDeadlineSeconds"), why);
    }
}

/// The warnings about a new object's name, and about a new or changed spec's template.
pub(crate) fn warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let mut warnings = Vec::new();
    if old.is_none() {
        warnings.extend(name_warning(object, "Pod names and hostnames", context));
    }
    warnings.extend(template_warnings(object, old, context));
    warnings
}

pub(crate) fn template_warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let generation = |object| kadmit_api::view::metadata(object).generation();
    if old.is_some_and(|old| generation(old) == generation(object) && same_spec(old, object)) {
        return Vec::new();
    }
    pod::warnings::of(template_of(object), TEMPLATE, context.features)
}

/// Every workload has its template where a Deployment does.
fn template_of(workload: &Value) -> PodTemplateSpec<'_> {
    Deployment::of(workload).spec().template()
}

/// Drops the gated fields of the template in the spec.
pub(crate) fn drop_disabled(
    object: &mut Value,
    old: Option<&Value>,
    context: &Context,
) -> Result<(), kadmit_api::Status> {
    if let Some(template) = object.pointer_mut("/spec/template") {
        pod::gates::drop_disabled_in_template(template, old.map(template_of), context.features);
    }
    Ok(())
}

/// The counts in a status: none is negative, and the first of each pair is at most the second, which the error names.
pub(crate) fn counts(object: &Value, fields: &[&str], bounds: &[(&str, &str, &str)], check: &mut FieldCheck) {
    let status = read(object, "status");
    check.all_non_negative(STATUS, status, fields);
    for (field, most, name) in bounds {
        if read::<i64>(status, field) > read(status, most) {
            check.invalid(STATUS.child(field), read::<i64>(status, field), format!("cannot be greater than {name}"));
        }
    }
}

pub(crate) fn collisions_only_grow(object: &Value, old: &Value, check: &mut FieldCheck) {
    let now = Deployment::of(object).status().collision_count();
    let before = Deployment::of(old).status().collision_count();
    if now < before {
        check.invalid(STATUS.child("collisionCount"), now.unwrap_or_default(), "cannot be decremented");
    }
}

pub(crate) fn drop_disabled_status(object: &mut Value, old: &Value, context: &Context) {
    if !context.features.on(Gate::DeploymentReplicaSetTerminatingReplicas) {
        drop_gated(object, Some(old), &["status.terminatingReplicas"]);
    }
}

/// The number in an amount, be it a percentage or not.
pub(crate) fn number(amount: &Value) -> i64 {
    let Some(text) = amount.as_str() else { return i64::of(amount) };
    let digits = text.strip_suffix('%').unwrap_or(text);
    let is_number = formats::is_made_of(digits, |byte| byte.is_ascii_digit());
    digits.parse().unwrap_or(if is_number { i64::MAX } else { 0 })
}

/// An update strategy of an unknown type, which upstream quotes whole, in its internal layout.
pub(crate) fn strategy_dump(type_: &str, rolling: &Value, check: &FieldCheck) -> BadValue {
    let type_ = Value::from(type_);
    let is_bare = rolling.is_null();
    BadValue::Raw(if check.has(AMOUNTS_AS_WRITTEN) {
        let unavailable = rolling.get("maxUnavailable").cloned().unwrap_or(0.into());
        let surge = rolling.get("maxSurge").cloned().unwrap_or(0.into());
        let amounts = format!(r#"{{"MaxUnavailable":{unavailable},"MaxSurge":{surge}}}"#);
        format!(r#"{{"Type":{type_},"RollingUpdate":{}}}"#, if is_bare { "null" } else { &amounts })
    } else {
        let kind = check.context.resource.kind.name;
        let update = if kind == "DaemonSet" { "Update" } else { "" };
        let pointer = if is_bare { "nil" } else { "set" };
        format!("apps.{kind}{update}Strategy{{Type:{type_}, RollingUpdate:(*apps.RollingUpdate{kind})({pointer})}}")
    })
}

impl FieldCheck<'_> {
    pub fn count_or_percent(&mut self, at: Path, amount: &Value) {
        match IntOrString::of(amount) {
            IntOrString::Int(count) if count < 0 => self.invalid(at, count, NEGATIVE),
            IntOrString::Int(_) => {}
            IntOrString::String(text) => {
                let shown = self.int_or_string(amount);
                self.invalid_each(at, shown, formats::percent(text));
            }
        }
    }

    pub fn at_most_all(&mut self, at: Path, amount: &Value) {
        if amount.as_str().is_some_and(|text| formats::percent(text).is_empty()) && number(amount) > 100 {
            let shown = self.int_or_string(amount);
            self.invalid(at, shown, "must not be greater than 100%");
        }
    }

    pub fn int_or_string(&self, amount: &Value) -> BadValue {
        let dump = || match IntOrString::of(amount) {
            IntOrString::Int(number) => format!("intstr.IntOrString{{Type:0, IntVal:{number}, StrVal:\"\"}}"),
            IntOrString::String(_) => format!("intstr.IntOrString{{Type:1, IntVal:0, StrVal:{amount}}}"),
        };
        if self.has(AMOUNTS_AS_WRITTEN) { amount.clone().into() } else { BadValue::Raw(dump()) }
    }
}
