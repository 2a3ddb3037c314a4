//! Field selectors: `status.phase!=Running,spec.nodeName=a`.

use crate::json_path;
use kadmit_api::{
    field_selector::{self, Term},
    go,
};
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

/// Requirements on fields, all of which must hold.
#[derive(Debug, Default)]
pub struct FieldSelector(Vec<FieldRequirement>);

#[derive(Debug)]
struct FieldRequirement {
    term: Term,
    /// What a field that is absent counts as.
    when_absent: &'static str,
}

impl FieldSelector {
    /// Reads a selector, or gives the server's complaint.
    pub fn parse(text: &str) -> Result<Self, String> {
        let terms = field_selector::parse(text)?;
        Ok(Self(terms.into_iter().map(|term| FieldRequirement { term, when_absent: "" }).collect()))
    }

    /// Whether the object meets it.
    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|FieldRequirement { term, when_absent }| {
            let is_equal = match json_path::first(object, &term.path) {
                Value::Null => *when_absent == term.value,
                found => json_path::text(found) == term.value,
            };
            is_equal == term.is_equal
        })
    }

    /// The selector for that resource, unless it names a field that cannot be selected by.
    pub(crate) fn for_resource(mut self, served: &Served) -> Result<Self, String> {
        let built_in = built_in_fields(served.resource.qualified);
        for requirement in &mut self.0 {
            let field = requirement.term.path.as_str();
            if field == NAME || field == NAMESPACE || is_selectable_custom_field(served, field) {
                continue;
            }
            if built_in.is_empty() && served.definition().is_none() {
                let field = go::quote(field);
                return Err(format!("{field} is not a known field selector: only \"{NAME}\", \"{NAMESPACE}\""));
            }
            if !built_in.contains(&field) {
                return Err(format!("field label not supported: {field}"));
            }
            requirement.follow_built_in_field();
        }
        Ok(self)
    }

    /// Adds the name in a URL, if it has one.
    pub(crate) fn and_name(mut self, name: &str) -> Self {
        if !name.is_empty() {
            let term = Term { path: NAME.to_owned(), value: name.to_owned(), is_equal: true };
            self.0.push(FieldRequirement { term, when_absent: "" });
        }
        self
    }

    /// The one name that it selects.
    pub(crate) fn name(&self) -> Option<&str> {
        let mut terms = self.0.iter().map(|requirement| &requirement.term);
        Some(&terms.find(|term| term.is_equal && term.path == NAME)?.value)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FieldRequirement {
    /// Some built-in fields are not at the path of their name, or are not empty when absent.
    fn follow_built_in_field(&mut self) {
        match self.term.path.as_str() {
            "source" => self.term.path = "source.component".to_owned(),
            "spec.hostNetwork" | "spec.unschedulable" => self.when_absent = "false",
            "status.replicas" => self.when_absent = "0",
            "status.successful" => {
                self.term.path = "status.succeeded".to_owned();
                self.when_absent = "0";
            }
            _ => {}
        }
    }
}

fn built_in_fields(resource: &str) -> &'static [&'static str] {
    SELECTABLE.iter().find(|(name, _)| *name == resource).map_or(&[], |(_, fields)| fields)
}

fn is_selectable_custom_field(served: &Served, field: &str) -> bool {
    let Some(definition) = served.definition() else { return false };
    let path = format!("spec.versions[?(@.name=={})].selectableFields[*].jsonPath", served.resource.version);
    json_path::all(definition, &path).into_iter().any(|selectable| *selectable == format!(".{field}"))
}
