//! The three plugins of gang scheduling, in which the pods of a PodGroup start together or not at all. They are idle
//! unless the gate `GenericWorkload` is on, which it is in no release by default.
//!
//! Upstream: `plugin/pkg/admission/scheduling/podgroupprotection`, `plugin/pkg/admission/podgroup`,
//! `plugin/pkg/admission/job`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::{
    Gate, Object, ObjectRef, RefusalKind, View,
    go::quote,
    view::{Stored, metadata, metadata_mut},
    views::{
        batch_v1::Job,
        scheduling_v1alpha2::{PodGroup, Workload},
    },
};

const FINALIZER: &str = "scheduling.k8s.io/podgroup-protection";

/// The PodGroupProtection plugin.
pub const POD_GROUP_PROTECTION: Registration = Registration {
    name: "PodGroupProtection",
    about: About {
        purpose: "Keeps a PodGroup that has pods from being removed.",
        reads: "",
        changes: "The `finalizers` of a new PodGroup.",
        refuses: "",
    },
    start: |_| stateless::mutating(POD_GROUP_PROTECTION.name, add_finalizer),
};

/// The PodGroupWorkloadExists plugin.
pub const POD_GROUP_WORKLOAD_EXISTS: Registration = Registration {
    name: "PodGroupWorkloadExists",
    about: About {
        purpose: "Demands the template that a PodGroup says it was made from.",
        reads: "The Workload that the PodGroup names.",
        changes: "",
        refuses: "A new PodGroup whose Workload is missing, or lacks that template.",
    },
    start: |_| stateless::validating(POD_GROUP_WORKLOAD_EXISTS.name, require_template),
};

/// The JobValidation plugin.
pub const JOB_VALIDATION: Registration = Registration {
    name: "JobValidation",
    about: About {
        purpose: "Keeps a gang-scheduled Job at its size.",
        reads: "The PodGroup that the Job's template names or, if it names none, those that the Job controls.",
        changes: "",
        refuses: "A change of `parallelism`, if such a PodGroup has the policy `gang`.",
    },
    start: |_| stateless::validating(JOB_VALIDATION.name, keep_parallelism),
};

/// The kind is not served while its gate is off.
fn add_finalizer(request: &mut Request, _: &dyn Cluster) -> Verdict {
    if request.creates::<PodGroup>()
        && let Some(object) = request.object_mut()
        && !metadata(object).finalizers().contains(FINALIZER)
    {
        metadata_mut(object).finalizers().push(FINALIZER);
        request.because("a deletion must wait until the group has no pods");
    }
    Ok(())
}

fn require_template(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let Some(group) = request.creating::<PodGroup>() else { return Ok(()) };
    let Some(reference) = group.spec().pod_group_template_ref().workload().present() else { return Ok(()) };
    let name = reference.workload_name();
    let Some(workload) = cluster.get(Workload::RESOURCE, &request.namespace, name) else {
        let missing = ObjectRef::new("Workload", &request.namespace, name);
        request.because_missing(&missing);
        let refusal = request.forbidden(format_args!("PodGroup rejected: Workload {} not found", quote(name)));
        return Err(refusal.with_kind(RefusalKind::MissingObject(missing)));
    };

    let wanted = reference.pod_group_template_name();
    if Workload::of(&workload).spec().pod_group_templates().iter().any(|template| template.name() == wanted) {
        request.because_object(&workload, "has the template");
        return Ok(());
    }
    request.because_object(&workload, "lacks the template");
    let why = format!("PodGroup rejected: PodGroupTemplate {} not found in Workload {}", quote(wanted), quote(name));
    Err(request.forbidden(why).with_source(ObjectRef::of(&workload)))
}

fn keep_parallelism(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let Some((job, old)) = request.updating::<Job>() else { return Ok(()) };
    if !cluster.features().on(Gate::GenericWorkload) || job.spec().parallelism() == old.spec().parallelism() {
        return Ok(());
    }
    for stored in groups_of(old, cluster) {
        let group = PodGroup::of(&stored);
        if group.spec().scheduling_policy().gang().present().is_some() {
            request.because_object(&stored, "is a gang");
            let name = quote(group.metadata().name());
            let why = format!("cannot change parallelism for a Job referencing gang-scheduled PodGroup {name}");
            return Err(request.forbidden(why).with_source(ObjectRef::of(&stored)).with_field("spec.parallelism"));
        }
    }
    Ok(())
}

fn groups_of(job: Job, cluster: &dyn Cluster) -> Vec<Object> {
    let namespace = job.metadata().namespace();
    if let Some(name) = job.spec().template().spec().scheduling_group().pod_group_name() {
        return Vec::from_iter(cluster.get(PodGroup::RESOURCE, namespace, name));
    }
    let mut groups = cluster.list(PodGroup::RESOURCE, namespace);
    groups.retain(|group| {
        let mut owners = metadata(group).owner_references().iter();
        owners.any(|owner| owner.controller() == Some(true) && owner.uid() == job.metadata().uid())
    });
    groups
}
