//! The resources of a pod as a whole, which must cover its containers'.
//!
//! Upstream: `pkg/apis/core/validation`.

use super::spec::PodContext;
use crate::{check::FieldCheck, kinds::pod::container_totals, resources::is_huge_pages};
use kadmit_api::{field::Path, views::core_v1::*};

pub(super) fn validate(pod: &PodContext, spec_at: Path, check: &mut FieldCheck) {
    let spec = pod.spec;
    let Some(own) = spec.resources().present() else { return };
    let at = spec_at.child("resources");
    if spec.os().name() == "windows" {
        return check.forbidden(at, "may not be set for a windows pod");
    }
    if !own.claims().is_empty() || check.was_sent_empty(at.child("claims")) {
        check.forbidden(at.child("claims"), "claims may not be set for Resources at pod-level");
    }

    check.requirements(at, own.limits(), own.requests(), name);
    super::containers::claims(own.claims(), pod, at.child("claims"), check);
    for (name, total) in container_totals(spec, ResourceRequirements::requests) {
        if let Some(request) = own.requests().get(&name)
            && request < total
        {
            let why = format!("must be greater than or equal to aggregate container requests of {total}");
            check.invalid(at.entry("requests", &name), request, why);
        }
    }

    for (name, total) in container_totals(spec, ResourceRequirements::limits) {
        if let Some(limit) = own.limits().get(&name)
            && is_huge_pages(&name)
            && limit < total
        {
            let why = format!("must be greater than or equal to aggregate container limits of {total}");
            check.invalid(at.entry("limits", &name), limit, why);
        }
    }

    for (index, container) in spec.containers().iter().enumerate() {
        for (name, limit) in container.resources().limits().iter() {
            if let Some(most) = own.limits().get(name)
                && limit > most
            {
                let why = format!("must be less than or equal to pod limits of {most}");
                check.invalid(at.item("containers", index).key(name).child("limits"), limit, why);
            }
        }
    }
}

fn name(check: &mut FieldCheck, at: Path, name: &str) {
    if !check.passes(|check| check.resource_name(at, name)) {
        check.resource_name(at, name);
    } else if !is_huge_pages(name) {
        check.one_of(at, name, &["cpu", "hugepages-", "memory"]);
    }
}
