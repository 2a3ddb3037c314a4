//! The namespace controller, which empties a deleted namespace and then lets it go.

use super::{Address, Settled, Simulation};
use crate::sent::Verb;
use kadmit_api::{
    View,
    view::{Stored, metadata},
    views::core_v1::Namespace,
};
use serde_json::{Value, json};
use std::sync::Arc;

const CONTROLLER: &str = "system:serviceaccount:kube-system:namespace-controller";
const FINALIZER: &str = "kubernetes";

impl Simulation {
    pub(super) fn note_namespace(&mut self, (_, (namespace, _)): &Address, exists: bool) {
        let address = (Namespace::RESOURCE, (Arc::default(), namespace.clone()));
        if !exists && self.get(&address).is_some_and(|it| metadata(&it).deletion_timestamp().is_some()) {
            self.wake(address);
        }
    }

    pub(super) fn empty_namespace(&self, address: &Address, object: &Value) -> Settled {
        let (store, finalizers) = (self.api.server.store(), Namespace::of(object).spec().finalizers());
        if address.0 != Namespace::RESOURCE || !finalizers.contains(FINALIZER) {
            return Ok(());
        }
        let contents = || {
            let of = |resource| {
                store.entries(resource, &address.1.1).into_iter().map(move |(key, it)| ((resource, key), it))
            };
            store.resources().into_iter().flat_map(of)
        };
        // One refusal keeps the namespace, but not the rest of what is in it.
        contents()
            .filter(|(_, stored)| metadata(&stored.object()).deletion_timestamp().is_none())
            .map(|(content, _)| self.delete(CONTROLLER, &content, json!({"propagationPolicy": "Background"})))
            .fold(Ok(()), Result::and)?;
        if contents().next().is_some() {
            return Ok(());
        }
        let mut released = object.clone();
        released["spec"]["finalizers"] = finalizers.iter().filter(|name| *name != FINALIZER).collect();
        self.send(CONTROLLER, Verb::Update, address, "finalize", released)
    }
}
