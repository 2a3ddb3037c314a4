//! Lets a pod that asks for special hardware onto the nodes that are tainted for it.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::{
    pod,
    views::core_v1::{Pod, PodMut},
};
use serde_json::{Value, json};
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
        let toleration = json!({"effect": "NoSchedule", "key": resource, "operator": "Exists"});
        if !request.view::<Pod>().spec().tolerations().items().contains(&toleration) {
            request.because(format_args!("the pod requests `{resource}`"));
            let Some(mut pod) = request.edit::<PodMut>() else { break };
            let is_alike =
                |own: &&mut Value| ["key", "operator", "value", "effect"].iter().all(|it| own[it] == toleration[it]);
            match pod
                .spec()
                .json()
                .get_mut("tolerations")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .find(is_alike)
            {
                Some(own) => *own = toleration,
                None => pod.spec().tolerations().push(toleration),
            }
        }
    }
    Ok(())
}
