//! Policies that can be got around with an init container or an ephemeral one.

use super::{
    Rule,
    finding::Findings,
    inspection::{Expressions, Run},
};
use kadmit_admission::expressions::ExpressionKind;
use kadmit_cel::Observation;

/// The fields that a rule may well be about, and that every kind of container has. Probes and ports are not among them.
const SHARED_FIELDS: [&str; 8] =
    ["args", "command", "env", "envFrom", "image", "imagePullPolicy", "securityContext", "volumeMounts"];

pub(super) fn check(expressions: &Expressions, runs: &[Run], findings: &mut Findings) {
    if !expressions.written.iter().any(|expression| expression.kind == ExpressionKind::Validation) {
        return;
    }
    let reads = |list: &str| runs.iter().flat_map(|run| &run.observations).any(|seen| seen.path.contains(list));
    let of_pods = || runs.iter().filter(|run| run.request.served.resource.qualified == "pods");
    // An ephemeral container has no resources, and only a pod can have one.
    let concerns_init = first_read(runs.iter(), |field| field == "resources" || SHARED_FIELDS.contains(&field));
    let concerns_ephemeral = first_read(of_pods(), |field| SHARED_FIELDS.contains(&field));
    let Some(read) = concerns_init else { return };

    let mut unread = Vec::new();
    if !reads(".initContainers") {
        unread.push("`initContainers`");
    }
    if concerns_ephemeral.is_some() && !reads(".ephemeralContainers") {
        unread.push("`ephemeralContainers`");
    }
    let mut lines = Vec::new();
    if !unread.is_empty() {
        lines.push(format!("the policy checks `containers`, but never reads {}", unread.join(" or ")));
    }
    let matches_subresource = of_pods().any(|run| run.request.served.resource.subresource == "ephemeralcontainers");
    if concerns_ephemeral.is_some() && !matches_subresource {
        lines.push("its rules lack `pods/ephemeralcontainers`, through which `kubectl debug` adds a container".into());
    }
    if !lines.is_empty() {
        findings.add(&Rule::FORGOTTEN_CONTAINERS, &expressions.written[read.node.expression].field, lines.join("\n"));
    }
}

/// The first place where such a field of the new object's containers is read.
fn first_read<'a>(runs: impl Iterator<Item = &'a Run>, is_wanted: fn(&str) -> bool) -> Option<&'a Observation> {
    let is_such = |seen: &&Observation| match seen.path.split_once(".containers[*].") {
        Some((outer, field)) => outer.starts_with("object.") && is_wanted(field),
        None => false,
    };
    runs.flat_map(|run| &run.observations).filter(is_such).min_by_key(|seen| seen.node)
}
