//! Makes every pod pull its images, and so prove that it may.

use crate::stateless;
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{
    Change, RefusalKind, Release, Status,
    field::Errors,
    go, pod,
    views::core_v1::{Pod, PodMut},
};

/// The AlwaysPullImages plugin.
pub const ALWAYS_PULL_IMAGES: Registration = Registration {
    name: "AlwaysPullImages",
    about: About {
        purpose: "Keeps a pod from using a private image that someone else has pulled to its node.",
        reads: "",
        changes: "Each `imagePullPolicy` to `Always`, on a create and on an update that brings a new image.",
        refuses: "A pod whose policy a webhook changed back, with code 500.",
    },
    start: |_| stateless::both(ALWAYS_PULL_IMAGES.name, mutate, validate),
};

const IMAGE_VOLUMES_TOO: Change = Change::since(Release::V1_31);
const ALWAYS: &str = "Always";

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if !brings_images(request) {
        return Ok(());
    }
    request.because("every image must be pulled with the pod's own credentials");
    let Some(mut pod) = request.edit::<PodMut>() else { return Ok(()) };
    let mut spec = pod.spec();
    spec.init_containers().each().for_each(|mut container| container.image_pull_policy().set(ALWAYS));
    spec.containers().each().for_each(|mut container| container.image_pull_policy().set(ALWAYS));
    spec.ephemeral_containers().each().for_each(|mut container| container.image_pull_policy().set(ALWAYS));
    for mut volume in spec.volumes().each().filter(|_| cluster.features().has(IMAGE_VOLUMES_TOO)) {
        volume.image().present().into_iter().for_each(|mut image| image.pull_policy().set(ALWAYS));
    }
    Ok(())
}

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    if !brings_images(request) {
        return Ok(());
    }
    let spec = request.view::<Pod>().spec();
    let mut errors = Errors::default();
    for (at, container) in pod::containers_with_paths(spec).filter(|(_, it)| it.image_pull_policy() != ALWAYS) {
        errors.not_supported(at.child("imagePullPolicy"), container.image_pull_policy(), &[ALWAYS]);
    }
    for (index, volume) in spec.volumes().iter().enumerate().filter(|_| cluster.features().has(IMAGE_VOLUMES_TOO)) {
        if let Some(image) = volume.image().present().filter(|image| image.pull_policy() != ALWAYS) {
            errors.not_supported(
                format_args!("spec.volumes[{index}].image.pullPolicy"),
                image.pull_policy(),
                &[ALWAYS],
            );
        }
    }
    if errors.is_empty() {
        return Ok(());
    }
    request.because("the policy was changed after this plugin last set it");
    let messages = errors.0.iter().map(|error| request.forbidden(error.message(cluster.features())));
    let refusal = Status::bare(go::aggregate(messages)).with_kind(RefusalKind::InvalidFields);
    Err(errors.0.iter().fold(refusal, |refusal, error| refusal.with_field(&error.field)))
}

fn brings_images(request: &Request) -> bool {
    let new = request.view::<Pod>().spec();
    let old = request.old_view::<Pod>().spec();
    let is_new = |image| pod::containers(old).all(|container| container.image() != image);
    request.is::<Pod>()
        && (request.operation == Operation::Create || pod::containers(new).any(|container| is_new(container.image())))
}
