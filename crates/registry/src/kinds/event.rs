//! Events: one object, in the core group and in the stricter `events.k8s.io`.
//!
//! Upstream: `pkg/apis/core/validation/events.go`, `pkg/apis/events/v1/conversion.go`.

use crate::{
    Context,
    check::FieldCheck,
    rules::{CREATES_ON_UPDATE, Rules},
};
use kadmit_api::Features;
use kadmit_api::{
    Kind, Resource, Status, View,
    field::Path,
    names,
    view::{metadata, metadata_mut, read},
    views::{core_v1, events_v1},
};
use serde_json::Value;

const ROOT: Path = Path::new("");

/// What `events.k8s.io` calls each field that it may not change, and what errors call it.
const RENAMED: &[(&str, &str)] = &[
    ("regarding", "involvedObject"),
    ("reason", "reason"),
    ("note", "message"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
    ("type", "type"),
    ("eventTime", "eventTime"),
    ("action", "action"),
    ("related", "related"),
    ("reportingController", "reportingController"),
    ("reportingInstance", "reportingInstance"),
];

pub(super) static RULES: Rules =
    Rules { endpoint_options: CREATES_ON_UPDATE, prepare, validate, convert, ..Rules::NONE };

/// The server cannot convert ownership from one group to the other, and forgets it. Case: `gaps/events-in-two-groups`.
fn prepare(event: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    if old.is_some() {
        let is_of_this_group = |entry: &Value| Kind::split(read(entry, "apiVersion")).0 == context.resource.group;
        metadata_mut(event).managed_fields().retain(is_of_this_group);
    }
    Ok(())
}

fn convert(event: &mut Value, to: &Resource, _: &Features) {
    let Some(fields) = event.as_object_mut() else { return };
    for &(new_name, in_errors) in RENAMED {
        let core_name = if in_errors == "reportingController" { "reportingComponent" } else { in_errors };
        let (from, into) = if to.group.is_empty() { (new_name, core_name) } else { (core_name, new_name) };
        if let Some(value) = fields.remove(from) {
            fields.insert(into.to_owned(), value);
        }
    }
}

fn validate(event: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let resource = check.context.resource;
    let in_core = core_v1::Event::of(event);
    let in_events = events_v1::Event::of(event);
    let (subject, reporter, message) = if resource.group.is_empty() {
        (in_core.involved_object(), in_core.reporting_component(), in_core.message())
    } else {
        (in_events.regarding(), in_events.reporting_controller(), in_events.note())
    };

    let own = metadata(event).namespace();
    let theirs = subject.namespace();
    let is_timed = !in_core.event_time().is_empty();
    let misplaced = match theirs {
        "" => own != "default" && !(is_timed && own == "kube-system"),
        _ => own != theirs && !is_timed,
    };
    if misplaced {
        check.invalid("involvedObject.namespace", theirs, "does not match event.namespace");
    }
    if is_timed {
        check.given(Path::new("reportingComponent"), reporter);
        check.format(Path::new("reportingComponent"), reporter, names::qualified_name);
        for field in ["reportingInstance", "action", "reason"] {
            check.given(Path::new(field), read(event, field));
            at_most(read(event, field), field, 128, check);
        }
        at_most(message, "message", 1024, check);
    }

    if !resource.group.is_empty() && resource.version == "v1" {
        validate_strictly(event, old, check);
    }
}

fn at_most(text: &str, field: &str, most: usize, check: &mut FieldCheck) {
    if text.len() > most {
        check.invalid(field, "", format!("can have at most {most} characters"));
    }
}

fn validate_strictly(event: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    check.metadata_or_update(event, old, names::dns_subdomain);
    let series = events_v1::Event::of(event).series();
    let keeps_series = old.is_some_and(|old| events_v1::Event::of(old).series() == series);
    if !keeps_series && series.present().is_some() {
        if series.count() < 2 {
            check.invalid("series.count", "", "should be at least 2");
        }
        check.all_given(Path::new("series"), series.json(), &["lastObservedTime"]);
    }
    if let Some(old) = old {
        for (own, name) in RENAMED {
            check.immutable(Path::new(name), read(event, own), read(old, own));
        }
        return;
    }

    check.all_given(ROOT, event, &["eventTime"]);
    let type_ = events_v1::Event::of(event).type_();
    if !matches!(type_, "Normal" | "Warning") {
        check.invalid("type", "", format!("has invalid value: {type_}"));
    }
    for name in ["firstTimestamp", "lastTimestamp", "count", "source"] {
        if RENAMED.iter().any(|(own, core)| *core == name && !kadmit_api::go::is_empty(&event[own])) {
            check.invalid(name, "", "needs to be unset");
        }
    }
}
