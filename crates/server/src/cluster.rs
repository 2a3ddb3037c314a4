//! The server as plugins and kinds see it.

use crate::{ApiRequest, Server, authorizer, controllers, limits};
use kadmit_admission::{Cluster, Journal, Verdict, WebhookTransport};
use kadmit_api::{
    Access, Decision, Features, Object, Resource, Time, User,
    decode::{Empties, Findings},
};
use kadmit_registry::Objects;
use kadmit_store::Stored;
use serde_json::Value;
use std::sync::{Arc, atomic::Ordering};

/// Upstream leaves out vowels, so that no word can come up.
const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const MAX_PREFIX_BYTES: usize = 58;

impl Cluster for Server {
    fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Object> {
        self.store.get(resource, namespace, name)
    }

    fn list(&self, resource: &str, namespace: &str) -> Vec<Object> {
        self.store.list(resource, namespace).iter().map(Stored::object).collect()
    }

    fn features(&self) -> &Features {
        &self.fixed.features
    }

    fn now(&self) -> Time {
        self.clock.as_ref().map_or_else(Time::now, |clock| *clock.lock())
    }

    fn new_uid(&self) -> String {
        let bytes = self.random.lock().u128(..).to_le_bytes();
        uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
    }

    fn generate_name(&self, prefix: &str) -> String {
        let mut random = self.random.lock();
        let mut name = prefix[..prefix.floor_char_boundary(MAX_PREFIX_BYTES)].to_owned();
        for _ in 0..5 {
            let letter = random.u8(..SUFFIX_LETTERS.len() as u8);
            name.push(SUFFIX_LETTERS[usize::from(letter)].into());
        }
        name
    }

    fn stamp(&self, resource: &str) -> u64 {
        self.store.stamp(resource)
    }

    fn static_objects(&self, resource: &str) -> Vec<Object> {
        self.static_objects.get(resource).cloned().unwrap_or_default()
    }

    fn authorize(&self, user: &User, access: &Access) -> Decision {
        self.fixed.authorizer.decide(&self.store, self.features(), user, access)
    }

    fn resource(&self, api_version: &str, kind: &str) -> Option<Resource> {
        self.catalog.read().kind(api_version, kind).map(|served| served.resource)
    }

    fn decode(&self, resource: &Resource, object: &mut Value) -> Result<Findings, String> {
        limits::check_patched_size(object)?;
        let catalog = self.catalog();
        let served = catalog.beside(resource, resource.subresource).ok_or("the resource is no longer served")?;
        // What a patch adds to a custom resource is pruned only when it is stored.
        let findings = match resource.schema {
            Some(_) => served.strategy().decode(object, resource, self.features()),
            None if object.is_object() => Default::default(),
            None => return Err("the patched object is not a JSON object".to_owned()),
        };
        if let Some(error) = findings.errors.iter().min_by_key(|error| !error.is_fatal()) {
            return Err(error.to_string());
        }
        Ok(findings)
    }

    fn fill_defaults(&self, resource: &Resource, object: &mut Value, empties: &mut Empties) {
        if let Some(served) = self.catalog().beside(resource, resource.subresource) {
            served.strategy().default(object, empties, resource, self.features());
        }
    }

    fn convert(&self, object: &Object, to: &Resource, journal: &Journal) -> Result<Object, String> {
        let catalog = self.catalog();
        let Some(served) = catalog.beside(to, to.subresource) else { return Ok(object.clone()) };
        match served.webhook_conversion() {
            Some(conversion) => self.convert_by_webhook(conversion, object, &to.api_version(), journal).map(Arc::new),
            None => Ok(served.in_version(object, self.features())),
        }
    }

    fn as_read(&self, object: &Object, version: &Resource, journal: &Journal) -> Result<Object, String> {
        match self.catalog().beside(version, "") {
            Some(served) => self.read_as(served, object, journal),
            None => Ok(object.clone()),
        }
    }

    fn create(&self, object: Value) -> Verdict {
        self.handle(controllers::as_apiserver(ApiRequest::create(object))).into_result().map(drop)
    }

    fn webhooks(&self) -> &dyn WebhookTransport {
        &*self.webhooks
    }
}

impl Server {
    /// Refuses a user who may not do that, in the server's words.
    pub fn permit(&self, user: &User, access: &Access) -> Verdict {
        let decision = self.authorize(user, access);
        if decision.allowed { Ok(()) } else { Err(authorizer::forbidden(user, access, &decision.reason)) }
    }
}

/// The stored objects, as the registry sees them.
pub(crate) struct ForRegistry<'a>(pub(crate) &'a Server);

impl Objects for ForRegistry<'_> {
    fn get(&self, resource: &str, namespace: &str, name: &str) -> Option<Object> {
        self.0.store.get(resource, namespace, name)
    }

    fn list(&self, resource: &str) -> Vec<Object> {
        Cluster::list(self.0, resource, "")
    }

    fn find(&self, resource: &str, term: &str) -> Vec<(String, String)> {
        let keys = self.0.store.find(resource, term);
        keys.iter().map(|(namespace, name)| (namespace.to_string(), name.to_string())).collect()
    }

    fn resource(&self, api_version: &str, kind: &str) -> Option<Resource> {
        self.0.resource(api_version, kind)
    }

    fn permit(&self, user: &User, access: &Access) -> Verdict {
        self.0.permit(user, access)
    }

    fn were_loaded(&self) -> bool {
        self.0.has_state.load(Ordering::Relaxed)
    }

    fn random(&self) -> u64 {
        self.0.random.lock().u64(..)
    }
}
