//! The record of who owns which field, for requests and for the few writes that the server makes without one.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/managedfields`, and `GetResetFields` of each strategy.

use crate::{Served, Server};
use kadmit_admission::Cluster;
use kadmit_api::{Change, Release};
use kadmit_patch::apply::{Manager, Schema, Writer};
use serde_json::{Value, json};

/// The field manager of the server's own writes.
pub(crate) const APISERVER: &str = "kube-apiserver";
/// The field manager of most controllers.
pub(crate) const CONTROLLER_MANAGER: &str = "kube-controller-manager";
/// The field manager of the controller that fills aggregated ClusterRoles.
pub(crate) const AGGREGATION_MANAGER: &str = "clusterrole-aggregation-controller";

/// No one gains a custom resource's metadata through `status`, or a ServiceCIDR's status without it.
/// Case: `versions/v1-36-subresources-and-versions`.
const MORE_IS_RESET: Change = Change::since(Release::V1_36);

const SPEC: &[&str] = &["spec"];
const SPEC_AND_METADATA: &[&str] = &["spec", "metadata"];
const STATUS: &[&str] = &["status"];

impl Server {
    /// Records the writes of that manager to an endpoint. `served` is what the endpoint reads and writes.
    pub(crate) fn field_writer<'a>(&self, served: &'a Served, subresource: &'a str, manager: &'a str) -> Writer<'a> {
        let resource = &served.resource;
        let release = self.features().release();
        let schema = match (resource.schema, served.definition()) {
            (Some(schema), _) => Schema::built_in(schema, release),
            (None, definition) => Schema::custom(definition.map_or(&Value::Null, |it| it), resource.version, release),
        };
        Writer {
            schema,
            manager: Manager { name: manager, api_version: resource.kind.api_version(), subresource },
            reset: self.reset_fields(served, subresource),
            now: self.now(),
            converter: None,
        }
    }

    /// Gives a manager all the fields of an object that is stored without a request.
    pub(crate) fn record_creation(&self, served: &Served, manager: &str, object: &mut Value) {
        self.field_writer(served, "", manager).update(&self.zero_value(served), object);
    }

    /// What an object is compared with before it exists.
    pub(crate) fn zero_value(&self, served: &Served) -> Value {
        let kind = &served.resource.kind;
        let mut object = json!({"apiVersion": kind.api_version(), "kind": kind.name});
        if let Some(schema) = served.resource.schema {
            kadmit_api::decode::decode(&mut object, schema, self.features().release());
        }
        object
    }

    /// The fields that an endpoint puts back as they were, and that no one gains by writing to it. The lists are
    /// upstream's, which leave out some of what is put back. Case: `custom/ownership-by-endpoint`.
    fn reset_fields(&self, served: &Served, subresource: &str) -> &'static [&'static str] {
        let resource = &served.resource;
        let built_in = if resource.schema.is_some() { resource.name } else { "" };
        let resets_more = self.features().has(MORE_IS_RESET);
        match (built_in, subresource) {
            ("certificatesigningrequests", "") => &["spec", "status"],
            ("certificatesigningrequests", "approval") => &["spec", "status.certificate"],
            ("certificatesigningrequests", "status") => &["spec", "status.conditions"],
            ("deployments", "status") => &["spec", "metadata.labels"],
            ("pods", "status") => &["spec", "metadata.deletionTimestamp", "metadata.ownerReferences"],
            ("apiservices" | "customresourcedefinitions" | "volumeattachments", "status") => SPEC_AND_METADATA,
            ("flowschemas" | "prioritylevelconfigurations" | "validatingadmissionpolicies", "status") => {
                SPEC_AND_METADATA
            }
            ("" | "devicetaintrules" | "podcertificaterequests" | "storageversionmigrations", "status")
                if resets_more =>
            {
                SPEC_AND_METADATA
            }
            ("resourceclaims" | "servicecidrs", "status") if resets_more => SPEC_AND_METADATA,
            ("servicecidrs", _) if !resets_more => &[],
            (_, "status") => SPEC,
            (_, "scale") | ("pods", "ephemeralcontainers" | "resize") => &[],
            _ if self.catalog().beside(resource, "status").is_some() => STATUS,
            _ => &[],
        }
    }
}
