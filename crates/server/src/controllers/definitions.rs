//! Serves the resources that CustomResourceDefinitions define. The server's own controllers write a definition's status
//! through the chain, and delete its objects straight from the store.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/controller`.

use super::{Controllers, as_apiserver};
use crate::{ApiRequest, Served, Server, storage::Write, terms};
use kadmit_admission::Cluster;
use kadmit_api::{
    Object, Resource, View,
    view::{Stored, metadata, metadata_mut},
    views::apiextensions_v1::CustomResourceDefinition,
};
use kadmit_registry::custom;
use serde_json::Value;
use std::sync::Arc;

const DEFINITIONS: &str = CustomResourceDefinition::RESOURCE;

/// Brings the catalog up to date after a write.
pub(super) fn react(controllers: Controllers, resource: &Resource, before: Option<&Value>, after: Option<&Value>) {
    let server = controllers.server;
    match (before, after) {
        (_, Some(definition)) if resource.qualified == DEFINITIONS => {
            serve(server, metadata(definition).name());
            sync(controllers, definition);
        }
        (Some(definition), None) if resource.qualified == DEFINITIONS => {
            serve(server, metadata(definition).name());
            // Its names are free now.
            for waiting in server.list(DEFINITIONS, "") {
                if !custom::is_established(&waiting) {
                    sync(controllers, &waiting);
                }
            }
        }
        (_, None) if resource.schema.is_none() => remove_finalizer(controllers, resource.qualified),
        _ => {}
    }
}

impl Server {
    /// After an object was stored without admission, which a definition's status then does without too.
    pub(crate) fn establish_restored_definition(&self, resource: &Resource, definition: &Object) {
        if resource.qualified != DEFINITIONS {
            return;
        }
        let established = custom::established(definition, &rivals(self, definition), self.now());
        if established != **definition
            && let Some(served) = self.catalog().preferred(DEFINITIONS)
        {
            self.put(&mut self.store.commit(), served, &mut Arc::new(established));
        }
        serve(self, metadata(definition).name());
    }
}

/// The definition is read under the catalog's lock, so that of two racing writes the later one stays.
fn serve(server: &Server, name: &str) {
    let mut catalog = server.catalog.write();
    let mut rows = Vec::new();
    if let Some(definition) = server.get(DEFINITIONS, "", name)
        && custom::is_established(&definition)
    {
        for (resource, strategy) in custom::resources(&definition) {
            rows.push(Served::new(resource, Some((definition.clone(), strategy))));
        }
    }
    Arc::make_mut(&mut catalog).define(name, rows);
}

fn sync(controllers: Controllers, definition: &Value) {
    if metadata(definition).deletion_timestamp().is_some() {
        delete_objects(controllers, metadata(definition).name());
        return;
    }
    let server = controllers.server;
    let established = custom::established(definition, &rivals(server, definition), server.now());
    if established != *definition {
        write_status(controllers, established);
    }
}

/// The definitions that have taken one of this one's names.
fn rivals(server: &Server, definition: &Value) -> Vec<Object> {
    let spec = CustomResourceDefinition::of(definition).spec();
    let keys =
        terms::names(spec.group(), spec.names()).into_iter().flat_map(|term| server.store.find(DEFINITIONS, &term));
    keys.filter_map(|(_, name)| server.get(DEFINITIONS, "", &name)).collect()
}

fn write_status(controllers: Controllers, definition: Value) {
    controllers.send_as_it_is(as_apiserver(ApiRequest::update(definition).subresource("status")));
}

fn delete_objects(controllers: Controllers, resource: &str) {
    let server = controllers.server;
    for object in server.list(resource, "") {
        let catalog = server.catalog();
        let Some(served) = catalog.preferred(resource) else { break };
        if metadata(&object).deletion_timestamp().is_some() {
            continue;
        }
        // A write that loses a race needs no second try, since the winner's has its own reaction.
        if metadata(&object).finalizers().is_empty() {
            let _ = controllers.write(served, Some(&object), Write::Remove);
            continue;
        }
        let mut marked = object.clone();
        let mut identity = metadata_mut(Arc::make_mut(&mut marked));
        identity.deletion_timestamp().set(server.now());
        identity.deletion_grace_period_seconds().set(0);
        identity.generation().set(metadata(&object).generation() + 1);
        let _ = controllers.write(served, Some(&object), Write::Put(&mut marked));
    }
    remove_finalizer(controllers, resource);
}

/// Takes the server's finalizer off a definition whose last object is gone.
fn remove_finalizer(controllers: Controllers, resource: &str) {
    let server = controllers.server;
    let Some(definition) = server.get(DEFINITIONS, "", resource) else { return };
    let is_waiting = metadata(&definition).deletion_timestamp().is_some()
        && metadata(&definition).finalizers().contains(custom::CLEANUP);
    if is_waiting && server.store.list(resource, "").is_empty() {
        let mut released = Value::clone(&definition);
        metadata_mut(&mut released).finalizers().retain(|finalizer| finalizer != custom::CLEANUP);
        write_status(controllers, released);
    }
}
