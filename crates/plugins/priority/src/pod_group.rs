//! A PodGroup takes its priority from a class too, since it is preempted as a whole.
//!
//! Upstream: `plugin/pkg/admission/priority`.

use crate::class_named;
use kadmit_admission::{Cluster, Request, Verdict};
use kadmit_api::{
    Change, Gate, Release, View,
    views::{
        scheduling_v1::PriorityClass,
        scheduling_v1alpha3::CompositePodGroup,
        scheduling_v1beta1::{PodGroup, PodGroupMut},
    },
};

/// A PodGroup's priority no longer needs a gate of its own. Case: `plugins/v1-37-pod-groups`.
const GROUPS_HAVE_PRIORITY: Change = Change::since(Release::V1_37);

/// Every version of both kinds has these fields, so one view reads them all.
pub(crate) fn resolve_priority(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let features = cluster.features();
    if !features.has(GROUPS_HAVE_PRIORITY) && !features.on(Gate::WorkloadAwarePreemption) {
        return Ok(());
    }
    let group = if request.is::<CompositePodGroup>() { "composite pod group" } else { "pod group" };
    let spec = request.view::<PodGroup>().spec();
    let stored = class_named(spec.priority_class_name(), request, cluster)?;
    let class = stored.as_deref().map(PriorityClass::of);

    let priority = class.map_or(0, PriorityClass::value);
    if let Some(stated) = spec.priority()
        && stated != priority
    {
        let refusal = request.forbidden(format_args!(
            "priority set in the {group} ({stated}) must match the priority computed ({priority}) based on the \
             priority class set in the spec"
        ));
        return Err(refusal.with_field("spec.priority"));
    }

    // While its gate is on, the field has a default, so a group must repeat any other policy of its class.
    if features.on(Gate::PodGroupPreemptionPolicy)
        && let Some(stated) = spec.preemption_policy()
        && let Some(computed) = class.map_or(Some("PreemptLowerPriority"), PriorityClass::preemption_policy)
        && stated != computed
    {
        let refusal = request.forbidden(format_args!(
            "the string value of PreemptionPolicy ({stated}) must not be provided in {group} spec; priority \
             admission controller computed {computed} from the given PriorityClass name"
        ));
        return Err(refusal.with_field("spec.preemptionPolicy"));
    }

    if let Some(mut edited) = request.edit::<PodGroupMut>() {
        edited.spec().priority().set(priority);
        edited.spec().priority_class_name().or(class.map(|class| class.metadata().name()));
    }
    Ok(())
}
