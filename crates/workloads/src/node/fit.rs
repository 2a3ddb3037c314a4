//! Whether a pod may run on a node, as the DaemonSet controller decides it: by name, labels and taints.
//!
//! Upstream: `NodeShouldRunDaemonPod` in `pkg/controller/daemon`.

use kadmit_api::views::core_v1::{
    Node, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, PodSpec, Taint, Toleration,
};

pub(crate) fn is_selected(pod: PodSpec, node: Node) -> bool {
    let has_labels = pod.node_selector().iter().all(|(key, value)| node.metadata().labels().get(key) == Some(value));
    let affinity = required_affinity(pod).present();
    ["", node.metadata().name()].contains(&pod.node_name())
        && has_labels
        && affinity.is_none_or(|affinity| affinity.node_selector_terms().iter().any(|term| selects(term, node)))
}

/// Whether the pod tolerates each of the node's taints that has one of these effects.
pub(crate) fn tolerates(pod: PodSpec, node: Node, effects: &[&str]) -> bool {
    let mut repelling = node.spec().taints().iter().filter(|taint| effects.contains(&taint.effect()));
    repelling.all(|taint| pod.tolerations().iter().any(|toleration| covers(toleration, taint)))
}

pub(super) fn required_affinity(pod: PodSpec<'_>) -> NodeSelector<'_> {
    pod.affinity().node_affinity().required_during_scheduling_ignored_during_execution()
}

fn selects(term: NodeSelectorTerm, node: Node) -> bool {
    let labels = term.match_expressions();
    let fields = term.match_fields();
    labels.len() + fields.len() > 0
        && labels.iter().all(|it| holds(it, node.metadata().labels().get(it.key())))
        && fields.iter().all(|it| holds(it, Some(node.metadata().name())))
}

fn holds(requirement: NodeSelectorRequirement, value: Option<&str>) -> bool {
    let is_listed = value.is_some_and(|value| requirement.values().contains(value));
    let numbers = || Some((value?.parse::<i64>().ok()?, requirement.values().get(0)?.parse::<i64>().ok()?));
    match requirement.operator() {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
        "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
        _ => false,
    }
}

fn covers(toleration: Toleration, taint: Taint) -> bool {
    ["", taint.effect()].contains(&toleration.effect())
        && ["", taint.key()].contains(&toleration.key())
        && (toleration.operator() == "Exists" || toleration.value() == taint.value())
}
