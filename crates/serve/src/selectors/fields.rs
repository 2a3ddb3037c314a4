//! Field selectors: `status.phase!=Running,spec.nodeName=a`.

use crate::json_path;
use kadmit_api::{field_selector, go};
use kadmit_server::Served;
use serde_json::Value;

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";

/// What can be selected by, besides the name and the namespace.
#[rustfmt::skip]
const SELECTABLE: &[(&str, &[&str])] = &[
    ("certificatesigningrequests.certificates.k8s.io", &["spec.signerName"]),
    ("clustertrustbundles.certificates.k8s.io", &["spec.signerName"]),
    (
        "events",
        &[
            "involvedObject.apiVersion", "involvedObject.fieldPath", "involvedObject.kind", "involvedObject.name",
            "involvedObject.namespace", "involvedObject.resourceVersion", "involvedObject.uid", "reason",
            "reportingComponent", "source", "type",
        ],
    ),
    (
        "events.events.k8s.io",
        &[
            "reason", "regarding.apiVersion", "regarding.fieldPath", "regarding.kind", "regarding.name",
            "regarding.namespace", "regarding.resourceVersion", "regarding.uid", "reportingController", "type",
        ],
    ),
    ("jobs.batch", &["status.successful"]),
    ("namespaces", &["status.phase"]),
    ("nodes", &["spec.unschedulable"]),
    (
        "pods",
        &[
            "spec.hostNetwork", "spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName",
            "status.nominatedNodeName", "status.phase", "status.podIP",
        ],
    ),
    ("replicasets.apps", &["status.replicas"]),
    ("replicationcontrollers", &["status.replicas"]),
    ("resourceslices.resource.k8s.io", &["spec.driver", "spec.nodeName"]),
    ("secrets", &["type"]),
    ("services", &["spec.clusterIP", "spec.type"]),
];

/// The built-in fields that are not at the path of their name, or that are not empty when absent.
const IRREGULAR: [(&str, &str, &str); 5] = [
    ("source", "source.component", ""),
    ("spec.hostNetwork", "spec.hostNetwork", "false"),
    ("spec.unschedulable", "spec.unschedulable", "false"),
    ("status.replicas", "status.replicas", "0"),
    ("status.successful", "status.succeeded", "0"),
];

/// Requirements on fields, all of which must hold.
#[derive(Debug, Default)]
pub struct FieldSelector(Vec<Term>);

#[derive(Debug)]
struct Term {
    path: String,
    value: String,
    is_equal: bool,
    when_absent: &'static str,
}

impl FieldSelector {
    /// Reads a selector, or gives the server's complaint.
    pub fn parse(text: &str) -> Result<Self, String> {
        let terms = field_selector::parse(text)?.into_iter();
        let terms = terms.map(|it| Term { path: it.path, value: it.value, is_equal: it.is_equal, when_absent: "" });
        Ok(Self(terms.collect()))
    }

    /// Whether the object meets it.
    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|term| match json_path::first(object, &term.path) {
            Value::Null => (term.when_absent == term.value) == term.is_equal,
            found => (json_path::text(found) == term.value) == term.is_equal,
        })
    }

    /// The selector for that resource, unless it names a field that cannot be selected by.
    pub(crate) fn of(mut self, served: &Served) -> Result<Self, String> {
        let resource = &served.resource;
        let built_in = SELECTABLE.iter().find(|row| row.0 == resource.qualified).map_or(&[][..], |row| row.1);
        let path = format!("spec.versions[?(@.name=={})].selectableFields[*].jsonPath", resource.version);
        let custom = served.definition().map(|definition| json_path::all(definition, &path));
        for term in self.0.iter_mut().filter(|term| term.path != NAME && term.path != NAMESPACE) {
            if built_in.contains(&term.path.as_str()) {
                if let Some((_, path, when_absent)) = IRREGULAR.into_iter().find(|row| row.0 == term.path) {
                    (term.path, term.when_absent) = (path.to_owned(), when_absent);
                }
            } else if built_in.is_empty() && custom.is_none() {
                let field = go::quote(&term.path);
                return Err(format!("{field} is not a known field selector: only \"{NAME}\", \"{NAMESPACE}\""));
            } else if !custom.iter().flatten().any(|own| **own == format!(".{}", term.path)) {
                return Err(format!("field label not supported: {}", term.path));
            }
        }
        Ok(self)
    }

    /// Adds the name in a URL, if it has one.
    pub(crate) fn and_name(mut self, name: &str) -> Self {
        let term = Term { path: NAME.to_owned(), value: name.to_owned(), is_equal: true, when_absent: "" };
        self.0.extend((!name.is_empty()).then_some(term));
        self
    }

    /// The one name that it selects.
    pub(crate) fn name(&self) -> Option<&str> {
        self.0.iter().find(|term| term.is_equal && term.path == NAME).map(|term| term.value.as_str())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
