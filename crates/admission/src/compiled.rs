//! Keeps what plugins derive from stored objects, such as matchers and CEL programs, until those objects change.

use crate::Cluster;
use kadmit_api::Object;
use parking_lot::RwLock;
use std::{collections::HashMap, sync::Arc};

/// The compiled form of every object of one resource.
pub struct Compiled<T> {
    resource: &'static str,
    last: RwLock<Option<Generation<T>>>,
}

struct Generation<T> {
    stamp: u64,
    sources: Vec<Object>,
    compiled: Arc<[Arc<T>]>,
}

impl<T> Compiled<T> {
    /// For a resource such as `validatingwebhookconfigurations.admissionregistration.k8s.io`.
    pub fn new(resource: &'static str) -> Self {
        Self { resource, last: RwLock::new(None) }
    }

    /// The static ones and then the stored ones, each by name. Only what is new since the last call is compiled.
    pub fn all(&self, cluster: &dyn Cluster, compile: impl Fn(&Object) -> T) -> Arc<[Arc<T>]> {
        let stamp = cluster.stamp(self.resource);
        if let Some(last) = &*self.last.read()
            && last.stamp == stamp
        {
            return last.compiled.clone();
        }

        let mut last = self.last.write();
        let mut known = HashMap::new();
        if let Some(last) = &*last {
            known.extend(last.sources.iter().map(Arc::as_ptr).zip(last.compiled.iter()));
        }
        let reuse_or_compile = |source: &Object| match known.get(&Arc::as_ptr(source)) {
            Some(compiled) => Arc::clone(compiled),
            None => Arc::new(compile(source)),
        };
        let mut sources = cluster.static_objects(self.resource);
        sources.extend(cluster.list(self.resource, ""));
        let compiled: Arc<[Arc<T>]> = sources.iter().map(reuse_or_compile).collect();
        *last = Some(Generation { stamp, sources, compiled: compiled.clone() });
        compiled
    }
}
