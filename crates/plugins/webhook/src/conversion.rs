//! Some fields are settled not by defaulting, but when upstream converts the object back to its internal type. It does
//! that after the last webhook and not between two, so the next webhook sees them as they were written.
//!
//! Upstream: `pkg/apis/core/v1/conversion.go`.

use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{Change, Release, Resource, decode::Empties};
use serde_json::Value;

/// A pod's late fields are settled by defaulting after all. Case: `versions/v1-37-between-webhooks`.
const PODS_SETTLE_AT_ONCE: Change = Change::since(Release::V1_37);

/// Fields of one struct that the conversion settles together.
struct LateFields {
    /// None for any kind.
    kind: Option<&'static str>,
    places: &'static [&'static str],
    fields: &'static [&'static str],
    is_unsettled: fn(&Value) -> bool,
}

const LATE_FIELDS: [LateFields; 4] = [
    LateFields {
        kind: None,
        places: &["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/template/spec"],
        fields: &["serviceAccount", "serviceAccountName"],
        is_unsettled: |spec| spec["serviceAccount"] != spec["serviceAccountName"],
    },
    LateFields {
        kind: Some("Pod"),
        places: &["/spec"],
        fields: &["terminationGracePeriodSeconds"],
        is_unsettled: |spec| spec["terminationGracePeriodSeconds"].as_i64().is_some_and(i64::is_negative),
    },
    LateFields {
        kind: Some("Pod"),
        places: &["/status"],
        fields: &["podIP", "podIPs"],
        is_unsettled: |status| status["podIP"] != status["podIPs"][0]["ip"],
    },
    LateFields {
        kind: Some("Secret"),
        places: &[""],
        fields: &["data", "stringData"],
        is_unsettled: |secret| !secret["stringData"].is_null(),
    },
];

/// Fills in the defaults of a patched object, and leaves the late fields as they are.
pub(crate) fn default_only(object: &mut Value, empties: &mut Empties, resource: &Resource, cluster: &dyn Cluster) {
    let unsettled = unsettled(object, resource, cluster);
    cluster.fill_defaults(resource, object, empties);
    for Unsettled { place, fields, written } in unsettled {
        let Some(Value::Object(defaulted)) = object.pointer_mut(place) else { continue };
        for &field in fields {
            match written.get(field) {
                Some(value) => defaulted.insert(field.to_owned(), value.clone()),
                None => defaulted.remove(field),
            };
        }
        defaulted.sort_keys();
    }
}

/// After the last webhook: settles the late fields.
pub(crate) fn settle(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let resource = request.resource;
    if request.object().is_none_or(|object| unsettled(object, resource, cluster).is_empty()) {
        return Ok(());
    }
    request.changing(Stage::Defaulting, "defaulting", |request| {
        if let Some((object, empties)) = request.object_and_empties() {
            cluster.fill_defaults(resource, object, empties);
        }
        Ok(())
    })
}

/// A struct that the conversion would change.
struct Unsettled {
    place: &'static str,
    fields: &'static [&'static str],
    written: Value,
}

fn unsettled(object: &Value, resource: &Resource, cluster: &dyn Cluster) -> Vec<Unsettled> {
    let mut found = Vec::new();
    for late in &LATE_FIELDS {
        let is_custom = resource.schema.is_none();
        if is_custom || late.kind.is_some_and(|kind| kind != resource.kind.name) {
            continue;
        }
        if late.kind != Some("Secret") && cluster.features().has(PODS_SETTLE_AT_ONCE) {
            continue;
        }
        for &place in late.places {
            if let Some(written) = object.pointer(place)
                && (late.is_unsettled)(written)
            {
                found.push(Unsettled { place, fields: late.fields, written: written.clone() });
            }
        }
    }
    found
}
