//! A pod spec names its service account twice. Upstream makes the two agree when it converts the object back to its
//! internal type, which it does after the last webhook and not between two.

use kadmit_admission::{Cluster, Request, Stage, Verdict};
use kadmit_api::Resource;
use serde_json::Value;

const FIELDS: [&str; 2] = ["serviceAccount", "serviceAccountName"];
const SPECS: [&str; 4] = ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/template/spec"];

pub(crate) fn default_but_for_it(object: &mut Value, resource: &Resource, cluster: &dyn Cluster) {
    let written = unsettled(object, resource).map(|(at, spec)| (at, FIELDS.map(|field| spec.get(field).cloned())));
    cluster.fill_defaults(resource, object);
    if let Some((at, names)) = written
        && let Some(Value::Object(spec)) = object.pointer_mut(at)
    {
        spec.retain(|field, _| !FIELDS.contains(&field.as_str()));
        spec.extend(FIELDS.into_iter().zip(names).filter_map(|(field, name)| Some((field.to_owned(), name?))));
    }
}

pub(crate) fn settle(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let resource = request.resource;
    if request.object.as_ref().and_then(|object| unsettled(object, resource)).is_none() {
        return Ok(());
    }
    request.changing(Stage::Defaulting, "defaulting", |request| {
        request.object_mut().into_iter().for_each(|object| cluster.fill_defaults(resource, object));
        Ok(())
    })
}

/// The pod spec in which the two differ, with its place.
fn unsettled<'a>(object: &'a Value, resource: &Resource) -> Option<(&'static str, &'a Value)> {
    let mut specs = resource.schema.into_iter().flat_map(|_| SPECS).filter_map(|at| Some((at, object.pointer(at)?)));
    specs.find(|(_, spec)| spec.get(FIELDS[0]) != spec.get(FIELDS[1]))
}
