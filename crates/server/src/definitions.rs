//! Serves the resources that CustomResourceDefinitions define. The server's own controllers write a definition's status
//! through the chain, and delete its objects straight from the store.

use crate::{ApiRequest, Served, Server, controllers, storage::Write};
use kadmit_admission::{Cluster, Internals};
use kadmit_api::{
    Object, Resource,
    view::{Stored, metadata, metadata_mut},
    views::apiextensions_v1::CustomResourceDefinition,
};
use kadmit_registry::custom;
use serde_json::Value;
use std::sync::Arc;

const DEFINITIONS: &str = CustomResourceDefinition::RESOURCE;

/// After a write, with no lock held: brings the catalog up to date.
pub(crate) fn react(server: &Server, resource: &Resource, before: Option<&Object>, after: Option<&Object>) {
    match (before, after) {
        (_, Some(definition)) if resource.qualified == DEFINITIONS => {
            serve(server, metadata(definition).name());
            settle(server, definition);
        }
        (Some(definition), None) if resource.qualified == DEFINITIONS => {
            serve(server, metadata(definition).name());
            // Its names are free now.
            let waiting = server.list(DEFINITIONS, "").into_iter().filter(|it| !custom::is_established(it));
            waiting.for_each(|definition| settle(server, &definition));
        }
        (_, None) if resource.schema.is_none() => release(server, resource.qualified),
        _ => {}
    }
}

/// After an object was stored without admission, which a definition's status then does without too.
pub(crate) fn restored(server: &Server, resource: &Resource, definition: &Object) {
    if resource.qualified == DEFINITIONS {
        serve(server, metadata(definition).name());
        let established = custom::established(definition, &server.list(DEFINITIONS, ""), server.now());
        if established != **definition {
            replace(server, DEFINITIONS, definition, Some(established));
        }
    }
}

/// The definition is read under the catalog's lock, so that of two racing writes the later one stays.
fn serve(server: &Server, name: &str) {
    let mut catalog = server.catalog.write();
    let definition = server.get(DEFINITIONS, "", name).filter(|it| custom::is_established(it));
    let rows = definition.iter().flat_map(|definition| {
        let rows = custom::resources(definition).into_iter();
        rows.map(|(resource, strategy)| Served::new(resource, Some((definition.clone(), strategy))))
    });
    Arc::make_mut(&mut catalog).define(name, rows);
}

fn settle(server: &Server, definition: &Object) {
    if metadata(definition).deletion_timestamp().is_some() {
        return clean_up(server, metadata(definition).name());
    }
    let established = custom::established(definition, &server.list(DEFINITIONS, ""), server.now());
    if established != **definition {
        write_status(server, established);
    }
}

fn write_status(server: &Server, definition: Value) {
    controllers::send_as_it_is(server, controllers::as_apiserver(ApiRequest::update(definition).subresource("status")));
}

fn clean_up(server: &Server, resource: &str) {
    for object in server.list(resource, "").iter().filter(|it| metadata(it).deletion_timestamp().is_none()) {
        let marked = (!metadata(object).finalizers().is_empty()).then(|| {
            let mut marked = Value::clone(object);
            let mut identity = metadata_mut(&mut marked);
            identity.deletion_timestamp().set(server.now());
            identity.deletion_grace_period_seconds().set(0);
            identity.generation().set(metadata(object).generation() + 1);
            marked
        });
        replace(server, resource, object, marked);
    }
    release(server, resource);
}

/// Takes the server's finalizer off a definition whose last object is gone.
fn release(server: &Server, resource: &str) {
    let is_held = |definition: &Object| metadata(definition).finalizers().contains(custom::CLEANUP);
    let Some(definition) = server.get(DEFINITIONS, "", resource).filter(is_held) else { return };
    if metadata(&definition).deletion_timestamp().is_some() && server.store.list(resource, "").is_empty() {
        let others: Vec<&str> = metadata(&definition).finalizers().iter().filter(|it| *it != custom::CLEANUP).collect();
        let mut released = Value::clone(&definition);
        metadata_mut(&mut released).finalizers().set(others);
        write_status(server, released);
    }
}

/// A write that loses a race needs no second try, since the winner's has its own reaction.
fn replace(server: &Server, resource: &str, before: &Object, after: Option<Value>) {
    if let Some(served) = server.catalog().preferred(resource) {
        let _ = server.write(served, Some(before), after.map(Arc::new).as_mut().map_or(Write::Remove, Write::Put));
    }
}
