//! Fills a server with a cluster's stored objects, which were admitted long ago and are not admitted again.

mod deferrable;
mod loaded;
mod skim;

pub use deferrable::Deferrable;
pub use loaded::Loaded;

use crate::{Served, Server, controllers::Controllers};
use kadmit_admission::{Cluster, Journal};
use kadmit_api::{
    Object, ObjectRef, View,
    decode::{Empties, Location},
    view::{self, Stored as _, metadata, metadata_mut},
    views::core_v1::{Namespace, ServiceAccount},
};
use kadmit_store::Stored;
use serde_json::{Value, json};
use std::{
    collections::{BTreeSet, HashSet},
    sync::{Arc, atomic::Ordering},
};

/// A hand-written object of these resources has yet to meet its controller.
const CONTROLLED: [&str; 3] = ["persistentvolumeclaims", "persistentvolumes", "clusterroles.rbac.authorization.k8s.io"];

/// A state on its way into a server. Objects may come in any order.
#[must_use = "the controllers run only in `finish`"]
pub struct Loading<'a> {
    server: &'a Server,
    /// Objects of a kind that is not served, unless its definition comes later.
    waiting: Vec<Stored>,
    uncontrolled: Vec<(Arc<Served>, Object)>,
    namespaces: HashSet<String>,
    loaded: Loaded,
}

impl Server {
    /// Begins to load a state.
    pub fn load(&self) -> Loading<'_> {
        self.has_state.store(true, Ordering::Relaxed);
        Loading {
            server: self,
            waiting: Vec::new(),
            uncontrolled: Vec::new(),
            namespaces: HashSet::new(),
            loaded: Loaded::default(),
        }
    }

    /// Adds one object that a loaded state left out. Like the rest of the state, it is neither admitted nor charged to
    /// quota.
    pub fn assume(&self, object: Value) {
        if let Some(served) = self.catalog().kind(view::read(&object, "apiVersion"), view::read(&object, "kind")) {
            // It is made from an object that was decoded already.
            let _ = self.restore(served, object);
        }
    }
}

impl Loading<'_> {
    /// Stores an object with its defaults, in place of any of its name, or says why it is no object of its kind. It
    /// returns the unknown fields that were dropped.
    pub fn add(&mut self, mut object: Value) -> Result<Vec<Location>, String> {
        self.server.secrets().learn_object(&object);
        let Some(served) = self.served(&object) else {
            self.waiting.push(Stored::serialized(&object.into()));
            return Ok(Vec::new());
        };
        if metadata(&object).name().is_empty() {
            return Err("it has no name".to_owned());
        }
        if served.resource.namespaced && metadata(&object).namespace().is_empty() {
            self.loaded.without_namespace.push(ObjectRef::of(&object));
        }
        let namespace = self.namespace(&served, metadata(&object).namespace());
        metadata_mut(&mut object).namespace().set(namespace);
        let is_new = metadata(&object).uid().is_empty();
        let (object, unknown_fields) = self.server.restore(&served, object)?;
        if is_new && CONTROLLED.contains(&served.resource.qualified) {
            self.uncontrolled.push((served, object));
        }
        Ok(unknown_fields)
    }

    /// Keeps an object's JSON as it is, to be decoded whenever it is read, which for most of a large dump is never.
    /// `deferrable` is what [`Server::deferrable`] has made of that JSON.
    pub fn defer(&mut self, json: impl AsRef<str> + Send + Sync + 'static, deferrable: Deferrable) {
        let Deferrable { served, namespace, name, index } = deferrable;
        let resource = served.resource;
        // `add` draws a uid for every object, and later names and addresses must not depend on which way it took.
        self.server.new_uid();
        let now = self.server.now();
        let namespace = self.namespace(&served, &namespace);
        let mut commit = self.server.store.commit();
        let fixed = self.server.fixed.clone();
        let revision = commit.revision() + 1;
        let key = (namespace.clone(), name.clone());
        let stored = Stored::deferred(move || {
            let mut object =
                serde_json::from_str(json.as_ref()).unwrap_or_else(|_| json!({"metadata": {"name": key.1}}));
            let strategy = served.strategy();
            let resource = &served.resource;
            (object["apiVersion"], object["kind"]) = (resource.kind.api_version().into(), resource.kind.name.into());
            strategy.decode(&mut object, resource, &fixed.features);
            strategy.default(&mut object, &mut Empties::default(), resource, &fixed.features);
            strategy.as_stored(&mut object, resource, &fixed.features);
            metadata_mut(&mut object).namespace().set(key.0.as_str());
            metadata_mut(&mut object).creation_timestamp().or(now);
            metadata_mut(&mut object).resource_version().set(revision.to_string());
            object
        });
        commit.put(resource.qualified, &namespace, &name, stored, index);
    }

    /// Lets the controllers fill in what a hand-written state lacks, and says what was skipped or assumed.
    pub fn finish(mut self) -> Loaded {
        for object in std::mem::take(&mut self.waiting).iter().map(Stored::object) {
            let api_version = view::read::<&str>(&object, "apiVersion").to_owned();
            let kind = view::read::<&str>(&object, "kind").to_owned();
            if self.served(&object).is_none() || self.add(Arc::unwrap_or_clone(object)).is_err() {
                self.loaded.skipped_kinds.insert((api_version, kind));
            }
        }
        for name in std::mem::take(&mut self.namespaces).into_iter().collect::<BTreeSet<String>>() {
            if self.server.store.revision_of(Namespace::RESOURCE, "", &name).is_none() {
                let _ = self.add(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
                self.loaded.missing_namespaces.insert(name);
            }
        }
        let controller_notes = self.run_controllers();
        Loaded { controller_notes, ..self.loaded }
    }

    /// Returns what was not modelled in their refused requests.
    fn run_controllers(&mut self) -> Vec<String> {
        for namespace in self.server.list(Namespace::RESOURCE, "") {
            let name = metadata(&namespace).name();
            let is_active = Namespace::of(&namespace).status().phase() == "Active";
            if is_active && self.server.store.revision_of(ServiceAccount::RESOURCE, name, "default").is_none() {
                let metadata = json!({"name": "default", "namespace": name});
                let _ = self.add(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
            }
        }
        self.server.complete_quota_statuses();

        let journal = Journal::default();
        let controllers = Controllers { server: self.server, journal: &journal, depth: 0 };
        controllers.react_to_loaded(&self.uncontrolled);
        journal.finish(None).notes
    }

    fn served(&self, object: &Value) -> Option<Arc<Served>> {
        let catalog = self.server.catalog.read();
        let served = catalog.kind(view::read(object, "apiVersion"), view::read(object, "kind"));
        served.filter(|served| served.resource.verbs.contains(&"list")).cloned()
    }

    fn namespace(&mut self, served: &Served, written: &str) -> String {
        let namespace = match written {
            _ if !served.resource.namespaced => return String::new(),
            "" => "default",
            written => written,
        };
        if !self.namespaces.contains(namespace) {
            self.namespaces.insert(namespace.to_owned());
        }
        namespace.to_owned()
    }
}
