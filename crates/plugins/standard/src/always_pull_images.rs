//! Makes every pod pull its images, and so prove that it may.
//!
//! Upstream: `plugin/pkg/admission/alwayspullimages`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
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

/// From 1.31 the plugin covers `image` volumes too. Case: `versions/v1-31-always-pull-image-volumes`.
const IMAGE_VOLUMES_TOO: Change = Change::since(Release::V1_31);
const ALWAYS: &str = "Always";

fn mutate(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    if !brings_images(request) {
        return Ok(());
    }
    request.because("every image must be pulled with the pod's own credentials");
    let Some(mut pod) = request.edit::<PodMut>() else { return Ok(()) };
    let mut spec = pod.spec();
    for mut container in spec.init_containers().each() {
        container.image_pull_policy().set(ALWAYS);
    }
    for mut container in spec.containers().each() {
        container.image_pull_policy().set(ALWAYS);
    }
    for mut container in spec.ephemeral_containers().each() {
        container.image_pull_policy().set(ALWAYS);
    }
    if cluster.features().has(IMAGE_VOLUMES_TOO) {
        for mut volume in spec.volumes().each() {
            if let Some(mut image) = volume.image().present() {
                image.pull_policy().set(ALWAYS);
            }
        }
    }
    Ok(())
}

fn validate(request: &Request, cluster: &dyn Cluster) -> Verdict {
    if !brings_images(request) {
        return Ok(());
    }
    let spec = request.view::<Pod>().spec();
    let mut errors = Errors::default();
    for (at, container) in pod::containers_with_paths(spec) {
        if container.image_pull_policy() != ALWAYS {
            errors.not_supported(at.child("imagePullPolicy"), container.image_pull_policy(), &[ALWAYS]);
        }
    }
    if cluster.features().has(IMAGE_VOLUMES_TOO) {
        for (index, volume) in spec.volumes().iter().enumerate() {
            if let Some(image) = volume.image().present()
                && image.pull_policy() != ALWAYS
            {
                errors.not_supported(format!("spec.volumes[{index}].image.pullPolicy"), image.pull_policy(), &[ALWAYS]);
            }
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

/// Whether the request creates a pod, or gives one an image that it did not have.
fn brings_images(request: &Request) -> bool {
    let Some((new, old)) = request.updating::<Pod>() else { return request.creates::<Pod>() };
    let is_new = |image| pod::containers(old.spec()).all(|container| container.image() != image);
    pod::containers(new.spec()).any(|container| is_new(container.image()))
}
