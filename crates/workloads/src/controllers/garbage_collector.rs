//! Deletes or orphans the dependents of a deleted owner. It leaves alone an object whose owner it never saw go, since a
//! dump may lack that owner.
//!
//! Upstream: `pkg/controller/garbagecollector`.

use crate::{
    client::{Client, Sender},
    journal::Synced,
    key::{Key, NAMESPACES},
};
use kadmit_api::{Object, view::metadata, views::meta_v1::OwnerReference};
use kadmit_server::{PatchType, Server};
use serde_json::{Value, json};
use std::collections::HashMap;

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// The uids of the owners that have gone, by their dependents.
#[derive(Default)]
pub(crate) struct Bereaved(HashMap<Key, Vec<String>>);

impl Bereaved {
    /// Notes that an object is gone, and returns its dependents.
    pub(crate) fn owner_removed(&mut self, server: &Server, owner: &Key, uid: &str) -> Vec<Key> {
        self.0.remove(owner);
        let keys: Vec<Key> = dependents(server, owner, uid).into_iter().map(|(key, _)| key).collect();
        for key in &keys {
            self.0.entry(key.clone()).or_default().push(uid.to_owned());
        }
        keys
    }

    pub(super) fn has_lost_an_owner(&self, key: &Key) -> bool {
        self.0.contains_key(key)
    }
}

fn sender() -> Sender {
    Sender::controller("generic-garbage-collector")
}

/// Deletes an object whose owners have all gone. One that has another owner only forgets those.
pub(super) fn collect(client: &mut Client, object: &Value, bereaved: &mut Bereaved) -> Synced {
    let gone = bereaved.0.get(client.key).cloned().unwrap_or_default();
    disown(client, object, &gone, Some("Background"))?;
    bereaved.0.remove(client.key);
    Ok(())
}

/// Does what the finalizer of a deleted owner asks for, and takes the finalizer off once that is done.
pub(super) fn release_dependents(client: &mut Client, owner: &Value) -> Synced {
    let identity = metadata(owner);
    let (finalizer, propagation) = if identity.finalizers().contains(ORPHAN) {
        (ORPHAN, None)
    } else if identity.finalizers().contains(FOREGROUND) {
        (FOREGROUND, Some("Foreground"))
    } else {
        return Ok(());
    };
    let mut must_wait = false;
    for (_, dependent) in dependents(client.server, client.key, identity.uid()) {
        let blocks = reference_to(&dependent, identity.uid()).is_some_and(|it| it.block_owner_deletion() == Some(true));
        must_wait |= finalizer == ORPHAN || blocks;
        disown(client, &dependent, &[identity.uid().to_owned()], propagation)?;
    }
    if must_wait {
        return Ok(());
    }
    let others: Vec<&str> = identity.finalizers().iter().filter(|name| *name != finalizer).collect();
    patch_metadata(client, owner, "finalizers", others.into())
}

/// Takes those owners from an object. If they are its last, and there is a `propagation`, it is deleted instead.
fn disown(client: &mut Client, object: &Value, owners: &[String], propagation: Option<&str>) -> Synced {
    let references = metadata(object).owner_references();
    let is_left = |reference: &OwnerReference| owners.iter().all(|uid| uid != reference.uid());
    let left: Vec<Value> = references.iter().filter(is_left).map(|reference| reference.json().clone()).collect();
    if left.len() == references.len() {
        return Ok(());
    }
    let (Some(mut policy), []) = (propagation, left.as_slice()) else {
        return patch_metadata(client, object, "ownerReferences", left.into());
    };
    if metadata(object).deletion_timestamp().is_some() {
        return Ok(());
    }
    // Only an object that has dependents of its own is deleted in the foreground.
    let key = Key::of(client.server, object);
    if key.is_none_or(|key| dependents(client.server, &key, metadata(object).uid()).is_empty()) {
        policy = "Background";
    }
    let attempt = client.delete(&sender(), object, json!({"propagationPolicy": policy}))?;
    client.journal.note_collected(attempt);
    Ok(())
}

fn patch_metadata(client: &mut Client, object: &Value, field: &str, value: Value) -> Synced {
    let patch = json!({"metadata": {field: value, "resourceVersion": metadata(object).resource_version()}});
    client.patch(&sender(), object, "", PatchType::Merge, patch)
}

/// The objects that name this owner: those of its namespace or, if it has none, of the whole cluster.
fn dependents(server: &Server, owner: &Key, uid: &str) -> Vec<(Key, Object)> {
    let mut namespaces = vec![owner.namespace.clone()];
    if owner.namespace.is_empty() {
        namespaces.extend(server.store().entries(NAMESPACES, "").into_iter().map(|((_, name), _)| name));
    }
    let mut found = Vec::new();
    for resource in server.store().resources() {
        for namespace in &namespaces {
            for name in server.store().dependents(resource, namespace, &owner.name) {
                let key = Key { resource, namespace: namespace.clone(), name };
                if let Some(object) = key.get(server).filter(|object| reference_to(object, uid).is_some()) {
                    found.push((key, object));
                }
            }
        }
    }
    found
}

fn reference_to<'a>(object: &'a Value, uid: &str) -> Option<OwnerReference<'a>> {
    metadata(object).owner_references().iter().find(|reference| reference.uid() == uid)
}
