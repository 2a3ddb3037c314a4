//! What a GitOps controller finds in the cluster: its own configuration, and the objects that it has installed before.

use super::{Item, Session};
use crate::ObjectRole;
use kadmit_admission::Cluster;
use kadmit_api::{Object, view::metadata};
use serde_json::Value;
use std::collections::HashSet;

impl Session<'_> {
    /// The stored object of that resource which has the release's name, in whatever namespace.
    pub(crate) fn own_configuration(&self, resource: &str, name: &str) -> Option<Object> {
        self.server.list(resource, "").into_iter().find(|object| metadata(object).name() == name)
    }

    /// What `read` finds in the first of the release's objects that is stored already.
    pub(crate) fn find_in_stored<T>(&self, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        self.release.manifests.iter().find_map(|manifest| {
            let item = self.locate(&manifest.node.value, None, ObjectRole::Release)?;
            read(&*self.stored(&item)?)
        })
    }

    /// The objects in the release's namespaces, or in none, that are the installer's and are no longer in the release.
    pub(crate) fn left_behind(&self, is_installers: impl Fn(&Value) -> bool) -> Vec<Item> {
        let manifests = self.release.manifests.iter();
        let wanted: Vec<Item> =
            manifests.filter_map(|it| self.locate(&it.node.value, None, ObjectRole::Release)).collect();
        let wanted: HashSet<_> = wanted.iter().map(Item::identity).collect();
        let catalog = self.server.catalog();
        let mut items = Vec::new();
        for resource in self.server.store().resources() {
            let is_namespaced = catalog.preferred(resource).is_some_and(|served| served.resource.namespaced);
            let namespaces = if is_namespaced { self.release.namespaces() } else { [""].into() };
            for object in namespaces.into_iter().flat_map(|namespace| self.server.list(resource, namespace)) {
                if is_installers(&object) && metadata(&object).deletion_timestamp().is_none() {
                    items.extend(self.locate(&object, None, ObjectRole::Removed));
                }
            }
        }
        items.retain(|item| !wanted.contains(&item.identity()));
        items
    }
}
