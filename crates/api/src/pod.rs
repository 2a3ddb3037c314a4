//! Facts about pods that several plugins need: their containers, totals, tolerations and references.

mod references;
mod resources;
pub mod tolerations;

pub use references::{claims, config_maps, secrets};
pub use resources::{
    Amounts, Side, is_best_effort, is_extended_resource, is_pod_level_resource, resources_for_qos, total,
};

use crate::{
    View,
    field::Path,
    view::Map,
    views::core_v1::{Container, Pod, PodSpec, Volume},
};
use serde_json::Value;

/// The annotation of a pod that stands for a kubelet's static pod.
pub const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

/// Init containers, containers and ephemeral containers, in that order.
pub fn containers(spec: PodSpec<'_>) -> impl Iterator<Item = Container<'_>> + Clone {
    let ephemeral = spec.ephemeral_containers().items().iter().map(Container::of);
    spec.init_containers().iter().chain(spec.containers()).chain(ephemeral)
}

/// As [`containers`], each with its place in a pod.
pub fn containers_with_paths(spec: PodSpec<'_>) -> impl Iterator<Item = (Path<'static>, Container<'_>)> {
    static SPEC: Path = Path::new("spec");
    let lists = [
        ("initContainers", spec.init_containers().items()),
        ("containers", spec.containers().items()),
        ("ephemeralContainers", spec.ephemeral_containers().items()),
    ];
    lists.into_iter().flat_map(|(list, items)| {
        items.iter().enumerate().map(move |(index, it)| (SPEC.item(list, index), Container::of(it)))
    })
}

/// Whether it has succeeded or failed.
pub fn is_finished(pod: Pod) -> bool {
    matches!(pod.status().phase(), "Succeeded" | "Failed")
}

/// Whether it stands for a kubelet's static pod.
pub fn is_mirror(pod: Pod) -> bool {
    pod.metadata().annotations().contains_key(MIRROR_ANNOTATION)
}

/// The field that gives a volume its source, such as `hostPath`.
pub fn volume_type(volume: Volume<'_>) -> &str {
    let mut fields = Map::<&Value>::of(volume.json()).keys();
    fields.find(|field| *field != "name").unwrap_or_default()
}
