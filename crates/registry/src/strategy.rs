//! The interface between the request pipeline and a kind.

use kadmit_api::{
    Access, Features, Object, Resource, Status, Time, User,
    decode::{self, Empties, Findings},
    field::Errors,
};
use serde_json::Value;
use std::ops::RangeInclusive;

/// Where addresses come from if the server has no `--service-cluster-ip-range`: kubeadm's default.
pub const DEFAULT_SERVICE_RANGE: &str = "10.96.0.0/12";

/// The rules of one resource, in every version and for every subresource: `context.resource` says which is meant.
///
/// Objects are in the server's form, in the request's version. `old` is the stored object on an update.
pub trait Strategy: Send + Sync {
    /// How its endpoints differ from the usual.
    fn endpoint_options(&self) -> EndpointOptions {
        EndpointOptions::default()
    }

    /// Brings JSON into the server's form. Only custom resources, which have no Go struct, need their own way.
    fn decode(&self, object: &mut Value, resource: &Resource, features: &Features) -> Findings {
        resource.schema.map(|schema| decode::decode(object, schema, features.release())).unwrap_or_default()
    }

    /// Fills in defaults, and whatever a trip through the server's internal type changes. It must be idempotent.
    fn default(&self, _object: &mut Value, _empties: &mut Empties, _resource: &Resource, _features: &Features) {}

    /// Sets and drops what clients have no say in: status, generation, gated fields, allocated addresses.
    fn prepare(&self, _object: &mut Value, _old: Option<&Value>, _context: &Context) -> Result<(), Status> {
        Ok(())
    }

    /// Finds the kind's own errors, its rules for metadata included.
    fn validate(&self, object: &Value, old: Option<&Value>, context: &Context, errors: &mut Errors);

    /// The warnings about a valid object.
    fn warnings(&self, _object: &Value, _old: Option<&Value>, _context: &Context) -> Vec<String> {
        Vec::new()
    }

    /// Turns the object into another version of its resource. The caller then sets `apiVersion`, decodes and defaults.
    fn convert(&self, _object: &mut Value, _to: &Resource, _features: &Features) {}

    /// What a trip through etcd does to the object.
    fn as_stored(&self, object: &mut Value, resource: &Resource, features: &Features) {
        if let Some(schema) = resource.schema {
            decode::as_stored(object, schema, features.release());
        }
    }

    /// What a client is shown of the stored object.
    fn as_shown(&self, object: Object) -> Object {
        object
    }

    /// The terms by which the stored object can be found: see [`Objects::find`].
    fn index(&self, _object: &Value) -> Vec<String> {
        Vec::new()
    }

    /// The `autoscaling/v1` Scale that stands for the object, if the resource has that subresource.
    fn scale(&self, _object: &Value) -> Result<Value, Status> {
        Err(Status::internal("this resource has no scale"))
    }

    /// The path of the replicas, if the Scale stands for an object that has none. Only a custom resource can lack them.
    fn missing_replicas(&self, _scale: &Value) -> Option<&str> {
        None
    }

    /// Writes a Scale's replicas into the object.
    fn set_replicas(&self, object: &mut Value, replicas: i64) {
        let mut place = object;
        for key in self.replicas_path() {
            if !place.is_object() {
                *place = Value::Object(serde_json::Map::new());
            }
            place = &mut place[key];
        }
        *place = replicas.into();
    }

    /// The keys that lead to the number of replicas.
    fn replicas_path(&self) -> Vec<&str> {
        vec!["spec", "replicas"]
    }

    /// The seconds that a delete waits, given those that it asks for; none for a kind that is removed at once.
    fn grace_period(&self, _object: &Value, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// Refuses a delete, or makes the changes that go with the deletion timestamp. It says whether the object must
    /// stay,
    /// marked, even though it has no finalizers in its metadata.
    fn begin_deletion(&self, _object: &mut Value, _context: &Context) -> Result<bool, Status> {
        Ok(false)
    }

    /// Whether something other than the finalizers in its metadata keeps a marked object from being removed.
    fn is_held(&self, _object: &Value) -> bool {
        false
    }
}

/// How a resource's endpoints differ from the usual.
#[derive(Clone, Copy, Debug, Default)]
pub struct EndpointOptions {
    /// An update of a missing object creates it.
    pub allow_create_on_update: bool,
    /// An update must give a `resourceVersion`.
    pub require_resource_version: bool,
    /// A delete answers with the object, and not with a `Status`.
    pub return_deleted_object: bool,
}

/// What a strategy may know of the request and the server.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The release and its gates.
    pub features: &'a Features,
    /// The version and subresource of the request.
    pub resource: &'a Resource,
    /// The verb that it was authorized for, such as `patch`.
    pub verb: &'a str,
    /// Who sent it.
    pub user: &'a User,
    /// The server's clock.
    pub now: Time,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// The server's flags.
    pub settings: &'a Settings,
    /// The stored objects.
    pub objects: &'a dyn Objects,
    /// Says that something was not modelled.
    pub note: &'a dyn Fn(String),
    /// Sends a warning even if the request is then refused.
    pub warn: &'a dyn Fn(String),
    /// The lists and maps that the object was sent with empty, for the rules that tell those from none.
    pub empties: &'a Empties,
}

/// The kube-apiserver flags that kinds depend on.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `--allow-privileged`.
    pub allow_privileged: bool,
    /// `--service-cluster-ip-range`, if it was given: one CIDR, or one of each family.
    pub service_cluster_ip_ranges: Vec<String>,
    /// `--service-node-port-range`.
    pub service_node_ports: RangeInclusive<i64>,
}

/// The stored objects, for the few kinds that allocate something.
pub trait Objects {
    /// One object.
    fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Object>;

    /// Every object of a resource.
    fn list(&self, resource: &str) -> Vec<Object>;

    /// The namespace and name of each object whose [`Strategy::index`] gave that term.
    fn find(&self, resource: &str, term: &str) -> Vec<(String, String)>;

    /// The served resource for a kind.
    fn resource(&self, api_version: &str, kind: &str) -> Option<Resource>;

    /// Refuses a user whom the authorizer does not let.
    fn permit(&self, user: &User, access: &Access) -> Result<(), Status>;

    /// Whether any came from a cluster's state, and so may be older than a rule.
    fn were_loaded(&self) -> bool {
        false
    }

    /// A seeded random number.
    fn random(&self) -> u64;
}
