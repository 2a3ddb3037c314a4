//! Empties a deleted namespace, and then lets it go.
//!
//! Upstream: `pkg/controller/namespace/deletion`.

use crate::{
    client::{Client, Sender},
    conditions::{self, Condition},
    journal::Synced,
    key::Key,
};
use kadmit_api::{
    Editor, View, go,
    view::metadata,
    views::core_v1::{Namespace, NamespaceMut},
};
use kadmit_server::ApiRequest;
use serde_json::{Value, json};

const FINALIZER: &str = "kubernetes";

pub(super) fn empty(client: &mut Client, object: &Value) -> Synced {
    if !Namespace::of(object).spec().finalizers().contains(FINALIZER) {
        return Ok(());
    }
    let sender = Sender::controller("namespace-controller");
    // One refusal keeps the namespace, but not the rest of what is in it.
    let mut outcome = Ok(());
    for content in contents(client) {
        outcome = outcome.and(delete(client, &sender, &content));
    }
    let remaining = contents(client);
    report(client, &sender, object, &remaining)?;
    let Some(object) = client.key.get(client.server) else { return outcome };
    if remaining.is_empty() {
        client.update(&sender, &object, "finalize", |namespace| {
            NamespaceMut::of(namespace).spec().finalizers().retain(|finalizer| finalizer != FINALIZER);
        })?;
    }
    outcome
}

fn contents(client: &Client) -> Vec<Key> {
    let mut keys = Vec::new();
    for resource in client.server.store().resources() {
        for ((namespace, name), _) in client.server.store().entries(resource, &client.key.name) {
            keys.push(Key { resource, namespace, name });
        }
    }
    keys
}

fn delete(client: &mut Client, sender: &Sender, key: &Key) -> Synced {
    let Some(object) = key.get(client.server) else { return Ok(()) };
    if metadata(&object).deletion_timestamp().is_some() {
        return Ok(());
    }
    let request = ApiRequest::delete(&object).delete_options(json!({"propagationPolicy": "Background"}));
    let attempt = client.write("delete", &object, "", sender.sign(request.in_collection(true)))?;
    client.journal.note_collected(attempt);
    Ok(())
}

fn report(client: &mut Client, sender: &Sender, namespace: &Value, remaining: &[Key]) -> Synced {
    let by_resource = remaining.chunk_by(|one, other| one.resource == other.resource);
    let counts =
        by_resource.map(|keys| format!("{} has {} resource instances", with_group(keys[0].resource), keys.len()));
    let message = format!("Some resources are remaining: {}", go::join(counts, ", "));
    let name = "NamespaceContentRemaining";
    let condition = match remaining {
        [] => {
            Condition { name, status: "False", reason: "ContentRemoved", message: "All content successfully removed" }
        }
        _ => Condition { name, status: "True", reason: "SomeResourcesRemain", message: &message },
    };
    let now = client.now();
    client.update(sender, namespace, "status", |edited| conditions::set(edited, &condition, now))
}

/// The controller prints `pods.` for a resource of the core group.
fn with_group(resource: &str) -> String {
    if resource.contains('.') { resource.to_owned() } else { format!("{resource}.") }
}
