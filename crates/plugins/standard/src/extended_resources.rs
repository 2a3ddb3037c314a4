//! Lets a pod that asks for special hardware onto the nodes that are tainted for it.
//!
//! Upstream: `plugin/pkg/admission/extendedresourcetoleration`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::{
    View, pod,
    views::core_v1::{Pod, PodMut, Toleration},
};
use serde_json::json;
use std::collections::BTreeSet;

/// The ExtendedResourceToleration plugin.
pub const EXTENDED_RESOURCE_TOLERATION: Registration = Registration {
    name: "ExtendedResourceToleration",
    about: About {
        purpose: "Lets a pod that asks for a resource such as `example.com/gpu` onto the nodes tainted with that name.",
        reads: "",
        changes: "A pod's `tolerations`, with a `NoSchedule` one for each extended resource that it requests.",
        refuses: "",
    },
    start: |_| stateless::mutating(EXTENDED_RESOURCE_TOLERATION.name, mutate),
};

fn mutate(request: &mut Request, _: &dyn Cluster) -> Verdict {
    if !request.is::<Pod>() {
        return Ok(());
    }
    let spec = request.view::<Pod>().spec();
    let requested =
        spec.containers().iter().chain(spec.init_containers()).flat_map(|it| it.resources().requests().keys());
    let extended: BTreeSet<String> =
        requested.filter(|name| pod::is_extended_resource(name)).map(String::from).collect();

    for resource in extended {
        let wanted = json!({"effect": "NoSchedule", "key": resource, "operator": "Exists"});
        let mut tolerations = request.view::<Pod>().spec().tolerations().items().to_vec();
        if tolerations.contains(&wanted) {
            continue;
        }
        request.because(format_args!("the pod requests `{resource}`"));
        match tolerations.iter_mut().find(|stated| is_same_but_for_seconds(View::of(stated), View::of(&wanted))) {
            Some(stated) => *stated = wanted,
            None => tolerations.push(wanted),
        }
        if let Some(mut pod) = request.edit::<PodMut>() {
            pod.spec().tolerations().set(tolerations);
        }
    }
    Ok(())
}

fn is_same_but_for_seconds(one: Toleration, other: Toleration) -> bool {
    one.key() == other.key()
        && one.operator() == other.operator()
        && one.value() == other.value()
        && one.effect() == other.effect()
}
