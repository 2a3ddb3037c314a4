//! Which objects of a state can stay text until they are read.

use super::skim::Skim;
use crate::{Served, Server, storage};
use kadmit_api::decode;
use kadmit_store::Index;
use std::sync::Arc;

/// What the store must know of an object that stays text.
pub struct Deferrable {
    pub(super) served: Arc<Served>,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) index: Index,
}

impl Server {
    /// Takes only bulk objects that a server has stored and that decode without a finding, so that the outcome is
    /// always that of [`Loading::add`](super::Loading::add), which is for any other. They are of built-in kinds, so the
    /// answer does not depend on what else has been loaded.
    ///
    /// `listed` is the `apiVersion` and `kind` of an object that does not give its own.
    pub fn deferrable(&self, json: &str, listed: (&str, &str)) -> Option<Deferrable> {
        let skim = Skim::of(json)?;
        let version = skim.api_version.unwrap_or(listed.0);
        let kind = skim.kind.unwrap_or(listed.1);
        let served = self.catalog.read().kind(version, kind).cloned()?;
        let resource = &served.resource;

        // The values of a Secret must be known before anything is shown.
        let is_read_now = storage::stays_parsed(resource) || resource.qualified == "secrets";
        if is_read_now || !resource.verbs.contains(&"list") || !skim.has_all_indexed(resource) {
            return None;
        }
        let lacks_namespace = resource.namespaced && skim.metadata.namespace.is_empty();
        if lacks_namespace || !decode::is_clean(json, resource.schema?, self.release()) {
            return None;
        }
        Some(Deferrable {
            namespace: skim.metadata.namespace.to_owned(),
            name: skim.metadata.name.to_owned(),
            index: storage::index(&served, &skim.indexed()),
            served,
        })
    }
}
