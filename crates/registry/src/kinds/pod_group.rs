//! The defaults of PodGroups and CompositePodGroups, which admission reads. Their validation is not modelled.
//!
//! Upstream: `pkg/registry/scheduling/podgroup`.

use super::UNMODELLED;
use crate::{
    Context,
    rules::{GenerationRule, Rules, drop_gated},
};
use kadmit_api::{Change, Editor, Features, Gate, Release, Status, views::scheduling_v1beta1::PodGroupMut};
use serde_json::{Value, json};

/// `disruptionMode` is a struct, and neither it nor a priority needs a gate. Case: `plugins/v1-37-pod-groups`.
const PREEMPTION_IS_STANDARD: Change = Change::since(Release::V1_37);

pub(super) static RULES: Rules =
    Rules { generation: GenerationRule::Uncounted, default, prepare, read_back: default, ..UNMODELLED };

fn default(object: &mut Value, features: &Features) {
    let mut group = PodGroupMut::of(object);
    let mode = if features.has(PREEMPTION_IS_STANDARD) { json!({"single": {}}) } else { json!("Pod") };
    group.spec().disruption_mode().or(mode);
    if features.on(Gate::PodGroupPreemptionPolicy) {
        group.spec().preemption_policy().or("PreemptLowerPriority");
    }
}

fn prepare(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    let features = context.features;
    if !features.has(PREEMPTION_IS_STANDARD) && !features.on(Gate::WorkloadAwarePreemption) {
        drop_gated(object, old, &["spec.disruptionMode"]);
        drop_gated(object, old, &["spec.priority", "spec.priorityClassName"]);
    }
    if !features.on(Gate::PodGroupPreemptionPolicy) {
        drop_gated(object, old, &["spec.preemptionPolicy"]);
    }
    Ok(())
}
