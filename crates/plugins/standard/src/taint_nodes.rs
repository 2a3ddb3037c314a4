//! Keeps pods off a new node until it has reported that it is ready.
//!
//! Upstream: `plugin/pkg/admission/nodetaint`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::views::core_v1::NodeMut;
use serde_json::json;

/// The TaintNodesByCondition plugin.
pub const TAINT_NODES_BY_CONDITION: Registration = Registration {
    name: "TaintNodesByCondition",
    about: About {
        purpose: "Keeps pods off a new node until it has reported that it is ready.",
        reads: "",
        changes: "A new Node's `taints`, to which it adds `node.kubernetes.io/not-ready:NoSchedule`.",
        refuses: "",
    },
    start: |_| stateless::mutating(TAINT_NODES_BY_CONDITION.name, mutate),
};

const NOT_READY: &str = "node.kubernetes.io/not-ready";

fn mutate(request: &mut Request, _: &dyn Cluster) -> Verdict {
    let Some(mut node) = request.creating_mut::<NodeMut>() else { return Ok(()) };
    if !node.view().spec().taints().iter().any(|taint| taint.key() == NOT_READY && taint.effect() == "NoSchedule") {
        node.spec().taints().push(json!({"effect": "NoSchedule", "key": NOT_READY}));
        request.because("a new node is not ready until it says so");
    }
    Ok(())
}
