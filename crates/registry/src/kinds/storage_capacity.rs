//! CSIStorageCapacities.
//!
//! Upstream: `pkg/apis/storage/validation`, `pkg/registry/storage/csistoragecapacity`.

use crate::{
    Context,
    check::FieldCheck,
    node_labels,
    rules::{NEEDS_VERSION, Rules},
};
use kadmit_api::{View, field::Path, names, views::storage_v1::CSIStorageCapacity};
use serde_json::Value;

const TOPOLOGY: Path = Path::new("nodeTopology");

pub(super) static RULES: Rules = Rules { endpoint_options: NEEDS_VERSION, validate, warnings, ..Rules::NONE };

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let capacity = CSIStorageCapacity::of(object);
    check.metadata(object, names::dns_subdomain);
    check.selector(TOPOLOGY, capacity.node_topology());
    check.format(Path::new("storageClassName"), capacity.storage_class_name(), names::dns_subdomain);
    if let Some(size) = capacity.capacity() {
        check.non_negative_quantity(Path::new("capacity"), size);
    }
    if let Some(old) = old {
        check.metadata_update(object, old);
        check.all_immutable(Path::new(""), object, old, &["nodeTopology", "storageClassName"]);
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let mut warnings = Vec::new();
    if !context.features.has(node_labels::STORAGE_WARNS) {
        return warnings;
    }
    let topology = CSIStorageCapacity::of(object).node_topology();
    for (index, expression) in topology.match_expressions().iter().enumerate() {
        let key = expression.key();
        if let Some(advice) = node_labels::deprecation(key, context.features) {
            warnings.push(format!("{TOPOLOGY}.matchExpressions[{index}].key: {key} is {advice}"));
        }
    }
    for key in topology.match_labels().keys() {
        if let Some(advice) = node_labels::deprecation(key, context.features) {
            warnings.push(format!("{TOPOLOGY}.matchLabels.{key}: {advice}"));
        }
    }
    warnings
}
