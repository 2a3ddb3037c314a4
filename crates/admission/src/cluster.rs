//! What a plugin sees of the server around it.

use crate::{Journal, Verdict, WebhookTransport};
use kadmit_api::{
    Access, Decision, Features, Object, Resource, Time, User,
    decode::{Empties, Findings},
};
use serde_json::Value;

/// The server, as a plugin sees it.
///
/// A `resource` is a plural with its group, such as `pods` or `priorityclasses.scheduling.k8s.io`. The namespace of a
/// cluster-scoped object is empty.
pub trait Cluster: Sync {
    /// A stored object.
    fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Object>;

    /// The stored objects of a namespace, or of all if it is empty, sorted by namespace and name.
    fn list(&self, resource: &str, namespace: &str) -> Vec<Object>;

    /// The release and its gates.
    fn features(&self) -> &Features;

    /// The server's clock.
    fn now(&self) -> Time;

    /// A seeded uid.
    fn new_uid(&self) -> String;

    /// The prefix with five seeded characters after it.
    fn generate_name(&self, prefix: &str) -> String;

    /// A number that changes whenever an object of the resource does. Equal numbers mean equal contents, even across
    /// forks.
    fn stamp(&self, resource: &str) -> u64;

    /// The objects of a resource that were read from static manifests, sorted by name.
    fn static_objects(&self, resource: &str) -> Vec<Object>;

    /// What the authorizer says.
    fn authorize(&self, user: &User, access: &Access) -> Decision;

    /// The served resource for a kind.
    fn resource(&self, api_version: &str, kind: &str) -> Option<Resource>;

    /// Brings patched JSON into the server's form, or says why Go would not decode it.
    fn decode(&self, resource: &Resource, object: &mut Value) -> Result<Findings, String>;

    /// Fills in the defaults of a decoded object.
    fn fill_defaults(&self, resource: &Resource, object: &mut Value, empties: &mut Empties);

    /// The object in another version of its resource. Only a conversion webhook can fail.
    fn convert(&self, object: &Object, to: &Resource, journal: &Journal) -> Result<Object, String>;

    /// A stored object as a client of that version would read it now.
    fn as_read(&self, object: &Object, version: &Resource, journal: &Journal) -> Result<Object, String>;

    /// Creates an object through the chain, as the server's own user.
    fn create(&self, object: Value) -> Verdict;

    /// The way to webhooks.
    fn webhooks(&self) -> &dyn WebhookTransport;
}
