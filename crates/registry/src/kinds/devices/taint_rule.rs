//! DeviceTaintRules, which taint devices from outside their slices.
//!
//! Upstream: `pkg/apis/resource/validation`, `pkg/registry/resource/devicetaintrule`.

use super::{pool_name, validate_taint};
use crate::{
    Context,
    check::{FieldCheck, SPEC, STATUS},
    rules::{GenerationRule, RETURNS_DELETED, Rules, keep_metadata},
};
use kadmit_api::{
    Editor, Status, View, names,
    views::resource_v1::{DeviceTaintRule, DeviceTaintRuleMut},
};
use serde_json::Value;

pub(in crate::kinds) static RULES: Rules = Rules {
    endpoint_options: RETURNS_DELETED,
    generation: GenerationRule::Spec,
    prepare,
    prepare_status: |object, old, _| keep_metadata(object, old),
    validate,
    validate_status,
    ..Rules::NONE
};

/// A new effect counts from now, unless the client names a time.
fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let taint = DeviceTaintRule::of(object).spec().taint();
    let before = old.map(|old| DeviceTaintRule::of(old).spec().taint());
    let is_stale =
        before.is_some_and(|before| before.effect() != taint.effect() && before.time_added() == taint.time_added());
    if is_stale || taint.time_added().is_none() {
        DeviceTaintRuleMut::of(object).spec().taint().time_added().set(context.now);
    }
    Ok(())
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = DeviceTaintRule::of(object).spec();
    let selector = spec.device_selector();
    let at = SPEC.child("deviceSelector");
    check.metadata_or_update(object, old, names::dns_subdomain);
    if let Some(driver) = selector.driver() {
        check.csi_driver_name(at.child("driver"), driver);
    }
    if let Some(pool) = selector.pool() {
        pool_name(pool, at.child("pool"), check);
    }
    if let Some(device) = selector.device() {
        check.format(at.child("device"), device, names::dns_label);
    }
    validate_taint(spec.taint(), SPEC.child("taint"), check);
}

fn validate_status(object: &Value, _: &Value, check: &mut FieldCheck) {
    let conditions = DeviceTaintRule::of(object).status().conditions();
    check.conditions(STATUS.child("conditions"), conditions);
    check.at_most_items(STATUS.child("conditions"), conditions.len(), 8);
}
