//! The rules for label selectors and node selectors.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/apis/meta/v1/validation`, `pkg/apis/core/validation`.

use crate::check::{FieldCheck, quoted};
use kadmit_api::{
    Change, Release,
    field::Path,
    names,
    views::{
        core_v1::{NodeSelector, NodeSelectorRequirement, NodeSelectorTerm},
        meta_v1::LabelSelector,
    },
};

/// The values in a label selector's expressions must be label values. Case: `objects/more-pod-rules`.
pub(crate) const VALUES_CHECKED: Change = Change::since(Release::V1_29);
/// So must those of a node selector that is required. Case: `objects/more-pod-rules`.
const NODE_VALUES_CHECKED: Change = Change::since(Release::V1_33);

impl FieldCheck<'_> {
    pub fn selector(&mut self, at: Path, selector: LabelSelector) {
        self.labels(at.child("matchLabels"), selector.match_labels());
        for (index, expression) in selector.match_expressions().iter().enumerate() {
            let at = at.item("matchExpressions", index);
            self.operator(at, expression.operator(), expression.values().len());
            self.format(at.child("key"), expression.key(), names::qualified_name);
            if self.has(VALUES_CHECKED) {
                for (index, value) in expression.values().iter().enumerate() {
                    self.format(at.item("values", index), value, names::label_value);
                }
            }
        }
    }

    pub fn node_selector(&mut self, at: Path, selector: NodeSelector) {
        let at = at.child("nodeSelectorTerms");
        let terms = selector.node_selector_terms();
        if terms.is_empty() {
            self.required(at, "must have at least one node selector term");
        }
        for (index, term) in terms.iter().enumerate() {
            self.node_selector_term(at.index(index), term, self.has(NODE_VALUES_CHECKED));
        }
    }

    pub fn node_selector_term(&mut self, at: Path, term: NodeSelectorTerm, values_too: bool) {
        for (index, expression) in term.match_expressions().iter().enumerate() {
            let at = at.item("matchExpressions", index);
            let values = expression.values();
            match expression.operator() {
                "Gt" | "Lt" if values.len() == 1 => {}
                "Gt" | "Lt" => {
                    self.required(at.child("values"), "must be specified single value when `operator` is 'Lt' or 'Gt'");
                }
                operator => self.operator(at, operator, values.len()),
            }
            self.format(at.child("key"), expression.key(), names::qualified_name);
            if values_too {
                for (index, value) in values.iter().enumerate() {
                    self.format(at.item("values", index), value, names::label_value);
                }
            }
        }

        for (index, requirement) in term.match_fields().iter().enumerate() {
            self.node_field(at.item("matchFields", index), requirement);
        }
    }

    fn operator(&mut self, at: Path, operator: &str, values: usize) {
        match (operator, values) {
            ("In" | "NotIn", 0) => {
                self.required(at.child("values"), "must be specified when `operator` is 'In' or 'NotIn'");
            }
            ("Exists" | "DoesNotExist", 1..) => {
                self.forbidden(
                    at.child("values"),
                    "may not be specified when `operator` is 'Exists' or 'DoesNotExist'",
                );
            }
            ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
            _ => self.invalid(at.child("operator"), operator, "not a valid selector operator"),
        }
    }

    fn node_field(&mut self, at: Path, requirement: NodeSelectorRequirement) {
        if !matches!(requirement.operator(), "In" | "NotIn") {
            self.invalid(at.child("operator"), requirement.operator(), "not a valid selector operator");
        } else if requirement.values().len() != 1 {
            let why = "must be only one value when `operator` is 'In' or 'NotIn' for node field selector";
            self.required(at.child("values"), why);
        }
        if requirement.key() != "metadata.name" {
            return self.invalid(at.child("key"), quoted(&requirement.json()["key"]), "not a valid field selector key");
        }
        for (index, value) in requirement.values().iter().enumerate() {
            self.format(at.item("values", index), value, names::dns_subdomain);
        }
    }
}

/// Whether the selector has no requirement.
pub(crate) fn is_empty(selector: LabelSelector) -> bool {
    selector.match_labels().is_empty() && selector.match_expressions().is_empty()
}
