//! The Application that is synced: its options, and the annotation by which it knows its objects.
//!
//! Upstream: `util/argo/resource_tracking.go` of argoproj/argo-cd.

use super::plan::annotation_words;
use crate::session::{Item, Session};
use kadmit_api::{
    Kind,
    view::{metadata, metadata_mut, read},
};
use serde_json::Value;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

pub(super) struct Application {
    pub(super) name: String,
    /// Its destination.
    namespace: String,
    /// Those of its sync policy, if it is in the state.
    options: Vec<String>,
}

impl Application {
    pub(super) fn find(session: &Session) -> Self {
        let tracked_by =
            |object: &Value| Some(metadata(object).annotations().get(TRACKING_ID)?.split_once(':')?.0.to_owned());
        let namespace = session.release.namespace.clone();
        let name =
            session.release.name.clone().or_else(|| session.find_in_stored(tracked_by)).unwrap_or(namespace.clone());
        let stored = session.own_configuration("applications.argoproj.io", &name).unwrap_or_default();
        let written = stored.pointer("/spec/syncPolicy/syncOptions").and_then(Value::as_array);
        let options = written.into_iter().flatten().filter_map(Value::as_str).map(String::from).collect();
        Self { name, namespace, options }
    }

    /// Whether the Application or the object has a sync option such as `Replace=true`.
    pub(super) fn has_option(&self, object: Option<&Value>, option: &str) -> bool {
        self.options.iter().any(|own| own == option)
            || object.is_some_and(|object| Self::object_has_option(object, option))
    }

    pub(super) fn object_has_option(object: &Value, option: &str) -> bool {
        annotation_words(object, "argocd.argoproj.io/sync-options").any(|own| own == option)
    }

    /// A definition is never marked, and so never pruned.
    pub(super) fn mark(&self, item: &mut Item) {
        if item.kind() != "CustomResourceDefinition" {
            let id = self.tracking_id(&item.object);
            metadata_mut(&mut item.object).annotations().insert(TRACKING_ID, id);
        }
    }

    /// The annotation names its object, so a copy of it, as on a ReplicaSet, does not count.
    pub(super) fn tracks(&self, object: &Value) -> bool {
        metadata(object).annotations().get(TRACKING_ID).is_some_and(|id| id == self.tracking_id(object))
    }

    fn tracking_id(&self, object: &Value) -> String {
        let (group, _) = Kind::split(read(object, "apiVersion"));
        let kind: &str = read(object, "kind");
        let identity = metadata(object);
        let namespace = if identity.namespace().is_empty() { &self.namespace } else { identity.namespace() };
        format!("{}:{group}/{kind}:{namespace}/{}", self.name, identity.name())
    }
}
