//! Some fields are settled not by defaulting, but when upstream converts the object back to its internal type. It does that
//! after the last webhook and not between two, so the next webhook sees them as they were written.

use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::{Resource, decode::Empties};
use serde_json::Value;

/// Fields of one struct that the conversion settles together.
struct Late {
    /// None for any kind.
    kind: Option<&'static str>,
    places: &'static [&'static str],
    fields: &'static [&'static str],
    is_unsettled: fn(&Value) -> bool,
}

const LATE: [Late; 4] = [
    Late {
        kind: None,
        places: &["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/template/spec"],
        fields: &["serviceAccount", "serviceAccountName"],
        is_unsettled: |spec| spec["serviceAccount"] != spec["serviceAccountName"],
    },
    Late {
        kind: Some("Pod"),
        places: &["/spec"],
        fields: &["terminationGracePeriodSeconds"],
        is_unsettled: |spec| spec["terminationGracePeriodSeconds"].as_i64().is_some_and(i64::is_negative),
    },
    Late {
        kind: Some("Pod"),
        places: &["/status"],
        fields: &["podIP", "podIPs"],
        is_unsettled: |status| status["podIP"] != status["podIPs"][0]["ip"],
    },
    Late {
        kind: Some("Secret"),
        places: &[""],
        fields: &["data", "stringData"],
        is_unsettled: |secret| !secret["stringData"].is_null(),
    },
];

/// Fills in the defaults of a patched object, and leaves the late fields as they are.
pub(crate) fn default_only(object: &mut Value, empties: &mut Empties, resource: &Resource, cluster: &dyn Cluster) {
    let written: Vec<_> = unsettled(object, resource).map(|(late, at, found)| (late, at, found.clone())).collect();
    cluster.fill_defaults(resource, object, empties);
    for (late, at, written) in written {
        let Some(Value::Object(fields)) = object.pointer_mut(at) else { continue };
        fields.retain(|field, _| !late.fields.contains(&field.as_str()));
        fields.extend(late.fields.iter().filter_map(|field| Some(((*field).to_owned(), written.get(field)?.clone()))));
    }
}

pub(crate) fn settle(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let resource = request.resource;
    if request.object().is_none_or(|object| unsettled(object, resource).next().is_none()) {
        return Ok(());
    }
    request.changing(Stage::Defaulting, "defaulting", |request| {
        if let Some((object, empties)) = request.object_and_empties() {
            cluster.fill_defaults(resource, object, empties);
        }
        Ok(())
    })
}

/// Each struct that the conversion would change, with its row and its place.
fn unsettled<'a>(
    object: &'a Value,
    resource: &Resource,
) -> impl Iterator<Item = (&'static Late, &'static str, &'a Value)> {
    let rows =
        LATE.iter().filter(|late| resource.schema.is_some() && late.kind.is_none_or(|it| it == resource.kind.name));
    let places = rows.flat_map(|late| late.places.iter().map(move |at| (late, *at)));
    places.filter_map(|(late, at)| Some((late, at, object.pointer(at).filter(|it| (late.is_unsettled)(it))?)))
}
