//! The node labels that are deprecated, for the warnings of whatever selects nodes.
//!
//! Upstream: `pkg/api/node/util.go`.

use kadmit_api::{Change, Features, Release, field::Path, names, views::core_v1::NodeSelectorTerm};

/// Volumes and the classes warn of them too. Case: `versions/runtimeclass-edges-1.24`.
pub(crate) const STORAGE_WARNS: Change = Change::since(Release::V1_29);
/// The label of the old control plane role is among them. Case: `objects/more-pod-rules`.
const MASTER_DEPRECATED: Change = Change::since(Release::V1_31);
/// So do values that are no label values. Case: `objects/more-pod-rules`.
const WARNS_OF_VALUES: Change = Change::since(Release::V1_33);

pub(crate) fn deprecation(key: &str, features: &Features) -> Option<&'static str> {
    Some(match key {
        "beta.kubernetes.io/arch" => r#"deprecated since v1.14; use "kubernetes.io/arch" instead"#,
        "beta.kubernetes.io/os" => r#"deprecated since v1.14; use "kubernetes.io/os" instead"#,
        "failure-domain.beta.kubernetes.io/region" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/region" instead"#
        }
        "failure-domain.beta.kubernetes.io/zone" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/zone" instead"#
        }
        "beta.kubernetes.io/instance-type" => {
            r#"deprecated since v1.17; use "node.kubernetes.io/instance-type" instead"#
        }
        "node-role.kubernetes.io/master" if features.has(MASTER_DEPRECATED) => {
            r#"use "node-role.kubernetes.io/control-plane" instead"#
        }
        _ => return None,
    })
}

/// The label that replaced a beta one.
pub(crate) fn successor(key: &str) -> Option<&'static str> {
    if !key.contains("beta.") {
        return None;
    }
    deprecation(key, &Features::default())?.split('"').nth(1)
}

/// The warnings about a term's keys, and about its values if validation lets bad ones pass.
pub(crate) fn term_warnings(
    term: NodeSelectorTerm,
    at: Path,
    values_too: bool,
    features: &Features,
    warnings: &mut Vec<String>,
) {
    for (index, expression) in term.match_expressions().iter().enumerate() {
        let at = at.item("matchExpressions", index);
        let key = expression.key();
        warnings.extend(deprecation(key, features).map(|advice| format!("{at}.key: {key} is {advice}")));
        if values_too && features.has(WARNS_OF_VALUES) {
            for (index, value) in expression.values().iter().enumerate() {
                let complaints = names::label_value(value);
                warnings.extend(complaints.iter().map(|why| {
                    format!("{at}.values[{index}]: {value} is invalid, {}", names::in_release(why, features.release()))
                }));
            }
        }
    }
}
