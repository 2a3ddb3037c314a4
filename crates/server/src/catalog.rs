//! The resources that a server serves.

use crate::api_request::Address;
use kadmit_api::{Features, Kind, Object, Resource, decode::Empties, storage_key, view::read};
use kadmit_registry::{
    Strategy,
    custom::{self, WebhookConversion},
    strategy_of,
};
use serde_json::Value;
use std::sync::{Arc, OnceLock};

/// Every served version of every group. Within a group, the preferred version comes first.
#[derive(Clone, Default)]
pub struct Catalog {
    versions: Vec<GroupVersion>,
}

/// The resources of one version of one group.
#[derive(Clone)]
pub struct GroupVersion {
    /// Empty for the core group.
    pub group: &'static str,
    /// Such as `v1`.
    pub version: &'static str,
    /// Its resources and subresources.
    pub served: Vec<Arc<Served>>,
}

/// A resource or subresource, with the rules of its kind.
pub struct Served {
    /// What discovery says of it.
    pub resource: Resource,
    /// The CustomResourceDefinition and the strategy of a custom resource.
    custom: Option<(Object, Arc<dyn Strategy>)>,
    built_in: OnceLock<&'static dyn Strategy>,
    equivalents: OnceLock<Vec<Resource>>,
}

impl Served {
    pub(crate) fn new(resource: Resource, custom: Option<(Object, Arc<dyn Strategy>)>) -> Self {
        Self { resource, custom, built_in: OnceLock::new(), equivalents: OnceLock::new() }
    }

    /// The rules of its kind.
    pub fn strategy(&self) -> &dyn Strategy {
        match &self.custom {
            Some((_, strategy)) if self.resource.schema.is_none() => &**strategy,
            _ => *self.built_in.get_or_init(|| strategy_of(&self.resource)),
        }
    }

    /// The CustomResourceDefinition, for a custom resource.
    pub fn definition(&self) -> Option<&Object> {
        self.custom.as_ref().map(|(definition, _)| definition)
    }

    /// The webhook that converts its objects. A Scale has none.
    pub fn webhook_conversion(&self) -> Option<WebhookConversion<'_>> {
        if self.resource.schema.is_some() {
            return None;
        }
        WebhookConversion::of(self.definition()?)
    }

    /// A stored object, in this version, if that needs no webhook. A custom resource is read by its definition as that
    /// now stands.
    pub(crate) fn convert(&self, object: &Object, features: &Features) -> Object {
        let mut converted = self.in_version(object, features);
        if self.resource.schema.is_none() {
            self.strategy().as_stored(Arc::make_mut(&mut converted), &self.resource, features);
        }
        converted
    }

    /// An object on its way through admission, in this version. Of a custom resource only `apiVersion` changes.
    pub(crate) fn in_version(&self, object: &Object, features: &Features) -> Object {
        if self.is_version_of(object) {
            return object.clone();
        }
        let mut converted = self.without_defaults_in_version(object, features);
        if self.resource.schema.is_some() {
            self.strategy().default(&mut converted, &mut Empties::default(), &self.resource, features);
        }
        Arc::new(converted)
    }

    /// As [`Self::in_version`], but a field that an apply has removed stays absent.
    pub(crate) fn without_defaults_in_version(&self, object: &Value, features: &Features) -> Value {
        let mut converted = object.clone();
        if self.is_version_of(object) {
            return converted;
        }
        self.strategy().convert(&mut converted, &self.resource, features);
        converted["apiVersion"] = self.resource.kind.api_version().into();
        if self.resource.schema.is_some() {
            self.strategy().decode(&mut converted, &self.resource, features);
        }
        converted
    }

    fn is_version_of(&self, object: &Value) -> bool {
        let kind = &self.resource.kind;
        Kind::split(read(object, "apiVersion")) == (kind.group, kind.version)
    }
}

impl Catalog {
    /// Every served version of every group.
    pub fn versions(&self) -> &[GroupVersion] {
        &self.versions
    }

    /// A resource by its plural, or one of its subresources.
    pub fn resource(&self, api_version: &str, name: &str, subresource: &str) -> Option<&Arc<Served>> {
        self.of(api_version).iter().find(|it| it.resource.name == name && it.resource.subresource == subresource)
    }

    /// The resource that holds a kind.
    pub fn kind(&self, api_version: &str, kind: &str) -> Option<&Arc<Served>> {
        self.of(api_version).iter().find(|it| it.resource.kind.name == kind && it.resource.subresource.is_empty())
    }

    /// The preferred version of a resource such as `deployments.apps`.
    pub fn preferred(&self, qualified: &str) -> Option<&Arc<Served>> {
        self.in_group(qualified.split_once('.').map_or("", |(_, group)| group))
            .find(|it| it.resource.qualified == qualified && it.resource.subresource.is_empty())
    }

    /// The served row for a resource, or for another subresource of it.
    pub(crate) fn beside(&self, resource: &Resource, subresource: &str) -> Option<&Arc<Served>> {
        let version = self.versions.iter().find(|it| it.group == resource.group && it.version == resource.version)?;
        version.served.iter().find(|it| it.resource.name == resource.name && it.resource.subresource == subresource)
    }

    pub(crate) fn find(&self, api_version: &str, address: &Address) -> Option<&Arc<Served>> {
        match address {
            Address::Kind(kind) => self.kind(api_version, kind),
            Address::Resource(name) => self.resource(api_version, name, ""),
        }
    }

    /// The same resource or subresource in its other versions, and in the other group that shares its storage.
    pub(crate) fn equivalents<'a>(&self, served: &'a Served) -> &'a [Resource] {
        served.equivalents.get_or_init(|| {
            let own = &served.resource;
            let is_equivalent = |other: &Resource| {
                storage_key(other.qualified) == storage_key(own.qualified)
                    && other.subresource == own.subresource
                    && (other.group, other.version) != (own.group, own.version)
            };
            let all = self.versions.iter().flat_map(|version| &version.served);
            all.map(|it| &it.resource).filter(|other| is_equivalent(other)).copied().collect()
        })
    }

    /// Whether kube-apiserver itself serves that group.
    pub fn has_built_in_group(&self, group: &str) -> bool {
        self.in_group(group).any(|served| served.custom.is_none())
    }

    pub(crate) fn add(&mut self, served: Served) {
        let Resource { group, version, .. } = served.resource;
        let served = Arc::new(served);
        match self.versions.iter_mut().rfind(|it| it.group == group && it.version == version) {
            Some(known) => known.served.push(served),
            None => self.versions.push(GroupVersion { group, version, served: vec![served] }),
        }
    }

    /// Serves these rows in place of all that a CustomResourceDefinition had.
    pub(crate) fn define(&mut self, qualified: &str, rows: impl IntoIterator<Item = Served>) {
        for version in &mut self.versions {
            version.served.retain(|it| it.custom.is_none() || it.resource.qualified != qualified);
        }
        self.versions.retain(|version| !version.served.is_empty());
        for row in rows {
            self.add(row);
        }
        let built_in = self.versions.iter().take_while(|it| it.served[0].custom.is_none()).count();
        self.versions[built_in..].sort_by_key(|it| (it.group, custom::preference(it.version)));
    }

    fn of(&self, api_version: &str) -> &[Arc<Served>] {
        let wanted = Kind::split(api_version);
        self.versions.iter().find(|it| (it.group, it.version) == wanted).map_or(&[], |it| &it.served)
    }

    fn in_group(&self, group: &str) -> impl Iterator<Item = &Arc<Served>> {
        self.versions.iter().filter(move |it| it.group == group).flat_map(|it| &it.served)
    }
}
