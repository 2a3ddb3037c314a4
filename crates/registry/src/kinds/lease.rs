//! Leases.
//!
//! Upstream: `pkg/apis/coordination/validation`, `pkg/registry/coordination/lease`.

use crate::{
    EndpointOptions,
    check::{FieldCheck, SPEC},
    rules::{CREATES_ON_UPDATE, Rules, drop_gated},
};
use kadmit_api::{Gate, View, names, views::coordination_v1::Lease};
use serde_json::Value;

pub(super) static RULES: Rules = Rules {
    endpoint_options: EndpointOptions { require_resource_version: true, ..CREATES_ON_UPDATE },
    prepare: |object, old, context| {
        if !context.features.on(Gate::CoordinatedLeaderElection) {
            drop_gated(object, old, &["spec.strategy"]);
            drop_gated(object, old, &["spec.preferredHolder"]);
        }
        Ok(())
    },
    validate,
    ..Rules::NONE
};

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = Lease::of(object).spec();
    // Unlike most built-in kinds, it takes finalizers of any name.
    let meta = Lease::of(object).metadata();
    match old {
        Some(old) => crate::metadata::validate_update(meta, Lease::of(old).metadata(), check.context, check),
        None => crate::metadata::validate(meta, names::dns_subdomain, check.context, check),
    }
    if let Some(seconds) = spec.lease_duration_seconds()
        && seconds <= 0
    {
        check.invalid(SPEC.child("leaseDurationSeconds"), seconds, "must be greater than 0");
    }

    check.non_negative(SPEC.child("leaseTransitions"), spec.lease_transitions());
    if let Some(strategy) = spec.strategy() {
        // The server names the field twice.
        let at = SPEC.child("strategy.strategy");
        if strategy.contains('/') {
            check.format(at, strategy, names::qualified_name);
        } else {
            check.one_of(at, strategy, &["OldestEmulationVersion"]);
        }
    }
    if !spec.preferred_holder().unwrap_or_default().is_empty() && spec.strategy().unwrap_or_default().is_empty() {
        check.forbidden(SPEC.child("preferredHolder"), "may only be specified if `strategy` is defined");
    }
}
